"""`tenant` and `about` on a send, and a token for one tenant."""

import hashlib

import pytest
from itsdangerous import URLSafeSerializer

from bellpull import topology
from tests.support.starter import ORDER


def test_a_notification_and_its_deliveries_show_their_tenant(bell):
    bell.user("ada", email="ada@example.com")
    sent = bell.send(**ORDER, user_id="ada", tenant=7, about=["order:1", 2, "order:1"])
    bell.settle()
    report = bell.get(f"/v1/notifications/{sent}").json
    assert (report["tenant"], report["about"]) == ("7", ["order:1", "2"])
    assert {each["tenant"] for each in report["deliveries"]} == {"7"}


def test_each_tenant_has_its_own_idempotency_keys(bell):
    sent = [
        bell.send(**ORDER, user_id="ada", tenant=each, idempotency_key="k") for each in ("a", "b", None, "a")
    ]
    assert len(set(sent)) == 3
    assert sent[0] == sent[3]


def test_bad_tenants_and_keys_are_refused_by_name(bell):
    for field, body in [
        ("tenant", {"tenant": "acme", "everyone": True, "user_id": None}),
        *(("tenant", {"tenant": each}) for each in ("", "a/b", "a%41", "..", True)),
        *(("about", {"about": each}) for each in (list("abcdef"), ["a?b"], "order:1")),
    ]:
        reply = bell.post("/v1/notifications", {**ORDER, "user_id": "ada", **body})
        assert (reply.status, reply.json["detail"][: len(field)]) == (422, field)


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_tenants_token_cannot_touch_devices(bell, method):
    token = bell.post("/v1/users/ada/token", {"tenant": "acme"}).json["token"]
    assert bell.request(method, "/v1/users/ada/devices", key=token).status == 403


def test_the_last_release_would_not_take_a_tenants_token_for_a_general_one(bell):
    keys = bell.wiring.secrets.lines(topology.SIGNING_SECRET)
    as_it_read_them = URLSafeSerializer(keys, salt="user", signer_kwargs={"digest_method": hashlib.sha256})
    tokens = [bell.post("/v1/users/ada/token", body).json["token"] for body in ({}, {"tenant": "acme"})]
    assert [as_it_read_them.loads_unsafe(each.removeprefix("bpu_"))[0] for each in tokens] == [True, False]


def test_a_route_that_would_ignore_a_tenant_in_the_query_refuses_it(bell):
    send = {**ORDER, "user_id": "ada"}
    for path, body in [
        ("users/ada/token", {}),  # it would give a general token
        ("notifications", send),
        ("notifications/preview", send),
        ("notifications/batch", {"notifications": [send]}),
        ("topics/news/subscribers", {"user_ids": ["ada"]}),
    ]:
        reply = bell.post(f"/v1/{path}?tenant=acme", body)
        assert (reply.status, reply.json.get("detail", "")[:7]) == (422, "tenant:"), path
