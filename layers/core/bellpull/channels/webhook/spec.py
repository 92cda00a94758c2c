"""The webhook channel."""

from urllib.parse import quote

from bellpull.channels.spec import ChannelSpec, ProviderCosts, ProviderSpec
from bellpull.channels.template_rules import ContentOptions, TemplateRules, Texts, digest_with_title
from bellpull.channels.text import check_size, json_size, title_body_url
from bellpull.channels.webhook.config import WebhookChannelSection
from bellpull.domain.decisions.channel import ChannelTraits
from bellpull.domain.deliveries.content import Content
from bellpull.domain.errors import Unrenderable
from bellpull.domain.people.public_urls import MAX_URL, URL_PUNCTUATION

MAX_TEXT = 64_000  # bytes of title and body. The chat formats shorten them further.
_DIGEST_BYTES = 2_500  # so that the last line, "and 3 more", fits in Slack's 3,000 characters


def _build(texts: Texts, options: ContentOptions) -> Content:
    """The content is plain text. Each format escapes it last, after all joining and shortening."""
    content = title_body_url(texts)
    if not (content["title"] or content["body"].strip()):
        raise Unrenderable("render_error", "the title and the body are both empty")
    check_size(MAX_TEXT, json_size(content["title"] + content["body"]), "bytes")
    if "url" in content:
        content["url"] = quote(content["url"], safe=URL_PUNCTUATION)
        check_size(MAX_URL, len(content["url"]), "characters in its url")
    return content


HTTPS = ProviderSpec(
    implementation="bellpull.channels.webhook.provider:DestinationPoster",
    regional=False,
    costs=ProviderCosts(
        fee=0,
        quotas=(),
        call_seconds=0.3,
        benchmark="push_alone",  # its sender also takes one message at a time, and gets no receipts
        note=lambda config, users: (
            "A webhook post is priced as a lone push that waits 0.3 seconds for its reply."
        ),
    ),
)

WEBHOOK = ChannelSpec(
    name="webhook",
    label="Webhook",
    delivery=ChannelTraits(
        to_destination=True, address_label="webhook", dead_target_reason="destination_gone"
    ),
    template=TemplateRules(
        fields=("title", "body", "url"),
        required=(("title", "body"),),
        build_content=_build,
        digest_bytes=_DIGEST_BYTES,
        digest_fields=digest_with_title,
    ),
    section=WebhookChannelSection,
    providers={"https": HTTPS},
    drain_minutes=60,
)
