"""Lambda's event sources: each says when it is ready, builds events, and handles their results."""

import itertools
import json
import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bellpull.domain.terms import Json
from bellpull.local.aws.queue import LocalQueue, Message
from bellpull.local.aws.sqs import body_md5, system_attributes
from bellpull.local.clock import SECOND, LocalClock
from bellpull.local.invocation import MOST_EVENT_BYTES, Invocation
from bellpull.topology import STREAM_RETRIES, SWEEP_AHEAD, Function, QueueTrigger, StreamTrigger


@dataclass(frozen=True, slots=True)
class TriggerEvent:
    """An event for a function, and what its source does when the invocation ends."""

    function: Function
    event: Json
    finish: Callable[[Invocation], None]
    depth: int = 0


def matches(pattern: Mapping[str, Any], value: Any) -> bool:
    """Applies a Lambda event filter. Only lists of exact values are supported."""
    return isinstance(value, dict) and all(
        matches(wanted, value.get(key)) if isinstance(wanted, Mapping) else value.get(key) in wanted
        for key, wanted in pattern.items()
    )


def _failures(invocation: Invocation, ids: list[str]) -> set[str]:
    """Returns the failed records' ids. As on Lambda, a crash or an unknown id fails the whole batch."""
    if invocation.error:
        return set(ids)
    report = invocation.result if isinstance(invocation.result, dict) else {}
    named = {failure.get("itemIdentifier") for failure in report.get("batchItemFailures") or ()}
    return named if named <= set(ids) else set(ids)


class _EventRoom:
    """Lambda ends a batch before the record that would take its event over the payload limit."""

    def __init__(self) -> None:
        self._left = MOST_EVENT_BYTES - len('{"Records": []}')

    def fits(self, record: Json) -> bool:
        self._left -= len(json.dumps(record)) + len(", ")
        return self._left >= 0


class StreamReader:
    """Reads one shard, one invocation at a time. A batch that crashes is halved, to find the bad record."""

    def __init__(self, function: Function, trigger: StreamTrigger) -> None:
        self.function = function
        self.trigger = trigger
        self.abandoned: list[Json] = []  # on AWS these go to the bucket of failed batches
        self._records: deque[Json] = deque()
        self._most = trigger.batch
        self._busy = False
        self._retries = 0
        self._retry_at = 0

    def offer(self, record: Json) -> None:
        if matches(self.trigger.pattern, record):
            self._records.append(record)

    def ready_at(self) -> int | None:
        return self._retry_at if self._records and not self._busy else None

    def take(self, moment: int) -> list[TriggerEvent]:
        batch = list(itertools.takewhile(_EventRoom().fits, itertools.islice(self._records, self._most)))
        numbers = [record["dynamodb"]["SequenceNumber"] for record in batch]
        self._busy = True

        def finish(invocation: Invocation) -> None:
            self._busy = False
            if invocation.error and len(batch) > 1:
                self._most = len(batch) // 2
                return
            done = min(map(numbers.index, _failures(invocation, numbers)), default=len(batch))
            if not done and self._retries == STREAM_RETRIES and not self.trigger.in_order:
                self.abandoned += batch
                invocation.log(json.dumps({"level": "ERROR", "message": "Gave up on a stream batch."}))
                done = len(batch)
            for _ in range(done):
                self._records.popleft()
            self._most, self._retries = (self.trigger.batch, 0) if done else (self._most, self._retries + 1)
            # The first retries are immediate. Later ones back off, so a bad batch cannot cause a busy loop.
            self._retry_at = moment + (min(2 ** (self._retries - 3), 60) * SECOND if self._retries > 2 else 0)

        shard = {"shardId": "shardId-local"} if self.trigger.in_order else {}
        return [TriggerEvent(self.function, {"Records": batch, **shard}, finish)]


class QueuePoller:
    """Polls a queue. It ignores the trigger's batching window, so that `settle` need not wait for it."""

    def __init__(self, function: Function, trigger: QueueTrigger, queue: LocalQueue) -> None:
        self.function = function
        self.trigger = trigger
        self.concurrency: int | None = None  # overrides the trigger's
        self._queue = queue
        self._workers = 0

    def ready_at(self) -> int | None:
        most = self.concurrency or self.trigger.concurrency
        return self._queue.ready_at() if self._workers < most else None

    def take(self, moment: int) -> list[TriggerEvent]:
        room = _EventRoom()
        messages = self._queue.receive(self.trigger.batch, fits=lambda each: room.fits(self._record(each)))
        if not messages:  # all went to the dead-letter queue
            return []
        handles = [message.handle for message in messages]
        self._workers += 1

        def finish(invocation: Invocation) -> None:
            self._workers -= 1
            failed = _failures(invocation, [message.id for message in messages])
            for message, handle in zip(messages, handles, strict=True):
                if message.id not in failed and message.handle == handle:
                    self._queue.delete(message)

        event = {"Records": [self._record(message) for message in messages]}
        return [TriggerEvent(self.function, event, finish, max(message.depth for message in messages))]

    def _record(self, message: Message) -> Json:
        return {
            "messageId": message.id,
            "receiptHandle": message.handle,
            "body": message.body,
            "attributes": system_attributes(message),
            "messageAttributes": {
                name: {key[0].lower() + key[1:]: value for key, value in attribute.items()}
                for name, attribute in message.attributes.items()
            },
            "md5OfBody": body_md5(message),
            "eventSource": "aws:sqs",
            "eventSourceARN": self._queue.arn,
            "awsRegion": self._queue.arn.split(":")[3],
        }


class Schedule:
    """Fires on the minute, but skips the minutes in which the tick would have nothing to do.

    With `heartbeat` set, it fires every minute and starts the heartbeats, as it does on AWS.
    """

    def __init__(self, function: Function, clock: LocalClock, next_due: Callable[[], int | None]) -> None:
        self.function = function
        self.copies: Callable[[float], int] = lambda minute: 1  # lets tests drop or repeat a tick
        self.heartbeat = False
        self._clock = clock
        self._next_due = next_due
        self._minute = 0  # the next minute to consider

    def ready_at(self) -> int | None:
        coming = math.ceil(self._clock.now() / 60) * 60
        due = coming if self.heartbeat else self._next_due()
        wanted = math.inf if due is None else math.ceil((due - SWEEP_AHEAD) / 60) * 60
        if self._minute > coming + 60 or (self._minute < coming and wanted > self._minute):
            self._minute = coming  # the clock was set back, or the minutes since had no work
        return None if due is None else self._clock.moment_of(max(self._minute, wanted))

    def take(self, moment: int) -> list[TriggerEvent]:
        minute = int(self._clock.now() // 60) * 60
        self._minute = minute + 60
        event = {"heartbeat": self.heartbeat}
        return [TriggerEvent(self.function, event, lambda invocation: None)] * self.copies(minute)
