"""Finds what is wrong with a project's own catalogues, in its locales/ folder."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from bellpull.domain.people.locales import parse_locale
from bellpull.paths import LOCALES_FOLDER
from bellpull.rendering.locale_order import Severity, language_of, language_problem
from bellpull.rendering.phrases.catalogues import LANGUAGE_NAMES, Catalogues, catalogue_files
from bellpull.rendering.phrases.po_files import read_catalogue, shipped_phrases

CatalogueFinding = tuple[Severity, str, int, str]
"""The severity, the file from the project's folder, the line and the message."""


def check_catalogues(folder: Path) -> Iterator[CatalogueFinding]:
    seen: dict[str, str] = {}
    for file in catalogue_files(folder):
        shown = f"{LOCALES_FOLDER}/{file.name}"
        try:
            locale = parse_locale(file.stem)
        except ValueError as error:
            yield "error", shown, 1, f"the file's name {error}"
            continue
        if seen.setdefault(locale, shown) != shown:
            yield "error", shown, 1, f"is for {locale}, and so is {seen[locale]}"
        if problem := language_problem(locale):
            yield problem[0], shown, 1, f"in the file's name, {problem[1]}"
        yield from _entries(file, shown, locale)
    for file in sorted(folder.glob("*/**/*.po")) + sorted(folder.glob("*.po.txt")):
        shown = f"{LOCALES_FOLDER}/{file.relative_to(folder).as_posix()}"
        yield "warning", shown, 1, f"is never used; a catalogue is {LOCALES_FOLDER}/<locale>.po"


def _entries(file: Path, shown: str, locale: str) -> Iterator[CatalogueFinding]:
    catalogue, known = read_catalogue(file), [english[0] for english in shipped_phrases()]
    for line, fault in catalogue.faults:
        yield "error", shown, line, fault
    for english in catalogue.translations.keys() - known:
        advice = "".join(f'; did you mean "{each}"?' for each in get_close_matches(english, known, 1))
        yield "warning", shown, catalogue.lines[english], f'Bellpull has no phrase "{english}"{advice}'
    if language_of(locale) not in LANGUAGE_NAMES and not catalogue.faults:
        translated = Catalogues(file.parent).translator(locale).translations
        if lacking := [english for english in known if english not in translated]:
            message = f'{len(lacking)} of {len(known)} phrases stay English, such as "{lacking[0]}"'
            yield "warning", shown, 1, message
