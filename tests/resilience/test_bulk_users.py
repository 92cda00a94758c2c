"""A batch of users is written in bulk, while statements fail, the function dies and rivals write."""

import json
from collections import Counter
from contextvars import Context
from itertools import count

import pytest

from bellpull.local.aws import partiql
from bellpull.local.invocation import Killed
from bellpull.schemas.people import DeviceRequest
from bellpull.store.dynamodb import statements
from bellpull.usecases import privacy
from bellpull.usecases.users import people
from tests.resilience.faults import disturb_statement, error
from tests.support.destinations import url_of
from tests.support.harness import aws_error
from tests.support.plain import note, plain

USERS = ["ann", "bob", "cy"]


@pytest.fixture
def bell(start, monkeypatch):
    monkeypatch.setattr(statements, "pause_before_retry", lambda attempt: None)
    return start(allow_errors=True)


def entry(user, **more):
    device = {"platform": "fcm", "push_token": f"token-{user}"}
    return {"user_id": user, "email": f"{user}@example.com", "devices": [device], **more}


def merge(bell, users=USERS, **more):
    return bell.post("/v1/users/batch", {"users": [entry(user, **more) for user in users]})


def outcomes(reply):
    return [each["error"]["status"] if "error" in each else each["status"] for each in reply.json["items"]]


def assert_whole(bell, users=USERS):
    """Each is stored, is found by their address, and holds and owns their token."""
    store = bell.wiring.store.people
    for user in users:
        (person,) = store.all_with_address(f"{user}@example.com")
        assert (person.id, [each.token for each in person.devices]) == (user, [f"token-{user}"])
        assert store.owner_of(f"token-{user}") == user


def is_of_bob(statement, table):
    return statement.table.endswith(table) and '"bob"' in statement.attributes["doc"]["S"]


def disturb(monkeypatch, table, fault, times=1):
    """`fault(run)` takes the place of Bob's statement: on `people` his record, on `state` his claim."""
    return disturb_statement(monkeypatch, lambda each: is_of_bob(each, table), fault, times)


def just_before_bob_is_written(bell, act):
    def hook(call):
        if any(is_of_bob(partiql.parse(each), "people") for each in call.params.get("Statements", ())):
            remove()
            Context().run(act)  # so that its calls are not recorded as the running function's

    remove = bell.before_call(hook)


def test_twenty_five_users_share_each_call(bell):
    def calls(**more):
        bell.aws_calls.clear()
        assert merge(bell, [f"user-{number}" for number in range(50)], **more).json["rejected"] == 0
        return Counter(call.operation for call in bell.aws_calls)

    merge(bell)  # the API key is now cached
    assert calls() == {"BatchGetItem": 2, "BatchWriteItem": 2, "BatchExecuteStatement": 4}
    assert calls() == {"BatchGetItem": 2}
    switched_on = {"categories": {"campaign": {"email": {"enabled": True}}}}
    assert calls(preferences=switched_on) == {"BatchGetItem": 4, "BatchExecuteStatement": 2}


@pytest.mark.parametrize("table", ["people", "state"])
def test_a_statement_that_is_throttled_once_leaves_no_trace(bell, monkeypatch, table):
    used = disturb(monkeypatch, table, lambda run: error("ThrottlingError"))
    assert (outcomes(merge(bell)), len(used)) == (["created"] * 3, 1)
    assert_whole(bell)


@pytest.mark.parametrize(("table", "status"), [("people", "unchanged"), ("state", "created")])
def test_a_statement_whose_reply_is_lost_finds_its_own_write(bell, monkeypatch, table, status):
    used = disturb(monkeypatch, table, lambda run: run() and error("InternalServerError"))
    reply = merge(bell, webhook={"url": url_of("json"), "format": "json"})
    assert (outcomes(reply), len(used)) == (["created", status, "created"], 1)
    assert reply.json["items"][1]["webhook_secret"] == bell.wiring.store.people.get("bob").webhook.secret
    assert_whole(bell)


@pytest.mark.parametrize(("code", "status"), [("ThrottlingError", 503), ("ValidationError", 500)])
def test_a_user_who_cannot_be_written_is_rejected_alone(bell, monkeypatch, code, status):
    with monkeypatch.context() as patch:
        disturb(patch, "people", lambda run: error(code), statements.BATCH_ATTEMPTS)
        assert outcomes(merge(bell)) == ["created", status, "created"]
    assert_whole(bell, ["ann", "cy"])
    assert outcomes(merge(bell)) == ["unchanged", "created", "unchanged"]
    assert_whole(bell)


def test_a_claim_that_fails_stores_nobody_without_their_device(bell, monkeypatch):
    merge(bell, ["ann"])
    disturb(monkeypatch, "state", lambda run: error("ThrottlingError"), statements.BATCH_ATTEMPTS)
    assert outcomes(merge(bell)) == ["unchanged", 503, 503]
    assert outcomes(merge(bell)) == ["unchanged", "created", "created"]
    assert_whole(bell)


def test_a_job_that_cannot_be_queued_for_one_user_leaves_no_old_address_of_another(start):
    bell = plain(start, "email", 'digest = "1h"', allow_errors=True)
    bell.user("bob", email="old@example.com")
    note(bell, user_id=bell.user("ann", email="ann@example.com"))
    bell.settle()

    def fail_queues(call):
        if call.service == "sqs":
            raise aws_error("ServiceUnavailable", 503)

    just_before_bob_is_written(bell, lambda: bell.before_call(fail_queues))
    assert outcomes(merge(bell, ["ann", "bob"], time_zone="Asia/Tokyo")) == [503, "updated"]
    assert [each["user_id"]["S"] for each in bell.scan("state") if "user_id" in each].count("bob") == 1


def test_a_batch_that_is_killed_after_any_call_can_be_sent_again(bell):
    def kill(call):
        if next(made) == last:
            raise Killed

    bell.after_call(kill)
    for last in count():
        users, made = [f"{user}-{last}" for user in USERS], count(-100)
        bell.post("/v1/users/batch", {"users": [{"user_id": users[0], "email": "old@example.com"}]})
        made = count()
        if merge(bell, users).status == 200:
            break
        assert merge(bell, users).json["rejected"] == 0
        assert_whole(bell, users)
        assert bell.wiring.store.people.all_with_address("old@example.com") == []
    assert len(bell.crashes) == last >= 6


@pytest.mark.parametrize("exists", [False, True])
def test_an_edit_that_comes_between_the_read_and_the_write_is_kept(bell, exists):
    if exists:
        bell.user("bob")

    just_before_bob_is_written(
        bell, lambda: people.write(bell.wiring, "bob", lambda each: setattr(each, "name", "Bob"))
    )
    assert outcomes(merge(bell)) == ["created", "updated", "created"]
    assert bell.get("/v1/users/bob").json["name"] == "Bob"
    assert_whole(bell)


def test_a_user_who_is_erased_meanwhile_stays_erased_and_leaves_no_pointer(bell):
    bell.user("bob")
    just_before_bob_is_written(bell, lambda: privacy.erase(bell.wiring, "bob"))
    assert outcomes(merge(bell)) == ["created", "skipped", "created"]
    assert bell.get("/v1/users/bob").status == 404
    assert "bob" not in json.dumps(bell.scan("state"), default=str)
    assert_whole(bell, ["ann", "cy"])


def test_a_token_that_is_registered_meanwhile_stays_with_its_new_user(bell):
    request = DeviceRequest(platform="fcm", push_token="token-bob")
    just_before_bob_is_written(
        bell, lambda: people.write(bell.wiring, "di", lambda each: people.add_device(each, request, bell.now))
    )
    assert "another user" in merge(bell).json["items"][1]["ignored"][0]
    store = bell.wiring.store.people
    assert (store.get("bob").devices, len(store.get("di").devices)) == ((), 1)
    assert store.owner_of("token-bob") == "di"
