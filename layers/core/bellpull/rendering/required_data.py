"""A value that a template reads from a request's data. It is plain data, so the API need not load Jinja."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from bellpull.rendering.formatting.values import NEEDED_CURRENCY, NULL, READERS, BadTemplateValue

Steps = tuple[str | int | None, ...]
"""Keys and indexes. None stands for the current item of a loop over a list."""
Expression = Sequence[Any]
"""Its kind, then its operands: ("not", ("data", ("order", "gift")))."""
_Turn = Mapping[Steps, int]
"""One turn of some nested loops: the current index of each, by the path of its list."""

_ABSENT, _UNKNOWN = object(), object()
_MOST_TURNS = 50_000  # looked at for one read. Nested loops over separate lists multiply their lengths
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


class RequiredDataPath(NamedTuple):
    steps: Steps
    line: int
    conditions: Sequence[tuple[Expression, bool]]  # the enclosing tests, each with the result that leads here
    guarded: bool  # it is required only where its conditions are known to hold
    reader: str = ""  # a key of READERS, if this says what form the value must have when it is given

    def problem_in(self, data: Mapping[str, Any]) -> tuple[str, str] | None:
        """Returns the value's path and what is wrong, if rendering is sure to fail on its form."""
        if not self.reader:
            return None
        unread = (_ABSENT, _UNKNOWN) if self.reader == NEEDED_CURRENCY else (_ABSENT, _UNKNOWN, None, "")
        for turn in self._turns(data):
            steps = _in_turn(self.steps, turn)
            try:
                if (value := _follow(data, steps)) not in unread:
                    READERS[self.reader](value)
            except BadTemplateValue as error:
                if self._is_reached(data, turn):
                    return dotted(steps), str(error)
        return None

    def missing_from(self, data: Mapping[str, Any]) -> str | None:
        """Returns the value's path if rendering would read it and `data` does not have it.

        In a loop, that is the path in the first item that lacks it, such as `lines[2].description`.
        """
        if self.reader or (None not in self.steps and _follow(data, self.steps) is not _ABSENT):
            return None
        may_be_reached = False
        for turn in self._turns(data):
            steps = _in_turn(self.steps, turn)
            if None not in steps and _follow(data, steps) is _ABSENT:
                if reached := self._is_reached(data, turn):
                    return dotted(steps)
                may_be_reached |= reached is None
        # A condition depends on the recipient, so some recipients may reach this read.
        return str(self.steps[0]) if may_be_reached and not (self.guarded or self.steps[0] in data) else None

    @property
    def is_always_required(self) -> bool:
        """Whether data is refused that has nothing but one empty item for each loop around this read."""
        bare: Any = {}
        for step in reversed(max(_lists_in(self.steps), key=len, default=())):
            bare = {step: bare or [{}]} if step is not None else [bare]
        return bool(self.missing_from(bare))

    def _turns(self, data: Mapping[str, Any]) -> Iterator[_Turn]:
        """Yields each turn of the loops whose items this read or its conditions use, or one empty turn."""
        paths = [self.steps, *(path for test, _ in self.conditions for path in data_paths(test))]
        lists = sorted(dict.fromkeys(each for path in paths for each in _lists_in(path)), key=len)
        return islice(_each_turn(data, lists, {}), _MOST_TURNS)

    def _is_reached(self, data: Mapping[str, Any], turn: _Turn) -> bool | None:
        """Returns None if the data does not decide it."""
        reached: bool | None = True
        for test, wanted in self.conditions:
            outcome = _evaluate(test, data, turn)
            if outcome is _UNKNOWN:
                reached = None
            elif _holds(outcome) != wanted:
                return False
        return reached


def with_tenant(data: Mapping[str, Any], tenant_id: str | None) -> Mapping[str, Any]:
    """Returns the values to check a request against. The tenant's settings are read only when it is sent."""
    if tenant_id is None:
        return data
    return {**data, "tenant": {"id": tenant_id, "name": _UNKNOWN, "attributes": _UNKNOWN}}


def dotted(steps: Steps) -> str:
    """Returns a path such as `lines[2].price`, or `lines[].price` for that of each item."""
    indexed = (
        "[]" if step is None else f".{step}" if isinstance(step, str) else f"[{step}]" for step in steps
    )
    return "".join(indexed)[1:]


def data_paths(expression: Expression) -> Iterator[Steps]:
    kind, *operands = expression
    if kind == "data":
        yield operands[0]
    elif kind != "constant":
        for each in operands:
            yield from data_paths(each)


def _follow(value: Any, steps: Steps) -> Any:
    for step in steps:
        if value is _UNKNOWN or step is None:
            return _UNKNOWN
        try:
            value = value[step]
        except (LookupError, TypeError):
            return _ABSENT
    return value


def _lists_in(steps: Steps) -> Iterator[Steps]:
    return (tuple(steps[:at]) for at, step in enumerate(steps) if step is None)


def _in_turn(steps: Steps, turn: _Turn) -> Steps:
    """Returns `steps` with each loop's current index in place of its None."""
    if not turn:
        return steps
    return tuple(turn.get(tuple(steps[:at])) if step is None else step for at, step in enumerate(steps))


def _each_turn(data: Mapping[str, Any], lists: Sequence[Steps], outer: _Turn) -> Iterator[_Turn]:
    """`lists` has outer loops first. One over an empty list, or over something else, gets no index."""
    if not lists:
        yield outer
    elif (items := _follow(data, _in_turn(lists[0], outer))) and isinstance(items, list):
        for index in range(len(items)):
            yield from _each_turn(data, lists[1:], {**outer, lists[0]: index})
    else:
        yield from _each_turn(data, lists[1:], outer)


def _holds(value: Any) -> bool:
    return value is not _ABSENT and bool(value)


def _evaluate(expression: Expression, data: Mapping[str, Any], turn: _Turn) -> Any:
    kind, *operands = expression
    if kind == "data":
        value = _follow(data, _in_turn(operands[0], turn))
        return NULL if value is None else value
    if kind == "constant":
        return operands[0]
    values = [_evaluate(each, data, turn) for each in operands]
    if kind in ("and", "or"):
        decided = (side for side in values if side is not _UNKNOWN and _holds(side) == (kind == "or"))
        return next(decided, _UNKNOWN if _UNKNOWN in values else values[1])
    if _UNKNOWN in values:
        return _UNKNOWN
    try:
        match kind:
            case "list":
                return values
            case "not":
                return not _holds(values[0])
            case "is defined" | "is undefined":
                return (values[0] is _ABSENT) == (kind == "is undefined")
            case "is none":
                return values[0] is None or values[0] is NULL
            case "| default" | "| d" if len(values) <= 2:
                return (
                    [*values, ""][1]
                    if any(values[0] is each for each in (_ABSENT, NULL, None))
                    else values[0]
                )
            case "in slice":
                *path, index = _in_turn(operands[0][1], turn)
                indexes = range(len(_follow(data, tuple(path))))
                return index in indexes[values[1] : values[2]]
            case "| length" | "| count":
                return len(values[0])
        return _COMPARISONS[kind](*values) if kind in _COMPARISONS else _UNKNOWN
    except TypeError:
        return _UNKNOWN
