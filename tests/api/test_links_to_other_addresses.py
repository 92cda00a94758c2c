"""The links in a message that is sent to another address than the user's own."""

import re

import pytest

from bellpull.paths import CONFIG_FILE, STARTER
from tests.support.failing_jobs import leave_on_the_lane
from tests.support.harness import URL
from tests.support.links import FORM

CONFIG = (STARTER / CONFIG_FILE).read_text("utf-8").partition("[categories.")[0] + "".join(
    f'[categories.{name}]\nkind = "{kind}"\nchannels = ["email", "sms", "slack"]\ntemplate = "note"\n{more}\n'
    for name, kind, more in [
        ("news", "social", ""),
        ("tips", "social", ""),
        ("roundup", "social", 'digest = "hourly"'),
        ("code", "security", ""),
    ]
)
LINKS = '"Hello {{ unsubscribe_url }} {{ preferences_url }}"'
NOTE = f'[email]\nsubject = "Hello"\ntext = {LINKS}\n[sms]\nbody = {LINKS}\n[slack]\nbody = {LINKS}\n'
OWN = {"email": "ada@example.com", "phone": "+12025550123", "slack_id": "U0000000ADA"}
OTHER = {"email": "bob@example.com", "phone": "+12025550124", "slack_id": "U0000000BOB"}


@pytest.fixture
def ada(start):
    bell = start(CONFIG, {"note/v1/en.toml": NOTE})
    bell.user("ada", **OWN)
    return bell


def send(bell, channel="email", category="news", user_id="ada", **body):
    sent = bell.send(user_id=user_id, category=category, channels=[channel], **body)
    bell.settle()
    return bell.deliveries(sent)[0]


def links(bell):
    """The last message's links, by the page they lead to."""
    found = re.findall(rf"{URL}(/(\w+)/[\w.-]+)", str(bell.outbox()[-1]))
    return {page: link for link, page in found}


@pytest.mark.parametrize("channel", ["email", "sms", "slack"])
def test_unsubscribing_stops_that_category_at_that_address_alone_until_it_is_undone(ada, channel):
    send(ada, channel, user=OTHER)
    assert links(ada).keys() == {"unsubscribe"}
    link, before = links(ada)["unsubscribe"], ada.get("/v1/users/ada/preferences").json
    for reply in (ada.get(link, key=None), ada.post(link, key=None)):
        assert reply.status == 200
        assert "/preferences/" not in reply.text and "•••" not in reply.text
    assert ada.get("/v1/users/ada/preferences").json == before
    assert ada.get(link.replace("unsubscribe", "preferences"), key=None).status == 404

    assert send(ada, channel, user=OTHER)["reason"] == "opted_out"
    assert send(ada, channel)["reason"] is None
    assert send(ada, channel, "tips", user=OTHER)["reason"] is None
    assert ada.post(link, key=None, headers=FORM, body="undo=1").status == 303
    assert send(ada, channel, user=OTHER)["reason"] is None


def test_security_message_carries_no_link_to_the_account(ada):
    send(ada, category="code", user=OTHER)
    assert links(ada) == {}


def test_digest_carries_no_link_to_the_account_and_an_open_one_is_stopped(ada):
    for user in (OTHER, OTHER):
        send(ada, category="roundup", user=user)
    ada.advance(3600)
    assert links(ada).keys() == {"unsubscribe"}
    send(ada, category="roundup", user=OTHER)
    ada.post(links(ada)["unsubscribe"], key=None)
    ada.advance(3600)
    assert [mail["to"] for mail in ada.outbox()] == [OTHER["email"]]


def test_own_address_and_a_user_without_one_keep_both_links(ada):
    send(ada, user={"email": "ADA@example.com", "phone": OTHER["phone"]})
    assert links(ada).keys() == {"unsubscribe", "preferences"}
    send(ada, user_id="guest", user=OTHER)
    assert links(ada).keys() == {"unsubscribe", "preferences"}
    ada.post(links(ada)["unsubscribe"], key=None)
    assert ada.get("/v1/users/guest/preferences").json["categories"] == {
        "news": {"email": {"enabled": False}}
    }


def test_opt_out_and_its_link_outlive_erasure_and_hold_no_address(ada):
    send(ada, user=OTHER)
    link = links(ada)["unsubscribe"]
    ada.delete("/v1/users/ada")
    assert ada.post(link, key=None).status == 200
    ada.advance(3600)
    assert "bob@" not in str(ada.scan())
    ada.delete(f"/v1/suppressions/{OTHER['email']}")
    assert send(ada, user=OTHER)["reason"] == "opted_out"


def test_opt_out_binds_a_user_with_that_address_until_they_switch_it_on(ada):
    send(ada, user=OTHER)
    ada.post(links(ada)["unsubscribe"], key=None)
    ada.user("bob", **OTHER)
    stopped = send(ada, user_id="bob")
    assert (stopped["reason"], "address" in stopped["last_error"]) == ("opted_out", True)
    preview = ada.post("/v1/notifications/preview", {"user_id": "bob", "category": "news"}).json
    assert [each["reason"] for each in preview["deliveries"]] == ["opted_out", None, None]
    (exported,) = ada.get("/v1/users/bob/export").json["suppressions"]
    assert (exported["reason"], exported["category"]) == ("unsubscribed", "news")

    send(ada, category="tips", user_id="bob")
    page = links(ada)["preferences"]
    assert 'name="on:news:email">' in ada.get(page, key=None).text
    ada.post(page, key=None, headers=FORM, body='shown={"on:news:email":false}&on:news:email=on')
    assert send(ada, user_id="bob")["reason"] is None


def test_id_too_long_for_a_header_still_gets_one_click_unsubscribe(ada):
    user_id = ada.user("".join(chr(0x20000 + number**3 % 40009) for number in range(255)), **OTHER)
    send(ada, user_id=user_id)
    ada.post(ada.outbox()[-1]["headers"]["List-Unsubscribe"].strip("<>").removeprefix(URL), key=None)
    assert send(ada, user_id=user_id)["reason"] == "opted_out"


@pytest.mark.parametrize("channel", ["email", "slack"])
def test_other_address_costs_no_more_calls_than_the_users_own(ada, channel):
    def calls(**body):
        ada.aws_calls.clear()
        send(ada, channel, **body)
        return sum(call.service == "dynamodb" for call in ada.aws_calls)

    calls()  # fills the caches
    assert calls(user=OTHER) <= calls()


def test_slack_message_that_waited_honours_an_opt_out_made_meanwhile(ada):
    send(ada, "slack", user=OTHER)
    waiting = send(ada, "slack", user=OTHER, send_at="2027-01-04T13:00:00Z")
    ada.post(links(ada)["unsubscribe"], key=None)
    ada.advance(3700)
    assert ada.deliveries(waiting["notification_id"])[0]["reason"] == "opted_out"


def test_slack_message_on_its_lane_honours_an_opt_out_made_meanwhile(ada):
    send(ada, "slack", user=OTHER)
    ada.stand_in("send-slack", leave_on_the_lane)
    waiting = send(ada, "slack", user=OTHER)
    assert waiting["status"] == "queued"
    ada.post(links(ada)["unsubscribe"], key=None)
    ada.service.functions.stand_ins.clear()
    ada.advance(1200)
    assert ada.deliveries(waiting["notification_id"])[0]["reason"] == "opted_out"
