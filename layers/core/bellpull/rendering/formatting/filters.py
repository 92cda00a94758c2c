"""Dates, numbers, money and plurals in the recipient's locale and time zone.

Babel and iso4217 are imported inside the functions: each takes over 10 ms to load, and many templates use no
such filter.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

from bellpull.domain.timing.zones import zone
from bellpull.rendering.formatting.date_patterns import STYLES
from bellpull.rendering.formatting.values import (
    BadTemplateValue,
    read_currency,
    read_moment,
    read_number,
    read_style,
    read_time,
)
from bellpull.rendering.locale_order import language_of, locale_rules

if TYPE_CHECKING:
    from babel import Locale

MAX_PLACES = 24


class FormatSettings(NamedTuple):
    locale: str
    time_zone: str
    text_locale: str  # that of the file being rendered
    after_format: Callable[[str], str]  # the channel's last step for a formatted value
    mark_value: Callable[[str], str]  # the channel's last step for an escaped value

    @property
    def rules(self) -> Locale:
        return locale_rules(self.locale, self.text_locale)


FORMATS: ContextVar[FormatSettings] = ContextVar("formats")
"""The settings of the field that is being rendered."""


def _localised(format_value: Callable[..., str]) -> Callable[..., str]:
    @wraps(format_value)
    def run(value: Any, *args: Any, **kwargs: Any) -> str:
        if value == "":
            return ""
        formats = FORMATS.get()
        return formats.after_format(format_value(formats, value, *args, **kwargs))

    return run


def _by_pattern(formats: FormatSettings, value: Any, pattern: str) -> str:
    from babel.dates import format_datetime

    moment = read_moment(value, zone(formats.time_zone))
    return format_datetime(moment, read_style(pattern), locale=formats.rules)


def _date(formats: FormatSettings, value: Any, style: str = "") -> str:
    from babel.dates import format_date

    if style and style not in STYLES:
        return _by_pattern(formats, value, style)
    return format_date(read_moment(value, zone(formats.time_zone)), style or "medium", formats.rules)


def _time(formats: FormatSettings, value: Any, style: str = "") -> str:
    from babel.dates import format_time

    moment = read_time(value, zone(formats.time_zone))
    if style and style not in STYLES:
        return _by_pattern(formats, value, style)
    return format_time(moment, style or "short", locale=formats.rules)


def _datetime(formats: FormatSettings, value: Any, style: str = "") -> str:
    from babel.dates import get_datetime_format

    style = style or "medium"
    if style not in STYLES or not isinstance(read_moment(value), datetime):
        return _date(formats, value, style)
    # Babel's own longer styles add seconds, which no notification wants.
    pattern = str(get_datetime_format(style, formats.rules)).replace("'", "")  # type: ignore[arg-type]
    return pattern.format(_time(formats, value), _date(formats, value, style))


def _without_minus_zero(number: Decimal, places: int) -> Decimal:
    """Returns 0 for a number that rounds to zero, since Babel would show -0.001 as -0.00."""
    return Decimal(0) if abs(number).scaleb(places) < Decimal("0.5") else number


def _number(formats: FormatSettings, value: Any, places: Any = None) -> str:
    from babel.numbers import format_decimal

    if places in (None, ""):
        return format_decimal(read_number(value), locale=formats.rules, decimal_quantization=False)
    if not 0 <= places <= MAX_PLACES:
        raise BadTemplateValue(f"`number` shows 0 to {MAX_PLACES} places")
    grouping = formats.rules.decimal_formats[None].pattern.partition(".")[0]
    number = _without_minus_zero(read_number(value), places)
    with localcontext(rounding=ROUND_HALF_UP):
        return format_decimal(number, f"{grouping}.{'0' * places}".rstrip("."), formats.rules)


def _minor_unit_exponent(code: str) -> int:
    """Returns ISO 4217's exponent. CLDR's digits say only how many are shown: none for IDR, which has two."""
    from babel.numbers import get_currency_precision
    from iso4217 import Currency

    try:
        return int(Currency(code).exponent or 0)
    except ValueError:  # a withdrawn currency, which ISO's table no longer has
        return get_currency_precision(code)


def _money(formats: FormatSettings, value: Any, currency: str, minor: bool = False) -> str:
    from babel.numbers import format_currency, get_currency_precision

    code = read_currency(currency)
    exponent, shown = _minor_unit_exponent(code) if minor else 0, get_currency_precision(code)
    amount = read_number(value).scaleb(-exponent)
    with localcontext(rounding=ROUND_HALF_UP):
        if exponent > shown and amount.scaleb(shown) != amount.scaleb(shown).to_integral_value():
            # CLDR shows fewer digits than this amount has: 1,500 fils are IQD 1.500, and not IQD 2.
            usual = formats.rules.currency_formats["standard"].pattern
            pattern = re.sub(r"\.0+", "." + "0" * exponent, usual)
            return format_currency(amount, code, pattern, formats.rules, currency_digits=False)
        return format_currency(_without_minus_zero(amount, shown), code, locale=formats.rules)


def _plural(value: Any, one: str | None = None, other: str | None = None, **forms: str) -> str:
    if other is None:
        raise BadTemplateValue('`plural` needs its `other` form, as in plural("parcel", "parcels")')
    formats = FORMATS.get()
    # Use the plural rules of the template's language, which may be a fallback from the recipient's.
    own_language = language_of(formats.locale) == language_of(formats.text_locale)
    rules = formats.rules if own_language else locale_rules(formats.text_locale)
    if value == "":
        return other
    number = read_number(value)
    category = rules.plural_form(int(number) if number == int(number) else number)
    chosen = (forms | {"one": one}).get(category)
    return other if chosen is None else chosen


FILTERS: dict[str, Callable[..., str]] = {
    "date": _localised(_date),
    "time": _localised(_time),
    "datetime": _localised(_datetime),
    "number": _localised(_number),
    "money": _localised(_money),
    "plural": _plural,
}
