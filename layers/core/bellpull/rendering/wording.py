"""Predicts a message's text from its template, for the delivery log to use as a zlib dictionary.

No limit on rendering applies here, so the work must grow no faster than a published template's length.
"""

import json
import re
from collections.abc import Iterable

from bellpull.rendering.context import locale_variables
from bellpull.rendering.phrases import BUILT_IN
from bellpull.rendering.sources import TemplateFault, TemplateField, TemplateSection

MAX_WORDING = 32_000  # bytes; deflate cannot use more
MAX_SHARED_WORDING = MAX_WORDING // 2  # leaves room in deflate's window for the data and the message

_LONGEST_SUBJECT = 1000  # characters; a layout may repeat it
_LINE_BREAK = rb"\n"  # as JSON writes it
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_JINJA = re.compile(
    r"(?:(?<!\s)\s++(?=\{[{%#]-))?"
    r"(?:\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z))"
    r"(?:(?<=-..)\s+)?",
    re.DOTALL,
)
"""A tag, with the white space that a `-` at either end of it removes. An unclosed one takes all the rest."""


def fixed_text(sections: Iterable[TemplateSection]) -> bytes:
    """Returns the sections' text as JSON. Lines that they share, such as a layout's, are there only once.

    Messages of the first section compress best.
    """
    texts: list[bytes] = []
    seen: set[bytes] = set()
    for section in sections:
        lines = _typical_message(section).split(_LINE_BREAK)
        texts.append(_LINE_BREAK.join(line for line in lines if not line or line not in seen))
        seen.update(lines)
    # The first section is whole, and goes where deflate reaches it most cheaply: at the end.
    return b"".join(reversed(texts))[-MAX_WORDING:]


def _sketch(field: TemplateField) -> str:
    try:
        return field.partials.sketch(field.source, MAX_WORDING).strip()
    except TemplateFault:
        return ""  # rendering reports it


def _typical_message(section: TemplateSection) -> bytes:
    sources = {name: _sketch(field) for name, field in section.fields.items()}
    known = {"subject": sources.get("subject", "")[:_LONGEST_SUBJECT], "locale": section.locale}
    if section.rules.layout_field:
        known |= locale_variables(section.locale, BUILT_IN)
    layout = None
    if section.layout:
        layout = _VARIABLE.sub(lambda found: known.get(found[1], found[0]), _sketch(section.layout))
    typical = section.rules.typical_content(sources, layout, known.get("unsubscribe_label", ""))
    fixed = {
        name: _JINJA.sub("", value) if isinstance(value, str) else value for name, value in typical.items()
    }
    return json.dumps(fixed, ensure_ascii=False, separators=(",", ":")).encode()
