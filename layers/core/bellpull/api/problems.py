"""The one map from errors to RFC 9457 problem documents."""

import math
from http import HTTPStatus
from typing import Any

from bellpull.api.exchange import Reply
from bellpull.aws import is_outage
from bellpull.domain.errors import Busy, Refused
from bellpull.telemetry import Telemetry

MEDIA_TYPE = "application/problem+json"


def problem(error: Exception, telemetry: Telemetry) -> dict[str, Any]:
    """Records any error that is not the caller's."""
    if isinstance(error, Refused):
        refusal = error
    elif isinstance(error, Busy) or is_outage(error):
        telemetry.log.warning("unavailable", error=type(error).__name__)
        cure = "Try again shortly; with an Idempotency-Key, a repeat is harmless."
        refusal = Refused("unavailable", f"The service is busy, or AWS did not answer. {cure}", 503)
    else:
        telemetry.caught("request failed", error)
        refusal = Refused("internal_error", "The request failed. The function's log has the cause.", 500)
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
