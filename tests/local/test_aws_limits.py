"""The local service refuses what AWS would: each limit is tried at its edge, and one past it."""

import json

import pytest
from botocore.exceptions import ClientError

from bellpull import topology
from bellpull.local.invocation import MOST_EVENT_BYTES
from tests.local.cloud import LANE, key, new_cloud, queue_of

MIB = 1024 * 1024
TABLE = {"TableName": "t-state"}
GET = TABLE | {"Key": key("a", "b")}
TEXT = {"DestinationPhoneNumber": "+12025550123", "MessageBody": "hi"}
SMS = "pinpoint-sms-voice-v2"


@pytest.fixture(scope="module")
def shared():
    return new_cloud()


@pytest.mark.parametrize(
    ("service", "operation", "request_", "fault"),
    [
        ("dynamodb", "get_item", GET | {"ConsistentReed": True}, "ConsistentReed is not a known"),
        ("dynamodb", "get_item", GET | {"ConsistentRead": "yes"}, "must be of type boolean"),
        ("dynamodb", "get_item", TABLE, "Key is required"),
        ("dynamodb", "get_item", GET | {"ReturnConsumedCapacity": "ALL"}, "must be one of"),
        ("dynamodb", "scan", TABLE | {"Limit": 0}, "Limit must be at least 1"),
        ("dynamodb", "put_item", TABLE | {"Item": {"a": {"L": [{"N": 1}]}}}, r"Item\.a\.L\.0\.N must be"),
        ("sqs", "get_queue_attributes", {"QueueUrl": "q", "AttributeNames": ["Depth"]}, "must be one of"),
        ("secretsmanager", "get_secret_value", {"SecretId": "x" * 2049}, "length of at most 2048"),
        (SMS, "send_text_message", TEXT | {"TimeToLive": 259_201}, "must be at most 259200"),
        (SMS, "send_text_message", TEXT | {"DestinationPhoneNumber": "+1 202"}, "must match"),
        (SMS, "send_text_message", TEXT | {"Context": {"a b": "c"}}, "must match"),
    ],
)
def test_a_request_that_does_not_fit_botocores_model_is_refused(shared, service, operation, request_, fault):
    with pytest.raises(ClientError, match=fault):
        getattr(shared.client(service), operation)(**request_)


def keys(count):
    return [key("k", str(each)) for each in range(count)]


def puts(items):
    return [{"PutRequest": {"Item": item}} for item in items]


def delete(item):
    return {"DeleteRequest": {"Key": item}}


DYNAMODB_LIMITS = {
    # moto's limit is a little under DynamoDB's 409,600. The keys and names here take 7 bytes.
    "item": (405_000, lambda db, n: db.put_item(**TABLE, Item=key("a", "b") | {"x": {"B": bytes(n - 7)}})),
    "partition key": (2048, lambda db, n: db.put_item(**TABLE, Item=key("é" + "a" * (n - 2), "b"))),
    "sort key": (1024, lambda db, n: db.put_item(**TABLE, Item=key("a", "b" * n))),
    "key that is read": (2048, lambda db, n: db.get_item(**TABLE, Key=key("a" * n, "b"))),
    "key in a batch": (
        1024,
        lambda db, n: db.batch_get_item(RequestItems={"t-state": {"Keys": [key("a", "b" * n)]}}),
    ),
    "reads": (
        100,
        lambda db, n: db.batch_get_item(
            RequestItems={"t-state": {"Keys": keys(n - 1)}, "t-inbox": {"Keys": keys(1)}}
        ),
    ),
    "writes": (
        25,
        lambda db, n: db.batch_write_item(
            RequestItems={"t-state": puts(keys(n - 1)), "t-inbox": puts([key("i", "i")])}
        ),
    ),
    "reads of one key": (1, lambda db, n: db.batch_get_item(RequestItems={"t-state": {"Keys": keys(1) * n}})),
    "writes of one key": (
        1,
        lambda db, n: db.batch_write_item(RequestItems={"t-state": [*puts(keys(1)), delete(*keys(1))][:n]}),
    ),
}


@pytest.mark.parametrize("limit", DYNAMODB_LIMITS)
def test_dynamodb_takes_its_limit_and_no_more(shared, limit):
    most, call = DYNAMODB_LIMITS[limit]
    call(shared.client("dynamodb"), most)
    with pytest.raises(ClientError, match="ValidationException"):
        call(shared.client("dynamodb"), most + 1)


@pytest.mark.parametrize(("short_by", "count"), [(0, 4), (1, 5)])
def test_a_page_ends_once_it_has_a_megabyte(short_by, count):
    db = new_cloud().client("dynamodb")
    for sk in "123456":
        db.put_item(**TABLE, Item=key("a", sk) | {"x": {"B": bytes(MIB // 4 - 7 - short_by)}})
    query = {"KeyConditionExpression": "pk = :a", "ExpressionAttributeValues": {":a": {"S": "a"}}}
    for page in (db.scan(**TABLE), db.query(**TABLE, **query)):
        assert (page["Count"], page["LastEvaluatedKey"]) == (count, key("a", str(count)))


def entries(*sizes):
    return [{"Id": str(place), "MessageBody": "x" * size} for place, size in enumerate(sizes)]


def attributes(count):
    return {f"a{each}": {"DataType": "String", "StringValue": "v"} for each in range(count)}


def hide(call, seconds):
    call("send_message", MessageBody="x")
    handle = call("receive_message")["Messages"][0]["ReceiptHandle"]
    call("change_message_visibility", ReceiptHandle=handle, VisibilityTimeout=seconds)


SQS_LIMITS = {
    "body": (MIB, lambda call, n: call("send_message", MessageBody="é" + "x" * (n - 2))),
    "body and attributes": (
        MIB,
        lambda call, n: call("send_message", MessageBody="x" * (n - 9), MessageAttributes=attributes(1)),
    ),
    "attributes": (
        10,
        lambda call, n: call("send_message", MessageBody="x", MessageAttributes=attributes(n)),
    ),
    "batch's bytes": (MIB, lambda call, n: call("send_message_batch", Entries=entries(n - 1, 1))),
    "batch's entries": (10, lambda call, n: call("send_message_batch", Entries=entries(*[1] * n))),
    "delay": (900, lambda call, n: call("send_message", MessageBody="x", DelaySeconds=n)),
    "messages received": (10, lambda call, n: call("receive_message", MaxNumberOfMessages=n)),
    "long poll": (20, lambda call, n: call("receive_message", WaitTimeSeconds=n)),
    "visibility": (43_200, lambda call, n: call("receive_message", VisibilityTimeout=n)),
    "changed visibility": (43_200, hide),
    "last character before a gap": (0xFFFD, lambda call, n: call("send_message", MessageBody=chr(n))),
    "last character before the surrogates": (
        0xD7FF,
        lambda call, n: call("send_message", MessageBody=chr(n)),
    ),
    "control character": (0xD, lambda call, n: call("send_message", MessageBody=chr(n))),
}


@pytest.mark.parametrize("limit", SQS_LIMITS)
def test_sqs_takes_its_limit_and_no_more(shared, limit):
    (most, act), (call, _) = SQS_LIMITS[limit], queue_of(shared, topology.DUE)
    assert not (act(call, most) or {}).get("Failed")
    with pytest.raises(ClientError, match=r"Invalid|TooLong|TooMany"):
        act(call, most + 1)


@pytest.mark.parametrize("declared", [topology.DUE, LANE], ids=["standard", "fifo"])
def test_a_queue_gives_out_no_more_while_too_many_are_in_flight(declared):
    aws = new_cloud()
    queue, (call, receive) = aws.cloud.sqs.queue(declared), queue_of(aws, declared)
    queue.most_in_flight = 3
    for number in "12345":
        queue.send(number, group=number)
    first, _, _ = receive()
    assert call("receive_message", WaitTimeSeconds=1).get("Messages") is None
    if not declared.fifo:
        with pytest.raises(ClientError, match="OverLimit"):
            receive()
    assert queue.ready_at() == queue.messages[first["MessageId"]].visible_at
    call("delete_message", ReceiptHandle=first["ReceiptHandle"])
    assert len(receive()) == 1


def test_a_triggers_batch_ends_before_lambdas_payload_limit(bell):
    events = {"due": [], "router": []}
    for name, seen in events.items():
        bell.stand_in(name, lambda event, context, seen=seen: seen.append(event))
    db, table = bell.wiring.aws.client("dynamodb"), bell.wiring.settings.name("notifications")
    for _ in range(7):
        bell.queue(topology.DUE).send("x" * MIB)
    for number in range(16):
        item = {"pk": {"S": str(number)}, "reader": {"S": "rest"}, "x": {"S": "x" * 400_000}}
        db.put_item(TableName=table, Item=item)
    bell.settle()
    assert [[len(event["Records"]) for event in seen] for seen in events.values()] == [[5, 2], [15, 1]]


def test_a_request_over_lambdas_payload_limit_reaches_no_function(bell):
    sizes = []
    bell.stand_in("api", lambda event, context: sizes.append(len(json.dumps(event))) or {})

    def post(size):
        return bell.post("/v1/notifications", body="x" * size, headers={"content-type": "text/plain"}).status

    post(MIB)
    most = MIB + MOST_EVENT_BYTES - sizes[0]
    assert (post(most), post(most + 1), sizes[1:]) == (200, 413, [MOST_EVENT_BYTES])
