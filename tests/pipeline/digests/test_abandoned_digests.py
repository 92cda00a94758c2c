"""A digest that is never sent must not keep its items in progress, or their secrets stored."""

import pytest

from bellpull.domain.timing.spans import HOUR
from tests.pipeline.retention import CODE, SECRET, is_stored
from tests.support.failing_jobs import redrive, refuse
from tests.support.plain import crowd, note, plain, report, texts

HOURLY = f'{SECRET}\ndigest = "hourly"'
THEN_EMAIL = 'fallback = [{ channel = "email", after = "10m" }]'


@pytest.mark.parametrize("erased_after", [60, HOUR + 60], ids=["open", "closed"])
def test_a_broadcast_ends_when_someone_is_erased_while_it_waits_in_their_digest(start, erased_after):
    bell = plain(start, rules=HOURLY)
    crowd(bell, 2)
    bell.faults(channel="push", transient=1)
    sent = note(bell, CODE, topic="all")
    bell.advance(erased_after)
    bell.delete("/v1/users/2")
    bell.faults(channel="push", transient=0)
    bell.advance(HOUR + 600)
    assert (report(bell, sent)["status"], report(bell, sent)["counts"]) == (
        "done",
        {"sent": 1, "suppressed": 1},
    )
    assert not is_stored(bell, sent)


@pytest.mark.parametrize("audience", [{"user_id": 1}, {"topic": "all"}])
@pytest.mark.parametrize("fallback", ["", THEN_EMAIL])
def test_a_dead_lettered_closing_keeps_a_secret_until_its_message_expires(start, audience, fallback):
    bell = plain(start, rules=f"{HOURLY}\n{fallback}", allow_errors=True)
    crowd(bell, 1)
    expired, kept = (note(bell, span, expires_in=span, **audience) for span in ("20m", "5h"))
    mend = refuse(bell, "closing#")
    bell.advance(HOUR + 600)
    assert is_stored(bell, expired)
    bell.advance(1800)
    assert (is_stored(bell, expired), is_stored(bell, kept)) == (False, True)
    mend()
    redrive(bell)
    assert texts(bell, "push") == ["5h"]
    assert report(bell, expired)["status"] != "stalled"


def test_a_redriven_digest_leaves_out_an_item_whose_secret_has_gone(start):
    bell = plain(start, rules=HOURLY, allow_errors=True)
    crowd(bell, 1)
    expired, _ = (note(bell, span, expires_in=span) for span in ("20m", "5h"))
    mend = refuse(bell, "push-normal")
    bell.advance(HOUR + 2400)
    assert not is_stored(bell, expired)
    mend()
    redrive(bell)
    assert texts(bell) == ["5h"]
    assert [(each["status"], each["reason"]) for each in bell.deliveries(expired)] == [("failed", "expired")]


def test_a_broadcast_is_no_longer_stalled_once_a_digests_outcome_is_copied(start):
    bell = plain(start, rules='digest = "hourly"', allow_errors=True)
    crowd(bell, 2)
    bell.put("/v1/users/2/preferences", {"categories": {"note": {"push": {"digest": "daily"}}}})
    sent = note(bell, topic="all")
    mend = refuse(bell, '"digest_outcome":{"status"')
    bell.advance(HOUR + 600)
    assert report(bell, sent)["status"] == "stalled"
    mend()
    redrive(bell)
    assert report(bell, sent)["status"] == "in_progress"


def test_a_secret_goes_although_its_clean_up_was_dead_lettered(start):
    bell = plain(start, rules=SECRET, allow_errors=True)
    crowd(bell, 1)
    mend = refuse(bell, "forgotten")
    sent = note(bell, CODE)
    bell.advance(400)
    assert is_stored(bell, sent)
    mend()
    bell.advance(600)
    assert not is_stored(bell, sent)
