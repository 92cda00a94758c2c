"""A channel's section in a template: its fields, and how their rendered text becomes a message."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bellpull.channels.nested_fields import TableList, TextTable
from bellpull.channels.text import one_line, truncate
from bellpull.domain.deliveries.content import Content

MAX_DIGEST_LINE = 300  # bytes

Texts = dict[str, str]
"""A section's text, by field name."""


class ContentOptions(NamedTuple):
    """What a channel may need, besides the rendered fields, to build its content."""

    unsubscribe_url: str  # empty if the message cannot be unsubscribed from
    unsubscribe_label: str
    apply_layout: Callable[[str, str], str]  # takes the HTML and the subject
    is_right_to_left: bool


def digest_line(texts: Texts, max_bytes: int | None = MAX_DIGEST_LINE) -> str:
    """Returns an item's title and body on one line."""
    line = one_line(": ".join(filter(None, (texts.get("title"), texts.get("body")))))
    return line if max_bytes is None else truncate(line, max_bytes)


def digest_as_body(title: str, entries: list[str], more: list[str], url: str) -> Texts:
    return {"body": "\n".join([f"{title}:", *entries, *more])}


def digest_with_title(title: str, entries: list[str], more: list[str], url: str) -> Texts:
    return {"title": title, "body": "\n".join(entries + more), "url": url}


@dataclass(frozen=True, slots=True)
class TemplateRules:
    fields: tuple[str, ...]

    required: tuple[tuple[str, ...], ...]
    """A section needs at least one field from each group."""

    build_content: Callable[[Texts, ContentOptions], Content]
    """Makes what the provider sends. Raises Unrenderable if it is over the channel's size limit."""

    digest_bytes: int
    """How much text the items of a built-in digest may take."""

    digest_entry: Callable[[Texts], str] = digest_line
    """Shortens one rendered item for a built-in digest."""

    digest_fields: Callable[[str, list[str], list[str], str], Texts] = digest_as_body
    """Makes a built-in digest from its title, its entries, the "and 3 more" line if any, and a URL."""

    digest_extras: Callable[[list[Texts]], Texts] = lambda items: {}
    """Returns the fields that a built-in digest takes over from its items, which are given newest first."""

    read_field: Callable[[str, object], object] = lambda name, written: written
    """Returns a field's source, given its name and its value in TOML. Raises ValueError for a wrong one."""

    nested: Mapping[str, TextTable | TableList] = field(default_factory=dict)
    """Those of its fields that hold several texts, with their shapes."""

    escaped: tuple[str, ...] = ()
    """The fields in which values are HTML-escaped."""

    layout_field: str | None = None
    """The HTML field that a layout wraps, if the channel has layouts."""

    mark_value: Callable[[str], str] = lambda escaped: escaped
    """In an escaped value, writes as entities the characters whose right form depends on where they stand."""

    resolve_marks: Callable[[str], str] = lambda text: text
    """Gives those entities their form, once an escaped field is rendered and their places are known."""

    after_format: Callable[[str], str] = lambda text: text
    """Adjusts each date, number and amount that a filter formats."""

    warnings: Callable[[str], Iterable[tuple[int, str]]] = lambda source: ()
    """Returns (line, message) for a field's source, for `bellpull templates check`."""

    typical_content: Callable[[Texts, str | None, str], dict[str, Any]] = lambda sources, layout, label: (
        sources
    )
    """Predicts the content from the fields' sources, the layout's source and the unsubscribe label.

    The delivery log uses the prediction as a compression dictionary.
    """
