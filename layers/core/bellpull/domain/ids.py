"""Ids are derived from what they name, so a repeated request gets the same id."""

import hashlib
import hmac
import re

NOTIFICATION_ID = re.compile(r"ntf_[0-9a-f]{26}")
_RECIPIENT_ID = re.compile("bp_to_[0-9a-f]{32}")
MAX_COLLAPSE_ID = 64  # APNs' limit, in bytes


def fingerprint(*parts: object, length: int = 26) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:length]


def within_tenant(tenant: str | None, key: str) -> str:
    """Returns a caller's key in a form that no other tenant's can have. With no tenant it is unchanged."""
    return key if tenant is None else f"{tenant}\0{key}"  # no id or key can hold NUL


def notification_id(*parts: object) -> str:
    return "ntf_" + fingerprint(*parts)


def user_key(user_id: str) -> str:
    """Returns a short ASCII hash of the id, for table keys and providers' tags, which limit their text."""
    return fingerprint("user", user_id)


def device_id(push_token: str) -> str:
    return "dev_" + fingerprint(push_token, length=24)


def address_hash(address: str) -> str:
    """Returns what stands for a normalised address in table keys and links."""
    return fingerprint(address, length=40)


def recipient_id(key: str, hashed_address: str) -> str:
    """Returns the id of a `to` recipient. Without the key, nobody can test it against a guessed address."""
    return "bp_to_" + hmac.digest(key.encode(), hashed_address.encode(), "sha256").hex()[:32]


def is_recipient_id(user_id: str) -> bool:
    return _RECIPIENT_ID.fullmatch(user_id) is not None


def collapse_id(key: str) -> str:
    """Returns the key itself if APNs' header can carry it, and otherwise its hash."""
    fits = len(key) <= MAX_COLLAPSE_ID and key.isascii() and key.isprintable() and key == key.strip()
    return key if fits else fingerprint(key, length=40)
