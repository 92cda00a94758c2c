"""Reads the cancels and the mutes of deliveries' `about` keys."""

from collections.abc import Sequence

from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.services import Services
from bellpull.store.dynamodb.table import fetch_together


class AboutReads:
    """`early` is fetched together with the people, as far as `room` keys allow, so it costs no call.

    A full batch has no room. `add_to` then reads only what can matter, which is usually nothing.
    No key is read twice.
    """

    def __init__(self, services: Services, deliveries: Sequence[Delivery], room: int) -> None:
        self._store = services.store
        cancels = {(each.tenant, key) for each in deliveries for key in each.about}
        mutes = {(each.user_id, each.tenant, key) for each in deliveries for key in each.about}
        self._asked_cancels = cancels if len(cancels) <= room else set()
        self._asked_mutes = mutes if len(mutes) <= room - len(self._asked_cancels) else set()
        self._cancels = self._store.key_cancels.batch_get(self._asked_cancels)
        self._mutes = self._store.mutes.batch_get(self._asked_mutes)
        self.early = (self._cancels, self._mutes)

    def add_to(self, contexts: Sequence[DeliveryContext], *, just_accepted: bool = False) -> None:
        """With `just_accepted`, a cancel is left for the sender to find, if it would take another call."""
        contexts = [each for each in contexts if each.notification.about]
        if not contexts:
            return
        wanted_cancels = {
            (each.notification.tenant, key)
            for each in contexts
            if not (just_accepted and each.channel.has_provider)
            for key in each.notification.about
        }
        wanted_mutes = {
            (each.person.id, each.notification.tenant, key)
            for each in contexts
            if each.person.mute_count != 0 and not each.is_mandatory
            for key in each.notification.about
        }
        cancels = self._store.key_cancels.batch_get(wanted_cancels - self._asked_cancels)
        mutes = self._store.mutes.batch_get(wanted_mutes - self._asked_mutes)
        fetch_together(cancels, mutes)
        self._asked_cancels |= wanted_cancels
        self._asked_mutes |= wanted_mutes
        self._cancels.found |= cancels.found
        self._mutes.found |= mutes.found
        for context in contexts:
            user, tenant, about = context.person.id, context.notification.tenant, context.notification.about
            context.cancels = tuple(filter(None, (self._cancels.found.get((tenant, key)) for key in about)))
            context.mutes = tuple(filter(None, (self._mutes.found.get((user, tenant, key)) for key in about)))
