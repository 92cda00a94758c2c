from collections import Counter

import pytest

from bellpull import topology
from bellpull.pipeline.route.stream import read_stream
from bellpull.pipeline.send.worker import work_on_lane
from bench.units import Bill, Meter

INBOX_ONLY = '[categories.note]\nkind = "social"\nchannels = ["inbox"]\n'
WITH_WEBHOOKS = """
[[webhooks]]
url = "https://hooks.example.com/status"
[email]
from = "news@acme.example"
[categories.news]
kind = "marketing"
channels = ["email"]
"""


def beat_for(bell, minutes):
    bell.service.event_loop.sources["tick"].heartbeat = True
    bell.advance(minutes * 60 - 1)


def heartbeats(bell, by="reader"):
    counts = Counter()
    for line in bell.logs:
        if "Heartbeats" in line:
            counts[line[by]] += sum(line["Heartbeats"])
    return counts


def test_each_minute_one_passes_each_reader_and_the_senders_take_turns(bell):
    channels = bell.wiring.project.shape.rates
    beat_for(bell, 2 * len(channels))
    assert heartbeats(bell) == {"urgent": 2 * len(channels), "rest": 2 * len(channels)}
    assert heartbeats(bell, by="function") == {f"send-{channel}": 4 for channel in channels}


def test_it_leaves_no_item_message_webhook_or_other_metric(start):
    bell = start(WITH_WEBHOOKS, {})
    before = bell.scan()
    beat_for(bell, 3)
    assert heartbeats(bell) == {"urgent": 3, "rest": 3}
    assert bell.scan() == before
    assert bell.outbox() == bell.get("/_dev/webhooks").json["items"] == []
    assert not any(bell.queue(queue).messages for queue in topology.queues(bell.wiring.project.shape))
    directives = (each for line in bell.logs for each in line.get("_aws", {}).get("CloudWatchMetrics", ()))
    assert {metric["Name"] for each in directives for metric in each["Metrics"]} == {"Ticks", "Heartbeats"}


def test_an_idle_minute_uses_only_the_units_that_the_idle_cost_counts(bell):
    beat_for(bell, 1)
    bell.aws_calls.clear()
    bell.advance(60)
    bill = Meter(bell.service.settings).charge(bell.aws_calls, Bill())
    assert bill.read_units == {"timers": topology.TIMER_SHARDS / 2, "state": 1}
    assert bill.write_units == {"notifications": 4}


def test_with_only_an_inbox_it_ends_at_the_router(start):
    bell = start(INBOX_ONLY, {})
    beat_for(bell, 2)
    assert heartbeats(bell) == {"urgent": 2, "rest": 2}


def test_the_local_service_has_none_unless_asked(bell):
    bell.send(category="_verify", user_id="1", send_at="2027-01-04T13:00:00Z")
    bell.advance(7200)
    assert any("Ticks" in line for line in bell.logs) and not heartbeats(bell)


def test_a_request_cannot_pass_for_one(bell):
    name = "heartbeat#urgent"
    user = {"email": "sam@example.com"}
    bell.send(category="_verify", user_id=name, user=user, idempotency_key=name, channels=["email"])
    bell.settle()
    assert len(bell.outbox()) == 1 and not heartbeats(bell)


def test_a_real_message_in_the_same_batch_is_sent_once(bell):
    lanes = [bell.service.event_loop.sources[f"{each}-high"] for each in bell.wiring.project.shape.rates]
    for lane in lanes:
        lane.ready_at = lambda: None
    beat_for(bell, len(lanes))
    bell.send(category="_verify", user_id="1", user={"email": "sam@example.com"}, channels=["email"])
    bell.settle()
    for lane in lanes:
        del lane.ready_at
    bell.settle()
    assert len(bell.outbox()) == 1 and heartbeats(bell)["urgent"] == len(lanes)


@pytest.mark.parametrize("unaware", ["router", "sender"])
def test_a_function_that_knows_nothing_of_heartbeats_drops_them_without_an_error(bell, unaware):
    handlers = {
        "router": lambda event, _: read_stream(bell.wiring, event["Records"]),
        "sender": lambda event, _: work_on_lane(bell.wiring, event, 60),
    }
    for function in topology.functions(bell.wiring.project.shape):
        if function.folder == unaware:
            bell.stand_in(function.name, handlers[unaware])
    before = bell.scan()
    beat_for(bell, 4)
    assert not heartbeats(bell) and bell.outbox() == [] and bell.scan() == before
    assert not any(bell.queue(queue).messages for queue in topology.queues(bell.wiring.project.shape))


def test_one_that_is_left_on_a_removed_channels_lane_is_dropped(start):
    bell = start(WITH_WEBHOOKS, {})
    bell.service.event_loop.sources["email-high"].ready_at = lambda: None
    beat_for(bell, 2)
    lane = bell.queue(topology.lane("email", "high"))
    assert len(lane.messages) == 2
    (bell.folder / "bellpull.toml").write_text(INBOX_ONLY)
    bell.advance(300)
    due = bell.queue(topology.DUE)
    assert not (lane.messages or due.messages or due.dead_letters.messages)
