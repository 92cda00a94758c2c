"""The console says truly what became of a message, a person or a broadcast, and why."""

from urllib.parse import parse_qsl, urlsplit

from bellpull.explanations import explain
from tests.console.pages import act, page, text, words
from tests.support.starter import ORDER


def story(bell, notification_id):
    return text(bell, "/console/notification", id=notification_id)


def subscribe(bell, *users):
    bell.post("/v1/topics/fans/subscribers", {"user_ids": list(users)})


def test_a_number_is_found_in_every_spelling_that_the_api_takes(bell):
    bell.user("ada", name="Ada Sample", phone="+12025550123")
    for wanted in (
        "(+1) 202 555 0123",
        "\u202a+1 202 555 0123\u202c",
        "001 202 555 0123",
        "tel:+12025550123",
    ):
        assert "Ada Sample" in text(bell, "/console/people", q=wanted), wanted


def test_a_dead_device_a_bounce_and_stop_are_marked_with_their_cures(bell):
    bell.user("ada", ["dead-1234", "live-5678"], email="bounce@simulator.amazonses.com", phone="+12025550123")
    bell.post("/_dev/sms", {"from": "+12025550123", "body": "STOP"})
    sent = bell.send(user_id="ada", **ORDER)
    bell.settle()
    code = bell.send(user_id="ada", category="login_code", data={"code": "1"})
    bell.settle()
    card = words(page(bell, "/console/people", q="ada").get_element_by_id("person"))
    for mark in ("…1234 dead", "register it again", "bounced", "Correct the address", "STOP", "START"):
        assert mark in card
    assert "…5678 dead" not in card
    assert "replying STOP" in story(bell, code)
    assert "fcm …1234" in story(bell, sent) and "fcm …5678" in story(bell, sent)


def test_an_ordinary_opt_out_does_not_read_as_stop(bell):
    bell.user("ada", email="ada@example.com", preferences={"channels": {"email": False}})
    sent = bell.send(user_id="ada", **ORDER)
    bell.settle()
    assert "they opted out" in story(bell, sent) and "STOP" not in story(bell, sent)


def test_a_push_whose_reply_was_lost_is_never_said_not_to_have_arrived(bell):
    bell.user("ada", ["live-5678"])
    bell.faults(channel="push", lost_ack=1, receipts=False)
    sent = bell.send(user_id="ada", channels=["push"], expires_in=600, **ORDER)
    bell.settle()
    assert "may have arrived" in explain(bell.deliveries(sent)[0] | {"status": "retrying"})
    assert "may have arrived" in story(bell, sent) and "did not get through" not in story(bell, sent)
    bell.advance(700)
    assert "Given up, because the provider never answered" in story(bell, sent)


def test_a_released_hold_keeps_its_reason(bell):
    bell.user("ada", email="ada@example.com")
    bell.post("/v1/categories/order_shipped/pause")
    sent = bell.send(user_id="ada", channels=["email"], **ORDER)
    bell.settle()
    bell.post("/v1/categories/order_shipped/resume")
    bell.advance(60)
    assert "Delivered." in story(bell, sent) and "Held back for a pause" in story(bell, sent)


def test_a_digests_item_says_that_the_outcome_came_through_a_digest(bell):
    bell.user("ada", email="ada@example.com")
    act(bell, "send", category="new_follower", user="ada")
    bell.advance(3700)
    assert "Put into a digest, and then delivered." in text(bell, "/console/people", q="ada")


def test_a_broadcast_says_when_it_is_scheduled_halted_paused_or_to_nobody(bell):
    subscribe(bell, 1, 2, 3)
    later = bell.send(topic="fans", send_at="2027-02-01T00:00:00Z", **ORDER)
    halted = bell.send(topic="fans", max_recipients=2, **ORDER)
    empty = bell.send(topic="typo", **ORDER)
    bell.settle()
    assert "Scheduled for 2027-02-01 00:00:00 UTC" in story(bell, later)
    assert "max_recipients of 2" in story(bell, halted)
    assert "It reached nobody" in story(bell, empty)
    assert not page(bell, "/console/notification", id=empty).find_class("done")
    bell.post("/v1/categories/order_shipped/pause")
    bell.advance(6)
    paused = bell.send(topic="fans", **ORDER)
    bell.settle()
    assert "order_shipped is paused" in story(bell, paused)


def test_a_broadcasts_failures_lead_to_their_people(bell):
    bell.user("ada", email="ada@example.com")
    bell.user("bob", email="bounce@simulator.amazonses.com")
    subscribe(bell, "ada", "bob")
    bell.send(topic="fans", **ORDER)
    bell.advance(60)
    (link,) = page(bell, "/console/broadcasts").xpath("//a[.='See who, and why']/@href")
    failures = page(bell, urlsplit(link).path, **dict(parse_qsl(urlsplit(link).query))).get_element_by_id(
        "failures"
    )
    assert failures.xpath(".//a/@href") == ["/console/people?q=bob"]
    assert "mail to their address bounced" in words(failures)


def test_a_refused_widening_keeps_what_was_typed(bell):
    subscribe(bell, 1)
    sent = bell.send(topic="fans", rollout_percent=50, **ORDER)
    assert 'value="20"' in act(bell, "widen", "/console/broadcasts", notification=sent, percent=20).text
