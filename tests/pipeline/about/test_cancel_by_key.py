"""POST /v1/notifications/cancel stops all that was accepted with a key until then."""

import pytest

from bellpull.domain.timing.clock import rfc3339
from bellpull.domain.timing.spans import DAY, HOUR
from tests.support.plain import crowd, inbox, note, outcomes, person, plain, report, texts

CANCELLED = "suppressed/cancelled"


def cancel(bell, about="k", scope="admin", **body):
    bell.wiring.store.api_keys.add(f"bpk_{scope}", "test", (scope,))
    reply = bell.post("/v1/notifications/cancel", {"about": about, **body}, key=f"bpk_{scope}")
    assert reply.status == 200, reply.text
    return reply.json


def later(bell, seconds):
    return {"about": ["other", "k"], "send_at": rfc3339(bell.now + seconds)}


def test_it_stops_what_waits_and_leaves_what_was_sent_or_comes_later(start):
    bell = plain(start, "push inbox")
    person(bell)
    sent, waiting = note(bell, "sent", about=["k"]), note(bell, **later(bell, HOUR))
    bell.settle()
    unrouted = note(bell, about=["k"])
    cancel(bell)
    note(bell, "after", **later(bell, HOUR))
    bell.advance(2 * HOUR)
    assert texts(bell) == ["sent", "after"] and len(inbox(bell)) == 2
    assert [report(bell, each)["status"] for each in (sent, waiting, unrouted)] == [
        "done",
        *["cancelled"] * 2,
    ]
    assert outcomes(bell, waiting) == outcomes(bell, unrouted) == {"push": CANCELLED, "inbox": CANCELLED}


def test_it_matches_only_the_sends_of_its_own_tenant_or_of_none(start):
    bell = plain(start)
    person(bell)
    for tenant in (None, "acme", "globex"):
        for key in "ab":
            note(bell, f"{tenant} {key}", tenant=tenant, about=[key])
    cancel(bell, "a", tenant="acme")
    cancel(bell, "b")
    assert bell.post("/v1/notifications/cancel?tenant=globex", {"about": "a"}).json["tenant"] == "globex"
    assert bell.post("/v1/notifications/cancel?tenant=globex", {"about": "b", "tenant": "x"}).status == 422
    bell.settle()
    assert texts(bell) == ["None a", "acme b", "globex b"]


def test_every_read_shows_it_at_once_and_the_same_when_the_rows_fall_due_a_year_later(start):
    bell = plain(start, "email", 'fallback = [{ channel = "sms", after = "5m" }]')
    person(bell)
    one, several = note(bell, **later(bell, 365 * DAY)), note(bell, user_ids=[1, 2], **later(bell, 365 * DAY))
    bell.settle()
    rows = bell.scan("deliveries")
    cancel(bell)
    bell.settle()
    assert bell.scan("deliveries") == rows
    for _ in range(2):
        assert outcomes(bell, one) == {"email": CANCELLED, "sms": CANCELLED}
        assert (report(bell, several)["status"], report(bell, several)["counts"]) == (
            "cancelled",
            {"suppressed": 4},
        )
        log = bell.get("/v1/users/1/deliveries?channel=email").json["items"]
        exported = bell.get("/v1/users/1/export").json["deliveries"]
        assert [each["reason"] for each in log + exported] == ["cancelled"] * 6
        bell.advance(183 * DAY)
    bell.advance(HOUR)
    assert bell.scan("deliveries") != rows and outcomes(bell, one)["email"] == CANCELLED
    assert bell.outbox() == []


def test_it_stops_a_retry_and_the_fallback_of_a_message_that_was_sent(start):
    bell = plain(start, "push email", 'fallback = [{ channel = "sms", after = "20m" }]')
    person(bell)
    bell.faults(channel="email", transient=1)
    sent = note(bell, about=["k"])
    bell.advance(10)
    cancel(bell)
    bell.faults(channel="email")
    for wait in (0, HOUR):
        bell.advance(wait)
        assert outcomes(bell, sent) == {"push": "sent", "email": CANCELLED, "sms": CANCELLED}
    assert len(bell.outbox()) == 1


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize(("keys", "mails"), [("kqq", ["2: 1,2"]), ("kkk", [])])
def test_cancelled_items_leave_a_digest_that_is_open_or_closed(start, closed, keys, mails):
    bell = plain(start, "email", 'digest = "hourly"')
    person(bell)
    bell.faults(channel="email", transient=1)
    sent = [note(bell, str(number), about=[key]) for number, key in enumerate(keys)]
    bell.advance(HOUR + 60 if closed else 60)
    cancel(bell)
    assert outcomes(bell, sent[0]) == {"email": CANCELLED}
    reasons = {each["reason"] for each in bell.get("/v1/users/1/deliveries").json["items"]}
    assert (reasons == {"cancelled"}) == (not mails)
    bell.faults(channel="email")
    bell.advance(2 * HOUR)
    assert (texts(bell), outcomes(bell, sent[0])) == (mails, {"email": CANCELLED})


def test_only_the_broadcast_scope_reaches_broadcasts_and_a_later_cancel_neither_undoes_nor_widens_it(start):
    bell = plain(start)
    crowd(bell, 2)
    first = note(bell, "first", topic="all", **later(bell, HOUR))
    bell.settle()
    assert not cancel(bell, scope="send")["broadcasts"]
    assert report(bell, first)["status"] == "scheduled"
    assert cancel(bell, scope="broadcast")["broadcasts"]
    second = note(bell, "second", topic="all", **later(bell, HOUR))
    cancel(bell, scope="send")
    assert report(bell, first)["status"] == "cancelled"
    bell.advance(2 * HOUR)
    assert texts(bell) == ["second"] * 2
    assert [report(bell, each)["status"] for each in (first, second)] == ["cancelled", "done"]


def test_a_running_broadcast_is_counted_as_cancelled_and_a_finished_one_stays_done(start):
    bell = plain(start)
    crowd(bell, 2)
    finished = note(bell, topic="all", about=["k"])
    bell.settle()
    bell.put("/v1/users/1/preferences", {"quiet_hours": {"start": "11:00", "end": "20:00"}})
    held = note(bell, topic="all", about=["k"])
    staged = note(bell, topic="all", about=["k"], rollout_percent=0.001)
    bell.settle()
    cancel(bell)
    assert bell.post(f"/v1/notifications/{staged}/rollout", {"percent": 100}).json["code"] == "cannot_widen"
    bell.advance(5)
    assert [report(bell, each)["status"] for each in (finished, held, staged)] == ["done", *["cancelled"] * 2]
    assert report(bell, held)["counts"] == {"sent": 1, "suppressed": 1}


@pytest.mark.parametrize("routed", [False, True])
def test_secret_values_go_within_ten_minutes_however_late_the_message_is_due(start, routed):
    bell = plain(start, rules='secret = ["text"]')
    person(bell, preferences={"quiet_hours": {"start": "11:00", "end": "20:00"}})
    note(bell, "pin-held", about=["k"])
    note(bell, "pin-scheduled", **later(bell, 30 * DAY))
    note(bell, "pin-broadcast", everyone=True, **later(bell, 30 * DAY))
    if routed:
        bell.advance(HOUR)
    cancel(bell)
    note(bell, "kept-after", **later(bell, 30 * DAY))
    bell.advance(600)
    assert "pin-" not in str(bell.scan()) and "kept-after" in str(bell.scan())


def test_a_cancel_from_a_clock_that_is_behind_undoes_no_earlier_one(start, monkeypatch):
    bell = plain(start)
    person(bell)
    sent = note(bell, about=["k"])
    cancel(bell)
    with monkeypatch.context() as patch:
        patch.setattr(type(bell.service.clock), "stamp", lambda _: int((bell.now - 1) * 1e6))
        cancel(bell)
    bell.settle()
    assert outcomes(bell, sent) == {"push": CANCELLED}


def test_reads_show_at_once_that_the_recipient_of_a_waiting_message_has_left_its_tenant(start):
    bell = plain(start)
    person(bell)
    left, other = (note(bell, tenant=each, send_at=rfc3339(bell.now + DAY)) for each in ("acme", "globex"))
    bell.settle()
    bell.delete("/v1/tenants/acme/users/1")
    assert outcomes(bell, left) == {"push": "suppressed/left_tenant"}
    assert outcomes(bell, other) == {"push": "delayed/scheduled"}
    assert bell.get("/v1/users/1/deliveries?tenant=acme").json["items"][0]["reason"] == "left_tenant"


def test_an_item_of_a_digest_whose_reply_was_lost_shows_as_cancelled_once_the_resend_is_stopped(start):
    bell = plain(start, "email", 'digest = "hourly"')
    person(bell)
    bell.faults(channel="email", lost_ack=1, receipts=False)
    sent = [note(bell, about=["k"]) for _ in range(2)]
    bell.advance(HOUR + 60)
    cancel(bell)
    bell.advance(HOUR)
    assert (len(bell.outbox()), outcomes(bell, sent[0])) == (1, {"email": CANCELLED})
    assert report(bell, sent[0])["status"] == "cancelled"
