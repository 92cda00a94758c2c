"""Keeps a user's preferences in step with the unsubscribes of their addresses.

A link in mail to someone with no account unsubscribes the address. That binds any user who has it.
General preferences follow the unsubscribes that hold everywhere. A tenant's follow those in that tenant.
"""

from collections.abc import Iterable

from bellpull.channels.registry import CHANNELS
from bellpull.domain.ids import address_hash
from bellpull.domain.people.person import Person
from bellpull.domain.people.renumbering import current_form
from bellpull.domain.tenants.tenant import short_tenant_id
from bellpull.domain.terms import Channel, Json
from bellpull.schemas.people import PreferencesRequest
from bellpull.services import Services


def lift(services: Services, person: Person, request: PreferencesRequest, tenant: str | None = None) -> None:
    """Ends the unsubscribes from what the request switches on. An unverified address may not be theirs."""
    lift_each(services, [(person, request)], tenant)


def lift_each(
    services: Services, requests: Iterable[tuple[Person, PreferencesRequest]], tenant: str | None = None
) -> None:
    wanted = ((person, request.model_dump(exclude_unset=True)) for person, request in requests)
    for person, category, channel, address in _unsubscribed(services, wanted, tenant):
        if CHANNELS[channel].delivery.is_verified(person):
            hashed = address_hash(current_form(address))
            services.store.suppressions.resubscribe(hashed, category, channel, tenant, by_link=False)


def shown_as_off(services: Services, person: Person, preferences: Json, tenant: str | None = None) -> Json:
    """Sets `enabled` to false where their address has unsubscribed since they switched it on.

    Otherwise a settings screen that writes back what it read would end the unsubscribe.
    """
    for _, category, channel, _ in _unsubscribed(services, [(person, preferences)], tenant):
        preferences["categories"][category][channel]["enabled"] = False
    return preferences


def _unsubscribed(
    services: Services, wanted: Iterable[tuple[Person, Json]], tenant: str | None
) -> list[tuple[Person, str, Channel, str]]:
    """Returns each category and channel that a person's preferences have on and their address has left."""
    switched_on = [
        (person, category, channel, address)
        for person, preferences in wanted
        for category, choices in (preferences.get("categories") or {}).items()
        for channel, choice in (choices or {}).items()
        if choice and choice.get("enabled") and channel in CHANNELS
        if (address := CHANNELS[channel].delivery.suppressible_address_of(person))
    ]
    found = services.store.suppressions.batch_get(address for *_, address in switched_on).fetch()
    return [
        (person, category, channel, address)
        for person, category, channel, address in switched_on
        if address in found
        and (category, channel, tenant and short_tenant_id(tenant))
        in {(each.category, each.channel, each.tenant) for each in found[address].unsubscribes}
    ]
