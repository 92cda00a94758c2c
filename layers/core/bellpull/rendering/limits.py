"""Limits the work and the memory that rendering one field may take.

Steps and characters are counted, so a template passes or fails alike on every machine. The limit on processor
time is only for work that neither count sees, such as comparing long lists.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from time import thread_time
from typing import Any

MAX_OUTPUT = 1_000_000  # characters from one field, or in one value on the way
MAX_CHARACTERS = 30_000_000  # in all values on the way; a digest may read 100 events of 64 KB several times
MAX_STEPS = 250_000  # turns of loops, calls, filters, operators, and items of the lists that they make
MAX_SECONDS = 2
MAX_BITS = 4096  # of a whole number
_WORK_BETWEEN_CLOCK_READS = 100

MAX_UNTRUSTED_CHARACTERS = 8_000_000  # in place of MAX_CHARACTERS, for a published template
_UNTRUSTED_DEADLINE: ContextVar[float | None] = ContextVar("untrusted_deadline", default=None)

_PADS = frozenset({"center", "ljust", "rjust", "zfill", "to_bytes", "batch", "slice"})
_INSERTS_ANYWHERE = frozenset({"expandtabs", "translate", "wordwrap", "urlize", "tojson"})
_PLACEHOLDER = re.compile(r"%(?:\([^()]*+\))?([-+ #0-9.*]*)|\{[^{}:]*(?::([^}]*))?")


class OverLimit(Exception):
    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def check_length(characters: int) -> None:
    if characters > MAX_OUTPUT:
        raise OverLimit(f"makes over {MAX_OUTPUT:,} characters", "too_large")


@contextmanager
def untrusted_limits(seconds: float) -> Iterator[None]:
    """Applies the lower limits to all that the block renders, which may take `seconds` in all."""
    deadline = thread_time() + seconds
    token = _UNTRUSTED_DEADLINE.set(min(deadline, _UNTRUSTED_DEADLINE.get() or deadline))
    try:
        yield
    finally:
        _UNTRUSTED_DEADLINE.reset(token)


def is_out_of_time() -> bool:
    """Whether the time of `untrusted_limits` is up."""
    deadline = _UNTRUSTED_DEADLINE.get()
    return deadline is not None and thread_time() > deadline


def is_untrusted() -> bool:
    return _UNTRUSTED_DEADLINE.get() is not None


class RenderBudget:
    """What one field has used so far."""

    def __init__(self) -> None:
        self._steps = self._characters = self._next_clock_read = 0
        self._deadline, self._most_characters = thread_time() + MAX_SECONDS, MAX_CHARACTERS
        if shared := _UNTRUSTED_DEADLINE.get():
            self._deadline, self._most_characters = min(self._deadline, shared), MAX_UNTRUSTED_CHARACTERS

    def spend(self, characters: int = 0) -> None:
        """Counts one step, which handles that many characters."""
        self._steps += 1
        self._characters += characters
        if self._steps > MAX_STEPS:
            raise OverLimit(f"takes over {MAX_STEPS:,} steps to render; shorten its loops", "render_error")
        if self._characters > self._most_characters:
            raise OverLimit(f"works through over {self._most_characters:,} characters", "too_large")
        if (work := self._steps + self._characters // 1000) >= self._next_clock_read:
            self._next_clock_read = work + _WORK_BETWEEN_CLOCK_READS
            if thread_time() > self._deadline:
                raise OverLimit(f"takes over {MAX_SECONDS} seconds to render", "render_error")


BUDGET: ContextVar[RenderBudget] = ContextVar("budget")


def counted_items(items: Iterable[Any]) -> Iterator[Any]:
    budget = BUDGET.get()
    for item in items:
        budget.spend(len(item) if isinstance(item, str) else 0)
        yield item


def counted(value: Any) -> Any:
    """Counts a value that the template has made. A list that holds another twice counts it twice."""
    if isinstance(value, (str, bytes)):
        check_length(len(value))
        BUDGET.get().spend(len(value))
        return value
    if isinstance(value, Iterator) and not hasattr(value, "__len__"):  # `loop` has a length
        return counted_items(value)
    if isinstance(value, int) and value.bit_length() > MAX_BITS:
        raise OverLimit("makes too large a number", "too_large")
    BUDGET.get().spend()
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            counted(each)
    if isinstance(value, dict):
        BUDGET.get().spend(sum(len(key) for key in value if isinstance(key, str)))
        for key in (each for each in value if isinstance(each, tuple)):
            counted(key)
    return value


def _size(value: Any) -> int:
    """Returns how many characters an argument can add each time it is used: a text, or a width."""
    if isinstance(value, Mapping):
        return _widest(value.values())
    return abs(value) if isinstance(value, int) else len(value) if isinstance(value, str | bytes) else 0


def _widest(arguments: Iterable[Any]) -> int:
    return max(map(_size, arguments), default=0)


def _whole_length(value: Any) -> int:
    """Returns the length of a text, or of all the texts in a list or an object."""
    if isinstance(value, list | tuple | dict):
        return sum(map(_whole_length, value.items() if isinstance(value, dict) else value)) + len(value)
    return len(value) if isinstance(value, str) else value.bit_length() // 3 if isinstance(value, int) else 0


def _formatted_length(pattern: str, arguments: Sequence[Any]) -> int:
    values = [
        each for given in arguments for each in (given.values() if isinstance(given, dict) else [given])
    ]
    longest = max(map(_whole_length, [*values, *(arguments if is_untrusted() else ())]), default=0)
    length = 0
    for percent, braces in _PLACEHOLDER.findall(pattern):
        spec = percent or braces
        length += longest + sum(int(width[:20]) for width in re.findall(r"[1-9][0-9]*", spec))
        if "*" in spec or "{" in spec:  # the width is an argument
            length += max((int(str(each)) for each in values if str(each).isdecimal()), default=0)
            length += max((abs(each) for each in values if isinstance(each, int)), default=0)
        check_length(length)
    return length


def check_growth(name: str, subject: Any, arguments: Sequence[Any]) -> None:
    """Refuses a filter or method before it runs, if its result could be far larger than its input."""
    if name in _PADS:
        check_length(_widest(arguments))
    elif name in _INSERTS_ANYWHERE and (widest := _widest(arguments)):
        check_length(len(str(subject)) * widest // 100)  # few characters are places to insert at
    elif not isinstance(subject, (str, bytes)):
        return
    elif name in ("format", "format_map"):
        check_length(_formatted_length(str(subject), arguments))
    elif name == "indent":
        check_length((len(subject.splitlines()) + 1) * _widest(arguments))
    elif name == "join" and arguments:
        check_length(len(subject) * len(arguments[0]))
    elif name == "replace" and len(arguments) > 1:
        old, new = arguments[:2]
        places = subject.count(old) if isinstance(old, str | bytes) else len(subject)  # type: ignore[arg-type]
        check_length(places * (len(new) if isinstance(new, str | bytes) else len(str(new))))
