"""An installed Bellpull runs the local service outside the checkout."""

import json
import subprocess

import pytest
import urllib3

from bellpull.paths import BUNDLE


@pytest.fixture(scope="session")
def from_git(install):
    """What is committed."""
    return install(f"git+{BUNDLE.as_uri()}")


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_one_request_becomes_a_push_and_an_email(request, tmp_path, source):
    command = [request.getfixturevalue(source) / "bellpull", "dev", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as service:
        try:
            started = json.loads(service.stdout.readline())

            def call(method, path, body=None):
                headers = {"Authorization": f"Bearer {started['key']}", "Idempotency-Key": "orders-8812"}
                return urllib3.request(method, started["url"] + path, json=body, headers=headers, timeout=30)

            order = {
                "user_id": 4821,
                "category": "order_shipped",
                "template": "order_shipped_v3",
                "data": {"order_id": 8812, "carrier": "UPS"},
            }
            replies = [call("POST", "/v1/notifications", order) for _ in range(2)]
            call("POST", "/_dev/settle")
            outbox = call("GET", "/_dev/outbox").json()["items"]
            status = call("GET", f"/v1/notifications/{replies[0].json()['notification_id']}").json()
        finally:
            service.terminate()
    assert not started["project"].startswith(str(BUNDLE))
    assert [(reply.status, reply.data) for reply in replies] == [(202, replies[0].data)] * 2
    assert {item["channel"] for item in outbox} == {"push", "email"}
    assert all("8812" in item.get("subject", item.get("title")) for item in outbox)
    assert {each["channel"] for each in status["deliveries"]} >= {"push", "email"}
