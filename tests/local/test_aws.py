"""The local DynamoDB, SQS and Secrets Manager, through botocore."""

import pytest
from botocore.exceptions import ClientError
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull import topology
from bellpull.aws import Aws
from bellpull.local.aws.session import Unanswered, sealed_session
from bellpull.local.calls import Calls
from tests.local.cloud import LANE, key, new_cloud, queue_of


@pytest.fixture
def aws():
    return new_cloud()


def pages(call, **request):
    while True:
        reply = call(**request)
        yield from reply["Items"]
        if "LastEvaluatedKey" not in reply:
            return
        request["ExclusiveStartKey"] = reply["LastEvaluatedKey"]


SORT_KEYS = ["a", "a#1", "a#2", "ab", "b", "b#é", "c"]
CONDITIONS = {
    "= :x": lambda value, x, y: value == x,
    "< :x": lambda value, x, y: value < x,
    "<= :x": lambda value, x, y: value <= x,
    "> :x": lambda value, x, y: value > x,
    ">= :x": lambda value, x, y: value >= x,
    "BETWEEN :x AND :y": lambda value, x, y: x <= value <= y,
    "begins_with": lambda value, x, y: value.startswith(x),
}


@pytest.fixture(scope="module")
def filled():
    db = new_cloud().client("dynamodb")
    for pk in "pqrstu":
        for rank, sk in enumerate(reversed(SORT_KEYS)):
            unread = {"unread": {"N": str(rank * 5)}} if rank % 2 else {}
            db.put_item(TableName="t-inbox", Item={**key(pk, sk), "doc": {"B": b"\xff"}, **unread})
    db.put_item(TableName="t-inbox", Item=key("p", "gone"))
    db.delete_item(TableName="t-inbox", Key=key("p", "gone"))
    return db


@settings(max_examples=100)
@given(
    st.sampled_from(list(CONDITIONS)),
    st.lists(st.sampled_from([*SORT_KEYS, "0", "a#", "z"]), min_size=2, max_size=2).map(sorted),
    st.booleans(),
    st.integers(1, 8),
)
def test_pages_of_a_query_hold_exactly_the_keys_in_range(filled, condition, bounds, forward, limit):
    expression = "begins_with(sk, :x)" if condition == "begins_with" else f"sk {condition}"
    values = {name: {"S": v} for name, v in zip((":x", ":y"), bounds, strict=True) if name in expression}
    found = pages(
        filled.query,
        TableName="t-inbox",
        KeyConditionExpression=f"pk = :p AND {expression}",
        ExpressionAttributeValues={":p": {"S": "p"}, **values},
        ScanIndexForward=forward,
        Limit=limit,
    )
    expected = [sk for sk in SORT_KEYS if CONDITIONS[condition](sk, *bounds)]
    assert [item["sk"]["S"] for item in found] == (expected if forward else expected[::-1])


def test_the_index_is_sparse_ordered_by_number_and_gives_keys_unless_asked_for_more(filled):
    request = {
        "TableName": "t-inbox",
        "IndexName": "unread",
        "KeyConditionExpression": "pk = :p AND unread > :n",
        "ExpressionAttributeValues": {":p": {"S": "p"}, ":n": {"N": "1"}},
        "Limit": 2,
    }
    items = list(pages(filled.query, **request))
    assert [item["unread"]["N"] for item in items] == ["5", "15", "25"]
    assert items[0].keys() == {"pk", "sk", "unread"}
    assert filled.query(**request, Select="ALL_ATTRIBUTES")["Items"][0]["doc"] == {"B": b"\xff"}


def test_segments_of_a_scan_cover_every_item_once(filled):
    found = [
        (item["pk"]["S"], item["sk"]["S"])
        for segment in range(3)
        for item in pages(filled.scan, TableName="t-inbox", Segment=segment, TotalSegments=3, Limit=4)
    ]
    assert sorted(found) == [(pk, sk) for pk in "pqrstu" for sk in SORT_KEYS]


def test_a_failed_condition_returns_the_old_item(aws):
    put = {"TableName": "t-state", "Item": {**key("a", "b"), "doc": {"B": b"\x00\xff"}}}
    put |= {
        "ConditionExpression": "attribute_not_exists(pk)",
        "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    }
    db = aws.client("dynamodb")
    db.put_item(**put)
    with pytest.raises(db.exceptions.ConditionalCheckFailedException) as caught:
        db.put_item(**put)
    assert caught.value.response["Item"] == put["Item"]


def test_requests_that_dynamodb_would_refuse_are_refused(aws):
    db, values = aws.client("dynamodb"), {":a": {"S": "a"}, ":b": {"S": "b"}}
    for condition in ("pk = :a", "pk = :a AND sk BETWEEN :b AND :a"):
        with pytest.raises(ClientError, match="ValidationException"):
            db.query(TableName="t-state", KeyConditionExpression=condition, ExpressionAttributeValues=values)
    for sort_keys in (range(26), (1, 1)):
        puts = [
            {"PutRequest": {"Item": {**key("a", str(each)), "n": {"N": str(n)}}}}
            for n, each in enumerate(sort_keys)
        ]
        with pytest.raises(ClientError, match="ValidationException"):
            db.batch_write_item(RequestItems={"t-state": puts})


def test_the_stream_has_one_record_a_change_and_none_for_a_write_that_changes_nothing(aws):
    records, db = [], aws.client("dynamodb")
    aws.cloud.dynamodb.readers[topology.DELIVERIES].append(records.append)
    where = {"TableName": "t-deliveries", "Key": key("a", "b")}
    for value in "112":
        db.update_item(**where, UpdateExpression="SET n = :n", ExpressionAttributeValues={":n": {"N": value}})
    db.delete_item(**where)
    assert [record["eventName"] for record in records] == ["INSERT", "MODIFY", "REMOVE"]
    change = records[1]["dynamodb"]
    assert (change["OldImage"]["n"], change["NewImage"]["n"]) == ({"N": "1"}, {"N": "2"})


def bodies(messages):
    return [message["Body"] for message in messages]


def test_delay_and_visibility_follow_the_local_clock(aws):
    call, receive = queue_of(aws, topology.DUE)
    call("send_message", MessageBody="x", DelaySeconds=900)
    aws.wait(899)
    assert receive() == []
    depths = call("get_queue_attributes", AttributeNames=["All"])["Attributes"]
    assert (depths["ApproximateNumberOfMessages"], depths["ApproximateNumberOfMessagesDelayed"]) == ("0", "1")
    aws.wait(1)
    (message,) = receive()
    call("change_message_visibility", ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=300)
    aws.wait(299)
    assert receive() == []
    aws.wait(1)
    assert receive()[0]["Attributes"]["ApproximateReceiveCount"] == "2"


def test_a_fifo_group_waits_for_its_message_in_flight_and_others_do_not(aws):
    call, receive = queue_of(aws, LANE)
    for body in ("a1", "a2", "b1"):
        call("send_message", MessageBody=body, MessageGroupId=body[0], MessageDeduplicationId=body)
    (first,) = receive(1)
    assert bodies(receive()) == ["b1"]
    call("delete_message", ReceiptHandle=first["ReceiptHandle"])
    assert bodies(receive()) == ["a2"]


def test_a_fifo_repeat_is_dropped_for_five_minutes_even_once_the_first_is_deleted(aws):
    call, receive = queue_of(aws, LANE)
    seen = []
    for wait in (299, 1, 0):
        call("send_message", MessageBody="x", MessageGroupId="g", MessageDeduplicationId="d")
        seen.append(len(messages := receive()))
        for message in messages:
            call("delete_message", ReceiptHandle=message["ReceiptHandle"])
        aws.wait(wait)
    assert seen == [1, 0, 1]


@pytest.mark.parametrize(
    ("queue", "entry"),
    [
        (topology.DUE, {"DelaySeconds": 901}),
        (topology.DUE, {"MessageBody": "\x00"}),
        (LANE, {"MessageGroupId": "g"}),
        (LANE, {"MessageGroupId": "jürgen", "MessageDeduplicationId": "d"}),
        (LANE, {"MessageGroupId": "g", "MessageDeduplicationId": "d", "DelaySeconds": 1}),
    ],
)
def test_an_entry_that_sqs_would_refuse_fails(aws, queue, entry):
    call, receive = queue_of(aws, queue)
    reply = call("send_message_batch", Entries=[{"Id": "1", "MessageBody": "x", **entry}])
    assert [each["Id"] for each in reply["Failed"]] == ["1"]
    with pytest.raises(ClientError, match="TooManyEntries"):
        call("send_message_batch", Entries=[{"Id": str(n), "MessageBody": "x"} for n in range(11)])
    assert receive() == []


def test_secrets_are_random_and_can_be_rotated(aws):
    client = aws.client("secretsmanager")
    value = client.get_secret_value(SecretId="t-webhooks")["SecretString"]
    assert value.startswith("whsec_")
    assert (
        value != new_cloud().client("secretsmanager").get_secret_value(SecretId="t-webhooks")["SecretString"]
    )
    client.put_secret_value(SecretId="t-webhooks", SecretString="new")
    assert client.get_secret_value(SecretId="t-webhooks")["SecretString"] == "new"
    with pytest.raises(client.exceptions.ResourceNotFoundException):
        client.get_secret_value(SecretId="missing")


def test_the_users_aws_variables_are_ignored_and_an_unanswered_request_raises(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "missing")
    monkeypatch.setenv("AWS_USE_FIPS_ENDPOINT", "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://elsewhere.invalid")
    session = sealed_session(Calls())
    client = Aws("us-east-1", session, 1).client("sqs")
    assert client.meta.endpoint_url == "https://sqs.us-east-1.amazonaws.com"
    with pytest.raises(Unanswered):
        session.create_client("sqs", "us-east-1", endpoint_url="http://sqs.invalid").list_queues()
