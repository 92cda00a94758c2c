"""Jobs that wait for their time, or for a paused category to be resumed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bellpull.store import keys
from bellpull.store.dynamodb.table import DynamoTable, Item, new_item, text
from bellpull.store.keys import Key


@dataclass(frozen=True, slots=True)
class Timer:
    partition: str
    due: float
    order: int  # sorts timers that are due together
    job: str  # JSON, as it goes on a queue

    @property
    def key(self) -> Key:
        return keys.timer(self.partition, self.due, self.order, self.job)


def _decode(item: Item) -> Timer:
    due, order = keys.timer_due_and_order(item["sk"]["S"])
    return Timer(item["pk"]["S"], due, order, item["job"]["S"])


class Timers:
    def __init__(self, table: DynamoTable) -> None:
        self._table = table

    def set(self, timers: Iterable[Timer]) -> None:
        self._table.write(new_item(timer.key, job=text(timer.job)) for timer in timers)

    def any_due(self, partition: str, by: float) -> bool:
        """May miss a timer that was set a moment ago, which halves the price. The next tick finds it."""
        return bool(self._table.query(keys.timers_due(partition, by), limit=1, consistent=False)[0])

    def due(self, partition: str, by: float) -> Iterator[list[Timer]]:
        for items in self._table.pages(keys.timers_due(partition, by)):
            yield [_decode(item) for item in items]

    def delete(self, timers: Iterable[Timer]) -> None:
        self._table.write(deletes=(timer.key for timer in timers))
