"""Fan-out leaves the suppression list to the sender, unless a blocked address would use something up."""

import pytest

from tests.support.plain import NIGHT, crowd, note, plain, report


def with_one_blocked(start, rules="", **fields):
    bell = plain(start, "email", rules)
    crowd(bell, 2, **fields)
    assert bell.put("/v1/suppressions/u1@example.com", {}).status < 300
    return bell


def steps_of_blocked(bell):
    log = bell.get("/v1/users/1/deliveries").json["items"]
    (email,) = (each for each in log if each["channel"] == "email")
    assert email["reason"] == "blocked"
    return [step["status"] for step in email["history"]]


def test_the_sender_stops_a_blocked_address_and_the_list_is_read_once(start):
    bell = with_one_blocked(start)
    bell.aws_calls.clear()
    sent = note(bell, topic="all")
    bell.settle()
    reads = [call for call in bell.aws_calls if call.operation == "BatchGetItem"]
    assert [call.function for call in reads if "address#" in str(call.params)] == ["send-email"]
    assert [each["to"] for each in bell.outbox()] == ["u2@example.com"]
    assert report(bell, sent)["counts"] == {"delivered": 1, "suppressed": 1}
    assert steps_of_blocked(bell) == ["queued", "suppressed"]


@pytest.mark.parametrize(
    "rules",
    ['cap = { limit = 1, per = "1d" }', 'digest = "1h"', 'fallback = [{ channel = "sms", after = "1h" }]'],
)
def test_a_blocked_address_takes_no_place_in_a_cap_or_a_digest_and_delays_no_fallback(start, rules):
    bell = with_one_blocked(start, rules)
    note(bell, topic="all")
    bell.settle()
    assert steps_of_blocked(bell) == ["suppressed"]


def test_a_blocked_address_is_not_held_for_quiet_hours(start):
    bell = with_one_blocked(start, preferences=NIGHT)
    bell.set_clock("2027-01-04T23:00:00Z")
    sent = note(bell, topic="all")
    bell.settle()
    assert report(bell, sent)["counts"] == {"delayed": 1, "suppressed": 1}
