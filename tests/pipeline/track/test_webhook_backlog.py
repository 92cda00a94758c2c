"""A new stream reader gets up to a day of old records, and must not post them to a status webhook."""

import json

from bellpull import topology
from tests.support.plain import note, person, plain


def test_only_changes_from_when_the_webhooks_were_added_are_posted(start):
    bell = plain(start, "email", top='webhooks = [{ url = "https://hooks.example.com/all" }]')
    person(bell)
    bell.queue(topology.WEBHOOKS).created_at = int(bell.now) + 3600
    note(bell)
    bell.advance(3600)
    in_the_same_second = note(bell)
    bell.settle()
    posted = {json.loads(post.body)["data"]["notification_id"] for post in bell.providers.http.posts}
    assert posted == {in_the_same_second}
