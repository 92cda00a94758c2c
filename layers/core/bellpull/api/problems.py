"""The one map from errors to RFC 9457 problem documents."""

import math
from http import HTTPStatus
from typing import Any

from botocore.exceptions import ClientError, ConnectionError, HTTPClientError

from bellpull.api.exchange import Reply
from bellpull.domain.errors import Busy, Refused
from bellpull.telemetry import Telemetry

MEDIA_TYPE = "application/problem+json"
_THROTTLES = ("Throttl", "ThroughputExceeded", "LimitExceeded")


def _is_outage(error: Exception) -> bool:
    if isinstance(error, ClientError):
        code = error.response.get("Error", {}).get("Code", "")
        status: int = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status >= 500 or status == 429 or any(word in code for word in _THROTTLES)
    return isinstance(error, Busy | ConnectionError | HTTPClientError)


def problem(error: Exception, telemetry: Telemetry) -> dict[str, Any]:
    """Records any error that is not the caller's."""
    if isinstance(error, Refused):
        refusal = error
    elif _is_outage(error):
        telemetry.log.warning("unavailable", error=type(error).__name__)
        cure = "Try again shortly; with an Idempotency-Key, a repeat is harmless."
        refusal = Refused("unavailable", f"The service is busy, or AWS did not answer. {cure}", 503)
    else:
        telemetry.caught("request failed", error)
        refusal = Refused("internal_error", "The request failed. The API function's log has the cause.", 500)
    return {
        "type": "about:blank",
        "title": HTTPStatus(refusal.status).phrase,
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.detail,
    }


def problem_reply(error: Exception, telemetry: Telemetry) -> Reply:
    document = problem(error, telemetry)
    reply = Reply.of(document, document["status"], MEDIA_TYPE)
    if reply.status == 401:
        reply.headers["WWW-Authenticate"] = "Bearer"
    if reply.status == 503:
        reply.headers["Retry-After"] = str(math.ceil(error.wait) if isinstance(error, Busy) else 1)
    return reply
