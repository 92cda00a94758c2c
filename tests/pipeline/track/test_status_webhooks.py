import json
import time

from standardwebhooks import Webhook

from bellpull import topology
from bellpull.domain.timing.clock import rfc3339
from tests.support.plain import note, person, plain

HOOKS = """webhooks = [
    { url = "https://hooks.example.com/all" },
    { url = "https://hooks.example.com/bad", statuses = ["failed"] },
]"""


def heard(bell):
    posts = bell.get("/_dev/webhooks").json["items"]
    return [(post["url"].rpartition("/")[2], json.loads(post["body"])["type"]) for post in posts]


def test_each_change_is_posted_signed_to_the_addresses_that_want_it(start):
    # The library checks the timestamp against the real clock.
    bell = plain(start, "email", top=HOOKS, at=rfc3339(time.time()))
    person(bell, email="bounce@simulator.amazonses.com")
    sent = note(bell, "private words")
    bell.settle()
    assert sorted(heard(bell)) == [
        ("all", "delivery.failed"),
        ("all", "delivery.sent"),
        ("bad", "delivery.failed"),
    ]
    (secret,) = bell.wiring.secrets.lines(topology.WEBHOOK_SECRET)
    for post in bell.providers.http.posts:
        assert Webhook(secret).verify(post.body, post.headers)["data"]["notification_id"] == sent
        assert "simulator" not in post.body and "private" not in post.body


def test_a_receipt_that_stands_in_for_the_reply_still_tells_of_the_send(start):
    bell = plain(start, "sms", top=HOOKS)
    person(bell)
    bell.faults(channel="sms", lost_ack=1)
    note(bell)
    bell.settle()
    assert sorted(heard(bell)) == [("all", "delivery.delivered"), ("all", "delivery.sent")]


def test_a_refused_post_is_retried_under_the_same_id(start):
    bell = plain(start, top=HOOKS)
    person(bell)
    bell.providers.http.post_status = 500
    note(bell)
    bell.advance(3 * 3600)
    bell.providers.http.post_status, refused = 204, len(heard(bell))
    bell.advance(86400)
    assert 2 < refused == len(heard(bell)) - 1
    assert len({post.headers["webhook-id"] for post in bell.providers.http.posts}) == 1


def test_a_post_refused_for_a_day_is_dead_lettered(start):
    bell = plain(start, top=HOOKS, allow_errors=True)
    bell.providers.http.post_status = 301
    note(bell)
    bell.advance(2 * 86400)
    assert len(bell.queue(topology.WEBHOOKS.dead_letters).messages) == 1
    assert 96 < len(heard(bell)) < 200  # every 7.5 to 15 minutes, which is SQS's longest delay
