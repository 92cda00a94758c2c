import json
import secrets

import pytest

from bellpull import topology
from tests.support.harness import aws_error
from tests.support.plain import TEMPLATE, inbox, note, outcomes, person, plain, report, texts

ORDER = {
    "user_id": 4821,
    "category": "order_shipped",
    "priority": "high",
    "template": "order_shipped_v3",
    "data": {"order_id": 8812, "carrier": "UPS"},
    "collapse_key": "order-8812",
}


def test_one_request_becomes_a_push_an_email_and_an_inbox_item(bell):
    bell.user(4821, ["token-1"], name="Sam", email="sam@example.com")
    sent = bell.send(**ORDER)
    bell.settle()

    (push,), (email,) = bell.outbox("push"), bell.outbox("email")
    assert (push["to"], push["collapse_id"], push["notification_id"]) == ("token-1", "order-8812", sent)
    assert "8812" in email["subject"] and "UPS" in email["html"]
    assert outcomes(bell, sent) == {"push": "sent", "email": "delivered", "inbox": "sent"}
    assert report(bell, sent)["status"] == "done"
    logged = {each["channel"]: each for each in bell.deliveries(sent)}
    assert logged["push"]["content"]["body"] == push["body"]
    assert logged["email"]["content"]["subject"] == email["subject"]
    assert [step["status"] for step in logged["email"]["history"]] == [
        "queued",
        "sending",
        "sent",
        "delivered",
    ]
    assert (logged["email"]["attempts"], logged["email"]["provider"]) == (1, "ses")


def test_someone_never_created_has_no_target_but_an_inbox(start):
    bell = plain(start, "push email sms slack inbox")
    sent = note(bell)
    bell.settle()
    assert outcomes(bell, sent) == {
        "push": "no_target/no_device",
        "email": "no_target/no_address",
        "sms": "no_target/no_number",
        "slack": "no_target/no_address",
        "inbox": "sent",
    }


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"preferences": {"channels": {"sms": False}}}, "suppressed/opted_out"),
        ({"preferences": {"categories": {"note": {"sms": {"enabled": False}}}}}, "suppressed/opted_out"),
        ({"phone_verified": False}, "no_target/unverified"),
        ({"phone": "+33612345678"}, "suppressed/country_not_allowed"),
        ({"phone": "+18765550123"}, "suppressed/country_not_allowed"),
    ],
)
def test_what_a_rule_stops_is_recorded_with_its_reason_and_text(start, fields, outcome):
    bell = plain(start, "sms")
    person(bell, **fields)
    sent = note(bell)
    bell.settle()
    assert (outcomes(bell, sent), bell.outbox()) == ({"sms": outcome}, [])
    assert bell.deliveries(sent)[0]["content"]["body"] == "hi"


def test_security_ignores_preferences_and_opt_in_needs_them(start):
    bell = plain(start, "push email", "opt_in = true")
    person(bell, 1, {"categories": {"note": {"email": {"enabled": True}}}})
    person(bell, 2, {"channels": {"push": False, "email": False}})
    chosen, code = note(bell), note(bell, user_id=2, category="code")
    bell.settle()
    assert outcomes(bell, chosen) == {"push": "suppressed/opted_out", "email": "delivered"}
    assert outcomes(bell, code) == {"push": "sent", "email": "delivered"}


def test_inline_profile_is_used_and_never_saved(start):
    bell = plain(start, "email")
    person(bell, email_verified=False)
    note(bell, user={"email": "New@Example.com"})
    bell.settle()
    assert [each["to"] for each in bell.outbox()] == ["new@example.com"]
    assert bell.get("/v1/users/1").json["email"] == "u1@example.com"


def test_a_stage_reaches_only_the_recipients_that_it_allows(start):
    bell = plain(start, "push email sms", top='allow_recipients = ["*@example.com"]')
    person(bell, 1)
    person(bell, 2, email="someone@customer.example")
    colleague, customer = note(bell), note(bell, user_id=2)
    bell.settle()
    refused = "suppressed/recipient_not_allowed"
    assert outcomes(bell, colleague) == {"push": "sent", "email": "delivered", "sms": refused}
    assert set(outcomes(bell, customer).values()) == {refused}


def test_a_secret_is_sent_never_shown_and_soon_forgotten(start):
    template = TEMPLATE.replace("{{ text }}", "{{ text[:3] }}-{{ text[3:] }}")
    bell = plain(start, "sms email inbox", 'secret = ["text"]', template=template)
    person(bell)
    sent = note(bell, "QXZJVW")
    preview = bell.post(
        "/v1/notifications/preview", {"user_id": 1, "category": "note", "data": {"text": "QXZJVW"}}
    )
    bell.settle()
    assert texts(bell) == ["QXZ-JVW"] * 2
    shown = [report(bell, sent), inbox(bell), preview.json, bell.get("/v1/users/1/export").json, bell.logs]
    assert "QXZ" not in json.dumps(shown)
    assert "QXZJVW" in str(bell.scan())
    bell.advance(120)
    assert "QXZJVW" not in str(bell.scan())


def test_a_secret_is_kept_while_its_message_waits(start):
    bell = plain(start, "sms", 'secret = ["text"]')
    person(bell)
    note(bell, "QXZJVW", send_at="2027-01-09T12:00:00Z")
    bell.advance(6 * 86400)
    assert texts(bell) == ["QXZJVW"]
    assert "QXZJVW" not in str(bell.scan())


def test_the_log_holds_no_link_that_could_change_preferences(start):
    bell = plain(start, "email", kind="marketing")
    person(bell)
    sent = note(bell)
    bell.settle()
    token = bell.outbox()[0]["headers"]["List-Unsubscribe"].strip("<>").rpartition("/")[2]
    assert token in bell.outbox()[0]["html"]
    assert token not in json.dumps(bell.deliveries(sent))


def test_large_text_is_logged_whole_beside_a_small_row(start):
    bell = plain(start, "inbox")
    text = secrets.token_hex(20_000)
    sent = note(bell, text)
    bell.settle()
    assert bell.deliveries(sent)[0]["content"]["body"] == inbox(bell)[0]["body"]
    assert len(str(bell.scan(topology.DELIVERIES))) < 1000


def test_each_device_has_its_own_outcome_and_a_dead_one_is_not_tried_again(start):
    bell = plain(start)
    bell.user(1, ["token-1", "dead-1"])
    first = note(bell)
    bell.settle()
    second = note(bell)
    bell.settle()
    assert [(d["status"], d["reason"]) for d in bell.deliveries(first)] == [
        ("sent", None),
        ("failed", "unregistered"),
    ]
    assert [d["status"] for d in bell.deliveries(second)] == ["sent"]


def test_preview_decides_and_renders_but_stores_nothing(start):
    bell = plain(start, "push sms", "cap = { limit = 1, per = '1h' }")
    person(bell, 1, {"channels": {"sms": False}})
    before = bell.scan()
    reply = bell.post("/v1/notifications/preview", {"user_id": 1, "category": "note", "data": {"text": "hi"}})
    bell.settle()
    assert [(d["status"], d["content"]["body"]) for d in reply.json["deliveries"]] == [
        ("queued", "hi"),
        ("suppressed", "hi"),
    ]
    assert (bell.scan(), bell.outbox()) == (before, [])


def test_the_log_pages_newest_first_across_devices_and_filters(start):
    bell = plain(start, "push email")
    bell.user(1, ["a", "b", "c"], email="u1@example.com")
    sent = [note(bell, category=category) for category in ("note", "code", "note")]
    bell.settle()

    def pages(query):
        return [page["items"] for page in bell.pages(f"/v1/users/1/deliveries?{query}")]

    (whole,) = pages("limit=50")
    assert [each["notification_id"] for each in whole] == [each for each in reversed(sent) for _ in range(4)]
    for limit in (1, 2, 5):
        assert [each for page in pages(f"limit={limit}") for each in page] == whole
        assert max(map(len, pages(f"limit={limit}"))) == limit
    assert [len(page) for page in pages("category=note&channel=email")] == [2]
    assert [len(page) for page in pages("since=2027-01-05T00:00:00Z")] == [0]


def test_a_record_that_cannot_be_routed_stops_no_other_and_shows_in_the_log(start):
    bell = plain(start, "email", allow_errors=True)
    for number in (1, 2, 3):
        person(bell, number)

    def refuse_user_two(call):
        if call.operation == "BatchGetItem" and call.function != "api" and "'S': '2'" in str(call.params):
            raise aws_error("ValidationException")

    mend = bell.before_call(refuse_user_two)
    sent = [note(bell, str(number), user_id=number) for number in (1, 2, 3)]
    bell.settle()
    assert sorted(texts(bell)) == ["1", "3"]
    bell.advance(300)
    assert outcomes(bell, sent[1]) == {"email": "failed/dead_lettered"}

    mend()
    (dead,) = bell.queue(topology.DUE.dead_letters).messages.values()
    bell.queue(topology.DUE).send(dead.body)
    bell.settle()
    assert outcomes(bell, sent[1]) == {"email": "delivered"}


def test_logs_follow_the_notification_and_hold_no_address_or_text(start):
    bell = plain(start, "push email sms")
    person(bell)
    bell.faults(channel="email", permanent=1)
    sent = note(bell, "private words")
    bell.settle()
    following = {line["function"] for line in bell.logs if sent in json.dumps(line)}
    assert following >= {"api", "router", "send-push", "send-email", "send-sms"}
    for private in ("private words", "u1@example.com", "2025560001", "token-1"):
        assert private not in json.dumps(bell.logs)
