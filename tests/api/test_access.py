import json
import re

import pytest

from bellpull.api.openapi import api_routes
from bellpull.domain.terms import SCOPES
from bellpull.secrets import KEPT_FOR
from bellpull.tokens import Grant, Tokens, Unsubscribe, UserGrant
from tests.support.starter import ORDER

GUARDED = [route for route in api_routes() if route.path.startswith("/v1/")]
ORIGIN = {"Origin": "https://app.example.com"}


def path_of(route, user="1"):
    return re.sub(r"{\w+}", "x", route.path.replace("{user_id}", user))


def key_with(bell, *scopes):
    secret = "bpk_" + "-".join(scopes)
    bell.wiring.store.api_keys.add(secret, "test", scopes)
    return secret


def token_for(bell, user, **body):
    return bell.post(f"/v1/users/{user}/token", body or None).json["token"]


def test_every_route_asks_for_a_key_before_it_reads_the_request(bell):
    for route in GUARDED:
        for key in (None, "bpk_wrong", "bpu_wrong", "é"):
            reply = bell.request(route.method, path_of(route), key=key, body="{")
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert bell.get("/health", key=None).status == bell.get("/openapi.json", key=None).status == 200


@pytest.mark.parametrize("scope", SCOPES)
def test_a_key_reaches_only_the_routes_of_its_scope(bell, scope):
    key = key_with(bell, scope)
    for route in GUARDED:
        reply = bell.request(route.method, path_of(route), key=key, body="{")
        assert (reply.status == 403) == (scope not in (*route.access.scopes, "admin")), route.path


def test_the_read_scope_changes_nothing_and_the_send_scope_reads_nothing():
    assert [r.path for r in GUARDED if "read" in r.access.scopes and r.method != "GET"] == [
        "/v1/notifications/preview"
    ]
    assert [r.path for r in GUARDED if "send" in r.access.scopes and r.method != "POST"] == []


def test_a_send_key_cannot_broadcast_even_in_a_batch(bell):
    key = key_with(bell, "send")
    audiences = [
        {"user_ids": list(range(100))},
        {"user_ids": list(range(101))},
        {"topic": "t"},
        {"everyone": True},
    ]
    bodies = [ORDER | audience for audience in audiences]
    assert [bell.post("/v1/notifications", body, key=key).status for body in bodies] == [202, 403, 403, 403]
    assert bell.post("/v1/notifications/batch", {"notifications": bodies}, key=key).json["rejected"] == 3
    assert bell.post("/v1/notifications", bodies[2], key=key_with(bell, "broadcast")).status == 202


def test_a_send_key_learns_nothing_of_a_person_by_cancelling(bell):
    bell.user(1, email="ada@example.com")
    path = f"/v1/notifications/{bell.send(**ORDER, user_id=1)}/cancel"
    bell.settle()
    reply = bell.post(path, key=key_with(bell, "send"))
    assert (reply.json["status"], "ada@example.com" in reply.text) == ("cancelled", False)
    assert "ada@example.com" in bell.post(path).text


def test_a_revoked_key_stops_working_within_a_minute(bell):
    key = key_with(bell, "read")
    assert bell.get("/v1/categories", key=key).status == 200
    bell.wiring.store.api_keys.revoke(bell.wiring.store.api_keys.find(key).id)
    bell.advance(60)
    assert bell.get("/v1/categories", key=key).status == 401


def test_only_what_api_gateway_verified_is_trusted_under_iam(bell):
    def status(path, **context):
        event = {"rawPath": path, "headers": {}, "requestContext": {"http": {"method": "GET"}, **context}}
        return bell.invoke("api", event)["statusCode"]

    signed = {"iam": {"userArn": "arn:aws:iam::111122223333:role/orders"}}
    assert status("/iam/v1/categories", authorizer=signed) == 200
    assert status("/iam/v1/categories") == status("/iam/v1/categories", authorizer={"iam": None}) == 404
    assert status("/v1/categories", authorizer=signed) == 401


def test_a_user_token_reaches_only_its_own_inbox_devices_preferences_and_opens(bell):
    token = token_for(bell, 1)
    bell.user(2)
    for route in GUARDED:
        own, other, nobody = (bell.request(route.method, path_of(route, user), key=token) for user in "123")
        assert (own.status != 403) == bool(re.search("/(mutes|inbox|devices|preferences|opened)", route.path))
        if "{user_id}" in route.path:
            assert (other.status, other.text) == (403, nobody.text)


def test_a_user_token_cannot_tell_another_users_notification_from_none(bell):
    mine, theirs = (bell.send(**ORDER, user_id=user) for user in (1, 2))
    bell.settle()

    def opened(notification, **body):
        body["channel"] = "inbox"
        return bell.post(f"/v1/notifications/{notification}/opened", body, key=token_for(bell, 1))

    assert opened(mine).status == opened(mine, user_id=1).status == 200
    assert opened(theirs, user_id=2).status == 403
    assert (opened(theirs).status, opened(theirs).text) == (404, opened("ntf_" + "0" * 26).text)


def test_a_user_token_expires(bell):
    token = token_for(bell, 1, expires_in="10m")
    bell.advance(599)
    assert bell.get("/v1/users/1/inbox", key=token).status == 200
    bell.advance(1)
    assert bell.get("/v1/users/1/inbox", key=token).status == 401
    assert "30 days" in bell.post("/v1/users/1/token", {"expires_in": "31d"}).json["detail"]


def test_a_token_from_before_an_erasure_neither_revives_nor_reads(bell):
    token = token_for(bell, bell.user(1))
    bell.delete("/v1/users/1")
    assert bell.put("/v1/users/1/preferences", {}, key=token).status == 401
    assert bell.get("/v1/users/1").status == 404
    bell.user(1)
    own = [route for route in GUARDED if route.access.user_token]
    assert {bell.request(r.method, path_of(r), key=token).status for r in own} == {401}
    assert bell.get("/v1/users/1/inbox", key=token_for(bell, 1)).status == 200


def test_the_badge_is_two_calls_with_a_key_or_a_token(bell):
    bell.send(**ORDER, user_id=bell.user(1))
    bell.settle()
    for caller in ({}, {"key": token_for(bell, 1)}):
        bell.aws_calls.clear()
        assert bell.get("/v1/users/1/inbox/unread", **caller).json == {"count": 1, "label": "1"}
        assert len(bell.aws_calls) == 2


class Rotating:
    """Secrets as a warm container has them: the new lines are seen only by asking for fresh ones."""

    def __init__(self, kept, fresh=None):
        self.kept, self.fresh = kept, fresh or kept

    def lines(self, secret, max_age):
        return self.kept if max_age == KEPT_FOR else self.fresh


def test_the_kinds_of_token_cannot_stand_in_for_each_other():
    tokens = Tokens(Rotating(["one"]), "https://n.example")
    made = [
        tokens.unsubscribe_url("a/é", "campaign", "email", 7).removeprefix("https://n.example/unsubscribe/"),
        tokens.preferences_url("a/é", 7).removeprefix("https://n.example/preferences/"),
        tokens.user_token("a/é", 7, 100),
    ]
    readers = [
        tokens.read_unsubscribe,
        tokens.read_preferences,
        lambda token: tokens.read_user_token(token, 0),
    ]
    assert [[read(token) for read in readers] for token in made] == [
        [Unsubscribe("a/é", 7, "campaign", "email"), None, None],
        [None, Grant("a/é", 7), None],
        [None, None, UserGrant("a/é", 7, 100)],
    ]
    assert {read(bad) for read in readers for bad in ("", ".", "\ud800", *("x" + t for t in made))} == {None}


def test_tokens_survive_a_rotation_until_their_key_is_removed():
    old, new = (Tokens(Rotating(keys), "").user_token("1", 7, 100) for keys in (["one"], ["one", "two"]))
    assert Tokens(Rotating(["one", "two"]), "").read_user_token(old, 0)
    assert Tokens(Rotating(["one"], ["one", "two"]), "").read_user_token(new, 0)
    assert Tokens(Rotating(["two"]), "").read_user_token(old, 0) is None


def test_a_listed_origin_passes_the_preflight_and_can_read_errors(bell):
    asks = ORIGIN | {"Access-Control-Request-Method": "PATCH"}
    preflight = bell.request("OPTIONS", "/v1/users/1/preferences", headers=asks, key=None)
    assert preflight.status == 204
    assert "PATCH" in preflight.headers["Access-Control-Allow-Methods"]
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    for path, key in [
        ("/v1/users/1/inbox", token_for(bell, 1)),
        ("/v1/users/1/inbox", None),
        ("/v1/no", None),
    ]:
        headers = bell.get(path, headers=ORIGIN, key=key).headers
        assert (headers["Access-Control-Allow-Origin"], headers["Vary"]) == (ORIGIN["Origin"], "Origin")


@pytest.mark.parametrize("origin", ["https://app.example.com.example.org", "http://app.example.com", "null"])
def test_other_origins_get_no_cors_headers(bell, origin):
    for method in ("OPTIONS", "GET"):
        reply = bell.request(method, "/v1/users/1/inbox", headers={"Origin": origin})
        assert "access-control" not in json.dumps(dict(reply.headers)).lower()


def test_an_unknown_route_is_404_and_a_wrong_method_405(bell):
    assert {bell.get(path).json["code"] for path in ("/v2", "/v1/users/1/x", "/v1/")} == {"unknown_route"}
    reply = bell.post("/v1/users/1/preferences")
    assert (reply.json["status"], reply.headers["Allow"]) == (405, "GET, PATCH, PUT")
