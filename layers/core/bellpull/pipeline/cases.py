"""Reads all that decisions rest on, for many deliveries at once."""

from collections.abc import Iterable, Mapping, Sequence

from bellpull.domain.case import Case, Pause
from bellpull.domain.delivery import Delivery, Fact, delivery_id
from bellpull.domain.jobs import Chunk, Ticket
from bellpull.domain.notification import Notification
from bellpull.domain.parcel import PARCEL_SIZE
from bellpull.domain.person import Person
from bellpull.domain.terms import Channel
from bellpull.pipeline.services import Services
from bellpull.store.broadcasts import parcel_id
from bellpull.store.people import nobody
from bellpull.store.table import fetch, in_batches

_NO_PAUSE = Pause()


def tickets_for(notification: Notification, channels: Iterable[Channel]) -> list[Ticket]:
    users = notification.direct_recipients
    return [
        Ticket(notification.id, notification.stamp, notification.category, each, users) for each in channels
    ]


def parcels_of(
    notification: Notification, chunk: Chunk, users: list[str], channels: Sequence[Channel]
) -> list[list[Ticket]]:
    """For each parcel of the chunk's users, a ticket a channel."""
    return [
        [
            Ticket(
                notification.id,
                notification.stamp,
                notification.category,
                channel,
                list(members),
                parcel_id(chunk.cursor, chunk.number, place),
                list(range(len(members))),
                notification.rollout_of(chunk.cursor).at,
            )
            for channel in channels
        ]
        for place, members in enumerate(in_batches(users, PARCEL_SIZE))
    ]


def blanks(tickets: Iterable[Ticket]) -> list[Delivery]:
    """The tickets' deliveries as they are before any decision."""
    return [
        Delivery(
            user,
            ticket.notification_id,
            ticket.stamp,
            ticket.channel,
            ticket.category,
            due=ticket.ready_at,
            parcel=(ticket.parcel, ticket.slots[place]) if ticket.parcel else None,
            id=delivery_id(user, ticket.stamp, ticket.notification_id, ticket.channel),
        )
        for ticket in tickets
        for place, user in enumerate(ticket.users)
    ]


def load_cases(
    services: Services,
    deliveries: Sequence[Delivery],
    *,
    stored: Iterable[Delivery] = (),
    notifications: Iterable[Notification] = (),
    people: Mapping[str, Person] | None = None,
) -> list[Case]:
    """A case for each delivery whose notification still exists. Those in `stored` are read from the log.

    `notifications` and `people` are what the caller has already read.
    """
    store = services.store
    # Someone is often created and sent to in one breath. A broadcast can do with reads at half the price.
    consistent = any(delivery.parcel is None for delivery in deliveries)
    known = {notification.id: notification for notification in notifications}
    wanted = store.notifications.wanted({each.notification_id for each in deliveries} - known.keys())
    persons = store.people.wanted(
        {each.user_id for each in deliveries if people is None}, consistent=consistent
    )
    rows = store.deliveries.wanted(each.id for each in stored)
    pauses = store.pauses.wanted({each.category for each in deliveries})
    fetch(wanted, persons, rows, pauses)
    known |= wanted.found
    people = persons.found if people is None else people

    cases: dict[str, Case] = {}
    for delivery in deliveries:
        if notification := known.get(delivery.notification_id):
            if notification.fallback:
                delivery.fallbacks = notification.fallbacks_after(delivery.channel)
            person = people.get(delivery.user_id) or nobody(delivery.user_id)
            cases[delivery.id] = Case(
                notification,
                person.overlaid(notification.user) if notification.user else person,
                rows.found.get(delivery.id, delivery),
                services.project.policies.get(notification.category),
                services.project.house_rules,
                pauses.found.get(notification.category, _NO_PAUSE),
            )
    undone = [
        case for case in cases.values() if case.delivery.is_unfinished or case.delivery.is_dead_lettered
    ]
    _add_blocks(services, undone, consistent)
    _add_digest_items(services, [case for case in undone if case.notification.digest])
    unsent = undone + [case for case in cases.values() if case.delivery.awaits_digest]
    _add_earlier_channels(services, [case for case in unsent if case.fallback_after is not None])
    return list(cases.values())


def _add_blocks(services: Services, cases: list[Case], consistent: bool) -> None:
    addressed = [
        (case, address)
        for case in cases
        if case.delivery.channel in ("email", "sms")
        and (address := case.person.address(case.delivery.channel))
    ]
    addresses = (address for _, address in addressed)
    listings = services.store.suppressions.wanted(addresses, consistent=consistent).now()
    for case, address in addressed:
        if address in listings:
            case.blocks = tuple(listings[address].blocks)


def _add_digest_items(services: Services, cases: list[Case]) -> None:
    """Read each time, so that an item cancelled or superseded while its digest waits is left out."""
    digests = [(case, case.notification.digest) for case in cases if case.notification.digest]
    found = services.store.notifications.wanted(item for _, digest in digests for item in digest.items).now()
    for case, digest in digests:
        gone = set(digest.withdrawn)
        gone.update(item for item in digest.items if item not in found or found[item].cancelled)
        case.items = [found[item] for item in digest.items if item not in gone]
        if keys := case.collapse_keys:
            newest = services.store.allowances.newest_ages(case.delivery, set(keys))
            lost = {key for key, age in newest.items() if age > keys[key]}
            case.overtaken = [item for item in case.items if item.collapse_key in lost]
            case.items = [item for item in case.items if item.collapse_key not in lost]
        case.count = digest.count - len(gone) - len(case.overtaken) if case.items else 0


def _add_earlier_channels(services: Services, cases: list[Case]) -> None:
    if not cases:
        return
    for case in cases:
        notification, channels = case.notification, case.notification.every_channel
        case.earlier = blanks(
            Ticket(notification.id, notification.stamp, notification.category, channel, [case.person.id])
            for channel in channels[: channels.index(case.delivery.channel)]
        )
    rows = services.store.deliveries.wanted(each.id for case in cases for each in case.earlier)
    read_all = services.store.inbox.watermarks(
        c.person.id for c in cases if "inbox" in c.notification.channels
    )
    fetch(rows, read_all)
    carriers = {row.id: carrier for row in rows.found.values() if (carrier := row.carrier_id)}
    digests = services.store.deliveries.wanted(carriers.values()).now()
    for case in cases:
        case.earlier = [digests.get(carriers.get(e.id, "")) or rows.found.get(e.id, e) for e in case.earlier]
        for earlier in case.earlier:
            watermark = read_all.found.get(case.person.id, 0)
            if earlier.inbox_written and earlier.inbox_written <= watermark:
                earlier.receipts.setdefault("opened", Fact(watermark / 1e6))
