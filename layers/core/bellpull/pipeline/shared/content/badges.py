"""Turns `badge = "unread"` into the number of unread items in each person's inbox."""

from collections.abc import Sequence
from dataclasses import replace

from bellpull.channels.registry import channel_traits
from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.decide import decide
from bellpull.domain.decisions.verdicts import Send
from bellpull.domain.deliveries.content import UNREAD_BADGE
from bellpull.domain.deliveries.delivery import Delivery, delivery_id
from bellpull.pipeline.shared.content.compose import RenderedMessage
from bellpull.pipeline.shared.contexts import load_contexts
from bellpull.services import Services
from bellpull.store.dynamodb.table import fetch_together
from bellpull.store.inbox.items import item_id
from bellpull.store.inbox.view import BADGE_STOPS_AT


def needs_unread_count(rendered: RenderedMessage) -> bool:
    return rendered.content.get("badge") == UNREAD_BADGE


def with_badge(rendered: RenderedMessage, count: int) -> RenderedMessage:
    """Returns a copy, because a broadcast's recipients share one rendered message."""
    badge = {"badge": count}
    return replace(rendered, content=rendered.content | badge, shown=rendered.shown | badge, packed=None)


def unread_counts(services: Services, contexts: Sequence[DeliveryContext]) -> list[int]:
    """Returns each person's count, with the notification's own inbox item even if it is not stored yet.

    A broadcast or a scheduled send reaches each channel through a job of its own, in any order.
    """
    if not contexts:
        return []
    inbox, expected = services.store.inbox, _expecting_an_item(services, contexts)
    marks = inbox.marks({each.person.id for each in contexts}).fetch()

    def count(context: DeliveryContext) -> int:
        person = context.person
        return inbox.view(person.id, None, marks.get(person.id), person.erased).count_unread().number

    counts = services.aws.each(count, contexts)
    # Looked for after counting, so an item that is missing now was certainly not counted.
    items = {
        place: inbox.find(each.person.id, item_id(each.notification))
        for place, each in enumerate(contexts)
        if (each.person.id, each.notification.id) in expected
    }
    if items:
        fetch_together(*items.values())
    for place, item in items.items():
        counts[place] = count(contexts[place]) if item.found else min(counts[place] + 1, BADGE_STOPS_AT)
    return counts


def _expecting_an_item(services: Services, contexts: Sequence[DeliveryContext]) -> set[tuple[str, str]]:
    """Returns (user id, notification id) where the router has yet to record an inbox item that is due."""
    deliveries = [
        Delivery(
            row.user_id,
            row.notification_id,
            row.stamp,
            channel,
            row.category,
            batch=row.batch,
            id=delivery_id(row.user_id, row.stamp, row.notification_id, channel),
        )
        for row, notification in ((each.delivery, each.notification) for each in contexts)
        for channel in notification.channels
        if not channel_traits(channel).has_provider
    ]
    if not deliveries:
        return set()
    loaded = load_contexts(
        services,
        deliveries,
        stored=deliveries,
        notifications=[each.notification for each in contexts],
        people={each.person.id: each.person for each in contexts},
    )
    now = services.clock.now()
    return {
        (each.person.id, each.notification.id)
        for each in loaded
        if each.delivery.awaits_decision(now) and isinstance(decide(each, now), Send)
    }
