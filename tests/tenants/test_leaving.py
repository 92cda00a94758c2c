"""When a person leaves a tenant."""

import pytest

from tests.support.plain import NIGHT, crowd, inbox, note, outcomes, person, plain, report, texts

MEMBER = "/v1/tenants/acme/users/1"
TOMORROW = "2027-01-05T12:00:00Z"


def test_what_was_accepted_stops_and_leaves_the_inbox_even_if_they_return(start):
    bell = plain(start, "email inbox")
    person(bell)
    note(bell, "seen", tenant="acme", channels=["inbox"])
    waiting = [note(bell, str(each), tenant=each, send_at=TOMORROW) for each in ("acme", "beta", None)]
    bell.settle()
    assert bell.delete(MEMBER).status == 204
    note(bell, "farewell", tenant="acme", channels=["email"])
    bell.put(MEMBER)
    bell.set_clock(TOMORROW)
    assert set(outcomes(bell, waiting[0]).values()) == {"suppressed/left_tenant"}
    assert sorted(texts(bell)) == ["None", "beta", "farewell"]
    assert sorted(each["body"] for each in inbox(bell)) == ["None", "beta"]


def test_a_digest_loses_the_items_from_before_they_left(start):
    bell = plain(start, "email", 'digest = "1h"')
    person(bell)
    before = note(bell, "before", tenant="acme")
    bell.settle()
    bell.delete(MEMBER)
    for text in ("a", "b"):
        note(bell, text, tenant="acme")
    bell.advance(3700)
    assert (texts(bell), outcomes(bell, before)) == (["2: a,b"], {"email": "suppressed/left_tenant"})


def test_a_digest_that_has_closed_and_is_held_stops_with_its_items(start):
    bell = plain(start, "email", 'digest = "1h"')
    person(bell, preferences=NIGHT)
    item = note(bell, tenant="acme")
    bell.settle()
    bell.post("/v1/categories/note/pause")
    bell.advance(3700)
    bell.delete(MEMBER)
    bell.post("/v1/categories/note/resume")
    bell.advance(60)
    assert (texts(bell), outcomes(bell, item)) == ([], {"email": "suppressed/left_tenant"})


def test_the_tenants_broadcasts_skip_them_until_a_put(start):
    bell = plain(start, "push")
    crowd(bell, 2)
    bell.delete(MEMBER)

    def counts(tenant):
        sent = note(bell, topic="all", tenant=tenant)
        bell.settle()
        return report(bell, sent)["counts"]

    assert [counts("acme"), counts("beta")] == [{"sent": 1, "suppressed": 1}, {"sent": 2}]
    bell.put(MEMBER)
    assert counts("acme") == {"sent": 2}


def test_their_earlier_tokens_for_that_tenant_end_and_their_choices_stay(bell):
    def token(**body):
        return bell.post("/v1/users/1/token", body).json["token"]

    tokens = [token(tenant="acme"), token(tenant="beta"), token()]
    bell.put("/v1/users/1/preferences", {"channels": {"sms": False}}, key=tokens[0])
    bell.delete(MEMBER)
    bell.put(MEMBER)
    tokens.append(token(tenant="acme"))
    for path in ("preferences", "inbox/unread"):
        assert [bell.get(f"/v1/users/1/{path}", key=each).status for each in tokens] == [401, 200, 200, 200]
    assert bell.get("/v1/users/1/preferences", key=tokens[-1]).json["channels"] == {"sms": False}


def test_leaving_makes_the_same_calls_however_much_waits(start):
    bell = plain(start, "push")
    calls = []
    for user, waiting in ((1, 1), (2, 20)):
        for _ in range(waiting):
            note(bell, user_id=user, tenant="acme", send_at=TOMORROW)
        bell.settle()
        bell.aws_calls.clear()
        bell.delete(f"/v1/tenants/acme/users/{user}")
        calls.append([each.operation for each in bell.aws_calls])
    assert calls[0] == calls[1] != []


def test_erasure_forgets_their_choices_and_their_leaving_at_once(start):
    bell = plain(start, "push")
    crowd(bell, 1)
    bell.put("/v1/users/1/preferences?tenant=acme", {"channels": {"push": False}})
    bell.delete(MEMBER)
    bell.delete("/v1/users/1")
    assert bell.get("/v1/users/1/preferences?tenant=acme").json["channels"] == {}
    bell.settle()
    assert [each for each in bell.scan("state") if each["pk"]["S"].startswith("memberships#")] == []


def test_an_export_pages_through_their_tenants(bell, monkeypatch):
    monkeypatch.setattr("bellpull.usecases.users.memberships._EXPORTED_A_PAGE", 3)
    monkeypatch.setattr("bellpull.usecases.users.memberships._BYTES_A_PAGE", 300)
    for tenant in "abcde":
        bell.put(f"/v1/users/1/preferences?tenant={tenant}", {"channels": {"sms": False}})
    bell.delete("/v1/tenants/e/users/1")
    found = bell.listed("/v1/users/1/export", "tenants")
    assert sorted((each["tenant"], each["away"]) for each in found) == [
        (each, each == "e") for each in "abcde"
    ]
    assert all(each["preferences"]["channels"] == {"sms": False} for each in found)
    bell.delete("/v1/users/1")
    assert bell.get("/v1/users/1/export").json["tenants"] == []


def test_reads_show_at_once_that_waiting_messages_have_stopped_and_their_secrets_go(start):
    bell = plain(start, "email", 'digest = "daily"\nsecret = ["pin"]')
    person(bell)
    data = {"text": "hi", "pin": "pin-4711"}
    waiting = [note(bell, data=data, tenant="acme", **more) for more in ({}, {"send_at": TOMORROW})]
    bell.settle()
    bell.delete(MEMBER)
    assert [outcomes(bell, each) for each in waiting] == [{"email": "suppressed/left_tenant"}] * 2
    assert [each["reason"] for each in bell.get("/v1/users/1/deliveries").json["items"]] == [
        "left_tenant"
    ] * 2
    bell.advance(600)
    assert "pin-4711" not in str(bell.wiring.store.notifications.get(waiting[0]))


@pytest.mark.parametrize("routed", [False, True])
def test_a_scheduled_messages_secrets_go_once_all_its_recipients_have_left(start, routed):
    bell = plain(start, "email", 'secret = ["text"]')
    crowd(bell, 3)
    for text, users in (("pin-alone", [1]), ("pin-both", [1, 2]), ("kept", [1, 3])):
        note(bell, text, user_ids=users, tenant="acme", send_at=TOMORROW)
    note(bell, "elsewhere", tenant="beta", send_at=TOMORROW)
    for user in (1, 2):
        if routed:
            bell.advance(120)
        bell.delete(f"/v1/tenants/acme/users/{user}")
    bell.advance(600)
    assert "pin-" not in str(bell.scan("notifications"))
    bell.set_clock(TOMORROW)
    assert sorted(texts(bell)) == ["elsewhere", "kept"]
