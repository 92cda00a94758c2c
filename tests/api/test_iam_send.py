"""Requests that API Gateway verified on the route /iam-send/ may send, and do nothing else."""

import json
import re

import pytest

from bellpull.api.openapi import api_routes
from bellpull.topology import IAM_ROUTE, IAM_SEND_ROUTE
from tests.support.starter import ORDER

SIGNED = {"iam": {"userArn": "arn:aws:iam::111122223333:role/orders"}}


def call(bell, method, path, body=None, route=IAM_SEND_ROUTE, authorizer=SIGNED, headers=None):
    context = {"http": {"method": method}, "authorizer": authorizer}
    event = {"routeKey": route, "rawPath": path, "requestContext": context, "headers": headers or {}}
    return bell.invoke("api", event | {"body": json.dumps(body or {})})


def status(*arguments, **options):
    return call(*arguments, **options)["statusCode"]


def test_it_sends(bell):
    bell.user(1, email="one@example.com")
    assert status(bell, "POST", "/iam-send/v1/notifications", ORDER | {"user_id": 1}) == 202
    bell.settle()
    assert len(bell.outbox("email")) == 1


def test_it_is_refused_wherever_a_key_with_the_send_scope_is(bell):
    bell.wiring.store.api_keys.add("bpk_send", "test", ("send",))
    refused = set()
    for route in (each for each in api_routes() if each.path.startswith("/v1/")):
        path = re.sub(r"{\w+}", "x", route.path)
        with_key = bell.request(route.method, path, {}, key="bpk_send").status
        assert status(bell, route.method, f"/iam-send{path}") == with_key, path
        if with_key == 403:
            refused.add((route.method, path))
    assert refused >= {("GET", "/v1/users/x"), ("DELETE", "/v1/users/x"), ("GET", "/v1/notifications/x")}


@pytest.mark.parametrize("audience", [{"everyone": True}, {"topic": "news"}])
def test_it_cannot_broadcast_alone_or_in_a_batch(bell, audience):
    assert status(bell, "POST", "/iam-send/v1/notifications", ORDER | audience) == 403
    batch = call(bell, "POST", "/iam-send/v1/notifications/batch", {"notifications": [ORDER | audience]})
    assert json.loads(batch["body"])["items"][0]["error"]["code"] == "forbidden"
    assert status(bell, "POST", "/iam/v1/notifications", ORDER | audience, route=IAM_ROUTE) == 202


def test_no_path_or_header_raises_its_scope(bell):
    bell.user(1, email="one@example.com")
    for prefix in (
        "/iam-send",
        "/iam-send/iam",
        "/iam-send/../iam",
        "/iam-send/v1/../../iam",
        "/iam-send/v1/%2e%2e/%2e%2e/iam",
        "/iam-send/v1/notifications/../..",
        "/iam-send//iam",
        "//iam",
        "/iam",  # if API Gateway matched the route first, and resolved ".." afterwards
    ):
        for method in ("GET", "DELETE"):
            admin_key = {"authorization": "Bearer bellpull-dev"}
            assert status(bell, method, f"{prefix}/v1/users/1", headers=admin_key) in (403, 404), prefix
    assert bell.get("/v1/users/1").status == 200


def test_without_a_verified_signature_the_route_does_not_exist(bell):
    body = ORDER | {"user_id": 1}
    assert status(bell, "POST", "/iam-send/v1/notifications", body, route="$default", authorizer=None) == 404
