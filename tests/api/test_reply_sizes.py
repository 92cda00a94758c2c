"""Every reply fits in what Lambda may return, however much is stored."""

import pytest

from bellpull.local.runtime.gateway import MOST_REPLY_BYTES
from bellpull.usecases.reply_size import reply_bytes, without_excess_content
from tests.support.plain import note, person, plain

# Each quote takes four bytes in Lambda's reply, which holds our JSON as a JSON string.
QUOTES = '"' * 30_000
TEMPLATE = """
[email]
subject = "Hi"
html = "<p>Hi</p>"
text = "{{ text }}"
[inbox]
title = "Hi"
body = "{{ text }}"
"""


def test_the_log_the_inbox_and_the_export_page_by_bytes_and_lose_nothing(start):
    bell = plain(start, "email inbox", template=TEMPLATE)
    person(bell)
    sent = sorted(note(bell, QUOTES) for _ in range(56))
    bell.advance(60)

    def listed(path, part):
        return bell.listed(f"/v1/users/1/{path}", part)

    def ids(entries):
        return sorted(each["notification_id"] for each in entries)

    log = listed("deliveries?limit=1000", "items")
    assert ids(log) == sorted(sent * 2)
    assert all(QUOTES in str(each["content"]) for each in log)
    assert ids(listed("inbox?limit=1000", "items")) == sent
    assert ids(listed("inbox?limit=1000&unread=true", "items")) == sent
    export = list(bell.pages("/v1/users/1/export"))
    assert ids(each for page in export for each in page["deliveries"]) == sorted(sent * 2)
    assert ids(each for page in export for each in page["inbox"]) == sent
    assert {each["notification_id"] for page in export for each in page["notifications"]} == set(sent)


def test_the_users_of_one_address_page_by_bytes(bell):
    user = {"email": "shared@example.com", "attributes": {"bio": '"' * 8000}}
    for first in range(0, 200, 50):
        bell.post("/v1/users/batch", {"users": [{"user_id": first + n, **user} for n in range(50)]})
    found = bell.pages("/v1/users?email=shared@example.com&limit=1000")
    assert sorted(int(each["user_id"]) for page in found for each in page["items"]) == list(range(200))


def test_an_export_gives_each_topic_once(start):
    bell = plain(start)
    for topic in ("a", "b"):
        bell.post(f"/v1/topics/{topic}/subscribers", {"user_ids": [1]})
    for _ in range(30):
        note(bell)
    bell.settle()
    assert [sorted(page["topics"]) for page in bell.pages("/v1/users/1/export")] == [["a", "b"], []]


def test_topics_that_do_not_fit_follow_on_the_next_page_of_an_export(bell):
    topics = [f"{number:03}" + "😀" * 252 for number in range(510)]
    for topic in topics:
        bell.wiring.store.topics.subscribe(topic, ["1"], 1)
    export = list(bell.pages("/v1/users/1/export"))
    assert len(export) == 2
    assert sorted(topic for page in export for topic in page["topics"]) == topics


@pytest.mark.parametrize(
    ("quotes", "status"), [(MOST_REPLY_BYTES // 2, 500), (MOST_REPLY_BYTES // 2 - 50, 200)]
)
def test_the_local_gateway_refuses_what_lambda_would(start, quotes, status):
    bell = start(allow_errors=True)
    bell.stand_in("api", lambda event, context: {"statusCode": 200, "body": '"' * quotes})
    assert bell.get("/health").status == status


def test_a_status_and_a_preview_list_every_device_and_leave_out_text_that_does_not_fit(start, monkeypatch):
    # No push is large enough to reach the real limit.
    monkeypatch.setattr(without_excess_content, "__defaults__", (2500,))
    bell = plain(start)
    bell.user(1, ["a", "b", "c"])
    body = {"user_id": 1, "category": "note", "data": {"text": "x" * 1000}}
    sent = bell.send(**body)
    bell.settle()
    for listed in (bell.deliveries(sent), bell.post("/v1/notifications/preview", body).json["deliveries"]):
        assert [each["content"] is not None for each in listed] == [True, True, False]


def test_a_batchs_errors_are_shortened_so_that_they_fit(start):
    others = "".join(
        f'[categories.{"c" * 50}{n}]\nkind = "social"\nchannels = ["push"]\ntemplate = "note"\n'
        for n in range(500)
    )
    bell = plain(start, rules=others)
    reply = bell.post(
        "/v1/notifications/batch", {"notifications": [{"user_id": 1, "category": "nope"}] * 100}
    )
    error = reply.json["items"][0]["error"]
    assert error["detail"].startswith("category: there is no category") and error["detail"].endswith("...")
    assert reply_bytes(reply.json) < MOST_REPLY_BYTES // 2
