"""Parses providers' events into receipts, suppressions and push events."""

import base64
import copy
import gzip
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.channels.receipts import read_log_event, read_message
from bellpull.domain.deliveries.receipts import PushEvent, Receipt, SuppressionEvent
from bellpull.pipeline.track.sns_envelope import unwrap

SENT_AT, AT = 1_800_000_009.0, 1_800_000_000.0
WHEN = "2027-01-15T08:00:00.000Z"
NUMBER = "+12025550123"
ENDPOINT = "arn:aws:sns:us-east-1:123456789012:endpoint/GCM/acme/1"
OUTSIDE_SAMPLES = Path(__file__).parents[3] / "shared" / "payloads"


def mail(kind, **details):
    about = {"messageId": "p-1", "destination": ["ada@example.com", "bo@example.com"]}
    return {"eventType": kind, "mail": about | {"tags": {"delivery_id": ["d-1"]}}, kind.lower(): details}


def bounce(kind, *addresses):
    recipients = [{"emailAddress": each, "diagnosticCode": "550 no"} for each in addresses]
    return mail("Bounce", timestamp=WHEN, bounceType=kind, bouncedRecipients=recipients)


def complaint(**details):
    return mail(
        "Complaint", timestamp=WHEN, complainedRecipients=[{"emailAddress": "ada@example.com"}], **details
    )


def text(status, **changes):
    event = {"eventType": f"TEXT_{status}", "eventTimestamp": AT * 1000, "isFinal": True, "messageId": "p-1"}
    return event | {"destinationPhoneNumber": NUMBER, "context": {"delivery_id": "d-1"}} | changes


def inbound(body, keyword="KEYWORD_123456789012"):
    return {"originationNumber": NUMBER, "messageBody": body, "messageKeyword": keyword}


def push_failure(kind, words):
    event = {"EventType": "DeliveryFailure", "EndpointArn": ENDPOINT, "MessageId": "p-1", "Time": WHEN}
    return event | {"FailureType": kind, "FailureMessage": words}


def status(destination, outcome, words, code=400):
    delivery = {"destination": destination, "providerResponse": words, "statusCode": code}
    return {"status": outcome, "notification": {"messageId": "p-1"}, "delivery": delivery}


def logged(*lines):
    events = [{"timestamp": AT * 1000, "message": x if isinstance(x, str) else json.dumps(x)} for x in lines]
    return {
        "awslogs": {
            "data": base64.b64encode(gzip.compress(json.dumps({"logEvents": events}).encode())).decode()
        }
    }


def read(event):
    return read_message(json.dumps(event), SENT_AT)


def gist(news):
    def word(each):
        if isinstance(each, PushEvent):
            return "dead" if each.dead else "delivered" if each.delivered else "lost"
        return each.kind if isinstance(each, Receipt) else f"!{each.block}"

    return " ".join(map(word, news))


def test_a_hard_bounce_blocks_only_the_addresses_that_it_names():
    assert read(bounce("Permanent", '"Ada, L <x>" <Ada@Bücher.example>', "postmaster")) == [
        Receipt("failed", AT, "d-1", "p-1", "bounced", "550 no", ("ada@xn--bcher-kva.example",)),
        SuppressionEvent("ada@xn--bcher-kva.example", "bounced", AT),
    ]


def test_receipts_bring_back_our_id_and_the_best_known_time():
    assert read(mail("Send")) == [Receipt("accepted", SENT_AT, "d-1", "p-1")]
    assert read(text("DELIVERED")) == [Receipt("delivered", AT, "d-1", "p-1")]
    assert read(text("DELIVERED", context={"delivery_id": "not ours"}))[0].delivery_id is None


EVENTS = [
    (mail("Delivery"), "delivered"),
    (mail("Open"), "opened"),
    (mail("Reject", reason="Bad content"), "failed"),
    (mail("DeliveryDelay"), ""),
    (mail("SomethingNew"), ""),
    (bounce("Transient", "ada@example.com"), "soft_failed"),
    (bounce("Undetermined", "ada@example.com"), "soft_failed"),
    (complaint(), "!complained"),
    (complaint(complaintFeedbackType="not-spam"), ""),
    (text("SUCCESSFUL"), "accepted"),
    (text("UNREACHABLE", isFinal=False), "accepted"),
    (text("UNREACHABLE"), "soft_failed"),
    (text("INVALID_MESSAGE"), "soft_failed"),
    (text("BLOCKED"), "soft_failed"),
    (text("INVALID"), "soft_failed !invalid_number"),
    (text("INVALID", destinationPhoneNumber="+1"), "soft_failed"),
    (inbound("please don't stop"), ""),
    (inbound("start over", "START"), ""),
    (inbound("stop it now", "STOP"), "!opted_out"),
    (
        push_failure("InvalidPlatformToken", "Platform token associated with the endpoint is not valid"),
        "dead",
    ),
    (push_failure("EndpointDisabled", "Endpoint is disabled"), "dead"),
    (push_failure("InvalidCredentials", "The access token is invalid"), "lost"),
    (push_failure("NotificationTTLExpired", None), "lost"),
    ({"EventType": "EndpointCreated", "EndpointArn": ENDPOINT}, ""),
    ({"notificationType": "AmazonSnsSubscriptionSucceeded"}, ""),
]
STATUSES = [
    (status(ENDPOINT, "SUCCESS", "{}", 200), "delivered"),
    (status(ENDPOINT, "FAILURE", '{"reason":"Unregistered"}', 410), "dead"),
    (status(ENDPOINT, "FAILURE", '{"error":{"details":[{"errorCode":"UNREGISTERED"}]}}', 404), "dead"),
    (status(ENDPOINT, "FAILURE", '{"reason":"ExpiredProviderToken"}', 403), "lost"),
    (status(ENDPOINT, "FAILURE", "QUOTA_EXCEEDED", 429), "lost"),
    (status(NUMBER, "SUCCESS", "Message has been accepted by phone"), "delivered"),
    (status(NUMBER, "SUCCESS", "Message has been accepted by phone carrier"), "accepted"),
    (status(NUMBER, "FAILURE", "Phone number is opted out"), "soft_failed !opted_out"),
    (status(NUMBER, "FAILURE", "Invalid phone number"), "soft_failed !invalid_number"),
    (status(NUMBER, "FAILURE", "Message body is invalid"), "soft_failed"),
]


@pytest.mark.parametrize(("event", "expected"), EVENTS)
def test_each_event_says_no_more_than_it_knows(event, expected):
    assert gist(read(event)) == expected


@pytest.mark.parametrize(("line", "expected"), STATUSES)
def test_each_delivery_status_says_no_more_than_it_knows(line, expected):
    assert gist(read_log_event(logged("CWL CONTROL MESSAGE: Checking health", line))) == expected


@pytest.mark.parametrize(
    ("body", "lifted"),
    [(each, False) for each in ("STOP", " stop.\n", "Unsubscribe", "opt-out", "Stop all", "arrêt", "quit")]
    + [(each, True) for each in ("START", "Unstop!")],
)
def test_stop_and_start_are_read_as_people_type_them(body, lifted):
    assert read(inbound(body)) == [SuppressionEvent(NUMBER, "opted_out", SENT_AT, lifted)]


def test_a_providers_test_sentence_is_ignored():
    assert read_message("Successfully validated SNS topic for Amazon SES event publishing.", SENT_AT) == []


@pytest.mark.parametrize(
    "message",
    [
        "{",
        "[]",
        "[" * 100_000,
        '{"mail": 1}',
        json.dumps(mail("Bounce")),
        json.dumps(text("SENT", eventTimestamp=1e99)),
    ],
    ids=range(6),
)
def test_a_malformed_message_is_a_value_error(message):
    with pytest.raises(ValueError, match=r"\w"):
        read_message(message, SENT_AT)


@pytest.mark.parametrize("event", [{}, {"awslogs": {"data": "AAAA"}}, {"awslogs": {"data": "H4sIAAAA"}}])
def test_a_malformed_log_event_is_a_value_error(event):
    with pytest.raises(ValueError, match="data"):
        read_log_event(event)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=20),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=400)
@given(st.sampled_from([event for event, _ in EVENTS + STATUSES]), st.integers(0, 99), JUNK)
def test_junk_in_any_field_raises_nothing_but_value_error(sample, pick, junk):
    event = copy.deepcopy(sample)
    found = list(places(event))
    holder, key = found[pick % len(found)]
    holder[key] = junk
    with suppress(ValueError):
        for news in (
            read_log_event(logged(event)) if "delivery" in sample and "status" in sample else read(event)
        ):
            assert 0 <= news.at < 1e12


OUTSIDE = {
    "eum-sms-text-delivered": "delivered",
    "eum-sms-text-successful": "accepted",
    "eum-sms-text-invalid": "soft_failed",  # its number is too short to be on any list
    "eum-sms-text-unknown": "accepted",  # no carrier reported, which is not a failure
    "eum-sms-text": "soft_failed",
    "lambda-cloudwatch": "",
    "bounce-transient": "soft_failed",
    "ses-event-bounce": "failed !bounced",
    "permanent-with-dsn": "failed !bounced",
    "ses-notification-bounce": "failed !bounced !bounced",
    "complaint": "!complained",
    "click": "opened",
    "open": "opened",
    "delivery-delay": "",
    "delivery": "delivered",
    "reject": "failed",
    "rendering-failure": "failed",
    "send": "accepted",
    "subscription": "",
    "sms-inbound": "",
    "sns-http": "",
    "push-status-failure": "dead",
    "push-status-success": "delivered",
    "sms-status-failure": "soft_failed",
    "sms-status-success": "accepted",
}


@pytest.mark.skipif(not OUTSIDE_SAMPLES.is_dir(), reason="other people's samples are not part of the project")
def test_samples_from_aws_and_other_projects_are_understood():
    for file in sorted(OUTSIDE_SAMPLES.glob("*.json")):
        sample = json.loads(file.read_text("utf-8"))
        if "awslogs" in sample or "-status-" in file.name:
            news = read_log_event(sample if "awslogs" in sample else logged(sample))
        elif "Records" in sample or "TopicArn" in sample:
            envelope = unwrap(sample["Records"][0]["body"] if "Records" in sample else json.dumps(sample))
            news = read_message(envelope.message, envelope.sent_at)
        else:
            news = read(sample)
        assert gist(news) == next(gist for part, gist in OUTSIDE.items() if part in file.name), file.name
