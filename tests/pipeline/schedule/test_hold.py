import pytest

from bellpull import topology
from bellpull.domain.timing.spans import DAY, HOUR
from tests.support.plain import NIGHT, at, inbox, note, outcomes, person, plain, report, texts, times


def cancel(bell, notification_id, **body):
    reply = bell.post(f"/v1/notifications/{notification_id}/cancel", body)
    assert reply.status == 200, reply.text


@pytest.mark.parametrize(
    ("zone", "window", "event", "release"),
    [
        ("America/New_York", "22:00-08:00", "2026-11-09T04:30Z", "2026-11-09T13:00Z"),
        ("Europe/Berlin", "22:00-08:00", "2026-11-09T04:30Z", "2026-11-09T07:00Z"),
        ("Asia/Kolkata", "22:00-08:00", "2026-11-09T04:30Z", "2026-11-09T04:30Z"),
        ("Asia/Tokyo", "22:00-08:00", "2026-11-09T04:30Z", "2026-11-09T04:30Z"),
        ("America/New_York", "19:00-23:00", "2027-07-01T23:30Z", "2027-07-02T03:00Z"),
        ("UTC", "21:00-08:00", "2027-01-04T23:00Z", "2027-01-05T08:00Z"),
        ("UTC", "21:00-08:00", "2027-01-05T11:30Z", "2027-01-05T11:30Z"),
        ("UTC", "21:00-08:00", "2027-01-04T21:00Z", "2027-01-05T08:00Z"),
        ("UTC", "21:00-08:00", "2027-01-05T08:00Z", "2027-01-05T08:00Z"),
        ("Europe/Berlin", "22:00-02:30", "2027-03-27T22:00Z", "2027-03-28T01:00Z"),
    ],
)
def test_quiet_hours_end_on_the_persons_own_clock(start, zone, window, event, release):
    bell = plain(start, at=event)
    person(
        bell,
        1,
        {"time_zone": zone, "quiet_hours": dict(zip(("start", "end"), window.split("-"), strict=True))},
    )
    note(bell, priority="high")
    bell.advance(DAY)
    assert times(bell) == at(release)


def test_security_and_the_inbox_pass_quiet_hours(start):
    bell = plain(start, "push inbox", at="2027-01-04T23:00Z")
    person(bell, 1, NIGHT)
    held, code = note(bell), note(bell, category="code")
    bell.settle()
    assert outcomes(bell, held) == {"push": "delayed/quiet_hours", "inbox": "sent"}
    assert bell.deliveries(held)[0]["send_at"] == "2027-01-05T08:00:00Z"
    assert outcomes(bell, code) == {"push": "sent", "inbox": "sent"}


def test_a_schedule_is_kept_to_the_second_up_to_a_year_ahead(start):
    bell = plain(start, "email")
    person(bell, time_zone="Asia/Tokyo")
    far = note(bell, "far", send_at="2028-01-03T00:00:07Z")
    note(bell, "local", send_at_local="2027-03-01T09:00")
    note(bell, "soon", send_at="2027-01-04T12:00:30Z")
    note(bell, "past", send_at="2020-01-01T00:00:00Z")
    bell.settle()
    assert report(bell, far)["status"] == "scheduled"
    bell.advance(366 * DAY)
    assert texts(bell) == ["past", "soon", "local", "far"]
    assert times(bell) == at(
        "2027-01-04T12:00Z", "2027-01-04T12:00:30Z", "2027-03-01T00:00Z", "2028-01-03T00:00:07Z"
    )
    assert bell.scan(topology.TIMERS) == []


def test_expiry_counts_from_when_a_message_is_first_free(start):
    bell = plain(start, at="2027-01-04T23:00Z")
    person(bell, 1, NIGHT)
    person(bell, 2)
    bell.faults(channel="push", transient=1)
    held, free = note(bell, expires_in="10m"), note(bell, user_id=2, expires_in="10m")
    bell.advance(HOUR)
    bell.faults()
    bell.advance(DAY)
    assert (outcomes(bell, held), outcomes(bell, free)) == ({"push": "sent"}, {"push": "failed/expired"})


def test_what_waited_is_decided_afresh(start):
    bell = plain(start, "email", at="2027-01-04T23:00Z")
    sent = [note(bell, user_id=person(bell, number, NIGHT)) for number in (1, 2, 3)]
    bell.settle()
    bell.patch("/v1/users/1/preferences", {"channels": {"email": False}})
    bell.patch("/v1/users/2", {"email": "moved@example.com"})
    bell.patch("/v1/users/3", {"time_zone": "America/New_York"})
    bell.advance(DAY)
    assert outcomes(bell, sent[0]) == {"email": "suppressed/opted_out"}
    assert [each["to"] for each in bell.outbox()] == ["moved@example.com", "u3@example.com"]
    assert times(bell) == at("2027-01-05T08:00Z", "2027-01-05T13:00Z")


def test_a_retry_does_not_run_into_quiet_hours(start):
    bell = plain(start, at="2027-01-04T21:59Z")
    person(bell, 1, NIGHT)
    bell.faults(channel="push", transient=1)
    note(bell)
    bell.advance(60)
    bell.faults()
    bell.advance(DAY)
    assert times(bell) == at("2027-01-05T08:00Z")


def test_a_doubled_tick_sends_nothing_twice(start):
    bell = plain(start, "email sms", "digest = 'hourly'", at="2027-01-04T23:00Z")
    bell.ticks(2)
    person(bell, 1, NIGHT | {"categories": {"note": {"sms": {"digest": "none"}}}})
    note(bell, "a"), note(bell, "b")
    bell.advance(DAY)
    assert (texts(bell, "email"), texts(bell, "sms")) == (["2: a,b"], ["a", "b"])


def test_after_three_hours_of_missed_ticks_everything_goes_once(start):
    bell = plain(start, "email")
    person(bell)
    for minute in (20, 40, 59):
        note(bell, str(minute), send_at=f"2027-01-04T13:{minute}:00Z")
    bell.ticks(0)
    bell.advance(3 * HOUR)
    assert bell.outbox() == []
    bell.ticks(1)
    bell.advance(120)
    assert texts(bell) == ["20", "40", "59"]


def test_cancel_stops_what_is_scheduled_held_or_queued(start):
    bell = plain(start, "email", at="2027-01-04T23:00Z")
    person(bell, 1, NIGHT)
    person(bell, 2)
    bell.faults(channel="email", transient=1)
    waiting = [note(bell), note(bell, user_id=2), note(bell, user_id=2, send_at="2027-01-06T12:00:00Z")]
    bell.settle()
    waiting.append(note(bell, user_id=2))
    for each in waiting:
        cancel(bell, each)
        assert outcomes(bell, each) == {"email": "suppressed/cancelled"}
    bell.faults()
    bell.advance(3 * DAY)
    assert (bell.outbox(), {report(bell, each)["status"] for each in waiting}) == ([], {"cancelled"})


def test_cancel_leaves_what_was_sent_and_retract_hides_it_in_the_inbox(start):
    bell = plain(start, "push inbox")
    person(bell)
    sent = note(bell)
    bell.settle()
    cancel(bell, sent)
    assert (outcomes(bell, sent), len(inbox(bell))) == ({"push": "sent", "inbox": "sent"}, 1)
    cancel(bell, sent, retract=True)
    assert (inbox(bell), bell.get("/v1/users/1/inbox/unread").json["count"]) == ([], 0)


def test_a_cap_slides_and_counts_each_channel_apart(start):
    bell = plain(start, "push email inbox", "cap = { limit = 2, per = '1h' }")
    person(bell)
    bell.on_batch(lambda function, records: records * 2 if function == "router" else None)
    note(bell, "1")
    bell.advance(1800)
    sent = [note(bell, text) for text in "234"]
    bell.advance(1800)
    note(bell, "5"), note(bell, "6")
    bell.settle()
    assert texts(bell, "push") == texts(bell, "email") == ["1", "2", "5"]
    assert outcomes(bell, sent[1]) == {
        "push": "suppressed/capped",
        "email": "suppressed/capped",
        "inbox": "sent",
    }


def test_what_is_over_a_cap_can_follow_as_one_digest(start):
    bell = plain(start, rules="cap = { limit = 2, per = '1h', over = 'digest' }")
    person(bell)
    for text in "abcde":
        note(bell, text)
    bell.advance(DAY)
    assert texts(bell) == ["a", "b", "3: c,d,e"]
    assert times(bell)[-1:] == at("2027-01-04T13:00Z")


def test_an_older_message_never_follows_a_newer_under_one_collapse_key(start):
    bell = plain(start, "push email inbox", at="2027-01-04T23:00Z")
    person(bell, 1, NIGHT)
    older = note(bell, "older", collapse_key="k")
    bell.settle()
    note(bell, "newer", category="code", collapse_key="k")
    bell.advance(DAY)
    assert texts(bell) == ["newer", "newer"]
    assert outcomes(bell, older)["push"] == outcomes(bell, older)["email"] == "suppressed/superseded"
    assert [item["body"] for item in inbox(bell)] == ["newer"]


def test_of_two_held_under_one_collapse_key_only_the_newer_that_stands_goes(start):
    bell = plain(start, at="2027-01-04T23:00Z")
    person(bell, 1, NIGHT)
    sent = [note(bell, text, collapse_key="k") for text in "abc"]
    bell.settle()
    cancel(bell, sent[2])
    bell.advance(DAY)
    assert (texts(bell), outcomes(bell, sent[0])) == (["b"], {"push": "suppressed/superseded"})


def test_age_under_a_collapse_key_goes_by_send_at(start):
    bell = plain(start)
    person(bell)
    note(bell, "later", collapse_key="k", send_at="2027-01-04T13:00:00Z")
    note(bell, "now", collapse_key="k")
    bell.advance(DAY)
    assert texts(bell) == ["now", "later"]


FALLBACK = "fallback = [{ channel = 'sms', after = '10m' }]"


def test_a_fallback_counts_from_the_first_send(start):
    bell = plain(start, "push inbox", FALLBACK, at="2027-01-04T23:00Z")
    person(bell, 1, NIGHT)
    note(bell)
    bell.advance(DAY)
    assert times(bell) == at("2027-01-05T08:00Z", "2027-01-05T08:10Z")


@pytest.mark.parametrize("how", ["opened", "read", "read-all"])
def test_no_fallback_once_something_was_opened_or_read(start, how):
    bell = plain(start, "push inbox", FALLBACK)
    person(bell)
    sent = note(bell)
    bell.advance(300)
    path, body = {
        "opened": (f"/v1/notifications/{sent}/opened", {"user_id": 1, "channel": "push"}),
        "read": (f"/v1/users/1/inbox/{inbox(bell)[0]['id']}/read", None),
        "read-all": ("/v1/users/1/inbox/read-all", None),
    }[how]
    assert bell.post(path, body).status == 200
    bell.advance(HOUR)
    assert (bell.outbox("sms"), outcomes(bell, sent)["sms"]) == ([], "suppressed/already_opened")


@pytest.mark.parametrize("audience", [{"user_id": 1}, {"everyone": True}])
@pytest.mark.parametrize("email", [None, "bounce@simulator.amazonses.com", "rejected@example.com"])
def test_a_fallback_goes_at_once_when_the_others_cannot(start, email, audience):
    bell = plain(start, "email", FALLBACK)
    person(bell, email=email)
    bell.faults(channel="email", permanent=int(email == "rejected@example.com"))
    note(bell, **audience)
    bell.settle()
    assert texts(bell, "sms") == ["hi"]
    bell.advance(HOUR)
    assert texts(bell, "sms") == ["hi"]


def test_a_fallback_is_no_way_round_an_opt_out(start):
    bell = plain(start, "push", FALLBACK)
    person(bell, 1, {"channels": {"push": False}})
    sent = note(bell)
    bell.advance(HOUR)
    assert (bell.outbox(), outcomes(bell, sent)["sms"]) == ([], "suppressed/opted_out")


def test_a_cap_holds_when_an_outage_ends(start):
    bell = plain(start, rules="cap = { limit = 2, per = '1h' }")
    person(bell)
    bell.faults(channel="push", transient=1)
    for _ in range(3):
        note(bell), note(bell)
        bell.advance(HOUR + 60)
    bell.faults()
    bell.advance(HOUR - 1)
    assert len(bell.outbox()) == 2


def test_a_late_replay_takes_no_place_for_what_was_capped(start):
    bell = plain(start, rules="cap = { limit = 1, per = '1h' }")
    person(bell)
    note(bell, "a")
    bell.advance(HOUR - 1)
    batches = []
    bell.on_batch(lambda function, records: batches.append(records))
    note(bell, "b")
    bell.advance(2)
    bell.invoke("router", {"Records": batches[0]})
    note(bell, "c")
    bell.settle()
    assert texts(bell) == ["a", "c"]


def test_a_local_time_follows_a_person_who_moves_east(start):
    bell = plain(start)
    person(bell, time_zone="America/Los_Angeles")
    note(bell, send_at_local="2027-01-10T09:00")
    bell.advance(DAY)
    bell.patch("/v1/users/1", {"time_zone": "Asia/Tokyo"})
    bell.advance(9 * DAY)
    assert times(bell) == at("2027-01-10T00:00Z")


def test_the_earliest_time_that_can_be_written_means_now(start):
    bell = plain(start)
    person(bell)
    sent = [note(bell, send_at="0001-01-01T00:00:00+14:00"), note(bell, send_at_local="0001-01-01T00:00")]
    bell.settle()
    assert [report(bell, each)["status"] for each in sent] == ["done", "done"]
