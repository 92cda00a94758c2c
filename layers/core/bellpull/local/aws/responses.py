"""Builds the HTTP responses that botocore's `before-send` hooks return in place of AWS's."""

import json
from io import BytesIO
from typing import Any

from botocore.awsrequest import AWSResponse
from urllib3 import HTTPResponse


def response(status: int, body: str | bytes = b"", headers: dict[str, str] | None = None) -> AWSResponse:
    content = BytesIO(body.encode() if isinstance(body, str) else body)
    return AWSResponse("", status, headers or {}, HTTPResponse(content, preload_content=False))


def json_reply(body: dict[str, Any]) -> AWSResponse:
    return response(200, json.dumps(body))


def json_error(status: int, code: str, message: str, **fields: Any) -> AWSResponse:
    body = json.dumps({"__type": code, "message": message, **fields})
    return response(status, body, {"x-amzn-ErrorType": code})
