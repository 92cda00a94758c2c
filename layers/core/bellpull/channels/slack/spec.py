"""The Slack channel."""

import re
from html import escape

from bellpull.channels.slack.config import SLACK_SECRET, SlackSection
from bellpull.channels.spec import ChannelSecret, ChannelSpec, ProviderSpec
from bellpull.channels.template_rules import ContentOptions, TemplateRules, Texts, digest_as_body, digest_line
from bellpull.channels.text import check_size
from bellpull.domain.decisions.channel import ChannelTraits
from bellpull.domain.deliveries.content import Content

MAX_SLACK = 40_000  # characters; Slack cuts off the rest
_DIGEST_BYTES = 12_000
_PIPE = "&#124;"
_LINK_ADDRESS = re.compile(r"<\s*([A-Za-z][A-Za-z0-9+.-]*:[^<>|]*)(?=[|>])")
_CUT_LINK = re.compile(r"<[^<>]*…$")

BOT_TOKEN = ChannelSecret(SLACK_SECRET, "Replace this value with the Slack bot token", "xoxb-")


def _build(texts: Texts, options: ContentOptions) -> Content:
    check_size(MAX_SLACK, len(texts["body"]), "characters")
    return {"body": texts["body"]}


def _whole_address(link: re.Match[str]) -> str:
    return "<" + "%20".join(link[1].replace(_PIPE, "%7C").split())


def _resolve_marks(text: str) -> str:
    """Percent-encodes a value's pipe in a link's address, where it would start the label.

    Slack reads only the entities for &, < and >, so the others become characters again.
    """
    text = _LINK_ADDRESS.sub(_whole_address, text)
    return text.replace(_PIPE, "|").replace("&#39;", "'").replace("&#34;", '"')


def _digest_entry(texts: Texts) -> str:
    return _CUT_LINK.sub("…", digest_line(texts, _DIGEST_BYTES // 4))


def _digest_fields(title: str, entries: list[str], more: list[str], url: str) -> Texts:
    """Escapes the heading and the last line, which a project may have reworded."""
    return digest_as_body(
        escape(title, quote=False), entries, [escape(each, quote=False) for each in more], url
    )


SLACK_API = ProviderSpec(implementation="bellpull.channels.slack.provider:SlackApi", regional=False)

SLACK = ChannelSpec(
    name="slack",
    label="Slack",
    delivery=ChannelTraits(address_field="slack_id", address_label="Slack id"),
    template=TemplateRules(
        fields=("body",),
        required=(("body",),),
        build_content=_build,
        digest_bytes=_DIGEST_BYTES,
        digest_entry=_digest_entry,
        digest_fields=_digest_fields,
        escaped=("body",),
        mark_value=lambda escaped: escaped.replace("|", _PIPE),
        resolve_marks=_resolve_marks,
    ),
    section=SlackSection,
    providers={"slack": SLACK_API},
    secrets=(BOT_TOKEN,),
)
