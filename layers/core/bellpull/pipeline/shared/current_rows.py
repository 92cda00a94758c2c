"""Shows rows as withdrawn before any worker has marked them so.

A cancel by key, or leaving a tenant, writes one item and visits no rows. Each row is stopped when it falls
due, which may be months later, so every report passes its rows through here.
"""

from collections.abc import Iterable, Sequence

from bellpull.domain.decisions.withdrawal import can_be_stopped, withdrawal, withdrawal_of_digest
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.notification import Notification
from bellpull.pipeline.shared.contexts import holds_keys, load_contexts
from bellpull.services import Services


def waiting_rows(rows: Sequence[Delivery]) -> list[Delivery]:
    """Returns the rows whose notifications `current_rows` needs."""
    return [row for row in rows if row.waits_for_digest or can_be_stopped(row)]


def current_rows(
    services: Services, rows: Sequence[Delivery], notifications: Iterable[Notification] = ()
) -> list[Delivery]:
    """Returns the rows, with a stopped copy in place of each that is withdrawn. Nothing is stored."""
    store = services.store
    waiting = waiting_rows(rows)
    known = {each.id: each for each in notifications}
    known |= store.notifications.batch_get({row.notification_id for row in waiting} - known.keys()).fetch()
    copies = []
    for row in waiting:
        if (notification := known.get(row.notification_id)) and _may_be_withdrawn(notification):
            copies.append(copy := row.copy())
            copy.about = notification.about  # a row does not store them
    contexts = load_contexts(services, copies, notifications=known.values(), purpose="report")
    withdrawn = [
        (each.delivery, found)
        for each in contexts
        if (found := withdrawal(each) or withdrawal_of_digest(each))
    ]
    digest_ids = {key for row, _ in withdrawn if (key := row.digest_delivery_id)}
    digests = {row.id: row for row in rows if row.state}
    digests |= store.deliveries.batch_get(digest_ids - digests.keys()).fetch()
    stopped = {}
    for row, (stop, at) in withdrawn:
        if can_be_stopped(row, digests.get(row.digest_delivery_id or "")):
            row.stop(stop.status, stop.reason, at)
            stopped[row.id] = row
    return [stopped.get(row.id, row) for row in rows]


def _may_be_withdrawn(notification: Notification) -> bool:
    return bool(notification.about or notification.tenant) or holds_keys(notification)
