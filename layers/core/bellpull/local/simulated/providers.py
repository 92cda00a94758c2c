"""All the simulated providers, and their connection to botocore."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from botocore.awsrequest import AWSPreparedRequest, AWSResponse

from bellpull.channels.slack.provider import URL as SLACK_URL
from bellpull.domain.errors import Refused
from bellpull.domain.people.addresses import parse_phone
from bellpull.domain.timing.clock import Clock
from bellpull.local.aws.responses import json_error
from bellpull.local.simulated import slack, web_push
from bellpull.local.simulated.call_log import ProviderCallLog
from bellpull.local.simulated.destinations import SimulatedDestinations
from bellpull.local.simulated.push import SimulatedPush
from bellpull.local.simulated.ses import SimulatedSes
from bellpull.local.simulated.sms import SimulatedSms
from bellpull.local.simulated.smtp import SimulatedSmtp
from bellpull.local.simulated.topics import CERTIFICATE_PATH, Publish, SimulatedTopics
from bellpull.local.simulated.web import SimulatedWeb
from bellpull.pipeline.track.sns_envelope import origin, topic_arn
from bellpull.settings import Settings
from bellpull.topology import CALLBACK_TOPIC

Operation = Callable[[dict[str, Any], str], AWSResponse]


class SimulatedProviders:
    """`publish(topic, envelope)` is called from the thread that sends, before the provider's reply."""

    def __init__(self, clock: Clock, settings: Settings, publish: Publish) -> None:
        self._call_log = ProviderCallLog(clock)
        self._topics = SimulatedTopics(clock, settings, publish)
        self._ses = SimulatedSes(self._call_log, self._topics, settings)
        self.smtp = SimulatedSmtp(self._call_log)
        self.destinations = SimulatedDestinations(self._call_log)
        self.sms = SimulatedSms(self._call_log, self._topics)
        self._push = SimulatedPush(self._call_log, self._topics)
        self.http = SimulatedWeb(
            {SLACK_URL: partial(slack.post_message, self._call_log)},
            partial(web_push.post_push, self._call_log),
        )
        self.outbox = self._call_log.outbox
        self.calls = self._call_log.calls  # send calls as "email/ses", and the throttled as "email/ses/429"
        self.endpoints = self._push.endpoints
        self.late_push_failures = self._push.late_failures
        self.ses_complainers = self._ses.complainers
        self.info = {
            "receipts_topic_arn": topic_arn(settings, CALLBACK_TOPIC, settings.region),
            "signing_cert_url": origin(settings.region) + CERTIFICATE_PATH,
        }

    def attach(self, session: Any) -> None:
        """Answers the provider calls of the clients that this botocore session makes from now on."""
        sns: dict[str, Operation] = {
            "Publish": self._publish,
            "CreatePlatformEndpoint": self._push.create_platform_endpoint,
            "GetEndpointAttributes": self._push.get_endpoint_attributes,
            "SetEndpointAttributes": self._push.set_endpoint_attributes,
            "CheckIfPhoneNumberIsOptedOut": self.sms.check_opt_out,
            "GetSMSAttributes": self.sms.get_sms_attributes,
        }
        session.register("before-call.cloudwatch.GetMetricStatistics", self.sms.spend_metric)
        for name, operation in sns.items():
            session.register(f"before-send.sns.{name}", partial(_answer_query, operation))
        services: dict[str, dict[str, Operation]] = {
            "sesv2": {"SendEmail": self._ses.send_email, "GetAccount": self._ses.get_account},
            "pinpoint": {"SendMessages": self._push.send_messages},
            "pinpoint-sms-voice-v2": {"SendTextMessage": self.sms.send_text_message},
        }
        for name, operations in services.items():
            session.register(f"before-send.{name}", partial(_answer_json, operations))

    @property
    def faults(self) -> list[dict[str, Any]]:
        return self._call_log.faults.shown()

    def set_faults(self, body: dict[str, Any]) -> None:
        """Replaces any fault for the same channel, provider and region. `{}` clears all."""
        self._call_log.faults.set(body)

    def inbound_sms(self, number: str, text: str) -> None:
        try:
            number = parse_phone(number)
        except ValueError as error:
            raise Refused("invalid_request", f"from: {error}") from None
        self.sms.inbound(number, text)

    def publish_message(self, topic: str, message: dict[str, Any]) -> None:
        self._topics.publish(topic, message)

    def _publish(self, request: dict[str, Any], region: str) -> AWSResponse:
        return (self.sms if "PhoneNumber" in request else self._push).publish(request, region)


def _answer_query(operation: Operation, request: AWSPreparedRequest, **_: Any) -> AWSResponse:
    return operation(dict(parse_qsl(request.body, keep_blank_values=True)), _region(request))


def _answer_json(
    operations: dict[str, Operation], request: AWSPreparedRequest, event_name: str, **_: Any
) -> AWSResponse:
    name = event_name.rpartition(".")[2]
    if name not in operations:
        return json_error(400, "UnknownOperationException", f"{name} is not simulated.")
    return operations[name](json.loads(request.body or "{}"), _region(request))


def _region(request: AWSPreparedRequest) -> str:
    """Reads the region from the signature's scope, since the URL may be an emulator's."""
    return str(request.headers["Authorization"]).split("/")[2]
