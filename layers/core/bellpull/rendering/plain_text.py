"""An email's text part, made from its HTML."""

import re
from functools import lru_cache

from inscriptis.html_engine import Inscriptis
from lxml import etree

_BLANK_LINES = re.compile(r"\n{3,}")


@lru_cache(maxsize=8)  # a broadcast's body is often the same for everyone, and only its frame differs
def plain_text(html: str) -> str:
    tree = etree.fromstring(f"<html>{html}".encode(), etree.HTMLParser(encoding="utf-8"))
    for link in tree.iter("a"):
        target = link.get("href", "").strip()
        words = "".join(link.itertext()).strip()
        if target and not target.startswith("#") and words != target.removeprefix("mailto:"):
            link.tail = f" ({target}){link.tail or ''}"
    text = "\n".join(line.strip() for line in Inscriptis(tree).get_text().splitlines())
    return _BLANK_LINES.sub("\n\n", text).strip()
