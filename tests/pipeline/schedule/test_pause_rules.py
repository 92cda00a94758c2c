"""What a pause does to messages that expire, and what a discard needs."""

import pytest

from bellpull.domain.timing.spans import DAY, MINUTE
from tests.support.plain import crowd, note, outcomes, person, plain, report, texts


def codes(start):
    rules = 'secret = ["text"]\nfallback = [{ channel = "email", after = "1m" }]'
    return plain(start, "sms inbox", rules, kind="security")


def test_a_paused_security_message_expires_on_time_and_loses_its_secret(start):
    bell = codes(start)
    person(bell)
    bell.post("/v1/categories/note/pause")
    sent = note(bell, "secret-code")
    bell.advance(14 * MINUTE)
    assert set(outcomes(bell, sent).values()) == {"delayed/paused"}
    bell.advance(2 * MINUTE)
    assert set(outcomes(bell, sent).values()) == {"failed/expired"}
    bell.advance(10 * MINUTE)
    assert "secret-code" not in str(bell.scan())
    bell.post("/v1/categories/note/resume")
    bell.advance(60 * MINUTE)
    assert bell.outbox() == []


@pytest.mark.parametrize("send_at", [{}, {"send_at": "2027-01-04T13:00:00Z"}])
def test_a_paused_security_broadcast_expires_too(start, send_at):
    bell = codes(start)
    crowd(bell, 3)
    bell.post("/v1/categories/note/pause")
    sent = note(bell, topic="all", **send_at)
    bell.advance(DAY / 8)
    assert report(bell, sent)["counts"] == {"failed": 9}
    bell.post("/v1/categories/note/resume")
    bell.advance(60 * MINUTE)
    assert bell.outbox() == []


def test_a_pause_does_not_lengthen_a_security_messages_life(start):
    bell = codes(start)
    person(bell)
    bell.post("/v1/categories/note/pause")
    note(bell)
    bell.advance(10 * MINUTE)
    bell.faults(channel="sms", transient=1)
    bell.post("/v1/categories/note/resume")
    bell.advance(6 * MINUTE)
    bell.faults()
    bell.advance(20 * MINUTE)
    assert (texts(bell, "sms"), texts(bell, "email")) == ([], ["hi"])


def test_a_discard_is_refused_unless_the_category_is_paused(start):
    bell = plain(start)
    person(bell, preferences={"quiet_hours": {"start": "11:00", "end": "13:00"}})
    note(bell)
    reply = bell.post("/v1/categories/note/resume", {"discard": True})
    assert (reply.status, reply.json["code"]) == (409, "not_paused")
    assert bell.post("/v1/categories/note/resume").status == 200
    bell.advance(DAY / 12)
    assert texts(bell) == ["hi"]
