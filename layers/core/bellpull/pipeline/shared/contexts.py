"""Reads everything that decisions depend on, for many deliveries at once."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bellpull.channels.registry import channel_traits
from bellpull.domain.decisions.context import DeliveryContext, Pause
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.deliveries.digest_outcome import DigestRecord
from bellpull.domain.notification import Notification
from bellpull.domain.people.person import Person
from bellpull.pipeline.shared.reads import Purpose
from bellpull.pipeline.shared.reads.about import AboutReads
from bellpull.pipeline.shared.reads.address_holders import add_address_holders
from bellpull.pipeline.shared.reads.digest_items import add_digest_items
from bellpull.pipeline.shared.reads.earlier_channels import add_earlier_channels
from bellpull.pipeline.shared.reads.provider_health import add_provider_health
from bellpull.pipeline.shared.reads.suppressions import SuppressionReads
from bellpull.pipeline.shared.reads.tenants import TenantReads
from bellpull.services import Services
from bellpull.store.dynamodb.table import BatchGet, fetch_together, spare_keys
from bellpull.store.users.people import absent_person

_NO_PAUSE = Pause()


def holds_keys(notification: Notification) -> bool:
    """Whether it is a digest with an item that has an `about` key."""
    return notification.digest is not None and notification.digest.has_keys


def load_contexts(
    services: Services,
    deliveries: Sequence[Delivery],
    *,
    stored: Iterable[Delivery] = (),
    notifications: Iterable[Notification] = (),
    people: Mapping[str, Person] | None = None,
    purpose: Purpose = "decide",
    also: Sequence[BatchGet[Any, Any]] = (),
) -> list[DeliveryContext]:
    """Returns a context for each delivery whose notification still exists.

    The rows of the deliveries in `stored` are read. `notifications` and `people` are already read.
    For a report, only what shows a withdrawal is read. The reads in `also` are made in the same call.
    """
    store = services.store
    # A caller often creates a user and sends to them straight away, so a single send reads consistently.
    # A broadcast uses eventually consistent reads, at half the price.
    consistent = any(delivery.batch is None for delivery in deliveries)
    known = {notification.id: notification for notification in notifications}
    missing = store.notifications.batch_get({each.notification_id for each in deliveries} - known.keys())
    persons = store.people.batch_get(
        {each.user_id for each in deliveries if people is None}, consistent=consistent
    )
    rows = store.deliveries.batch_get(each.id for each in stored)
    pauses = store.pauses.batch_get({each.category for each in deliveries})
    suppressed = SuppressionReads(services, deliveries, known)
    tenants = TenantReads(services, deliveries)
    first: list[BatchGet[Any, Any]] = [
        suppressed.early,
        *tenants.early,
        missing,
        persons,
        rows,
        pauses,
        *also,
    ]
    about = AboutReads(services, deliveries, spare_keys(*first))
    fetch_together(*first, *about.early)
    known |= missing.found
    people = persons.found if people is None else people

    contexts: dict[str, DeliveryContext] = {}
    for delivery in deliveries:
        if notification := known.get(delivery.notification_id):
            if notification.fallback:
                delivery.fallbacks = notification.fallbacks_after(delivery.channel)
            person = people.get(delivery.user_id) or absent_person(delivery.user_id)
            contexts[delivery.id] = DeliveryContext(
                notification,
                person.overlaid(notification.user) if notification.user else person,
                rows.found.get(delivery.id, delivery),
                services.project.policy(notification.category),
                services.project.rules,
                channel_traits,
                pauses.found.get(notification.category, _NO_PAUSE),
                stored_address=channel_traits(delivery.channel).address_of(person),
            )
    loaded = list(contexts.values())
    for context in loaded:
        context.delivery.tenant, context.delivery.about = (
            context.notification.tenant,
            context.notification.about,
        )
        if context.notification.digest and not context.delivery.as_digest:
            context.delivery.as_digest = DigestRecord(context.notification.digest.bulk)
    tenants.add_to(loaded)
    if purpose == "report":
        about.add_to(loaded)
        add_digest_items(services, [each for each in loaded if holds_keys(each.notification)], known, about)
        return loaded
    unfinished = [each for each in loaded if each.delivery.is_unfinished or each.delivery.is_dead_lettered]
    add_address_holders(services, unfinished)
    # Not all of `known`: a notification from a stream may have been cancelled since.
    digests = [each for each in unfinished if each.notification.digest]
    add_digest_items(services, digests, missing.found, about)
    unsent = unfinished + [each for each in loaded if each.delivery.awaits_digest]
    in_digests = [each for each in loaded if each.delivery.waits_for_digest]
    about.add_to(unfinished + in_digests, just_accepted=purpose == "route_accepted")
    add_earlier_channels(services, [each for each in unsent if each.fallback_after is not None])
    add_provider_health(services, unfinished)
    suppressed.add_to(unfinished, consistent=consistent, purpose=purpose)
    return loaded
