from datetime import timedelta

import pytest

from bellpull.schemas.fields import MAX_BATCH, MAX_BODY, MAX_USERS
from bellpull_client import ApiError, Client, batches
from tests.support.starter import ORDER

BUSY = (503, {"Retry-After": "3600"}, {"code": "unavailable", "detail": "Busy."})


@pytest.fixture
def client(front):
    with Client(front.url, "bellpull-dev", sleep=lambda _: None) as client:
        yield client


def accepted(count, status="queued"):
    return 200, {}, {"items": [{"index": index, "status": status} for index in range(count)]}


def test_the_client_knows_the_limits_of_the_api():
    assert (batches.MOST_NOTIFICATIONS, batches.MOST_ENTRIES) == (MAX_BATCH, MAX_USERS)
    assert 0.9 * MAX_BODY < batches.MOST_BYTES < MAX_BODY - 1000


def test_a_large_batch_keeps_its_indexes_and_is_safe_to_repeat(client):
    sends = [{"user_id": n, "category": "none", "idempotency_key": f"key-{n}"} for n in range(102)]
    sends[0] |= ORDER
    sends[101] |= ORDER
    results = client.send_batch(iter(sends))
    assert [(each["index"], each["idempotency_key"]) for each in results] == [
        (n, f"key-{n}") for n in range(102)
    ]
    assert [each["index"] for each in results if "error" not in each] == [0, 101]
    assert results[0]["notification_id"] != results[101]["notification_id"]
    assert client.send_batch(sends)[101]["notification_id"] == results[101]["notification_id"]


def test_a_batch_that_fails_half_way_gives_the_keys_of_all_its_entries(client, front):
    front.script = [accepted(100), BUSY]
    with pytest.raises(ApiError) as raised:
        client.send_batch({"user_id": n, **ORDER} for n in range(150))
    assert len(set(raised.value.idempotency_keys)) == 150


def test_nothing_is_sent_if_a_late_entry_cannot_be_encoded(client, front):
    with pytest.raises(TypeError):
        client.send_batch([*({"user_id": n, **ORDER} for n in range(150)), {"data": {"a": object()}}])
    assert front.requests == []


def test_the_other_batch_calls_are_split_by_count_and_by_size(client, front):
    front.script = [
        accepted(1000),
        accepted(1),
        accepted(1000),
        accepted(2),
        (204, {}, None),
        (204, {}, None),
    ]
    assert client.update_users({"user_id": n} for n in range(1001))[-1]["index"] == 1000
    assert client.suppress_batch(f"{n}@example.com" for n in range(1002))[-1]["index"] == 1001
    client.subscribe("news", range(1001))
    assert (len(front.requests), front.script) == (6, [])
    large = [{"user_id": n, "attributes": {"a": "x" * 15_000}} for n in range(80)]
    assert [each["status"] for each in client.update_users(large, dry_run=True)] == ["created"] * 80


def test_a_timedelta_is_taken_wherever_a_span_is(client, front):
    send = {"user_id": 1, **ORDER, "expires_in": timedelta(minutes=10)}
    assert client.preview(**send)
    first = client.send(**send, idempotency_key="a")
    assert client.send(**send | {"expires_in": "10m"}, idempotency_key="a") == first
    assert "error" not in client.send_batch([send])[0]
    assert (
        client.user_token(1, expires_in=timedelta(days=2))["expires_at"]
        == (client.user_token(1, expires_in="2d")["expires_at"])
    )

    def every(span):
        return {"categories": {"comment": {"email": {"digest": span}, "push": None}}}

    for save in (client.put_preferences, client.update_preferences):
        assert save(1, **every(timedelta(hours=2)))["categories"]["comment"]["email"] == {"digest": "2h"}
    client.update_users([{"user_id": 1, "preferences": every(timedelta(seconds=89.5))}])
    assert client.preferences(1)["categories"]["comment"]["email"] == {"digest": "90s"}
    with pytest.raises(ApiError, match="expires_in: must be a duration"):
        client.send(**send | {"expires_in": timedelta(seconds=-5)})
    with Client(front.url, "bellpull-dev", timeout=timedelta(seconds=9)) as patient:
        patient.health()
