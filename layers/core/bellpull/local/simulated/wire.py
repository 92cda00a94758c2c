"""What the simulated AWS providers share: SNS's XML and form fields, message ids and lost replies."""

import uuid
from xml.sax.saxutils import escape

from botocore.awsrequest import AWSResponse
from botocore.exceptions import ReadTimeoutError

from bellpull.local.aws.responses import response
from bellpull.local.simulated.faults import CallOutcome

UNAVAILABLE = (503, "ServiceUnavailable", "Service is unavailable. Try again later.")
SNS_ERRORS = {
    "throttled": (400, "Throttling", "Rate exceeded"),
    "transient": UNAVAILABLE,
    "permanent": (400, "InvalidParameter", "Invalid parameter: Message Reason: the message was refused"),
}
_SNS = 'xmlns="http://sns.amazonaws.com/doc/2010-03-31/"'


def new_id() -> str:
    return str(uuid.uuid4())


def xml_reply(action: str, result: str = "") -> AWSResponse:
    return response(
        200, f"<{action}Response {_SNS}><{action}Result>{result}</{action}Result></{action}Response>"
    )


def xml_error(status: int, code: str, message: str) -> AWSResponse:
    error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    return response(status, f"<ErrorResponse {_SNS}>{error}</ErrorResponse>")


def unless_lost(outcome: CallOutcome, reply: AWSResponse) -> AWSResponse:
    if outcome == "lost_ack":
        raise ReadTimeoutError(endpoint_url="the simulated provider")
    return reply


def published(outcome: CallOutcome) -> AWSResponse:
    return unless_lost(outcome, xml_reply("Publish", f"<MessageId>{new_id()}</MessageId>"))


def sns_attributes(request: dict[str, str]) -> dict[str, str]:
    return {
        name: request[key.removesuffix("Name") + "Value.StringValue"]
        for key, name in request.items()
        if key.startswith("MessageAttributes.") and key.endswith(".Name")
    }
