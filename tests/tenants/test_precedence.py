"""Which preference decides, in the pipeline, in a preview and in the effective preferences."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.domain.people.choice import Choice
from bellpull.explanations import explain
from bellpull.tokens import Unsubscribe
from bellpull.usecases.preferences.unsubscribes import resubscribe, unsubscribe
from tests.support.harness import URL
from tests.support.plain import note, outcomes, person, plain, texts

PREFERENCES = "/v1/users/1/preferences"


def choice(**fields):
    return {"categories": {"note": {"email": fields}}}


ON, OFF = choice(enabled=True), choice(enabled=False)
CHANNEL_ON, CHANNEL_OFF = {"channels": {"email": True}}, {"channels": {"email": False}}


def in_force(bell, tenant=None, user=1, category="note"):
    reply = bell.get(f"/v1/users/{user}/preferences/effective" + (f"?tenant={tenant}" if tenant else ""))
    found = next(each for each in reply.json["items"] if each["category"] == category)["channels"]["email"]
    return found["enabled"], found["decided_by"]


def link(bell, tenant):
    return Unsubscribe("1", bell.service.clock.stamp(), "note", "email", tenant=tenant)


@pytest.mark.parametrize(
    ("rules", "cases"),
    [
        (
            "",
            [  # in the tenant, in general, the tenant's default
                (ON, CHANNEL_OFF, ON, False, "channel_off"),
                (ON, OFF, OFF, True, "tenant_choice"),
                (OFF, ON, ON, False, "tenant_choice"),
                (ON | CHANNEL_OFF, ON, {}, False, "tenant_choice"),
                ({}, ON, OFF | CHANNEL_OFF, True, "general_choice"),
                (CHANNEL_ON, OFF, ON, False, "general_choice"),
                ({}, {}, OFF, False, "tenant_default"),
                ({}, {}, CHANNEL_OFF, False, "tenant_default"),
                (CHANNEL_ON, {}, CHANNEL_OFF, True, "tenant_choice"),
                ({}, {}, {}, True, "category_default"),
            ],
        ),
        (
            "opt_in = true",
            [(CHANNEL_ON, {}, ON, False, "category_default"), (ON, {}, {}, True, "tenant_choice")],
        ),
    ],
)
def test_the_first_level_that_says_anything_decides_and_is_named(start, rules, cases):
    bell = plain(start, "email", rules)
    sentences = {}
    for number, (in_tenant, general, default, enabled, level) in enumerate(cases, 1):
        tenant = f"t{number}"
        person(bell, number, general)
        bell.put(f"/v1/users/{number}/preferences?tenant={tenant}", in_tenant)
        bell.put(f"/v1/tenants/{tenant}", {"preferences": default})
        assert in_force(bell, tenant, number) == (enabled, level)
        body = {"user_id": number, "tenant": tenant, "category": "note", "data": {"text": "hi"}}
        (planned,) = bell.post("/v1/notifications/preview", body).json["deliveries"]
        sent = bell.send(**body)
        bell.settle()
        (row,) = bell.deliveries(sent)
        assert row["status"] == ("delivered" if enabled else "suppressed")
        recorded = None if (enabled, level) == (True, "category_default") else level
        assert (planned["decided_by"], row["decided_by"]) == (recorded, recorded)
        sentences[enabled, level] = explain(row)
    assert len(set(sentences.values())) == len(sentences)


def test_no_level_stops_a_security_message(start):
    bell = plain(start, "email")
    person(bell)
    bell.put(PREFERENCES + "?tenant=acme", CHANNEL_OFF)
    bell.put("/v1/tenants/acme", {"preferences": CHANNEL_OFF})
    sent = note(bell, category="code", tenant="acme")
    bell.settle()
    assert outcomes(bell, sent) == {"email": "delivered"}
    assert in_force(bell, "acme", category="code") == (True, "required")


def test_an_unsubscribe_from_general_mail_holds_until_a_general_enabled_true(start):
    bell = plain(start, "email", kind="social")
    person(bell)
    bell.put(PREFERENCES + "?tenant=acme", ON)
    url = bell.wiring.tokens.unsubscribe_url("1", "note", "email", bell.service.clock.stamp())
    assert bell.post(url.removeprefix(URL), key=None).status == 200
    for method, body in [("PUT", bell.get(PREFERENCES).json), ("PUT", {}), ("PATCH", choice(enabled=None))]:
        assert bell.request(method, PREFERENCES, body).json["categories"] == OFF["categories"]
        assert in_force(bell, "acme") == (False, "unsubscribed_everywhere")
    bell.patch(PREFERENCES, ON)
    assert in_force(bell, "acme") == (True, "tenant_choice")


def test_an_opt_out_of_unknown_origin_holds_everywhere_and_a_put_still_clears_it(start):
    bell = plain(start, "email")
    bell.post("/v1/users/batch", {"users": [{"user_id": 1, "preferences": OFF}], "keep_opt_outs": True})
    assert bell.wiring.store.people.get("1").choice("note", "email") == Choice(False)  # as 0.1.0 stored it
    bell.put(PREFERENCES + "?tenant=acme", ON)
    bell.put(PREFERENCES, OFF)
    assert in_force(bell, "acme") == (False, "unsubscribed_everywhere")
    bell.put(PREFERENCES, {})
    assert [in_force(bell, each) for each in ("acme", None)] == [
        (True, "tenant_choice"),
        (True, "category_default"),
    ]


@pytest.mark.parametrize(("kind", "elsewhere"), [("social", True), ("marketing", False)])
def test_unsubscribing_holds_in_the_links_tenant_or_for_marketing_everywhere(start, kind, elsewhere):
    bell = plain(start, "email", kind=kind)
    person(bell)
    unsubscribe(bell.wiring, link(bell, "acme"))
    resubscribe(bell.wiring, link(bell, "beta"))
    assert [in_force(bell, each)[0] for each in ("acme", "beta", None)] == [False, elsewhere, elsewhere]
    resubscribe(bell.wiring, link(bell, "acme"))
    assert [in_force(bell, each)[0] for each in ("acme", "beta", None)] == [True, True, True]


@settings(max_examples=150)
@given(
    st.sampled_from([None, True, False]),
    st.lists(st.tuples(st.booleans(), st.sampled_from([None, "a", "b", "c"])), max_size=8),
)
def test_a_tenants_link_undoes_only_the_unsubscribes_made_through_it(setting, steps):
    stored, standing = Choice(), set()
    stored.set_in_general(setting)
    for unsubscribes, tenant in steps:
        if unsubscribes:
            stored.unsubscribe_everywhere(tenant)
            standing.add(tenant)
        elif tenant:
            stored.undo_unsubscribe(tenant)
            standing.discard(tenant)
        assert (stored.holds_everywhere, stored.enabled) == (bool(standing), False if standing else setting)


def test_a_digest_setting_follows_the_same_order_and_moves_an_open_digest(start):
    bell = plain(start, "email")
    person(bell)
    bell.put("/v1/tenants/acme", {"preferences": choice(digest="daily")})
    note(bell, "waits", tenant="acme")
    note(bell, "goes", tenant="beta")
    bell.advance(60)
    assert texts(bell) == ["goes"]
    bell.patch(PREFERENCES + "?tenant=acme", choice(digest="none"))
    bell.advance(60)
    assert texts(bell) == ["goes", "waits"]
