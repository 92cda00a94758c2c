"""Paths that alone use some IAM grant. tests/stack fails if a grant is used by no test."""

import base64
import gzip
import json

from bellpull import topology
from tests.support.starter import CONFIG, ORDER


def test_a_scheduled_broadcast_can_be_widened_before_it_starts(bell):
    for user in range(5):
        bell.user(user, email=f"sample{user}@example.com")
    sent = bell.send(everyone=True, rollout_percent=1, send_at="2027-01-04T15:00:00Z", **ORDER)
    assert bell.post(f"/v1/notifications/{sent}/rollout", {"percent": 100}).status == 200
    bell.advance(2 * 3600)
    assert bell.outbox() == []
    bell.advance(2 * 3600)
    assert len(bell.outbox("email")) == 5


def test_a_preview_for_everyone_shows_a_real_person(bell):
    bell.user("ada", name="Ada Sample", email="ada@example.com")
    assert "Ada Sample" in bell.post("/v1/notifications/preview", {"everyone": True, **ORDER}).text


def test_a_push_goes_through_pinpoint(start):
    bell = start(CONFIG.replace('{ type = "sns", rate = 1000 }', '{ type = "pinpoint" }'))
    bell.send(user_id=bell.user("ada", devices=["token"]), **ORDER)
    bell.settle()
    assert [item["provider"] for item in bell.outbox("push")] == ["pinpoint"]


def test_a_broadcast_email_whose_reply_is_lost_waits_for_its_receipt(bell):
    bell.user("ada", email="ada@example.com")
    bell.faults(channel="email", lost_ack=1)
    sent = bell.send(everyone=True, channels=["email"], **ORDER)
    bell.advance(1800)
    assert len(bell.outbox("email")) == 1
    assert bell.get(f"/v1/notifications/{sent}").json["counts"] == {"delivered": 1}


def test_a_broadcast_that_bounces_falls_back_at_once(start):
    fallback = 'channels = ["email"]\nfallback = [{ channel = "push", after = "1d" }]'
    bell = start(CONFIG.replace('channels = ["push", "email", "inbox"]', fallback))
    bell.user("ada", devices=["token"], email="bounce@simulator.amazonses.com")
    bell.send(everyone=True, **ORDER)
    bell.advance(60)
    assert [item["channel"] for item in bell.outbox()] == ["email", "push"]


def test_sns_delivery_log_marks_a_text_delivered(start):
    sns_only = CONFIG.replace('{ type = "pinpoint", rate = 3 }, ', "")
    bell = start(f"{sns_only}\n[deploy]\ndelivery_logs = true\n")
    sent = bell.send(
        user_id=bell.user("ada", phone="+12025550123"), category="login_code", data={"code": "493817"}
    )
    bell.settle()
    status = {
        "notification": {
            "messageId": bell.deliveries(sent)[0]["provider_id"],
            "timestamp": "2027-01-04 12:00:01.000",
        },
        "delivery": {"destination": "+12025550123", "providerResponse": "Message has been accepted by phone"},
        "status": "SUCCESS",
    }
    logs = {
        "messageType": "DATA_MESSAGE",
        "logGroup": "sns/us-east-1/123456789012/DirectPublishToPhoneNumber",
        "logEvents": [{"id": "1", "timestamp": int(bell.now * 1000), "message": json.dumps(status)}],
    }
    bell.invoke(
        "receipts", {"awslogs": {"data": base64.b64encode(gzip.compress(json.dumps(logs).encode())).decode()}}
    )
    assert bell.deliveries(sent)[0]["status"] == "delivered"


def test_a_receipt_that_keeps_failing_becomes_a_dead_letter(start):
    def break_receipts(call):
        if (call.function, call.service) == ("receipts", "dynamodb"):
            raise RuntimeError("broken")

    bell = start(allow_errors=True)
    bell.before_call(break_receipts)
    bell.send(user_id=bell.user("ada", email="ada@example.com"), **ORDER)
    bell.advance(1800)
    assert len(bell.queue(topology.RECEIPTS).dead_letters.messages) == 1


def test_a_sender_that_meets_an_erased_person_wipes_their_notification(start):
    bell = start()
    bell.faults(channel="email", transient=1)
    bell.send(user_id=bell.user("ada", email="ada@example.com"), **ORDER)
    bell.settle()
    bell.stand_in("due", lambda event, context: {"batchItemFailures": []})  # or its sweep would come first
    bell.delete("/v1/users/ada")
    bell.advance(600)
    assert "UPS" not in str(bell.scan("notifications"))
