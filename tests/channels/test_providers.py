"""What every provider does alike. A new provider is a new row."""

from typing import NamedTuple

import pytest
from botocore import exceptions as boto
from urllib3 import HTTPResponse
from urllib3 import exceptions as http

from bellpull.domain.deliveries.receipts import Receipt
from bellpull.local.aws.models import check_request
from bellpull.local.aws.responses import json_error, response
from bellpull.local.simulated.wire import xml_error
from tests.support.provider_rig import NOTIFICATION, TEXT, Rig, message


class Row(NamedTuple):
    channel: str
    name: str
    confirms: bool
    bad_credential: object
    changes: dict

    def message(self, number=1, **changes):
        return message(self.channel, number, **self.changes | changes)

    def send(self, rig, *messages):
        return rig.send(self.channel, self.name, *messages or [self.message()])


BAD_KEY = "The security token included in the request is invalid."
SNS_KEY = xml_error(403, "InvalidClientTokenId", BAD_KEY)
REST_KEY = json_error(403, "UnrecognizedClientException", BAD_KEY)
ROWS = [
    Row("push", "sns", False, SNS_KEY, {"platform": "apns"}),
    Row("push", "sns", False, SNS_KEY, {"platform": "fcm"}),
    Row("push", "pinpoint", False, REST_KEY, {"platform": "apns"}),
    Row("push", "pinpoint", False, REST_KEY, {"platform": "fcm"}),
    Row("email", "ses", True, REST_KEY, {"unsubscribe_url": "https://notify.example.com/unsubscribe/abc"}),
    Row("sms", "pinpoint", True, json_error(400, "UnrecognizedClientException", BAD_KEY), {}),
    Row("sms", "sns", False, SNS_KEY, {}),
    Row("slack", "slack", False, HTTPResponse(b'{"ok":false,"error":"invalid_auth"}', status=200), {}),
]
every_provider = pytest.mark.parametrize(
    "row", ROWS, ids=lambda row: f"{row.channel}-{row.name}-{row.changes.get('platform', '')}".rstrip("-")
)


def test_every_listed_provider_has_a_row_and_none_makes_a_client_before_it_is_called():
    rig = Rig()
    listed = {(channel, name.partition(":")[0]) for channel, named in rig.providers.items() for name in named}
    # Destinations share no credential, rate limit or outage, so their provider has its own tests in webhook/.
    assert listed == {(row.channel, row.name) for row in ROWS} | {("webhook", "https")}
    assert not rig.aws._clients


@every_provider
def test_each_message_reaches_its_recipient_once_with_its_text_intact(row):
    rig, messages = Rig(threads=4), [row.message(number) for number in range(5)]
    replies = row.send(rig, *messages)
    assert [reply.outcome for reply in replies] == ["sent"] * 5
    assert len({reply.provider_id for reply in replies}) == 5
    assert sorted(item["to"] for item in rig.outbox) == [each.to for each in messages]
    for item in rig.outbox:
        assert (item["channel"], item["provider"]) == (row.channel, row.name)
        assert (item["notification_id"], item["at"]) == (NOTIFICATION, "2027-01-15T08:00:00Z")
        assert item["subject" if row.channel == "email" else "body"] == TEXT
    assert rig.providers[row.channel][row.name].send([]) == []


@pytest.mark.parametrize("row", [row for row in ROWS if row.channel != "slack"], ids=lambda row: row.name)
def test_requests_fit_the_aws_model_at_the_extremes(row):
    rig = Rig()
    row.send(
        rig,
        row.message(1, time_to_live=1, kind="security"),
        row.message(2, time_to_live=10**9, kind="marketing", delivery_id="d" * 100, broadcast=True),
        row.message(3, collapse_id="c" * 64, unsubscribe_url="https://example.com/" + "u" * 1500),
    )
    assert len(rig.outbox) == 3
    for request in rig.requests:
        check_request(request.params, request.model)


@every_provider
def test_each_fault_has_its_outcome_and_no_call_is_repeated(row):
    rig = Rig()
    for calls, (fault, outcome, delivered) in enumerate(
        [("transient", "transient", 0), ("permanent", "permanent", 0), ("lost_ack", "unknown", 1)], 1
    ):
        rig.simulated.set_faults({"channel": row.channel, fault: 1})
        (reply,) = row.send(rig)
        assert (reply.outcome, len(rig.outbox)) == (outcome, delivered)
        assert reply.error
        assert rig.simulated.calls == {f"{row.channel}/{row.name}": calls}


@every_provider
def test_a_call_over_the_rate_is_throttled_until_there_is_room(row):
    rig = Rig()
    rig.simulated.set_faults({"channel": row.channel, "provider": row.name, "rate": 2})
    assert [row.send(rig)[0].outcome for _ in range(3)] == ["sent", "sent", "throttled"]
    rig.clock.at += 0.5
    assert [row.send(rig)[0].outcome for _ in range(2)] == ["sent", "throttled"]
    assert rig.simulated.calls[f"{row.channel}/{row.name}/429"] == 2


@every_provider
def test_failing_to_connect_is_transient_and_silence_afterwards_is_unknown(row):
    url = "https://example.com"
    cases = [
        (boto.EndpointConnectionError(endpoint_url=url), "transient"),
        (boto.ConnectTimeoutError(endpoint_url=url), "transient"),
        (boto.NoCredentialsError(), "transient"),
        (boto.ReadTimeoutError(endpoint_url=url), "unknown"),
        (boto.ConnectionClosedError(endpoint_url=url), "unknown"),
        (boto.SSLError(endpoint_url=url, error="record"), "unknown"),
        (RuntimeError("xoxb-new"), "unknown"),
    ]
    if row.channel == "slack":
        cases = [
            (http.NewConnectionError(None, "refused"), "transient"),
            (http.ConnectTimeoutError(), "transient"),
            (http.ReadTimeoutError(None, url, "slow"), "unknown"),
            (http.ProtocolError("reset"), "unknown"),
            (HTTPResponse(b"<html>", status=200), "unknown"),
            cases[-1],
        ]
    rig = Rig()
    known = row.message(endpoint=row.send(rig)[0].endpoint)
    for answer, outcome in cases:
        rig.answers.append(answer)
        (reply,) = row.send(rig, known)
        assert reply.outcome == outcome, answer
        assert "xoxb" not in reply.error


@every_provider
def test_our_own_bad_credential_loses_no_message_and_no_address(row):
    rig = Rig()
    rig.answers.append(row.bad_credential)
    assert row.send(rig)[0].outcome == "transient"


@every_provider
def test_retry_after_is_honoured(row):
    rig = Rig()
    for asked, wait in [("7", 7), ("soon", 0), ("9" * 400, 3600)]:
        headers = {"retry-after": asked}
        body = "<ErrorResponse/>" if row.name == "sns" else "{}"
        rig.answers.append(
            HTTPResponse(b"", headers, 429) if row.name == "slack" else response(429, body, headers)
        )
        (reply,) = row.send(rig)
        assert (reply.outcome, reply.retry_after) == ("throttled", wait)


@every_provider
def test_a_provider_confirms_only_if_a_receipt_brings_our_id_back_after_a_lost_reply(row):
    rig = Rig()
    rig.simulated.set_faults({"channel": row.channel, "lost_ack": 1})
    row.send(rig)
    ids = {news.delivery_id for _, news in rig.news() if isinstance(news, Receipt)}
    assert rig.providers[row.channel][row.name].confirms is row.confirms
    assert ids == ({"d-1"} if row.confirms else set())
