"""Cleans, measures and shortens rendered text, for any channel."""

import json
import re
import unicodedata
from bisect import bisect_right

from bellpull.domain.deliveries.content import Content
from bellpull.domain.errors import Unrenderable

MAX_ERROR_LENGTH = 300  # characters kept of a provider's error, so that a delivery row stays under 1 KB

_JOINER = "\u200d"
_UNSENDABLE = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile(r"[\t\n\r\f\x85\u2028\u2029]+")
_RUNS_CODE = re.compile(r"\W*(?:javascript|vbscript|data|blob|file):", re.IGNORECASE)

encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
"""Compact JSON that keeps non-ASCII text as it is, since an escape sequence takes twice the bytes."""


def sendable(text: str) -> str:
    """Removes control characters and lone surrogates. JSON can carry both, and providers refuse them."""
    return _UNSENDABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, _LINE_BREAK.split(text))))


def check_size(limit: int, size: int, unit: str) -> None:
    if size > limit:
        raise Unrenderable("too_large", f"the message has {size:,} {unit}; the limit is {limit:,}")


def runs_code(url: str) -> bool:
    # Browsers skip tabs and line breaks inside a scheme. Any other scheme may be an app's deep link.
    return _RUNS_CODE.match(_LINE_BREAK.sub("", url)) is not None


def safe_url(text: str) -> str:
    """Returns the URL on one line, or nothing if it would run code."""
    url = _LINE_BREAK.sub("", text)
    return "" if runs_code(url) else url.replace(" ", "%20")


def title_body_url(texts: dict[str, str]) -> Content:
    """Returns the title on one line, the body, and the URL unless it would run code."""
    content = {"title": one_line(texts.get("title", "")), "body": texts.get("body", "")}
    if url := safe_url(texts.get("url", "")):
        content["url"] = url
    return content


def json_size(text: str) -> int:
    return len(encode(text).encode()) - len('""')


def _is_flag_half(char: str) -> bool:
    return "\U0001f1e6" <= char <= "\U0001f1ff"


def _splits_a_character(text: str, at: int) -> bool:
    char = text[at]
    if _is_flag_half(char):
        start = at
        while start and _is_flag_half(text[start - 1]):
            start -= 1
        return (at - start) % 2 == 1
    return (
        _JOINER in (char, text[at - 1])
        or unicodedata.category(char).startswith("M")
        or "\U0001f3fb" <= char <= "\U0001f3ff"  # skin tones
        or "\U000e0020" <= char <= "\U000e007f"  # the tags of regional flags
        or "\u1160" <= char <= "\u11ff"  # the vowel and final of a decomposed Hangul syllable
    )


def truncate(text: str, room: int) -> str:
    """Shortens `text` to `room` bytes of JSON, ending in "…". It never splits an emoji or an accent."""
    if json_size(text[: room + 1]) <= room:
        return text
    room -= json_size("…")
    if room < 0:
        return ""
    end = bisect_right(range(room + 1), room, key=lambda length: json_size(text[:length])) - 1
    # No real character has over 32 code points, so a longer run of combining marks may be split.
    whole = (at for at in range(end, max(end - 32, 0), -1) if not _splits_a_character(text, at))
    return text[: next(whole, end if end > 32 else 0)].rstrip() + "…"


def is_html_document(html: str) -> bool:
    return re.search(r"<(?:!doctype|html|body)[\s>]", html, re.IGNORECASE) is not None
