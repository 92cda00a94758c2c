"""The queues and lanes, and how many workers each needs."""

import math
from dataclasses import dataclass

from bellpull.domain.terms import PRIORITIES, Channel, Priority
from bellpull.topology.shape import Shape

PAGE_SIZE = 1000
"""The recipients of one fan-out job."""

WORKER_TIMEOUT = 60
"""Seconds. Leases last a little longer, so that a lapsed lease means a dead worker."""
LEASE = WORKER_TIMEOUT + 5
DEAD_LETTER_DAYS = 14
MAX_RECEIVES = 1000
"""SQS's maximum, since retries during an outage use up receives. Consumers give up on a bad job sooner."""


@dataclass(frozen=True, slots=True)
class Queue:
    stem: str
    fifo: bool = False
    alarm_age: int = 300  # seconds that its oldest message may wait
    visibility: int = 2 * WORKER_TIMEOUT

    @property
    def name(self) -> str:
        return self.stem + (".fifo" if self.fifo else "")

    @property
    def dead_letters(self) -> "Queue":
        return Queue(f"{self.stem}-dead", self.fifo)


DUE = Queue("due", alarm_age=1200)  # its messages are delayed by up to 15 minutes
FAN_OUT = Queue("fan-out", alarm_age=1800)
RECEIPTS = Queue("receipts")
WEBHOOKS = Queue("webhooks", alarm_age=3600)

_LANE_ALARM_AGE: dict[Priority, int] = {"high": 60, "normal": 900, "low": 3600}


def lane(channel: Channel, priority: Priority) -> Queue:
    return Queue(f"{channel}-{priority}", fifo=True, alarm_age=_LANE_ALARM_AGE[priority])


def lanes(shape: Shape) -> tuple[Queue, ...]:
    return tuple(lane(channel, priority) for channel in shape.rates for priority in PRIORITIES)


def unused_lanes(shape: Shape) -> dict[Queue, int]:
    """Returns the lanes of the channels that the project does not send on, each with its `drain_minutes`.

    They are deployed all the same, or a deploy that removes a channel would delete what is in its lanes. They
    have no trigger and no alarm, which are billed while idle: the tick empties them.
    """
    return {
        lane(name, priority): needs.drain_minutes
        for name, needs in shape.needs.items()
        if name not in shape.rates
        for priority in PRIORITIES
    }


def queues(shape: Shape) -> tuple[Queue, ...]:
    """Returns the queues that are in use. Each also has a dead-letter queue, which is not listed."""
    return (*lanes(shape), DUE, FAN_OUT, RECEIPTS, *([WEBHOOKS] if shape.webhooks else []))


def lane_concurrency(rate: float) -> int:
    """Returns how many workers a lane needs to reach `rate`.

    A worker sends about 20 messages a second, or 100 of a broadcast, and only broadcasts reach the highest
    rates. At a low rate each worker makes one call at a time, so four are needed to cover the calls' latency.
    """
    workers = math.ceil(max(min(rate / 20, 100), rate / 100))
    return min(max(workers, 4 if rate > 5 else 2), 1000)  # an SQS trigger takes no more


def fan_out_concurrency(writes: float) -> int:
    """Returns how many workers fit in `writes` a second, if each writes about a page a second."""
    return min(max(int(writes / PAGE_SIZE), 2), 500)


def alarm_age(queue: Queue, shape: Shape) -> int:
    """Returns the queue's alarm threshold. A low lane gets time to send one page from each fan-out worker."""
    rates = {lane(channel, "low"): rate for channel, rate in shape.rates.items()}
    backlog = (shape.fan_out_concurrency + 1) * PAGE_SIZE / rates[queue] if queue in rates else 0
    return queue.alarm_age + round(backlog)
