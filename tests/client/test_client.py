import json
import pickle
import re
import socket
import subprocess
import sys
import tomllib
from datetime import UTC, datetime
from decimal import Decimal

import pytest

import bellpull
import bellpull_client
from bellpull.paths import BUNDLE
from bellpull.schemas import release_replies, replies
from bellpull.schemas.people import PreferencesRequest, UserEntry
from bellpull.schemas.sending import NotificationRequest
from bellpull.store.dynamodb import statements
from bellpull.topology import CALLBACK_PATH
from bellpull_client import ApiError, Client, Unreachable, attachment, schemas
from bellpull_client.transport import EntryResult
from clients import generate_python_schemas
from tests.resilience.faults import disturb_statement, error
from tests.support.browsers import Browser
from tests.support.front import LOSE_REPLY
from tests.support.starter import ORDER

BUSY = {"code": "unavailable", "detail": "Busy."}


@pytest.fixture
def waits():
    return []


@pytest.fixture
def client(front, waits):
    with Client(front.url, "bellpull-dev", sleep=waits.append) as client:
        yield client


def fits(reply, shape):
    return shape.__required_keys__ <= reply.keys() <= shape.__annotations__.keys()


def test_importing_the_client_loads_nothing_of_the_service():
    code = "import sys, bellpull; assert 'urllib3' not in sys.modules; bellpull.Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "urllib3" in loaded.split()
    assert {"botocore", "pydantic", "typer", "jinja2"}.isdisjoint(loaded.split())


def test_the_product_exports_the_same_classes_at_the_same_version():
    assert all(getattr(bellpull, name) is getattr(bellpull_client, name) for name in bellpull.__all__)
    product, client = (
        tomllib.loads((BUNDLE / folder / "pyproject.toml").read_text())["project"]
        for folder in (".", "clients/python")
    )
    assert client["version"] == product["version"]
    assert set(client["dependencies"]) <= set(product["dependencies"])


def test_the_generated_types_are_up_to_date():
    written = generate_python_schemas.TARGET.read_text("utf-8")
    assert written == generate_python_schemas.generate(), "Run: python clients/generate_python_schemas.py"


@pytest.mark.parametrize(
    ("shape", "model"),
    [
        (schemas.NotificationRequest, NotificationRequest),
        (schemas.UserEntry, UserEntry),
        (schemas.PreferencesRequest, PreferencesRequest),
    ],
)
def test_request_types_have_the_fields_that_the_api_takes(shape, model):
    assert shape.__annotations__.keys() == model.model_fields.keys()


def test_every_route_is_covered_and_replies_as_its_type_says(bell, front, client):
    client.health()
    assert client.user("ada") is None
    assert fits(client.put_user("ada", email="ada@example.com"), replies.User)
    assert client.update_user("ada", name="Ada")["email"] == "ada@example.com"
    assert [each["name"] for each in client.find_users(email="ADA@example.com")] == ["Ada"]
    (created,) = client.update_users([{"user_id": 7}])
    assert fits(created, EntryResult) and client.user(7)["user_id"] == "7"
    client.put_preferences("ada", channels={"sms": False})
    assert fits(client.update_preferences("ada", digest_time="08:00"), replies.Preferences)
    assert client.preferences("ada")["channels"] == {"sms": False}
    device = client.add_device("ada", "fcm", "token")
    assert fits(device, replies.Device) and client.devices("ada") == [device]
    assert fits(client.user_token("ada"), replies.UserToken)

    preview = client.preview(user_id="ada", **ORDER)
    assert fits(preview, replies.Preview) and fits(preview["deliveries"][0], replies.PlannedDelivery)
    sent = client.send(user_id="ada", **ORDER)["notification_id"]
    (result,) = client.send_batch([{"user_id": "ada", **ORDER}])
    assert fits(result, EntryResult)
    bell.settle()
    client.opened(sent, "ada", "push")
    assert list(client.failures(sent)) == []
    report = client.status(sent)
    assert fits(report, replies.NotificationReport) and fits(report["deliveries"][0], replies.Delivery)
    assert [each["status"] for each in client.deliveries("ada", channel="push")] == ["sent", "opened"]
    item = next(client.inbox("ada", unread=True))
    assert fits(client.mark_read("ada", item["id"]), replies.InboxItem)
    assert client.live_url("ada").startswith("ws://")
    assert client.archive("ada", item["id"])["archived"]
    assert not client.mark_unread("ada", item["id"])["read"]
    assert [each["id"] for each in client.inbox("ada", archived=True, unread=True)] == [item["id"]]
    client.mark_read("ada", client.unarchive("ada", item["id"])["id"])
    assert client.unread("ada") == {"count": 1, "label": "1"}
    with pytest.raises(ApiError, match="no item with this id"):
        client.mark_all_read("ada", through="gone")
    client.mark_all_read("ada")
    assert list(client.inbox("ada", unread=True)) == []

    assert fits(client.put_tenant("acme", name="Acme"), replies.Tenant)
    assert client.update_tenant("acme", attributes={"plan": "pro"}) == client.tenant("acme")
    assert [each["name"] for each in client.tenants()] == ["Acme"]
    client.update_preferences("ada", tenant="acme", channels={"inbox": False})
    in_force = client.effective_preferences("ada", tenant="acme")
    assert fits(in_force[0], replies.EffectiveCategory)
    assert not any(
        each["channels"]["inbox"]["enabled"]
        for each in in_force
        if "inbox" in each["channels"] and not each["required"]
    )
    client.leave_tenant("acme", "ada")
    client.rejoin_tenant("acme", "ada")
    client.delete_tenant("acme")
    assert client.tenant("acme") is None

    muted = client.mute("ada", "project:7", tenant="acme", until="2028-01-01T00:00:00Z")
    assert fits(muted, replies.Mute) and list(client.mutes("ada", tenant="acme")) == [muted]
    client.unmute("ada", "project:7", tenant="acme")
    assert list(client.mutes("ada", tenant="acme")) == []
    assert fits(client.cancel_about("trial:acme", tenant="acme"), replies.CancelledByKey)

    client.subscribe("repo/a b", ["ada", 7])
    client.unsubscribe("repo/a b", 7)
    assert list(client.subscribers("repo/a b")) == ["ada"]
    assert fits(client.pause("order_shipped"), replies.Category)
    assert [each["name"] for each in client.categories() if each["paused"]] == ["order_shipped"]
    broadcast = client.send(topic="repo/a b", rollout_percent=1, **ORDER)["notification_id"]
    assert client.rollout(broadcast, 50)["rollout_percent"] == 50
    assert client.cancel(broadcast, retract=True)["status"] == "cancelled"
    assert not client.resume("order_shipped", discard=True)["paused"]
    bell.settle()
    (listed,) = client.broadcasts()
    assert fits(listed, replies.NotificationReport)

    assert fits(client.stats("category"), replies.Stats)
    assert fits(client.suppress("a+b@example.com", "asked by phone"), replies.Suppression)
    assert fits(client.suppress_batch(["+12025550123"])[0], EntryResult)
    client.lift_suppression("a+b@example.com")
    assert client.suppression("a+b@example.com") is None
    assert client.suppression("+12025550123")["kind"] == "blocked"
    assert fits(client.export_user("ada"), replies.Export)
    client.remove_device("ada", device["id"])
    assert client.devices("ada") == []
    client.erase_user("ada")
    assert client.user("ada") is None

    bell.service.cloud.s3.public_url = front.url
    front.script += [None, LOSE_REPLY]  # the upload arrives, and its retry gets 412
    file = client.upload(attachment(b"%PDF", "a.pdf"))
    assert [*bell.service.cloud.s3.versions[file["file_id"]].values()] == [b"%PDF"]

    base = client.release()["id"]
    edit = {"comment/v1/en.toml": client.release(base)["files"]["comment/v1/en.toml"] + "# edited\n"}
    assert fits(client.check_draft(base, edit), release_replies.DraftCheck)
    assert fits(client.preview_draft(base, edit, "comment"), release_replies.DraftPreview)
    assert (
        client.status(client.send_draft(base, edit, {"user_id": 7, **ORDER}))["category"] == "order_shipped"
    )
    published = client.publish(base, edit, note="A comment")
    assert fits(published, release_replies.PublishedRelease)
    assert [each["path"] for each in client.release_changes(published["id"])] == list(edit)
    assert fits(client.activate_release(base), release_replies.ReleaseSummary)
    assert len(list(client.releases())) == 3 and client.release_conflicts() == []
    client.put_user("room", webhook={"url": "https://hooks.example.com/a", "format": "json"})
    assert client.replace_webhook_secret("room").startswith("whsec_")

    guest = "who?/me@example.com"
    client.send(to={"email": guest}, channels=["email"], **ORDER)
    bell.settle()
    assert fits(client.recipient(guest), replies.Recipient)
    assert [each["target"] for each in client.recipient_deliveries(guest)] == [guest]
    assert fits(client.export_recipient(guest), replies.Export)
    client.erase_recipient(guest)
    assert client.recipient(guest) == {"address": guest, "user_id": None}

    paths = json.loads((BUNDLE / "docs/openapi.json").read_text("utf-8"))["paths"]
    keyed = [path for path in paths if path.startswith("/v1/") and path != CALLBACK_PATH]
    routes = [(method.upper(), path) for path in keyed for method in paths[path]]
    called = [f"{method} {target.partition('?')[0]}" for method, target, _ in front.requests]
    missed = [
        (method, path)
        for method, path in routes
        if not any(re.fullmatch(re.sub(r"{\w+}", "[^/]+", f"{method} {path}"), each) for each in called)
    ]
    assert routes and missed == []


def test_a_send_whose_reply_is_lost_goes_out_once(bell, front, client):
    bell.user("ada", email="ada@example.com")
    front.script = [LOSE_REPLY, (502, {}, b"<html>"), LOSE_REPLY]
    client.send(user_id="ada", **ORDER)
    front.script = [LOSE_REPLY]
    results = client.send_batch([{"user_id": "ada", **ORDER}] * 2 + [{"user_id": "ada", "category": "nope"}])
    bell.settle()
    assert len(bell.outbox("email")) == 3
    assert [each["status"] for each in results] == ["queued", "queued", "rejected"]
    assert results[2]["error"]["code"] == "unknown_category"


def test_a_send_that_is_given_up_names_the_key_that_makes_a_repeat_safe(bell, front, client, waits):
    bell.user("ada", email="ada@example.com")
    front.script = [LOSE_REPLY] * 5
    with pytest.raises(Unreachable) as raised:
        client.send(user_id="ada", **ORDER)
    assert raised.value.code == "no_reply"
    assert all(0.125 * 2**n <= wait <= 0.25 * 2**n for n, wait in enumerate(waits)) and len(waits) == 4
    (key,) = raised.value.idempotency_keys
    client.send(user_id="ada", idempotency_key=key, **ORDER)
    bell.settle()
    assert len(bell.outbox("email")) == 1


def test_retry_after_is_honoured_unless_it_is_too_long_to_wait(front, client, waits):
    front.script = [(429, {"Retry-After": "7"}, {"message": "Too Many"}), (503, {"Retry-After": "?"}, BUSY)]
    client.health()
    assert 7 < waits[0] < 8 and waits[1] < 1
    front.script = [(503, {"Retry-After": "600"}, BUSY)]
    with pytest.raises(ApiError) as raised:
        client.health()
    assert (raised.value.retry_after, raised.value.is_transient, len(waits)) == (600, True, 2)


def test_an_unsafe_call_is_repeated_only_if_it_certainly_did_nothing(front, client):
    for step, raised in ((LOSE_REPLY, Unreachable), ((503, {}, BUSY), ApiError)):
        front.script, front.requests = [step], []
        with pytest.raises(raised):
            client.mark_all_read("ada")
        assert len(front.requests) == 1
    front.script, front.requests = [(429, {}, {})], []
    client.mark_all_read("ada")
    assert len(front.requests) == 2


def test_a_batch_entry_that_meets_an_outage_goes_again_and_keeps_its_order(front, client, monkeypatch):
    monkeypatch.setattr(statements, "BATCH_ATTEMPTS", 1)
    disturb_statement(monkeypatch, lambda each: "First" in str(each), lambda run: error("ThrottlingError"), 1)
    users = [{"user_id": 1, "name": "First"}, {"user_id": 2}, {"user_id": "1", "name": "Last"}]
    results = client.update_users(users)
    assert [(each["index"], "error" in each) for each in results] == [(0, False), (1, False), (2, False)]
    assert json.loads(front.requests[1][2])["users"] == [users[0], users[2]]
    assert client.user(1)["name"] == "Last"


def test_a_refusal_carries_its_code_and_is_not_repeated(front, client):
    with pytest.raises(ApiError) as raised:
        client.send(user_id=1, category="nope")
    copy = pickle.loads(pickle.dumps(raised.value))  # as a task queue would
    assert (copy.code, copy.status, copy.is_transient) == ("unknown_category", 422, False)
    assert "nope" in str(copy) and len(front.requests) == 1


@pytest.mark.parametrize("status", [200, 307])
def test_a_redirect_or_a_strange_page_is_an_error_and_the_key_goes_nowhere_else(front, client, status):
    front.script = [(status, {"Location": f"{front.url}/health"}, b"<html>")]
    with pytest.raises(ApiError) as raised:
        client.health()
    assert raised.value.code == f"http_{status}" and len(front.requests) == 1


def test_a_refused_connection_is_tried_again_and_then_named(waits):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{unused.getsockname()[1]}", "k", retries=2, sleep=waits.append)
        with pytest.raises(Unreachable) as raised:
            client.resume("campaign")
    assert (raised.value.code, len(waits)) == ("unreachable", 2)


def test_a_server_reads_the_web_push_key_and_registers_a_browser(bell, client):
    assert client.web_push_key() == bell.get("/web-push-key", key=None).json["public_key"]
    device = client.add_browser("ada", Browser().subscription)
    assert device["platform"] == "web" and client.devices("ada") == [device]


def test_an_id_names_that_user_and_no_other_route(bell, client):
    for user_id in ("a b", "a#b", "100%4", "ü+@😀", "auth0|1", "batch"):
        assert client.put_user(user_id)["user_id"] == client.user(user_id)["user_id"] == user_id
    device = client.add_device("ada", "fcm", "token")
    for user_id in ("..", ".", "ada?x", f"ada/devices/{device['id']}", ""):
        with pytest.raises(ApiError, match="invalid_id"):
            client.erase_user(user_id)
    assert client.devices("ada") == [device]


def test_lists_are_fetched_a_page_at_a_time(bell, front, client):
    client.send_batch([{"user_id": "ada", **ORDER}] * 35)
    bell.settle()
    front.requests.clear()
    log = client.deliveries("ada", since=datetime(2027, 1, 1, tzinfo=UTC))
    next(log)
    assert len(front.requests) == 1
    assert (len(list(log)), len(front.requests)) == (104, 2)
    assert len(list(client.deliveries("ada", limit=4))) == 4
    export = client.export_user("ada")
    assert [len(export[part]) for part in ("notifications", "deliveries", "inbox")] == [35, 105, 35]


def test_times_and_decimals_travel_as_text(client):
    data = {"order_id": Decimal("8.10"), "carrier": "UPS"}
    at = datetime(2027, 3, 1, 9, tzinfo=UTC)
    sent = client.send(user_id=1, category="order_shipped", data=data, send_at=at)
    assert client.status(sent["notification_id"])["send_at"].startswith("2027-03-01T09:00:00")
    preview = client.preview(user_id=1, category="order_shipped", data=data)
    assert "8.10" in preview["deliveries"][0]["content"]["title"]


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://notify.example.com", "secret"),
        ("http://127.0.0.1.example.com", "secret"),
        ("secret", "key"),
        ("https://me:secret@notify.example.com", "key"),
        ("https://notify.example.com", "secret\nHost: x"),
        ("", "secret"),
    ],
)
def test_a_bad_url_or_key_is_refused_without_being_quoted(url, key):
    with pytest.raises(ValueError, match="must") as raised:
        Client(url, key)
    assert "secret" not in str(raised.value)
