"""Looks up phrases in one language, and fills in their placeholders."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bellpull.rendering.locale_order import locale_rules

SOURCE_LOCALE = "en"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
_CLDR_ORDER = ("zero", "one", "two", "few", "many", "other")

Translations = Mapping[str, Sequence[str]]
"""By English text: the translation, or its plural forms in CLDR's order."""


def phrase(english: str) -> str:
    """Marks text in a table for `make phrases`. It is translated where it is shown."""
    return english


def plural_phrase(one: str, other: str) -> tuple[str, str]:
    """Marks text with a {count} in a table for `make phrases`."""
    return one, other


def plural_categories(locale: str) -> list[str]:
    """Returns the locale's CLDR plural categories in order, such as one, few, many, other for Polish."""
    used = locale_rules(locale).plural_form.tags | {"other"}
    return [category for category in _CLDR_ORDER if category in used]


def fill(text: str, values: Mapping[str, object]) -> str:
    """Replaces placeholders. Unlike `str.format`, it gives a project's wording no way into an object."""
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), text) if values else text


@dataclass(frozen=True, slots=True)
class Translator:
    """The phrases of one locale, as plain text. One that has no translation stays English."""

    locale: str
    translations: Translations

    def gettext(self, english: str, /, **values: object) -> str:
        return fill(self.translations.get(english, (english,))[0], values)

    def ngettext(self, one: str, other: str, count: int, /, **values: object) -> str:
        return fill(self.plural_form(one, other, count), {"count": count, **values})

    def plural_form(self, one: str, other: str, count: int) -> str:
        """Returns the form for `count` by CLDR's rules, with its placeholders still in it."""
        if one not in self.translations:
            return one if count == 1 else other
        return self.plural_forms(one, other)[locale_rules(self.locale).plural_form(count)]

    def plural_forms(self, one: str, other: str) -> dict[str, str]:
        """Returns the forms by CLDR category. A catalogue's last form also serves the categories after it."""
        if one not in self.translations:
            return {"one": one, "other": other}
        forms = self.translations[one]
        categories = enumerate(plural_categories(self.locale))
        return {category: forms[min(index, len(forms) - 1)] for index, category in categories}
