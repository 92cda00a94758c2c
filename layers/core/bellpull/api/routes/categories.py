"""Lists, pauses and resumes categories."""

from typing import Any

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.params import PathId
from bellpull.api.request import ApiRequest
from bellpull.schemas.sending import Resume
from bellpull.usecases import controls, reports

router = ApiRouter()


@router.operation("GET", "/v1/categories", allow("read"), reply="CategoryPage")
def list_categories(request: ApiRequest) -> dict[str, Any]:
    """The categories, and which are paused"""
    return reports.categories(request.services)


@router.operation("POST", "/v1/categories/<category>/pause", allow("admin"), reply="Category")
def pause(request: ApiRequest, category: PathId) -> dict[str, Any]:
    """Hold everything of a category"""
    return controls.pause(request.services, category)


@router.operation("POST", "/v1/categories/<category>/resume", allow("admin"), reply="Category")
def resume(request: ApiRequest, category: PathId, body: Resume) -> dict[str, Any]:
    """Send what a pause held, or discard it"""
    return controls.resume(request.services, category, body.discard)
