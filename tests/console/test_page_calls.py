"""The Broadcasts page, and a person's page while digests wait, make at most ten AWS calls."""

from tests.console.pages import words
from tests.support.console import signed_in


def counted_page(bell, path, **query):
    admin = signed_in(bell, "admin")
    bell.aws_calls.clear()
    shown = words(admin.page(path, **query))
    assert len(bell.aws_calls) <= 10, [each.operation for each in bell.aws_calls]
    return shown


def test_a_full_page_of_broadcasts(deployed):
    deployed.user("ada", email="ada@example.com")
    deployed.post("/v1/topics/news/subscribers", {"user_ids": ["ada"]})
    for number in range(6):
        deployed.send(topic="news", category="order_shipped", data={"order_id": number, "carrier": "UPS"})
    deployed.settle()
    deployed.advance(31)  # so that the live release is read again
    assert counted_page(deployed, "/console/broadcasts").count("deliveries, to 1 person") == 5


def test_a_person_whose_digests_wait_and_hold_keys(deployed):
    deployed.user("ada", ["push-token-of-ada"], email="ada@example.com")
    deployed.put("/v1/users/ada/mutes/project:7", {})
    for more in ({"about": ["post:1"], "tenant": "acme"}, {"about": ["post:2"]}) * 2:
        deployed.send(user_id="ada", category="new_follower", data={"follower": "Bo"}, **more)
    deployed.settle()
    for channel in ("email", "push"):
        deployed.faults(channel=channel, transient=1)
    deployed.advance(3610)
    assert "cancelled" not in counted_page(deployed, "/console/people", q="ada")
    deployed.post("/v1/notifications/cancel", {"about": "post:2"})
    assert "cancelled" in counted_page(deployed, "/console/people", q="ada")
