"""The fields of a template's [push] section, and how their rendered text becomes a push's content."""

import re

from bellpull.channels.nested_fields import table_in
from bellpull.channels.push.payload import fit
from bellpull.channels.template_rules import ContentOptions, Texts
from bellpull.channels.text import one_line, safe_url, title_body_url
from bellpull.domain.deliveries.content import UNREAD_BADGE, Content
from bellpull.domain.errors import Unrenderable

_HTTPS_URL = re.compile(r"https://[^\s/?#]+\S*", re.IGNORECASE)
_BADGE_NUMBER = re.compile("[0-9]{1,6}")
_BADGE_RULE = f'`badge` must be a whole number from 0 to 999999, or "{UNREAD_BADGE}"'
# The app gets `data` at the same level as these.
_RESERVED_KEYS = {
    "FCM": re.compile("from|message_type|notification|collapse_key|fcm_options|google.*|gcm.*", re.I | re.S),
    "APNs": re.compile("aps"),
    "Bellpull": re.compile("notification_id|url|image"),
}


def read_field(name: str, written: object) -> object:
    """Returns a field's source. Raises ValueError for what no request's data could make valid."""
    if name == "badge" and isinstance(written, int | float):
        written = str(written)
    if name.startswith("data."):
        key = name.removeprefix("data.")
        if not key:
            raise ValueError("`data` has a key with no name")
        for owner, reserved in _RESERVED_KEYS.items():
            if reserved.fullmatch(key):
                raise ValueError(f"`{name}`: {owner} reserves the key `{key}`; give it another name")
    if isinstance(written, str) and (fixed := written.strip()):
        if name == "badge" and "{" not in fixed and not _is_badge(fixed):
            raise ValueError(_BADGE_RULE)
        if name == "image" and not fixed.lower().startswith(("https://", "{")):
            raise ValueError("`image` must be a URL that begins with https://")
    return written


def _is_badge(text: str) -> bool:
    return text == UNREAD_BADGE or _BADGE_NUMBER.fullmatch(text) is not None


def build_push(texts: Texts, options: ContentOptions) -> Content:
    content = title_body_url(texts)
    # FCM refuses a whole push for a malformed image URL, and the text is worth sending without it.
    if _HTTPS_URL.fullmatch(image := safe_url(texts.get("image", ""))):
        content["image"] = image
    if sound := one_line(texts.get("sound", "")):
        content["sound"] = sound
    if badge := texts.get("badge"):
        if not _is_badge(badge):
            raise Unrenderable("render_error", _BADGE_RULE)
        content["badge"] = badge if badge == UNREAD_BADGE else int(badge)
    if data := table_in(texts, "data"):
        content["data"] = data
    return fit(content)


def digest_extras(items: list[Texts]) -> Texts:
    """Returns the newest item's sound and badge, and the image and data that all the items share."""
    return {
        name: text
        for name, text in items[0].items()
        if name in ("sound", "badge")
        or (name.partition(".")[0] in ("image", "data") and all(each.get(name) == text for each in items))
    }
