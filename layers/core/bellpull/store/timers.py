"""Jobs that wait: by shard and due time, or parked under a paused category."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bellpull.domain.ids import fingerprint
from bellpull.store.table import Item, Key, Table, key_of, new_item, text
from bellpull.topology import TIMER_SHARDS

SHARDS = tuple(str(shard) for shard in range(TIMER_SHARDS))
_PARKED = "paused#"


@dataclass(frozen=True, slots=True)
class Timer:
    partition: str
    due: float
    order: int  # among timers that are due together
    job: str  # as it goes on a queue

    @property
    def key(self) -> Key:
        # The same job for the same time is the same item, so setting a timer twice sets one.
        return (
            self.partition,
            f"{math.ceil(self.due):010d}#{self.order:016d}#{fingerprint(self.job, length=16)}",
        )


def shard_of(subject: str) -> str:
    return SHARDS[int(fingerprint(subject, length=8), 16) % TIMER_SHARDS]


def parking(category: str) -> str:
    return _PARKED + category


def parked_category(partition: str) -> str | None:
    return partition.removeprefix(_PARKED) if partition.startswith(_PARKED) else None


def _decode(item: Item) -> Timer:
    due, order, _ = key_of(item)[-1].split("#")
    return Timer(item["pk"]["S"], int(due), int(order), item["job"]["S"])


class Timers:
    def __init__(self, table: Table) -> None:
        self._table = table

    def set(self, timers: Iterable[Timer]) -> None:
        self._table.write(new_item(timer.key, job=text(timer.job)) for timer in timers)

    def any_due(self, partition: str, by: float) -> bool:
        return bool(self._table.query(partition, "0", f"{int(by):010d}~", limit=1)[0])

    def due(self, partition: str, by: float) -> Iterator[list[Timer]]:
        for items in self._table.pages(partition, "0", f"{int(by):010d}~"):
            yield [_decode(item) for item in items]

    def delete(self, timers: Iterable[Timer]) -> None:
        self._table.write(deletes=(timer.key for timer in timers))
