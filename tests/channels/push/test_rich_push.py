import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.channels.push.payload import fit, raw_payload
from bellpull.domain.deliveries.sending import OutgoingMessage
from bellpull.domain.errors import Unrenderable
from bellpull.project import Project
from bellpull.rendering import Templates
from bellpull.rendering.check import check_templates
from tests.support.browsers import Browser
from tests.support.harness import aws_error
from tests.support.plain import crowd, inbox, note, plain

IMAGE = "https://example.com/a.png"
RICH = """
[push]
title = "Note"
body = "{{ text }}"
url = "https://example.com/"
image = "{{ image | default('https://example.com/a.png') }}"
sound = "chime.caf"
badge = 3
data = { screen = "orders", order = "{{ order | default(17) }}" }
"""
UNREAD = '[push]\nbody = "{{ text }}"\nbadge = "unread"\n[inbox]\nbody = "{{ text }}"'
IPHONE = {"platform": "apns", "push_token": "ab" * 32}
DATA = {"screen": "orders", "order": "17"}


def badges(bell):
    messages = (each["payload"]["fcmV1Message"]["message"] for each in bell.outbox("push"))
    return [each["android"]["notification"]["notification_count"] for each in messages]


@pytest.mark.parametrize("provider", ["sns", "pinpoint"])
def test_each_platform_gets_its_documented_shape(start, provider):
    bell = plain(start, template=RICH, push=f'{{ type = "{provider}" }}')
    bell.user(1, [IPHONE, "token-1", Browser().device])
    sent = note(bell, expires_in="1h")
    bell.settle()
    payloads = {each["platform"]: each["payload"] for each in bell.outbox()}
    text, url = {"title": "Note", "body": "hi"}, {"url": "https://example.com/"}
    data, aps = (
        {"notification_id": sent, **url, **DATA},
        {"sound": "chime.caf", "badge": 3, "mutable-content": 1},
    )
    assert payloads["apns"] == {"aps": {"alert": text, **aps, "content-available": 0}, "image": IMAGE, **data}
    assert payloads["fcm"]["fcmV1Message"]["message"] == {
        "notification": text | {"image": IMAGE},
        "data": data,
        "android": {
            "priority": "high",
            "ttl": "3600s",
            "collapse_key": sent,
            "notification": {"tag": sent, "sound": "chime.caf", "notification_count": 3},
        },
        "apns": {
            "headers": {"apns-collapse-id": sent, "apns-expiration": str(int(bell.now) + 3600)},
            "payload": {"aps": aps},
            "fcm_options": {"image": IMAGE},
        },
    }
    content = text | url | {"image": IMAGE, "sound": "chime.caf", "badge": 3, "data": DATA}
    assert payloads["web"] == content | {"notification_id": sent, "tag": sent}
    assert bell.deliveries(sent)[0]["content"] == content


def test_data_that_cannot_fit_fails_the_push_and_a_bad_image_is_left_out(start):
    bell = plain(start, template=RICH)
    bell.user(1, [IPHONE])
    too_large = bell.send(user_id=1, category="note", data={"text": "hi", "order": "é" * 2000})
    bell.send(user_id=1, category="note", data={"text": "hi", "image": "http://example.com/a.png"})
    bell.settle()
    (row,), (push,) = bell.deliveries(too_large), bell.outbox()
    assert (row["status"], row["reason"]) == ("failed", "too_large") and "`data` is " in row["last_error"]
    assert "image" not in push["payload"] and "mutable-content" not in push["payload"]["aps"]


def repeated(most):
    return st.builds(str.__mul__, st.sampled_from(["a", "é", '"', "😀"]), st.integers(1, most))


@settings(max_examples=100)
@given(repeated(2000), repeated(3000), repeated(900), repeated(900), repeated(1500))
def test_every_payload_fits_with_its_data_whole(title, body, url, image, value):
    content = {
        "title": title,
        "body": body,
        "url": url,
        "image": image,
        "badge": 999999,
        "data": {"k": value},
    }
    try:
        fitted = fit(content)
    except Unrenderable:
        assert len(json.dumps(value, ensure_ascii=False).encode()) > 3000
        return
    assert fitted["data"] == {"k": value} and fitted["title"]
    assert (fitted.get("url", url), fitted.get("image", image)) == (url, image)
    for platform, limit in (("apns", 4096), ("fcm", 4096), ("web", 3993)):
        message = OutgoingMessage(
            "d", "n" * 30, "to", fitted, "social", 10**7, False, '"' * 64, platform, expires_at=2**31
        )
        assert len(raw_payload(message).encode()) <= limit


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ('data = { from = "a" }', "FCM reserves the key `from`"),
        ('data = { "google.c.a" = "a" }', "FCM reserves"),
        ('data = { aps = "a" }', "APNs reserves"),
        ('data = { url = "a" }', "Bellpull reserves"),
        ("data = { count = 1 }", "must be text in quotes"),
        ("badge = -1", "whole number"),
        ("badge = true", "whole number"),
        ('badge = "many"', "whole number"),
        ('image = "a.png"', "https://"),
    ],
)
def test_the_check_names_the_line_of_a_field_that_no_provider_would_take(line, error):
    templates = Templates({"note/v1/en.toml": f'[push]\nbody = "hi"\n{line}'}, "en")
    (finding,) = (each for each in check_templates(Project(), templates) if each.severity == "error")
    assert finding.line == 3 and error in finding.message


def test_a_built_in_digest_keeps_the_sound_the_badge_and_what_its_items_share(start):
    bell = plain(start, rules='digest = "hourly"', kind="social", template=RICH)
    bell.user(1, [Browser().device])
    for order in (1, 2):
        bell.send(user_id=1, category="note", data={"text": "hi", "order": order})
    bell.advance(2 * 3600)
    (push,) = bell.outbox()
    expected = {"sound": "chime.caf", "badge": 3, "image": IMAGE, "data": {"screen": "orders"}}
    assert expected.items() <= push["payload"].items() and push["title"] == "2 new notifications"


def test_the_log_hides_secrets_and_link_tokens_in_data(start):
    template = (
        '[push]\nbody = "hi"\nsound = "none"\ndata = { pin = "{{ text }}", link = "{{ preferences_url }}" }'
    )
    bell = plain(start, rules='secret = ["text"]', template=template)
    bell.user(1, [IPHONE])
    sent = note(bell, "4711")
    bell.settle()
    payload, logged = bell.outbox()[0]["payload"], bell.deliveries(sent)[0]["content"]["data"]
    assert (payload["pin"], logged["pin"]) == ("4711", "[hidden]") and "sound" not in payload["aps"]
    assert logged["link"].endswith("/hidden") and not payload["link"].endswith("/hidden")


def test_the_unread_badge_counts_the_notifications_own_item_in_sends_previews_and_the_log(start):
    bell = plain(start, "push inbox", template=UNREAD)
    bell.user(1, ["token-1"])
    for _ in range(2):
        sent = note(bell)
        bell.settle()
    assert badges(bell) == [1, 2]
    assert [each["content"].get("badge") for each in bell.deliveries(sent) if each["target"]] == [2]
    bell.post(f"/v1/users/1/inbox/{inbox(bell)[0]['id']}/read")
    preview = bell.post(
        "/v1/notifications/preview", {"user_id": 1, "category": "note", "data": {"text": "a"}}
    )
    assert [each["content"]["badge"] for each in preview.json["deliveries"] if each["target"]] == [2]


@pytest.mark.parametrize("inbox_is_late", [False, True])
def test_a_broadcast_gives_each_person_their_own_unread_badge(start, inbox_is_late):
    bell = plain(start, "push inbox", template=UNREAD, push='{ type = "pinpoint" }', allow_errors=True)
    crowd(bell, 3)
    note(bell, user_id=2)
    bell.patch("/v1/users/3/preferences", {"channels": {"inbox": False}})
    bell.settle()

    def fail_inbox_writes(call):
        if (
            inbox_is_late
            and call.operation == "BatchWriteItem"
            and "-inbox" in str(call.params["RequestItems"])
        ):
            raise aws_error("ThrottlingException")

    stop = bell.before_call(fail_inbox_writes)
    note(bell, topic="all")
    bell.advance(30)
    stop()
    assert len(inbox(bell)) == (not inbox_is_late)
    by_token = dict(zip((each["to"] for each in bell.outbox()), badges(bell), strict=True))
    assert by_token == {"token-1": 1, "token-2": 2, "token-3": 0}


def test_a_fixed_badge_costs_no_read_of_the_inbox(start):
    bell = plain(start, template=RICH)
    bell.user(1, ["token-1"])
    note(bell)
    bell.settle()
    assert badges(bell) == [3] and not [call for call in bell.aws_calls if "-inbox" in str(call.params)]
