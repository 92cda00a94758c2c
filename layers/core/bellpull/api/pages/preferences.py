"""The hosted preference page."""

import json
from typing import Any

from aws_lambda_powertools.event_handler import Response

from bellpull.api.operations import ApiRouter
from bellpull.api.pages import preference_form as form
from bellpull.api.pages.html import form_fields
from bellpull.api.pages.link_owner import LinkOwner, link_owner
from bellpull.api.pages.mute_list import mute_list, mute_position
from bellpull.api.pages.recipient import RecipientPageRenderer, mask_address
from bellpull.api.pages.zone_options import zone_options
from bellpull.api.params import PathToken
from bellpull.api.request import ApiRequest, check_size
from bellpull.usecases.preferences.link_settings import save_settings, switched
from bellpull.usecases.preferences.unsubscribes import is_left_everywhere
from bellpull.usecases.users.mutes import unmute

router = ApiRouter()


@router.page("GET", "/preferences/<token>")
def show(request: ApiRequest, token: PathToken) -> Response[str]:
    """Show a recipient's preference page."""
    owner = link_owner(request.services, request.services.tokens.read_preferences(token))
    if owner is None:
        return RecipientPageRenderer(request).bad_link()
    return _page(request, owner, 200, saved="saved" in request.query, unmuted="unmuted" in request.query)


@router.page("POST", "/preferences/<token>")
def save(request: ApiRequest, token: PathToken) -> Response[str]:
    """Save what the recipient changed. After an unmute or a change of language, show it unsaved."""
    services = request.services
    owner = link_owner(services, services.tokens.read_preferences(token))
    if owner is None:
        return RecipientPageRenderer(request).bad_link()
    fields = form_fields(check_size(request.body))
    view, unmuted = RecipientPageRenderer(request, owner.locales), "unmute" in fields
    if unmuted:
        unmute(services, owner.link.user_id, owner.link.tenant, fields["unmute"])
        if "shown" not in fields:  # the script sends the settings too, if they have been edited
            return view.redirect("unmuted", mute_position(request), fragment="#mutes")
    try:
        shown = dict(json.loads(fields["shown"]))
    except (KeyError, TypeError, ValueError, RecursionError):
        # Browsers omit unchecked boxes, so without `shown` a truncated form would turn everything off.
        return _page(request, owner, 400, stale=True)
    stored = form.values_of(services.project, owner)
    changed = form.changes(stored, shown, fields)
    if unmuted or ("translate" in fields and changed):
        return _page(request, owner, 200, values=stored | changed, unsaved=bool(changed), unmuted=unmuted)
    if "translate" in fields:
        return view.redirect()
    try:
        patch = form.patch_for(owner, stored, changed)
    except form.InvalidForm as invalid:
        return _page(request, owner, 422, values=stored | changed, errors=invalid.errors)
    if changed:
        save_settings(services, owner.link, owner.person, patch)
        owner.resubscribe_addresses(services, switched(patch, on=True))
    chosen = patch.locale and services.catalogues.match(patch.locale)
    return view.redirect("saved", {"lang": chosen} if chosen else None)


def _page(request: ApiRequest, owner: LinkOwner, status: int, **outcome: Any) -> Response[str]:
    project, view = request.services.project, RecipientPageRenderer(request, owner.locales)
    stored, channels = form.values_of(project, owner), form.listed_channels(project, owner)
    policies = {policy.category: policy for policy in form.listed_categories(project, owner)}
    defaults = {"values": stored, "errors": {}} | dict.fromkeys(
        ("saved", "unsaved", "stale", "unmuted"), False
    )
    return view.page(
        "preferences.html",
        status,
        **defaults | outcome,
        tenant=owner.layers.tenant,
        left_everywhere={name for name in policies if is_left_everywhere(project, name)},
        has_locks=any(map(owner.is_channel_locked, channels))
        or any(owner.is_locked(name, each) for name in policies for each in channels),
        mutes=mute_list(request, owner, view.language, stored["time_zone"]),
        shown=json.dumps(stored, separators=(",", ":")),
        address=mask_address(owner.person.email or owner.person.phone),
        categories=[
            (name, view.category_title(name), policy, form.category_channels(project, owner, name))
            for name, policy in policies.items()
        ],
        channels=channels,
        obstacles={channel: cause for channel in channels if (cause := owner.obstacle(channel))},
        digests=form.digest_options(project, stored),
        locales=request.services.catalogues.names_in(view.language, stored["locale"]),
        zones=zone_options(view.language, stored["time_zone"]),
    )
