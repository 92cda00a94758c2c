"""Previews a notification. It is separate from sending.py because it loads the template engine."""

from typing import Any

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.request import ApiRequest
from bellpull.pipeline.accept import prepare
from bellpull.schemas.sending import NotificationRequest
from bellpull.usecases.preview import preview as preview_notification

router = ApiRouter()


@router.operation("POST", "/v1/notifications/preview", allow("read"), reply="Preview")
def preview(request: ApiRequest, body: NotificationRequest) -> dict[str, Any]:
    """See what would be sent, and send nothing"""
    return preview_notification(request.services, prepare(request.services, body, request.caller.id))
