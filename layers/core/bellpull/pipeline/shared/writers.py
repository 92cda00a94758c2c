"""Writes deliveries so that no worker undoes another's change. There are two ways to do that.

A single send's rows are each written on the condition that they have not changed since they were read. A
broadcast's rows are written in bulk, without conditions, by the worker that holds their batch's lease. That
is why a broadcast's push costs one write.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple, Protocol

from bellpull import topology
from bellpull.channels.registry import channel_traits
from bellpull.domain.broadcasts.batch import RecipientBatch
from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.verdicts import ERASED
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.errors import Busy
from bellpull.domain.terms import Channel
from bellpull.messaging.jobs import DeliveryJob
from bellpull.pipeline.shared.leases import hold_lease, new_lease
from bellpull.services import Services
from bellpull.store.dynamodb.documents import MOST_CONFLICTS
from bellpull.store.dynamodb.statements import SideWrite

Change = Callable[[Delivery], bool]
"""Edits a delivery and returns True, or returns False to leave it. Runs again if the row has changed."""

WriteMode = Literal["conditional", "bulk", "skip"]

_METRICS = {
    "sent": topology.SENT,
    "failed": topology.FAILED,
    "retrying": topology.RETRIED,
    "suppressed": topology.SUPPRESSED,
}


class WriteResult(NamedTuple):
    rows: dict[str, Delivery]  # by id: every delivery that was passed in, as it now stands
    changed: list[Delivery]  # those that this write changed


class DeliveryWriter(Protocol):
    def write(self, changes: Sequence[tuple[Delivery, Change]], side: SideWrite | None = None) -> WriteResult:
        """Applies each change to a copy of its delivery, and stores the copy.

        `side` is tried in the same call as the first conditional writes, if there are any.
        """

    def is_finished(self, delivery: Delivery) -> bool:
        """Whether it is known to be finished without reading its row."""

    def may_have_row(self, delivery: Delivery) -> bool:
        """False if there is certainly no row to read."""

    def observe(self, deliveries: Iterable[Delivery]) -> None:
        """Tells the writer of rows that were read, whether or not they will be changed."""


class ConditionalWriter:
    """Writes each row on the condition that it has not changed since it was read."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._exclusive: set[str] = set()

    def write(self, changes: Sequence[tuple[Delivery, Change]], side: SideWrite | None = None) -> WriteResult:
        result = _write(self._services, changes, self._mode, side)
        self._exclusive -= result.rows.keys()
        self._exclusive |= {each.id for each in result.changed if only_sender_may_write(each)}
        return result

    def is_finished(self, delivery: Delivery) -> bool:
        return False

    def may_have_row(self, delivery: Delivery) -> bool:
        return True

    def observe(self, deliveries: Iterable[Delivery]) -> None:
        """Does nothing: a single send has no batch to copy statuses to."""

    def _mode(self, delivery: Delivery) -> WriteMode:
        return "bulk" if delivery.id in self._exclusive else "conditional"


class BroadcastWriter:
    """Writes the rows of one batch of a broadcast. Use it through `open_writer`, which holds the lease."""

    def __init__(self, services: Services, batch: RecipientBatch) -> None:
        self.observed: dict[str, Delivery] = {}
        self._services = services
        self._batch = batch

    def write(self, changes: Sequence[tuple[Delivery, Change]], side: SideWrite | None = None) -> WriteResult:
        result = _write(self._services, changes, self._mode, side)
        self.observed |= result.rows
        return result

    def is_finished(self, delivery: Delivery) -> bool:
        if delivery.batch is None or not self._batch.is_final(delivery.batch[1]):
            return False
        # A push that was sent is tried again if SNS reports a failure later. Only its row shows that.
        return not (self._batch.is_sent(delivery.batch[1]) and channel_traits(delivery.channel).to_devices)

    def may_have_row(self, delivery: Delivery) -> bool:
        return delivery.batch is None or self._batch.may_have_row(delivery.batch[1])

    def observe(self, deliveries: Iterable[Delivery]) -> None:
        """Their statuses are copied to the batch, which is out of date if the last worker crashed."""
        self.observed.update((delivery.id, delivery) for delivery in deliveries)

    def _mode(self, delivery: Delivery) -> WriteMode:
        if delivery.has_other_writers:
            return "conditional"  # receipts and digests do not take the batch's lease
        if delivery.state == "sending" and channel_traits(delivery.channel).repeat_replaces:
            return "skip"  # after a crash it is sent again, and the second copy replaces the first
        if delivery.state == "queued" and not (delivery.revision or delivery.is_leading_edge):
            return "skip"  # the batch's status code says all that the row would
        return "bulk"


@contextmanager
def open_writer(
    services: Services, job: DeliveryJob, *, likely_new: bool = False
) -> Iterator[DeliveryWriter]:
    """Gives the right writer for a job. For a broadcast, it holds the batch's lease until the block ends."""
    if job.batch is None:
        yield ConditionalWriter(services)
        return
    change = services.store.broadcasts.batch_editor(
        job.notification_id, job.batch, job.channel, likely_new=likely_new
    )
    lease = new_lease(services.clock.now())
    writer: BroadcastWriter | None = None

    def on_take(batch: RecipientBatch) -> None:
        batch.may_be_stale |= batch.holder not in (None, lease)  # the last holder crashed

    def on_release(batch: RecipientBatch, finished: bool) -> None:
        if finished and writer:
            batch.copy_statuses(writer.observed.values())
        else:
            batch.may_be_stale = True

    with hold_lease(services, change, on_take, on_release, lease) as batch:
        writer = BroadcastWriter(services, batch)
        yield writer


def update_contexts(
    writer: DeliveryWriter, changes: Sequence[tuple[DeliveryContext, Change]], side: SideWrite | None = None
) -> list[Delivery]:
    """Writes the changes, and updates each context's delivery. Returns the deliveries that changed."""
    rows, changed = writer.write([(context.delivery, change) for context, change in changes], side)
    for context, _ in changes:
        context.delivery = rows[context.delivery.id]
    return changed


def update_batch_statuses(services: Services, deliveries: Iterable[Delivery]) -> None:
    """Copies statuses to their batches, for rows that were changed without the batch's lease."""
    by_batch: defaultdict[tuple[str, str, Channel], list[Delivery]] = defaultdict(list)
    for delivery in deliveries:
        if delivery.batch:
            by_batch[delivery.notification_id, delivery.batch[0], delivery.channel].append(delivery)

    def update(where: tuple[str, str, Channel]) -> None:
        change = services.store.broadcasts.batch_editor(*where)
        change(lambda batch: batch.copy_statuses(by_batch[where]))

    services.aws.each(update, by_batch)


def only_sender_may_write(delivery: Delivery) -> bool:
    """True during a push's first call, when receipts, cancels and opens do not write its row."""
    return delivery.is_on_first_call and channel_traits(delivery.channel).to_devices


def _write(
    services: Services,
    changes: Sequence[tuple[Delivery, Change]],
    mode_of: Callable[[Delivery], WriteMode],
    side: SideWrite | None,
) -> WriteResult:
    before = {delivery.id: delivery for delivery, _ in changes}
    edited: dict[str, Delivery] = {}
    by_mode: defaultdict[WriteMode, list[tuple[Delivery, Change]]] = defaultdict(list)
    for delivery, change in changes:
        if delivery.id not in edited and change(copy := delivery.copy()):
            edited[copy.id] = copy
            # Writing the row of someone who was erased would bring their data back.
            by_mode["skip" if copy.reason == ERASED.reason else mode_of(copy)].append((copy, change))

    services.store.deliveries.overwrite([copy for copy, _ in by_mode["bulk"]])
    outcomes = _write_conditionally(
        services, [(before[copy.id], copy, change) for copy, change in by_mode["conditional"]], side
    )
    rows = before | edited | {row.id: row for row, _ in outcomes}
    replaced = {key: before[key] for key in edited} | {row.id: old for row, old in outcomes}
    changed = [(rows[key], old) for key, old in replaced.items() if old]
    _report(services, [row for row, old in changed if _progress(row) != _progress(old)])
    return WriteResult(rows, [row for row, _ in changed])


def _write_conditionally(
    services: Services, left: list[tuple[Delivery, Delivery, Change]], side: SideWrite | None
) -> list[tuple[Delivery, Delivery | None]]:
    """Takes each row as it was read, as it is to be, and its change.

    Returns each row as it now stands, with the row that our change replaced, or None if it made none.
    """
    outcomes: list[tuple[Delivery, Delivery | None]] = []
    for _ in range(MOST_CONFLICTS):
        tried, left = left, []
        stored = services.store.deliveries.swap_each([(old, new) for old, new, _ in tried], side)
        side = None
        for (old, new, change), found in zip(tried, stored, strict=True):
            if found is new:
                outcomes.append((new, old))
            elif found is None:  # only an erasure deletes a row
                outcomes.append((replace(new, state=ERASED.status, reason=ERASED.reason, claim=None), None))
            elif change(again := found.copy()):
                left.append((found, again, change))
            else:
                outcomes.append((found, None))
        if not left:
            return outcomes
    raise Busy


def _progress(delivery: Delivery) -> tuple[object, ...]:
    return delivery.state, delivery.reason, delivery.due


def _report(services: Services, deliveries: list[Delivery]) -> None:
    counts = Counter(
        (each.notification_id, each.channel, each.state or "", each.reason or "")
        for each in deliveries
        if each.state != "sending"
    )
    for (_, channel, state, reason), count in counts.items():
        if state in _METRICS:
            services.telemetry.add(_METRICS[state], count, channel=channel, reason=reason)
    if counts:
        services.telemetry.log.info(
            "recorded", deliveries={" ".join(key).strip(): n for key, n in counts.items()}
        )
