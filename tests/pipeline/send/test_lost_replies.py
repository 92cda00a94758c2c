"""A provider whose replies are lost: at most three tries, and the last is kept for when it can count."""

import pytest

from bellpull.domain.timing.spans import HOUR, MINUTE
from tests.support.plain import crowd, note, outcomes, person, plain, report, times

LOST = {"lost_ack": 1, "receipts": False}
LIFE = {"note": 3 * HOUR, "code": 15 * MINUTE}


def losing(start, channel, rules="", **options):
    bell = plain(start, channel, f'expires_in = "3h"\n{rules}', **options)
    person(bell, 1)
    person(bell, 2)
    bell.faults(channel=channel, **LOST)
    return bell


def copies(bell, number=1):
    return [each for each in bell.outbox() if each["to"].partition("@")[0].endswith(str(number))]


@pytest.mark.parametrize("category", LIFE)
@pytest.mark.parametrize("channel", ["email", "sms", "push", "slack"])
def test_the_third_try_is_shortly_before_expiry_and_is_the_last(start, channel, category):
    bell = losing(start, channel)
    began, sent = bell.now, note(bell, category=category)
    bell.advance(LIFE[category] / 2)
    assert (len(bell.outbox()), outcomes(bell, sent)) == (2, {channel: "unconfirmed"})
    bell.advance(4 * HOUR)
    assert len(bell.outbox()) == 3
    assert 0.85 * LIFE[category] < times(bell)[2] - began < LIFE[category]
    assert outcomes(bell, sent) == {channel: "failed/unconfirmed"}
    assert report(bell, sent)["status"] == "done"


@pytest.mark.parametrize("channel", ["email", "push"])
def test_the_last_try_follows_the_providers_answer_to_another_call(start, channel):
    bell = losing(start, channel)
    sent = note(bell)
    bell.advance(HOUR)
    bell.faults()
    bell.advance(20 * MINUTE)
    assert len(copies(bell)) == 2
    note(bell, user_id=2)
    bell.advance(15 * MINUTE)
    assert len(copies(bell)) == 3 and outcomes(bell, sent)[channel] in ("sent", "delivered")


def test_waiting_for_the_last_try_does_not_hold_up_the_persons_next_message(start):
    bell = losing(start, "push")
    note(bell)
    bell.advance(10 * MINUTE)
    bell.faults()
    later = note(bell)
    bell.settle()
    assert outcomes(bell, later) == {"push": "sent"}


def test_the_last_try_comes_before_quiet_hours_that_would_outlast_the_message(start):
    bell = losing(start, "email")
    bell.put("/v1/users/1/preferences", {"quiet_hours": {"start": "14:00", "end": "20:00"}})
    began = bell.now
    note(bell)
    bell.advance(10 * HOUR)
    assert len(bell.outbox()) == 3 and 1.5 * HOUR < times(bell)[2] - began < 2 * HOUR


def test_a_broadcasts_recipients_get_three_tries_too(start):
    bell = plain(start, "push email", 'expires_in = "3h"')
    crowd(bell, 3)
    bell.faults(channel="push", **LOST)
    bell.faults(channel="email", **LOST)
    sent = note(bell, topic="all")
    bell.advance(4 * HOUR)
    assert (len(bell.outbox()), report(bell, sent)["counts"]) == (18, {"failed": 6})


def test_its_fallback_goes_at_once_and_a_late_receipt_corrects_it(start):
    bell = losing(start, "email", 'fallback = [{ channel = "sms", after = "2d" }]')
    calls = []
    bell.before_call(lambda call: call.operation == "SendEmail" and calls.append(call.params))
    sent = note(bell)
    bell.advance(4 * HOUR)
    assert outcomes(bell, sent) == {"email": "failed/unconfirmed", "sms": "delivered"}
    tags = {tag["Name"]: [tag["Value"]] for tag in calls[0]["EmailTags"]}
    event = {"eventType": "Delivery", "mail": {"messageId": "late", "tags": tags}, "delivery": {}}
    bell.providers.publish_message("receipts", event)
    bell.settle()
    assert outcomes(bell, sent)["email"] == "delivered"


def test_a_login_codes_second_try_goes_to_the_next_provider(start):
    bell = plain(start, "sms", sms='{ type = "pinpoint", rate = 100 }, { type = "sns", rate = 100 }')
    person(bell)
    bell.faults(channel="sms", provider="pinpoint", **LOST)
    sent = note(bell, category="code")
    bell.advance(5)
    assert [each["provider"] for each in bell.outbox()] == ["pinpoint", "sns"]
    assert outcomes(bell, sent) == {"sms": "sent"}
