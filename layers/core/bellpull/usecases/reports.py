"""The status of notifications and categories, as the API reports it."""

import re
from collections import Counter
from dataclasses import replace

from bellpull.domain.broadcasts.progress import BroadcastProgress
from bellpull.domain.decisions.verdicts import NOT_IN_AUDIENCE
from bellpull.domain.errors import Refused, bad_cursor
from bellpull.domain.ids import NOTIFICATION_ID
from bellpull.domain.notification import Notification, Stall
from bellpull.domain.terms import Json, NotificationStatus, StalledStep
from bellpull.domain.timing.clock import rfc3339
from bellpull.pipeline.shared.key_cancels import cancelled_ids
from bellpull.pipeline.shared.status import broadcast_status, direct_rows, direct_status
from bellpull.services import Services
from bellpull.store.dynamodb.table import fetch_together
from bellpull.topology import DUE, FAN_OUT, Queue
from bellpull.usecases.delivery_log import describe
from bellpull.usecases.reply_size import without_excess_content

# What failed, and the queue of its job. A digest is closed on the queue of the event that is in it.
_STALLED_STEPS: dict[StalledStep, tuple[str, Queue | None]] = {
    "route": ("It could not be started", DUE),
    "read_audience": ("A page of its audience could not be read or routed", FAN_OUT),
    "cancel": ("Nothing more is sent, but its deliveries could not be marked as cancelled", FAN_OUT),
    "close_digest": ("A digest that it waits in could not be closed", None),
}


def find(services: Services, notification_id: str) -> Notification:
    found = services.store.notifications.get(notification_id)
    if not found:
        raise Refused(
            "notification_not_found", "No notification has this id. They are kept for 90 days.", 404
        )
    return found


def notification_report(services: Services, notification_id: str) -> Json:
    notification = find(services, notification_id)
    if notification.is_broadcast:
        return _broadcast_report(services, notification)
    rows = direct_rows(services, notification)
    report = _summary(services, notification, direct_status(notification, rows, services.clock.now()))
    if notification.user_id is not None:
        return report | {
            "deliveries": without_excess_content(describe(services, [row for row in rows if row.state]))
        }
    counted = [row for row in rows if row.reason != NOT_IN_AUDIENCE.reason]
    counts = Counter(row.status or "queued" for row in counted)
    return report | {"recipients": len({row.user_id for row in counted}), "counts": dict(counts)}


def release_of(services: Services, notification: Notification) -> str | None:
    """Returns the id of the release that it was accepted under. A draft's test has none."""
    is_of_a_release = notification.release and not notification.draft
    release = services.store.releases.entry(notification.release) if is_of_a_release else None
    return release.id if release else None


def _summary(services: Services, notification: Notification, status: NotificationStatus) -> Json:
    summary: Json = {
        "notification_id": notification.id,
        "status": status,
        "category": notification.category,
        "template": notification.template,
        "release": release_of(services, notification),
        "priority": notification.priority,
        "channels": list(notification.every_channel),
        "user_id": notification.user_id,
        "topic": notification.topic,
        "tenant": notification.tenant,
        "about": list(notification.about),
        "created_at": rfc3339(notification.accepted_at),
        "send_at": rfc3339(notification.send_at) if notification.send_at else None,
        "send_at_local": notification.send_at_local,
        "digest_count": notification.digest.count if notification.digest else None,
    }
    stall = replace(notification, cancelled=status == "cancelled").stall  # it may be cancelled by key
    if stall and status != "done":  # a duplicate of the job may have done its work
        summary |= {"status": "stalled", "stalled": _stall_report(notification, stall)}
    return summary


def _stall_report(notification: Notification, stall: Stall) -> Json:
    what, queue = _STALLED_STEPS[stall.step]
    queue = queue or (FAN_OUT if notification.is_broadcast else DUE)
    cure = f"Fix the error in the logs, then run `bellpull dlq redrive {queue.stem}`."
    detail = f"{what}, and the job is in a dead-letter queue. {cure}"
    return {"step": stall.step, "since": rfc3339(stall.since), "detail": detail}


def _broadcast_report(
    services: Services, notification: Notification, progress: BroadcastProgress | None = None
) -> Json:
    status, counts, recipients = broadcast_status(services, notification, progress)
    return _summary(services, notification, status) | {
        "recipients": recipients,
        "counts": counts,
        "max_recipients": notification.max_recipients,
        "rollout_percent": notification.rollouts[-1].percent,
    }


def broadcasts(services: Services, limit: int, cursor: str | None) -> Json:
    if cursor and not re.fullmatch(rf"[0-9]{{16}}_{NOTIFICATION_ID.pattern}", cursor):
        raise bad_cursor()
    ids, following = services.store.broadcasts.newest_first(limit, cursor)
    listed = services.store.notifications.batch_get(ids)
    progress = services.store.broadcasts.progress_of_each(ids)
    fetch_together(listed, progress)
    items = [
        _broadcast_report(services, listed.found[each], progress.found.get(each, BroadcastProgress()))
        for each in ids
        if each in listed.found
    ]
    return {"items": items, "next": following}


def stalled(services: Services) -> list[Json]:
    """Returns the notifications that are still stalled, newest first, of the newest 100 that were."""
    ids = services.store.stalls.newest(100)
    found = services.store.notifications.batch_get(ids).fetch()
    listed = [each for each in map(found.get, ids) if each and each.stall]
    by_key = cancelled_ids(services, listed)
    return [
        {"notification_id": each.id, "category": each.category, "stalled": _stall_report(each, stall)}
        for each in listed
        if (stall := replace(each, cancelled=each.cancelled or each.id in by_key).stall)
    ]


def category_report(services: Services, name: str, paused_at: float | None) -> Json:
    policy = services.project.policies.get(name)  # a category that a deploy removed can still be resumed
    return {
        "name": name,
        "kind": policy.kind if policy else None,
        "channels": list(policy.channels) if policy else [],
        "priority": policy.priority if policy else None,
        "paused": paused_at is not None,
        "paused_at": None if paused_at is None else rfc3339(paused_at),
    }


def categories(services: Services) -> Json:
    paused = services.store.pauses.paused(services.project.policies)
    items = [category_report(services, name, paused.get(name)) for name in services.project.policies]
    return {"items": items, "next": None}
