"""The console's pages and buttons, without a browser."""

import lxml.html
import pytest

from bellpull.console.app import Console
from bellpull.console.pages import people
from bellpull.console.request import ConsoleRequest
from bellpull.console.visitor import DEVELOPER
from bellpull.paths import CONFIG_FILE, STARTER
from tests.console.pages import act, click, page, text, words

CONFIG = (STARTER / CONFIG_FILE).read_text("utf-8")
PAGES = (
    "/",
    "/console",
    "/console/activity",
    "/console/people",
    "/console/broadcasts",
    "/console/simulation",
)


@pytest.mark.parametrize("config", [None, ""])
def test_every_page_opens_with_no_people_and_with_no_categories(start, config):
    bell = start(config)
    assert [bell.get(path, key=None).status for path in PAGES] == [200] * len(PAGES)


def test_person_is_found_by_id_email_or_phone(bell):
    act(bell, "add_samples")
    for wanted in ("4821", " SAM@example.com ", "+1 (202) 555-0123"):
        assert words(page(bell, "/console/people", q=wanted).find(".//h2")) == "Sam Sample"
    assert "Nobody has this id" in text(bell, "/console/people", q="nobody@example.com")
    assert "phone: " in text(bell, "/console/people", q="+12")
    bell.user("twin", email="sam@example.com")
    assert "These people share it" in text(bell, "/console/people", q="sam@example.com")


def test_person_is_found_by_an_address_that_could_be_no_id(bell):
    bell.user("ada", name="Ada Sample", email="a/b@example.com", phone="+49301234567")
    for wanted in ("a/b@example.com", "+49 30/1234567"):
        assert "Ada Sample" in text(bell, "/console/people", q=wanted)


def test_someone_who_was_never_created_has_a_log_with_reasons(bell):
    bell.send(user_id="guest #1", category="login_code", data={"code": "1"})
    bell.settle()
    assert "because their profile has no phone number" in text(bell, "/console/people", q="guest #1")


def test_activity_pages_through_all_that_was_sent_by_anyone(bell):
    later = {"category": "login_code", "data": {"code": "1"}, "send_at": "2027-02-01T00:00:00Z"}
    sent = [bell.send(user_id=number, **later) for number in range(21)]
    first = page(bell, "/console/activity")
    second = lxml.html.fromstring(bell.get(first.xpath("//a[.='Older']/@href")[0]).text)
    listed = [link[-len(sent[0]) :] for each in (first, second) for link in each.xpath("//a[b]/@href")]
    assert listed == sent[::-1]
    assert "Scheduled for 2027-02-01 00:00:00 UTC." in text(bell, "/console/notification", id=sent[0])


def test_sample_audience_can_be_sent_to(bell, monkeypatch):
    monkeypatch.setattr(people, "SAMPLE_AUDIENCE", 10)
    act(bell, "add_audience")
    click(
        bell,
        click(bell, page(bell, "/", category="campaign", audience="topic"), "Send"),
        "Send the broadcast",
    )
    bell.settle()
    assert "20 of 20 deliveries, to 10 people" in text(bell, "/console/broadcasts")


def test_a_broadcast_to_one_subscriber_reached_one_person(bell):
    bell.post("/v1/topics/news/subscribers", {"user_ids": ["ada"]})
    bell.send(topic="news", category="order_shipped", data={"order_id": 1, "carrier": "UPS"})
    bell.settle()
    assert "deliveries, to 1 person" in text(bell, "/console/broadcasts")


def test_samples_go_out_though_the_clock_stands_still(bell):
    bell.user("ada", phone="+12025550123")
    for _ in range(5):
        act(bell, "send", category="login_code", user="ada")
    assert len(bell.outbox("sms")) == 5


def test_refused_send_names_the_cause_and_keeps_what_was_typed(bell):
    reply = act(bell, "send", category="comment", data_for="comment", user="7", data='{"author": "Ada"}')
    shown = lxml.html.fromstring(reply.text)
    assert reply.status == 422
    assert "text" in words(shown.get_element_by_id("objection"))
    assert shown.get_element_by_id("data").value == '{"author": "Ada"}'


def test_bad_input_gets_its_cause_and_stores_nothing(bell):
    before = bell.scan()
    for action, fields, cause in [
        ("advance", {"seconds": "soon"}, "seconds: give a number."),
        ("advance", {"seconds": "nan"}, "advance: give a number"),
        ("set_clock", {"time": "tomorrow"}, "set: give a time"),
        ("set_condition", {"provider": "fax"}, "Choose a provider"),
        ("cancel", {"notification": "ntf_0"}, "No notification has this id"),
        ("send", {"category": "comment", "data_for": "comment", "data": "[" * 100_000}, "is not JSON"),
        ("send", {"category": "nothing", "user": "7"}, "category: "),
    ]:
        reply = act(bell, action, **fields)
        assert (400 <= reply.status < 500, cause in reply.text) == (True, True), fields
    assert bell.get("/console/nothing").status == bell.get("/console/email?id=x").status == 404
    assert bell.get("/?action=send&user=7").status == 200
    assert bell.scan() == before


def test_wrong_setting_is_shown_with_its_line(start):
    bell = start(CONFIG)
    (bell.folder / CONFIG_FILE).write_text(CONFIG.replace('"marketing"', '"fun"'), "utf-8")
    line = CONFIG.splitlines().index('kind = "marketing"') + 1
    assert f"bellpull.toml:{line} categories.campaign.kind: " in text(bell, "/")


def test_console_has_no_simulation_where_it_is_deployed(bell):
    def deployed(target, method="GET", body=b""):
        request = ConsoleRequest(bell.wiring, bell.service.call_api, None, DEVELOPER)
        return Console("deployed").respond(request, method, target, body)

    bell.user("ada", email="ada@example.com")
    sent = bell.send(user_id="ada", category="order_shipped", data={"order_id": 8812, "carrier": "UPS"})
    bell.settle()
    shown = lxml.html.fromstring(deployed(f"/console/notification?id={sent}").body)
    assert "8812" in words(shown.get_element_by_id("email"))
    assert "Simulate" not in words(shown) and "this machine" not in words(shown)
    assert [deployed(path).status for path in PAGES] == [404, 200, 404, 200, 200, 404]
    before, now = bell.scan(), bell.now
    for action in ("add_samples", "add_audience", "advance", "clear_faults"):
        deployed("/console", "POST", f"action={action}&seconds=60".encode())
    assert (bell.scan(), bell.now) == (before, now)
