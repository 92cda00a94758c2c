"""Renders a published template within tight limits, and without showing it the recipient's links.

The template gets a stand-in for each link. The real one is put in afterwards, and only where it is a link of
its own. So a template cannot send it to another site inside an address, or disguise it to get it logged.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from html import escape

from bellpull.channels.registry import CHANNELS
from bellpull.domain.deliveries.content import Content, with_texts_changed
from bellpull.domain.terms import Channel
from bellpull.rendering.context import RenderContext
from bellpull.rendering.limits import MAX_SECONDS, untrusted_limits

_WORD = re.compile(r"\S+", re.ASCII)  # other spaces, such as the no-break one, do not end an address
_MAY_BE_ADDRESS = re.compile(r"[/\\?=@#%]|\.\w")  # browsers read a backslash as a slash
# These two follow HTML's tokenizer. Markup that never ends takes all the rest.
_ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+("[^"]*+"?|'[^']*+'?|[^\s>]*+))?""", re.ASCII)
_ATTRIBUTES = r"""(?:[\s/]|[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?)*+"""
_MARKUP_OR_TEXT = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))"
    r"|<(?P<raw>style|script|title|textarea|xmp|iframe|noembed|noframes|noscript|svg|math)(?=[\s/>])"
    rf"{_ATTRIBUTES}.*?(?:(?=</(?P=raw)[\s/>])|\Z)"
    rf"|<(?P<tag>/?[a-z][^\s/>]*+){_ATTRIBUTES}>?"
    r"|<[!?/][^>]*+>?"
    r"|(?P<text>[^<]++)",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)
_BRACKET = re.compile("<")
_MOST_REREADS = 10  # times the document's length; markup that is nested deeper counts as never ending


def render_untrusted(
    render: Callable[[RenderContext], Content], channel: Channel, context: RenderContext
) -> Content:
    unsubscribe, preferences = _stand_in(context.unsubscribe_url), _stand_in(context.preferences_url)
    with untrusted_limits(MAX_SECONDS):
        content = render(replace(context, unsubscribe_url=unsubscribe, preferences_url=preferences))
    html_field = CHANNELS[channel].template.layout_field
    for stand_in, link in ((unsubscribe, context.unsubscribe_url), (preferences, context.preferences_url)):
        if link:
            html = content.get(html_field or "")
            content = with_texts_changed(content, partial(_in_text, stand_in=stand_in, link=link))
            if html_field and html:
                content[html_field] = _in_html(html, stand_in, link)
    return content


def _stand_in(link: str) -> str:
    """Keeps the link's length, which counts towards a channel's size limit."""
    page, slash, token = link.rpartition("/")
    return page + slash + "x" * len(token)


def _in_text(text: str, stand_in: str, link: str) -> str:
    def filled(word: re.Match[str]) -> str:
        before, found, after = word[0].partition(stand_in)
        return before + link + after if found and not _MAY_BE_ADDRESS.search(before) else word[0]

    return _WORD.sub(filled, text) if stand_in in text else text


def _in_html(html: str, stand_in: str, link: str) -> str:
    stand_in, link = escape(stand_in), escape(link)
    if stand_in not in html:
        return html
    ambiguous = set(_ambiguous_pieces(html))

    def filled(attribute: re.Match[str]) -> str:
        is_target = attribute[1].lower() == "href" and (attribute[2] or "").lstrip("\"'").startswith(stand_in)
        return attribute[0].replace(stand_in, link, 1) if is_target else attribute[0]

    def piece(found: re.Match[str]) -> str:
        if found.start() in ambiguous:
            return found[0]
        if found["text"]:
            return _in_text(found[0], stand_in, link)
        return _ATTRIBUTE.sub(filled, found[0]) if found["tag"] in ("a", "A") else found[0]

    return _MARKUP_OR_TEXT.sub(piece, html)


def _ambiguous_pieces(html: str) -> Iterator[int]:
    """Yields the start of each piece that some mail client could read as part of other markup.

    Clients disagree on which `<` begins markup: Outlook, for one, reads the tags inside `<!--[if mso]>`. So
    every `<` inside a piece is tried as a beginning, and all that such markup would cover is ambiguous.
    """
    covered_to, allowance = 0, _MOST_REREADS * len(html)
    for piece in _MARKUP_OR_TEXT.finditer(html):
        for bracket in _BRACKET.finditer(html, piece.start() + 1, piece.end()):
            if covered_to < len(html) and (other := _MARKUP_OR_TEXT.match(html, bracket.start())):
                allowance -= other.end() - other.start()
                covered_to = max(covered_to, other.end()) if allowance > 0 else len(html)
        if piece.start() < covered_to:
            yield piece.start()
