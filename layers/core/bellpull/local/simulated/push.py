"""Simulated push, through SNS and through End User Messaging."""

import json
import uuid
from functools import lru_cache
from typing import Any
from xml.sax.saxutils import escape

from botocore.awsrequest import AWSResponse

from bellpull.local.aws.responses import json_error, json_reply
from bellpull.local.simulated.call_log import ProviderCallLog
from bellpull.local.simulated.faults import ProviderKey
from bellpull.local.simulated.topics import SimulatedTopics, timestamp
from bellpull.local.simulated.wire import (
    SNS_ERRORS,
    UNAVAILABLE,
    new_id,
    published,
    sns_attributes,
    unless_lost,
    xml_error,
    xml_reply,
)
from bellpull.topology import CALLBACK_TOPIC

DEAD_PREFIX = "dead"

_CALL_ERRORS = {
    "throttled": (429, "TooManyRequestsException", "Too Many Requests"),
    "transient": UNAVAILABLE,
}
_NOT_TEMPLATE_DATA = ("aps", "notification_id", "url", "image")
_NO_ENDPOINT = (404, "NotFound", "Endpoint does not exist")


class SimulatedPush:
    def __init__(self, call_log: ProviderCallLog, topics: SimulatedTopics) -> None:
        self._topics = topics
        # By platform application type, such as "GCM": the FailureType that SNS reports after each Publish.
        self.late_failures: dict[str, str] = {}
        self._call_log = call_log
        self.endpoints: dict[str, dict[str, str]] = {}  # SNS's attributes, by ARN

    def create_platform_endpoint(self, request: dict[str, str], _region: str) -> AWSResponse:
        token, application = request["Token"], request["PlatformApplicationArn"]
        arn = f"{application.replace(':app/', ':endpoint/')}/{uuid.uuid5(uuid.NAMESPACE_URL, token)}"
        self.endpoints.setdefault(arn, {"Token": token, "Enabled": "true"})
        return xml_reply("CreatePlatformEndpoint", f"<EndpointArn>{escape(arn)}</EndpointArn>")

    def get_endpoint_attributes(self, request: dict[str, str], _region: str) -> AWSResponse:
        if not (endpoint := self.endpoints.get(request["EndpointArn"])):
            return xml_error(*_NO_ENDPOINT)
        entries = (f"<entry><key>{k}</key><value>{escape(v)}</value></entry>" for k, v in endpoint.items())
        return xml_reply("GetEndpointAttributes", f"<Attributes>{''.join(entries)}</Attributes>")

    def set_endpoint_attributes(self, request: dict[str, str], _region: str) -> AWSResponse:
        if not (endpoint := self.endpoints.get(request["EndpointArn"])):
            return xml_error(*_NO_ENDPOINT)
        for key, name in request.items():
            if key.endswith(".key"):
                endpoint[name] = request[key.removesuffix("key") + "value"]
        return xml_reply("SetEndpointAttributes")

    def publish(self, request: dict[str, str], region: str) -> AWSResponse:
        if not (endpoint := self.endpoints.get(request["TargetArn"])):
            message = "Invalid parameter: TargetArn Reason: No endpoint found for the target arn specified"
            return xml_error(400, "InvalidParameter", message)
        provider, token = ProviderKey("push", "sns", region), endpoint["Token"]
        outcome = self._call_log.call(provider, token)
        if outcome in SNS_ERRORS:
            return xml_error(*SNS_ERRORS[outcome])
        if token.startswith(DEAD_PREFIX) or endpoint["Enabled"] != "true":
            return xml_error(400, "EndpointDisabled", "Endpoint is disabled")
        platform = request["TargetArn"].split("/")[1]
        if failure := self.late_failures.get(platform):
            return self._fail_later(request["TargetArn"], failure, region)
        collapse_id = sns_attributes(request).get("AWS.SNS.MOBILE.APNS.COLLAPSE_ID")
        self._call_log.accept(
            provider, token, *_outbox_fields(json.loads(request["Message"])[platform], collapse_id)
        )
        return published(outcome)

    def _fail_later(self, endpoint: str, failure: str, region: str) -> AWSResponse:
        message_id = new_id()
        if failure == "InvalidPlatformToken":
            self.endpoints[endpoint]["Enabled"] = "false"
        event = {
            "EventType": "DeliveryFailure",
            "FailureType": failure,
            "Time": timestamp(self._topics.now()),
        }
        self._topics.publish(
            CALLBACK_TOPIC, event | {"EndpointArn": endpoint, "MessageId": message_id}, region
        )
        return xml_reply("Publish", f"<MessageId>{message_id}</MessageId>")

    def send_messages(self, request: dict[str, Any], region: str) -> AWSResponse:
        provider, addresses = ProviderKey("push", "pinpoint", region), request["Addresses"]
        outcome = self._call_log.call(provider, next(iter(addresses)), len(addresses))
        if outcome in _CALL_ERRORS:
            return json_error(*_CALL_ERRORS[outcome])
        call_id = new_id()
        results: dict[str, dict[str, Any]] = {}
        for place, (token, address) in enumerate(addresses.items()):
            google = address["ChannelType"] == "GCM"
            if outcome == "permanent":
                results[token] = _failed(400, "The message was refused.")
            elif token.startswith(DEAD_PREFIX):
                results[token] = _failed(404, "UNREGISTERED") if google else _failed(410, "Unregistered")
            else:
                shared = request["MessageConfiguration"]["GCMMessage" if google else "APNSMessage"]
                raw = address.get("RawContent") or shared["RawContent"]
                self._call_log.accept(provider, token, *_outbox_fields(raw, shared.get("CollapseId")))
                results[token] = {"DeliveryStatus": "SUCCESSFUL", "StatusCode": 200}
                results[token]["MessageId"] = f"{call_id}-{place}"
        return unless_lost(outcome, json_reply({"RequestId": call_id, "Result": results}))


def _failed(status: int, message: str) -> dict[str, Any]:
    return {"DeliveryStatus": "PERMANENT_FAILURE", "StatusCode": status, "StatusMessage": message}


@lru_cache(16)  # a broadcast's pushes are all alike
def _outbox_fields(raw: str, apns_collapse_id: str | None) -> tuple[str, dict[str, Any]]:
    payload = json.loads(raw)
    if "aps" in payload:
        platform, alert, data, collapse_id = "apns", payload["aps"]["alert"], payload, apns_collapse_id
        extras = {name: payload["aps"].get(name) for name in ("sound", "badge")} | {
            "image": data.get("image")
        }
    else:
        message = payload["fcmV1Message"]["message"]
        platform, alert, data = "fcm", message["notification"], message["data"]
        banner = message["android"]["notification"]
        collapse_id = banner.get("tag")
        extras = {
            "sound": banner.get("sound"),
            "badge": banner.get("notification_count"),
            "image": alert.get("image"),
        }
    extras["data"] = {name: data[name] for name in data if name not in _NOT_TEMPLATE_DATA} or None
    return data["notification_id"], {
        "platform": platform,
        "title": alert.get("title"),
        "body": alert.get("body"),
        "url": data.get("url"),
        "collapse_id": collapse_id,
        **{name: value for name, value in extras.items() if value not in (None, "default")},
        "payload": payload,
        "payload_bytes": len(raw.encode()),
    }
