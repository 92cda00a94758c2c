"""Each item of a digest shows what became of that digest."""

import pytest

from bellpull import topology
from bellpull.domain.timing.spans import DAY, HOUR
from bellpull.local.invocation import Killed
from tests.pipeline.status_posts import WEBHOOK, posted
from tests.support.failing_jobs import redrive, refuse
from tests.support.plain import crowd, note, outcomes, person, plain, report, texts, times

HOURLY = "digest = 'hourly'"
THEN_SMS = f"{HOURLY}\nfallback = [{{ channel = 'sms', after = '6h' }}]"


def notes(bell, count):
    sent = []
    for first in range(0, count, 100):
        batch = [
            {"user_id": 1, "category": "note", "data": {"text": n}}
            for n in range(first, min(first + 100, count))
        ]
        reply = bell.post("/v1/notifications/batch", {"notifications": batch}).json
        sent += [each["notification_id"] for each in reply["items"]]
    return sent


def counted(bell, metric):
    values = (line[metric.name] for line in bell.logs if metric.name in line)
    return sum(sum(each) if isinstance(each, list) else each for each in values)


@pytest.mark.parametrize(
    ("address", "outcome"),
    [("a@example.com", "delivered"), ("bounce@simulator.amazonses.com", "failed/bounced")],
)
def test_an_item_shows_its_digests_receipts_in_its_status_history_and_webhooks(start, address, outcome):
    bell = plain(start, "email", HOURLY, top=WEBHOOK)
    person(bell, email=address)
    sent = notes(bell, 2)
    bell.advance(2 * HOUR)
    (email,), status = bell.outbox(), outcome.partition("/")[0]
    for each in sent:
        (row,) = bell.deliveries(each)
        assert (outcomes(bell, each), row["digest_id"]) == ({"email": outcome}, email["notification_id"])
        assert [step["status"] for step in row["history"]] == ["digested", "sent", status]
        assert posted(bell, each) == sorted(["sent", status])
    assert (counted(bell, topology.SENT), counted(bell, topology.FAILED)) == (1, status == "failed")


@pytest.mark.parametrize(
    ("profile", "preferences", "outcome"),
    [
        ({"email": None}, {}, "no_target/no_address"),
        ({}, {"channels": {"email": False}}, "suppressed/opted_out"),
    ],
)
def test_an_item_shows_why_its_digest_was_not_sent(start, profile, preferences, outcome):
    bell = plain(start, "email", HOURLY)
    person(bell)
    sent = notes(bell, 2)
    bell.settle()
    bell.patch("/v1/users/1", profile)
    bell.patch("/v1/users/1/preferences", preferences)
    bell.advance(HOUR)
    assert [outcomes(bell, each) for each in sent] == [{"email": outcome}] * 2


def test_every_item_of_a_large_digest_is_in_progress_until_it_is_sent(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    sent = notes(bell, 105)
    bell.faults(channel="push", transient=1)
    bell.advance(HOUR + 10)
    assert report(bell, sent[0])["status"] == "in_progress"
    bell.faults()
    bell.advance(HOUR)
    for each in (sent[0], sent[-1]):
        assert (report(bell, each)["status"], outcomes(bell, each)) == ("done", {"push": "sent"})


def test_a_broadcast_is_in_progress_while_its_digests_are_open_and_then_counts_their_outcomes(start):
    bell = plain(start, "email", HOURLY)
    crowd(bell, 3)
    bell.patch("/v1/users/3", {"email": "bounce@simulator.amazonses.com"})
    sent = note(bell, topic="all")
    bell.advance(60)
    assert (report(bell, sent)["status"], report(bell, sent)["counts"]) == ("in_progress", {"digested": 3})
    bell.advance(2 * HOUR)
    assert report(bell, sent)["status"] == "done"
    assert report(bell, sent)["counts"] == {"delivered": 2, "failed": 1}


@pytest.mark.parametrize("refused", [False, True], ids=["bounced", "refused"])
def test_the_fallbacks_of_a_failed_digest_go_at_once_as_one_message(start, refused):
    bell = plain(start, "email", THEN_SMS)
    person(bell, email="a@example.com" if refused else "bounce@simulator.amazonses.com")
    sent = notes(bell, 3)
    bell.faults(channel="email", permanent=int(refused))
    bell.advance(HOUR + 120)
    (text,) = texts(bell, "sms")
    assert "3" in text and outcomes(bell, sent[0])["email"].startswith("failed/")
    bell.advance(DAY)
    assert len(times(bell, "sms")) == 1


def test_an_open_stops_a_fallback_whose_own_digest_has_closed(start):
    bell = plain(start, rules=f"{HOURLY}\nfallback = [{{ channel = 'sms', after = '10m' }}]")
    person(bell)
    sent = notes(bell, 2)
    bell.faults(channel="sms", transient=1)
    bell.advance(HOUR + 11 * 60)
    assert bell.deliveries(sent[0])[1]["digest_id"]
    digest = bell.outbox("push")[0]["notification_id"]
    bell.post(f"/v1/notifications/{digest}/opened", {"user_id": 1, "channel": "push"})
    bell.faults()
    bell.advance(HOUR)
    assert bell.outbox("sms") == []
    assert outcomes(bell, sent[0]) == {"push": "opened", "sms": "suppressed/already_opened"}


def test_the_older_items_go_when_the_newest_hundred_are_cancelled(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    sent = notes(bell, 105)
    bell.faults(channel="push", transient=1)
    bell.advance(HOUR + 10)
    for each in sent[5:]:
        bell.post(f"/v1/notifications/{each}/cancel")
    bell.faults()
    bell.advance(HOUR)
    assert texts(bell) == ["5: 0,1,2,3,4"]
    assert [outcomes(bell, sent[n])["push"] for n in (4, 5)] == ["sent", "suppressed/cancelled"]


@pytest.mark.parametrize("place", range(1, 22, 3))
def test_items_get_the_outcome_whichever_call_a_worker_dies_after(start, place):
    bell = plain(start, rules=HOURLY, allow_errors=True)
    person(bell)
    older, *rest = note(bell, "old", collapse_key="k"), note(bell, "a", collapse_key="k"), note(bell, "b")
    bell.advance(HOUR - 1)
    calls = []

    def kill(call):
        if call.function not in ("api", "tick"):
            calls.append(call)
            if len(calls) in (place, place + 21):
                raise Killed

    bell.after_call(kill)
    bell.advance(2 * HOUR)
    assert bell.crashes and set(texts(bell)) == {"2: a,b"}
    assert [outcomes(bell, each)["push"] for each in (older, *rest)] == [
        "suppressed/superseded",
        "sent",
        "sent",
    ]


@pytest.mark.parametrize("audience", [{"user_id": 1}, {"topic": "all"}])
def test_an_item_is_stalled_while_its_digests_closing_is_dead_lettered(start, audience):
    bell = plain(start, rules=HOURLY, allow_errors=True)
    crowd(bell, 1)
    sent = note(bell, **audience)
    mend = refuse(bell, "closing#")
    bell.advance(HOUR + 600)
    assert (report(bell, sent)["status"], report(bell, sent)["stalled"]["step"]) == (
        "stalled",
        "close_digest",
    )
    mend()
    redrive(bell)
    assert (report(bell, sent)["status"], texts(bell)) == ("done", ["hi"])


def test_an_item_follows_its_digest_into_the_dead_letters_and_out_again(start):
    bell = plain(start, rules=HOURLY, allow_errors=True)
    person(bell)
    sent = notes(bell, 2)
    bell.settle()
    mend = refuse(bell, "push-normal")
    bell.advance(HOUR + 600)
    assert outcomes(bell, sent[0]) == {"push": "failed/dead_lettered"}
    mend()
    redrive(bell)
    assert (outcomes(bell, sent[0]), texts(bell)) == ({"push": "sent"}, ["2: 0,1"])


def test_a_digested_broadcast_keeps_its_secret_until_its_digests_are_sent_and_no_longer(start):
    bell = plain(start, rules="digest = 'daily'\nsecret = ['text']")
    crowd(bell, 2)
    sent = note(bell, "s3cret", topic="all")
    bell.advance(21 * HOUR + 600)
    assert texts(bell) == ["s3cret"] * 2
    assert bell.wiring.store.notifications.get(sent).data == {}
