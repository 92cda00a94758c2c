"""Works out how far a notification has come, from its rows or, for a broadcast, its batches."""

from collections import Counter

from bellpull.domain.broadcasts.batch import WAITS_FOR_DIGEST, count_statuses
from bellpull.domain.broadcasts.progress import BroadcastProgress
from bellpull.domain.decisions.verdicts import CANCELLED, SCHEDULED
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.notification import Notification
from bellpull.domain.terms import UNFINISHED, NotificationStatus, Status
from bellpull.pipeline.shared.current_rows import current_rows
from bellpull.pipeline.shared.key_cancels import cancelled_keys
from bellpull.pipeline.shared.new_deliveries import deliveries_of
from bellpull.services import Services
from bellpull.store.dynamodb.table import fetch_together

_COUNTED_AFRESH_UP_TO = 100_000  # recipients; a larger broadcast's counts are cached
_COUNT_KEPT_FOR = 15


def direct_rows(services: Services, notification: Notification) -> list[Delivery]:
    """Returns a delivery for each recipient and channel. Those that are not routed yet are undecided."""
    expected = deliveries_of(notification)
    rows = services.store.deliveries.batch_get(each.id for each in expected)
    people = services.store.people.batch_get(notification.direct_recipients)
    fetch_together(rows, people)
    erased = {user for user, person in people.found.items() if person.erased >= notification.stamp}
    stored = [rows.found.get(each.id, each) for each in expected if each.user_id not in erased]
    return current_rows(services, stored, [notification])


def direct_status(notification: Notification, rows: list[Delivery], now: float) -> NotificationStatus:
    # A cancel by key also reaches what was sent long ago, so it shows only where it stopped something.
    by_key = notification.about and any(row.final_reason == CANCELLED.reason for row in rows)
    if notification.cancelled or by_key:
        return "cancelled"
    if not any(row.is_unfinished or row.waits_for_digest for row in rows):
        return "done"
    if all(row.state is None for row in rows):
        return "scheduled" if notification.is_for_later(now) else "queued"
    return "scheduled" if all(row.state is None or row.reason == SCHEDULED for row in rows) else "in_progress"


def broadcast_status(
    services: Services, notification: Notification, progress: BroadcastProgress | None = None
) -> tuple[NotificationStatus, dict[Status, int], int]:
    """Returns its status, its counts, and its recipients so far. Pass `progress` if it is already read."""
    broadcasts, now = services.store.broadcasts, services.clock.now()
    progress = progress or broadcasts.progress(notification.id)
    large = progress.recipients > _COUNTED_AFRESH_UP_TO
    if large and progress.counts and now - progress.counted_at < _COUNT_KEPT_FOR:
        counts, waits_for_digests = Counter(progress.counts), progress.waits_for_digests
    else:
        codes = broadcasts.statuses(notification.id, progress.cursors)
        counts, waits_for_digests = count_statuses(codes), WAITS_FOR_DIGEST in codes
        if large:

            def keep(stored: BroadcastProgress) -> None:
                stored.counts, stored.counted_at = dict(counts), now
                stored.waits_for_digests = waits_for_digests

            broadcasts.change_progress(notification.id, keep)
    counts["queued"] += max(progress.recipients * len(notification.every_channel) - counts.total(), 0)
    counts = +counts

    status: NotificationStatus = "in_progress"
    if notification.cancelled:
        status = "cancelled"
    elif not progress.cursors:
        status = "scheduled" if notification.is_for_later(now) else "queued"
    elif progress.halted:
        status = "halted"
    elif progress.has_read_all_pages(len(notification.rollouts)) and UNFINISHED.isdisjoint(counts):
        status = "in_progress" if waits_for_digests else "done"
    ended = status == "halted" or (status == "done" and notification.rollouts[-1].percent >= 100)
    has_more_to_send = not ended or waits_for_digests or not UNFINISHED.isdisjoint(counts)
    if status != "cancelled" and has_more_to_send and cancelled_keys(services, [notification]):
        status = "cancelled"
    return status, dict(counts), progress.recipients
