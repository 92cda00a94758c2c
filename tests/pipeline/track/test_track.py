import json
from itertools import permutations

import pytest

from bellpull.topology import CALLBACK_PATH, CALLBACK_TOPIC, QUEUE_TOPIC
from tests.pipeline.receipts import (
    ADDRESS,
    NUMBER,
    last_call,
    publish_events,
    push_failure,
    sent_without_receipts,
    ses_event,
    sms_event,
    suppression_reason,
)
from tests.support.harness import aws_error
from tests.support.plain import note, outcomes, person, plain, texts


@pytest.mark.parametrize(
    ("kinds", "outcome", "listing"),
    [
        (["Send", "Delivery", "Permanent"], "failed/bounced", "bounced"),
        (["Delivery", "Transient"], "delivered", None),
        (["Send", "Delivery", "Open"], "opened", None),
        (["Send", "Transient"], "failed/bounced", None),
    ],
)
def test_email_receipts_come_to_the_same_in_any_order_and_a_repeat_changes_nothing(
    start, kinds, outcome, listing
):
    for order in permutations(kinds):
        bell, sent = sent_without_receipts(start, "email")
        events = [ses_event(bell, kind) for kind in order]
        publish_events(bell, *events)
        once = bell.scan()
        publish_events(bell, *events, topic=QUEUE_TOPIC)
        assert (outcomes(bell, sent), suppression_reason(bell, ADDRESS)) == ({"email": outcome}, listing)
        assert bell.scan() == once


@pytest.mark.parametrize("order", list(permutations(["DELIVERED", "UNREACHABLE"])))
def test_an_sms_delivery_outranks_a_failure(start, order):
    bell, sent = sent_without_receipts(start, "sms")
    publish_events(bell, *(sms_event(bell, kind) for kind in order))
    assert outcomes(bell, sent) == {"sms": "delivered"}


def test_an_invalid_number_is_suppressed(start):
    bell, sent = sent_without_receipts(start, "sms")
    publish_events(bell, sms_event(bell, "INVALID"))
    later = note(bell)
    bell.settle()
    assert [outcomes(bell, each)["sms"] for each in (sent, later)] == [
        "failed/invalid_number",
        "suppressed/invalid_number",
    ]


def test_a_bounce_of_another_recipient_suppresses_only_that_one(start):
    bell, sent = sent_without_receipts(start, "email")
    publish_events(bell, ses_event(bell, "Permanent", "Other One <Other@example.com>"))
    assert (suppression_reason(bell, "other@example.com"), suppression_reason(bell, ADDRESS)) == (
        "bounced",
        None,
    )
    assert outcomes(bell, sent) == {"email": "sent"}


@pytest.mark.parametrize("audience", [{"user_id": 1}, {"everyone": True}])
def test_receipt_that_beats_the_reply_is_kept(start, audience):
    bell = plain(start, "email")
    person(bell)
    bell.faults(channel="email", receipts=False)

    def overtake(call):
        if call.operation == "SendEmail":
            bell.providers.publish_message(CALLBACK_TOPIC, ses_event(bell, "Delivery"))
            bell.wiring.clock.sleep(1)

    bell.after_call(overtake)
    note(bell, **audience)
    bell.settle()
    (delivery,) = bell.get("/v1/users/1/deliveries").json["items"]
    assert [step["status"] for step in delivery["history"]] == ["queued", "sending", "sent", "delivered"]
    assert delivery["provider_id"] == last_call(bell, "SendEmail").reply["MessageId"]


@pytest.mark.parametrize(
    ("mailbox", "reason", "code"),
    [("bounce", "bounced", "suppressed/bounced"), ("complaint", "complained", "delivered")],
)
def test_a_bounce_blocks_all_mail_and_a_complaint_all_but_security(start, mailbox, reason, code):
    bell = plain(start, "email")
    person(bell, email=f"{mailbox}@simulator.amazonses.com")
    note(bell)
    bell.settle()
    later = [note(bell), note(bell, category="code")]
    bell.settle()
    assert [outcomes(bell, each)["email"] for each in later] == [f"suppressed/{reason}", code]


def test_a_lifted_address_is_listed_again_by_a_new_bounce_but_not_by_a_repeat(start):
    bell = plain(start, "email")
    address = "bounce@simulator.amazonses.com"
    person(bell, email=address)
    posts = []
    bell.stand_in("webhook", lambda event, context: posts.append(event) or {"statusCode": 200})
    note(bell)
    bell.settle()
    del bell.service.functions.stand_ins["webhook"]
    bell.invoke("webhook", posts[0])
    bell.delete(f"/v1/suppressions/{address}")
    bell.invoke("webhook", posts[0])
    assert suppression_reason(bell, address) is None
    note(bell)
    bell.settle()
    assert suppression_reason(bell, address) == "bounced"


def test_a_bounce_stops_mail_that_was_already_waiting(start):
    bell = plain(start, "email")
    person(bell, email="bounce@simulator.amazonses.com")
    waiting = note(bell, send_at="2027-01-04T13:00:00Z")
    note(bell)
    bell.advance(7200)
    assert outcomes(bell, waiting) == {"email": "suppressed/bounced"}


def test_stop_suppresses_even_login_codes_until_start(start):
    bell = plain(start, "sms")
    person(bell)
    for word in ("STOP", "start", "Stop", "START"):
        bell.providers.inbound_sms(NUMBER, word)
        bell.settle()
        note(bell, word, category="code")
        bell.settle()
    assert texts(bell) == ["start", "START"]


def test_a_number_that_the_provider_says_opted_out_is_tried_once(start):
    bell = plain(start, "sms")
    person(bell, phone="+1 202 555 0100")
    sent = [note(bell), note(bell)]
    bell.advance(3600)
    assert [outcomes(bell, each) for each in sent] == [{"sms": "suppressed/opted_out"}] * 2
    assert bell.providers.calls["sms/pinpoint"] == 1


def test_a_push_failure_from_sns_fails_its_delivery_and_disables_the_device(start):
    bell, sent = sent_without_receipts(start, "push")
    publish_events(bell, push_failure(bell))
    later = note(bell)
    bell.settle()
    assert [outcomes(bell, each)["push"] for each in (sent, later)] == [
        "failed/unregistered",
        "no_target/no_device",
    ]


def test_what_the_webhook_cannot_take_comes_through_the_queue(start):
    bell = plain(start, "email", allow_errors=True)
    person(bell)

    def throttle(call):
        if call.function == "webhook" and call.service == "dynamodb":
            raise aws_error("ThrottlingException")

    bell.before_call(throttle)
    sent = note(bell)
    bell.advance(3600)
    assert outcomes(bell, sent) == {"email": "delivered"}


@pytest.mark.parametrize(
    "forge",
    [
        lambda body: body.replace("Delivery", "Bounce"),
        lambda body: body.replace("sns.us-east-1.amazonaws.com", "sns.us-east-1.amazonaws.com.example"),
        lambda body: json.dumps(json.loads(body) | {"TopicArn": "arn:aws:sns:us-east-1:111122223333:theirs"}),
        lambda body: body[:-1],
        lambda body: "[]",
    ],
)
def test_a_forged_callback_is_refused_changes_nothing_and_fetches_nothing_that_it_names(start, forge):
    bell, _ = sent_without_receipts(start, "email")
    posts = []
    bell.stand_in("webhook", lambda event, context: posts.append(event["body"]) or {"statusCode": 200})
    publish_events(bell, ses_event(bell, "Delivery"))
    del bell.service.functions.stand_ins["webhook"]
    before = bell.scan()
    reply = bell.post(CALLBACK_PATH, body=forge(posts[0]), key=None)
    assert reply.status in (400, 403) and reply.json["code"]
    assert bell.scan() == before
    assert set(bell.providers.http.fetched) <= {bell.providers.info["signing_cert_url"]}
    assert bell.post(CALLBACK_PATH, body=posts[0], key=None).status == 200
    assert bell.scan() != before


def test_a_push_failure_that_beats_the_reply_is_kept(start):
    bell = plain(start, "push")
    person(bell)

    def overtake(call):
        if call.operation == "Publish":
            bell.providers.publish_message(CALLBACK_TOPIC, push_failure(bell))
            bell.wiring.clock.sleep(1)

    bell.after_call(overtake)
    sent = note(bell)
    bell.advance(600)
    assert outcomes(bell, sent) == {"push": "failed/unregistered"}


def test_an_open_that_beats_the_pushs_record_is_asked_to_come_again(start):
    bell = plain(start, "push")
    person(bell)
    replies = []

    def report_an_open():
        replies.append(
            bell.post(f"/v1/notifications/{sent}/opened", {"user_id": 1, "channel": "push"}).status
        )

    bell.after_call(lambda call: call.operation == "Publish" and report_an_open())
    sent = note(bell)
    bell.settle()
    report_an_open()
    assert (replies, outcomes(bell, sent)) == ([503, 200], {"push": "opened"})
