"""Work that grows with its input: a broadcast to a topic, closing a digest, and an import."""

import csv
import gc
import json
import tracemalloc
from bisect import bisect
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any

from bellpull import topology
from bellpull.domain.people.person import Person
from bellpull.domain.timing.spans import HOUR, MINUTE
from bellpull.local.aws.responses import response
from bellpull.store.dynamodb.documents import Documents
from bellpull.store.dynamodb.table import Item, in_batches
from bellpull.store.users.topics import TopicSubscriptions
from bench import inputs
from bench.hot_paths import expect, send
from bench.large.measuring import Rows, command, row, served
from bench.large.seeding import table_of
from bench.rig import BenchRig


def _send_many(rig: BenchRig, rng: Random, count: int, category: str, channel: str, user: str) -> None:
    for batch in in_batches(range(count), 100):
        bodies = [inputs.notification(rng, category, channel, user_id=user) for _ in batch]
        rig.request("POST", "/v1/notifications/batch", {"notifications": bodies})
        rig.settle()


class _Subscribers:
    """Answers the queries for a topic's pages, as ministack reads a whole partition for each.

    Its work is counted with the handler's, and outweighs the one trip over the wire that it spares.
    """

    def __init__(self, rig: BenchRig) -> None:
        self._rows: dict[str, str] = {}
        self._keys: list[str] = []
        rig.wiring.aws.client("dynamodb").meta.events.register("before-send.dynamodb.Query", self._answer)

    def write(self, items: Iterator[Item]) -> None:
        self._rows.update((item["sk"]["S"], json.dumps(item)) for item in items if "user_id" in item)
        self._keys = sorted(self._rows)

    def _answer(self, request: Any, **_: Any) -> Any:
        query = json.loads(request.body)
        values = query["ExpressionAttributeValues"]
        if not values[":pk"]["S"].startswith("topic#"):
            return None
        after = query.get("ExclusiveStartKey", {}).get("sk", values[":first"])["S"]
        start = bisect(self._keys, after)
        keys = self._keys[start : min(start + query["Limit"], bisect(self._keys, values[":last"]["S"]))]
        more = {"pk": values[":pk"], "sk": {"S": keys[-1]}} if len(keys) == query["Limit"] else {}
        items = ",".join(self._rows[key] for key in keys)
        return response(200, f'{{"Items":[{items}],"LastEvaluatedKey":{json.dumps(more)}}}')


def topics(rig: BenchRig, rng: Random) -> Rows:
    """Measures per recipient. Memory is the peak that Python allocated in any one worker."""
    people = Documents(table_of(rig, topology.PEOPLE), Person)
    fields = ("name", "email", "locale", "time_zone", "attributes")
    topic, enrolled = TopicSubscriptions(_Subscribers(rig)), 0
    for size in (40_000, 400_000):
        for numbers in in_batches(range(enrolled, size), 1000):
            batch = [inputs.person(rng, f"member-{number}") for number in numbers]
            people.table.write(
                people.item((each["user_id"],), Person(each["user_id"], **{f: each[f] for f in fields}))
                for each in batch
            )
            rig.discard_calls()
        topic.subscribe("large", (f"member-{number}" for number in range(enrolled, size)), rig.clock.stamp())
        enrolled = size
        gc.freeze()
        tally = rig.new_tally()
        sent = send(rig, rng, inputs.notification(rng, "campaign", "inbox", topic="large"))
        rig.settle()
        rig.new_tally()
        expect("inbox items", sum(rig.request("GET", f"/v1/notifications/{sent}")["counts"].values()), size)
        expect("rows written", tally.write_units["deliveries"], size)
        yield f"a topic of {size:,} into inboxes", row(tally, size, worker_mb=_peak_memory(rig, rng))


def _peak_memory(rig: BenchRig, rng: Random) -> float:
    """Uses a separate broadcast, cut short by its ceiling, because tracing slows Python down."""
    peaks = []

    def traced(function: str, run: Callable[[], Any]) -> Any:
        tracemalloc.start()
        try:
            return run()
        finally:
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()

    with rig.watched_by(traced):
        send(rig, rng, inputs.notification(rng, "campaign", "inbox", topic="large", max_recipients=4000))
        rig.settle()
    return round(max(peaks) / 2**20, 1)


def digests(rig: BenchRig, rng: Random) -> Rows:
    """Measures per event, from the close of its window until the digest is sent."""
    for size in (100, 10_000):
        user = f"followed-{size}"
        rig.request("POST", "/v1/users/batch", {"users": [inputs.person(rng, user) | {"time_zone": "UTC"}]})
        _send_many(rig, rng, size, "new_follower", "email", user)
        tally = rig.new_tally()
        rig.skip(HOUR + MINUTE)
        expect("digests sent", tally.sent, 1)
        yield f"a digest of {size:,}", row(tally, size)


def imports(rig: BenchRig, rng: Random) -> Rows:
    """Measures per row of a CSV file."""
    columns = ("user_id", "name", "email", "locale", "time_zone")
    for size in (1000, 10_000):
        file = Path(rig.settings.project_dir, f"{size}.csv")
        with file.open("w", newline="", encoding="utf-8") as out:
            sheet = csv.DictWriter(out, columns, extrasaction="ignore")
            sheet.writeheader()
            sheet.writerows(inputs.person(rng, f"imported-{size}-{number}") for number in range(size))
        with served(rig) as remote:
            tally, cpu_ms = command(rig, ["users", "import", str(file), *remote])
        yield f"an import of {size:,}", row(tally, size, command_cpu_ms=cpu_ms)
