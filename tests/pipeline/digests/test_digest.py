from itertools import count

import pytest

from bellpull.domain.timing.spans import DAY, HOUR
from bellpull.local.invocation import Killed
from bellpull.pipeline.route.stream import read_stream
from tests.support.plain import NIGHT, TEMPLATE, at, note, outcomes, person, plain, report, texts, times

HOURLY = "digest = 'hourly'"


def test_twenty_follows_in_an_hour_make_one_message_that_says_twenty(bell):
    person(bell)
    sent = []
    for number in range(20):
        sent.append(bell.send(user_id=1, category="new_follower", data={"follower": f"F{number}x"}))
        bell.advance(150)
    assert bell.outbox() == []
    bell.advance(HOUR)
    (push,), (email,) = bell.outbox("push"), bell.outbox("email")
    assert "20" in push["title"] + push["body"] and "20" in email["subject"]
    for each in sent:
        carriers = {row["channel"]: (row["status"], row["digest_id"]) for row in bell.deliveries(each)}
        assert carriers == {
            "push": ("sent", push["notification_id"]),
            "email": ("delivered", email["notification_id"]),
        }
    assert report(bell, push["notification_id"])["digest_count"] == 20


def test_a_daily_digest_keeps_the_persons_time_across_a_clock_change(start):
    bell = plain(start, rules="digest = 'daily'", at="2027-03-27T07:00Z")
    person(bell, 1, {"time_zone": "Europe/Paris", "digest_time": "09:00"})
    for _ in range(2):
        note(bell, "a"), note(bell, "b")
        bell.advance(12 * HOUR)
    bell.advance(DAY)
    assert times(bell) == at("2027-03-27T08:00Z", "2027-03-28T07:00Z")
    assert len({each["collapse_id"] for each in bell.outbox()}) == 1


def test_an_hourly_digest_closes_on_the_local_hour_and_one_item_has_the_ordinary_form(start):
    bell = plain(start, rules=HOURLY)
    person(bell, time_zone="Asia/Kolkata")
    note(bell)
    bell.advance(HOUR)
    assert (texts(bell), times(bell)) == (["hi"], at("2027-01-04T12:30Z"))


def test_a_span_runs_from_its_first_item_and_the_person_chooses_for_each_channel(start):
    bell = plain(start, "push email", HOURLY)
    person(bell, 1, {"categories": {"note": {"push": {"digest": "5m"}}}})
    for text in "abc":
        note(bell, text)
        bell.advance(200)
    bell.advance(HOUR)
    assert (texts(bell, "push"), texts(bell, "email")) == (["2: a,b", "c"], ["3: a,b,c"])
    assert times(bell, "push") == at("2027-01-04T12:05Z", "2027-01-04T12:11:40Z")


def test_a_digest_key_splits_the_digest_and_its_banner(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    for text, key in zip("abcd", "xyxy", strict=True):
        note(bell, text, digest_key=key)
    bell.advance(HOUR)
    assert sorted(texts(bell)) == ["2: a,c", "2: b,d"]
    assert len({each["collapse_id"] for each in bell.outbox()}) == 2


def test_the_leading_edge_goes_at_once_and_the_rest_replace_its_banner(start):
    bell = plain(start, rules="digest = '5m'\nleading_edge = true")
    person(bell)
    bell.on_batch(lambda function, records: records * 2 if function == "router" else None)
    for text in "abc":
        note(bell, text)
    bell.settle()
    assert texts(bell) == ["a"]
    bell.advance(HOUR)
    note(bell, "d")
    bell.advance(HOUR)
    assert texts(bell) == ["a", "2: b,c", "d"]
    assert len({each["collapse_id"] for each in bell.outbox()}) == 1


def test_a_night_makes_one_digest_when_quiet_hours_end(start):
    bell = plain(start, rules=HOURLY, at="2027-01-04T21:30Z")
    person(bell, 1, NIGHT)
    for text in "abc":
        note(bell, text)
        bell.advance(3 * HOUR)
    bell.advance(DAY)
    assert (texts(bell), times(bell)) == (["3: a,b,c"], at("2027-01-05T08:00Z"))


def test_an_opt_out_holds_for_a_digest_that_was_already_gathering(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    sent = note(bell)
    bell.settle()
    bell.patch("/v1/users/1/preferences", {"channels": {"push": False}})
    bell.advance(HOUR)
    assert outcomes(bell, bell.deliveries(sent)[0]["digest_id"]) == {"push": "suppressed/opted_out"}


def test_cancelling_the_first_of_three_leaves_the_others_on_time(start):
    bell = plain(start, rules="digest = '20m'")
    person(bell)
    first, *_ = (note(bell, text) for text in "abc")
    bell.advance(60)
    bell.post(f"/v1/notifications/{first}/cancel")
    bell.advance(HOUR)
    assert (texts(bell), times(bell)) == (["2: b,c"], at("2027-01-04T12:20Z"))
    assert outcomes(bell, first) == {"push": "suppressed/cancelled"}


def test_an_item_can_be_cancelled_until_its_digest_reaches_the_provider(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    sent = [note(bell, text) for text in "abc"]
    bell.faults(channel="push", transient=1)
    bell.advance(HOUR + 10)
    bell.post(f"/v1/notifications/{sent[2]}/cancel")
    bell.faults()
    bell.advance(HOUR)
    bell.post(f"/v1/notifications/{sent[0]}/cancel")
    assert texts(bell) == ["2: a,b"]
    assert [outcomes(bell, each)["push"] for each in sent] == ["sent", "sent", "suppressed/cancelled"]


def test_an_item_that_a_newer_message_overtook_is_left_out(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    older = note(bell, "older", collapse_key="k")
    note(bell, "a"), note(bell, "b")
    note(bell, "newer", category="code", collapse_key="k")
    bell.advance(HOUR)
    assert (texts(bell), outcomes(bell, older)) == (["newer", "2: a,b"], {"push": "suppressed/superseded"})


def test_the_count_is_exact_past_the_items_shown_at_a_cost_that_grows_linearly(start):
    calls = {}
    for events in (100, 600):
        bell = plain(start, rules=HOURLY)
        person(bell)
        for first in range(0, events, 100):
            batch = [
                {"user_id": 1, "category": "note", "data": {"text": n}} for n in range(first, first + 100)
            ]
            bell.post("/v1/notifications/batch", {"notifications": batch})
        bell.advance(HOUR)
        assert texts(bell) == [f"{events}: " + ",".join(map(str, range(events - 100, events)))]
        calls[events] = len(bell.aws_calls)
    assert calls[600] <= 6 * calls[100]


@pytest.mark.parametrize("place", range(1, 12))
def test_an_event_that_lands_during_the_flush_is_in_exactly_one_digest(start, monkeypatch, place):
    """A router whose clock is a second behind runs just before each of the closer's calls in turn."""
    bell = plain(start, rules=HOURLY)
    person(bell)
    note(bell, "a"), note(bell, "b")
    bell.advance(HOUR - 1)
    held_back, calls, behind = [], count(1), bell.now
    bell.stand_in("router", lambda event, context: held_back.append(event))
    note(bell, "c")
    bell.settle()
    del bell.service.functions.stand_ins["router"]

    def land(call):
        if call.function == "due" and next(calls) == place:
            with monkeypatch.context() as patch:
                patch.setattr(bell.wiring.clock, "now", lambda: behind)
                read_stream(bell.wiring, held_back.pop()["Records"])

    bell.before_call(land)
    bell.advance(2 * HOUR)
    assert not held_back
    assert texts(bell) in (["3: a,b,c"], ["2: a,b", "c"])


def test_items_that_the_digest_form_cannot_render_still_go(start):
    bell = plain(start, rules=HOURLY, template=TEMPLATE.replace('"Notes"', '"{{ items[-1].post }}"'))
    person(bell)
    note(bell, "first"), note(bell, "second")
    bell.advance(HOUR)
    (push,) = bell.outbox()
    assert "2" in push["title"] and "first" in push["body"] and "second" in push["body"]


def test_a_digest_that_closes_just_after_an_erasure_reaches_no_one(start):
    bell = plain(start, "email", HOURLY, allow_errors=True)
    for text in "ab":
        note(bell, text, user={"email": "leaver@example.com"})
    bell.advance(HOUR - 1)

    def hold_up_the_erasure(call):
        if call.function == "due":
            stop()
            raise Killed

    stop = bell.before_call(hold_up_the_erasure)
    bell.delete("/v1/users/1")
    bell.advance(HOUR)
    assert bell.outbox() == [] and "leaver@" not in str(bell.scan())


@pytest.mark.parametrize("opened", [False, True])
def test_one_fallback_follows_a_digest_unless_it_was_opened(start, opened):
    bell = plain(start, rules=f"{HOURLY}\nfallback = [{{ channel = 'sms', after = '10m' }}]")
    person(bell)
    for text in "abc":
        note(bell, text)
        bell.advance(19 * 60)
    bell.advance(8 * 60)
    if opened:
        digest = bell.outbox()[0]["notification_id"]
        bell.post(f"/v1/notifications/{digest}/opened", {"user_id": 1, "channel": "push"})
    bell.advance(DAY)
    assert times(bell, "sms") == ([] if opened else at("2027-01-04T13:10:10Z"))
    assert all("3" in text for text in texts(bell))


@pytest.mark.parametrize(
    "preferences",
    [
        {"quiet_hours": {"start": "13:05", "end": "20:00"}},
        {"digest_time": "20:00", "categories": {"note": {"sms": {"digest": "daily"}}}},
    ],
)
@pytest.mark.parametrize("opened", [False, True])
def test_a_fallback_that_waits_in_a_digest_is_stopped_by_an_open(start, preferences, opened):
    bell = plain(start, rules=f"{HOURLY}\nfallback = [{{ channel = 'sms', after = '10m' }}]")
    person(bell, 1, preferences)
    sent, _ = note(bell, "a"), note(bell, "b")
    bell.advance(2 * HOUR)
    if opened:
        digest = bell.outbox()[0]["notification_id"]
        bell.post(f"/v1/notifications/{digest}/opened", {"user_id": 1, "channel": "push"})
    bell.advance(DAY)
    assert times(bell, "sms") == ([] if opened else at("2027-01-04T20:00Z"))
    assert outcomes(bell, sent)["sms"] == ("suppressed/already_opened" if opened else "delivered")


def test_windows_over_a_cap_merge_into_one(start):
    bell = plain(start, rules=f"{HOURLY}\ncap = {{ limit = 2, per = '1d', over = 'digest' }}")
    person(bell)
    for hour in range(5):
        note(bell, str(hour))
        bell.advance(HOUR + 1)
    bell.advance(5 * DAY)
    assert texts(bell) == ["0", "1", "3: 2,3,4"]


def test_a_changed_setting_holds_for_the_open_window_and_the_next_event(start):
    bell = plain(start, rules="digest = '30d'")
    person(bell)
    note(bell, "a")
    bell.settle()
    bell.patch("/v1/users/1/preferences", {"categories": {"note": {"push": {"digest": "5m"}}}})
    note(bell, "b")
    bell.advance(HOUR)
    assert texts(bell) == ["2: a,b"]


def test_overtaken_items_are_not_counted_and_sink_no_others_however_many(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    note(bell, "a"), note(bell, "b")
    keyed = {"user_id": 1, "category": "note", "data": {"text": "old"}, "collapse_key": "k"}
    bell.post("/v1/notifications/batch", {"notifications": [keyed] * 100})
    note(bell, "newer", category="code", collapse_key="k")
    bell.advance(HOUR)
    assert texts(bell) == ["newer", "2: a,b"]
