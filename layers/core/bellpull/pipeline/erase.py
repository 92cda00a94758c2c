"""Erases a person. What stays is their id and the time, which stops whatever was in flight."""

from dataclasses import fields

from bellpull import topology
from bellpull.domain.errors import Busy
from bellpull.domain.jobs import Erase
from bellpull.domain.notification import Notification
from bellpull.domain.person import Person
from bellpull.pipeline.hold import hold, start
from bellpull.pipeline.people import forget_addresses
from bellpull.pipeline.services import Services

_ALL_WORKERS_KNOW = 3 * topology.LEASE  # any that read the person before the erasure has ended by then


def erase(services: Services, user_id: str) -> None:
    job = Erase(user_id, services.clock.stamp())
    tombstone = Person(user_id, exists=False, erased=job.stamp)

    def edit(person: Person) -> None:
        forget_addresses(services, person)
        for address in filter(None, (person.email, person.phone)):
            services.store.suppressions.drop_note(address)
        for field in fields(Person):
            setattr(person, field.name, getattr(tombstone, field.name))

    hold(services, [(job, services.clock.now() + _ALL_WORKERS_KNOW)])
    services.store.people.change(user_id, edit)
    start(services, job)


def sweep_erased(services: Services, job: Erase, deadline: float) -> None:
    """Runs at once, and again for what a worker wrote meanwhile. It spares what is newer than the erasure."""
    store = services.store
    if store.people.get(job.user_id).erased < job.stamp:
        return
    for topic, stamp in store.topics.of_user(job.user_id).items():
        if stamp <= job.stamp:
            store.topics.unsubscribe(topic, job.user_id)
    for rows in store.deliveries.oldest_first(job.user_id, job.stamp):
        found = store.notifications.wanted({row.notification_id for row in rows if not row.parcel}).now()
        theirs = _with_no_one_left(services, [each for each in found.values() if not each.erased])
        services.aws.each(lambda each: store.notifications.change(each, Notification.erase), theirs)
        store.deliveries.delete(rows)
        if services.clock.now() > deadline:
            raise Busy(0)
    for place in (store.inbox, store.texts, store.digests, store.allowances):
        place.erase(job.user_id, job.stamp)


def _with_no_one_left(services: Services, notifications: list[Notification]) -> list[str]:
    """The ids of those whose every recipient has been erased."""
    recipients = {user for each in notifications for user in each.direct_recipients}
    people = services.store.people.wanted(recipients).now()
    return [
        each.id
        for each in notifications
        if all(user in people and people[user].erased >= each.stamp for user in each.direct_recipients)
    ]
