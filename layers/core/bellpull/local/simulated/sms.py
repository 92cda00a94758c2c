"""Simulated SMS, through End User Messaging and through SNS. They share one opt-out list."""

from datetime import UTC, datetime
from typing import Any

from botocore.awsrequest import AWSResponse

from bellpull.channels.sms.receipts import opts_out
from bellpull.channels.sms.segments import measured
from bellpull.local.aws.responses import json_error, json_reply
from bellpull.local.simulated.call_log import ProviderCallLog
from bellpull.local.simulated.faults import ProviderKey
from bellpull.local.simulated.identifiers import ORIGINATION_NUMBER
from bellpull.local.simulated.topics import SimulatedTopics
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

OPTED_OUT_NUMBER = "+12025550100"

_ERRORS = {
    "throttled": (400, "ThrottlingException", "Rate exceeded"),
    "transient": UNAVAILABLE,
    "permanent": (400, "ValidationException", "Validation Error Occurred - the message was refused"),
}


class SimulatedSms:
    def __init__(self, call_log: ProviderCallLog, topics: SimulatedTopics) -> None:
        self._call_log = call_log
        self._topics = topics
        self._opted_out = {OPTED_OUT_NUMBER: True}
        self.monthly_limit, self.spent = 1000.0, 0.0  # SNS's, in dollars; `spent` changes only when it is set
        # AWS promises to pass STOP on only with self-managed opt-outs. It is passed on here by default, so
        # that a developer sees its effect at once.
        self.forwards_stop = True

    def send_text_message(self, request: dict[str, Any], region: str) -> AWSResponse:
        provider = ProviderKey("sms", "pinpoint", region)
        to, body = request["DestinationPhoneNumber"], request["MessageBody"]
        parts = measured(body)["segments"]
        outcome = self._call_log.call(provider, to, parts)
        if outcome in _ERRORS:
            return json_error(*_ERRORS[outcome])
        if self._opted_out.get(to):
            reason = "DESTINATION_PHONE_NUMBER_OPTED_OUT"
            return json_error(
                400, "ConflictException", f'Conflict Occurred - Reason="{reason}"', Reason=reason
            )
        self._call_log.accept(provider, to, request["Context"]["notification_id"], {"body": body})
        message_id, at = new_id(), int(self._call_log.clock.now() * 1000)
        event = {
            "eventType": "TEXT_DELIVERED",
            "eventVersion": "1.0",
            "eventTimestamp": at,
            "isFinal": True,
            "originationPhoneNumber": request["OriginationIdentity"],
            "destinationPhoneNumber": to,
            "messageId": message_id,
            "messageRequestTimestamp": at,
            "messageType": request["MessageType"],
            "messageStatus": "DELIVERED",
            "messageStatusDescription": "Message has been accepted by phone",
            "context": request["Context"],
            "totalMessageParts": parts,
        }
        if not self._call_log.faults.withholds_receipts(provider):
            self._topics.publish(CALLBACK_TOPIC, event, region)
        return unless_lost(outcome, json_reply({"MessageId": message_id}))

    def publish(self, request: dict[str, str], region: str) -> AWSResponse:
        provider, to, body = ProviderKey("sms", "sns", region), request["PhoneNumber"], request["Message"]
        outcome = self._call_log.call(provider, to, measured(body)["segments"])
        if outcome in SNS_ERRORS:
            return xml_error(*SNS_ERRORS[outcome])
        if self._opted_out.get(to) or self.spent >= self.monthly_limit:
            return published(outcome)  # only SNS's delivery log would say that it was dropped
        self._call_log.accept(provider, to, sns_attributes(request)["notification_id"], {"body": body})
        return published(outcome)

    def check_opt_out(self, request: dict[str, str], _region: str) -> AWSResponse:
        answer = "true" if self._opted_out.get(request["phoneNumber"]) else "false"
        return xml_reply("CheckIfPhoneNumberIsOptedOut", f"<isOptedOut>{answer}</isOptedOut>")

    def get_sms_attributes(self, _request: dict[str, str], _region: str) -> AWSResponse:
        entry = f"<entry><key>MonthlySpendLimit</key><value>{self.monthly_limit:g}</value></entry>"
        return xml_reply("GetSMSAttributes", f"<attributes>{entry}</attributes>")

    def spend_metric(self, **_: Any) -> tuple[AWSResponse, dict[str, Any]]:
        """Answers CloudWatch's GetMetricStatistics with a parsed reply, whichever protocol botocore uses."""
        at = datetime.fromtimestamp(self._call_log.clock.now(), UTC)
        return json_reply({}), {"Datapoints": [{"Timestamp": at, "Maximum": self.spent}]}

    def inbound(self, number: str, text: str) -> None:
        if (stops := opts_out(text)) is not None:
            self._opted_out[number] = stops
        if stops and not self.forwards_stop:
            return
        message = {
            "originationNumber": number,
            "destinationNumber": ORIGINATION_NUMBER,
            "messageKeyword": "KEYWORD_000000000000" if stops is None else text.strip().upper(),
            "messageBody": text,
            "inboundMessageId": new_id(),
        }
        self._topics.publish(CALLBACK_TOPIC, message)
