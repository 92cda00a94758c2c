"""Tenants: their settings, and people who leave them."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathTenant, PathUserId
from bellpull.api.request import ApiRequest
from bellpull.domain.terms import Json
from bellpull.schemas.fields import invalid
from bellpull.schemas.queries import TenantPaging
from bellpull.schemas.tenants import TenantRequest
from bellpull.usecases import tenants

router = ApiRouter()


@router.operation("GET", "/v1/tenants", allow("read", "users"), reply="TenantPage")
def list_tenants(request: ApiRequest, query: Annotated[TenantPaging, Query()]) -> Json:
    """The tenants that have been created"""
    return tenants.list_tenants(request.services, query.limit, query.cursor)


@router.operation("GET", "/v1/tenants/<tenant_id>", allow("read", "users"), reply="Tenant")
def get_tenant(request: ApiRequest, tenant_id: PathTenant) -> Json:
    """A tenant's settings"""
    return tenants.get_tenant(request.services, tenant_id)


@router.operation(("PUT", "PATCH"), "/v1/tenants/<tenant_id>", allow("users"), reply="Tenant")
def write_tenant(request: ApiRequest, tenant_id: PathTenant, body: TenantRequest) -> Json:
    """Replace a tenant's settings (PUT), or merge into them (PATCH)"""
    if body.id not in (None, tenant_id):
        raise invalid("id", "differs from the id in the path. Leave it out")
    return tenants.write_tenant(request.services, tenant_id, body, merge=request.method == "PATCH")


@router.operation("DELETE", "/v1/tenants/<tenant_id>", allow("users"), status=204)
def delete_tenant(request: ApiRequest, tenant_id: PathTenant) -> None:
    """Delete a tenant's settings. Users' choices and messages there are kept"""
    request.services.store.tenants.delete(tenant_id)


@router.operation("DELETE", "/v1/tenants/<tenant_id>/users/<user_id>", allow("users"), status=204)
def leave_tenant(request: ApiRequest, tenant_id: PathTenant, user_id: PathUserId) -> None:
    """Record that a user has left: their messages, inbox items, tokens and links there end"""
    tenants.leave(request.services, user_id, tenant_id)


@router.operation("PUT", "/v1/tenants/<tenant_id>/users/<user_id>", allow("users"), status=204)
def rejoin_tenant(request: ApiRequest, tenant_id: PathTenant, user_id: PathUserId) -> None:
    """Let the tenant's broadcasts reach a user who had left"""
    tenants.rejoin(request.services, user_id, tenant_id)
