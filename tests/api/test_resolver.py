"""What the adapter and the middleware keep true where Powertools' defaults differ."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.api.adapter import decode_segment, encoded_path
from bellpull.api.openapi import api_routes
from bellpull.api.request import ApiRequest
from tests.support.starter import ORDER

ODD_IDS = ["a b@c+d:e", "100% %4 %zz", "#1 \"x\" 'y' <z> \\ `", "jürgen 山田 🙂"]


def encoded(value):
    return quote(value, safe="")


@pytest.mark.parametrize("odd", ODD_IDS)
def test_every_route_with_an_id_in_its_path_takes_any_text(bell, odd):
    ids = {"user_id": odd, "topic": f"news/{odd}", "address": "o'b+c/d%41#1@example.com"}
    called = set()

    def call(method, route, body=None, status=200):
        called.add((method, route))
        reply = bell.request(method, re.sub(r"{(\w+)}", lambda name: encoded(ids[name[1]]), route), body)
        assert reply.status == status, (method, route, reply.text)
        return reply.json

    user, subscribers = "/v1/users/{user_id}", "/v1/topics/{topic}/subscribers"
    for method in ("PUT", "PATCH", "GET"):
        assert call(method, user)["user_id"] == odd
        call(method, user + "/preferences")
        ids["tenant_id"] = odd
        assert call(method, "/v1/tenants/{tenant_id}")["id"] == odd
    call("GET", user + "/preferences/effective")
    call("PATCH", user, {"webhook": {"url": "https://example.com/hook", "format": "json"}})
    call("POST", user + "/webhook/secret")
    for method in ("DELETE", "PUT"):
        call(method, "/v1/tenants/{tenant_id}/users/{user_id}", status=204)
    call("DELETE", "/v1/tenants/{tenant_id}", status=204)
    device = call("POST", user + "/devices", {"platform": "fcm", "push_token": "t" * 40}, 201)
    assert call("GET", user + "/devices")["items"] == [device]
    ids["device_id"] = device["id"]
    call("DELETE", user + "/devices/{device_id}", status=204)

    ids["key"] = odd
    assert call("PUT", user + "/mutes/{key}")["key"] == odd
    assert [each["key"] for each in call("GET", user + "/mutes")["items"]] == [odd]
    call("DELETE", user + "/mutes/{key}", status=204)
    assert call("GET", user + "/mutes")["items"] == []

    assert call("POST", subscribers, {"user_ids": [odd]})["topic"] == ids["topic"]
    assert call("GET", subscribers)["items"] == [{"user_id": odd}]
    call("DELETE", subscribers + "/{user_id}", status=204)
    assert call("GET", subscribers)["items"] == []

    bell.send(**ORDER, user_id=odd)
    bell.settle()
    assert {each["user_id"] for each in call("GET", user + "/deliveries")["items"]} == {odd}
    assert call("GET", user + "/inbox/unread")["count"] == 1
    ids["item_id"] = call("GET", user + "/inbox")["items"][0]["id"]
    assert call("POST", user + "/inbox/{item_id}/read")["read"]
    for action in ("unread", "archive", "unarchive"):
        assert call("POST", user + "/inbox/{item_id}/" + action)["id"] == ids["item_id"]
    call("POST", user + "/inbox/read-all")
    call("GET", user + "/inbox/live")
    token = call("POST", user + "/token")["token"]
    assert len(bell.get(f"/v1/users/{encoded(odd)}/inbox", key=token).json["items"]) == 1
    assert call("GET", user + "/export")["profile"]["user_id"] == odd
    call("DELETE", user, status=204)
    call("GET", user, status=404)

    for method in ("PUT", "GET"):
        assert call(method, "/v1/suppressions/{address}")["address"] == ids["address"]
    call("DELETE", "/v1/suppressions/{address}", status=204)

    bell.send(**ORDER, to={"email": ids["address"]})
    bell.settle()
    recipient = call("GET", "/v1/recipients/{address}")["user_id"]
    assert {each["user_id"] for each in call("GET", "/v1/recipients/{address}/deliveries")["items"]} == {
        recipient
    }
    assert call("GET", "/v1/recipients/{address}/export")["user_id"] == recipient
    call("DELETE", "/v1/recipients/{address}", status=204)

    # No notification or category has such an id, so these must reach their route and be refused by it.
    ids |= {"notification_id": odd, "category": odd, "release_id": odd}
    for method, action in (("GET", ""), ("GET", "/changes"), ("POST", "/activate")):
        assert call(method, "/v1/releases/{release_id}" + action, status=404)["code"] == "unknown_release"
    notification = "/v1/notifications/{notification_id}"
    for method, action, body in [
        ("GET", "", None),
        ("GET", "/failures", None),
        ("POST", "/cancel", None),
        ("POST", "/rollout", {"percent": 5}),
        ("POST", "/opened", {"user_id": 1, "channel": "inbox"}),
    ]:
        assert call(method, notification + action, body, 404)["code"].endswith("_not_found")
    for action in ("pause", "resume"):
        assert call("POST", "/v1/categories/{category}/" + action, status=404)["code"] == "unknown_category"
    assert called == {(route.method, route.path) for route in api_routes() if "{" in route.path}


@settings(max_examples=200)
@given(st.text(min_size=1))
def test_any_topic_becomes_one_path_segment_and_comes_back_unchanged(topic):
    event = {"rawPath": f"/v1/topics/{topic}/subscribers", "requestContext": {"http": {"method": "GET"}}}
    found = re.fullmatch(
        r"/v1/topics/([\w%.~-]+)/subscribers", encoded_path(ApiRequest(None, event)), re.ASCII
    )
    assert decode_segment(found[1]) == topic


def test_an_empty_query_value_is_ignored_and_an_unknown_name_is_refused(bell):
    assert bell.get("/v1/broadcasts?limit=&cursor=").status == 200
    assert bell.get("/v1/broadcasts?limt=5").json["detail"] == "limt: is not a field. Use: cursor, limit."
    assert bell.get("/v1/broadcasts?limit=0").json["detail"].startswith("limit: must be greater than")


def test_a_query_value_keeps_its_commas(bell):
    """Powertools splits each value at its commas, which must not turn one tenant into another."""
    bell.put("/v1/users/1/mutes/order:1?tenant=acme,eu", {})
    mutes = {name: bell.get(f"/v1/users/1/mutes?tenant={name}").json["items"] for name in ("acme", "acme,eu")}
    assert (len(mutes["acme"]), len(mutes["acme,eu"])) == (0, 1)
    for tenant in ("acme", "acme,eu", "globex"):
        bell.put(f"/v1/tenants/{tenant}", {})
    assert [each["id"] for each in bell.get("/v1/tenants?cursor=acme,eu").json["items"]] == ["globex"]


@pytest.mark.parametrize("body", ["null", "[]", '"text"'])
def test_a_body_that_is_not_an_object_is_refused_even_where_none_is_needed(bell, body):
    assert bell.put("/v1/users/1", body=body).json["detail"] == "body: must be a JSON object."


def test_head_answers_as_get_does_without_a_body(bell):
    head, get = bell.request("HEAD", "/v1/categories"), bell.get("/v1/categories")
    assert (head.status, head.headers, head.body) == (200, get.headers, b"")


def test_requests_on_several_threads_each_get_their_own_reply(bell):
    def write(number):
        origin = {"Origin": "https://app.example.com"} if number % 2 else {}
        reply = bell.put(f"/v1/users/{number}", {"name": f"n{number}"}, origin)
        return reply.json["user_id"], reply.json["name"], "Access-Control-Allow-Origin" in reply.headers

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write, range(24))) == [(str(n), f"n{n}", bool(n % 2)) for n in range(24)]


def test_a_repeat_that_overtakes_the_first_request_makes_one_notification(bell):
    """The resolver takes one request at a time, so this race has to be staged from inside the first."""
    bell.user(1, email="ada@example.com")
    replies = []

    def send():
        replies.append(bell.post("/v1/notifications", ORDER | {"user_id": 1}, {"Idempotency-Key": "k"}))

    def overtake(call):
        if call.operation == "PutItem":
            remove_hook()
            send()

    remove_hook = bell.before_call(overtake)
    send()
    bell.settle()
    assert [(reply.status, reply.text) for reply in replies] == [(202, replies[0].text)] * 2
    assert len(bell.outbox("email")) == 1
