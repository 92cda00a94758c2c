"""Posts of the webhook channel, while functions die and calls fail."""

from collections import Counter
from random import Random

import pytest

from bellpull.domain.timing.spans import HOUR
from bellpull.local.invocation import Killed
from tests.resilience.depth import EVERY_CALL
from tests.resilience.faults import ask, fail_or_kill, kill_at
from tests.support.destinations import posting, url_of


def play(start, disturb, audience):
    """Sends to two destinations that work and one that is gone."""
    bell = posting(start, users=(1, 2), allow_errors=True)
    bell.user(3, webhook={"url": url_of(3) + "/410", "format": "json"})
    disturb(bell)

    send = {"category": "note", "data": {"text": "hi"}, "idempotency_key": "k", "expires_in": "3h"}
    ask(bell, "POST", "/v1/notifications", send | audience)
    bell.advance(4 * HOUR)
    for user in (1, 2):
        (row,) = ask(bell, "GET", f"/v1/users/{user}/deliveries")["items"]
        assert row["status"] == "sent" or row["reason"] == "unconfirmed", "unfinished"
        posts = Counter(each["headers"]["webhook-id"] for each in bell.outbox() if each["to"] == url_of(user))
        assert len(posts) == 1, "lost, or repeated under another id"
        assert posts.total() <= min(1 + row["lost_replies"], 3), "repeated without a lost reply"
    (row,) = ask(bell, "GET", "/v1/users/3/deliveries")["items"]
    assert row["reason"] in ("destination_gone", "destination_disabled")
    bell.close()
    return bell


AUDIENCES = pytest.mark.parametrize("audience", [{"user_ids": [1, 2, 3]}, {"everyone": True}], ids=str)


@AUDIENCES
def test_no_post_is_lost_wherever_the_sender_dies(start, audience):
    def crash(number, when):
        kill = kill_at(number, lambda call: call.function == "send-webhook")
        bell = play(start, lambda bell: getattr(bell, f"{when}_call")(kill), audience)
        assert [type(error) for _, error in bell.crashes] == [Killed]

    calls = []
    play(start, lambda bell: bell.before_call(calls.append), audience)
    calls = [call for call in calls if call.function == "send-webhook"]
    places = [(number, when) for number in range(len(calls)) for when in ("before", "after")]
    first_post = next(number for number, call in enumerate(calls) if call.service == "http")
    for place in places if EVERY_CALL else [(first_post, "after")]:
        crash(*place)


@AUDIENCES
@pytest.mark.parametrize("seed", range(20 if EVERY_CALL else 1))
def test_no_post_is_lost_while_destinations_and_aws_fail(start, audience, seed):
    def disturb(bell):
        bell.faults(channel="webhook", transient=0.3, lost_ack=0.3, seed=seed)
        bell.after_call(fail_or_kill(Random(seed), 0.03))

    play(start, disturb, audience)
