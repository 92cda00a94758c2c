"""The few words that Bellpull adds to a message itself."""

from dataclasses import dataclass

from bellpull.rendering.locale_order import language_of


@dataclass(frozen=True, slots=True)
class Phrases:
    unsubscribe: str
    digest_title: str
    more: str


_PHRASES = {
    "en": Phrases("Unsubscribe", "{} new notifications", "and {} more"),
    "de": Phrases("Abmelden", "{} neue Benachrichtigungen", "und {} weitere"),
}


def phrases(locale: str) -> Phrases:
    return _PHRASES.get(language_of(locale), _PHRASES["en"])
