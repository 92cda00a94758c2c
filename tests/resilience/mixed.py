"""A scenario with one of everything, and guarantees 1 and 2 as checks on how it ended."""

import json
from collections import Counter
from itertools import count

from bellpull import topology
from bellpull.domain.timing.spans import HOUR
from tests.resilience import faults
from tests.support.browsers import Browser
from tests.support.plain import inbox, person, plain

LAPTOP = Browser()
CATEGORIES = """
secret = ["pin"]
[categories.follow]
kind = "social"
template = "note"
channels = ["push"]
digest = "hourly"
[categories.capped]
kind = "social"
template = "note"
channels = ["sms"]
cap = { limit = 1, per = "1d" }
[categories.backed]
kind = "transactional"
template = "note"
channels = ["email"]
fallback = [{ channel = "sms", after = "20m" }]
[categories.news]
kind = "marketing"
template = "note"
channels = ["push", "email", "inbox"]
"""
MESSAGES = {
    ("push", "token-1", "order"),
    ("email", "u1@example.com", "order"),
    ("sms", "+12025560001", "capped"),
    ("email", "bounce@simulator.amazonses.com", "backed"),
    ("sms", "+12025560003", "backed"),
    ("sms", "+12025560002", "paused"),
    ("push", "token-1", "2: x,y"),
    ("push", "token-1", "news"),
    ("push", "token-2", "news"),
    *(("push", LAPTOP.endpoint, text) for text in ("order", "2: x,y", "news")),
    ("email", "u1@example.com", "news"),
    ("email", "u2@example.com", "news"),
}


def prepare(start, **options):
    hooks = 'webhooks = [{ url = "https://hooks.example.com/", statuses = ["failed"] }]'
    bell = plain(start, "push email inbox", CATEGORIES, top=hooks, allow_errors=True, **options)
    person(bell, 1)
    bell.post("/v1/users/1/devices", LAPTOP.device)
    person(bell, 2, {"quiet_hours": {"start": "11:00", "end": "14:00"}})
    person(bell, 3, email="bounce@simulator.amazonses.com")
    bell.user(4, email="leaver@example.com")
    bell.put("/v1/tenants/acme", {"name": "Acme"})
    bell.post("/v1/topics/all/subscribers", {"user_ids": [1, 2]})
    return bell


def play(bell):
    """Returns the notifications' ids, by name."""
    keys = count()

    def ask(method, path, body=None):
        return faults.ask(bell, method, path, body, {"Idempotency-Key": f"k{next(keys)}"})

    def send(category, text, **body):
        body = {"category": category, "data": {"text": text, "pin": "1"}, "expires_in": "8h", **body}
        return ask("POST", "/v1/notifications", body)["notification_id"]

    sent = {
        "order": send("note", "order", user_id=1, collapse_key="k"),
        "x": send("follow", "x", user_id=1, tenant="acme"),
        "y": send("follow", "y", user_id=1, tenant="acme"),
        "under": send("capped", "capped", user_id=1),
        "over": send("capped", "capped", user_id=1),
        "backed": send("backed", "backed", user_id=3),
        "news": send("news", "news", topic="all"),
        "cancelled": send("follow", "cancelled", user_id=2, send_at="2027-01-04T15:00:00Z"),
        "left": send("follow", "left", user_id=1, tenant="beta"),
        "removed": send("news", "removed", user_id=1, tenant="beta", channels=["inbox"]),
        "muted": send("follow", "muted", user_id=1, tenant="acme", about=["m"]),
        "by key": send("follow", "by key", user_id=1, tenant="acme", about=["k"]),
        "far off": send(
            "note", "far off", topic="all", tenant="acme", about=["k"], send_at="2027-04-04T15:00:00Z"
        ),
        "erased": send("backed", "erased", user_id=4, send_at="2027-01-04T15:00:00Z"),
    }
    bell.advance(HOUR / 2)
    ask("POST", f"/v1/notifications/{sent['cancelled']}/cancel")
    ask("POST", "/v1/notifications/cancel", {"about": "k", "tenant": "acme"})
    ask("PUT", "/v1/users/1/mutes/m?tenant=acme")
    ask("DELETE", "/v1/users/4")
    ask("DELETE", "/v1/tenants/beta/users/1")
    ask("POST", "/v1/categories/capped/pause")
    sent["paused"] = send("capped", "paused", user_id=2)
    bell.advance(HOUR / 4)
    ask("POST", "/v1/categories/capped/resume")
    bell.advance(6 * HOUR)
    return sent


def logged(bell):
    return [row for user in (1, 2) for row in bell.get(f"/v1/users/{user}/deliveries").json["items"]]


def statuses(bell, report):
    """A push that lost three replies counts as sent here. `check` sees that the phone did get it."""
    rows = report.get("deliveries")
    if rows is None:
        rows = [row for row in logged(bell) if row["notification_id"] == report["notification_id"]]
        # The counts have each person once for each channel: as sent, if any of their devices was.
        ranked = sorted(rows, key=lambda row: row["status"] == "sent")
        counted = {(row["user_id"], row["channel"]): row["status"] for row in ranked}
        assert Counter(counted.values()) == report["counts"], "lost from the counts"
    return sorted(
        "sent" if (row["channel"], row["reason"]) == ("push", "unconfirmed") else row["status"]
        for row in rows
    )


def check(bell, sent):
    """Raises AssertionError unless everything ended in the log, and nobody saw anything twice."""
    reports = {name: bell.get(f"/v1/notifications/{each}").json for name, each in sent.items()}
    ended = {
        name: dict(Counter(statuses(bell, report))) if "counts" in report else statuses(bell, report)
        for name, report in reports.items()
    }
    assert sorted(ended.pop("under") + ended.pop("over")) == ["delivered", "suppressed"], (
        "lost, or over the cap"
    )
    assert ended == {
        "order": ["delivered", "sent", "sent", "sent"],
        "x": ["sent"],
        "y": ["sent"],
        "backed": ["delivered", "failed"],
        "news": {"sent": 5, "delivered": 2},
        "cancelled": ["suppressed"],
        "left": ["suppressed"],
        "removed": ["sent"],
        "muted": ["suppressed"],
        "by key": ["suppressed"],
        "far off": {},
        "erased": [],
        "paused": ["delivered"],
    }, "lost"

    # A phone shows one banner for each collapse id.
    outbox = [
        (m["channel"], m["to"], m.get("subject") or m["body"], m.get("collapse_id", n))
        for n, m in enumerate(bell.outbox())
    ]
    seen = Counter(message[:3] for message in set(outbox))
    assert set(seen) == MESSAGES, "lost"
    assert max(seen.values()) == 1, "seen twice"
    assert [sorted(item["body"] for item in inbox(bell, user)) for user in (1, 2)] == [
        ["news", "order"],
        ["news"],
    ]
    told = {json.loads(post.body)["data"]["notification_id"] for post in bell.providers.http.posts}
    unconfirmed = {row["notification_id"] for row in logged(bell) if row["reason"] == "unconfirmed"}
    assert told == {sent["backed"], *unconfirmed}, "status webhook"

    stored = str(bell.scan())
    assert "leaver@" not in stored and stored.count('"forgotten":true') == 2, "kept too long"
    queues = topology.queues(bell.wiring.project.shape)
    waiting = [
        queue.name for each in queues for queue in (each, each.dead_letters) if bell.queue(queue).messages
    ]
    # A pause leaves a timer for its limit, 85 days on, which does nothing once the message has gone.
    # The broadcast that was cancelled by key keeps its timer, which is later still.
    timers = [
        each for each in bell.scan(topology.TIMERS) if int(each["sk"]["S"][:10]) < bell.now + 80 * 24 * HOUR
    ]
    assert waiting == timers == [], "left waiting"
