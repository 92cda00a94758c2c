"""A user's mutes."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathAboutKey, PathUserId
from bellpull.api.request import ApiRequest
from bellpull.domain.terms import Json
from bellpull.schemas.about import MuteQuery, MuteRequest
from bellpull.schemas.queries import TenantQuery
from bellpull.usecases.users import mutes

router = ApiRouter()

_READ = allow("read", "users", user_token=True, tenant_token=True)
_WRITE = allow("users", user_token=True, tenant_token=True)


@router.operation("GET", "/v1/users/<user_id>/mutes", _READ, reply="MutePage")
def list_mutes(request: ApiRequest, user_id: PathUserId, query: Annotated[MuteQuery, Query()]) -> Json:
    """The keys that a user has muted, in one tenant or outside all"""
    return mutes.list_mutes(request.services, user_id, request.tenant(query), query.limit, query.cursor)


@router.operation("PUT", "/v1/users/<user_id>/mutes/<key>", _WRITE, reply="Mute")
def mute(
    request: ApiRequest,
    user_id: PathUserId,
    key: PathAboutKey,
    query: Annotated[TenantQuery, Query()],
    body: MuteRequest,
) -> Json:
    """Send a user nothing about a key, for good or until a time"""
    until = body.until.timestamp() if body.until else None
    return mutes.mute(request.services, user_id, request.tenant(query), key, until)


@router.operation("DELETE", "/v1/users/<user_id>/mutes/<key>", _WRITE, status=204)
def unmute(
    request: ApiRequest, user_id: PathUserId, key: PathAboutKey, query: Annotated[TenantQuery, Query()]
) -> None:
    """Lift a mute"""
    mutes.unmute(request.services, user_id, request.tenant(query), key)
