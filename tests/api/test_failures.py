"""GET /v1/notifications/{id}/failures."""

import pytest

from bellpull.pipeline.broadcast import fan_out

USERS = [f"user-{number}" for number in range(7)]


@pytest.mark.parametrize("audience", [{"topic": "fans"}, {"user_ids": USERS}])
def test_each_failure_is_listed_once_and_an_erased_person_is_left_out(bell, monkeypatch, audience):
    monkeypatch.setattr(fan_out, "PAGE_SIZE", 3)
    for user in USERS:
        bell.user(user, [f"live-{user}" if user == USERS[0] else f"dead-{user}"])
    bell.post("/v1/topics/fans/subscribers", {"user_ids": USERS})
    sent = bell.send(category="order_shipped", data={"order_id": 1, "carrier": "UPS"}, **audience)
    bell.advance(60)
    bell.delete(f"/v1/users/{USERS[1]}")
    pages = [page["items"] for page in bell.pages(f"/v1/notifications/{sent}/failures?limit=2")]
    assert max(map(len, pages)) <= 2
    listed = sorted((each["user_id"], each["channel"], each["reason"]) for page in pages for each in page)
    assert listed == [(user, "push", "unregistered") for user in USERS[2:]]
    assert bell.get(f"/v1/notifications/{sent}/failures?cursor=x").status in (400, 422)
