"""What a function is made of: its triggers and its grants."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bellpull.domain.terms import Channel
from bellpull.topology.dynamodb import Table
from bellpull.topology.sqs import WORKER_TIMEOUT, Queue

STREAM_RETRIES = 10


@dataclass(frozen=True, slots=True)
class HttpTrigger:
    route: str  # an API Gateway route key


@dataclass(frozen=True, slots=True)
class StreamTrigger:
    name: str
    table: Table
    pattern: Mapping[str, Any]  # a Lambda event filter
    batch: int = 100
    backlog_may_expire: bool = False  # records from before the trigger existed need not be saved
    window: int = 0  # seconds to gather a batch
    in_order: bool = False  # its function is told the shard, and no record overtakes another


@dataclass(frozen=True, slots=True)
class QueueTrigger:
    queue: Queue
    concurrency: int
    batch: int = 10
    window: int = 0  # seconds to gather a batch


@dataclass(frozen=True, slots=True)
class MinuteTrigger:
    pass


@dataclass(frozen=True, slots=True)
class SocketTrigger:
    """Every route of the WebSocket API, and asynchronous calls from the functions that change inboxes."""


Trigger = HttpTrigger | SocketTrigger | StreamTrigger | QueueTrigger | MinuteTrigger


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    folder: str  # under functions/; its handler.py has `handler`
    triggers: tuple[Trigger, ...]
    tables: Mapping[Table, str] = field(default_factory=dict)  # DynamoDB actions, separated by spaces
    sends_to: tuple[Queue, ...] = ()  # besides the dead-letter queues of its own triggers
    empties: tuple[Queue, ...] = ()  # the queues that it receives from without a trigger
    measures: tuple[Queue, ...] = ()  # the queues whose attributes it reads
    secrets: tuple[str, ...] = ()
    provider_channel: Channel | None = None  # may call that channel's providers
    indexes: tuple[Table, ...] = ()  # the tables whose local index it queries
    reads_push_endpoints: bool = False
    files: str = ""  # S3 actions on the attached files, separated by spaces
    announces: bool = False  # tells the live function when it changes an inbox
    memory: int = 512
    timeout: int = WORKER_TIMEOUT
