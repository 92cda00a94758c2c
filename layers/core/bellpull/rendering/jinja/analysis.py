"""Finds the data that a template requires in its syntax tree, so that the API can refuse a request early."""

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import nodes

from bellpull.rendering.formatting.values import NEEDED_CURRENCY, READERS
from bellpull.rendering.required_data import Expression, RequiredDataPath, Steps

Conditions = tuple[tuple[Expression, bool], ...]
Scope = dict[str, Steps]
"""The variables that are not keys of the data. Each has the path in the data that it stands for, or ()."""

FUNCTIONS = frozenset({"range", "dict", "namespace", "cycler", "joiner"})
DATE_FILTERS = ("date", "time", "datetime")

_UNDECIDED = (("unknown",), True)
_REORDERING_FILTERS = ("list", "reverse", "sort")
# These accept a missing value, or do not look at it until their result is read.
_LENIENT_FILTERS = frozenset(
    {"hex_colour", "https_url", "items"}
    | {"batch", "map", "reject", "rejectattr", "select", "selectattr", "slice", "unique"}
)


def _steps(node: nodes.Node) -> Steps:
    """`order.lines[0]` as ("order", "lines", 0); empty for any other kind of expression."""
    match node:
        case nodes.Name(name=name):
            return (name,)
        case (
            nodes.Getattr(node=parent, attr=step)
            | nodes.Getitem(node=parent, arg=nodes.Const(value=str() | int() as step))
        ):
            return (*before, step) if (before := _steps(parent)) else ()
        case nodes.Getitem(node=parent, arg=nodes.Neg(node=nodes.Const(value=int() as back))):
            return (*before, -back) if (before := _steps(parent)) else ()
    return ()


def _in_data(steps: Steps, scope: Scope) -> Steps:
    """Returns the path from the top of the data, or () if the value is not known to come from there."""
    if not steps or steps[0] not in scope:
        return steps
    start = scope[str(steps[0])]
    return (*start, *steps[1:]) if start else ()


def _expression(node: nodes.Node, scope: Scope) -> Expression:
    """Converts a condition to plain data."""
    if steps := _steps(node):
        return ("data", path) if (path := _in_data(steps, scope)) else ("unknown",)
    operands: list[nodes.Expr]
    match node:
        case nodes.Const(value=str() | int() | float() | None as value):
            return ("constant", value)
        case nodes.Const(value=list() | tuple() as values):  # compiling folds a list of constants into one
            kind, operands = "list", [nodes.Const(each) for each in values]
        case nodes.And() | nodes.Or():
            kind, operands = type(node).__name__.lower(), [node.left, node.right]
        case nodes.Not():
            kind, operands = "not", [node.node]
        case nodes.Test() | nodes.Filter() if node.node and not node.kwargs:
            kind = f"is {node.name}" if isinstance(node, nodes.Test) else f"| {node.name}"
            operands = [node.node, *node.args]
        case nodes.Compare(ops=[compared]):
            kind, operands = compared.op, [node.expr, compared.expr]
        case nodes.List() | nodes.Tuple():
            kind, operands = "list", list(node.items)
        case _:
            return ("unknown",)
    return (kind, *(_expression(each, scope) for each in operands))


def _guards(node: nodes.Node) -> bool:
    return (isinstance(node, nodes.Test) and node.name in ("defined", "undefined")) or (
        isinstance(node, nodes.Filter) and node.name in ("default", "d")
    )


def _is_defined(subject: nodes.Node | None) -> nodes.Test:
    return nodes.Test(subject, "defined", [], [], None, None)


def _stored(*targets: nodes.Node) -> Scope:
    names = (name for each in targets for name in (each, *each.find_all(nodes.Name)))
    return {name.name: () for name in names if isinstance(name, nodes.Name)}


def _assigned(target: nodes.Node, path: Steps) -> Scope:
    return {target.name: path} if isinstance(target, nodes.Name) else _stored(target)


def _slice_end(node: nodes.Node | None) -> Expression:
    match node:
        case None:
            return ("constant", None)
        case nodes.Const(value=int() as index):
            return ("constant", index)
        case nodes.Neg(node=nodes.Const(value=int() as back)):
            return ("constant", -back)
    return ("unknown",)


def _looped_over(source: nodes.Node, scope: Scope) -> tuple[Steps, Expression]:
    """Returns the path of a loop's items, or (), and the condition on which its body runs for one."""
    while isinstance(source, nodes.Filter) and source.name in _REORDERING_FILTERS and source.node:
        source = source.node
    whole, part = source, None
    if isinstance(whole, nodes.Getitem) and isinstance(whole.arg, nodes.Slice) and not whole.arg.step:
        part, whole = whole.arg, whole.node
    if isinstance(whole, nodes.Filter) and _guards(whole) and whole.node:
        whole = whole.node
    elif isinstance(whole, nodes.Or):
        whole = whole.left
    items = (*path, None) if (path := _in_data(_steps(whole), scope)) else ()
    if items and part:
        return items, ("in slice", ("data", items), _slice_end(part.start), _slice_end(part.stop))
    return items, _expression(source, scope)


def filter_argument(used: nodes.Filter, name: str) -> nodes.Node | None:
    """Returns a filter's first argument, which may also be given by its `name`."""
    named = (each.value for each in used.kwargs if isinstance(each, nodes.Keyword) and each.key == name)
    return used.args[0] if used.args else next(named, None)


def _formatted(used: nodes.Filter) -> Iterator[tuple[Steps, str]]:
    """Returns the paths that a filter such as `date` reads, each with its key in `READERS`."""
    read = [(used.node, used.name)]
    if used.name == "money":
        currency = filter_argument(used, "currency")
        read.append((currency, "currency" if isinstance(currency, nodes.Filter) else NEEDED_CURRENCY))  # type: ignore[arg-type]
    elif used.name in DATE_FILTERS:
        read.append((filter_argument(used, "style"), "style"))  # type: ignore[arg-type]
    for subject, reader in read:
        if isinstance(subject, nodes.Filter) and _guards(subject) and len(subject.args) < 2:
            subject = subject.node
        if subject and (steps := _steps(subject)):
            yield steps, reader


def _with_amount(money: nodes.Filter, scope: Scope, when: Conditions) -> Conditions:
    """An empty amount is shown as nothing, without a look at the currency."""
    if money.node and (_steps(money.node) or _guards(money.node)):
        return (*when, (("ne", _expression(money.node, scope), ("constant", "")), True))
    return when


def inspected_names(node: nodes.Node) -> set[str]:
    """Returns the variables that are used for more than being shown as they are, or tested for a value."""
    match node:
        case nodes.Name():
            return set()
        case nodes.Template() | nodes.Output() | nodes.With(targets=[]):  # the last is an included partial
            pass
        case nodes.If() | nodes.CondExpr() | nodes.And() | nodes.Or() | nodes.Not():
            pass
        case _:
            return {each.name for each in node.find_all(nodes.Name)}
    return {name for child in node.iter_child_nodes() for name in inspected_names(child)}


def find_required_values(tree: nodes.Template, given: frozenset[str]) -> list[RequiredDataPath]:
    """Returns every read that fails if its value is missing. `given` variables are always present."""
    asked = (each.node for each in tree.find_all((nodes.Test, nodes.Filter)) if _guards(each) and each.node)
    guarded = {steps[0] for each in asked if (steps := _steps(each))}
    open_loops: list[Steps] = []

    def each_of(
        body: Iterable[Any], scope: Scope, when: Conditions, used: bool = False
    ) -> Iterator[RequiredDataPath]:
        for node in filter(None, body):
            yield from walk(node, scope, when, used)

    def block(body: Iterable[Any], scope: Scope, when: Conditions) -> Iterator[RequiredDataPath]:
        """Walks statements whose assignments may or may not hold afterwards."""
        inner = dict(scope)
        yield from each_of(body, inner, when)
        scope.update({name: () for name, path in inner.items() if scope.get(name) != path})

    def walk(node: nodes.Node, scope: Scope, when: Conditions, used: bool) -> Iterator[RequiredDataPath]:
        """`used` says that a missing value is sure to fail here. One that is only passed on may not."""
        if steps := _steps(node):
            if steps[0] not in scope:
                yield RequiredDataPath(steps, node.lineno, when, steps[0] in guarded)
            elif used and (path := _in_data(steps, scope)) and path[-1] is not None:
                yield RequiredDataPath(path, node.lineno, when, True)
            return
        if isinstance(node, nodes.Filter) and node.name in READERS:
            for path, reader in _formatted(node):
                if whole := _in_data(path, scope):
                    conditions = _with_amount(node, scope, when) if reader == NEEDED_CURRENCY else when
                    yield RequiredDataPath(whole, node.lineno, conditions, True, reader)

        def given_that(test: nodes.Node, outcome: bool) -> Conditions:
            return (*when, (_expression(test, scope), outcome))

        match node:
            case nodes.Test(node=subject) | nodes.Filter(node=subject) if subject and _guards(node):
                while isinstance(subject, nodes.Getattr | nodes.Getitem):
                    if isinstance(subject, nodes.Getitem):
                        yield from walk(subject.arg, scope, when, False)
                    subject = subject.node
                if isinstance(subject, nodes.Filter) and _guards(subject):
                    # In `a | default(b) | default("")`, b is as optional as a.
                    subject = _is_defined(subject.node)
                if not isinstance(subject, nodes.Name):
                    yield from walk(subject, scope, when, False)
                tested = _expression(node.node or subject, scope)
                falls_back = ("or", ("is undefined", tested), ("is none", tested))
                yield from each_of(node.args, scope, (*when, (falls_back, True)), used)
            case nodes.Filter():
                yield from each_of([node.node], scope, when, node.name not in _LENIENT_FILTERS)
                if node.name == "money":
                    when = _with_amount(node, scope, when)
                yield from each_of(
                    node.iter_child_nodes(exclude=("node",)), scope, when, node.name == "money"
                )
            case nodes.Call(node=called):
                if isinstance(called, nodes.Getattr):
                    yield from walk(called.node, scope, when, True)
                elif not (isinstance(called, nodes.Name) and called.name in FUNCTIONS):
                    yield from walk(called, scope, when, True)
                yield from each_of(node.iter_child_nodes(exclude=("node",)), scope, when)
            case nodes.If():
                for branch in (node, *node.elif_):
                    yield from walk(branch.test, scope, when, True)
                    taken, when = given_that(branch.test, True), given_that(branch.test, False)
                    yield from block(branch.body, scope, taken)
                yield from block(node.else_, scope, when)
            case nodes.CondExpr():
                yield from walk(node.test, scope, when, True)
                yield from walk(node.expr1, scope, given_that(node.test, True), used)
                yield from each_of([node.expr2], scope, given_that(node.test, False), used)
            case nodes.And() | nodes.Or():
                yield from walk(node.left, scope, when, True)
                yield from walk(node.right, scope, given_that(node.left, isinstance(node, nodes.And)), used)
            case nodes.Compare(ops=[compared]):
                # Nothing is compared with the value if the list is empty.
                yield from walk(node.expr, scope, when, compared.op not in ("in", "notin"))
                yield from walk(compared.expr, scope, when, True)
            case nodes.Output() | nodes.Concat() | nodes.BinExpr() | nodes.UnaryExpr() | nodes.Keyword():
                is_used = used or not isinstance(node, nodes.Keyword)
                yield from each_of(node.iter_child_nodes(), scope, when, is_used)
            case nodes.For():
                yield from walk(node.iter, scope, when, True)
                items, runs = _looped_over(node.iter, scope)
                if items in open_loops:  # a path cannot tell two items of one list apart
                    items, runs = (), _expression(node.iter, scope)
                inner, turn = scope | _assigned(node.target, items) | {"loop": ()}, (*when, (runs, True))
                if node.test:
                    yield from walk(node.test, inner, turn, True)
                    turn = (*turn, (_expression(node.test, inner), True))
                open_loops.append(items or (None,))
                yield from each_of(node.body, inner, turn)
                open_loops.pop()
                yield from each_of(node.else_, dict(scope), given_that(node.iter, False))
            case nodes.Assign():
                yield from walk(node.node, scope, when, False)
                scope |= _assigned(node.target, _in_data(_steps(node.node), scope))
            case nodes.AssignBlock():
                yield from block(node.iter_child_nodes(exclude=("target",)), scope, when)
                scope |= _stored(node.target)
            case nodes.With():
                yield from each_of(node.values, scope, when)
                inner = dict(scope)
                for target, value in zip(node.targets, node.values, strict=True):
                    inner |= _assigned(target, _in_data(_steps(value), scope))
                yield from each_of(node.body, inner, when)
            case nodes.Macro() | nodes.CallBlock():
                if isinstance(node, nodes.Macro):
                    scope[node.name] = ()
                inner = dict.fromkeys([*scope, *_stored(*node.args), "caller", "varargs", "kwargs"], ())
                yield from each_of(node.iter_child_nodes(), inner, (*when, _UNDECIDED))
            case nodes.Block():  # it may not see the variables around it
                yield from each_of(node.body, dict.fromkeys(scope, ()), when)
            case nodes.Stmt():
                yield from block(node.iter_child_nodes(), scope, when)
            case _:
                yield from each_of(node.iter_child_nodes(), scope, when)

    return list(walk(tree, dict.fromkeys(given, ()), (), False))
