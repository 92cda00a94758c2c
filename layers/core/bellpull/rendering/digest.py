"""The digest for a template with no [digest] section: the count, then the newest items that fit."""

from collections.abc import Sequence
from dataclasses import replace
from time import thread_time

from bellpull.rendering.content import render_fields
from bellpull.rendering.context import RenderContext
from bellpull.rendering.limits import MAX_SECONDS
from bellpull.rendering.sources import TemplateFault, TemplateSection


def built_in_digest(
    section: TemplateSection, context: RenderContext, item_sections: Sequence[TemplateSection | None]
) -> dict[str, str]:
    """Returns a digest's fields. Each item is rendered from its own section, or else from `section`."""
    entries: list[str] = []
    faults: list[TemplateFault] = []
    listed: list[dict[str, str]] = []
    room = section.rules.digest_bytes
    deadline = thread_time() + MAX_SECONDS
    items = context.items or [context.data]
    for data, own in reversed(list(zip(items, item_sections or [section] * len(items), strict=True))):
        if own is None:
            continue  # a deploy has removed its template
        if (entries or faults) and thread_time() > deadline:
            break  # each item has limits of its own, and a hundred slow ones would still hold the lane
        try:
            texts = render_fields(own, replace(context, data=data, items=(), count=1))
        except TemplateFault as fault:
            # A deploy may have changed what the item's template needs. It counts in "and N more".
            faults.append(fault)
            continue
        entry = section.rules.digest_entry(texts)
        room -= len(entry.encode()) + 1
        if room < 0 and entries:
            break
        entries.append(entry)
        listed.append(texts)
    if not entries:
        raise faults[0]
    words = context.catalogues.translator(section.locale)
    title = words.ngettext("{count} new notification", "{count} new notifications", context.count)
    left_out = context.count - len(entries)
    rest = [words.ngettext("and {count} more", "and {count} more", left_out)] if left_out > 0 else []
    urls = {texts.get("url", "") for texts in listed}
    fields = section.rules.digest_fields(title, entries, rest, urls.pop() if len(urls) == 1 else "")
    return section.rules.digest_extras(listed) | fields
