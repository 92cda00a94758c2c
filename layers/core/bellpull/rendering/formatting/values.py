"""Reads numbers, times and currency codes from a request's data.

It needs no Jinja, so the API can refuse a value that a filter could not format.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal, InvalidOperation
from typing import Any

from bellpull.rendering.formatting.date_patterns import STYLES, pattern_advice

_UNIX_TIME = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_LATEST_SECONDS = 10**11  # the year 5138; a larger number counts milliseconds, or a smaller unit
_OFFSET_AND_ZONE_NAME = re.compile(r"(Z|UTC|GMT|[+-][0-9]{2}:?[0-9]{2})(?: ?\[[^\]]*\]| ?\([^)]*\)| [A-Z]+)$")
_UTC = re.compile(r" ?(?:UTC|GMT)(?=[+-]|$)")
_TIME_FORMATS = (
    "%a, %d %b %Y %H:%M:%S%z",  # email and HTTP headers
    "%a %b %d %Y %H:%M:%S%z",  # JavaScript's Date.toString()
)
_DATE_FORMATS = ("%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%d-%b-%Y")  # 01/03/2027 would be a guess


class BadTemplateValue(Exception):
    """A value that a template cannot use. The message does not quote it."""


class _Null(str):
    __slots__ = ()


NULL = _Null()
"""JSON's null as a template sees it: an empty string, so that filters and methods of text accept it."""


def decimal_of(number: float) -> Decimal:
    """Returns the number that was meant: 0.3 for 0.1 + 0.2. A float holds 15 decimal digits exactly."""
    return Decimal(int(Decimal(repr(number))) if number.is_integer() else f"{number:.15g}")


def read_number(value: Any) -> Decimal:
    try:
        number = decimal_of(value) if isinstance(value, float) else Decimal(str(value))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or number.adjusted() > 24 or number.adjusted() < -24:
        raise BadTemplateValue('a number is needed here, such as 12.5 or "12.50"')
    return number


def read_currency(value: Any) -> str:
    code = str(value).strip().upper()
    if not (len(code) == 3 and code.isascii() and code.isalpha()):
        raise BadTemplateValue('a currency code is needed here, such as "EUR"')
    return code


def read_style(value: Any) -> str:
    # The advice is left out, since it would quote the data.
    if not isinstance(value, str) or pattern_advice(value):
        raise BadTemplateValue(f'a date style is {", ".join(STYLES)}, or a CLDR pattern such as "dd/MM/y"')
    return value


def _parse_moment(value: Any) -> datetime | date:
    text = str(value).strip().upper()
    if len(text) <= len("2027-03-01") and not (text.isdigit() and len(text) != len("20270301")):
        with suppress(ValueError):
            return date.fromisoformat(text.replace("/", "-"))
    if type(value) in (int, float) or (_UNIX_TIME.fullmatch(text) and len(text) > len("20270301")):
        seconds = float(text)
        for _ in ("milliseconds", "microseconds", "nanoseconds"):
            seconds /= 1000 if abs(seconds) >= _LATEST_SECONDS else 1
        return datetime.fromtimestamp(seconds, UTC)
    # Java, JavaScript and Go write the zone's name after the offset, which already says enough.
    text = _OFFSET_AND_ZONE_NAME.sub(r"\1", text)
    text = _UTC.sub(lambda utc: "" if utc.end() < len(utc.string) else "Z", text)
    text = re.sub(r" (?=[+-][0-9]|Z$)", "", text).replace("/", "-")
    if len(text) > len("2027-03-01"):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    for written in _TIME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, written)  # noqa: DTZ007 (each format has %z)
    for written in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, written).date()  # noqa: DTZ007 (a date has no zone)
    raise ValueError


def read_moment(value: Any, zone: tzinfo = UTC) -> datetime | date:
    """Converts an instant to `zone`. A date, or a time with no offset, stays as written."""
    try:
        moment = _parse_moment(value)
        if not isinstance(moment, datetime):
            return moment
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except (ValueError, OverflowError, OSError):
        raise BadTemplateValue(
            'a date is needed here: "2027-03-01", "2027-03-01T09:00:00Z", or Unix seconds or milliseconds'
        ) from None


def read_time(value: Any, zone: tzinfo = UTC) -> datetime:
    moment = read_moment(value, zone)
    if not isinstance(moment, datetime):
        raise BadTemplateValue('a time of day is needed here, such as "2027-03-01T09:00:00Z"')
    return moment


NEEDED_CURRENCY = "needed currency"
"""Every other value may be null or empty. A currency may be so only if it has a default, or no amount."""

READERS: dict[str, Callable[[Any], object]] = {
    "date": read_moment,
    "datetime": read_moment,
    "time": read_time,
    "number": read_number,
    "money": read_number,
    "plural": read_number,
    "currency": read_currency,
    NEEDED_CURRENCY: read_currency,
    "style": read_style,
}
"""What reads the value of each filter, `money`'s currency, and a date's style."""
