"""Statistics: what is counted, on which day, and that nothing is counted twice."""

from datetime import date
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from bellpull import Client, topology
from bellpull.cli.main import app
from bellpull.local.invocation import Killed
from tests.support.harness import START
from tests.support.plain import note, person, plain
from tests.support.statistics import counts, counts_of_the_log

TODAY = START[:10]
DIGESTED = """
[categories.follow]
kind = "social"
template = "note"
channels = ["email"]
digest = "hourly"
"""


@pytest.fixture
def bell(start):
    return plain(start, "email", DIGESTED, statistics=True)


def recorded(bell):
    """Collects the stream records that the statistics function is given."""
    records = []
    bell.on_batch(lambda function, batch: records.extend(batch) if function == "statistics" else None)
    return records


def test_a_delivery_counts_under_every_status_that_it_reached(bell):
    person(bell, 1)
    person(bell, 2, email="bounce@simulator.amazonses.com")
    person(bell, 3, {"channels": {"email": False}})
    sent = note(bell, user_id=1)
    for user in (2, 3, 4):
        note(bell, user_id=user)
    bell.settle()
    bell.post(f"/v1/notifications/{sent}/opened", {"user_id": 1, "channel": "email"})
    bell.settle()
    numbers = {"sent": 2, "delivered": 1, "opened": 1, "failed": 1, "suppressed": 1, "no_target": 1}
    assert bell.get("/v1/stats").json == {
        "since": "2026-12-06",
        "until": "2027-01-05",
        "items": [{"day": TODAY, **numbers}],
    }
    assert bell.get("/v1/stats?by=channel").json["items"] == [{"channel": "email", **numbers}]
    assert counts(bell, "by=reason") == {
        ("bounced", "failed"): 1,
        ("opted_out", "suppressed"): 1,
        ("no_address", "no_target"): 1,
    }
    assert counts(bell, "channel=sms") == counts(bell, "category=follow") == {}


def test_it_belongs_to_the_day_of_its_acceptance_and_until_is_exclusive(bell):
    person(bell)
    bell.set_clock("2027-01-04T23:59:59Z")
    note(bell, send_at="2027-01-06T09:00:00Z")
    bell.set_clock("2027-01-05T00:00:00Z")
    note(bell)
    bell.advance(3 * 86400)
    assert {day for day, _ in counts(bell)} == {"2027-01-04", "2027-01-05"}
    assert counts(bell, "since=2027-01-04&until=2027-01-05") == {(TODAY, "sent"): 1, (TODAY, "delivered"): 1}
    assert {day for day, _ in counts(bell, "since=2027-01-05")} == {"2027-01-05"}
    assert counts(bell, "since=2027-01-05&until=2027-01-05") == counts(bell, "since=2030-01-01") == {}


def test_a_digest_counts_once_and_a_tenant_has_only_its_own(bell):
    person(bell)
    for _ in range(3):
        note(bell, category="follow")
    note(bell, tenant="acme")
    note(bell, tenant="globex")
    bell.advance(2 * 3600)
    assert counts(bell, "by=category") == counts_of_the_log(bell, [1], "category")
    assert counts(bell, "by=category")["follow", "sent"] == 1
    assert counts(bell, "tenant=acme") == {(TODAY, "sent"): 1, (TODAY, "delivered"): 1}
    assert counts(bell, "tenant=initech") == {}


def test_erasure_subtracts_nothing(bell):
    person(bell)
    note(bell)
    bell.settle()
    bell.delete("/v1/users/1")
    bell.advance(3600)
    assert not bell.scan("deliveries")
    assert counts(bell) == {(TODAY, "sent"): 1, (TODAY, "delivered"): 1}


def test_a_crash_after_the_write_leaves_the_counters_right(start):
    bell = plain(start, "email", statistics=True, allow_errors=True)
    person(bell)
    puts = []

    def die_after_the_first_write(call):
        if (call.function, call.operation) == ("statistics", "BatchExecuteStatement") and not puts:
            puts.append(call)
            raise Killed

    bell.after_call(die_after_the_first_write)
    for _ in range(5):
        note(bell, tenant="acme")
    bell.advance(120)
    assert puts and counts(bell) == counts(bell, "tenant=acme") == {
        (TODAY, "sent"): 5,
        (TODAY, "delivered"): 5,
    }


def test_replays_with_other_boundaries_and_from_several_shards_change_no_count(bell):
    records = recorded(bell)
    for user in range(1, 5):
        person(bell, user)
        note(bell, user_id=user, tenant="acme" if user % 2 else None)
    bell.settle()
    once, runs = counts(bell), [bell]

    @settings(max_examples=12)
    @given(st.randoms(use_true_random=True))
    def replay(random):
        runs.append(random)
        # Each shard has its own rows, and its numbers say nothing about another shard's.
        shard_of = {each["dynamodb"]["Keys"]["pk"]["S"]: random.randrange(3) for each in records}
        for shard in random.sample(range(3), 3):
            own = [each for each in records if shard_of[each["dynamodb"]["Keys"]["pk"]["S"]] == shard]
            done = 0
            while done < len(own):
                first, end = random.randint(0, done), random.randint(done + 1, len(own))
                bell.invoke("statistics", {"shardId": f"{len(runs)}-{shard}", "Records": own[first:end]})
                done = random.randint(done, end)
        assert counts(bell) == {key: count * len(runs) for key, count in once.items()}

    replay()


def test_a_batch_costs_one_read_and_one_write_and_shards_spread_over_items(bell):
    records = recorded(bell)
    person(bell)
    for _ in range(10):
        note(bell)
    bell.settle()
    del bell.aws_calls[:]
    for shard in range(40):
        bell.invoke("statistics", {"shardId": f"shardId-{Random(shard).random()}", "Records": records})
    assert [call.operation for call in bell.aws_calls] == ["BatchGetItem", "PutItem"] * 40
    assert len([each for each in bell.scan(topology.STATE) if each["pk"]["S"] == "stats"]) == 8
    assert bell.invoke("statistics", {"shardId": "idle", "Records": []})["state"] == {}


@pytest.mark.parametrize(
    "query",
    [
        "by=user",
        "since=20270301",
        "until=2027-02-30",
        "until=2027-01-01&since=2027-01-02",
        "day=1",
        "tenant=",
    ],
)
def test_a_bad_query_names_its_field(bell, query):
    reply = bell.get(f"/v1/stats?{query}")
    assert (reply.status, reply.json["detail"].partition(":")[0]) == (422, query.partition("=")[0])


def test_the_client_and_the_command_show_them(served):
    with Client(served.url, served.key) as client:
        client.send(user_id=1, category="login_code", data={"code": "1"})
        served.service.event_loop.settle()
        assert client.stats("reason", since=date(2020, 1, 1))["items"][0]["no_target"] == 1
    printed = CliRunner().invoke(app, ["stats", "--by", "category", "--url", served.url]).output
    assert [line.split() for line in printed.splitlines()[2:]] == [
        [name, "0", "0", "0", "0", "0", "1"] for name in ("login_code", "Total")
    ]
