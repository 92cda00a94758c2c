"""A message never outlasts the records that it needs, however long its category is paused."""

import re

import pytest

from bellpull.domain.errors import ProjectError
from bellpull.domain.timing.spans import DAY
from tests.pipeline.retention import expiries
from tests.support.plain import crowd, note, plain, report, texts

AUDIENCES = pytest.mark.parametrize("audience", [{"user_id": 1}, {"topic": "all"}])


def paused(start, rules=""):
    bell = plain(start, rules=rules)
    crowd(bell, 1)
    bell.post("/v1/categories/note/pause")
    return bell


def logged(bell):
    return {(each["status"], each["reason"]) for each in bell.get("/v1/users/1/deliveries").json["items"]}


@AUDIENCES
@pytest.mark.parametrize("rules", ["", 'digest = "daily"'])
def test_a_message_fails_as_expired_before_its_notification_is_deleted(start, audience, rules):
    bell = plain(start, rules=rules)
    crowd(bell, 1)
    sent = note(bell, **audience)
    if rules:
        bell.settle()
    bell.post("/v1/categories/note/pause")
    bell.advance(84 * DAY)
    assert report(bell, sent)["status"] == "in_progress"
    bell.advance(2 * DAY)
    assert (report(bell, sent)["status"], logged(bell)) == ("done", {("failed", "expired")})


@AUDIENCES
def test_a_longer_expires_in_outlasts_a_longer_pause(start, audience):
    bell = paused(start)
    sent = note(bell, expires_in="200d", **audience)
    bell.advance(150 * DAY)
    assert (report(bell, sent)["status"], logged(bell)) == ("in_progress", {("delayed", "paused")})
    assert min(expiries(bell, "deliveries") + expiries(bell, "notifications")) > bell.now
    bell.post("/v1/categories/note/resume")
    bell.advance(70 * DAY)
    assert (report(bell, sent)["status"], texts(bell)) == ("done", ["hi"])


def test_a_broadcast_keeps_its_counts_for_as_long_as_it_can_be_read(start):
    bell = plain(start)
    crowd(bell, 2)
    note(bell, topic="all", expires_in="366d")
    bell.settle()
    counts = [int(item["ttl"]["N"]) for item in bell.scan("state") if re.search("letters|cursors", str(item))]
    assert len(counts) == 2
    assert min(counts) > max(expiries(bell, "notifications"))


def test_a_fallback_may_not_wait_longer_than_the_log_is_kept(start):
    with pytest.raises(ProjectError, match="under 90 days"):
        plain(start, rules='fallback = [{ channel = "email", after = "90d" }]')
