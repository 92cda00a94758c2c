"""The Lambda functions, each with its triggers and grants."""

from collections.abc import Mapping
from dataclasses import replace

from bellpull.domain.terms import PRIORITIES, Priority
from bellpull.topology.dynamodb import DELIVERIES, INBOX, NOTIFICATIONS, PEOPLE, STATE, TIMERS, Table
from bellpull.topology.names import CALLBACK_PATH, CONSOLE_PATH, LIVE_FUNCTION, SIGNING_SECRET, WEBHOOK_SECRET
from bellpull.topology.shape import SenderNeeds, Shape
from bellpull.topology.sqs import (
    DUE,
    FAN_OUT,
    RECEIPTS,
    WEBHOOKS,
    Queue,
    lane,
    lane_concurrency,
    lanes,
    unused_lanes,
)
from bellpull.topology.triggers import (
    Function,
    HttpTrigger,
    MinuteTrigger,
    QueueTrigger,
    SocketTrigger,
    StreamTrigger,
)

HEARTBEAT_PRIORITIES: dict[str, Priority] = {"urgent": "high", "rest": "normal"}
"""The priority of the heartbeat that goes through each reader of the notifications' stream."""


def _accepted(reader: str) -> StreamTrigger:
    pattern = {"eventName": ["INSERT"], "dynamodb": {"NewImage": {"reader": {"S": [reader]}}}}
    return StreamTrigger(reader, NOTIFICATIONS, pattern)


_ROW_WRITTEN = {"eventName": ["INSERT", "MODIFY"]}
_STATUS_CHANGES = StreamTrigger("changes", DELIVERIES, _ROW_WRITTEN, backlog_may_expire=True)
_COUNTED = replace(_STATUS_CHANGES, name="counted", batch=10_000, window=60, in_order=True)

_CHANGE = "GetItem BatchGetItem PutItem"
_IN_BULK = "PartiQLInsert PartiQLUpdate"
_ROUTING = {
    NOTIFICATIONS: _CHANGE,
    PEOPLE: "BatchGetItem",
    DELIVERIES: f"BatchGetItem PutItem {_IN_BULK}",
    INBOX: "BatchGetItem PutItem DeleteItem BatchWriteItem PartiQLInsert",
    TIMERS: "BatchWriteItem",
    STATE: f"{_CHANGE} Query BatchWriteItem",
}
_TRACKING = {
    PEOPLE: "GetItem PutItem",
    DELIVERIES: "BatchGetItem PutItem UpdateItem Query PartiQLUpdate",
    STATE: f"{_CHANGE} UpdateItem",
}


def _routing_and(more: Mapping[Table, str]) -> dict[Table, str]:
    return {table: f"{actions} {more.get(table, '')}" for table, actions in _ROUTING.items()}


def _lane_trigger(queue: Queue, rate: float, needs: SenderNeeds) -> QueueTrigger:
    if needs.to_destinations:
        # A call may hang, and the rest of an SQS batch would wait for it. So more workers take one each.
        return QueueTrigger(queue, lane_concurrency(rate * 10), batch=1)
    return QueueTrigger(queue, lane_concurrency(rate))


def functions(shape: Shape) -> tuple[Function, ...]:
    every_lane = lanes(shape)
    next_queues = (*every_lane, DUE, FAN_OUT)
    receipt_rate = sum(rate for channel, rate in shape.rates.items() if shape.needs[channel].bulk_receipts)
    declared = [
        Function(
            "api",
            "api",
            (HttpTrigger("$default"),),
            {
                NOTIFICATIONS: _CHANGE,
                PEOPLE: f"{_CHANGE} Scan {_IN_BULK}",
                DELIVERIES: f"BatchGetItem PutItem UpdateItem Query {_IN_BULK}",
                INBOX: "BatchGetItem PutItem UpdateItem DeleteItem Query BatchWriteItem",
                TIMERS: "BatchWriteItem",
                STATE: f"{_CHANGE} Query BatchWriteItem PartiQLInsert",
            },
            sends_to=(DUE, FAN_OUT),
            secrets=(SIGNING_SECRET, *shape.key_pairs),
            indexes=(INBOX,),
            files="ListBucketVersions PutObject",
            memory=1024,
            announces=True,
            timeout=29,
        ),
        Function(
            LIVE_FUNCTION,
            "live",
            (SocketTrigger(),),
            {PEOPLE: _CHANGE, STATE: f"{_CHANGE} BatchWriteItem"},
            secrets=(SIGNING_SECRET,),
            timeout=15,
        ),
        Function(
            "webhook",
            "webhook",
            (HttpTrigger(f"POST {CALLBACK_PATH}"),),
            _TRACKING,
            sends_to=(DUE, FAN_OUT),
            reads_push_endpoints=True,
            timeout=14,  # SNS waits 15 seconds for a reply
        ),
        # Two functions, because Lambda allows only one mapping from a given stream to a function.
        Function(
            "router", "router", (_accepted("rest"),), _ROUTING, next_queues, announces=True, memory=1024
        ),
        Function(
            "router-urgent",
            "router",
            (_accepted("urgent"),),
            _ROUTING,
            next_queues,
            announces=True,
            memory=1024,
        ),
        Function(
            "fan-out",
            "fan_out",
            (QueueTrigger(FAN_OUT, shape.fan_out_concurrency, batch=2),),
            _routing_and({PEOPLE: "GetItem Scan", DELIVERIES: "BatchWriteItem"}),
            next_queues,
            measures=every_lane,
            announces=True,
            memory=1024,
        ),
        Function(
            "tick",
            "tick",
            (MinuteTrigger(),),
            {TIMERS: "Query", NOTIFICATIONS: "BatchWriteItem", STATE: "GetItem PutItem"},
            (DUE, FAN_OUT),
            empties=(*every_lane, *unused_lanes(shape)),  # all, so that no deploy has to change this grant
            memory=256,
        ),
        Function(
            "due",
            "due",
            (QueueTrigger(DUE, max(2 * shape.fan_out_concurrency, 10)),),
            _routing_and(
                {
                    PEOPLE: "GetItem",
                    DELIVERIES: "Query BatchWriteItem",
                    INBOX: "GetItem UpdateItem Query",
                    TIMERS: "Query",
                }
            ),
            next_queues,
            indexes=(INBOX,),
            announces=True,
            files="ListBucketVersions DeleteObjectVersion",
            memory=1024,
        ),
        Function(
            "receipts",
            "receipts",
            (QueueTrigger(RECEIPTS, lane_concurrency(receipt_rate), batch=100, window=5),),
            _TRACKING,
            sends_to=(DUE, FAN_OUT),
            reads_push_endpoints=True,
        ),
        Function(
            "statistics",
            "statistics",
            (_COUNTED,),
            {STATE: f"BatchGetItem PutItem {_IN_BULK}"},
        ),
    ]
    for channel, rate in shape.rates.items():
        needs = shape.needs[channel]
        declared.append(
            Function(
                f"send-{channel}",
                "sender",
                tuple(_lane_trigger(lane(channel, each), rate, needs) for each in PRIORITIES),
                {
                    NOTIFICATIONS: _CHANGE,
                    PEOPLE: _CHANGE if needs.updates_devices or needs.to_destinations else "BatchGetItem",
                    DELIVERIES: f"BatchGetItem PutItem BatchWriteItem {_IN_BULK}",
                    INBOX: "BatchGetItem",
                    TIMERS: "BatchWriteItem",
                    STATE: f"{_CHANGE} Query UpdateItem BatchWriteItem PartiQLUpdate",
                },
                sends_to=(DUE, FAN_OUT),
                secrets=(SIGNING_SECRET, *needs.secrets),
                provider_channel=channel,
                indexes=(INBOX,) if needs.counts_unread else (),
                # Without ListBucket, S3 answers 403 for a missing file.
                files="GetObject GetObjectVersion ListBucket" if needs.reads_files else "",
            )
        )
    if shape.webhooks:
        posts = QueueTrigger(WEBHOOKS, lane_concurrency(sum(shape.rates.values())))  # keeps up with the lanes
        declared += [
            Function(
                "status-feed", "status_feed", (_STATUS_CHANGES,), sends_to=(WEBHOOKS,), measures=(WEBHOOKS,)
            ),
            Function("status-post", "status_post", (posts,), sends_to=(WEBHOOKS,), secrets=(WEBHOOK_SECRET,)),
        ]
    if shape.console is not None:
        declared.append(
            Function(
                "console",
                "console",
                (HttpTrigger(f"ANY {CONSOLE_PATH}"), HttpTrigger(f"ANY {CONSOLE_PATH}/{{proxy+}}")),
                {
                    NOTIFICATIONS: _CHANGE,
                    PEOPLE: _CHANGE,
                    DELIVERIES: f"BatchGetItem PutItem Query {_IN_BULK}",
                    INBOX: "BatchWriteItem",
                    TIMERS: "BatchWriteItem",
                    STATE: f"{_CHANGE} Query BatchWriteItem",
                },
                sends_to=(DUE, FAN_OUT),
                secrets=(SIGNING_SECRET, *shape.console),
                memory=1024,
                timeout=29,
            )
        )
    return tuple(replace(each, memory=min(each.memory, shape.max_memory)) for each in declared)


def most_at_once(shape: Shape) -> int:
    """Returns the peak Lambda concurrency: every queue's workers, and 50 for the other functions."""
    triggers = (trigger for function in functions(shape) for trigger in function.triggers)
    return 50 + sum(each.concurrency for each in triggers if isinstance(each, QueueTrigger))
