"""What the recipients' pages share: their language and direction, redirects and error pages."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import Any
from urllib.parse import urlencode

from aws_lambda_powertools.event_handler import Response
from markupsafe import Markup, escape

from bellpull.api.pages.html import HERE, PageRenderer, sender_name
from bellpull.api.pages.labels import PageLabels
from bellpull.api.request import ApiRequest
from bellpull.channels.registry import CHANNELS
from bellpull.rendering.locale_order import text_direction
from bellpull.rendering.phrases.translator import SOURCE_LOCALE, Translator, fill
from bellpull.rendering.titles import category_description, category_title

_ACCEPTED = re.compile(r"\s*([\w-]{2,35})\s*(?:;\s*q=([01](?:\.[0-9]*)?)\s*)?", re.IGNORECASE)
_MOST_ACCEPTED = 20


@cache
def _renderer() -> PageRenderer:
    # When a channel is switched off or its address is blocked, its row is greyed out in every category.
    off = "".join(f'form:has([name="channel:{each}"]:not(:checked)) .row.{each},\n' for each in CHANNELS)
    greyed_out = off + ".blocked { --accent: var(--edge); --muted: block; --heard: none; }\n"
    return PageRenderer(HERE, "recipient.css", script="preferences.js", more_style=greyed_out)


def mask_address(address: str | None) -> str | None:
    """Hide most of an address: its owner will recognise it, but not someone the link was forwarded to."""
    if not address:
        return None
    if address.startswith("+") and "@" not in address:
        return f"•••{address[-2:]}"
    mailbox, _, domain = address.rpartition("@")
    return f"{mailbox[:1] if len(mailbox) > 2 else ''}•••@{domain}"


def accepted_locales(header: str) -> list[str]:
    """Return the locales of an Accept-Language header, the most wanted first."""
    entries = filter(None, map(_ACCEPTED.fullmatch, header.split(",")[:_MOST_ACCEPTED]))
    weighted = [(entry[1], float(entry[2] or 1)) for entry in entries]
    return [locale for locale, weight in sorted(weighted, key=lambda each: -each[1]) if weight]


def _as_html(text: str, values: Mapping[str, object]) -> Markup:
    """Escape a phrase and fill it in. Only a value that is already Markup, such as <bdi>, stays HTML."""
    return Markup(fill(str(escape(text)), {name: escape(value) for name, value in values.items()}))


class RecipientPageRenderer:
    """Renders pages for one recipient, in their language."""

    def __init__(self, request: ApiRequest, locales: Iterable[str | None] = ()) -> None:
        self._request = request
        self._project = request.services.project
        self._catalogues = request.services.catalogues
        self._locales = [locale for locale in locales if locale]

    @cached_property
    def language(self) -> str:
        """Return the first locale we have of: ?lang=, the recipient's, the browser's, the project's."""
        browser = accepted_locales(self._request.headers.get("accept-language", ""))
        candidates = (self._request.query.get("lang"), *self._locales, *browser, self._project.default_locale)
        return next(filter(None, map(self._catalogues.match, filter(None, candidates))), SOURCE_LOCALE)

    @cached_property
    def words(self) -> Translator:
        return self._catalogues.translator(self.language)

    def _gettext(self, english: str, /, **values: object) -> Markup:
        return _as_html(self.words.gettext(english), values)

    def _ngettext(self, one: str, other: str, count: int, /, **values: object) -> Markup:
        return _as_html(self.words.plural_form(one, other, count), {"count": count, **values})

    @cached_property
    def _regional_locale(self) -> str:
        """The recipient's own locale, such as de-AT, unless the page is in another language."""
        own = (each for each in self._locales if self._catalogues.match(each) == self.language)
        return next(own, self.language)

    def category_title(self, category: str) -> str:
        return category_title(self._project, category, self._regional_locale)

    def category_description(self, category: str) -> str:
        return category_description(self._project, category, self._regional_locale)

    def _isolate(self, text: str) -> str:
        """Return a title or an address so that it keeps its own direction inside the page's sentence."""
        mixed = text_direction(self.language) == "rtl" or any(
            unicodedata.bidirectional(char) in ("R", "AL") for char in text
        )
        return Markup("<bdi>{}</bdi>").format(text) if mixed else text

    def page(self, template: str, status: int = 200, **values: Any) -> Response[str]:
        html = _renderer().render(
            template,
            **values,
            language=self.language,
            direction=text_direction(self.language),
            isolate=self._isolate,
            description_of=self.category_description,
            _=self._gettext,
            ngettext=self._ngettext,
            labels=PageLabels(self.words),
            languages=self._catalogues.names,
            sender=sender_name(self._project),
        )
        return Response(status, body=html, headers=_renderer().headers)

    def redirect(
        self, flag: str | None = None, query: Mapping[str, str] | None = None, fragment: str = ""
    ) -> Response[str]:
        """Answer a form with a redirect to its page, so that Back and Reload do not repeat the POST."""
        location = (
            "?"
            + urlencode({"lang": self.language, **(query or {}), **({flag: "1"} if flag else {})})
            + fragment
        )
        headers = {"Location": location, "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
        return Response(303, body="", headers=headers)

    def bad_link(self) -> Response[str]:
        return self.page("error.html", 404, cause="bad_link")

    def error_page(self, problem: Response[Any]) -> Response[str]:
        """Return an HTML page in place of a problem document, with the same status and Retry-After."""
        cause = "outage" if problem.status_code >= 500 else "bad_link"
        page = self.page("error.html", problem.status_code, cause=cause)
        page.headers = problem.headers | page.headers
        return page
