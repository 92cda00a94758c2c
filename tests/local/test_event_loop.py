"""The event loop, with stand-ins for the functions so that each rule of Lambda's shows alone."""

import pytest

from bellpull import topology
from bellpull.local.invocation import Killed
from tests.support.harness import START, aws_error, instant

T0 = instant(START)
LOW, HIGH = topology.lane("email", "low"), topology.lane("email", "high")


def bodies(event):
    return [record["body"] for record in event["Records"]]


def put(bell, table, **attributes):
    item = {name: {"S": value} for name, value in attributes.items()}
    bell.wiring.aws.client("dynamodb").put_item(TableName=bell.wiring.settings.name(table), Item=item)


def fill(bell, lane, count):
    for n in range(count):
        bell.queue(lane).send(f"{lane.stem}{n}", group=str(n), deduplication_id=str(n))


def test_stream_readers_see_only_their_records_and_retry_from_the_lowest_failure(bell):
    seen = []

    def router(event, context):
        seen.append([record["dynamodb"]["Keys"]["pk"]["S"] for record in event["Records"]])
        failed = event["Records"][:0:-1] if len(seen) == 1 else []
        return {
            "batchItemFailures": [{"itemIdentifier": each["dynamodb"]["SequenceNumber"]} for each in failed]
        }

    bell.stand_in("router", router)
    for pk, reader in [("a", "rest"), ("b", "rest"), ("x", "nobody"), ("c", "rest"), ("a", "rest")]:
        put(bell, "notifications", pk=pk, reader=reader)
    bell.settle()
    assert seen == [["a", "b", "c"], ["b", "c"]]


def test_a_stream_batch_that_always_crashes_lets_settle_return_and_is_tried_later(start):
    bell = start(allow_errors=True)
    bell.stand_in("router-urgent", lambda event, context: 1 / 0)
    put(bell, "notifications", pk="a", reader="urgent")
    bell.settle()
    assert (len(bell.crashes), bell.now) == (3, T0)
    bell.advance(1)
    assert len(bell.crashes) == 4


def test_a_record_that_crashes_its_reader_is_singled_out_and_given_up(start):
    bell, routed = start(allow_errors=True), []

    def router(event, context):
        keys = [record["dynamodb"]["Keys"]["pk"]["S"] for record in event["Records"]]
        assert "c" not in keys
        routed.extend(keys)

    bell.stand_in("router", router)
    for pk in "abcde":
        put(bell, "notifications", pk=pk, reader="rest")
    bell.advance(600)
    assert routed == list("abde")
    assert len(bell.service.event_loop.sources["rest"].abandoned) == 1


def test_only_failed_messages_return_and_they_end_in_the_dead_letter_queue(bell):
    seen, queue = [], bell.queue(topology.DUE)

    def due(event, context):
        seen.append((bell.now - T0, bodies(event)))
        return {"batchItemFailures": [{"itemIdentifier": event["Records"][-1]["messageId"]}]}

    bell.stand_in("due", due)
    queue.max_receives = 2
    queue.send("good")
    queue.send("bad")
    bell.settle()
    assert bell.now == T0
    bell.advance(3600)
    assert seen == [(0, ["good", "bad"]), (120, ["bad"])]
    assert [message.body for message in queue.dead_letters.messages.values()] == ["bad"]


def test_workers_overlap_up_to_the_limit_and_urgent_work_passes_them(bell):
    started = []

    def sender(event, context):
        started.append((bell.now - T0, bodies(event)[0]))
        bell.wiring.clock.sleep(10)
        assert context.get_remaining_time_in_millis() == 50_000

    bell.stand_in("send-email", sender)
    bell.concurrency("email-low", 2)
    fill(bell, LOW, 30)
    bell.advance(1)
    fill(bell, HIGH, 1)
    bell.settle()
    assert started == [(0, "email-low0"), (0, "email-low10"), (1, "email-high0"), (10, "email-low20")]
    assert bell.now == T0 + 20


def test_concurrency_and_batches_can_be_overridden(bell):
    started = []
    bell.stand_in("send-email", lambda event, _: (started.append(bodies(event)), bell.wiring.clock.sleep(1)))
    bell.concurrency("email-low", 8)
    bell.on_batch(lambda function, records: records[:1] * 2)
    fill(bell, LOW, 80)
    bell.settle()
    assert (len(started), started[0], bell.now) == (8, ["email-low0"] * 2, T0 + 1)


def test_sleeping_past_the_timeout_kills_the_invocation_and_keeps_its_messages(start):
    bell = start(allow_errors=True)
    bell.stand_in("send-email", lambda event, context: bell.wiring.clock.sleep(61))
    fill(bell, LOW, 1)
    bell.settle()
    assert [type(error) for _, error in bell.crashes] == [TimeoutError]
    assert (bell.now, bell.queue(LOW).depths()) == (T0 + 60, (0, 1, 0))


def test_nothing_that_a_killed_invocation_does_takes_effect(bell):
    def due(event, context):
        try:
            put(bell, "timers", pk="parked", sk="before")
        finally:
            put(bell, "timers", pk="parked", sk="after")

    def kill(call):
        raise Killed

    bell.stand_in("due", due)
    bell.after_call(kill)
    with pytest.raises(Killed):
        bell.invoke("due", {})
    assert [item["sk"]["S"] for item in bell.scan("timers")] == ["before"]
    assert [(call.function, call.service, call.operation) for call in bell.aws_calls] == [
        ("due", "dynamodb", "PutItem")
    ]


def test_a_hook_can_fail_a_call_or_answer_it(bell):
    def fail(call):
        raise aws_error("ThrottlingException")

    def due(event, context):
        try:
            return bell.wiring.aws.client("dynamodb").get_item(TableName="none", Key={})
        except Exception as error:
            return error.response["Error"]["Code"]

    bell.stand_in("due", due)
    remove = bell.before_call(fail)
    assert bell.invoke("due", {}) == "ThrottlingException"
    remove()
    bell.before_call(lambda call: setattr(call, "reply", {"Item": {}}))
    assert bell.invoke("due", {}) == {"Item": {}}


@pytest.mark.parametrize(("copies", "expected"), [(1, [-90, -30]), (0, []), (2, [-90, -90, -30, -30])])
def test_ticks_fire_on_the_minute_and_only_when_a_timer_is_near(bell, copies, expected):
    due, fired = int(T0) + 7 * 86400 + 30, []
    bell.stand_in("tick", lambda event, context: fired.append(bell.now - due))
    bell.ticks(copies)
    put(bell, "timers", pk="15", sk=f"{due}#0#a")
    put(bell, "timers", pk="paused#campaign", sk="0000000000#0#a")
    bell.set_clock(due)
    assert fired == expected


def test_the_first_set_may_go_backwards_and_queued_work_still_runs(bell):
    ran = []
    bell.stand_in("due", lambda event, context: ran.append(bell.now))
    bell.queue(topology.DUE).send("now")
    bell.queue(topology.DUE).send("later", delay=30)
    bell.wiring.clock.stamp()
    bell.set_clock("2026-03-01T00:00:00Z")
    then = instant("2026-03-01T00:00:00Z")
    assert bell.wiring.clock.stamp() == then * 1e6
    bell.advance(60)
    assert ran == [T0, then + 30]
    refused = bell.post("/_dev/clock", {"set": "2026-03-01T00:00:00Z"})
    assert (refused.status, refused.json["code"]) == (422, "clock_goes_backwards")


def test_a_job_that_queues_itself_for_ever_is_stopped(start, monkeypatch):
    monkeypatch.setattr("bellpull.local.runtime.event_loop.LONGEST_CHAIN", 20)
    bell = start(allow_errors=True)
    bell.stand_in("due", lambda event, context: bell.queue(topology.DUE).send("again") and None)
    bell.queue(topology.DUE).send("first")
    bell.settle()
    assert [type(error) for _, error in bell.crashes] == [RecursionError]


def test_a_receipt_that_the_webhook_refuses_falls_into_the_queue(bell):
    posted, queued = [], []

    def webhook(event, context):
        posted.append(event["body"])
        return {"statusCode": 503 if event["body"] == "refused" else 200}

    bell.stand_in("webhook", webhook)
    bell.stand_in("receipts", lambda event, context: queued.extend(bodies(event)))
    for topic, body in [(topology.CALLBACK_TOPIC, "taken"), (topology.CALLBACK_TOPIC, "refused")]:
        bell.service.event_loop.publish(topic, body)
    bell.service.event_loop.publish(topology.QUEUE_TOPIC, "bulk")
    bell.settle()
    assert (posted, queued) == (["taken", "refused"], ["bulk", "refused"])


def test_each_service_keeps_its_own_logs(start):
    first, second = start(), start()
    for bell, word in ((first, "one"), (second, "two")):
        bell.stand_in("due", lambda event, context, bell=bell: bell.wiring.telemetry.log.info(event["word"]))
        bell.invoke("due", {"word": word})
    assert [[(line["function"], line["message"]) for line in bell.logs] for bell in (first, second)] == [
        [("due", "one")],
        [("due", "two")],
    ]
