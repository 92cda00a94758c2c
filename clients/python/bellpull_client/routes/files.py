"""Files that mail attaches."""

import base64
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bellpull_client import schemas
from bellpull_client.routes.base import Routes, TenantId

_MOST_INLINE = 700_000  # characters of base64; a request may have 1 MB, with its data and its users


def attachment(
    file: str | os.PathLike[str] | bytes, filename: str | None = None, content_type: str | None = None
) -> schemas.AttachmentRequest:
    """Return an entry for a send's `email["attachments"]`, from a path, or from bytes and a `filename`."""
    if isinstance(file, bytes) and not filename:
        raise ValueError("Give a filename for an attachment that is made from bytes.")
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    entry = schemas.AttachmentRequest(
        filename=filename or Path(os.fsdecode(file)).name, content=base64.b64encode(content).decode()
    )
    if content_type:
        entry["content_type"] = content_type
    return entry


class FileRoutes(Routes):
    def upload(
        self,
        file: schemas.AttachmentRequest,
        *,
        tenant: TenantId | None = None,
        idempotency_key: str | None = None,
    ) -> schemas.AttachmentRequest:
        """Upload what `attachment` returned. The result can be attached to any number of sends.

        The same bytes under the same `idempotency_key` get the same `file_id`.
        """
        content = base64.b64decode(file.get("content") or "")
        request = schemas.FileRequest(bytes=len(content), tenant=tenant)
        if idempotency_key is not None:
            request["idempotency_key"] = hashlib.sha256(
                idempotency_key.encode() + b"\0" + content
            ).hexdigest()
        upload: schemas.Upload = self._http.call("POST", "/v1/files", request)
        self._http.upload(upload["upload_url"], upload["headers"], content)
        return schemas.AttachmentRequest(
            file_id=upload["file_id"], filename=file.get("filename"), content_type=file.get("content_type")
        )

    def _with_uploads(self, notification: Mapping[str, Any]) -> dict[str, Any]:
        """Return the notification, after uploading the attachments that do not fit in a request."""
        email = notification.get("email") or {}
        tenant, key = notification.get("tenant"), notification.get("idempotency_key")
        attachments, room = [], _MOST_INLINE
        for each in email.get("attachments") or ():
            size = len(each.get("content") or "")
            if size > room:
                attachments.append(self.upload(each, tenant=tenant, idempotency_key=key))
            else:
                attachments.append(each)
                room -= size
        return {**notification, **({"email": {**email, "attachments": attachments}} if attachments else {})}
