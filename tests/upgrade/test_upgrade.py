"""Today's code takes over a deployment of a9f0e5e, the release of storage format 1.

write_fixture.py says what the fixture holds, and how each notification that is named here came to wait.
When one of these tests fails, change the code and leave the fixture as it is.
"""

import base64
import gzip
import json
import zlib
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from tests.support.harness import Bell, error_report, instant
from tests.upgrade import replay

STORED, ISSUED, REPLIES, FINISHED = map(replay.read, ("stored", "issued", "replies", "finished"))
IDS = ISSUED["ids"]
NAMES = {notification_id: name for name, notification_id in IDS.items()}
LEEWAY = 120  # seconds, for back-off and for the order in which workers run
# The old release left a digest's items as `digested`. Now each shows its digest's outcome, and posts it.
DIGEST_ITEMS = {
    "broadcast_digested": {"counts": {"delivered": 1}},
    "over_cap": {"deliveries": ["capped push sent"]},
    **{f"digest_open_{n}": {"deliveries": ["liked push sent"]} for n in (1, 2)},
    **{
        f"{user}_{n}": {"deliveries": [f"{user} push sent"]}
        for user in ("digest_closed", "digest_closer_died")
        for n in (1, 2)
    },
}


@contextmanager
def upgraded():
    bell = Bell(replay.PROJECT, at=STORED["clock"])
    try:
        replay.load(bell, STORED)
        yield bell
    finally:
        bell.close()
    assert not (errors := error_report(bell.logs)), errors


@pytest.fixture
def bell():
    with upgraded() as bell:
        yield bell


@pytest.fixture(scope="module")
def untouched():
    """For tests that change nothing."""
    with upgraded() as bell:
        yield bell


@pytest.fixture(scope="module")
def finished():
    with upgraded() as bell:
        replay.finish(bell, STORED, IDS)
        yield bell


@pytest.fixture(scope="module")
def outcome(finished):
    return replay.outcome(finished, IDS, ISSUED["users"])


def without_additions(new, old):
    """`new`, less the fields that `old` does not have. A cursor counts only as being there or not."""
    if isinstance(new, dict) and isinstance(old, dict):
        kept = {name: without_additions(new[name], old[name]) for name in old if name in new}
        return kept | ({"next": old["next"]} if old.get("next") and new.get("next") else {})
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


def stored_text(bell):
    """Every item as text, with compressed documents unpacked."""
    parts = []
    for value in (value for item in bell.scan() for value in item.values()):
        parts.append(str(value))
        with suppress(KeyError, zlib.error):
            parts.append(zlib.decompress(value["B"]).decode())
    return "\n".join(parts)


def sent_for(bell, notification_id):
    return [each for each in bell.outbox() if each["notification_id"] == notification_id]


# Reads


@pytest.mark.parametrize("path", REPLIES, ids=lambda path: NAMES.get(path.rpartition("/")[2], path))
def test_a_read_gives_what_it_gave(untouched, path):
    reply, old = untouched.get(path), REPLIES[path]
    assert reply.status == old["status"], reply.text
    body = reply.json
    if path.endswith("/export"):  # it lists notifications in no particular order
        for export in (body, old["body"]):
            export["notifications"].sort(key=lambda each: each["notification_id"])
    assert without_additions(body, old["body"]) == old["body"]


def test_an_old_inbox_item_can_be_archived_marked_unread_and_filtered(bell):
    path = "/v1/users/ada/inbox"
    before = bell.get(path).json["items"]
    bell.post(f"{path}/read-all")
    item = before[-1]
    for action in ("archive", "unread"):
        assert bell.post(f"{path}/{item['id']}/{action}").status == 200
    assert item["id"] not in bell.get(path).text
    query = f"archived=true&category={item['category']}"
    assert bell.get(f"{path}?{query}").json["items"] == [item | {"archived": True, "read": False}]
    assert bell.get(f"{path}/unread?{query}").json["count"] == 1
    bell.post(f"{path}/{item['id']}/unarchive")
    assert [each["id"] for each in bell.get(path).json["items"]] == [each["id"] for each in before]


# What callers and recipients hold


def test_an_api_key_keeps_its_scopes_and_a_revoked_one_stays_revoked(untouched):
    keys = ISSUED["keys"]
    assert untouched.get("/v1/users/ada", key=keys["read"]).status == 200
    assert untouched.delete("/v1/users/ada", key=keys["read"]).status == 403
    assert untouched.get("/v1/users/ada", key=keys["revoked"]).status == 401


@pytest.mark.parametrize("user", ["ada", "reader-1"], ids=["earlier signing key", "latest signing key"])
def test_links_and_user_tokens_work(bell, user):
    issued = ISSUED["links"][user]
    page = bell.get(issued["preferences"], key=None)
    assert page.status == 200 and "<form" in page.text

    assert bell.post(issued["unsubscribe"], key=None, body="List-Unsubscribe=One-Click").status == 200
    preferences = bell.get(f"/v1/users/{user}/preferences", key=issued["token"]).json
    assert preferences["categories"]["news"]["email"]["enabled"] is False
    assert bell.get("/v1/users/sleeper/inbox", key=issued["token"]).status == 403


def test_a_user_token_expires_and_a_link_does_not(finished):
    issued = ISSUED["links"]["ada"]
    assert finished.get("/v1/users/ada/inbox", key=issued["token"]).status == 401
    assert finished.get(issued["preferences"], key=None).status == 200


def test_the_links_and_token_of_an_erased_user_stay_dead(untouched):
    issued = ISSUED["links"]["erased"]
    assert untouched.get(issued["preferences"], key=None).status == 404
    assert untouched.post(issued["unsubscribe"], key=None).status == 404
    assert untouched.get("/v1/users/erased/inbox", key=issued["token"]).status == 401


def test_a_repeated_request_gets_its_first_reply_and_stores_nothing(bell):
    before = len(bell.scan("notifications"))
    for request in ISSUED["requests"]:
        reply = bell.post("/v1/notifications", request["body"], {"Idempotency-Key": request["key"]})
        assert reply.status == 202, reply.text
        assert without_additions(reply.json, request["reply"]) == request["reply"]
    assert len(bell.scan("notifications")) == before


def test_an_idempotency_key_is_refused_for_another_body(untouched):
    body = {"user_id": "ada", "category": "note", "data": {"text": "something else"}}
    reply = untouched.post("/v1/notifications", body, {"Idempotency-Key": "every_channel"})
    assert (reply.status, reply.json["code"]) == (422, "idempotency_key_reused")


# Waiting work


@pytest.mark.parametrize("name", [*IDS, "new digest"])
def test_each_message_is_sent_once_and_on_time(outcome, name):
    new, old = (
        [each for each in result["messages"] if each["for"] == name] for result in (outcome, FINISHED)
    )
    assert [each | {"at": None} for each in new] == [each | {"at": None} for each in old]
    for ours, theirs in zip(new, old, strict=True):
        assert abs(instant(ours["at"]) - instant(theirs["at"])) <= LEEWAY


@pytest.mark.parametrize("name", IDS)
def test_each_notification_ends_as_it_would_have(outcome, name):
    assert outcome["notifications"][name] == FINISHED["notifications"][name] | DIGEST_ITEMS.get(name, {})


def test_inboxes_end_as_they_would_have(outcome):
    assert outcome["inboxes"] == FINISHED["inboxes"]


def test_messages_to_one_person_keep_their_order(finished):
    subjects = [each["subject"] for each in finished.outbox("email") if each["to"] == "queued@example.com"]
    assert subjects == ["queued", "queued_second"]


def test_a_push_that_is_sent_again_replaces_the_banner_of_the_old_release(finished):
    (push,) = sent_for(finished, IDS["sender_died_after_push"])
    assert push["collapse_id"] == ISSUED["collapse_id_before_crash"]


def test_each_status_is_posted_once_under_the_same_id_and_secret(finished, outcome):
    of_items = [post for post in outcome["posts"] if post.split()[0] in DIGEST_ITEMS]
    assert [post.split()[3] for post in of_items] == ["delivery.delivered"]
    assert [post for post in outcome["posts"] if post not in of_items] == FINISHED["posts"]
    signer = Webhook(STORED["secrets"]["webhooks"])
    for post in finished.get("/_dev/webhooks").json["items"]:
        headers = post["headers"]
        at = datetime.fromtimestamp(int(headers["webhook-timestamp"]), UTC)
        assert signer.sign(headers["webhook-id"], at, post["body"]) in headers["webhook-signature"].split()


def test_login_codes_are_forgotten_and_an_erasure_is_completed(untouched, finished):
    rows = (
        f"_{IDS['erasing_sent']}",
        f"_{IDS['erasing_held']}",
    )  # in the keys of rows, inbox items and texts
    before, after = stored_text(untouched), stored_text(finished)
    for trace in ("queued-code", "unrouted-code", "private words", "leavers", *rows):
        assert (trace, trace in before, trace in after) == (trace, True, False)


def test_nothing_is_left_waiting(finished):
    sqs = replay.client(finished, "sqs")
    for queue in STORED["queues"]:
        found = sqs.get_queue_attributes(QueueUrl=replay.QUEUE_URL + queue, AttributeNames=["All"])[
            "Attributes"
        ]
        assert {n for name, n in found.items() if name.startswith("ApproximateNumber")} == {"0"}, queue
    assert finished.scan("timers") == []


# New work meets old state


def test_new_messages_respect_old_caps_windows_pauses_suppressions_and_collapse_keys(bell):
    def send(user, category, **body):
        return bell.send(user_id=user, category=category, data={"text": "new"}, **body)

    sent = {
        "capped push digested capped": send("capped", "capped"),
        "liked push digested": send("liked", "like", digest_key="post-17"),
        "ada email delayed paused": send("ada", "paused"),
        "blocked email suppressed blocked": send("blocked", "note", channels=["email"]),
        "ada inbox sent": send("ada", "note", channels=["inbox"], collapse_key="order-1"),
    }
    bell.settle()
    for expected, notification_id in sent.items():
        assert replay.status_of(bell.get(f"/v1/notifications/{notification_id}").json)["deliveries"] == [
            expected
        ]
    inbox = [item["body"] for item in bell.get("/v1/users/ada/inbox").json["items"]]
    assert "new" in inbox and "collapsible" not in inbox

    bell.advance(5 * replay.HOUR)
    digests = [each["body"] for each in bell.outbox("push") if each["to"] == "token-liked"]
    assert digests == ["3: digest_open_1, digest_open_2, new"]


def test_a_push_token_is_taken_from_its_old_owner(bell):
    bell.user("newcomer", ["token-sleeper"])
    assert bell.get("/v1/users/sleeper/devices").json["items"] == []


def test_an_old_notification_can_be_cancelled_and_opened(bell):
    assert bell.post(f"/v1/notifications/{IDS['timer_due']}/cancel", {}).status == 200
    opened = {"user_id": "fallback_waiting", "channel": "inbox"}
    assert bell.post(f"/v1/notifications/{IDS['fallback_waiting']}/opened", opened).status == 200
    bell.advance(2 * replay.HOUR)
    assert sent_for(bell, IDS["timer_due"]) == sent_for(bell, IDS["fallback_waiting"]) == []


def test_a_late_report_from_sns_finds_its_delivery(bell):
    (delivery,) = bell.deliveries(IDS["sms_through_sns"])
    status = {
        "notification": {"messageId": ISSUED["sns_message_id"]},
        "delivery": {
            "destination": delivery["target"],
            "providerResponse": "Message has been accepted by phone",
        },
        "status": "SUCCESS",
    }
    batch = {"logEvents": [{"timestamp": int(bell.now * 1000), "message": json.dumps(status)}]}
    packed = base64.b64encode(gzip.compress(json.dumps(batch).encode())).decode()
    bell.invoke("receipts", {"awslogs": {"data": packed}})
    assert [each["status"] for each in bell.deliveries(IDS["sms_through_sns"])] == ["delivered"]


def test_a_send_by_address_finds_an_old_user_for_their_opt_outs_and_their_erasure(bell):
    address = "sleeper@example.com"
    bell.patch("/v1/users/sleeper/preferences", {"channels": {"email": False}})
    sent = bell.send(to={"email": address}, category="follow", channels=["email"], data={"text": "hi"})
    bell.settle()
    assert [each["decided_by"] for each in bell.deliveries(sent)] == ["channel_off"]
    bell.delete("/v1/users/sleeper")
    assert bell.get(f"/v1/recipients/{address}/deliveries").json["items"] == []
