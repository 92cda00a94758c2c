"""The values that one message is rendered from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bellpull.rendering.locale_order import text_direction
from bellpull.rendering.phrases import BUILT_IN, Catalogues

LINK_NAMES = frozenset({"unsubscribe_url", "preferences_url"})
OWN_NAMES = LINK_NAMES | {"user"}
"""The variables that every template gets. The request's data cannot override them."""
LAYOUT_NAMES = frozenset(
    {"content", "subject", "locale", "language", "text_direction", "unsubscribe_label", "preferences_label"}
    | {"is_security"}
)
"""The variables that only a layout gets."""


@dataclass(frozen=True, slots=True)
class RenderContext:
    data: Mapping[str, Any]  # in a digest, the newest item's
    user: Mapping[str, Any]  # id, name ("" when unknown), email, phone, locale, time_zone, attributes
    locale: str
    time_zone: str
    unsubscribe_url: str = ""
    preferences_url: str = ""
    items: Sequence[Mapping[str, Any]] = ()  # each event's data: the newest 100, oldest first
    item_templates: Sequence[str] = ()  # each event's own template; empty if they all have the message's
    mixed: bool = False  # no one template's digest form fits all the events, so the built-in one is used
    count: int = 1  # the number of events; over 1, the message is rendered as a digest
    tenant: Mapping[str, Any] | None = None  # id, name and attributes. If None, `tenant` comes from the data
    is_security: bool = False  # of a security category, whose layout should take nothing from a tenant
    catalogues: Catalogues = BUILT_IN  # for the words that Bellpull adds, such as a digest's heading


def locale_variables(locale: str, catalogues: Catalogues) -> dict[str, str]:
    """Returns a layout's direction of writing and its labels."""
    words = catalogues.translator(locale)
    return {
        "text_direction": text_direction(locale),
        "unsubscribe_label": words.gettext("Unsubscribe"),
        "preferences_label": words.gettext("Notification settings"),
    }
