"""Bellpull and its client install and work outside the checkout."""

import json

import pytest
import urllib3

from bellpull.paths import BUNDLE
from rehearsal.commands import UV, local_service, run

CLIENT = BUNDLE / "clients" / "python"


@pytest.fixture(scope="session")
def from_git(install):
    """What is committed."""
    return install(f"git+{BUNDLE.as_uri()}")


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_one_request_becomes_a_push_and_an_email(request, tmp_path, source):
    with local_service(request.getfixturevalue(source), tmp_path) as started:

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
    assert not started["project"].startswith(str(BUNDLE))
    assert [(reply.status, reply.data) for reply in replies] == [(202, replies[0].data)] * 2
    assert {item["channel"] for item in outbox} == {"push", "email"}
    assert all("8812" in item.get("subject", item.get("title")) for item in outbox)
    assert {each["channel"] for each in status["deliveries"]} >= {"push", "email"}


SEND = """
import sys
from {package} import Client
bell = Client(*sys.argv[1:])
print(bell.send(user_id=4821, category="order_shipped", data=dict(order_id=8812, carrier="UPS"))["status"])
"""


@pytest.fixture(scope="module")
def send(from_wheel, tmp_path_factory):
    """Sends a notification to a local service, with the client of the given environment."""
    folder = tmp_path_factory.mktemp("elsewhere")
    with local_service(from_wheel, folder) as started:

        def send(scripts, package, before=""):
            code = before + SEND.format(package=package)
            return run(scripts / "python", "-c", code, started["url"], started["key"], cwd=folder).strip()

        yield send


def pip(scripts, *arguments):
    return run(UV, "pip", *arguments, "--python", scripts / "python", cwd=scripts)


@pytest.mark.parametrize(
    "source", [CLIENT, f"git+{BUNDLE.as_uri()}#subdirectory=clients/python"], ids=["folder", "git"]
)
def test_the_client_alone_needs_only_urllib3_and_sends(install, send, source):
    scripts = install(source)
    installed = json.loads(pip(scripts, "list", "--format", "json"))
    assert {each["name"] for each in installed} == {"bellpull-client", "urllib3"}
    assert list(scripts.parent.glob("lib/*/site-packages/bellpull_client/py.typed"))
    assert send(scripts, "bellpull_client") == "queued"


def test_the_product_has_the_client_under_both_names(from_wheel, send):
    assert send(from_wheel, "bellpull") == send(from_wheel, "bellpull_client") == "queued"
    # As after `pip install --target`, where no .pth file is read.
    without_pth = "import sys; sys.path = [each for each in sys.path if '_bundle' not in each]"
    assert send(from_wheel, "bellpull", before=without_pth) == "queued"


@pytest.mark.parametrize("removed", ["bellpull", "bellpull-client"])
def test_with_both_installed_either_can_be_uninstalled(install, send, removed):
    scripts = install(CLIENT)
    pip(scripts, "install", "--no-deps", BUNDLE)
    same = "import bellpull, bellpull_client; assert bellpull.ApiError is bellpull_client.ApiError"
    assert send(scripts, "bellpull", before=same) == "queued"
    pip(scripts, "uninstall", removed)
    assert send(scripts, "bellpull_client") == "queued"
