"""A message as Slack, Teams and Discord take it. In each, its text stays text."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable

from bellpull.channels.text import json_size, truncate
from bellpull.domain.deliveries.content import Content
from bellpull.domain.terms import Json

_BREAK = "\u200b"  # a zero-width space
_WEB_LINK = re.compile(r"https?://(?:[^/?#]*@)?([^/?#@]+)", re.IGNORECASE)
_MENTION = re.compile(r"(?<=@)(?=everyone|here|channel|group|[!&]?\d)", re.IGNORECASE)
# A TextRun has no Markdown, but it does run {{DATE(...)}} and {{TIME(...)}}. <at> marks a mention.
_TEAMS_MARKUP = re.compile(r"(?<=\{)(?=\{)|(?<=<)(?=/?at\b)", re.IGNORECASE)
_DISCORD_MARKUP = re.compile(
    r"""[\\*_~`|<>\[\]\#]
    | :(?=[^\s\d]) | (?<!\d):(?=\d)     # a URL's scheme, or an emoji's name
    | (?<=[a-z])/                       # an invitation, which needs no scheme
    | (?<!\S)[-+] | (?<=\d)\.(?=[ ])    # a list""",
    re.VERBOSE | re.IGNORECASE,
)
_TEAMS_LINES = 40  # each has a block of its own, since not every client shows a line break in a TextRun


def _fit(text: str, limit: int, escape: Callable[[str], str]) -> str:
    """Returns escaped text of at most `limit` UTF-16 units. Shortening comes first, so no escape is cut."""

    def size(room: int) -> int:
        return len(escape(truncate(text, room)).encode("utf-16-le")) // 2

    whole = json_size(text)
    room = whole if size(whole) <= limit else bisect_right(range(whole), limit, key=size) - 1
    return escape(truncate(text, room))


def _link_host(content: Content) -> str | None:
    """Returns the link's label. None if there is no web link: the services refuse other schemes."""
    link = _WEB_LINK.match(content.get("url", ""))
    return link[1][-100:] if link else None


def _escape_for_slack(text: str) -> str:
    return html.escape(_MENTION.sub(_BREAK, text), quote=False)


def slack_message(content: Content) -> Json:
    def plain(text: str, limit: int) -> Json:
        return {"type": "plain_text", "text": _fit(text, limit, _escape_for_slack), "emoji": False}

    title, body = content["title"], content["body"].strip()
    blocks: list[Json] = []
    if title:
        blocks.append({"type": "header", "text": plain(title, 150)})
    if body:
        blocks.append({"type": "section", "text": plain(body, 3000)})
    if host := _link_host(content):
        link = {"type": "link", "url": content["url"], "text": host}
        blocks.append({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [link]}]})
    return {
        "text": _fit("\n".join(filter(None, (title, body))), 3000, _escape_for_slack),  # for notifications
        "blocks": blocks,
        "mrkdwn": False,
        "parse": "none",
        "unfurl_links": False,  # a preview would spend a single-use link
        "unfurl_media": False,
    }


def _escape_for_teams(text: str) -> str:
    return _TEAMS_MARKUP.sub(_BREAK, text)


def teams_message(content: Content) -> Json:
    """The limits keep the card under Teams' 28 KB, in UTF-8 and in UTF-16."""

    def paragraph(text: str, **style: str) -> Json:
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, **style}]}

    title = _fit(content["title"], 256, _escape_for_teams)
    lines = _fit(content["body"], 4000, _escape_for_teams).split("\n", _TEAMS_LINES)
    heading = [paragraph(title, weight="Bolder", size="Medium")] if title else []
    card: Json = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": heading + [paragraph(line) for line in lines if line.strip()],
    }
    if host := _link_host(content):
        card["actions"] = [{"type": "Action.OpenUrl", "title": host, "url": content["url"]}]
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None}
    return {"type": "message", "attachments": [attachment | {"content": card}]}


def _escape_for_discord(text: str) -> str:
    return _DISCORD_MARKUP.sub(r"\\\g<0>", _MENTION.sub(_BREAK, text))


def discord_message(content: Content) -> Json:
    host = _link_host(content)
    embed = {
        "title": _fit(content["title"] or host or "", 256, _escape_for_discord),  # it carries the link
        "description": _fit(content["body"].strip(), 4096, _escape_for_discord),
        "url": content["url"] if host else "",
    }
    return {
        "embeds": [{name: text for name, text in embed.items() if text}],
        "allowed_mentions": {"parse": []},
    }
