"""An email's text part, made from its HTML."""

import re

from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.html_engine import Inscriptis
from inscriptis.model.config import ParserConfig
from lxml import etree

_AS_A_BROWSER = ParserConfig(css=CSS_PROFILES["strict"])  # the default puts spaces around every <span>
_PARSER = etree.HTMLParser(encoding="utf-8")  # it has a lock, so threads can share it
_OUTER_TABLES = etree.XPath("//table[not(ancestor::table)]")
_BLANK_LINES = re.compile(r"\n{3,}")
_MOST_PADDING = 30_000_000  # characters


def _flatten_huge_table(table: etree._Element) -> None:
    """Gives up aligning a table's columns, if padding every line to the widest could take much memory."""
    text = "".join(table.itertext())
    elements = list(table.iter(etree.Element))
    if (len(elements) + text.count("\n")) * (len(text) + len(elements)) > _MOST_PADDING:
        for element in list(table.iter("table", "tr", "td", "th")):
            is_cell = element.tag in ("td", "th")
            element.tag, element.tail = (
                ("span", f" {element.tail or ''}") if is_cell else ("div", element.tail)
            )


def plain_text(html: str) -> str:
    tree = etree.fromstring(f"<html>{html}".encode(), _PARSER)
    for link in tree.iter("a"):
        target = "%20".join(link.get("href", "").split())
        words = "".join(link.itertext()).strip()
        if target and not target.startswith("#") and words != target.removeprefix("mailto:"):
            etree.SubElement(link, "span").text = f" ({target})"
    for table in _OUTER_TABLES(tree):
        _flatten_huge_table(table)
    # lxml has decoded the entities, and inscriptis decodes again: "&region" would become "®ion".
    for element in tree.iter(etree.Element, etree.Comment) if "&" in html else ():
        if element.text and "&" in element.text and element.tag is not etree.Comment:
            element.text = element.text.replace("&", "&amp;")
        if element.tail and "&" in element.tail:
            element.tail = element.tail.replace("&", "&amp;")
    text = "\n".join(line.strip() for line in Inscriptis(tree, _AS_A_BROWSER).get_text().splitlines())
    return _BLANK_LINES.sub("\n\n", text).strip()
