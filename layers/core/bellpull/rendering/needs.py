"""The data that a template needs, found in its syntax tree so that a request can be refused at once."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import nodes

Steps = tuple[str | int, ...]
Conditions = tuple[tuple[nodes.Node, bool], ...]

FUNCTIONS = frozenset({"range", "dict", "namespace", "cycler", "joiner"})

_ABSENT, _UNKNOWN = object(), object()
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gteq": operator.ge,
    "lt": operator.lt,
    "lteq": operator.le,
    "in": lambda part, whole: part in whole,
    "notin": lambda part, whole: part not in whole,
}


@dataclass(frozen=True, slots=True)
class Need:
    steps: Steps
    line: int
    conditions: Conditions  # the tests on the way here, and how each must come out
    bound: frozenset[str]  # names that do not come from the data
    guarded: bool  # the template also asks whether this variable is there

    def lacking(self, data: Mapping[str, Any]) -> str | None:
        """The path to name, if rendering `data` would get here and find nothing."""
        if _follow(data, self.steps) is not _ABSENT:
            return None
        sure = True
        for test, wanted in self.conditions:
            outcome = _evaluate(test, data, self.bound)
            if outcome is _UNKNOWN:
                sure = False
            elif _holds(outcome) != wanted:
                return None
        if sure:
            return dotted(self.steps)
        # It depends on the recipient, so some would get here.
        return None if self.guarded or self.steps[0] in data else str(self.steps[0])


def dotted(steps: Steps) -> str:
    return "".join(f".{step}" if isinstance(step, str) else f"[{step}]" for step in steps)[1:]


def _follow(value: Any, steps: Steps) -> Any:
    for step in steps:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return _ABSENT
    return value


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


def _holds(value: Any) -> bool:
    return value is not _ABSENT and bool(value)


def _evaluate(node: nodes.Node, data: Mapping[str, Any], bound: frozenset[str]) -> Any:
    """The value of a simple test, as far as the data alone settles it."""
    if steps := _steps(node):
        return _UNKNOWN if steps[0] in bound else _follow(data, steps)
    match node:
        case nodes.Const(value=value):
            return value
        case nodes.And() | nodes.Or():
            deciding = isinstance(node, nodes.Or)
            sides = [_evaluate(side, data, bound) for side in (node.left, node.right)]
            decided = (side for side in sides if side is not _UNKNOWN and _holds(side) == deciding)
            return next(decided, _UNKNOWN if _UNKNOWN in sides else sides[1])
        case nodes.Not() | nodes.Test() | nodes.Filter() if node.node:
            operands = [node.node, *getattr(node, "args", ())]
        case nodes.Compare(ops=[compared]):
            operands = [node.expr, compared.expr]
        case nodes.List() | nodes.Tuple():
            operands = list(node.items)
        case _:
            return _UNKNOWN
    values = [_evaluate(each, data, bound) for each in operands]
    if _UNKNOWN in values:
        return _UNKNOWN
    try:
        match node:
            case nodes.List() | nodes.Tuple():
                return values
            case nodes.Not():
                return not _holds(values[0])
            case nodes.Test(name="defined" | "undefined"):
                return (values[0] is _ABSENT) == (node.name == "undefined")
            case nodes.Test(name="none"):
                return values[0] is None
            case nodes.Filter(name="default" | "d") if len(values) <= 2:
                return [*values, ""][1] if values[0] in (_ABSENT, None) else values[0]
            case nodes.Filter(name="length" | "count"):
                return len(values[0])
            case nodes.Compare(ops=[compared]):
                return _COMPARISONS[compared.op](*values)
    except TypeError:
        return _UNKNOWN
    return _UNKNOWN


def _guards(node: nodes.Node) -> bool:
    return (isinstance(node, nodes.Test) and node.name in ("defined", "undefined")) or (
        isinstance(node, nodes.Filter) and node.name in ("default", "d")
    )


def _is_defined(subject: nodes.Node | None) -> nodes.Test:
    return nodes.Test(subject, "defined", [], [], None, None)


def _stored(*targets: nodes.Node) -> set[str]:
    names = (name for each in targets for name in (each, *each.find_all(nodes.Name)))
    return {name.name for name in names if isinstance(name, nodes.Name)}


def needs_of(tree: nodes.Template, given: frozenset[str]) -> list[Need]:
    """Every read of the data that would fail if it found nothing. `given` names are always there."""
    asked = (each.node for each in tree.find_all((nodes.Test, nodes.Filter)) if _guards(each) and each.node)
    guarded = {steps[0] for each in asked if (steps := _steps(each))}
    undecided: Conditions = ((nodes.Pos(nodes.Const(1)), True),)

    def each_of(body: Any, bound: set[str], when: Conditions) -> Iterator[Need]:
        for node in filter(None, body):
            yield from walk(node, bound, when)

    def walk(node: nodes.Node, bound: set[str], when: Conditions) -> Iterator[Need]:
        if steps := _steps(node):
            if steps[0] not in bound:
                yield Need(steps, node.lineno, when, frozenset(bound), steps[0] in guarded)
            return
        match node:
            case nodes.Test(node=subject) | nodes.Filter(node=subject) if subject and _guards(node):
                while isinstance(subject, nodes.Getattr | nodes.Getitem):
                    if isinstance(subject, nodes.Getitem):
                        yield from walk(subject.arg, bound, when)
                    subject = subject.node
                if isinstance(subject, nodes.Filter) and _guards(subject):
                    # In `a | default(b) | default("")`, b is as optional as a.
                    subject = _is_defined(subject.node)
                if not isinstance(subject, nodes.Name):
                    yield from walk(subject, bound, when)
                yield from each_of(node.args, bound, (*when, (_is_defined(node.node), False)))
            case nodes.Call(node=called):
                if isinstance(called, nodes.Getattr):
                    yield from walk(called.node, bound, when)
                elif not (isinstance(called, nodes.Name) and called.name in FUNCTIONS):
                    yield from walk(called, bound, when)
                yield from each_of(node.iter_child_nodes(exclude=("node",)), bound, when)
            case nodes.If():
                for branch in (node, *node.elif_):
                    yield from walk(branch.test, bound, when)
                    yield from each_of(branch.body, bound, (*when, (branch.test, True)))
                    when = (*when, (branch.test, False))
                yield from each_of(node.else_, bound, when)
            case nodes.CondExpr():
                yield from walk(node.test, bound, when)
                yield from walk(node.expr1, bound, (*when, (node.test, True)))
                yield from each_of([node.expr2], bound, (*when, (node.test, False)))
            case nodes.And() | nodes.Or():
                yield from walk(node.left, bound, when)
                yield from walk(node.right, bound, (*when, (node.left, isinstance(node, nodes.And))))
            case nodes.For():
                yield from walk(node.iter, bound, when)
                inner = bound | _stored(node.target) | {"loop"}
                yield from each_of([node.test, *node.body], inner, (*when, (node.iter, True)))
                yield from each_of(node.else_, set(bound), (*when, (node.iter, False)))
            case nodes.Assign() | nodes.AssignBlock():
                yield from each_of(node.iter_child_nodes(exclude=("target",)), bound, when)
                bound |= _stored(node.target)
            case nodes.With():
                yield from each_of(node.values, bound, when)
                yield from each_of(node.body, bound | _stored(*node.targets), when)
            case nodes.Macro() | nodes.CallBlock():
                if isinstance(node, nodes.Macro):
                    bound.add(node.name)
                inner = bound | _stored(*node.args) | {"caller", "varargs", "kwargs"}
                yield from each_of(node.iter_child_nodes(), inner, when + undecided)
            case _:
                yield from each_of(node.iter_child_nodes(), bound, when)

    return list(walk(tree, set(given), ()))
