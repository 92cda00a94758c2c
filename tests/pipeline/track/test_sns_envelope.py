"""The webhook's guard. Every fetch goes to the stand-in, which opens no socket."""

import base64
import json
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from hypothesis import given, settings
from hypothesis import strategies as st
from urllib3 import HTTPResponse
from urllib3.exceptions import ConnectTimeoutError

from bellpull.domain.errors import Refused
from bellpull.local.simulated.topics import CERTIFICATE_PATH, certificate, signed
from bellpull.pipeline.track.sns_envelope import KEPT_CERTIFICATES, SnsEnvelope, signed_text, unwrap
from tests.support.provider_rig import NOW, Rig

SNS = "https://sns.us-east-1.amazonaws.com"
TOPIC = "arn:aws:sns:us-east-1:123456789012:acme-receipts"
FIELDS = {
    "Type": "Notification",
    "MessageId": "m-1",
    "TopicArn": TOPIC,
    "Message": "Grüße\n",
    "Timestamp": "2027-01-15T08:00:00.000Z",
    "SignatureVersion": "2",
    "SigningCertURL": SNS + CERTIFICATE_PATH,
}
CONFIRMATION = {"Type": "SubscriptionConfirmation", "Token": "a&b", "SubscribeURL": "https://example.com/"}


@pytest.fixture
def rig():
    return Rig()


def body(**changes):
    return json.dumps(signed(FIELDS | changes))


def refusal(rig, text):
    with pytest.raises(Refused) as caught:
        rig.verifier.open(text)
    return caught.value.status, caught.value.code


def test_the_signed_text_is_as_sns_defines_it():
    rest = f"Timestamp\n2027-01-15T08:00:00.000Z\nTopicArn\n{TOPIC}\nType\nNotification\n"
    start = "Message\nGrüße\n\nMessageId\nm-1\n"
    assert signed_text(FIELDS).decode() == signed_text(FIELDS | {"Subject": None}).decode() == start + rest
    assert signed_text(FIELDS | {"Subject": "Hi"}).decode() == f"{start}Subject\nHi\n{rest}"
    assert signed_text(FIELDS | CONFIRMATION).decode() == (
        f"{start}SubscribeURL\nhttps://example.com/\nTimestamp\n2027-01-15T08:00:00.000Z\nToken\na&b\n"
        f"TopicArn\n{TOPIC}\nType\nSubscriptionConfirmation\n"
    )


def test_both_signature_versions_open_with_one_fetch(rig):
    for text in (body(SignatureVersion="1"), body(Subject="Hi").encode()):
        assert rig.verifier.open(text) == unwrap(text) == SnsEnvelope("Notification", TOPIC, "Grüße\n", NOW)
    assert rig.simulated.http.fetched == [rig.simulated.info["signing_cert_url"]]
    assert rig.simulated.info["receipts_topic_arn"] == TOPIC
    assert rig.requests[0].params["redirect"] is False


@pytest.mark.parametrize(
    "change",
    [
        {"Message": "other"},
        {"MessageId": "m-2"},
        {"Subject": "added"},
        {"Timestamp": "2027-01-15T08:00:01.000Z"},
        {"TopicArn": TOPIC + "-bulk"},
        {"SignatureVersion": "1"},
        {"Signature": ""},
    ],
)
def test_an_altered_message_is_refused(rig, change):
    assert refusal(rig, json.dumps(signed(FIELDS) | change)) == (403, "bad_signature")


def test_a_message_signed_with_another_key_is_refused(rig):
    key = rsa.generate_private_key(65537, 2048)
    signature = base64.b64encode(key.sign(signed_text(FIELDS), padding.PKCS1v15(), hashes.SHA256())).decode()
    assert refusal(rig, json.dumps(FIELDS | {"Signature": signature})) == (403, "bad_signature")


@pytest.mark.parametrize(
    "topic",
    [TOPIC + "2", TOPIC.replace("123456789012", "999999999999"), TOPIC.replace("us-east-1", "us-west-2"), ""],
)
def test_a_foreign_topic_is_refused_with_no_fetch(rig, topic):
    assert refusal(rig, body(TopicArn=topic)) == (403, "foreign_topic")
    assert rig.requests == []


@pytest.mark.parametrize(
    "url",
    [
        "http://sns.us-east-1.amazonaws.com" + CERTIFICATE_PATH,
        "https://sns.s3.amazonaws.com" + CERTIFICATE_PATH,
        "https://sns.s3-us-east-1.amazonaws.com" + CERTIFICATE_PATH,
        "https://sns.eu-west-1.amazonaws.com" + CERTIFICATE_PATH,
        f"{SNS}.example.com{CERTIFICATE_PATH}",
        f"{SNS}@example.com{CERTIFICATE_PATH}",
        f"{SNS}:8443{CERTIFICATE_PATH}",
        f"{SNS}/x/..{CERTIFICATE_PATH}",
        f"{SNS}{CERTIFICATE_PATH}?Action=Publish",
        f"{SNS}{CERTIFICATE_PATH}\n",
    ],
)
def test_a_certificate_from_anywhere_else_is_refused_with_no_fetch(rig, url):
    assert refusal(rig, body(SigningCertURL=url)) == (403, "untrusted_certificate")
    assert rig.requests == []


@pytest.mark.parametrize(
    "text",
    ["", "[]", "null", b"\xff", "[" * 100_000, json.dumps(FIELDS)]
    + [
        json.dumps(FIELDS | {"Signature": "AAAA"} | change)
        for change in ({"SignatureVersion": "3"}, {"Type": "x"})
    ],
    ids=range(8),
)
def test_a_malformed_body_is_refused_with_no_fetch(rig, text):
    assert refusal(rig, text) == (400, "malformed_callback")
    assert rig.requests == []


def test_no_change_to_a_field_gets_through_or_crashes(rig):
    good = signed(FIELDS | CONFIRMATION)
    values = st.none() | st.integers() | st.text(st.characters()) | st.lists(st.text(), max_size=1)

    @settings(max_examples=150)
    @given(st.sampled_from(sorted(good)), values)
    def check(name, value):
        if value != good[name]:
            assert refusal(rig, json.dumps(good | {name: value}))[0] in (400, 403)

    check()


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (HTTPResponse(b"", status=404), 403),
        (HTTPResponse(b"", {"Location": "https://example.com/"}, 302), 403),
        (HTTPResponse(b"", status=500), 503),
        (HTTPResponse(b"-----BEGIN", status=200), 503),
        (ConnectTimeoutError(), 503),
    ],
)
def test_sns_is_asked_to_retry_only_when_the_certificate_may_yet_come(rig, answer, status):
    rig.answers.append(answer)
    assert refusal(rig, body())[0] == status
    assert rig.verifier.open(body()).topic_arn == TOPIC


def test_only_so_many_certificates_are_kept(rig):
    numbers = [*range(KEPT_CERTIFICATES + 1), KEPT_CERTIFICATES, 0]
    rig.answers += [HTTPResponse(certificate(), status=200) for _ in numbers]
    for number in numbers:
        rig.verifier.open(body(SigningCertURL=f"{SNS}/SimpleNotificationService-{number:x}.pem"))
    assert len(rig.requests) == len(numbers) - 1


def test_a_subscription_is_confirmed_at_a_url_of_our_own_making(rig):
    rig.verifier.confirm(rig.verifier.open(body(**CONFIRMATION | {"Type": "UnsubscribeConfirmation"})))
    rig.verifier.confirm(rig.verifier.open(body(**CONFIRMATION)))
    topic = TOPIC.replace(":", "%3A")
    assert rig.simulated.http.fetched[1:] == [
        f"{SNS}/?Action=ConfirmSubscription&TopicArn={topic}&Token=a%26b"
    ]


def test_reading_the_queue_does_not_load_cryptography():
    script = (
        "import sys, bellpull.pipeline.track.sns_envelope as e; e.unwrap(sys.argv[1]);"
        "assert 'cryptography' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, body()], check=True)
