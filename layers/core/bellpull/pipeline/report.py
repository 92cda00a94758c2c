"""What happened, and why, as the API tells it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from bellpull.domain.case import LEFT_OUT, PAUSED
from bellpull.domain.clock import rfc3339
from bellpull.domain.decide import SCHEDULED
from bellpull.domain.delivery import Delivery, Target, user_key
from bellpull.domain.errors import Refused
from bellpull.domain.ids import NOTIFICATION_ID
from bellpull.domain.notification import Notification
from bellpull.domain.parcel import count_statuses
from bellpull.domain.progress import Progress
from bellpull.domain.sending import Content
from bellpull.domain.spans import KEPT_FOR
from bellpull.domain.terms import ACCEPTED, UNFINISHED, NotificationStatus, Status
from bellpull.pipeline.cases import blanks, tickets_for
from bellpull.pipeline.services import Services
from bellpull.store.deliveries import is_delivery_id
from bellpull.store.table import fetch

Json = dict[str, Any]

_COUNTED_AFRESH_UP_TO = 100_000  # recipients; a larger broadcast's sum is kept for a while
_COUNT_KEPT_FOR = 15
_MOST_ROWS_SEARCHED = 2000  # for one page of a filtered log


def bad_cursor() -> Refused:
    return Refused("invalid_cursor", "cursor: pass the `next` of the previous page, unchanged.")


def find(services: Services, notification_id: str) -> Notification:
    found = NOTIFICATION_ID.fullmatch(notification_id) and services.store.notifications.get(notification_id)
    if not found:
        raise Refused(
            "notification_not_found", "No notification has this id. They are kept for 90 days.", 404
        )
    return found


def direct_rows(services: Services, notification: Notification) -> list[Delivery]:
    """One for each recipient and channel, undecided where the router has not come yet."""
    expected = blanks(tickets_for(notification, notification.every_channel))
    rows = services.store.deliveries.wanted(each.id for each in expected)
    people = services.store.people.wanted(notification.direct_recipients)
    fetch(rows, people)
    erased = {user for user, person in people.found.items() if person.erased >= notification.stamp}
    return [rows.found.get(each.id, each) for each in expected if each.user_id not in erased]


def notification_report(services: Services, notification_id: str) -> Json:
    notification = find(services, notification_id)
    if notification.is_broadcast:
        return _broadcast_report(services, notification)
    rows = direct_rows(services, notification)
    report = _summary(notification, _direct_status(notification, rows, services.clock.now()))
    if notification.user_id is not None:
        return report | {"deliveries": describe(services, [row for row in rows if row.state])}
    counted = [row for row in rows if row.reason != LEFT_OUT.reason]
    counts = Counter(row.status or "queued" for row in counted)
    return report | {"recipients": len({row.user_id for row in counted}), "counts": dict(counts)}


def _summary(notification: Notification, status: NotificationStatus) -> Json:
    return {
        "notification_id": notification.id,
        "status": status,
        "category": notification.category,
        "template": notification.template,
        "priority": notification.priority,
        "channels": list(notification.every_channel),
        "user_id": notification.user_id,
        "topic": notification.topic,
        "created_at": rfc3339(notification.accepted_at),
        "send_at": rfc3339(notification.send_at) if notification.send_at else None,
        "send_at_local": notification.send_at_local,
        "digest_count": notification.digest.count if notification.digest else None,
    }


def _direct_status(notification: Notification, rows: list[Delivery], now: float) -> NotificationStatus:
    if notification.cancelled:
        return "cancelled"
    if not any(row.is_unfinished or (row.status == "digested" and not row.digest) for row in rows):
        return "done"
    if all(row.state is None for row in rows):
        return "scheduled" if notification.waits(now) else "queued"
    return "scheduled" if all(row.state is None or row.reason == SCHEDULED for row in rows) else "in_progress"


def broadcast_standing(
    services: Services, notification: Notification
) -> tuple[NotificationStatus, dict[Status, int], int]:
    """Its status, its counts, and how many recipients it has found."""
    broadcasts, now = services.store.broadcasts, services.clock.now()
    progress = broadcasts.progress(notification.id)
    large = progress.recipients > _COUNTED_AFRESH_UP_TO
    if large and progress.counts and now - progress.counted_at < _COUNT_KEPT_FOR:
        counts = Counter(progress.counts)
    else:
        counts = count_statuses(broadcasts.letters(notification.id, progress.cursors))
        if large:

            def keep(stored: Progress) -> None:
                stored.counts, stored.counted_at = dict(counts), now

            broadcasts.change_progress(notification.id, keep)
    counts["queued"] += max(progress.recipients * len(notification.every_channel) - counts.total(), 0)
    counts = +counts

    status: NotificationStatus = "in_progress"
    if notification.cancelled:
        status = "cancelled"
    elif not progress.cursors:
        status = "scheduled" if notification.waits(now) else "queued"
    elif progress.halted:
        status = "halted"
    elif progress.has_paged(len(notification.rollouts)) and UNFINISHED.isdisjoint(counts):
        status = "done"
    return status, dict(counts), progress.recipients


def _broadcast_report(services: Services, notification: Notification) -> Json:
    status, counts, recipients = broadcast_standing(services, notification)
    return _summary(notification, status) | {
        "recipients": recipients,
        "counts": counts,
        "max_recipients": notification.max_recipients,
        "rollout_percent": notification.rollouts[-1].percent,
    }


def broadcasts(services: Services, limit: int, cursor: str | None) -> Json:
    if cursor and not re.fullmatch(rf"[0-9]{{16}}_{NOTIFICATION_ID.pattern}", cursor):
        raise bad_cursor()
    ids, following = services.store.broadcasts.newest_first(limit, cursor)
    found = services.store.notifications.wanted(ids).now()
    items = [_broadcast_report(services, found[each]) for each in ids if each in found]
    return {"items": items, "next": following}


def category_report(services: Services, name: str, paused_at: float | None) -> Json:
    policy = services.project.policies[name]
    return {
        "name": name,
        "kind": policy.kind,
        "channels": list(policy.channels),
        "priority": policy.priority,
        "paused": paused_at is not None,
        "paused_at": None if paused_at is None else rfc3339(paused_at),
    }


def categories(services: Services) -> Json:
    paused = services.store.pauses.paused(services.project.policies)
    items = [category_report(services, name, paused.get(name)) for name in services.project.policies]
    return {"items": items, "next": None}


def delivery_log(
    services: Services,
    user_id: str,
    limit: int,
    cursor: str | None,
    category: str | None = None,
    channel: str | None = None,
    since: float | None = None,
) -> Json:
    """The cursor is the last row that was shown whole, and how many devices of the next were shown."""
    before, _, shown = (cursor or ".0").rpartition(".")
    ours = not before or (is_delivery_id(before) and before.startswith(user_key(user_id)))
    if not ours or not re.fullmatch("[0-9]{1,3}", shown):
        raise bad_cursor()
    now, skip = services.clock.now(), int(shown)
    # An erased person's rows are hidden at once, and deleted by a job.
    first = max(min(int((since or 0) * 1e6), 10**16 - 1), services.store.people.get(user_id).erased + 1)
    rows: list[Delivery] = []
    room, following = limit + skip, None
    page = _MOST_ROWS_SEARCHED // 4 if category or channel else limit + 1
    log = services.store.deliveries.newest_first(user_id, since=first, before=before or None, page=page)
    for searched, row in enumerate(log):
        if searched >= _MOST_ROWS_SEARCHED:
            following = f"{before}.0"
            break
        expired = max(row.history[-1][1], row.due or 0) + KEPT_FOR < now
        if category in (None, row.category) and channel in (None, row.channel) and not expired:
            size = max(len(row.targets), 1)
            if room:
                rows.append(row)
            if size > room:
                following = f"{before}.{room}"
                break
            room -= size
        before = row.id
    return {"items": describe(services, rows)[skip : skip + limit], "next": following}


def describe(services: Services, rows: Sequence[Delivery]) -> list[Json]:
    """One entry for each target: a push row has one a device."""
    texts = services.store.texts.read(rows)
    return [entry(row, target, texts.get(row.id)) for row in rows for target in row.targets or [Target("")]]


def entry(row: Delivery, target: Target, content: Content | None) -> Json:
    status, reason, error, history = row.status, row.reason, target.error, row.timeline()
    if row.last_word:
        fact = row.receipts[row.last_word]
        reason, error = (fact.reason, fact.detail or error) if status == "failed" else (None, error)
    if row.channel == "push" and target.outcome and not (status == "opened" and target.outcome != "failed"):
        # The row's status is that of its devices together.
        status, reason, error = target.outcome, target.reason, target.error
        *steps, (_, at) = history
        history = [step for step in steps if step[0] not in ACCEPTED or status == "delivered"] + [
            (status, at)
        ]
    provider, _, region = (row.provider or "").partition(":")
    confirmed = next((fact.provider_id for fact in row.receipts.values() if fact.provider_id), None)
    held = row.due and row.reason != PAUSED and any(step in ("delayed", "digested") for step, _ in history)
    return {
        "notification_id": row.notification_id,
        "user_id": row.user_id,
        "category": row.category,
        "channel": row.channel,
        "target": target.to or None,
        "status": status,
        "reason": reason,
        "attempts": row.attempts,
        "provider": provider or None,
        "provider_region": region or None,
        "provider_id": target.provider_id or confirmed,
        "last_error": error,
        "send_at": rfc3339(row.due) if held and row.due else None,
        "digest_id": row.digest[0] if row.digest and row.state == "digested" else None,
        "content": content,
        "created_at": rfc3339(row.stamp / 1e6),
        "history": [{"status": step, "at": rfc3339(at)} for step, at in history],
    }
