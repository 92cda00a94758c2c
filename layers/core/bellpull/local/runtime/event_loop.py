"""A discrete-event simulation of the triggers in `topology`. It runs one invocation at a time."""

import heapq
import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from bellpull import topology
from bellpull.domain.errors import Refused
from bellpull.domain.timing.clock import rfc3339
from bellpull.local.aws.cloud import LocalCloud
from bellpull.local.aws.queue import LocalQueue
from bellpull.local.clock import SECOND, LocalClock
from bellpull.local.invocation import Invocation, Killed
from bellpull.local.runtime.async_invokes import AsyncInvokes
from bellpull.local.runtime.functions import LocalFunctions
from bellpull.local.runtime.gateway import Gateway
from bellpull.local.runtime.triggers import QueuePoller, Schedule, StreamReader, TriggerEvent

Source = StreamReader | QueuePoller | Schedule | AsyncInvokes
Records = list[dict[str, Any]]

LONGEST_CHAIN = 2000
"""More jobs in a row than this, each queued without delay, must be a loop that would hang `settle`."""


class _Rank(IntEnum):
    """Of the work that is ready, the lowest rank runs first. So lanes empty before fan-out adds to them."""

    URGENT = 0  # high lanes, streams, the tick and asynchronous invocations
    SLEEPERS = 1
    NORMAL = 2  # normal lanes and the due queue
    LOW = 3
    CALLBACKS = 4  # SNS's posts to the webhook
    OTHER_QUEUES = 5
    FAN_OUT = 6
    WINDOWED = 7  # running last gathers a batch, without making `settle` wait for the batching window


def _rank(source: Source) -> _Rank:
    if isinstance(source, StreamReader) and source.trigger.window:
        return _Rank.WINDOWED
    if not isinstance(source, QueuePoller):
        return _Rank.URGENT
    queue = source.trigger.queue
    if queue.fifo:
        priority = queue.stem.rpartition("-")[2]
        return {"high": _Rank.URGENT, "normal": _Rank.NORMAL, "low": _Rank.LOW}[priority]
    return {topology.DUE: _Rank.NORMAL, topology.FAN_OUT: _Rank.FAN_OUT}.get(queue, _Rank.OTHER_QUEUES)


class EventLoop:
    def __init__(
        self,
        clock: LocalClock,
        cloud: LocalCloud,
        functions: LocalFunctions,
        gateway: Gateway,
        on_rewind: Callable[[], None],
    ) -> None:
        self.sources: dict[str, Source] = {}  # by the name of the queue, the stream reader or the function
        self.batch_hooks: list[Callable[[str, Records], Records | None]] = []
        self.wake_up = threading.Event()
        self._clock = clock
        self._cloud = cloud
        self._functions = functions
        self._gateway = gateway
        self._on_rewind = on_rewind
        self._unused_lanes: list[LocalQueue] = []
        self._ranked: list[list[Source]] = []
        self._sleepers: list[tuple[int, int, Invocation, TriggerEvent]] = []
        self._order = itertools.count()
        self._callbacks: deque[str] = deque()
        self._run_lock = threading.RLock()  # held while an invocation runs, or the clock moves
        self._clock_lock = threading.Lock()  # concurrent moves of the clock run one after the other
        self._was_set = False
        self._running: Invocation | None = None
        self._closed = False

    def deploy(self, shape: topology.Shape) -> None:
        """Connects new triggers, and removes those of unused lanes, as CloudFormation would."""
        with self._cloud.lock:
            self._unused_lanes = [self._cloud.sqs.queue(lane) for lane in topology.unused_lanes(shape)]
            for lane in self._unused_lanes:
                self.sources.pop(lane.declared.stem, None)
            for function in topology.functions(shape):
                for trigger in function.triggers:
                    self._connect(function, trigger)
            self._ranked = [[each for each in self.sources.values() if _rank(each) == rank] for rank in _Rank]

    def publish(self, topic: str, envelope: str) -> None:
        """Delivers a message as the SNS topic would."""
        if topic == topology.CALLBACK_TOPIC:
            self._callbacks.append(envelope)
        else:
            with self._cloud.lock:
                self._cloud.sqs.queue(topology.RECEIPTS).send(envelope)
        self.wake_up.set()

    def settle(self) -> None:
        """Runs until no work is ready and no invocation is sleeping."""
        while not self._closed:
            with self._run_lock:
                if self._step():
                    continue
                if not self._sleepers:
                    return
                if self._clock.stopped:
                    self._clock.stop_at(self._next_moment() or 0)
                    continue
                pause = self._seconds_to_next()
            time.sleep(min(pause, 0.02))

    def advance(self, seconds: float) -> None:
        with self._clock_lock:
            self._run_until(self._stop_clock() + round(seconds * SECOND))

    def set_clock(self, instant: float) -> None:
        with self._clock_lock:
            if self._clock.moment_of(instant) < self._stop_clock():
                if self._was_set:
                    now = rfc3339(self._clock.now())
                    detail = f"set: only the first may go backwards. Give {now} or later, or start again."
                    raise Refused("clock_goes_backwards", detail)
                with self._run_lock:
                    self.settle()  # a sleeping worker would misjudge its deadline after the rewind
                    self._clock.rewind(instant)
                    self._on_rewind()
            self._was_set = True
            self._run_until(self._clock.moment_of(instant))

    def run_in_background(self) -> None:
        """Runs work as it becomes ready, until `close` is called."""
        while not self._closed:
            self.wake_up.clear()
            with self._run_lock:
                pause = 0 if self._step() else 1 if self._clock.stopped else min(self._seconds_to_next(), 1)
            if pause:
                self.wake_up.wait(pause)
            else:
                time.sleep(0)  # locks are not fair: let a waiting thread take the lock

    def close(self) -> None:
        self._closed = True
        self.wake_up.set()
        if self._running:
            self._running.kill(Killed())  # it ends at its next call
        with self._run_lock:
            while self._sleepers:
                invocation = self._sleepers.pop()[2]
                invocation.kill(Killed())
                invocation.proceed()

    def start(self, work: TriggerEvent) -> Invocation:
        invocation = self._functions.prepare(work.function, work.event)
        invocation.depth = work.depth
        if work.depth > LONGEST_CHAIN:
            invocation.kill(RecursionError(f"{work.depth} jobs in a row each queued the next with no delay."))
        with self._run_lock:
            self._proceed(invocation, work)
        return invocation

    def _connect(self, function: topology.Function, trigger: topology.Trigger) -> None:
        if isinstance(trigger, topology.QueueTrigger):
            poller = QueuePoller(function, trigger, self._cloud.sqs.queue(trigger.queue))
            known = self.sources.setdefault(trigger.queue.stem, poller)
            assert isinstance(known, QueuePoller)
            known.trigger = trigger
        elif isinstance(trigger, topology.StreamTrigger) and trigger.name not in self.sources:
            reader = self.sources[trigger.name] = StreamReader(function, trigger)
            self._cloud.dynamodb.readers[trigger.table].append(reader.offer)
        elif isinstance(trigger, topology.SocketTrigger):
            self.sources.setdefault(function.name, AsyncInvokes(function, self.wake_up.set))
        elif isinstance(trigger, topology.MinuteTrigger):
            self.sources.setdefault(function.name, Schedule(function, self._clock, self._work_for_tick))

    def _work_for_tick(self) -> int | None:
        """Returns when the tick next has something to do."""
        if any(lane.messages for lane in self._unused_lanes):
            return int(self._clock.now())
        return self._cloud.first_timer()

    def _stop_clock(self) -> int:
        with self._run_lock:
            self._clock.stop_at(self._clock.moment())
            return self._clock.moment()

    def _run_until(self, end: int) -> None:
        while not self._closed:
            with self._run_lock:
                if self._step():
                    continue
                if self._clock.moment() >= end:
                    return
                coming = self._next_moment()
                self._clock.stop_at(end if coming is None else min(coming, end))

    def _next_moment(self) -> int | None:
        with self._cloud.lock:
            moments = [source.ready_at() for source in self.sources.values()]
        moments += [sleeper[0] for sleeper in self._sleepers[:1]]
        return min((moment for moment in moments if moment is not None), default=None)

    def _seconds_to_next(self) -> float:
        moment = self._next_moment()
        return 1 if moment is None else max(moment - self._clock.moment(), 0) / SECOND

    def _step(self) -> bool:
        """Runs one piece of work that is ready now, if there is any."""
        moment = self._clock.moment()
        for rank, sources in enumerate(() if self._closed else self._ranked):
            if rank == _Rank.SLEEPERS and self._sleepers and self._sleepers[0][0] <= moment:
                self._proceed(*heapq.heappop(self._sleepers)[2:])
                return True
            if rank == _Rank.CALLBACKS and self._callbacks:
                self._post_callback(self._callbacks.popleft())
                return True
            if (taken := self._take(sources, moment)) is not None:
                for work in taken:
                    self.start(self._apply_batch_hooks(work))
                return True
        return False

    def _take(self, sources: list[Source], moment: int) -> list[TriggerEvent] | None:
        with self._cloud.lock:
            ready = [(at, each) for each in sources if (at := each.ready_at()) is not None and at <= moment]
            return min(ready, key=lambda pair: pair[0])[1].take(moment) if ready else None

    def _apply_batch_hooks(self, work: TriggerEvent) -> TriggerEvent:
        for hook in self.batch_hooks if "Records" in work.event else ():
            changed = hook(work.function.name, list(work.event["Records"]))
            if changed is not None:
                work.event["Records"] = changed
        return work

    def _proceed(self, invocation: Invocation, work: TriggerEvent) -> None:
        self._running = invocation
        invocation.proceed()
        if not invocation.done:
            heapq.heappush(self._sleepers, (invocation.wakes_at, next(self._order), invocation, work))
            return
        with self._cloud.lock:
            work.finish(invocation)
        if invocation.error and not self._closed:
            self._functions.on_crash(invocation)

    def _post_callback(self, envelope: str) -> None:
        headers = {"content-type": "text/plain; charset=UTF-8", "x-amz-sns-message-type": "Notification"}
        if self._gateway.request("POST", topology.CALLBACK_PATH, headers, envelope.encode()).status >= 300:
            self.publish(topology.QUEUE_TOPIC, envelope)
