"""The types of requests and replies, which are plain dictionaries. A test holds them to the API's."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, Required, TypedDict

from bellpull.domain.terms import Channel, NotificationStatus, Platform, Priority, Status

UserId = str | int


class Profile(TypedDict, total=False):
    name: str | None
    email: str | None
    phone: str | None
    email_verified: bool | None
    phone_verified: bool | None
    slack_id: str | None
    locale: str | None
    time_zone: str | None
    attributes: Mapping[str, Any] | None


class Notification(TypedDict, total=False):
    category: Required[str]
    user_id: UserId
    user_ids: Sequence[UserId]
    topic: str
    everyone: bool
    actor: UserId
    where: Mapping[str, Any]
    user: Profile
    template: str
    data: Mapping[str, Any]
    priority: Priority
    channels: Sequence[Channel]
    expires_in: str | int
    collapse_key: str
    digest_key: str
    send_at: datetime | str
    send_at_local: datetime | str
    max_recipients: int
    rollout_percent: float
    idempotency_key: str


class QuietHours(TypedDict, total=False):
    start: str
    end: str


class Choice(TypedDict, total=False):
    enabled: bool | None
    digest: str | None


class Preferences(TypedDict, total=False):
    time_zone: str | None
    locale: str | None
    quiet_hours: QuietHours | None
    digest_time: str | None
    channels: Mapping[Channel, bool | None]
    categories: Mapping[str, Mapping[Channel, Choice | None] | None]


class SavedPreferences(Preferences):
    ignored: NotRequired[list[str]]


class NewDevice(TypedDict):
    platform: Platform
    push_token: str


class UserEntry(Profile, total=False):
    user_id: Required[UserId]
    devices: Sequence[NewDevice]
    preferences: Preferences


class SuppressionEntry(TypedDict):
    address: str
    reason: NotRequired[str]


class Accepted(TypedDict):
    notification_id: str
    status: NotificationStatus


class Problem(TypedDict):
    status: int
    code: str
    detail: str


class Result(TypedDict, total=False):
    """Of one entry of a batch. One that was refused has `error`."""

    index: Required[int]
    status: Required[str]
    error: Problem
    notification_id: str
    idempotency_key: str
    user_id: str
    ignored: list[str]
    address: str


class Planned(TypedDict):
    user_id: str
    channel: Channel
    target: str | None
    status: Status
    reason: str | None
    send_at: str | None
    last_error: str | None
    content: dict[str, Any] | None


class Preview(TypedDict):
    category: str
    template: str
    deliveries: list[Planned]


class Step(TypedDict):
    status: Status
    at: str


class Delivery(Planned):
    notification_id: str
    category: str
    attempts: int
    provider: str | None
    provider_region: str | None
    provider_id: str | None
    digest_id: str | None
    created_at: str
    history: list[Step]


class Report(Accepted):
    """For one user it has `deliveries`; for many, `recipients` and `counts`."""

    category: str
    template: str
    priority: Priority
    channels: list[Channel]
    user_id: str | None
    topic: str | None
    created_at: str
    send_at: str | None
    send_at_local: str | None
    digest_count: int | None
    deliveries: NotRequired[list[Delivery]]
    recipients: NotRequired[int]
    counts: NotRequired[dict[Status, int]]
    max_recipients: NotRequired[int]
    rollout_percent: NotRequired[float]


class Category(TypedDict):
    name: str
    kind: str
    channels: list[Channel]
    priority: Priority
    paused: bool
    paused_at: str | None


class User(TypedDict):
    user_id: str
    name: str | None
    email: str | None
    phone: str | None
    email_verified: bool
    phone_verified: bool
    slack_id: str | None
    locale: str | None
    time_zone: str | None
    attributes: dict[str, Any]


class Device(NewDevice):
    id: str
    device_id: str
    last_seen_at: str
    enabled: bool


class UserToken(TypedDict):
    token: str
    expires_at: str


class InboxItem(TypedDict):
    id: str
    notification_id: str
    category: str
    title: str
    body: str
    url: str | None
    created_at: str
    read: bool


class Badge(TypedDict):
    count: int
    label: str


class Block(TypedDict):
    kind: Literal["bounced", "complained", "opted_out", "invalid_number", "blocked"]
    reason: str
    since: str


class Suppression(Block):
    """The newest block, and in `entries` all of them."""

    address: str
    entries: list[Block]


class Export(TypedDict):
    user_id: str
    profile: User | None
    preferences: Preferences
    devices: list[Device]
    topics: list[str]
    suppressions: list[dict[str, str]]
    notifications: list[dict[str, Any]]
    deliveries: list[Delivery]
    inbox: list[InboxItem]
