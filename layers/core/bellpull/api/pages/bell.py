"""The inbox bell's script."""

import json
from pathlib import Path

from aws_lambda_powertools.event_handler import Response

from bellpull.api.operations import ApiRouter
from bellpull.api.request import ApiRequest
from bellpull.rendering.phrases import Translator, phrase, plural_phrase
from bellpull.services import Services

router = ApiRouter()

# The files are served as one script, in one function's scope, so an app needs one tag and gains no globals.
_CALLS = ("connection", "pacing", "socket", "updates", "attempts", "feed")
_DRAWING = ("words", "style", "dom", "row", "list", "tabs", "view")
_FOLDER = Path(__file__).parent / "static" / "bell"
_SOURCE = "\n".join((_FOLDER / f"{name}.js").read_text("utf-8") for name in (*_CALLS, *_DRAWING, "element"))

# By the name that the script uses, as in `words.title`.
_WORDS: dict[str, str | tuple[str, str]] = {
    "title": phrase("Notifications"),
    "unread": plural_phrase("Notifications, {count} unread", "Notifications, {count} unread"),
    "read": phrase("Mark as read"),
    "markUnread": phrase("Mark as unread"),
    "archive": phrase("Archive"),
    "unarchive": phrase("Unarchive"),
    "tabAll": phrase("All"),
    "tabUnread": phrase("Unread"),
    "tabArchived": phrase("Archived"),
    "readAll": phrase("Mark all as read"),
    "more": phrase("Show older"),
    "retry": phrase("Try again"),
    "empty": phrase("Nothing here yet."),
    "emptyUnread": phrase("You have no unread notifications."),
    "emptyArchive": phrase("You have no archived notifications."),
    "loading": phrase("Loading…"),
    "expand": phrase("Show more"),
    "collapse": phrase("Show less"),
    "failed": phrase("Your notifications cannot be reached just now."),
    "expired": phrase("Reload the page to see your notifications."),
}


def _translated(words: Translator) -> dict[str, str | dict[str, str]]:
    return {
        name: words.gettext(english) if isinstance(english, str) else words.plural_forms(*english)
        for name, english in _WORDS.items()
    }


def _build_script(services: Services) -> str:
    """Every language is included, so that the bell follows its `lang` without another request."""
    catalogues = services.catalogues
    translations = {locale: _translated(catalogues.translator(locale)) for locale in catalogues.locales}
    default = catalogues.translator(services.project.default_locale).locale
    return (
        '(() => {\n"use strict";\nif (customElements.get("bellpull-inbox")) return;\n\n'
        f"const TRANSLATIONS = {json.dumps(translations, ensure_ascii=False)};\n"
        f"const DEFAULT_LOCALE = {json.dumps(default)};\n\n{_SOURCE}}})();\n"
    )


@router.page("GET", "/bell.js")
def script(request: ApiRequest) -> Response[str]:
    """Serve the inbox bell, a web component."""
    headers = {
        "Content-Type": "text/javascript; charset=utf-8",
        "Cache-Control": "public, max-age=3600",
        "Cross-Origin-Resource-Policy": "cross-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(200, body=request.services.once(_build_script), headers=headers)
