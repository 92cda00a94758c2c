"""A user's inbox."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathId, PathUserId
from bellpull.api.request import ApiRequest
from bellpull.domain.terms import Json
from bellpull.domain.timing.spans import HOUR
from bellpull.schemas.inbox import BadgeQuery, InboxQuery, ReadAll
from bellpull.schemas.queries import TenantQuery
from bellpull.tokens import UserGrant
from bellpull.usecases import inbox

router = ApiRouter()

_READ = allow("read", "users", user_token=True, tenant_token=True, route_checks_erasure=True)
_CHANGE = allow("users", user_token=True, tenant_token=True, route_checks_erasure=True)
_ITEM = "/v1/users/<user_id>/inbox/<item_id>"

InTenant = Annotated[TenantQuery, Query()]


def _reach(request: ApiRequest, user_id: str, query: TenantQuery) -> inbox.InboxReach:
    return inbox.InboxReach(user_id, request.tenant(query), request.caller.stamp, request.caller.tenant)


@router.operation("GET", "/v1/users/<user_id>/inbox/unread", _READ, reply="Badge")
def get_badge(request: ApiRequest, user_id: PathUserId, query: Annotated[BadgeQuery, Query()]) -> Json:
    """The unread badge"""
    reach = _reach(request, user_id, query)
    return inbox.badge(request.services, reach, archived=query.archived, category=query.category)


@router.operation("GET", "/v1/users/<user_id>/inbox", _READ, reply="InboxPage")
def list_inbox(request: ApiRequest, user_id: PathUserId, query: Annotated[InboxQuery, Query()]) -> Json:
    """The inbox, newest first"""
    return inbox.items(
        request.services,
        _reach(request, user_id, query),
        query.limit,
        query.cursor,
        unread=query.unread,
        archived=query.archived,
        category=query.category,
    )


@router.operation(
    "GET",
    "/v1/users/<user_id>/inbox/live",
    allow("users", user_token=True, tenant_token=True),
    reply="LiveAddress",
)
def get_live_url(request: ApiRequest, user_id: PathUserId, query: InTenant) -> Json:
    """The WebSocket that says when the inbox changes. It ends with the token, or for a key after an hour"""
    services, caller, tenant = request.services, request.caller, request.tenant(query)
    expires_at = caller.expires_at or int(services.clock.now()) + HOUR
    # Leaving a tenant ends its older tickets, but not a general token, which therefore gets a newer one.
    stamp = caller.stamp if tenant == caller.tenant else None
    grant = UserGrant(user_id, stamp or services.clock.stamp(), expires_at, tenant=tenant)
    return {"live_url": services.tokens.live_url(services.settings.live_url, grant)}


@router.operation("POST", f"{_ITEM}/read", _CHANGE, reply="InboxItem")
def read_item(request: ApiRequest, user_id: PathUserId, item_id: PathId, query: InTenant) -> Json:
    """Mark one item read"""
    return inbox.mark(request.services, _reach(request, user_id, query), item_id, read=True)


@router.operation("POST", f"{_ITEM}/unread", _CHANGE, reply="InboxItem")
def unread_item(request: ApiRequest, user_id: PathUserId, item_id: PathId, query: InTenant) -> Json:
    """Mark one item unread"""
    return inbox.mark(request.services, _reach(request, user_id, query), item_id, read=False)


@router.operation("POST", f"{_ITEM}/archive", _CHANGE, reply="InboxItem")
def archive_item(request: ApiRequest, user_id: PathUserId, item_id: PathId, query: InTenant) -> Json:
    """Move one item to the archive"""
    return inbox.move(request.services, _reach(request, user_id, query), item_id, archived=True)


@router.operation("POST", f"{_ITEM}/unarchive", _CHANGE, reply="InboxItem")
def unarchive_item(request: ApiRequest, user_id: PathUserId, item_id: PathId, query: InTenant) -> Json:
    """Move one item back to its place in the inbox"""
    return inbox.move(request.services, _reach(request, user_id, query), item_id, archived=False)


@router.operation("POST", "/v1/users/<user_id>/inbox/read-all", _CHANGE, reply="Badge")
def read_all(request: ApiRequest, user_id: PathUserId, body: ReadAll, query: InTenant) -> Json:
    """Mark every item read, or those that had arrived by a given one"""
    return inbox.read_all(request.services, _reach(request, user_id, query), body.through)
