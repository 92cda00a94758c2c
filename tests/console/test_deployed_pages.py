"""What each role does in the deployed console, what it is not shown, and what the audit log keeps."""

import copy
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from moto.dynamodb.models.dynamo_type import DynamoType

from bellpull import topology
from bellpull.console.redaction import redact
from bellpull.domain.ids import user_key
from bellpull.project import Project
from tests.console.pages import words
from tests.support.browsers import Browser
from tests.support.console import console_config, signed_in
from tests.support.destinations import TOKEN, url_of
from tests.support.harness import aws_error
from tests.support.starter import ORDER

AROUND = st.text(st.sampled_from("a1 .:/?#@<>\"'(é\n"), max_size=8)
ADDRESS = "ada@example.com"


@pytest.fixture
def bell(deployed):
    deployed.user("ada", ["push-token-of-ada"], name="Ada Sample", email=ADDRESS, phone="+12025550123")
    return deployed


def audit_log(bell, **query):
    rows = signed_in(bell, "admin").page("/console/audit", **query).xpath("//*[@id='entries']/li[div]")
    return [re.sub(r" · .* UTC", "", words(row)) for row in rows]


def kinds(bell):
    return sorted(each["kind"] for each in bell.get(f"/v1/suppressions/{ADDRESS}").json.get("entries", ()))


def test_support_finds_a_person_by_address_and_reads_why(bell):
    bell.put("/v1/users/ada/preferences", {"channels": {"email": False}})
    bell.send(user_id="ada", **ORDER)
    bell.settle()
    shown = words(signed_in(bell, "support").page("/console/people", q="Ada@Example.com"))
    assert "Ada Sample" in shown and "because they opted out" in shown and "Erase" not in shown


def test_a_persons_page_shows_their_tenants_and_mutes(bell):
    bell.put(
        "/v1/users/ada/preferences?tenant=acme", {"categories": {"comment": {"push": {"enabled": False}}}}
    )
    bell.delete("/v1/tenants/globex/users/ada")
    bell.put("/v1/users/ada/mutes/project:7?tenant=acme", {"until": "2027-02-01T00:00:00Z"})
    card = signed_in(bell, "support").page("/console/people", q="ada").get_element_by_id("person")
    shown = " ".join(" ".join(card.itertext()).split())
    for fact in (
        "In tenant acme Off comment by push",
        "In tenant globex Left 2027",
        "project:7 in acme until 2027-02-01",
    ):
        assert fact in shown


def test_a_persons_page_shows_their_browser_and_webhook_but_not_how_to_reach_them(bell):
    browser = Browser()
    bell.post("/v1/users/ada/devices", browser.device)
    created = bell.patch("/v1/users/ada", {"webhook": {"url": url_of(1), "format": "json"}}).json["webhook"]
    bell.patch("/v1/users/ada", {"webhook": {"enabled": False}})
    reply = signed_in(bell, "support").get("/console/people", q="ada")
    for shown in (created["url"], ">disabled<", f"web …{browser.endpoint[-4:]}"):
        assert shown in reply.text
    for hidden in (TOKEN, created["secret"], browser.endpoint, *browser.keys.values()):
        assert hidden not in reply.text


def test_someone_with_no_account_is_found_by_address_and_can_be_erased(bell):
    bell.send(to={"email": "new@example.com"}, **ORDER)
    bell.settle()
    admin = signed_in(bell, "admin")
    page = admin.page("/console/people", q="new@example.com")
    assert "new@example.com" in words(page.get_element_by_id("person"))
    user_id = admin.page(page.xpath("//a[.='Erase…']/@href")[0]).forms[-1].fields["user"]
    assert admin.act("erase", user=user_id, confirmation=user_id).status == 303
    assert "Nobody has this" in words(admin.page("/console/people", q="new@example.com"))


def test_no_working_link_secret_or_token_is_shown(start):
    config = (
        console_config()
        + '[categories.reset]\nkind = "security"\nchannels = ["email"]\ntemplate = "order_shipped"'
    )
    bell = start(config, deployed_console=True)
    link = "https://app.example.com/in?key=MAGIC"
    bell.user("ada", ["push-token-of-ada"], email=ADDRESS, phone="+12025550123", attributes={"invite": link})
    sent = [
        bell.send(user_id="ada", category="order_shipped", data={"order_id": 1, "carrier": link}),
        bell.send(user_id="ada", category="login_code", data={"code": "MAGIC"}),
        bell.send(user_id="ada", category="reset", data={"order_id": 1, "carrier": "MAGIC"}),
    ]
    bell.settle()
    assert all("MAGIC" in json.dumps(item) for item in bell.outbox("email") + bell.outbox("sms"))
    admin = signed_in(bell, "admin")
    pages = [
        admin.page("/console/people", q="ada"),
        *(admin.page("/console/notification", id=each) for each in sent),
    ]
    (email,) = pages[1].xpath("//iframe/@data-email")
    assert "https://app.example.com/…" in email and not re.search(r"\shref", email)
    for page in pages:
        everything = " ".join(page.xpath("//body//text() | //body//@*"))
        assert not re.search("MAGIC|bpu_|push-token-of|/unsubscribe/|/preferences/|allow-popups", everything)


@settings(max_examples=100)
@given(
    AROUND,
    st.sampled_from(
        ["https://a.co/", "myapp://reset?t=", "a.co/r/", "a.co?t=", "HTTP://10.0.0.1:80#", "https://me:"]
    ),
    AROUND,
)
def test_a_link_is_cut_whatever_surrounds_it(before, start, after):
    body = f"{before}{start}MAGIC{'@a.co' if start.endswith(':') else ''}{after}"
    assert "MAGIC" not in redact(Project(), {"content": {"body": body}})["content"]["body"]


def test_only_an_admin_lifts_an_opt_out_or_a_complaint(bell):
    for reason in ("bounced", "complained", "opted_out"):
        bell.put(f"/v1/suppressions/{ADDRESS}", {"reason": reason})
    support, admin = signed_in(bell, "support"), signed_in(bell, "admin")
    assert support.page("/console/suppressions", q=ADDRESS).xpath("//input[@name='kind']/@value") == [
        "bounced"
    ]
    for action in ("lift", "lift_refusal"):
        for kind in ("complained", "opted_out"):
            assert support.act(action, address=ADDRESS, kind=kind).status == 403
    assert support.act("lift", address=ADDRESS, kind="bounced").status == 303
    assert kinds(bell) == ["complained", "opted_out"]
    for kind in kinds(bell):
        assert admin.act("lift_refusal", address=ADDRESS, kind=kind).status == 303
    assert kinds(bell) == []


def test_an_admin_pauses_widens_cancels_and_resumes_and_the_log_says_so(bell):
    admin = signed_in(bell, "admin")
    bell.post("/v1/topics/fans/subscribers", {"user_ids": ["ada"]})
    admin.act("pause", switch="order_shipped")
    assert "order_shipped" in words(signed_in(bell, "editor").page("/console").get_element_by_id("paused"))
    bell.advance(6)
    broadcast, direct = (
        bell.send(topic="fans", rollout_percent=50, **ORDER),
        bell.send(user_id="ada", **ORDER),
    )
    bell.settle()
    assert admin.act("widen", notification=broadcast, percent=10).status == 422
    admin.act("widen", notification=broadcast, percent=100)
    assert broadcast in words(admin.page("/console/broadcasts"))
    for each in (broadcast, direct):
        admin.act("cancel", notification=each)
    admin.act("resume", switch="order_shipped")
    bell.advance(60)
    assert bell.outbox() == []
    assert [line.replace(" admin@example.com", "") for line in audit_log(bell)] == [
        "Resumed a category order_shipped",
        f"Cancelled a notification {direct}",
        f"Cancelled a notification {broadcast}",
        f"Widened a broadcast {broadcast}",
        f"Widened a broadcast {broadcast} refused",
        "Paused a category order_shipped",
    ]


def test_a_broadcast_that_is_widened_ahead_of_its_time_goes_out_at_that_time(bell):
    bell.post("/v1/topics/fans/subscribers", {"user_ids": ["ada"]})
    sent = bell.send(topic="fans", rollout_percent=0.01, send_at="2027-01-04T12:30:00Z", **ORDER)
    assert signed_in(bell, "admin").act("widen", notification=sent, percent=100).status == 303
    bell.advance(1790)
    assert bell.outbox("email") == []
    bell.advance(120)
    assert len(bell.outbox("email")) == 1


def test_the_audit_log_says_who_looked_at_whom_and_keeps_nothing_that_an_erasure_removes(bell):
    sent = bell.send(user_id="ada", **ORDER)
    bell.settle()
    support, admin = signed_in(bell, "support"), signed_in(bell, "admin")
    support.page("/console/people", q=ADDRESS)
    support.page("/console/people", q="nobody@example.com")
    support.page("/console/notification", id=sent)
    support.act("block", address=ADDRESS, note="Ada Sample asked")
    assert admin.act("erase", user="ada", confirmation="bob").status == 422
    assert admin.act("erase", user="ada", confirmation="ada").status == 303
    bell.advance(300)
    assert bell.get("/v1/users/ada").status == 404
    assert audit_log(bell, q="ada") == [
        "Erased a person user ada admin@example.com",
        "Erased a person user ada admin@example.com refused",
        f"Looked at a notification {sent} user ada support@example.com",
        "Looked at a person user ada support@example.com",
    ]
    assert [line[:20] for line in audit_log(bell, q="ADA@example.com")] == ["Blocked an address #"]
    assert len(audit_log(bell, q="Support@example.com")) == 3
    assert not re.search("ada@|Ada Sample|nobody@", str(bell.scan()))
    assert "example.com" not in json.dumps(bell.logs)


def test_the_audit_log_pages_through_every_entry(bell, monkeypatch):
    monkeypatch.setattr("bellpull.console.pages.audit_log._PAGE", 2)
    admin = signed_in(bell, "admin")
    for category in ("comment", "campaign", "login_code"):
        admin.act("pause", switch=category)
    first = admin.page("/console/audit")
    second = admin.page(first.xpath("//a[.='Older']/@href")[0])
    assert [each.xpath("//li//code/text()") for each in (first, second)] == [
        ["login_code", "campaign"],
        ["comment"],
    ]


def test_nothing_is_changed_or_shown_if_it_cannot_be_audited(bell):
    def fail(call):
        if call.operation == "BatchWriteItem" and "audit" in str(call.params):
            raise aws_error("InternalServerError", 500)

    bell.allow_errors, admin = True, signed_in(bell, "admin")
    bell.before_call(fail)
    replies = [admin.act("erase", user="ada", confirmation="ada"), admin.get("/console/people", q="ada")]
    assert [(each.status, "Ada Sample" in each.text) for each in replies] == [(503, False)] * 2
    assert bell.get("/v1/users/ada").status == 200 and not bell.crashes


def break_fan_out(bell):
    """Returns the function that mends it."""

    def fail(call):
        if call.function == "fan-out" and "page#" in str(call.params):
            raise aws_error("ValidationException")

    bell.allow_errors = True
    bell.post("/v1/topics/fans/subscribers", {"user_ids": ["ada"]})
    return bell.before_call(fail)


def test_the_front_page_drops_a_stalled_broadcast_that_was_cancelled_by_key(bell):
    mend = break_fan_out(bell)
    _, kept = (bell.send(topic="fans", about=[key], **ORDER) for key in ("sale:1", "sale:2"))
    bell.advance(600)
    mend()
    assert bell.post("/v1/notifications/cancel", {"about": "sale:1"}).status < 300
    stalled = signed_in(bell, "support").page("/console").get_element_by_id("stalled")
    assert stalled.xpath(".//a/@href") == [f"/console/notification?id={kept}"]


def test_the_front_page_lists_what_has_stalled_until_it_is_sent_again(bell):
    mend, support = break_fan_out(bell), signed_in(bell, "support")
    sent = bell.send(topic="fans", **ORDER)
    bell.advance(600)
    stalled = support.page("/console").get_element_by_id("stalled")
    assert "bellpull dlq redrive fan-out" in words(stalled)
    assert stalled.xpath(".//a/@href") == [f"/console/notification?id={sent}"]
    mend()
    queue = bell.queue(topology.FAN_OUT)
    for message in list(queue.dead_letters.messages.values()):
        queue.send(message.body)
    bell.settle()
    assert "No notification has stalled" in words(support.page("/console"))


def test_a_page_for_a_person_with_ten_thousand_rows_makes_at_most_ten_calls(bell):
    bell.put("/v1/users/ada/mutes/project:7", {})
    bell.put("/v1/users/ada/preferences?tenant=acme", {"channels": {"sms": False}})
    bell.send(to={"email": "new@example.com"}, **ORDER)  # so that a search also looks for such a recipient
    bell.send(user_id="ada", tenant="acme", **ORDER)
    bell.settle()
    # The rows go straight into the table, since 10,000 real writes would take 15 seconds.
    table = bell.service.cloud.dynamodb._tables[topology.DELIVERIES]
    theirs = (each for each in table.walk() if each.hash_key.value == user_key("ada"))
    row = next(each for each in theirs if each.range_key.value.endswith("email"))
    stamp, rest = row.range_key.value.split("_", 1)
    for number in range(1, 10_001):
        older = copy.copy(row)
        older.range_key = DynamoType({"S": f"{int(stamp) - number:016d}_{rest}"})
        older.attrs = dict(row.attrs, sk=older.range_key)
        table.items[row.hash_key][older.range_key] = older
        table.reorder(None, older)
    support = signed_in(bell, "support")
    target = f"/console/people?q={ADDRESS}"
    for expected in (303, 200):
        bell.service.wiring = bell.service._wire(bell.wiring.project)  # a cold container, with nothing cached
        bell.aws_calls.clear()
        reply = support.get(target)
        assert (reply.status, len(bell.aws_calls) <= 10) == (expected, True), [
            each.operation for each in bell.aws_calls
        ]
        target = reply.headers.get("Location")
    assert reply.text.count('class="decision"') == 20 and "Older" in reply.text and "in acme ·" in reply.text


def test_a_page_for_a_person_with_waiting_messages_makes_at_most_ten_calls(bell):
    bell.put("/v1/users/ada/mutes/project:7", {})
    bell.put("/v1/users/ada/preferences", {"quiet_hours": {"start": "00:00", "end": "23:59"}})
    bell.send(user_id="ada", tenant="acme", about=["order:1"], **ORDER)
    bell.settle()
    support = signed_in(bell, "support")
    bell.service.wiring = bell.service._wire(bell.wiring.project)  # a cold container, with nothing cached
    bell.aws_calls.clear()
    assert "quiet hours" in words(support.page("/console/people", q="ada").get_element_by_id("log"))
    assert len(bell.aws_calls) <= 10, [each.operation for each in bell.aws_calls]
