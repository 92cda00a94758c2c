"""Drops a notification's secret values once none of its messages can still be sent."""

from bellpull.domain.jobs import Forget
from bellpull.domain.notification import Notification
from bellpull.domain.spans import LONGEST_DIGEST, MINUTE
from bellpull.pipeline.hold import hold
from bellpull.pipeline.report import broadcast_standing, direct_rows
from bellpull.pipeline.services import Services


def forget_secrets(services: Services, job: Forget) -> None:
    notification = services.store.notifications.get(job.notification_id)
    if notification is None or notification.forgotten:
        return
    now = services.clock.now()
    needed_until = _needed_until(services, notification, now)
    if needed_until is None:
        services.store.notifications.change(notification.id, Notification.forget)
    else:
        pause = min(max((now - notification.earliest) / 8, MINUTE), 10 * MINUTE)  # ever more rarely
        hold(services, [(job, max(needed_until, now) + pause)])


def _needed_until(services: Services, notification: Notification, now: float) -> float | None:
    if notification.cancelled or notification.erased:
        return None
    if notification.is_broadcast:
        status, counts, _ = broadcast_standing(services, notification)
        age = now - notification.rollouts[-1].at
        may_widen = notification.rollouts[-1].percent < 100 and age < notification.expires_in
        in_digests = counts.get("digested") and age < LONGEST_DIGEST + notification.expires_in
        return now if status not in ("done", "halted") or may_widen or in_digests else None
    rows = direct_rows(services, notification)
    carriers = services.store.deliveries.wanted(carrier for row in rows if (carrier := row.carrier_id)).now()
    rows = [carriers.get(row.carrier_id or "", row) for row in rows]
    needing = [row for row in rows if row.is_unfinished or row.status == "digested"]
    needing += [
        row for row in rows if row.is_dead_lettered and now < notification.earliest + notification.expires_in
    ]
    return min((row.due or now for row in needing), default=None)
