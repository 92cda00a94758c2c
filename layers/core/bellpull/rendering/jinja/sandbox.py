"""Jinja's sandbox, with strict variables, values shown as text for people, and limits on work."""

from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from functools import reduce, wraps
from typing import Any

from jinja2 import StrictUndefined, Undefined, nodes, pass_context
from jinja2.defaults import DEFAULT_NAMESPACE
from jinja2.filters import make_attrgetter
from jinja2.runtime import Context
from jinja2.sandbox import MAX_RANGE, ImmutableSandboxedEnvironment, safe_range
from jinja2.visitor import NodeTransformer
from markupsafe import Markup, escape

from bellpull.rendering.formatting.display import ARITHMETIC, as_text, calculate, formattable, rounded
from bellpull.rendering.formatting.filters import FILTERS, FORMATS
from bellpull.rendering.formatting.mail import MAIL_FILTERS
from bellpull.rendering.formatting.values import NULL, BadTemplateValue
from bellpull.rendering.jinja.analysis import FUNCTIONS
from bellpull.rendering.jinja.untrusted_calls import check_untrusted_call
from bellpull.rendering.limits import (
    BUDGET,
    MAX_BITS,
    MAX_OUTPUT,
    OverLimit,
    check_growth,
    check_length,
    counted,
    counted_items,
    is_untrusted,
)

# Jinja's filters that call str() on their value.
_TEXT_FILTERS = frozenset(
    {"capitalize", "center", "e", "escape", "forceescape", "format", "indent", "lower", "replace", "safe"}
    | {"string", "striptags", "title", "trim", "truncate", "upper", "urlize", "wordcount", "wordwrap"}
)
_ESCAPING_FILTERS = frozenset({"e", "escape", "forceescape", "urlize"})
# These return their value or a part of it, so they make nothing that needs counting.
_PICKING_FILTERS = frozenset({"default", "d", "first", "last", "min", "max"})


def template_value(value: Any) -> Any:
    """Returns a value from JSON as a template sees it."""
    if value is None:
        return NULL
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        # JSON has one kind of number, and some senders write order 8812 as 8812.0.
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, list | tuple):
        return [template_value(each) for each in value]
    if isinstance(value, Mapping):
        return {key: template_value(each) for key, each in value.items()}
    return value


class _Missing(StrictUndefined):
    __slots__ = ()

    def __init__(self, hint: str | None = None, *, name: str | None = None, **rest: Any) -> None:
        hint = f"`{name}` is missing" if name else "a key or an item that is looked up here is missing"
        super().__init__(hint, name=name, **rest)

    # Jinja's own repr would print "Undefined" from inside a list.
    __repr__ = StrictUndefined._fail_with_undefined_error


def _range(*bounds: int) -> range:
    try:
        return safe_range(*bounds)
    except OverflowError:
        raise BadTemplateValue(f"a `range` may have up to {MAX_RANGE:,} numbers") from None


_FUNCTIONS = {name: DEFAULT_NAMESPACE[name] for name in FUNCTIONS} | {"range": _range}


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    absent = isinstance(value, Undefined) or value is None or value is NULL
    return default_value if absent or (boolean and not value) else value


def _escaped(text: str) -> Markup:
    """Escapes a value for HTML, and marks the characters that the channel treats by their place."""
    if isinstance(text, Markup):
        return text
    escaped = escape(text)
    marked = FORMATS.get().mark_value(str(escaped))
    return escaped if marked == escaped else Markup(marked)


@pass_context
def _printed(context: Context, value: Any) -> str:
    text: str = counted(value if isinstance(value, str) else as_text(value))
    return _escaped(text) if context.eval_ctx.autoescape else text


def _picked(context: Context, items: Iterable[Any], attribute: str | int | None) -> Iterable[Any]:
    return items if attribute is None else map(make_attrgetter(context.environment, attribute), items)


@pass_context
def _join(context: Context, value: Iterable[Any], d: Any = "", attribute: str | int | None = None) -> str:
    texts, separator = list(counted_items(map(as_text, _picked(context, value, attribute)))), as_text(d)
    check_length(sum(map(len, texts)) + len(separator) * len(texts))
    if context.eval_ctx.autoescape and any(isinstance(each, Markup) for each in (separator, *texts)):
        return Markup.escape(separator).join(map(_escaped, texts))
    return str(separator).join(texts)


@pass_context
def _sum(
    context: Context, iterable: Iterable[Any], attribute: str | int | None = None, start: Any = 0
) -> Any:
    items = _picked(context, iterable, attribute)
    return reduce(lambda total, each: counted(calculate("+", total, each)), items, start)


def _for_query(value: Any) -> Any:
    """Returns what `urlencode` takes: pairs of text for an object or a list of pairs, and otherwise text."""
    pairs = list(value.items()) if isinstance(value, dict) else value
    if isinstance(pairs, list) and all(isinstance(each, list | tuple) for each in pairs):
        return [tuple(map(as_text, each)) for each in pairs]
    return as_text(value)


def _check_call(name: str, subject: Any, arguments: Sequence[Any]) -> None:
    if is_untrusted():
        check_untrusted_call(name, subject, arguments)
    check_growth(name, subject, arguments)


def _count_lookup() -> None:
    """Counts a published template's lookups and tests, of which one filter can make any number."""
    if is_untrusted():
        BUDGET.get().spend()


def _counted_test(test: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(test)
    def run(*given: Any, **named: Any) -> Any:
        _count_lookup()
        return test(*given, **named)

    return run


def _limited(name: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a filter, so that its work is counted and it is given text where it expects text."""
    at = int(hasattr(apply, "jinja_pass_arg"))  # such a filter gets Jinja's context before the value

    @wraps(apply)
    def run(*given: Any, **named: Any) -> Any:
        value, arguments = given[at], given[at + 1 :]
        if name in _TEXT_FILTERS:
            value = as_text(value)
        if name == "urlencode":
            value = _for_query(value)
        elif name == "format":
            arguments, named = tuple(map(formattable, arguments)), formattable(named)
        elif name == "replace":
            arguments += tuple(named.pop(key) for key in ("old", "new")[len(arguments) :] if key in named)
            arguments = (*map(as_text, arguments[:2]), *arguments[2:])
        BUDGET.get().spend(len(value) if isinstance(value, str) else 0)
        _check_call(name, value, [*arguments, *named.values()])
        result = apply(*given[:at], value, *arguments, **named)
        if name in _ESCAPING_FILTERS and not isinstance(value, Markup):
            result = type(result)(FORMATS.get().mark_value(str(result)))
        return result if name in _PICKING_FILTERS else counted(result)

    return run


class _AddCounting(NodeTransformer):
    """Routes loops, `~`, slices and literal lists through filters, since the sandbox has no hook for them."""

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        self.generic_visit(node)
        if isinstance(node, nodes.For):
            # As the loop's condition it runs on every turn, in recursive loops too.
            node.test = self._through("count turn", node.test or nodes.Const(True, lineno=node.lineno))
        elif isinstance(node, nodes.Concat):
            node.nodes = [self._through("string", each) for each in node.nodes]
        makes_a_value = (
            isinstance(node, nodes.Concat | nodes.List | nodes.Dict)
            or (isinstance(node, nodes.Tuple) and node.ctx == "load")
            or (isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice))
        )
        return self._through("count value", node) if makes_a_value else node

    @staticmethod
    def _through(name: str, node: nodes.Node) -> nodes.Filter:
        return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def with_counting(tree: nodes.Template) -> nodes.Template:
    """Changes `tree` so that running it spends the budget, and returns it."""
    _AddCounting().visit(tree)
    return tree


def joined_output(pieces: Iterable[str]) -> str:
    """Joins the output of a field, a macro or a block, and stops as soon as it is too long."""
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        length += len(piece)
        if length > MAX_OUTPUT:
            break
    check_length(length)
    BUDGET.get().spend(length)
    return "".join(kept)


class TemplateSandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({*ARITHMETIC, "**"})
    concat = staticmethod(joined_output)

    def __init__(self, escapes: bool) -> None:
        super().__init__(autoescape=escapes, undefined=_Missing, finalize=_printed, optimized=False)
        self.globals.clear()
        # `attr` can quote data in its error, and `random` would make a retry differ from the logged text.
        del self.filters["attr"], self.filters["random"]
        ours = {"default": _default, "d": _default, "join": _join, "sum": _sum, "round": rounded}
        filters: dict[str, Any] = {**self.filters, **FILTERS, **MAIL_FILTERS, **ours, "pprint": as_text}
        self.filters = {name: _limited(name, apply) for name, apply in filters.items()}
        # No template can name these two, because of the space.
        self.filters |= {"count value": counted, "count turn": lambda test: counted(bool(test))}
        self.tests["none"] = lambda value: value is None or value is NULL
        tests: dict[str, Any] = self.tests
        self.tests = {name: _counted_test(test) for name, test in tests.items()}

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """There are none. Jinja's own empty ChainMap is slow to go through, which each render does."""
        return {}

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict):
            # `order.items` is the order's items, never the method.
            return obj[attribute] if attribute in obj else _Missing(obj=obj, name=attribute)
        return obj if isinstance(obj, Undefined) else super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        _count_lookup()
        if isinstance(obj, Undefined):
            return obj
        try:
            return obj[argument]
        except (LookupError, TypeError):
            return _Missing()  # without the key, which may be someone's data

    def call(self, context: Context, called: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(called, Undefined):
            name, owner = called._undefined_name, called._undefined_obj
            if isinstance(owner, dict) and name in ("items", "keys", "values", "get"):
                BUDGET.get().spend()
                return super().call(context, getattr(owner, name), *args, **kwargs)
            called = _FUNCTIONS.get(name or "", called)
        method = getattr(called, "__wrapped__", called)  # the sandbox wraps str.format
        if isinstance(subject := getattr(method, "__self__", None), str | bytes | int):
            if method.__name__ in ("format", "format_map"):
                args = tuple(map(formattable, args))
                # Jinja passes its own variables in keywords that start with an underscore.
                kwargs = {key: each if key[0] == "_" else formattable(each) for key, each in kwargs.items()}
            elif method.__name__ == "join":
                args = tuple(list(counted_items(map(as_text, each))) for each in args)
            named = (each for key, each in kwargs.items() if key[0] != "_")
            _check_call(method.__name__, subject, [*args, *named])
        BUDGET.get().spend()
        return counted(super().call(context, called, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**":
            if isinstance(left, int) and isinstance(right, int) and left.bit_length() * right > MAX_BITS:
                raise OverLimit("makes too large a number", "too_large")
            return counted(left**right)
        if operator == "*":
            for repeated, times in ((left, right), (right, left)):
                if isinstance(repeated, str | bytes | list | tuple) and isinstance(times, int):
                    # A price that came as text would be written out `quantity` times.
                    if isinstance(repeated, str) and repeated.replace(".", "", 1).isdigit():
                        raise BadTemplateValue("a number in quotes cannot be multiplied; use `| float` first")
                    check_length(len(repeated) * times)
        elif operator == "%" and isinstance(left, str | bytes):
            arguments = tuple(map(formattable, right if isinstance(right, tuple) else [right]))
            _check_call("format", left, arguments)
            right = arguments if isinstance(right, tuple) else arguments[0]
        return counted(calculate(operator, left, right))
