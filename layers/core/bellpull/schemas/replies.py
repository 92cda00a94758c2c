"""Replies. They describe the API in OpenAPI, and the tests hold every reply against them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from bellpull.domain.receipts import Block
from bellpull.domain.terms import Channel, Kind, NotificationStatus, Platform, Priority, Status

T = TypeVar("T")


class Shape(BaseModel):
    """A later release may add fields."""

    model_config = ConfigDict(defer_build=True, extra="allow")


class Page(Shape, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


class Problem(Shape):
    """RFC 9457. `code` is stable; `detail` names the field and the cure."""

    type: str
    title: str
    status: int
    code: str
    detail: str


class Health(Shape):
    status: Literal["ok"]


class Accepted(Shape):
    notification_id: str
    status: Literal["queued", "scheduled"]


class BatchResult(Shape):
    index: int
    status: Literal["queued", "scheduled", "created", "updated", "unchanged", "suppressed", "rejected"]
    notification_id: str | None = None
    user_id: str | None = None
    address: str | None = None
    ignored: list[str] = []
    error: Problem | None = None


class BatchResults(Shape):
    items: list[BatchResult]
    accepted: int
    rejected: int


class PlannedDelivery(Shape):
    user_id: str
    channel: Channel
    target: str | None
    status: Status
    reason: str | None
    send_at: datetime | None
    last_error: str | None
    content: dict[str, Any] | None


class Preview(Shape):
    """For an audience, the deliveries of a sample."""

    category: str
    template: str
    deliveries: list[PlannedDelivery]


class Step(Shape):
    status: Status
    at: datetime


class Delivery(PlannedDelivery):
    notification_id: str
    category: str
    attempts: int
    provider: str | None
    provider_region: str | None
    provider_id: str | None
    digest_id: str | None
    created_at: datetime
    history: list[Step]


class NotificationReport(Shape):
    """For one user it has `deliveries`; for many, `recipients` and `counts`."""

    notification_id: str
    status: NotificationStatus
    category: str
    template: str
    priority: Priority
    channels: list[Channel]
    user_id: str | None
    topic: str | None
    created_at: datetime
    send_at: datetime | None
    send_at_local: str | None
    digest_count: int | None
    deliveries: list[Delivery] | None = None
    recipients: int | None = None
    counts: dict[Status, int] | None = None
    max_recipients: int | None = None
    rollout_percent: float | None = None


class OpenNoted(Shape):
    notification_id: str
    user_id: str
    channel: Channel
    status: Literal["opened"]


class Category(Shape):
    name: str
    kind: Kind
    channels: list[Channel]
    priority: Priority
    paused: bool
    paused_at: datetime | None


class User(Shape):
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


class QuietHours(Shape):
    start: str
    end: str


class Choice(Shape):
    enabled: bool | None = None
    digest: str | None = None


class Preferences(Shape):
    time_zone: str | None
    locale: str | None
    quiet_hours: QuietHours | None
    digest_time: str | None
    channels: dict[Channel, bool]
    categories: dict[str, dict[Channel, Choice]]
    ignored: list[str] = Field([], description="The parts of a write that were not kept, and why.")


class Device(Shape):
    id: str
    device_id: str = Field(description="The same as `id`.")
    platform: Platform
    push_token: str
    last_seen_at: datetime
    enabled: bool


class UserToken(Shape):
    token: str
    expires_at: datetime


class InboxItem(Shape):
    id: str
    notification_id: str
    category: str
    title: str
    body: str
    url: str | None
    created_at: datetime
    read: bool


class Badge(Shape):
    count: int
    label: str


class Subscriber(Shape):
    user_id: str


class Subscribed(Shape):
    topic: str
    subscribed: int


class Listed(Shape):
    reason: str
    kind: Block
    since: datetime


class Suppression(Listed):
    """The newest entry, and all of them."""

    address: str
    entries: list[Listed]


class Export(Shape):
    user_id: str
    profile: User | None
    preferences: Preferences
    devices: list[Device]
    topics: list[str]
    suppressions: list[dict[str, Any]]
    notifications: list[dict[str, Any]]
    deliveries: list[Delivery]
    inbox: list[InboxItem]
    next: str | None


class BroadcastPage(Page[NotificationReport]):
    """The newest first."""


class CategoryPage(Page[Category]):
    """In the order of bellpull.toml."""


class DeliveryPage(Page[Delivery]):
    """The newest first."""


class DevicePage(Page[Device]):
    """The last seen first."""


class InboxPage(Page[InboxItem]):
    """The newest first."""


class SubscriberPage(Page[Subscriber]):
    """In no particular order."""


class UserPage(Page[User]):
    """In no particular order."""
