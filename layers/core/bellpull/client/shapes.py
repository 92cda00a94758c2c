"""The types of the client's arguments. A test holds them to the API's models, which need pydantic."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NotRequired, Required, TypedDict

from bellpull.domain.terms import Channel, Platform, Priority
from bellpull.schemas.replies import BatchResult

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


class Result(BatchResult):
    """Of one entry of a batch. One that was refused has `error`."""

    idempotency_key: NotRequired[str]  # the client adds a notification's
