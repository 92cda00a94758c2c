"""A person who has muted a key gets nothing about it."""

import pytest

from bellpull.domain.timing.clock import rfc3339
from bellpull.domain.timing.spans import HOUR
from bellpull.store import keys
from bellpull.usecases.users import mutes as usecase
from tests.support.plain import crowd, inbox, note, outcomes, person, plain, report, texts

MUTED = "suppressed/muted"
MUTES = "/v1/users/1/mutes"


def mute(bell, key="p", user=1, query="", **body):
    reply = bell.put(f"/v1/users/{user}/mutes/{key}{query}", body or None)
    assert reply.status == 200, reply.text
    return reply.json


def listed(bell, query="", **options):
    return sorted(each["key"] for each in bell.get(MUTES + query, **options).json["items"])


def test_a_mute_of_any_key_stops_every_channel_and_fallback_until_it_is_lifted(start):
    bell = plain(start, "push email inbox", 'fallback = [{ channel = "sms", after = "5m" }]')
    person(bell)
    mute(bell)
    body = {"category": "note", "user_id": 1, "data": {"text": "x"}, "about": ["other", "p"]}
    planned = bell.post("/v1/notifications/preview", body).json["deliveries"]
    sent = bell.send(**body)
    bell.advance(HOUR)
    assert outcomes(bell, sent) == dict.fromkeys(("push", "email", "inbox", "sms"), MUTED)
    assert {(each["reason"], each["last_error"]) for each in planned} == {("muted", "They muted p.")}
    assert bell.outbox() == inbox(bell) == []

    assert bell.delete(f"{MUTES}/p").status == bell.delete(f"{MUTES}/p").status == 204
    bell.send(**body)
    bell.settle()
    assert len(bell.outbox()) == 2 and len(inbox(bell)) == 1


def test_a_mute_matches_only_the_sends_of_its_own_tenant_or_of_none(start):
    bell = plain(start)
    person(bell)
    mute(bell, "a", query="?tenant=acme")
    mute(bell, "b")
    for tenant in (None, "acme", "globex"):
        for key in "ab":
            note(bell, f"{tenant} {key}", tenant=tenant, about=[key])
    bell.settle()
    assert texts(bell) == ["None a", "acme b", "globex a", "globex b"]
    assert (listed(bell), listed(bell, "?tenant=acme"), listed(bell, "?tenant=globex")) == (["b"], ["a"], [])


def test_security_and_required_messages_cannot_be_muted(start):
    bell = plain(start, rules="required = true")
    person(bell)
    mute(bell)
    note(bell, "invoice", about=["p"])
    note(bell, "code", about=["p"], category="code")
    bell.settle()
    assert sorted(texts(bell)) == ["code", "invoice"]


def test_a_mute_holds_for_what_is_scheduled_or_in_a_lane_and_ends_at_its_until(start):
    bell = plain(start, "email")
    person(bell)
    bell.faults(channel="email", transient=1)
    retried = note(bell, about=["p"])
    soon = note(bell, about=["p"], send_at=rfc3339(bell.now + HOUR))
    note(bell, "later", about=["p"], send_at=rfc3339(bell.now + 3 * HOUR))
    bell.advance(10)
    mute(bell, until=rfc3339(bell.now + 2 * HOUR))
    bell.faults(channel="email")
    bell.advance(4 * HOUR)
    assert outcomes(bell, retried) == outcomes(bell, soon) == {"email": MUTED}
    assert (texts(bell), listed(bell)) == (["later"], [])


@pytest.mark.parametrize("closed", [False, True])
def test_muted_items_leave_a_digest_that_is_open_or_closed(start, closed):
    bell = plain(start, "email", 'digest = "hourly"')
    person(bell)
    bell.faults(channel="email", transient=1)
    sent = [note(bell, text, about=[key]) for text, key in ("ap", "bq", "cq")]
    bell.advance(HOUR + 60 if closed else 60)
    mute(bell)
    bell.faults(channel="email")
    bell.advance(2 * HOUR)
    assert texts(bell) == ["2: b,c"]
    assert [outcomes(bell, each)["email"] for each in sent] == [MUTED, "delivered", "delivered"]


def test_a_muted_item_older_than_those_a_digest_shows_is_not_counted(start):
    bell = plain(start, "email", 'digest = "hourly"')
    person(bell)
    bell.faults(channel="email", transient=1)
    oldest = note(bell, about=["p"])
    batch = [{"category": "note", "user_id": 1, "data": {"text": ""}}] * 100
    bell.post("/v1/notifications/batch", {"notifications": batch})
    bell.advance(HOUR + 1)
    mute(bell)
    bell.faults(channel="email")
    bell.advance(HOUR)
    assert texts(bell)[0].startswith("100:") and outcomes(bell, oldest) == {"email": MUTED}


def test_a_digests_row_does_not_grow_with_the_items_that_it_leaves_out(start, monkeypatch):
    monkeypatch.setattr("bellpull.store.digests._ITEMS_A_PAGE", 4)
    bell = plain(start, "email", 'digest = "hourly"')
    person(bell)
    bell.faults(channel="email", transient=1)
    about = ["kept" if n in (3, 60) else "cancelled" if n % 5 else "p" for n in range(110)]
    sent = [note(bell, str(n), about=[key]) for n, key in enumerate(about)]
    bell.advance(HOUR + 1)
    mute(bell)
    bell.post("/v1/notifications/cancel", {"about": "cancelled"})
    bell.faults(channel="email")
    bell.advance(HOUR)
    expected = {"kept": "delivered", "p": MUTED, "cancelled": "suppressed/cancelled"}
    assert texts(bell) == ["2: 3,60"]
    assert [outcomes(bell, each)["email"] for each in sent] == [expected[key] for key in about]
    (digest,) = (row for row in bell.wiring.store.deliveries.newest_first("1", page=200) if row.as_digest)
    assert len(str(digest.as_digest.left_out)) < len(about)  # 20,000 ids would not fit in an item


def test_a_full_batch_of_a_broadcast_skips_those_who_muted_it_even_after_an_old_release_wrote_them(start):
    bell = plain(start, "inbox")
    crowd(bell, 101)
    for user in (1, 2):
        mute(bell, user=user)
    bell.wiring.store.people.change("2", lambda stored: setattr(stored, "mute_count", None))
    sent = note(bell, user_ids=list(range(1, 102)), about=["p"])
    bell.settle()
    assert report(bell, sent)["counts"] == {"sent": 99, "suppressed": 2}
    assert inbox(bell, 1) == inbox(bell, 2) == []


def test_a_token_reaches_its_own_mutes_and_a_tenants_token_only_that_tenants(bell):
    general = bell.post("/v1/users/1/token").json["token"]
    acme = bell.post("/v1/users/1/token", {"tenant": "acme"}).json["token"]
    assert bell.put(f"{MUTES}/g", key=general).json["tenant"] is None
    assert bell.put(f"{MUTES}/a", key=acme).json["tenant"] == "acme"
    assert bell.put(f"{MUTES}/a?tenant=globex", key=acme).status == 403
    assert bell.delete(f"{MUTES}/g", key=acme).status == 204
    assert (listed(bell, key=general), listed(bell, key=acme)) == (["g"], ["a"])
    bell.put("/v1/users/1/preferences", {})
    bell.put("/v1/users/1", {"name": "Ada"})
    assert listed(bell) == ["g"]


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_a_route_that_ends_in_a_key_refuses_every_query_but_tenant(bell, method):
    for rest in ("p?x", "p?x=1", "p?limit=1", "p?tenant=acme&x", "p?tenant=", "p%3Fx"):
        assert bell.request(method, f"{MUTES}/{rest}").status == 422, rest
    assert bell.scan("people") == []


def test_until_must_be_a_time_in_the_future(bell):
    for until in ("2020-01-01T00:00:00Z", "tomorrow", 5):
        assert bell.put(f"{MUTES}/p", {"until": until}).json["detail"].startswith("until:")
    assert mute(bell, until="9999-12-31T23:59:59-10:00")["until"] == "9999-12-31T23:59:59Z"


def test_past_the_limit_a_new_mute_is_refused_until_one_is_lifted_or_expires(bell, monkeypatch):
    monkeypatch.setattr(usecase, "MOST_MUTES", 3)
    mute(bell, "a", query="?tenant=acme")
    mute(bell, "b")
    mute(bell, "c")
    refused = bell.put(f"{MUTES}/d")
    assert (refused.status, refused.json["code"], listed(bell)) == (422, "too_many_mutes", ["b", "c"])
    mute(bell, "b", until=rfc3339(bell.now + 5))  # changing one adds none
    bell.delete(f"{MUTES}/c")
    mute(bell, "d")
    bell.advance(5)
    mute(bell, "e")
    assert (bell.put(f"{MUTES}/b").status, listed(bell)) == (422, ["d", "e"])


def test_the_list_and_the_export_page_through_all_and_erasure_removes_them(bell, monkeypatch):
    monkeypatch.setattr(usecase, "_EXPORTED_A_PAGE", 2)
    for key in "abcd":
        mute(bell, key)
    mute(bell, "e", query="?tenant=acme")
    assert [len(page["items"]) for page in bell.pages(f"{MUTES}?limit=2")] == [2, 2]
    exported = [each["key"] for each in bell.listed("/v1/users/1/export", "mutes")]
    assert sorted(exported) == list("abcde")
    cursor = bell.get(f"{MUTES}?limit=1").json["next"]
    assert bell.get(f"{MUTES}?tenant=acme&cursor={cursor}").status == 422

    bell.delete("/v1/users/1")
    assert listed(bell) == []
    mute(bell, "new")
    bell.advance(HOUR)
    assert listed(bell) == ["new"]
    assert sum(item["pk"]["S"] == keys.mutes("1").partition for item in bell.scan("state")) == 1
