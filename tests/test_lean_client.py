"""Our clients put on the wire what stock botocore would, and read from it the same."""

import base64
import json
import uuid
from datetime import datetime

import botocore.session
import pytest
from botocore.exceptions import ClientError

from bellpull.aws import Aws
from bellpull.local.simulated.wire import response

BYTES = bytes(range(256))
KEY = {"pk": {"S": 'Zoë "B" 花子'}}
ITEM = KEY | {"n": {"N": "1.5"}, "text": {"B": BYTES}, "B": {"S": "B"}}
ON_WIRE = ITEM | {"text": {"B": base64.b64encode(BYTES).decode()}}
VALUES = {"ExpressionAttributeValues": {":b": {"B": BYTES}}}
FAILED = {"__type": "com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException", "Item": ON_WIRE}
PAGE = {"Items": [ON_WIRE], "Count": 1, "ScannedCount": 1, "LastEvaluatedKey": KEY}
PUBLISHED = "<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>"
CALLS = [
    ("dynamodb", "get_item", {"TableName": "t", "Key": KEY, "ConsistentRead": True}, 200, {"Item": ON_WIRE}),
    ("dynamodb", "put_item", {"TableName": "t", "Item": ITEM}, 200, {}),
    ("dynamodb", "put_item", {"TableName": "t", "Item": ITEM}, 400, FAILED),
    ("dynamodb", "update_item", {"TableName": "t", "Key": KEY, **VALUES}, 200, {"Attributes": ON_WIRE}),
    ("dynamodb", "query", {"TableName": "t", "Limit": 1, **VALUES}, 200, PAGE),
    ("dynamodb", "scan", {"TableName": "t", "Segment": 0, "TotalSegments": 2}, 200, PAGE),
    (
        "dynamodb",
        "batch_get_item",
        {"RequestItems": {"t": {"Keys": [KEY]}}},
        200,
        {"Responses": {"t": [ON_WIRE]}, "UnprocessedKeys": {"t": {"Keys": [KEY]}}},
    ),
    (
        "dynamodb",
        "batch_write_item",
        {"RequestItems": {"t": [{"PutRequest": {"Item": ITEM}}, {"DeleteRequest": {"Key": KEY}}]}},
        200,
        {"UnprocessedItems": {"t": [{"PutRequest": {"Item": ON_WIRE}}]}},
    ),
    ("dynamodb", "describe_table", {"TableName": "t"}, 200, {"Table": {"CreationDateTime": 1.8e9}}),
    ("sqs", "send_message_batch", {"QueueUrl": "q", "Entries": [{"Id": "0", "MessageBody": "é"}]}, 200, {}),
    ("sns", "publish", {"TargetArn": "arn:a/b", "Message": '{"a": "é +&~"}'}, 200, PUBLISHED),
    (
        "sesv2",
        "send_email",
        {"Content": {"Simple": {"Subject": {"Data": "é"}, "Body": {}}}},
        200,
        {"MessageId": "1"},
    ),
    ("sesv2", "get_account", {}, 200, {"SendingEnabled": True}),
    ("sesv2", "get_email_identity", {"EmailIdentity": "a+b@example.com"}, 200, {}),
    (
        "pinpoint",
        "send_messages",
        {"ApplicationId": "a", "MessageRequest": {"MessageConfiguration": {}}},
        200,
        {"RequestId": "1"},
    ),
    ("pinpoint-sms-voice-v2", "send_text_message", {"DestinationPhoneNumber": "+1"}, 200, {"MessageId": "1"}),
]


@pytest.fixture(scope="module")
def sessions():
    pair = botocore.session.Session(), botocore.session.Session()
    for session in pair:
        session.set_credentials("key", "secret", "token", "111122223333")
    return pair


@pytest.fixture(autouse=True)
def same_time_and_ids(monkeypatch):
    monkeypatch.setattr("botocore.auth.get_current_datetime", lambda: datetime.fromisoformat("2027-01-04"))
    monkeypatch.setattr("uuid.uuid4", lambda: uuid.UUID(int=1))
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "sample")
    monkeypatch.setenv("_X_AMZN_TRACE_ID", "Root=1-sample")


def exchange(client, method, params, *replies):
    """Every request as it would leave, and the result. The user agent's list of features may differ."""
    requests, pending = [], list(replies)

    def answer(request, **_):
        headers = dict(request.headers) | {"User-Agent": request.headers["User-Agent"].split()[0]}
        requests.append((request.method, request.url, headers, request.body))
        status, body, *headers = pending.pop(0)
        return response(status, body if isinstance(body, str) else json.dumps(body), *headers)

    client.meta.events.register("before-send", answer)
    try:
        return requests, getattr(client, method)(**params)
    except ClientError as error:
        return requests, type(error).__name__, error.response
    finally:
        client.meta.events.unregister("before-send", answer)


def both(sessions, service):
    ours = Aws("eu-west-1", sessions[0]).client(service)
    stock = sessions[1].create_client(service, "eu-west-1", config=ours.meta.config)
    assert len(type(ours).__mro__) == len(type(stock).__mro__) + 1
    return ours, stock


@pytest.mark.parametrize(("service", "method", "params", "status", "reply"), CALLS)
def test_request_and_result_are_those_of_a_stock_client(sessions, service, method, params, status, reply):
    ours, stock = both(sessions, service)
    expected = exchange(stock, method, params, (status, reply))
    assert b"Signature=" in expected[0][0][2]["Authorization"]
    for _ in range(2):  # the second call uses what the first one kept
        assert exchange(ours, method, params, (status, reply)) == expected


def test_server_error_is_retried_as_by_a_stock_client(sessions):
    replies = (500, {}), (200, {"Item": ON_WIRE})
    ours, stock = (exchange(each, "get_item", CALLS[0][2], *replies) for each in both(sessions, "dynamodb"))
    assert ours == stock
    assert len(ours[0]) == 2
    assert ours[1]["Item"] == ITEM


def test_empty_reply_is_read_as_by_a_stock_client(sessions):
    ours, stock = (exchange(each, "put_item", CALLS[1][2], (200, "")) for each in both(sessions, "dynamodb"))
    assert ours == stock


def test_each_s3_bucket_keeps_its_own_endpoint(sessions):
    s3 = Aws("eu-west-1", sessions[0]).client("s3")
    for bucket in ("first", "second"):
        requests, _ = exchange(s3, "delete_object", {"Bucket": bucket, "Key": "k"}, (204, ""))
        assert requests[0][1] == f"https://{bucket}.s3.eu-west-1.amazonaws.com/k"
