"""Chooses which of a template's locales a person gets, by CLDR's aliases, scripts and parent locales.

Babel is imported inside the functions: it takes over 10 ms to load, and most choices do not need it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from bellpull.domain.people.locales import parse_locale

if TYPE_CHECKING:
    from babel import Locale

Severity = Literal["error", "warning"]

# From CLDR. Every email needs its direction, which is too little to load Babel for.
_RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
_RIGHT_TO_LEFT_LOCALES = re.compile(
    "(?:ar|arb|apc|ars|ary|arz|bal|bgn|bqi|brh|ckb|dv|fa|glk|he|iw|ji|ks|lrc|mzn|nqo|pes|pnb|prs|ps|rhg"
    "|sd(?!-IN)|sdh|skr|syr|trw|ug|ur|yi)(?:-.+)?|az-I[QR]|ha-SD|kk-CN|ku-I[QR]|pa-PK|uz-AF"
)


def language_of(locale: str) -> str:
    return locale.partition("-")[0]


def _cldr(
    table: Literal["language_aliases", "territory_aliases", "likely_subtags", "parent_exceptions"],
) -> Mapping[str, Any]:
    from babel.core import get_global

    return get_global(table)


def _subtags(locale: str) -> tuple[str, str, str]:
    """Returns the language, script and region. The last two may be empty."""
    language, *rest = locale.replace("_", "-").split("-")
    script = next((part for part in rest if len(part) == 4), "")
    return language, script, next((part for part in rest if len(part) != 4), "")


def _current(locale: str) -> str:
    """Replaces outdated codes: in-ID is id-ID, sh is sr-Latn, and en-UK is en-GB."""
    language, script, region = _subtags(locale)
    language, its_script, its_region = _subtags(_cldr("language_aliases").get(language, language))
    region = _cldr("territory_aliases").get(region, [region])[0]
    return "-".join(filter(None, (language, script or its_script, region or its_region)))


def _script_and_region(locale: str) -> tuple[str, str]:
    """Returns the locale's script and region, or else the likely ones: Hant for zh-TW, and DE for de."""
    language, script, region = _subtags(locale)
    likely = _cldr("likely_subtags")
    guess = likely.get(f"{language}_{script or region}") or likely.get(language) or "und__"
    _, likely_script, likely_region = guess.split("_")
    return script or likely_script, region or likely_region


def _parents(locale: str) -> list[str]:
    """Returns the parents that CLDR names, nearest first: es-419 for es-MX, and no for nb-NO."""
    language, script, region = _subtags(locale)
    spellings = (
        f"{language}_{script or _script_and_region(locale)[0]}_{region}",
        f"{language}_{script or region}",
        language,
    )
    parent = next(filter(None, map(_cldr("parent_exceptions").get, spellings)), "root").replace("_", "-")
    return [] if parent in ("root", locale) else [parent, *_parents(parent)]


def _closest(wanted: str, available: Collection[str], default: str) -> str | None:
    """Does the work of `nearest_locale`, for locales without outdated codes."""
    language, parents = language_of(wanted), _parents(wanted)
    script, region = _script_and_region(wanted)
    readable = sorted(each for each in available if _script_and_region(each)[0] == script)
    same = [each for each in readable if language_of(each) == language]
    # zh-Hant-TW and zh-TW are one locale, and zh-Hant is its language without a region.
    own = [each for each in same if each != language and _script_and_region(each)[1] == region]
    inherited = [
        each
        for parent in parents
        for each in readable
        if _subtags(each)[::2] == _subtags(parent)[::2]  # the same language and region
    ]
    cousins = [each for each in readable if set(parents) & set(_parents(each))]
    children = [each for each in readable if language in _parents(each)]
    home = _script_and_region(language)[1]
    order = (
        wanted,
        *own,
        *(each for each in inherited if each in same),
        *(each for each in (f"{language}-{script}", language) if each in same),
        *sorted(
            same, key=lambda each: (each not in cousins, each != default, _script_and_region(each)[1] != home)
        ),
        language,  # even in another script
        *inherited,
        *children,
        *cousins,
    )
    return next((each for each in order if each in available), None)


def nearest_locale(wanted: str, available: Collection[str], default: str) -> str | None:
    """Returns the available locale that a reader of `wanted` can read, if there is one."""
    if wanted in available:
        return wanted
    language = language_of(wanted)
    if [each for each in available if language_of(each) == language] == [language]:
        return language
    written = {_current(each): each for each in sorted(available)}
    closest = _closest(_current(wanted), written, _current(default))
    return written[closest] if closest else None


def choose_locale(wanted: str, available: Collection[str], default: str) -> str:
    """Prefers the exact locale, then a parent, its language, a related locale, the default, and any."""
    if len(available) == 1:
        return next(iter(available))
    try:
        wanted = parse_locale(wanted)
    except ValueError:
        wanted = default
    return (
        nearest_locale(wanted, available, default)
        or nearest_locale(default, available, default)
        or min(available)
    )


@lru_cache(maxsize=256)
def locale_rules(*locales: str) -> Locale:
    """Returns Babel's rules for the first of `locales` that it knows, at least by language."""
    from babel import Locale, UnknownLocaleError

    for locale in locales:
        for tag in (locale, language_of(locale)):
            try:
                return Locale.parse(_current(parse_locale(tag)), sep="-")
            except (UnknownLocaleError, ValueError):
                continue
    return Locale("en")


@lru_cache(maxsize=256)
def text_direction(locale: str) -> str:
    """Returns "rtl" or "ltr", as HTML's `dir` takes them."""
    script = _subtags(locale)[1]
    is_rtl = script in _RIGHT_TO_LEFT_SCRIPTS if script else _RIGHT_TO_LEFT_LOCALES.fullmatch(locale)
    return "rtl" if is_rtl else "ltr"


def _language_meant(locale: str) -> str | None:
    """Returns the likely language if a country's code stands where the language belongs: ja for jp."""
    from babel.localedata import exists

    language = language_of(locale)
    likely = _cldr("likely_subtags").get(f"und_{language.upper()}")
    return _subtags(likely)[0] if likely and not exists(language_of(_current(locale))) else None


def _is_known_language(locale: str) -> bool:
    return language_of(_current(locale)) in _cldr("likely_subtags")


def language_problem(locale: str) -> tuple[Severity, str] | None:
    """Returns the severity and the message if a locale does not start with a language's code."""
    language = language_of(locale)
    if meant := _language_meant(locale):
        return "error", f"`{language}` is a country's code; its language is `{meant}`"
    if not _is_known_language(locale):
        return "warning", f"`{language}` is not the code of any language"
    return None
