"""What a caller's tests lean on: finding a message in the outbox, and starting again."""

import threading

import pytest

from bellpull import Client
from tests.support.harness import START
from tests.support.starter import ORDER


def outbox(bell, query):
    return [(each["channel"], each["to"]) for each in bell.get(f"/_dev/outbox?{query}").json["items"]]


def test_the_outbox_filters_by_recipient_channel_and_notification(bell):
    bell.user(1, email="sam+orders@example.com", devices=["token-1"])
    bell.user(2, phone="+12025550123")
    order = bell.send(user_id=1, **ORDER)
    bell.send(user_id=2, category="login_code", data={"code": "123456"})
    bell.settle()
    mail = [("email", "sam+orders@example.com")]
    assert outbox(bell, "to=sam%2Borders@example.com") == outbox(bell, "to=Sam+orders@Example.com") == mail
    assert outbox(bell, "to=+12025550123") == outbox(bell, "channel=sms") == [("sms", "+12025550123")]
    assert sorted(outbox(bell, f"notification_id={order}")) == [*mail, ("push", "token-1")]
    assert outbox(bell, f"notification_id={order}&channel=email") == mail
    assert outbox(bell, f"notification_id={order}&channel=sms") == []


@pytest.mark.parametrize("query", ["user_id=1", "channel=mail", "to=", "channel=sms&channel=push"])
def test_a_filter_that_would_be_ignored_is_refused_by_name(bell, query):
    reply = bell.get(f"/_dev/outbox?{query}")
    assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, query.partition("=")[0])


def test_a_reset_drops_data_waiting_work_faults_and_the_clock(bell):
    bell.user(1, email="sam@example.com")
    sent = bell.send(user_id=1, idempotency_key="order-1", **ORDER)
    bell.send(user_id=1, send_at="2027-01-05T12:00:00Z", **ORDER)
    token = bell.post("/v1/users/1/token", {}).json["token"]
    bell.post("/v1/categories/campaign/pause")
    bell.set_clock("2027-01-04T12:10:00Z")
    bell.faults(channel="email", permanent=1)
    assert bell.outbox()

    assert bell.post("/_dev/reset").json["now"].startswith(START[:19])
    assert bell.outbox() == bell.get("/_dev/faults").json["faults"] == []
    assert bell.get("/v1/users/1").status == bell.get(f"/v1/notifications/{sent}").status == 404
    assert bell.get("/v1/users/1/inbox", key=token).status == 401
    assert not any(each["paused"] for each in bell.get("/v1/categories").json["items"])

    bell.set_clock("2027-01-03T12:00:00Z")  # the first `set` may go backwards again
    bell.user(1, email="kim@example.com")
    bell.send(
        user_id=1, idempotency_key="order-1", category="order_shipped", data={"order_id": 1, "carrier": "DHL"}
    )
    bell.advance(3 * 86400)
    assert outbox(bell, "") == [("email", "kim@example.com")]


def test_work_runs_by_itself_after_resets_that_overlap_with_sends(served):
    with Client(served.url, served.key) as client:
        resets = [threading.Thread(target=served.service.reset) for _ in range(3)]
        for each in resets:
            client.send(user_id=1, user={"email": "old@example.com"}, **ORDER)
            each.start()
        for each in resets:
            each.join()
        called = threading.Event()
        served.service.calls.after.append(lambda call: call.operation == "SendEmail" and called.set())
        client.send(user_id=1, user={"email": "new@example.com"}, **ORDER)
        assert called.wait(30)
