"""A user's preferences: in general, in one tenant, and those in force."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathUserId
from bellpull.api.request import ApiRequest
from bellpull.domain.errors import Refused
from bellpull.domain.terms import Json
from bellpull.schemas.fields import invalid
from bellpull.schemas.people import ChoicesRequest, PreferencesRequest
from bellpull.schemas.queries import TenantQuery
from bellpull.usecases.preferences import address_opt_outs
from bellpull.usecases.preferences.effective import effective_preferences
from bellpull.usecases.users import choices, memberships, people

router = ApiRouter()

_MAY_READ = allow("read", "users", user_token=True, tenant_token=True)
_MAY_WRITE = allow("users", user_token=True, tenant_token=True)
# These are the same in every tenant. A tenant's reply has them as null, so that it can be PUT back.
_GENERAL_ONLY = dict.fromkeys(
    name for name in PreferencesRequest.model_fields if name not in ChoicesRequest.model_fields
)


@router.operation("GET", "/v1/users/<user_id>/preferences", _MAY_READ, reply="Preferences")
def get_preferences(request: ApiRequest, user_id: PathUserId, query: Annotated[TenantQuery, Query()]) -> Json:
    """Preferences, in general or in one tenant. They are empty for a user who has set none"""
    project, tenant = request.services.project, request.tenant(query)
    person, membership = memberships.read_member(request.services, user_id, tenant)
    if membership:
        stored = _GENERAL_ONLY | choices.choices_of(project, membership)
    else:
        stored = people.preferences_of(project, person)
    return address_opt_outs.shown_as_off(request.services, person, stored, tenant)


@router.operation("GET", "/v1/users/<user_id>/preferences/effective", _MAY_READ, reply="EffectivePreferences")
def get_effective_preferences(
    request: ApiRequest, user_id: PathUserId, query: Annotated[TenantQuery, Query()]
) -> Json:
    """What is in force for each category and channel, for a settings screen"""
    return effective_preferences(request.services, user_id, request.tenant(query))


@router.operation(("PUT", "PATCH"), "/v1/users/<user_id>/preferences", _MAY_WRITE, reply="Preferences")
def write_preferences(
    request: ApiRequest,
    user_id: PathUserId,
    query: Annotated[TenantQuery, Query()],
    body: PreferencesRequest,
) -> Json:
    """Replace preferences (PUT), or merge into them (PATCH), in general or in one tenant"""
    tenant = request.tenant(query)
    reply = (
        _write_in_tenant(request, user_id, tenant, body) if tenant else _write_general(request, user_id, body)
    )
    notes = choices.ignored_notes(request.services.project, body)
    return reply | ({"ignored": notes} if notes else {})


def _write_general(request: ApiRequest, user_id: str, body: PreferencesRequest) -> Json:
    project, merge = request.services.project, request.method == "PATCH"
    person = people.write(
        request.services,
        user_id,
        lambda person: people.set_preferences(project, person, body, merge=merge),
        request.caller.stamp,
    )
    address_opt_outs.lift(request.services, person, body)
    return address_opt_outs.shown_as_off(request.services, person, people.preferences_of(project, person))


def _write_in_tenant(request: ApiRequest, user_id: str, tenant: str, body: PreferencesRequest) -> Json:
    project, merge, caller = request.services.project, request.method == "PATCH", request.caller
    for name in _GENERAL_ONLY:
        if getattr(body, name) is None:
            continue
        if caller.tenant:
            raise Refused(
                "forbidden", f"{name}: is a general preference, which a tenant's token cannot set.", 403
            )
        raise invalid(name, "is the same in every tenant. Set it without ?tenant=")
    if caller.user_id and not caller.tenant:
        memberships.check_room(request.services, user_id, tenant)
    person, membership = memberships.write(
        request.services,
        user_id,
        tenant,
        lambda membership: choices.set_choices(project, membership, body, merge=merge),
        caller.stamp if caller.tenant else None,
    )
    address_opt_outs.lift(request.services, person, body, tenant)
    stored = _GENERAL_ONLY | choices.choices_of(project, membership)
    return address_opt_outs.shown_as_off(request.services, person, stored, tenant)
