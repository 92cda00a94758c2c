import json
import zlib

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st
from urllib3 import HTTPResponse
from urllib3.util import parse_url

from bellpull import topology
from bellpull.channels.push.web.encryption import encrypt
from bellpull.channels.push.web.vapid import public_key
from bellpull.domain.people.person import BrowserKeys
from bellpull.domain.people.subscriptions import (
    LONGEST_ENDPOINT,
    from_base64url,
    is_push_service,
    to_base64url,
)
from bellpull.project import Project
from tests.support.browsers import CHROME, Browser
from tests.support.plain import note, plain, report, times

WEB = '{ type = "web", contact = "mailto:ops@example.com" }'
LAPTOP = Browser()
# The worked example of RFC 8291, section 5.
RFC_PRIVATE = "yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw"
RFC_PUBLIC = "BP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A8"
RFC_KEYS = BrowserKeys(
    "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4",
    "BTBZMqHH6r4Tts7J_aSIgg",
)
RFC_BODY = (
    "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK"
    "6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN"
)


def answer_first(bell, *replies):
    """The push service gives these replies, and then works. Returns the times of its calls."""
    http, left, calls = bell.providers.http, list(replies), []
    working = http.push_services

    def push_service(*request):
        calls.append(bell.now)
        return left.pop(0) if left else working(*request)

    http.push_services = push_service
    return calls


def by_provider(bell, sent):
    return {each["provider"]: (each["status"], each["attempts"]) for each in bell.deliveries(sent)}


def test_encryption_matches_the_example_of_rfc_8291():
    key = ec.derive_private_key(int.from_bytes(from_base64url(RFC_PRIVATE)), ec.SECP256R1())
    text = b"When I grow up, I want to be a watermelon"
    assert to_base64url(encrypt(text, RFC_KEYS, key, from_base64url("DGv6ra1nlYgDCS1FRnbzlw"))) == RFC_BODY
    first, second = encrypt(text, RFC_KEYS), encrypt(text, RFC_KEYS)
    assert first[:16] != second[:16] and first[21:86] != second[21:86]  # the salt, and our public key


def test_a_secret_always_gives_the_same_key_and_may_hold_an_existing_one():
    assert public_key(RFC_PRIVATE) == RFC_PUBLIC
    assert (
        public_key("a" * 64)
        == "BMfWSHON4rXWG_P7BJIL3LWBsxgfIBY3emlE5WFNozXZL4M6FdfhfoT16vqEEMr6s2OVe9ARvR9IVNJ6-YT4jQc"
    )


def test_a_page_subscribes_with_a_user_token_and_its_browser_can_decrypt_the_push(bell):
    key = bell.get("/web-push-key", key=None).json["public_key"]
    token = bell.post("/v1/users/1/token", {}).json["token"]
    device = bell.post("/v1/users/1/devices", LAPTOP.device, key=token).json
    assert (device["platform"], device["push_token"]) == ("web", "https://fcm.googleapis.com/…6789")
    sent = bell.send(user_id=1, category="order_shipped", data={"order_id": 8812, "carrier": "UPS"})
    bell.settle()
    (push,) = bell.outbox("push")
    assert LAPTOP.received(bell) == [push["payload"]]
    assert "8812" in push["payload"]["title"] and push["payload"]["notification_id"] == sent
    assert push["headers"]["Authorization"].endswith(f"k={key}")
    shown = json.dumps([bell.deliveries(sent), bell.logs, bell.get("/v1/users/1/devices").json])
    assert not any(secret in shown for secret in (LAPTOP.endpoint, *LAPTOP.keys.values()))


def test_a_project_with_only_web_push_sets_ttl_urgency_and_topic_and_fails_apps_clearly(start):
    bell = plain(start, push=WEB)
    bell.user(1, [LAPTOP.device, "token-1"])
    sent = note(bell, expires_in="1h")
    bell.settle()
    note(bell, "x" * 9000, category="code", collapse_key="ünï code " * 9)
    bell.settle()
    ordinary, urgent = (each["headers"] for each in bell.outbox())
    assert (ordinary["TTL"], ordinary["Urgency"], ordinary.get("Topic")) == ("3600", "normal", None)
    assert (urgent["Urgency"], len(urgent["Topic"])) == ("high", 32)
    assert LAPTOP.received(bell)[1]["body"].endswith("x…")
    errors = {each["status"]: each["last_error"] for each in bell.deliveries(sent)}
    assert errors == {
        "sent": None,
        "failed": "No provider reaches the platform `fcm`. Add one in bellpull.toml.",
    }


def test_only_a_project_with_web_push_has_the_secret():
    def readers(provider):
        category = {"kind": "social", "channels": ["push"]}
        providers = [{"type": "pinpoint", "application_id": "a"}, provider]
        project = Project.model_validate({"push": {"providers": providers}, "categories": {"a": category}})
        return {each.name for each in topology.functions(project.shape) if "vapid" in each.secrets}

    assert readers({"type": "web", "contact": "https://example.com"}) == {"api", "send-push"}
    assert readers({"type": "web"}) == set()


def test_a_project_without_push_has_no_public_key(start):
    reply = plain(start, "email").get("/web-push-key")
    assert (reply.status, reply.json["code"]) == (404, "web_push_not_configured")


def test_apps_and_browsers_share_one_attempt_and_neither_waits_for_the_other(start):
    bell = plain(start)
    bell.user(1, ["token-1", LAPTOP.device])
    sent = note(bell)
    bell.settle()
    assert by_provider(bell, sent) == {"sns": ("sent", 1), "web": ("sent", 1)}
    assert [step["status"] for step in bell.deliveries(sent)[0]["history"]] == ["queued", "sending", "sent"]
    for down, working in (("web", "sns"), ("sns", "web")):
        bell.faults(channel="push", provider=down, transient=1)
        sent = note(bell)
        bell.settle()
        assert [each["provider"] for each in bell.outbox() if each["notification_id"] == sent] == [working]
        bell.faults()
        bell.advance(600)
        assert [each["provider"] for each in bell.outbox() if each["notification_id"] == sent] == [
            working,
            down,
        ]


def test_a_broadcast_keeps_to_the_web_rate_and_disables_every_subscription_that_is_gone(start):
    bell = plain(start, push=f'{{ type = "pinpoint" }}, {WEB[:-1]}, rate = 10 }}')
    browsers = [Browser(f"{'dead' if number < 30 else 'live'}-{number}") for number in range(40)]
    users = [{"user_id": n, "devices": [each.device]} for n, each in enumerate(browsers)]
    users[-1]["devices"].append({"platform": "fcm", "push_token": "token"})
    bell.post("/v1/users/batch", {"users": users})
    calls = answer_first(bell)
    sent = note(bell, everyone=True)
    bell.advance(60)
    assert report(bell, sent)["counts"] == {"sent": 10, "failed": 30}
    assert len(calls) == 40 and calls[-1] - calls[0] >= 3.9
    assert [len(each.received(bell)) for each in browsers[30:]] == [1] * 10 and len(bell.outbox()) == 11
    assert not any(bell.get(f"/v1/users/{n}/devices").json["items"][0]["enabled"] for n in range(30))


def test_each_refusal_ends_as_it_should_without_showing_the_endpoint(start):
    bell = plain(start, push=WEB)
    for status, reason in {404: "unregistered", 403: "rejected", 413: "rejected", 307: "rejected"}.items():
        bell.user(1, [LAPTOP.device])
        calls = answer_first(bell, HTTPResponse(LAPTOP.endpoint, {"Location": LAPTOP.endpoint}, status))
        sent = note(bell)
        bell.advance(60)
        (row,) = bell.deliveries(sent)
        assert (row["status"], row["reason"], len(calls)) == ("failed", reason, 1)
        assert row["last_error"].startswith(f"HTTP {status} from fcm.googleapis.com")
        assert LAPTOP.endpoint not in json.dumps(row)
        assert bell.get("/v1/users/1/devices").json["items"][0]["enabled"] == (status != 404)


def test_a_throttled_subscription_waits_for_retry_after_and_holds_up_nobody_else(start):
    bell = plain(start, push=WEB)
    bell.user(1, [LAPTOP.device])
    bell.user(2, [Browser("other").device])
    answer_first(bell, HTTPResponse(b"", {"Retry-After": "120"}, 429))
    began = bell.now
    for user in (1, 2):
        note(bell, user_id=user)
        bell.settle()
    bell.advance(300)
    other, throttled = times(bell)
    assert other - began < 1 and 120 <= throttled - began < 130


@pytest.mark.parametrize("status", [429, 503])
def test_a_browser_that_must_wait_holds_up_no_later_push_to_the_persons_apps(start, status):
    bell = plain(start)
    bell.user(1, ["token-1", LAPTOP.device])
    calls = answer_first(bell, *[HTTPResponse(b"", {"Retry-After": "300"}, status)] * 8)
    for text in "abcdefgh":
        note(bell, text)
        bell.settle()
    assert [(each["to"], each["body"]) for each in bell.outbox()] == [("token-1", t) for t in "abcdefgh"]
    bell.advance(3600)
    assert sorted(each["body"] for each in LAPTOP.received(bell)) == list("abcdefgh")
    assert (len(bell.outbox()), len(calls)) == (16, 16)


def test_a_push_whose_reply_was_lost_is_repeated_under_the_same_tag(start):
    bell = plain(start, push=WEB)
    bell.user(1, [LAPTOP.device])
    bell.faults(channel="push", lost_ack=1)
    sent = note(bell)
    bell.settle()
    assert [each["tag"] for each in LAPTOP.received(bell)] == [sent, sent]


def test_registration_takes_each_browsers_service_and_names_what_is_wrong(bell):
    def register(**changes):
        body = {"platform": "web", "subscription": LAPTOP.subscription | changes}
        return bell.post("/v1/users/1/devices", body)

    for endpoint in (
        "https://fcm.googleapis.com/wp/a:APA91b-_",
        "https://updates.push.services.mozilla.com/wpush/v2/gAAAAAB",
        "https://web.push.apple.com/QGuQ",
        "https://wns2-par02p.notify.windows.com/w/?token=BQYAAA%2bx%3d",
    ):
        assert register(endpoint=endpoint).status == 201
    for endpoint in (
        "http://fcm.googleapis.com/fcm/send/a",
        "https://fcm.googleapis.com.example.com/fcm/send/a",
        "https://fcm.googleapis.com@example.com/fcm/send/a",
        "https://fcm.googleapis.com:8443/fcm/send/a",
        "https://fcm.googleapis.com/v1/projects/a/messages:send",
        "https://fcm.googleapis.com/fcm/send/../../v1",
        "https://example.com/.notify.windows.com/w",
        "https://evilnotify.windows.com/w",
        f"{CHROME}a\n",
        CHROME + "a" * LONGEST_ENDPOINT,
    ):
        assert register(endpoint=endpoint).json["detail"].startswith("subscription.endpoint: ")
    off_the_curve = to_base64url(b"\x04" + b"\x01" * 64)
    for name, value in (("p256dh", off_the_curve), ("p256dh", "é"), ("p256dh", ""), ("auth", "c2hvcnQ")):
        detail = register(keys=LAPTOP.keys | {name: value}).json["detail"]
        assert detail.startswith(f"subscription.keys.{name}: must be the browser's")
    for body, detail in (
        ({"platform": "web"}, "subscription: is required."),
        ({"platform": "fcm"}, "push_token: is required."),
        (LAPTOP.device | {"push_token": "a"}, "push_token: is not for the platform web"),
    ):
        assert bell.post("/v1/users/1/devices", body).json["detail"].startswith(detail)


@settings(max_examples=200)
@given(
    st.sampled_from(["fcm.googleapis.com", "web.push.apple.com", "a.notify.windows.com"]),
    *[st.lists(st.sampled_from([*"@:/\\.#?\n ", "", "", "/wp/", "example.com"]), max_size=3).map("".join)]
    * 2,
)
def test_an_accepted_endpoint_is_posted_to_the_host_that_was_checked(host, before, after):
    if is_push_service(endpoint := f"https://{before}{host}{after}/wp/a"):
        url = parse_url(endpoint)
        assert (url.host, url.port, url.auth) == (host, None, None)


def test_export_erasure_and_a_new_owner_cover_subscriptions(bell):
    bell.user(1, [LAPTOP.device])
    bell.user(2, [LAPTOP.device])
    exports = [bell.get(f"/v1/users/{user}/export").json["devices"] for user in (1, 2)]
    assert [[device["endpoint"] for device in each] for each in exports] == [[], [LAPTOP.endpoint]]
    assert LAPTOP.keys["auth"] in str(bell.scan()) and LAPTOP.keys["auth"] not in str(exports)
    bell.delete("/v1/users/2")
    bell.settle()
    assert not any(secret in str(bell.scan()) for secret in (LAPTOP.endpoint, *LAPTOP.keys.values()))


def test_a_person_keeps_25_devices_with_browsers_where_the_last_release_does_not_look(bell):
    bell.user(1, ["oldest"])
    bell.advance(1)
    bell.user(1, [Browser(f"{number}-".ljust(900, "x")).device for number in range(25)])
    (item,) = bell.scan(topology.PEOPLE)
    stored = item["doc"]["B"]
    document = zlib.decompress(stored if isinstance(stored, bytes) else from_base64url(stored))
    assert len(document) < 32_000
    assert "devices" not in json.loads(document) and len(json.loads(document)["browsers"]) == 25
