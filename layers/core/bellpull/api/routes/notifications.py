"""Notifications that were already accepted: status, cancelling, rollout and opens."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow, forbidden_to_token
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathId
from bellpull.api.request import ApiRequest
from bellpull.pipeline.track import receipts
from bellpull.schemas.about import CancelByKey
from bellpull.schemas.fields import invalid
from bellpull.schemas.queries import Paging, TenantQuery
from bellpull.schemas.sending import Cancel, Opened, Widen
from bellpull.usecases import controls, failures, reports

router = ApiRouter()


@router.operation("GET", "/v1/notifications/<notification_id>", allow("read"), reply="NotificationReport")
def get_notification(request: ApiRequest, notification_id: PathId) -> dict[str, Any]:
    """A notification's status, with its deliveries or their counts"""
    return reports.notification_report(request.services, notification_id)


@router.operation("GET", "/v1/notifications/<notification_id>/failures", allow("read"), reply="FailurePage")
def list_failures(
    request: ApiRequest, notification_id: PathId, query: Annotated[Paging, Query()]
) -> dict[str, Any]:
    """Whom it failed to reach, and why"""
    return failures.failures(request.services, notification_id, query.limit, query.cursor)


@router.operation(
    "POST",
    "/v1/notifications/<notification_id>/cancel",
    allow("send", "broadcast"),
    reply="NotificationReport",
)
def cancel(request: ApiRequest, notification_id: PathId, body: Cancel) -> dict[str, Any]:
    """Stop all of a notification that has not reached a provider"""
    report = controls.cancel(request.services, notification_id, body.retract)
    if {"read", "admin"}.isdisjoint(request.caller.scopes):
        report.pop("deliveries", None)  # addresses and message text need the read scope
    return report


@router.operation("POST", "/v1/notifications/cancel", allow("send", "broadcast"), reply="CancelledByKey")
def cancel_by_key(
    request: ApiRequest, query: Annotated[TenantQuery, Query()], body: CancelByKey
) -> dict[str, Any]:
    """Stop all that was accepted with an `about` key until now, and has not reached a provider"""
    tenant = request.tenant(query) or body.tenant
    if body.tenant not in (None, tenant):
        raise invalid("tenant", "differs between the query and the body. Give it once")
    broadcasts = not {"broadcast", "admin"}.isdisjoint(request.caller.scopes)
    return controls.cancel_by_key(request.services, tenant, body.about, broadcasts=broadcasts)


@router.operation(
    "POST", "/v1/notifications/<notification_id>/rollout", allow("broadcast"), reply="NotificationReport"
)
def widen(request: ApiRequest, notification_id: PathId, body: Widen) -> dict[str, Any]:
    """Widen a staged broadcast"""
    return controls.widen(request.services, notification_id, body.percent)


@router.operation(
    "POST",
    "/v1/notifications/<notification_id>/opened",
    allow("send", "users", user_token=True, tenant_token=True),
    reply="OpenNoted",
)
def opened(
    request: ApiRequest, notification_id: PathId, query: Annotated[TenantQuery, Query()], body: Opened
) -> dict[str, Any]:
    """Report that a user opened it"""
    token_user_id = request.caller.user_id
    user_id = body.user_id or token_user_id
    if user_id is None:
        raise invalid("user_id", "is required")
    if token_user_id not in (None, user_id):
        raise forbidden_to_token()
    return receipts.opened(request.services, notification_id, user_id, body.channel, request.tenant(query))


@router.operation("GET", "/v1/broadcasts", allow("read", "broadcast"), reply="BroadcastPage")
def list_broadcasts(request: ApiRequest, query: Annotated[Paging, Query()]) -> dict[str, Any]:
    """Recent broadcasts, with their progress"""
    return reports.broadcasts(request.services, query.limit, query.cursor)
