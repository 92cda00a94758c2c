"""Takes receipts from SNS. It is apart from the API, so that a flood of them crowds out no caller."""

import base64
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from bellpull.domain.errors import Refused
from bellpull.pipeline.callbacks import take_callback
from bellpull.wiring import Event, Wiring, function


@function
def handler(services: Wiring, event: Event, context: LambdaContext) -> dict[str, Any]:
    body = event.get("body") or ""
    try:
        take_callback(services, base64.b64decode(body) if event.get("isBase64Encoded") else body)
    except Refused as refused:
        services.telemetry.log.warning("callback refused", code=refused.code)
        import json

        problem = {
            "title": refused.code,
            "status": refused.status,
            "code": refused.code,
            "detail": refused.detail,
        }
        return {
            "statusCode": refused.status,
            "headers": {"content-type": "application/problem+json"},
            "body": json.dumps(problem),
        }
    return {"statusCode": 200, "headers": {"content-type": "application/json"}, "body": "{}"}
