"""Makes an email from its rendered fields: subject, HTML, text part and unsubscribe link."""

import re
from html import escape

from bellpull.channels.email.markup import mark_line_breaks, right_to_left, show_line_breaks, text_as_html
from bellpull.channels.template_rules import MAX_DIGEST_LINE, ContentOptions, TemplateRules, Texts
from bellpull.channels.text import check_size, is_html_document, one_line, runs_code, sendable, truncate
from bellpull.domain.deliveries.content import Content
from bellpull.domain.errors import Unrenderable

MAX_EMAIL = 350_000  # bytes of HTML and text together, which the delivery log can still hold in one item
MAX_SUBJECT = 600  # bytes, so that the header stays within 998 when encoded
_DIGEST_BYTES = 80_000  # Gmail hides whatever comes after 102 KB

_HREF = re.compile(r"""\bhref=(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_BODY_END = re.compile(r"</body\s*>|\Z", re.IGNORECASE)
_LAYOUT_SLOT = re.compile(r"\{\{-?\s*content\s*(?:\|[^{}]*)?-?\}\}")
_MOST_SLOTS = 5  # that a typical message fills
_TAGS = re.compile(r"(?:(?<!\s)\s++)?(?:<[^<>]*+>\s*+)+")  # with the white space around them


def _html_of(texts: Texts) -> str:
    return texts.get("html") or text_as_html(texts.get("text", ""))


def _text_part(html: str) -> str:
    # Imported here: lxml and inscriptis take over 10 ms to load, and only email needs them.
    from bellpull.channels.email.plain_text import plain_text

    try:
        return sendable(plain_text(html))
    except Exception as error:
        message = f"no text part can be made from this HTML ({type(error).__name__}); add `text`"
        raise Unrenderable("render_error", message) from None


def _build(texts: Texts, options: ContentOptions) -> Content:
    subject, html = truncate(one_line(texts["subject"]), MAX_SUBJECT), _html_of(texts)
    check_size(MAX_EMAIL, len(html.encode()), "bytes")
    html = _HREF.sub(lambda href: 'href="#"' if runs_code(href[1] or href[2] or "") else href[0], html)
    text = texts.get("text") or _text_part(html)
    html = options.apply_layout(right_to_left(html) if options.is_right_to_left else html, subject)
    if url := options.unsubscribe_url:
        label = options.unsubscribe_label
        if url not in text:
            text += f"\n\n{label}: {url}"
        if url not in html and escape(url) not in html:
            link = f'<p><a href="{escape(url)}">{escape(label)}</a></p>'
            html = _BODY_END.sub(lambda end: link + end[0], html, count=1)
    if options.is_right_to_left:
        html = right_to_left(html)
    check_size(MAX_EMAIL, len(html.encode()) + len(text.encode()), "bytes")
    return {"subject": subject, "html": html, "text": text}


def _digest_entry(texts: Texts) -> str:
    # Imported here: lxml takes over 10 ms to load, and only email needs it.
    from bellpull.channels.email.digest import digest_item

    body = _html_of(texts)
    fits = not is_html_document(body) and len(body.encode()) < _DIGEST_BYTES // 4
    return digest_item(truncate(one_line(texts["subject"]), MAX_DIGEST_LINE), body if fits else "")


def _digest_fields(title: str, entries: list[str], more: list[str], url: str) -> Texts:
    # Imported here: lxml takes over 10 ms to load, and only email needs it.
    from bellpull.channels.email.digest import digest_html

    return {"subject": title, "html": digest_html(title, entries, more)}


def _typical_content(sources: Texts, layout: str | None, unsubscribe_label: str) -> Texts:
    html = sources.get("html", "")
    text = sources.get("text") or _TAGS.sub("\n\n", html).strip()
    return {
        "subject": sources.get("subject", ""),
        "html": html if layout is None else _LAYOUT_SLOT.sub(lambda _: html, layout, _MOST_SLOTS),
        "text": f"{text}\n\n{unsubscribe_label}: ",
    }


TEMPLATE = TemplateRules(
    fields=("subject", "html", "text"),
    required=(("subject",), ("html", "text")),
    build_content=_build,
    digest_bytes=_DIGEST_BYTES,
    digest_entry=_digest_entry,
    digest_fields=_digest_fields,
    escaped=("html",),
    layout_field="html",
    mark_value=mark_line_breaks,
    resolve_marks=show_line_breaks,
    typical_content=_typical_content,
)
