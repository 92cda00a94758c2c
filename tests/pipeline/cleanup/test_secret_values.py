"""A secret value is kept while a message needs it, and then nothing that is stored gives it back."""

import json

import pytest

from bellpull.domain import ids
from tests.pipeline.retention import CODE, SECRET, is_stored
from tests.support.failing_jobs import redrive, refuse
from tests.support.plain import NIGHT, crowd, note, person, plain, report, texts

BODY = {"user_id": "1", "category": "note", "data": {"text": CODE}, "idempotency_key": "k"}
PLAIN_HASH = ids.fingerprint(json.dumps(BODY, sort_keys=True))  # as release 0.1.0 stored it


def repeats(bell):
    """The statuses for the same request again, and for the same key with another code."""
    return [bell.post("/v1/notifications", BODY | {"data": {"text": code}}).status for code in (CODE, "1")]


def test_the_hash_of_a_request_cannot_be_used_to_guess_its_secret(start):
    bell = plain(start, rules=SECRET)
    person(bell)
    bell.send(**BODY)
    bell.advance(600)
    assert PLAIN_HASH not in str(bell.scan())
    assert repeats(bell) == [202, 422]
    assert texts(bell) == [CODE]


def test_a_warm_accept_does_not_read_the_key_again(start):
    bell = plain(start, rules=SECRET)
    bell.send(**BODY)
    bell.advance(3600)
    bell.aws_calls.clear()
    bell.send(**BODY | {"idempotency_key": "next"})
    assert {call.service for call in bell.aws_calls} == {"dynamodb"}


def test_a_hash_without_a_key_still_matches_and_goes_with_the_secret(start):
    bell = plain(start, rules=SECRET)
    person(bell)
    sent = bell.send(**BODY)
    bell.wiring.store.notifications.change(sent, lambda stored: setattr(stored, "request_hash", PLAIN_HASH))
    assert repeats(bell) == [202, 422]
    bell.advance(600)
    assert PLAIN_HASH not in str(bell.scan())
    assert bell.send(**BODY) == sent


@pytest.mark.parametrize("audience", [{"user_id": 1}, {"topic": "all"}])
def test_cancelling_a_scheduled_message_drops_its_secret(start, audience):
    bell = plain(start, rules=SECRET)
    crowd(bell, 1)
    sent = note(bell, CODE, send_at="2027-02-01T00:00:00Z", **audience)
    bell.settle()
    bell.post(f"/v1/notifications/{sent}/cancel")
    bell.advance(600)
    assert not is_stored(bell, sent)


def test_a_held_message_that_ends_early_loses_its_secret_in_ten_minutes(start):
    bell = plain(start, rules=SECRET, at="2027-01-04T23:00:00Z")
    person(bell, preferences=NIGHT)
    sent = note(bell, CODE, user_ids=[1, 2])  # user 2 has no device
    bell.advance(600)
    assert is_stored(bell, sent)
    bell.delete("/v1/users/1")
    bell.advance(600)
    assert not is_stored(bell, sent)


def test_a_digested_broadcast_loses_its_secret_soon_after_its_digests_go(start):
    bell = plain(start, rules=f'{SECRET}\ndigest = "hourly"', at="2027-01-04T12:10:00Z")
    crowd(bell, 2)
    sent = note(bell, CODE, topic="all")
    bell.set_clock("2027-01-04T13:10:00Z")
    assert texts(bell) == [CODE, CODE]
    assert not is_stored(bell, sent)


def test_a_halted_broadcast_keeps_its_secret_for_those_in_quiet_hours(start):
    bell = plain(start, rules=SECRET, at="2027-01-04T23:00:00Z")
    crowd(bell, 3, preferences=NIGHT)
    sent = note(bell, CODE, topic="all", max_recipients=2)
    bell.set_clock("2027-01-05T08:10:00Z")
    assert (report(bell, sent)["status"], texts(bell)) == ("halted", [CODE, CODE])
    assert not is_stored(bell, sent)


@pytest.mark.parametrize("written", ["page#", "-normal.fifo"])
def test_a_dead_lettered_broadcast_keeps_its_secret_for_a_redrive_until_it_expires(start, written):
    bell = plain(start, rules=SECRET, allow_errors=True)
    crowd(bell, 1)
    mend = refuse(bell, written)
    expired, kept = (note(bell, CODE, topic="all", expires_in=span) for span in ("20m", "2h"))
    bell.advance(1800)
    assert (is_stored(bell, expired), is_stored(bell, kept)) == (False, True)
    mend()
    redrive(bell)
    assert texts(bell) == [CODE]
