"""Which items count as read: after `read`, after `read-all` with or without `through`, and after a replay."""

from contextlib import contextmanager

import pytest

from tests.support.plain import crowd, inbox, note, plain


def read_through(bell, item_id):
    return bell.post("/v1/users/1/inbox/read-all", {"through": item_id})


def ids(bell):
    return {item["body"]: item["id"] for item in inbox(bell)}


def unread(bell):
    return [item["body"] for item in inbox(bell) if not item["read"]]


def test_newer_items_stay_unread_and_an_older_mark_undoes_nothing(start):
    bell = plain(start, "inbox")
    for text in "abcd":
        note(bell, text)
        bell.settle()
    item = ids(bell)
    bell.post(f"/v1/users/1/inbox/{item['c']}/read")
    for through in "ca":
        assert read_through(bell, item[through]).json == {"count": 1, "label": "1"}
        assert unread(bell) == ["d"]


def test_an_item_that_is_not_in_this_inbox_is_refused(start):
    bell = plain(start, "inbox")
    note(bell, "mine")
    note(bell, "theirs", user_id=2)
    bell.settle()
    for through in (inbox(bell, 2)[0]["id"], "watermark"):
        assert read_through(bell, through).json["code"] == "item_not_found"
    assert [read_through(bell, through).status for through in ("", 7)] == [422, 422]
    assert unread(bell) == ["mine"]


@contextmanager
def broadcast_held_back(start):
    """Broadcasts "slow", then sends "quick". The broadcast arrives only when the block ends."""
    bell = plain(start, "inbox")
    crowd(bell, 1)
    held_back = []
    bell.stand_in("fan-out", lambda event, context: held_back.append(event))
    note(bell, "slow", topic="all")
    note(bell, "quick")
    yield bell
    del bell.service.functions.stand_ins["fan-out"]
    bell.invoke("fan-out", held_back[0])
    bell.settle()


def overtaken_broadcast(start, seconds):
    """Returns a service where "slow" is listed below "quick", but arrived this much later."""
    with broadcast_held_back(start) as bell:
        bell.settle()
        bell.advance(seconds)
    assert unread(bell) == ["quick", "slow"]
    return bell


def test_an_item_that_arrived_later_stays_unread_though_it_is_listed_lower(start):
    bell = overtaken_broadcast(start, 10)
    read_through(bell, ids(bell)["quick"])
    assert unread(bell) == ["slow"]


def test_items_that_arrived_in_one_millisecond_are_marked_in_the_order_of_the_list(start):
    bell = overtaken_broadcast(start, 0)
    read_through(bell, ids(bell)["quick"])
    assert unread(bell) == []


def test_a_newer_item_stays_unread_when_routed_together_with_one_that_has_a_collapse_key(start):
    bell = plain(start, "inbox")
    note(bell, "older", collapse_key="k")
    note(bell, "newer")
    bell.settle()
    read_through(bell, ids(bell)["older"])
    assert unread(bell) == ["newer"]


def badge(bell):
    return bell.get("/v1/users/1/inbox/unread").json


def test_the_badge_follows_reads_and_read_all(start):
    bell = plain(start, "inbox")
    for text in "abc":
        note(bell, text)
    bell.settle()
    read_one = f"/v1/users/1/inbox/{inbox(bell)[0]['id']}/read"
    counts = [badge(bell)["count"]]
    for path in (read_one, read_one, "/v1/users/1/inbox/read-all"):
        bell.post(path)
        counts.append(badge(bell)["count"])
    note(bell, "d")
    bell.settle()
    assert [*counts, badge(bell)["count"]] == [3, 2, 2, 0, 1]
    assert [(item["body"], item["read"]) for item in inbox(bell)] == [
        ("d", False),
        ("c", True),
        ("b", True),
        ("a", True),
    ]


def test_an_older_event_written_after_read_all_is_unread(start):
    with broadcast_held_back(start) as bell:
        bell.advance(10)
        bell.post("/v1/users/1/inbox/read-all")
    assert [item["body"] for item in inbox(bell, query="?unread=true")] == ["slow"]


@pytest.mark.parametrize("audience", [{"user_id": 1}, {"topic": "all"}])
def test_a_replay_never_marks_a_read_item_unread(start, audience):
    bell = plain(start, "inbox")
    crowd(bell, 1)
    batches = []
    stop = bell.on_batch(lambda function, records: batches.append((function, records)))
    note(bell, **audience)
    bell.settle()
    stop()
    bell.post(f"/v1/users/1/inbox/{inbox(bell)[0]['id']}/read")
    for function, records in batches:
        bell.invoke(function, {"Records": records})
    bell.settle()
    assert [item["read"] for item in inbox(bell)] == [True]


@pytest.mark.parametrize("query", ["limit=40", "limit=40&unread=true"])
def test_the_badge_stops_at_99_and_pages_cover_the_inbox(start, query):
    bell = plain(start, "inbox")
    for number in range(105):
        note(bell, str(number))
    bell.settle()
    assert badge(bell) == {"count": 100, "label": "99+"}
    bodies = [item["body"] for item in bell.listed(f"/v1/users/1/inbox?{query}")]
    assert bodies == [str(number) for number in reversed(range(105))]


def test_a_replay_does_not_bring_back_a_retracted_item(start):
    bell = plain(start, "inbox")
    batches = []
    bell.on_batch(lambda function, records: batches.append(records))
    sent = note(bell)
    bell.settle()
    bell.post(f"/v1/notifications/{sent}/cancel", {"retract": True})
    bell.invoke("router", {"Records": batches[0]})
    assert inbox(bell) == []


def test_an_item_that_lands_just_after_read_all_is_unread(start):
    bell = plain(start, "inbox")
    note(bell, "seen")
    bell.settle()

    def read_all(call):
        if "bellpull-local-inbox" in str(call.params.get("Statements")):
            bell.post("/v1/users/1/inbox/read-all")

    bell.before_call(read_all)
    note(bell, "new")
    bell.settle()
    assert [item["body"] for item in inbox(bell, query="?unread=true")] == ["new"]
