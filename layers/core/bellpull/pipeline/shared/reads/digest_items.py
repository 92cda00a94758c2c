"""Reads a digest's items, and finds those that must be left out."""

from dataclasses import replace

from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.decide import withdrawn_or_muted
from bellpull.domain.decisions.verdicts import (
    ALREADY_OPENED,
    CANCELLED,
    EXPIRED,
    SUPERSEDED,
    Stop,
)
from bellpull.domain.deliveries.digest_outcome import DigestRecord
from bellpull.domain.notification import DIGEST_ITEMS_SHOWN, Notification
from bellpull.pipeline.shared.reads.about import AboutReads
from bellpull.pipeline.shared.reads.earlier_channels import add_earlier_channels
from bellpull.services import Services


def add_digest_items(
    services: Services, contexts: list[DeliveryContext], known: dict[str, Notification], about: AboutReads
) -> None:
    """The items are read each time, so that one that is cancelled or replaced meanwhile is left out.

    `known` and `about` hold what has just been read for these contexts.
    """
    digests = [(each, each.notification.digest) for each in contexts if each.notification.digest]
    item_ids = {item for _, digest in digests for item in digest.items}
    newest = known | services.store.notifications.batch_get(item_ids - known.keys()).fetch()
    for context, digest in digests:
        delivery, withdrawn = context.delivery, set(digest.withdrawn)
        in_order: list[str] = []
        for page in services.store.digests.item_pages(delivery.user_id, context.notification.id, digest):
            in_order += page
            ids = [item for item in page if item not in withdrawn]
            found = newest | services.store.notifications.batch_get(set(ids) - newest.keys()).fetch()
            items = [found[item] for item in ids if item in found and not found[item].cancelled]
            context.left_out |= dict.fromkeys(set(ids) - {item.id for item in items}, CANCELLED)
            context.left_out |= _overtaken(services, context, items, about)
            context.items[:0] = [item for item in items if item.id not in context.left_out]
            del context.items[:-DIGEST_ITEMS_SHOWN]
            # An older item may be muted or cancelled by key, which nothing records on the digest.
            if len(context.items) >= DIGEST_ITEMS_SHOWN and not digest.has_keys:
                break
        context.count = digest.count - len(withdrawn) - len(context.left_out) if context.items else 0
        if delivery.status != "sending" and not delivery.lost_replies:  # else it may have gone as it was
            # This is stored with the row's next write, so it is known later what the message held.
            stops = enumerate(map(context.left_out.get, in_order))
            reasons = {position: stop.reason for position, stop in stops if stop}
            delivery.as_digest = DigestRecord.leaving_out(reasons, bulk=digest.bulk)


def _overtaken(
    services: Services, digest: DeliveryContext, items: list[Notification], about: AboutReads
) -> dict[str, Stop]:
    """Returns the items that were withdrawn, muted, answered or replaced, or that have expired."""
    events = [replace(digest, notification=item, items=[]) for item in items]
    add_earlier_channels(services, [each for each in events if each.fallback_after is not None])
    stops = {each.notification.id: ALREADY_OPENED for each in events if each.was_opened_elsewhere}
    stops |= {each.notification.id: Stop("suppressed", why) for each in events if (why := each.refused_since)}
    stops |= {item.id: EXPIRED for item in items if item.secrets_dropped}
    about.add_to(events)
    now = services.clock.now()
    unwanted = {each.notification.id: stop for each in events if (stop := withdrawn_or_muted(each, now))}
    items = [item for item in items if item.id not in unwanted]  # they replace no other item
    if keys := replace(digest, items=[*items, *digest.items]).collapse_keys:
        sent = services.store.collapse_keys.newest_ages(digest.delivery, set(keys))
        for event in events:
            key = event.notification.collapse_key
            if (
                key
                and event.notification.id not in unwanted
                and event.recency < max(keys[key], sent.get(key, (0, 0)))
            ):
                stops[event.notification.id] = SUPERSEDED
    return stops | unwanted
