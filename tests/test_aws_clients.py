"""How our AWS clients retry, fail and overlap their calls."""

import base64
import json
import threading
from datetime import UTC, datetime
from urllib.parse import urlsplit

import botocore.session
import pytest
from botocore.exceptions import ClientError, ReadTimeoutError

from bellpull.aws import Aws, is_outage
from bellpull.local.simulated.wire import response
from bellpull.store.dynamodb.table import Conflict, DynamoTable

BYTES = bytes(range(256))
KEY = {"pk": {"S": 'Zoë "B" 花子'}}
ITEM = KEY | {"n": {"N": "1.5"}, "text": {"B": BYTES}}
ON_WIRE = ITEM | {"text": {"B": base64.b64encode(BYTES).decode()}}
EMAIL = {"Content": {"Simple": {"Subject": {"Data": "é"}, "Body": {}}}}
TIMEOUT = ReadTimeoutError(endpoint_url="https://example.com")


@pytest.fixture(scope="module")
def session():
    made = botocore.session.Session()
    made.set_credentials("key", "secret")
    return made


@pytest.fixture
def aws(session, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    return Aws("eu-west-1", session, threads=2)


def answer_with(client, *replies):
    """Each reply is an error or (status, body), and the last one repeats. Returns the list of requests."""
    requests = []

    def answer(request, **_):
        reply = replies[min(len(requests), len(replies) - 1)]
        requests.append(request)
        if isinstance(reply, Exception):
            raise reply
        status, body = reply
        return response(status, "" if body is None else json.dumps(body))

    client.meta.events.register("before-send", answer)
    return requests


def dynamodb_error(code, **more):
    return 400, {"__type": f"com.amazonaws.dynamodb.v20120810#{code}", **more}


@pytest.mark.parametrize("failure", [(500, {}), dynamodb_error("ThrottlingException"), TIMEOUT])
def test_a_passing_failure_is_retried(aws, failure):
    requests = answer_with(aws.client("dynamodb"), failure, (200, {"Item": ON_WIRE}))
    assert DynamoTable(aws, "t").get((KEY["pk"]["S"],)) == ITEM
    assert len(requests) == 2
    assert b"Signature=" in requests[0].headers["Authorization"]


@pytest.mark.parametrize(
    ("failure", "attempts", "outage"),
    [
        ((500, {}), 4, True),
        (dynamodb_error("ProvisionedThroughputExceededException"), 4, True),
        (TIMEOUT, 4, True),
        (dynamodb_error("ValidationException"), 1, False),
    ],
)
def test_a_lasting_failure_is_raised_and_classified(aws, failure, attempts, outage):
    requests = answer_with(aws.client("dynamodb"), failure)
    with pytest.raises((ClientError, ReadTimeoutError)) as raised:
        DynamoTable(aws, "t").put(ITEM)
    assert (len(requests), is_outage(raised.value)) == (attempts, outage)


@pytest.mark.parametrize("failure", [(500, {}), (429, {}), TIMEOUT])
def test_a_call_to_a_provider_is_never_repeated(aws, failure):
    ses = aws.client("sesv2", provider=True)
    requests = answer_with(ses, failure, (200, {"MessageId": "1"}))
    with pytest.raises((ClientError, ReadTimeoutError)):
        ses.send_email(**EMAIL)
    assert len(requests) == 1


def test_a_publish_is_sent_and_signed_as_botocore_alone_would(aws, session, monkeypatch):
    monkeypatch.setattr("botocore.auth.get_current_datetime", lambda: datetime(2027, 1, 4, tzinfo=UTC))
    sent = []
    for client in (aws.client("sns", provider=True), session.create_client("sns", "eu-west-1")):
        requests = answer_with(client, TIMEOUT)
        with pytest.raises(ReadTimeoutError):
            client.publish(TargetArn="arn", Message='{"a": "Zoë & 花子 +=%"}')
        sent.append((requests[0].body, requests[0].headers["Authorization"]))
    assert sent[0] == sent[1]


def test_a_failed_condition_carries_the_stored_item(aws):
    answer_with(aws.client("dynamodb"), dynamodb_error("ConditionalCheckFailedException", Item=ON_WIRE))
    with pytest.raises(Conflict) as raised:
        DynamoTable(aws, "t").swap(dict(KEY), 0)
    assert raised.value.item == ITEM


def test_a_write_sends_binary_values_and_accepts_an_empty_reply(aws):
    requests = answer_with(aws.client("dynamodb"), (200, None))
    DynamoTable(aws, "t").put(ITEM)
    assert [json.loads(request.body)["Item"] for request in requests] == [ON_WIRE]


@pytest.mark.parametrize("provider", [False, True])
def test_a_silent_server_is_given_up_on_within_seconds(aws, provider):
    config = aws.client("sns", provider=provider).meta.config
    assert (config.connect_timeout, config.read_timeout) == (2, 5)


def test_each_s3_bucket_has_its_own_endpoint(aws):
    requests = answer_with(aws.client("s3"), (204, None))
    for bucket in ("first", "second"):
        aws.client("s3").delete_object(Bucket=bucket, Key="k")
    hosts = [urlsplit(request.url).hostname for request in requests]
    assert hosts == ["first.s3.eu-west-1.amazonaws.com", "second.s3.eu-west-1.amazonaws.com"]


def test_calls_overlap_and_may_nest(aws):
    both_started = threading.Barrier(2, timeout=10)

    def outer(number):
        both_started.wait()
        return aws.each(lambda inner: number * inner, [1, 2])

    assert aws.each(outer, [1, 10]) == [[1, 2], [10, 20]]
