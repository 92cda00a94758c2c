"""One-click unsubscribe (RFC 8058). Mail scanners follow every link, so only a POST changes anything."""

from aws_lambda_powertools.event_handler import Response

from bellpull.api.operations import ApiRouter
from bellpull.api.pages.html import form_fields
from bellpull.api.pages.link_owner import LinkOwner, link_owner, linked_tenant
from bellpull.api.pages.recipient import RecipientPageRenderer, mask_address
from bellpull.api.params import PathToken
from bellpull.api.request import ApiRequest
from bellpull.channels.registry import CHANNELS
from bellpull.services import Services
from bellpull.store.users.suppressions import SuppressedAddress
from bellpull.tokens import AddressUnsubscribe, Unsubscribe
from bellpull.usecases.preferences import unsubscribes

router = ApiRouter()


class _UserSubscription:
    """One category on one channel, in a user's preferences."""

    def __init__(self, services: Services, link: Unsubscribe, owner: LinkOwner) -> None:
        self._services, self._owner, self.link = services, owner, link
        person, traits = owner.person, CHANNELS[link.channel].delivery
        category, channel, membership = link.category, link.channel, owner.layers.membership
        self.locales, self.tenant = owner.locales, owner.layers.tenant
        self.is_off = owner.enabled(category, channel) is False
        self.is_off_everywhere = owner.is_off_everywhere(category, channel)
        in_tenant = membership.categories.get(category, {}).get(channel) if membership else None
        is_off_in_tenant = in_tenant is not None and in_tenant.enabled is False
        self.can_undo = is_off_in_tenant or not owner.is_locked(category, channel)
        channel_is_on = all(each.channels.get(channel, True) for each in (person, membership) if each)
        self.obstacle = owner.obstacle(channel) or (None if channel_is_on else "channel_off")
        self.address = mask_address(traits.suppressible_address_of(person))
        # Reuse this link's issue time, so that erasure or leaving the tenant revokes both links.
        self.preferences_url = services.tokens.preferences_url(
            link.user_id, link.stamp, link.inline, link.tenant
        )

    def switch_off(self, *, everywhere: bool) -> None:
        unsubscribes.unsubscribe(self._services, self.link, everywhere=everywhere)

    def undo(self) -> None:
        unsubscribes.resubscribe(self._services, self.link)
        self._owner.resubscribe_addresses(self._services, [(self.link.category, self.link.channel)])


class _AddressSubscription:
    """One category at an address that is not the user's own. The page shows nothing of the user."""

    address = preferences_url = None

    def __init__(self, services: Services, link: AddressUnsubscribe) -> None:
        self._services, self.link = services, link
        found = services.store.suppressions.by_hash([link.address_hash])
        entry = found.get(link.address_hash, SuppressedAddress())
        opt_out = entry.opt_out(link.category, link.channel, link.tenant)
        self.locales, self.tenant = (link.locale,), linked_tenant(services, link.tenant)
        self.is_off, self.is_off_everywhere = opt_out is not None, opt_out == "everywhere"
        self.can_undo = not link.tenant or bool(entry.made_through(link.tenant, link.category, link.channel))
        self.obstacle = entry.newest_block

    def switch_off(self, *, everywhere: bool) -> None:
        unsubscribes.unsubscribe_address(self._services, self.link, everywhere=everywhere)

    def undo(self) -> None:
        link = self.link
        self._services.store.suppressions.resubscribe(
            link.address_hash, link.category, link.channel, link.tenant
        )


_Subscription = _UserSubscription | _AddressSubscription


@router.page("GET", "/unsubscribe/<token>")
def ask(request: ApiRequest, token: PathToken) -> Response[str]:
    """Ask the recipient to confirm, or show that they are unsubscribed."""
    subscription = _subscription(request.services, token)
    if subscription is None:
        return RecipientPageRenderer(request).bad_link()
    state = "done" if subscription.is_off else "undone" if "undone" in request.query else "asking"
    return _page(request, subscription, state)


@router.page("POST", "/unsubscribe/<token>")
def confirm(request: ApiRequest, token: PathToken) -> Response[str]:
    """Turn off the link's category on its channel. Only the page's Undo turns it on again."""
    subscription = _subscription(request.services, token)
    if subscription is None:
        return RecipientPageRenderer(request).bad_link()
    fields = form_fields(request.body)
    undo = fields.get("undo") == "1"
    everywhere = fields.get("everywhere") == "1"
    if not _is_always_on(request, subscription):
        if undo:
            subscription.undo()
        else:
            subscription.switch_off(everywhere=everywhere)
    # A browser cannot go Back to the reply to a POST. A mail provider must get no redirect (RFC 8058).
    if undo or everywhere or "from_page" in fields:
        return RecipientPageRenderer(request, subscription.locales).redirect("undone" if undo else None)
    if subscription.tenant:  # what its Undo can do depends on what is stored now
        subscription = _subscription(request.services, token) or subscription
    return _page(request, subscription, "done")


def _subscription(services: Services, token: str) -> _Subscription | None:
    link = services.tokens.read_unsubscribe(token)
    if isinstance(link, AddressUnsubscribe):
        return _AddressSubscription(services, link)
    owner = link_owner(services, link)
    return _UserSubscription(services, link, owner) if link and owner else None


def _is_always_on(request: ApiRequest, subscription: _Subscription) -> bool:
    """Return whether the category can no longer be refused. A removed one may return, so it can be left."""
    policy = request.services.project.policies.get(subscription.link.category)
    return policy is not None and policy.is_mandatory


def _page(request: ApiRequest, subscription: _Subscription, state: str) -> Response[str]:
    view = RecipientPageRenderer(request, subscription.locales)
    return view.page(
        "unsubscribe.html",
        state="always" if _is_always_on(request, subscription) else state,
        category=view.category_title(subscription.link.category),
        channel=subscription.link.channel,
        address=subscription.address,
        obstacle=subscription.obstacle,
        preferences_url=subscription.preferences_url,
        tenant=subscription.tenant,
        everywhere=subscription.is_off_everywhere
        or (
            state != "done"
            and unsubscribes.is_left_everywhere(request.services.project, subscription.link.category)
        ),
        can_undo=subscription.can_undo,
    )
