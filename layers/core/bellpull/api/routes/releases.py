"""Reads, checks, publishes and rolls back releases of templates."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query

from bellpull.api.access import allow, require_scope
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathId
from bellpull.api.request import ApiRequest
from bellpull.schemas.releases import (
    Activation,
    DifferenceQuery,
    Draft,
    DraftPreviewRequest,
    DraftTestRequest,
    HistoryQuery,
    NewRelease,
)
from bellpull.usecases.releases import drafts, publishing, reading
from bellpull.usecases.releases.changes import too_large

router = ApiRouter(
    too_large=lambda: too_large("one request may take up to 1 MB; publish fewer files at a time")
)
_EDITOR, _READER = allow("templates"), allow("templates", "read")


@router.operation("GET", "/v1/releases", _READER, reply="ReleasePage")
def list_releases(request: ApiRequest, query: Annotated[HistoryQuery, Query()]) -> dict[str, Any]:
    """The history of releases, newest first"""
    return reading.history(request.services, query.limit, query.cursor)


@router.operation("POST", "/v1/releases", _EDITOR, status=201, reply="PublishedRelease")
def publish_release(request: ApiRequest, body: NewRelease) -> dict[str, Any]:
    """Publish changes to the live templates"""
    return publishing.publish(request.services, body, request.caller.name)


@router.operation("GET", "/v1/releases/current", _READER, reply="Release")
def get_current_release(request: ApiRequest) -> dict[str, Any]:
    """The live release, with its files"""
    return reading.current_release(request.services)


@router.operation("GET", "/v1/releases/<release_id>", _READER, reply="Release")
def get_release(request: ApiRequest, release_id: PathId) -> dict[str, Any]:
    """A release, with its files"""
    return reading.release(request.services, release_id)


@router.operation("GET", "/v1/releases/current/conflicts", _READER, reply="ReleaseConflicts")
def list_release_conflicts(request: ApiRequest) -> dict[str, Any]:
    """The files in which a published edit hides a deployed change"""
    return reading.conflicts(request.services)


@router.operation("GET", "/v1/releases/<release_id>/changes", _READER, reply="ReleaseChanges")
def get_release_changes(
    request: ApiRequest, release_id: PathId, query: Annotated[DifferenceQuery, Query()]
) -> dict[str, Any]:
    """The difference between two releases"""
    return reading.release_difference(request.services, release_id, query.against)


@router.operation("POST", "/v1/releases/<release_id>/activate", _EDITOR, reply="ReleaseSummary")
def activate_release(request: ApiRequest, release_id: PathId, body: Activation) -> dict[str, Any]:
    """Roll back to a release"""
    return publishing.activate(request.services, release_id, body, request.caller.name)


@router.operation("POST", "/v1/releases/draft/check", _EDITOR, reply="DraftCheck")
def check_draft(request: ApiRequest, body: Draft) -> dict[str, Any]:
    """Check changes, and publish nothing"""
    return drafts.check(request.services, body)


@router.operation("POST", "/v1/releases/draft/preview", _EDITOR, reply="DraftPreview")
def preview_draft(request: ApiRequest, body: DraftPreviewRequest) -> dict[str, Any]:
    """See a changed template on every channel and in every language"""
    return drafts.preview(request.services, body)


@router.operation("POST", "/v1/releases/draft/send", _EDITOR, status=202, reply="Accepted")
def send_draft(request: ApiRequest, body: DraftTestRequest) -> dict[str, Any]:
    """Send one test from changes that are not published; this also needs the scope `send`"""
    require_scope(request.caller, "send")
    return drafts.send_test(request.services, body, request.caller.id)
