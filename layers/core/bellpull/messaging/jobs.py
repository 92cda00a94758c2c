"""The jobs that travel on queues and wait in timers. They hold ids: never an address, a secret or a text."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from bellpull.domain.broadcasts.progress import ReadPageJob
from bellpull.domain.terms import Channel, stored_as
from bellpull.topology import FORMAT


@dataclass(slots=True)
class DeliveryJob:
    """Names the deliveries of one notification, on one channel, to some of its recipients."""

    notification_id: str
    stamp: int
    category: str
    channel: Channel
    users: list[str]
    batch: str | None = field(default=None, metadata=stored_as("parcel"))  # only in a broadcast
    slots: list[int] = field(default_factory=list)  # each user's slot in that batch
    ready_at: float | None = None  # when they were due, for deliveries that have no row yet
    # Copies of the notification's, so that what depends on them is read in the same call as the notification.
    # Release 0.1.0 drops them, so the notification's own decide.
    tenant: str | None = None
    about: tuple[str, ...] | None = None
    # Both subclasses keep format 1's tag, which old functions can read during a deploy. On a lane it is a
    # SendJob, and elsewhere a DecideJob.
    job: Literal["ticket"] = "ticket"


@dataclass(slots=True)
class DecideJob(DeliveryJob):
    """Decides the deliveries, for the first time or after a hold."""


@dataclass(slots=True)
class SendJob(DeliveryJob):
    """Hands the deliveries to a provider."""


@dataclass(slots=True)
class RetryRoutingJob:
    """Routes a notification that failed when it was read from the stream."""

    notification_id: str
    job: Literal["route"] = "route"


@dataclass(slots=True)
class RoutePageJob:
    """Routes the recipients on one stored page of a broadcast's audience."""

    notification_id: str
    cursor: str
    number: int
    count: int | None = None  # fewer than the page holds, if it reached the recipient ceiling
    channels: tuple[Channel, ...] = ()  # empty means all
    job: Literal["chunk"] = "chunk"

    @property
    def name(self) -> str:
        return f"{self.cursor}/{self.number}/{','.join(self.channels)}"


@dataclass(slots=True)
class CancelBroadcastJob:
    """Stops the deliveries of a cancelled broadcast."""

    notification_id: str
    job: Literal["withdraw"] = "withdraw"


@dataclass(slots=True)
class CancelByKeyJob:
    """Ends the broadcasts that a cancel by key reaches, and drops the secret values of scheduled sends."""

    key: str
    tenant: str | None = None
    job: Literal["cancel_by_key"] = "cancel_by_key"


@dataclass(slots=True)
class ReleaseTimersJob:
    """Moves the timers that are due onto their queues."""

    partition: str  # a shard of the timers table, or the partition of a paused category
    job: Literal["sweep"] = "sweep"


@dataclass(slots=True)
class CloseDigestJob:
    """Turns the events in one person's digest window into one notification."""

    user_id: str
    group: str = field(metadata=stored_as("stream"))
    closes_at: float
    bulk: bool = False  # the event that asked for it came from a broadcast
    job: Literal["close_digest"] = "close_digest"


@dataclass(slots=True)
class CopyDigestOutcomeJob:
    """Copies the status of a digest's own delivery to its items."""

    notification_id: str
    delivery_id: str
    bulk: bool = False  # the digest holds a broadcast
    job: Literal["digest_outcome"] = "digest_outcome"


@dataclass(slots=True)
class MoveDigestsJob:
    """Moves a person's open digests to the times that their new settings give."""

    user_id: str
    changed_at: float
    job: Literal["move_digests"] = "move_digests"


@dataclass(slots=True)
class DropSecretsJob:
    """Deletes a notification's secret values once no message needs them. See also `delete_file_job`."""

    notification_id: str
    job: Literal["forget"] = "forget"
    file_id: str | None = None


def delete_file_job(file_id: str) -> DropSecretsJob:
    """Returns the job that deletes a file if no notification uses it.

    Its timer waits for months. After a rollback, a new type of job would stop the sweep of its whole shard,
    while release 0.1.0 reads this one and does nothing.
    """
    return DropSecretsJob("", file_id=file_id)


@dataclass(slots=True)
class EraseJob:
    """Deletes an erased person's rows."""

    user_id: str
    stamp: int
    job: Literal["erase"] = "erase"


@dataclass(slots=True)
class TidyInboxJob:
    """Applies a tenant's read-all, or the person's leaving it, to each of their inbox items there."""

    user_id: str
    tenant: str
    job: Literal["tidy_inbox"] = "tidy_inbox"


@dataclass(slots=True)
class LeftTenantJob:
    """Drops the secret values of scheduled sends that nobody needs once this person has left the tenant."""

    user_id: str
    tenant: str
    job: Literal["left_tenant"] = "left_tenant"


Job = (
    DecideJob
    | RetryRoutingJob
    | ReadPageJob
    | RoutePageJob
    | CancelBroadcastJob
    | CancelByKeyJob
    | ReleaseTimersJob
    | CloseDigestJob
    | CopyDigestOutcomeJob
    | MoveDigestsJob
    | DropSecretsJob
    | EraseJob
    | TidyInboxJob
    | LeftTenantJob
)
"""What the `due` and `fan-out` queues carry."""


def is_bulk(job: Job | SendJob) -> bool:
    """Whether it belongs to a broadcast. Such jobs use the fan-out queue, so they delay nothing urgent."""
    if isinstance(job, DeliveryJob):
        return job.batch is not None
    if isinstance(job, CloseDigestJob | CopyDigestOutcomeJob):
        return job.bulk
    return isinstance(job, ReadPageJob | RoutePageJob | CancelBroadcastJob)


@cache
def _jobs() -> TypeAdapter[Job]:
    return TypeAdapter(Annotated[Job, Field(discriminator="job")])


@cache
def _send_jobs() -> TypeAdapter[SendJob]:
    return TypeAdapter(SendJob)


def write_job(job: Job | SendJob) -> str:
    if isinstance(job, SendJob):
        return _send_jobs().dump_json(job, by_alias=True, exclude_none=True).decode()
    return _jobs().dump_json(job, by_alias=True, exclude_none=True).decode()


def read_job(written: str) -> Job:
    return _jobs().validate_json(written)


def message_body(written_jobs: Iterable[str]) -> str:
    return f'{{"v":{FORMAT},"jobs":[{",".join(written_jobs)}]}}'


def jobs_in(body: str) -> list[Job]:
    return [_jobs().validate_python(job) for job in _entries(body)]


def send_jobs_in(body: str) -> list[SendJob]:
    return [_send_jobs().validate_python(job) for job in _entries(body)]


def _entries(body: str) -> list[object]:
    message = json.loads(body)
    if message["v"] > FORMAT:
        raise ValueError(f"A later release wrote this message, in format {message['v']}.")
    return list(message["jobs"])
