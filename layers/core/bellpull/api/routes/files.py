"""Uploads of files that mail can attach."""

from typing import Any

from bellpull.api.access import allow
from bellpull.api.operations import ApiRouter
from bellpull.api.params import IdempotencyKey, one_idempotency_key
from bellpull.api.request import ApiRequest
from bellpull.schemas.email import FileRequest
from bellpull.usecases.files import start_upload

router = ApiRouter()


@router.operation("POST", "/v1/files", allow("send", "broadcast"), status=201, reply="Upload")
def create_file(request: ApiRequest, body: FileRequest, key: IdempotencyKey = None) -> dict[str, Any]:
    """Get an address to upload an attachment to"""
    body.idempotency_key = one_idempotency_key(key, body.idempotency_key)
    return start_upload(request.services, body, request.caller.id)
