"""The versioned files bucket, in memory. Its presigned upload addresses point to the local service."""

import secrets
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from botocore import UNSIGNED
from botocore.awsrequest import AWSResponse

from bellpull.domain.email.files import LARGEST_FILE, MB, UPLOAD_WITHIN
from bellpull.domain.errors import Refused
from bellpull.local.aws.responses import response

UPLOAD_PATH = "/_dev/files/"
LARGEST_UPLOAD = 100 * MB  # S3 takes 5 GB, but this bucket is in memory


def check_upload_size(size: int) -> None:
    if size > LARGEST_UPLOAD:
        raise Refused(
            "body_too_large", f"The upload is too large: a file may have {LARGEST_FILE // MB} MB.", 413
        )


class _PresignedUpload(NamedTuple):
    key: str
    signed_headers: dict[str, str]
    expires_at: float


class LocalBucket:
    def __init__(self, public_url: str, now: Callable[[], float]) -> None:
        self.versions: dict[str, dict[str, bytes]] = {}  # by key and version id, oldest first
        self.public_url = public_url
        self._now = now
        self._uploads: dict[str, _PresignedUpload] = {}  # by path
        self._lock = threading.Lock()

    def attach(self, session: Any) -> None:
        session.register("choose-signer.s3", lambda **_: UNSIGNED)
        session.register("before-sign.s3.PutObject", self._presign)
        session.register("before-send.s3", self._respond)

    def upload(self, method: str, path: str, headers: Mapping[str, str], body: bytes) -> None:
        """Stores the body, or refuses it with the status that S3 would give. Header names are lower case.

        A second upload is always refused. S3 stores one that lacks If-None-Match, but no mail uses it.
        """
        upload = self._uploads.get(path)
        if upload is None or method != "PUT" or self._now() > upload.expires_at:
            raise Refused("access_denied", "PUT the file to an upload_url that is under an hour old.", 403)
        sent = {**headers, "content-length": str(len(body))}
        for name, value in upload.signed_headers.items():
            if sent.get(name.lower()) != value:
                raise Refused(
                    "signature_mismatch", f"This upload must have the header `{name}: {value}`.", 403
                )
        with self._lock:
            if self.versions.get(upload.key):
                raise Refused("already_uploaded", "A file_id takes one upload. Ask for a new one.", 412)
            self._add_version(upload.key, body)

    def _add_version(self, key: str, content: bytes) -> None:
        self.versions.setdefault(key, {})[secrets.token_hex(16)] = content

    def _presign(self, request: Any, **_: Any) -> None:
        """A random token in the path stands in for the signature."""
        if request.context.get("is_presign_request"):
            path = UPLOAD_PATH + secrets.token_hex(16)
            self._uploads[path] = _PresignedUpload(
                _key(request), dict(request.headers), self._now() + UPLOAD_WITHIN
            )
            request.url = self.public_url + path

    def _respond(self, request: Any, **_: Any) -> AWSResponse:
        key, query, status, content = _key(request), dict(parse_qsl(urlsplit(request.url).query)), 200, b""
        versions = self.versions.get(key, {})
        if request.method == "PUT":
            self._add_version(key, request.body.read() if request.body else b"")
        elif request.method == "DELETE":
            versions.pop(query["versionId"], None)
            status = 204
        elif "prefix" in query:
            content = _listing(self.versions.get(query["prefix"], {}))
        elif (version := query.get("versionId") or next(reversed(versions), "")) in versions:
            content = versions[version]
        else:
            code = "NoSuchVersion" if "versionId" in query else "NoSuchKey"
            status, content = 404, f"<Error><Code>{code}</Code></Error>".encode()
        return response(status, content, {"Content-Length": str(len(content))})


def _listing(versions: dict[str, bytes]) -> bytes:
    entries = (
        f"<Version><VersionId>{version}</VersionId><Size>{len(content)}</Size></Version>"
        for version, content in reversed(versions.items())
    )
    return f"<ListVersionsResult>{''.join(entries)}</ListVersionsResult>".encode()


def _key(request: Any) -> str:
    return str(urlsplit(request.url).path.rpartition("/")[2])
