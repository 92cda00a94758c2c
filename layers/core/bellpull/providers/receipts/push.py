"""SNS's word on a push: a platform application's DeliveryFailure event, and delivery-status logs."""

import re

from bellpull.domain.receipts import News, PushNews
from bellpull.providers.push_errors import is_unregistered
from bellpull.providers.receipts.fields import Fields

_ENDPOINT = re.compile(r"arn:[a-z-]+:sns:[a-z]+(-[a-z]+)+-\d+:\d{12}:endpoint/\S+")


def read_failure(event: Fields, sent_at: float) -> list[News]:
    kind, words = event.text("FailureType"), event.words("FailureMessage")
    detail = f"{kind}: {words}" if words else kind
    dead = kind == "EndpointDisabled" or is_unregistered(detail)
    at = event.instant("Time", sent_at)
    return [PushNews(_endpoint(event, "EndpointArn"), at, event.maybe("MessageId"), dead=dead, detail=detail)]


def read_status(status: Fields, at: float) -> list[News]:
    delivery = status.part("delivery")
    endpoint, provider_id = _endpoint(delivery, "destination"), status.part("notification").text("messageId")
    if status.text("status") == "SUCCESS":
        return [PushNews(endpoint, at, provider_id, delivered=True)]
    dead = is_unregistered(delivery.maybe("providerResponse") or "", delivery.equals("statusCode", 410))
    return [PushNews(endpoint, at, provider_id, dead=dead, detail=delivery.words("providerResponse"))]


def _endpoint(fields: Fields, name: str) -> str:
    if not _ENDPOINT.fullmatch(arn := fields.text(name)):
        raise ValueError(f"{name} must be the ARN of an SNS endpoint")
    return arn
