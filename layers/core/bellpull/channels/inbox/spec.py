"""The in-app inbox channel."""

from bellpull.channels.nested_fields import TableList, TextTable, list_in, table_in
from bellpull.channels.spec import ChannelSpec
from bellpull.channels.template_rules import (
    ContentOptions,
    TemplateRules,
    Texts,
    digest_with_title,
)
from bellpull.channels.text import check_size, one_line, safe_url, title_body_url
from bellpull.domain.decisions.channel import ChannelTraits
from bellpull.domain.deliveries.content import Content

MAX_INBOX = 100_000  # bytes
MAX_ACTIONS = 5


def _build(texts: Texts, options: ContentOptions) -> Content:
    check_size(MAX_INBOX, sum(len(text.encode()) for text in texts.values()), "bytes")
    actions = [
        {"label": one_line(each["label"]), "url": url}
        for each in list_in(texts, "actions")
        if each["label"] and (url := safe_url(each["url"]))
    ]
    extras = {"actions": actions, "data": table_in(texts, "data")}
    return title_body_url(texts) | {name: value for name, value in extras.items() if value}


INBOX = ChannelSpec(
    name="inbox",
    label="Inbox",
    delivery=ChannelTraits(has_provider=False),
    template=TemplateRules(
        fields=("title", "body", "url", "actions", "data"),
        nested={"actions": TableList(("label", "url"), MAX_ACTIONS), "data": TextTable()},
        required=(("title", "body"),),
        build_content=_build,
        digest_bytes=20_000,
        digest_fields=digest_with_title,
    ),
)
