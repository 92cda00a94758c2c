"""Closes a digest's window: stamps each event's row, and accepts the digest as a notification of its own."""

from collections import deque

from bellpull.domain.case import CANCELLED, DISCARDED, ERASED, EXPIRED, SUPERSEDED, Stop
from bellpull.domain.delivery import Delivery
from bellpull.domain.errors import Busy
from bellpull.domain.ids import notification_id
from bellpull.domain.jobs import CloseDigest
from bellpull.domain.notification import DIGEST_ITEMS_SHOWN, DigestOf, Notification
from bellpull.domain.person import Person
from bellpull.pipeline.ledger import Ledger, new_lease, recount
from bellpull.pipeline.services import Services
from bellpull.store.digests import Closing, Entry


def close_digest(services: Services, job: CloseDigest, deadline: float) -> None:
    """One closer at a time. One that takes over from the dead carries on with the same digest id."""
    digests = services.store.digests
    lease = new_lease(services.clock.now())

    def take(closing: Closing) -> None:
        if closing.holder and closing.holder != lease and closing.holder[1] > services.clock.now():
            raise Busy(5)
        if closing.digest is None:
            stamp = services.clock.stamp()
            closing.digest, closing.closes_at = (
                (notification_id(job.user_id, job.stream, stamp), stamp),
                job.closes_at,
            )
        closing.holder = lease

    def give_back(closing: Closing) -> None:
        if closing.holder == lease:
            closing.holder = None
            if finished:
                closing.digest = None

    # Events that landed behind a dead closer's digest are left over after it, and make one more.
    while digests.any_entry(job.user_id, job.stream, job.closes_at):
        closing, finished = digests.change_closing(job.user_id, job.stream, take), False
        assert closing.digest
        try:
            _close(
                services, CloseDigest(job.user_id, job.stream, closing.closes_at), closing.digest, deadline
            )
            finished = True
        finally:
            digests.change_closing(job.user_id, job.stream, give_back)


def _close(services: Services, job: CloseDigest, digest: tuple[str, int], deadline: float) -> None:
    store = services.store
    accepted = store.notifications.get(digest[0]) is not None
    person = store.people.get(job.user_id)  # an erasure after this is newer than the digest, and stops it
    stops: dict[str, Stop] = {}

    def stamp(event: Delivery) -> bool:
        if event.state != "digested" or event.digest or accepted:
            return False
        if stop := stops.get(event.notification_id):
            event.move(stop.status, services.clock.now(), stop.reason)
        else:
            event.digest = digest
        return True

    count, newest, spent = 0, deque[Delivery](), list[Entry]()
    for entries in store.digests.entries(job.user_id, job.stream, job.closes_at):
        rows = store.deliveries.wanted(entry.delivery_id for entry in entries).now()
        stops = _stops(services, person, [row for row in rows.values() if row.digest is None])
        stamped = Ledger(services, quiet=True).apply([(row, stamp) for row in rows.values()])
        recount(services, (row for row in rows.values() if row.state != "digested"))
        if stamped and services.clock.now() > deadline:
            raise Busy(0)
        ours = [row for row in rows.values() if row.state == "digested" and row.digest == digest]
        count += len(ours)
        newest = deque(sorted([*newest, *ours], key=lambda row: row.stamp), DIGEST_ITEMS_SHOWN)
        unstamped = {row.id for row in rows.values() if row.state == "digested" and row.digest is None}
        spent += [entry for entry in entries if entry.delivery_id not in unstamped]

    if newest and not accepted and (model := store.notifications.get(newest[-1].notification_id)):
        store.notifications.add(
            Notification(
                id=digest[0],
                stamp=digest[1],
                category=model.category,
                kind=model.kind,
                template=model.template,
                priority=model.priority,
                channels=(newest[-1].channel,),
                expires_in=model.expires_in,
                user_id=job.user_id,
                user=model.user,
                digest_key=model.digest_key,
                digest=DigestOf(count, [row.notification_id for row in newest]),
            )
        )
    store.digests.remove(spent)


def _stops(services: Services, person: Person, events: list[Delivery]) -> dict[str, Stop]:
    """By notification id: the events that must not be counted."""
    found = services.store.notifications.wanted(each.notification_id for each in events).now()
    keys = {each.collapse_key for each in found.values() if each.collapse_key}
    newest = services.store.allowances.newest_ages(events[0], keys) if keys else {}
    pauses = services.store.pauses.wanted({each.category for each in events}).now()
    time_zone = person.time_zone or services.project.default_time_zone
    stops = {}
    for event in events:
        notification = found.get(event.notification_id)
        if event.stamp <= person.erased:
            stops[event.notification_id] = ERASED
        elif notification is None or notification.cancelled:
            stops[event.notification_id] = CANCELLED if notification else EXPIRED
        elif event.category in pauses and pauses[event.category].discards(notification, event):
            stops[event.notification_id] = DISCARDED
        elif newest.get(notification.collapse_key or "", (0, 0)) > notification.age(time_zone):
            stops[event.notification_id] = SUPERSEDED
    return stops
