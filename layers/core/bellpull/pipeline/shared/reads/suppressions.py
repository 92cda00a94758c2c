"""Reads what the suppression list says about the addresses of many deliveries."""

from collections.abc import Iterable, Mapping

from bellpull.channels.registry import channel_traits
from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.decide import decide
from bellpull.domain.decisions.preferences import OptOutScope
from bellpull.domain.decisions.verdicts import Send
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.notification import Notification
from bellpull.pipeline.shared.limits import has_limits
from bellpull.pipeline.shared.reads import Purpose
from bellpull.services import Services
from bellpull.store.users.suppressions import SuppressedAddress

# Seconds. The sender keeps its own reads as long again, so a change takes effect within five.
_ROUTERS_READ_HOLDS_FOR = 2


class SuppressionReads:
    """An address that can be blocked is read for every decision. Any other, such as a Slack id, can only have
    unsubscribed, and is read only where a request gives it.

    A message that goes straight out is read once: by the router, or in a broadcast by the sender.
    """

    def __init__(
        self, services: Services, deliveries: Iterable[Delivery], known: Mapping[str, Notification]
    ) -> None:
        self._suppressions = services.store.suppressions
        self._now = services.clock.now()
        self._early_addresses = {
            address
            for each in deliveries
            if (notification := known.get(each.notification_id))
            and not (traits := channel_traits(each.channel)).suppressible
            and (address := (notification.user or {}).get(traits.address_field or ""))
        }
        self._early = self._suppressions.batch_get(self._early_addresses)
        self.early = self._early.entries  # for the caller to fetch

    def add_to(self, contexts: Iterable[DeliveryContext], *, consistent: bool, purpose: Purpose) -> None:
        """The contexts must have everything else that a decision needs."""
        addressed = [(each, address) for each in contexts if (address := each.address)]
        wanted = {
            address
            for each, address in addressed
            if _needs_read(each)
            and not (purpose == "from_lane" and _is_just_routed(each, self._now))
            and not (purpose == "fan_out" and _goes_straight_to_lane(each, self._now))
        }
        wanted |= {copy for each, _ in addressed for copy in each.email_options.copies}
        unread = wanted - self._early_addresses
        found = self._early.found | self._suppressions.batch_get(unread, consistent=consistent).fetch()
        for context, address in addressed:
            for copy in context.email_options.copies:
                if copy in found and (reason := _why_suppressed(found[copy], context)):
                    context.suppressed_copies[copy] = reason
            if entry := found.get(address):
                context.blocks = tuple(entry.blocks) if context.channel.suppressible else ()
                context.address_unsubscribed = _opt_out(entry, context)


def _opt_out(entry: SuppressedAddress, context: DeliveryContext) -> OptOutScope | None:
    return entry.opt_out(context.delivery.category, context.delivery.channel, context.notification.tenant)


def _why_suppressed(entry: SuppressedAddress, context: DeliveryContext) -> str | None:
    unsubscribed = _opt_out(entry, context)
    return next(iter(entry.blocks), "opted_out" if unsubscribed and not context.is_mandatory else None)


def _needs_read(context: DeliveryContext) -> bool:
    return context.channel.suppressible or context.inline_address is not None


def _goes_straight_to_lane(context: DeliveryContext, now: float) -> bool:
    """Whether a blocked address would take no slot under a cap, join no digest, and delay no fallback."""
    is_plain = not (has_limits(context.policy) or context.notification.fallback)
    return is_plain and context.delivery.state is None and isinstance(decide(context, now), Send)


def _is_just_routed(context: DeliveryContext, now: float) -> bool:
    """Whether the router has just let it pass, to this same address."""
    delivery = context.delivery
    is_untried = delivery.status == "queued" and not delivery.provider
    is_recent = now - (delivery.sendable_since or 0) < _ROUTERS_READ_HOLDS_FOR
    return is_untried and is_recent and [each.to for each in delivery.targets] == [context.address]
