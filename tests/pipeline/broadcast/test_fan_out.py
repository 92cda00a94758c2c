from collections import Counter

import pytest

from bellpull import topology
from bellpull.domain.timing.spans import DAY, HOUR
from bellpull.pipeline.broadcast import fan_out
from tests.support.harness import aws_error
from tests.support.plain import (
    NIGHT,
    TEMPLATE,
    at,
    crowd,
    note,
    outcomes,
    person,
    plain,
    report,
    texts,
    times,
)


@pytest.fixture
def small_pages(monkeypatch):
    """So that a few hundred people take every path that millions would."""
    monkeypatch.setattr(fan_out, "PAGE_SIZE", 20)


def reached(bell, channel=None):
    return Counter(each["to"] for each in bell.outbox(channel))


def once_each(numbers, form="token-{}"):
    return Counter(form.format(number) for number in numbers)


@pytest.mark.parametrize(
    "audience", [{"topic": "all"}, {"everyone": True}, {"user_ids": [*range(1, 251), "7"]}]
)
def test_everyone_but_the_actor_is_told_once_even_when_every_job_comes_twice(start, small_pages, audience):
    bell = plain(start, "push inbox")
    crowd(bell, 250)
    bell.on_batch(lambda function, records: records * 2)
    sent = note(bell, actor=3, **audience)
    bell.settle()
    assert reached(bell) == once_each(set(range(1, 251)) - {3})
    assert len(bell.scan(topology.INBOX)) == 249
    shown = report(bell, sent)
    assert (shown["status"], shown["recipients"], shown["counts"]) == ("done", 249, {"sent": 498})
    assert bell.get("/v1/broadcasts").json["items"] == [shown]


@pytest.mark.parametrize("audience", [{"topic": "all"}, {"everyone": True}, {"user_ids": [1, 2, 3]}])
def test_where_keeps_those_with_the_attributes(start, audience):
    bell = plain(start)
    crowd(bell, 3, attributes={"plan": "pro", "seats": "5"})
    bell.patch("/v1/users/2", {"attributes": {"plan": "free"}})
    sent = note(bell, where={"plan": "pro", "seats": 5}, **audience)
    bell.settle()
    assert (reached(bell), report(bell, sent)["counts"]) == (once_each([1, 3]), {"sent": 2})


def test_an_empty_topic_is_done_at_once(start):
    bell = plain(start)
    sent = note(bell, topic="nobody")
    bell.settle()
    assert (report(bell, sent)["status"], report(bell, sent)["recipients"]) == ("done", 0)


def test_unknown_users_and_one_whose_text_fails_stop_no_one_else(start):
    bell = plain(start, template=TEMPLATE.replace("{{ text }}", "{{ text }} {{ user.attributes.team }}"))
    crowd(bell, 3, attributes={"team": "blue"})
    person(bell, 4)
    bell.post("/v1/topics/all/subscribers", {"user_ids": [4, "stranger"]})
    sent = note(bell, topic="all")
    bell.settle()
    assert report(bell, sent)["counts"] == {"sent": 3, "failed": 1, "no_target": 1}
    (failed,) = bell.get("/v1/users/4/deliveries").json["items"]
    assert failed["reason"] == "render_error" and "en.toml" in failed["last_error"]


def test_counts_follow_receipts_and_stay_exact_when_they_repeat(start):
    bell = plain(start, "email")
    crowd(bell, 30)
    bell.patch("/v1/users/1", {"email": "bounce@simulator.amazonses.com"})
    bell.patch("/v1/users/2/preferences", {"channels": {"email": False}})
    bell.on_batch(lambda function, records: records[::-1] * 2 if function == "receipts" else None)
    sent = note(bell, topic="all")
    bell.settle()
    assert report(bell, sent)["counts"] == {"delivered": 28, "failed": 1, "suppressed": 1}


def test_sending_halts_exactly_at_the_ceiling(start, small_pages):
    bell = plain(start)
    crowd(bell, 120)
    bell.on_batch(lambda function, records: records * 2)
    over, level = (
        note(bell, "a", topic="all", max_recipients=75),
        note(bell, "b", topic="all", max_recipients=120),
    )
    bell.settle()
    assert Counter(texts(bell)) == {"a": 75, "b": 120}
    assert (report(bell, over)["status"], report(bell, level)["status"]) == ("halted", "done")


def test_widening_a_rollout_reaches_nobody_twice(start, small_pages):
    bell = plain(start)
    crowd(bell, 300)
    sent = note(bell, topic="all", rollout_percent=1)
    bell.settle()
    assert len(bell.outbox()) < 15
    for percent, (least, most) in {50: (110, 190), 100: (300, 300)}.items():
        for _ in range(2):
            assert bell.post(f"/v1/notifications/{sent}/rollout", {"percent": percent}).status == 200
        bell.advance(5 * DAY)
        assert least <= len(bell.outbox()) <= most
    assert (reached(bell), report(bell, sent)["counts"]) == (once_each(range(1, 301)), {"sent": 300})
    assert bell.post(f"/v1/notifications/{sent}/rollout", {"percent": 10}).status == 422


def test_a_local_time_broadcast_rolls_round_the_world(start):
    bell = plain(start)
    for number, zone in enumerate(["America/Los_Angeles", "Pacific/Kiritimati", "Europe/Berlin"], 1):
        person(bell, number, time_zone=zone)
    sent = note(bell, everyone=True, send_at_local="2027-01-10T09:00")
    bell.settle()
    assert report(bell, sent)["status"] == "scheduled"
    bell.advance(10 * DAY)
    assert times(bell) == at("2027-01-09T19:00Z", "2027-01-10T08:00Z", "2027-01-10T17:00Z")


def test_a_login_code_sent_during_a_broadcast_goes_within_a_second(start):
    bell = plain(start, "email", email='{ type = "ses", rate = 14 }')
    crowd(bell, 200)
    bell.faults(channel="email", rate=14)
    note(bell, topic="all", priority="high")
    bell.advance(5)
    asked = bell.now
    note(bell, "code", category="code")
    bell.settle()
    assert times(bell)[texts(bell).index("code")] - asked < 1
    assert texts(bell).index("code") < 100
    assert (len(bell.outbox()), bell.providers.calls["email/ses/429"]) == (201, 0)


def test_a_twenty_hour_campaign_honours_quiet_hours_and_opt_outs_on_the_way(start):
    bell = plain(start, "email", kind="marketing", email='{ type = "ses", rate = 0.001 }')
    crowd(bell, 72, preferences=NIGHT)
    sent = note(bell, topic="all")
    bell.advance(5 * HOUR)
    leaver = next(n for n in range(1, 73) if f"u{n}@example.com" not in reached(bell))
    bell.patch(f"/v1/users/{leaver}/preferences", {"channels": {"email": False}})
    bell.advance(2 * DAY)
    assert reached(bell) == once_each(set(range(1, 73)) - {leaver}, "u{}@example.com")
    assert all(8 * HOUR <= time % DAY < 22 * HOUR for time in times(bell))
    assert report(bell, sent)["counts"] == {"delivered": 71, "suppressed": 1}


@pytest.mark.parametrize("discard", [False, True])
def test_a_pause_stops_queued_sends_within_five_seconds(start, discard):
    bell = plain(start, "email", email='{ type = "ses", rate = 5 }')
    crowd(bell, 120)
    broadcast = note(bell, topic="all")
    bell.advance(4)
    bell.post("/v1/categories/note/pause")
    paused_at = bell.now
    single, next_week = note(bell, "single"), note(bell, "next week", send_at="2027-01-11T12:00:00Z")
    bell.advance(HOUR)
    so_far = len(bell.outbox())
    assert so_far < 50 and times(bell)[-1] <= paused_at + 5
    assert report(bell, broadcast)["counts"] == {"delivered": so_far, "delayed": 120 - so_far}
    assert outcomes(bell, single) == {"email": "delayed/paused"}
    assert [each["name"] for each in bell.get("/v1/categories").json["items"] if each["paused"]] == ["note"]

    bell.post("/v1/categories/note/resume", {"discard": discard})
    note(bell, "after")
    bell.advance(8 * DAY)
    waited = {"hi": so_far} if discard else {"hi": 120, "single": 1}
    assert Counter(texts(bell)) == waited | {"after": 1, "next week": 1}
    assert outcomes(bell, next_week) == {"email": "delivered"}
    assert report(bell, broadcast)["status"] == "done"


def test_cancel_in_mid_flight_stops_the_queued_and_the_held_and_retracts(start):
    bell = plain(start, "email inbox", email='{ type = "ses", rate = 5 }')
    crowd(bell, 120)
    bell.put("/v1/users/1/preferences", {"quiet_hours": {"start": "11:00", "end": "20:00"}})
    sent = note(bell, topic="all")
    bell.advance(4)
    bell.post(f"/v1/notifications/{sent}/cancel", {"retract": True})
    cancelled_at = bell.now
    bell.advance(60)
    so_far = len(bell.outbox())
    assert report(bell, sent)["counts"] == {"sent": 120, "delivered": so_far, "suppressed": 120 - so_far}
    bell.advance(DAY)
    assert times(bell)[-1] <= cancelled_at + 5
    assert bell.scan(topology.INBOX) == []


def test_a_full_lane_slows_its_own_channel_and_no_other(start, small_pages):
    bell = plain(start, "email inbox", email='{ type = "ses", rate = 0.04 }')
    crowd(bell, 70)
    sent = note(bell, topic="all")
    bell.advance(1)
    assert len(bell.scan(topology.INBOX)) == 70
    assert len(bell.queue(topology.lane("email", "normal")).messages) < 50
    bell.advance(2 * HOUR)
    assert (len(reached(bell)), report(bell, sent)["counts"]) == (70, {"sent": 70, "delivered": 70})


def test_a_broadcast_can_join_digests(start):
    bell = plain(start, rules="digest = 'hourly'")
    crowd(bell, 3)
    sent = [note(bell, text, topic="all") for text in "abc"]
    bell.settle()
    bell.post(f"/v1/notifications/{sent[1]}/cancel")
    bell.advance(HOUR)
    assert texts(bell) == ["2: a,c"] * 3
    assert [report(bell, each)["counts"] for each in sent[:2]] == [{"sent": 3}, {"suppressed": 3}]


@pytest.mark.parametrize("rules", ["", "digest = 'daily'"])
def test_discard_drops_what_quiet_hours_or_a_digest_hold(start, rules):
    bell = plain(start, rules=rules, at="2027-01-04T23:00Z")
    crowd(bell, 3, preferences=NIGHT)
    sent = note(bell, topic="all")
    bell.settle()
    bell.post("/v1/categories/note/pause")
    bell.post("/v1/categories/note/resume", {"discard": True})
    bell.advance(2 * DAY)
    assert (bell.outbox(), report(bell, sent)["counts"]) == ([], {"suppressed": 3})


@pytest.mark.parametrize("rules", ["", "digest = 'hourly'"])
def test_discard_keeps_a_single_send_whose_local_time_is_still_to_come(start, rules):
    bell = plain(start, rules=rules)
    person(bell, time_zone="America/Los_Angeles")
    note(bell, send_at_local="2027-01-04T09:00")  # which has passed further east
    bell.settle()
    bell.post("/v1/categories/note/pause")
    bell.post("/v1/categories/note/resume", {"discard": True})
    bell.advance(DAY)
    assert texts(bell) == ["hi"]


def test_a_broadcasts_digests_close_away_from_the_due_queue(start):
    bell = plain(start, rules="digest = 'hourly'")
    crowd(bell, 3)
    note(bell, topic="all")
    closers = set()
    bell.on_batch(lambda function, records: closers.add(function) if "close_digest" in str(records) else None)
    bell.advance(2 * HOUR)
    assert (closers, len(bell.outbox())) == ({"fan-out"}, 3)


def test_a_chunk_that_keeps_failing_shows_in_the_counts_and_can_be_sent_again(start):
    bell = plain(start, allow_errors=True)
    crowd(bell, 3)

    def deny(call):
        if call.operation == "GetQueueAttributes":
            raise aws_error("AccessDenied")

    mend = bell.before_call(deny)
    sent = note(bell, topic="all")
    bell.advance(HOUR)
    assert report(bell, sent)["counts"] == {"failed": 3}
    mend()
    (dead,) = bell.queue(topology.FAN_OUT.dead_letters).messages.values()
    bell.queue(topology.FAN_OUT).send(dead.body)
    bell.settle()
    assert report(bell, sent)["counts"] == {"sent": 3}
