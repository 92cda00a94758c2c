"""Users: profiles, devices, tokens, the delivery log, export and erasure."""

import re
from contextlib import suppress
from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import USER_TOKEN_PREFIX, allow
from bellpull.api.batches import run_batch_in_bulk
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathId, PathLoggedId, PathUserId
from bellpull.api.request import ApiRequest
from bellpull.domain.errors import Refused
from bellpull.domain.ids import user_key
from bellpull.domain.people.person import Person
from bellpull.domain.terms import Json
from bellpull.domain.timing.clock import rfc3339
from bellpull.schemas.fields import full_address, invalid, parse_user_id
from bellpull.schemas.people import (
    DeviceRequest,
    TokenRequest,
    UserBatch,
    UserEntry,
    UserRequest,
)
from bellpull.schemas.queries import AddressQuery, Cursor, LogQuery
from bellpull.tokens import UserGrant
from bellpull.usecases import privacy, user_batches
from bellpull.usecases.delivery_log import delivery_log
from bellpull.usecases.reply_size import first_that_fit
from bellpull.usecases.users import destinations, people

router = ApiRouter()


@router.operation("GET", "/v1/users", allow("read", "users"), reply="UserPage")
def find_users(request: ApiRequest, query: Annotated[AddressQuery, Query()]) -> Json:
    """The users who have an email address or a phone number"""
    address = query.email or full_address(
        "phone", query.phone or "", request.services.project.default_country
    )
    found, next_cursor = request.services.store.people.with_address(address, query.limit, query.cursor)
    items = first_that_fit(map(people.profile_of, found))
    return {
        "items": items,
        "next": user_key(items[-1]["user_id"]) if len(items) < len(found) else next_cursor,
    }


@router.operation("POST", "/v1/users/batch", allow("users"), reply="BatchResults")
def merge_users(request: ApiRequest, body: UserBatch) -> Json:
    """Create or update up to 1,000 users"""

    def run(taken: list[tuple[int, UserEntry]]) -> list[Json | Exception]:
        return user_batches.merge_users(request.services, [entry for _, entry in taken], body)

    entries: list[Any] = body.users
    results = run_batch_in_bulk(
        request.services, UserEntry, entries, lambda entry: entry.user_id, run, user_batches.USERS_AT_ONCE
    )
    for result, entry in zip(results["items"], entries, strict=True):
        with suppress(ValueError):
            result["user_id"] = parse_user_id(entry.get("user_id") if isinstance(entry, dict) else None)
    return results


@router.operation("GET", "/v1/users/<user_id>", allow("read", "users"), reply="User")
def get_user(request: ApiRequest, user_id: PathLoggedId) -> Json:
    """A profile"""
    return people.profile_of(people.existing(request.services, user_id))


@router.operation(("PUT", "PATCH"), "/v1/users/<user_id>", allow("users"), reply="User")
def write_user(request: ApiRequest, user_id: PathUserId, body: UserRequest) -> Json:
    """Replace a profile (PUT), or merge into it (PATCH)"""
    if body.user_id not in (None, user_id):
        raise invalid("user_id", "differs from the id in the path. Leave it out")
    made: set[str | None] = set()  # the edit may run several times

    def edit(person: Person) -> None:
        made.add(people.set_profile(request.services.project, person, body, merge=request.method == "PATCH"))

    person = people.write(request.services, user_id, edit)
    profile = people.profile_of(person)
    if secret := destinations.secret_to_show(person, made):
        profile["webhook"]["secret"] = secret
    return profile


@router.operation("POST", "/v1/users/<user_id>/webhook/secret", allow("users"), reply="WebhookSecret")
def replace_webhook_secret(request: ApiRequest, user_id: PathUserId) -> Json:
    """Make a new signing secret for a user's `json` webhook. The old one also signs for a day"""
    return {"secret": destinations.replace_secret(request.services, user_id)}


@router.operation("DELETE", "/v1/users/<user_id>", allow("users"), status=204)
def erase_user(request: ApiRequest, user_id: PathLoggedId) -> None:
    """Erase a user"""
    privacy.erase(request.services, user_id)


@router.operation(
    "GET", "/v1/users/<user_id>/devices", allow("read", "users", user_token=True), reply="DevicePage"
)
def list_devices(request: ApiRequest, user_id: PathUserId) -> Json:
    """Devices, the last seen first"""
    person = request.services.store.people.get(user_id)
    return {"items": people.devices_of(person, request.services.clock.now()), "next": None}


@router.operation(
    "POST", "/v1/users/<user_id>/devices", allow("users", user_token=True), status=201, reply="Device"
)
def register_device(request: ApiRequest, user_id: PathUserId, body: DeviceRequest) -> Json:
    """Register a push token or a browser's subscription, and take it from any other user"""
    now = request.services.clock.now()
    people.write(
        request.services, user_id, lambda person: people.add_device(person, body, now), request.caller.stamp
    )
    return people.device_of(people.new_device(body, now), now)


@router.operation(
    "DELETE", "/v1/users/<user_id>/devices/<device_id>", allow("users", user_token=True), status=204
)
def remove_device(request: ApiRequest, user_id: PathUserId, device_id: PathId) -> None:
    """Remove a device"""
    if not re.fullmatch("dev_[0-9a-f]+", device_id):
        raise Refused("unknown_device", "device_id: must be a device's `id`, and not its push token.", 404)
    request.services.store.people.release(device_id, user_id)


@router.operation("POST", "/v1/users/<user_id>/token", allow("users"), reply="UserToken")
def issue_token(request: ApiRequest, user_id: PathUserId, body: TokenRequest) -> Json:
    """A token for that user's own inbox, devices, preferences and opens"""
    clock = request.services.clock
    expires_at = int(clock.now()) + body.expires_in
    grant, tokens = UserGrant(user_id, clock.stamp(), expires_at, tenant=body.tenant), request.services.tokens
    return {
        "token": USER_TOKEN_PREFIX + tokens.user_token(user_id, grant.stamp, expires_at, grant.tenant),
        "expires_at": rfc3339(expires_at),
        "live_url": tokens.live_url(request.services.settings.live_url, grant),
    }


@router.operation("GET", "/v1/users/<user_id>/deliveries", allow("read"), reply="DeliveryPage")
def list_deliveries(request: ApiRequest, user_id: PathLoggedId, query: Annotated[LogQuery, Query()]) -> Json:
    """What this user got, and why not"""
    since = query.since.timestamp() if query.since else None
    return delivery_log(
        request.services,
        request.services.store.people.get(user_id),
        query.limit,
        query.cursor,
        query.category,
        query.channel,
        since,
        tenant=request.tenant(query),
    )


@router.operation("GET", "/v1/users/<user_id>/export", allow("read"), reply="ExportPage")
def export_user(request: ApiRequest, user_id: PathLoggedId, query: Annotated[Cursor, Query()]) -> Json:
    """All that is stored on a user; follow `next` for the rest"""
    return privacy.export(request.services, user_id, query.cursor)
