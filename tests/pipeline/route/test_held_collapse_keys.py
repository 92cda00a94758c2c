"""Messages that wait together under one collapse key: the newest is sent, and only it counts for a cap."""

import pytest

from bellpull.domain.timing.spans import HOUR
from tests.support.plain import crowd, note, outcomes, person, plain, texts

QUIET = {"quiet_hours": {"start": "11:00", "end": "13:00"}}
CAP = 'cap = { limit = 2, per = "1d" }'


def three_wait(bell, **audience):
    sent = []
    for text in ("first", "second", "newest"):
        sent.append(note(bell, text, collapse_key="score", **audience))
        bell.advance(1)
    return sent


@pytest.mark.parametrize("audience", [{}, {"topic": "all"}])
@pytest.mark.parametrize("channel", ["push", "email"])
@pytest.mark.parametrize("held_by", ["quiet_hours", "pause"])
def test_only_the_newest_is_sent_and_it_takes_one_slot(start, audience, channel, held_by):
    bell = plain(start, channel, CAP)
    crowd(bell, 1, preferences=QUIET if held_by == "quiet_hours" else {})
    if held_by == "pause":
        bell.post("/v1/categories/note/pause")
    three_wait(bell, **audience)
    bell.post("/v1/categories/note/resume")
    bell.advance(2 * HOUR)
    note(bell, "next")
    over = note(bell, "over")
    bell.settle()
    assert texts(bell) == ["newest", "next"]
    assert outcomes(bell, over) == {channel: "suppressed/capped"}


@pytest.mark.parametrize("order", [1, -1])
def test_that_holds_when_each_is_released_by_another_invocation(start, order):
    bell = plain(start, "push", CAP, at="2027-01-04T12:55:00Z")
    person(bell, preferences=QUIET)
    sent = three_wait(bell)
    waiting = []
    bell.stand_in("due", lambda event, context: waiting.extend(event["Records"]) or {"batchItemFailures": []})
    bell.advance(600)
    bell.service.functions.stand_ins.clear()
    assert len(waiting) == 3
    for record in waiting[::order]:
        bell.invoke("due", {"Records": [record]})
    bell.settle()
    assert texts(bell) == ["newest"]
    assert [outcomes(bell, each)["push"] for each in sent] == ["suppressed/superseded"] * 2 + ["sent"]


@pytest.mark.parametrize("audience", [{}, {"topic": "all"}])
def test_a_newest_that_was_cancelled_replaces_nothing(start, audience):
    bell = plain(start, "push", CAP)
    crowd(bell, 1, preferences=QUIET)
    *_, newest = three_wait(bell, **audience)
    bell.post(f"/v1/notifications/{newest}/cancel")
    bell.advance(2 * HOUR)
    assert texts(bell) == ["second"]


def test_a_held_message_that_a_sent_one_replaced_takes_no_slot(start):
    bell = plain(start, "push", 'cap = { limit = 1, per = "1d" }')
    person(bell, preferences=QUIET)
    note(bell, "old", collapse_key="k")
    bell.advance(1)
    note(bell, "urgent", category="code", collapse_key="k")
    bell.advance(2 * HOUR)
    note(bell, "next")
    bell.settle()
    assert texts(bell) == ["urgent", "next"]


def test_a_message_that_is_cancelled_in_its_lane_gives_its_slot_back(start):
    bell = plain(start, "push", 'cap = { limit = 1, per = "1d" }')
    person(bell)
    bell.faults(channel="push", transient=1)
    sent = note(bell, "cancelled")
    bell.settle()
    bell.post(f"/v1/notifications/{sent}/cancel")
    bell.faults()
    bell.advance(60)
    note(bell, "next")
    bell.settle()
    assert texts(bell) == ["next"]
