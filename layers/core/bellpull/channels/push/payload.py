"""The payloads that APNs, FCM and browsers receive, and text cut to fit them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bellpull.channels.text import encode, json_size, truncate
from bellpull.domain.deliveries.content import Content
from bellpull.domain.errors import Unrenderable
from bellpull.domain.ids import MAX_COLLAPSE_ID
from bellpull.domain.timing.spans import DAY

if TYPE_CHECKING:  # a first accept sends nothing, and loading the models takes 9 ms
    from bellpull.domain.deliveries.sending import OutgoingMessage

MAX_PAYLOAD = 4096
MAX_WEB_PAYLOAD = 3993  # what encryption leaves of 4,096 bytes (RFC 8291, section 4)
_NO_SOUND = "none"
_LONGEST_TIME_TO_LIVE = int(28 * DAY)  # FCM refuses more, and APNs keeps a push about as long
_LEAST_TEXT = 256  # bytes that a URL or an image must leave for the title and body
_LEAST_TEXT_WITH_DATA = 64
_TEXT_FIELDS = frozenset({"title", "body", "url"})


def _only(content: Content, *fields: str) -> dict[str, Any]:
    return {field: content[field] for field in fields if content.get(field, "") != ""}


def _data(content: Content, notification_id: str) -> dict[str, str]:
    return {"notification_id": notification_id, **_only(content, "url"), **content.get("data", {})}


def _sound(content: Content) -> dict[str, str]:
    return {} if content.get("sound") == _NO_SOUND else _only(content, "sound")


def _aps_options(content: Content) -> dict[str, Any]:
    # `mutable-content` starts the app's notification service extension, which downloads the image.
    return _sound(content) | _only(content, "badge") | ({"mutable-content": 1} if "image" in content else {})


def apns_payload(content: Content, notification_id: str) -> dict[str, Any]:
    aps = {"alert": _only(content, "title", "body"), **_aps_options({"sound": "default"} | content)}
    return {"aps": aps, **_data(content, notification_id), **_only(content, "image")}


def fcm_message(
    content: Content, notification_id: str, collapse_id: str, time_to_live: int, expires_at: int = 0
) -> dict[str, Any]:
    """FCM v1's `message`, without the token. Its `apns` part is for an iPhone that is reached through FCM."""
    android: dict[str, Any] = {"priority": "high", "ttl": f"{min(time_to_live, _LONGEST_TIME_TO_LIVE)}s"}
    banner = _sound(content) | ({"notification_count": content["badge"]} if "badge" in content else {})
    headers = {"apns-expiration": str(expires_at)} if expires_at else {}
    if collapse_id:
        # Android replaces a banner by its tag, and an iPhone by the APNs header.
        android["collapse_key"] = banner["tag"] = headers["apns-collapse-id"] = collapse_id
    aps = _aps_options(content)
    apns = {"headers": headers, "payload": aps and {"aps": aps}, "fcm_options": _only(content, "image")}
    return _without_empty(
        {
            "notification": _only(content, "title", "body", "image"),
            "data": _data(content, notification_id),
            "android": _without_empty(android | {"notification": banner}),
            "apns": _without_empty(apns),
        }
    )


def _without_empty(parts: dict[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in parts.items() if part}


def web_payload(content: Content, notification_id: str, collapse_id: str) -> dict[str, Any]:
    """What the service worker reads from the push event. A browser replaces a banner by its tag."""
    shown = _only(content, "title", "body", "url", "image", "sound", "badge", "data")
    return {"notification_id": notification_id, "tag": collapse_id, **shown}


def _room(extras: Content) -> int:
    """Returns the bytes that are left for title, body and URL in the worst case, on any platform."""
    texts, notification_id, collapse_id = dict.fromkeys(_TEXT_FIELDS, "t"), "n" * 30, '"' * MAX_COLLAPSE_ID
    content = extras | texts
    message = fcm_message(content, notification_id, collapse_id, _LONGEST_TIME_TO_LIVE, 2**32)
    frames = (
        (MAX_PAYLOAD, {"fcmV1Message": {"validate_only": False, "message": message}}),
        (MAX_PAYLOAD, apns_payload(content, notification_id)),
        (MAX_WEB_PAYLOAD, web_payload(content, notification_id, collapse_id)),
    )
    return min(limit - len(encode(frame).encode()) for limit, frame in frames) + len(texts)


_PLAIN_ROOM = _room({})


def fit(content: Content) -> Content:
    """Cuts the body, then the title, until every payload fits. Raises Unrenderable if `data` is too large.

    `url` and `image` are kept whole or dropped. `data` is never changed.
    """
    title, body = content.get("title", ""), content.get("body", "")
    room = _PLAIN_ROOM if content.keys() <= _TEXT_FIELDS else _room(content)
    room, text_size = room - json_size(content.get("url") or ""), json_size(title) + json_size(body)
    if text_size <= room:
        return content
    least = _LEAST_TEXT_WITH_DATA if "data" in content else _LEAST_TEXT
    if room >= least:
        body = truncate(body, max(room - json_size(title), json_size("…")))
        return content | {"title": truncate(title, room - json_size(body)), "body": body}
    if links := _only(content, "image", "url"):
        longest = max(links, key=lambda field: len(links[field]))
        return fit({field: value for field, value in content.items() if field != longest})
    cause, excess = "data" if "data" in content else "sound", min(least, text_size) - room
    raise Unrenderable(
        "too_large", f"`{cause}` is {excess:,} bytes too large for a push of {MAX_PAYLOAD:,} bytes"
    )


def time_to_live(message: OutgoingMessage) -> int:
    return min(message.time_to_live, _LONGEST_TIME_TO_LIVE)


def raw_payload(message: OutgoingMessage) -> str:
    """Returns the payload as JSON. SNS and End User Messaging take the same form."""
    if message.platform == "web":
        return encode(web_payload(message.content, message.notification_id, message.collapse_id))
    if message.platform == "apns":
        payload = apns_payload(message.content, message.notification_id)
        payload["aps"]["content-available"] = 0  # End User Messaging asks for the key in raw content
        return encode(payload)
    fcm = fcm_message(
        message.content,
        message.notification_id,
        message.collapse_id,
        message.time_to_live,
        message.expires_at,
    )
    return encode({"fcmV1Message": {"message": fcm}})
