"""The local service runs our PartiQL statements itself. Here its answers are held to ministack's."""

import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import botocore.session
import pytest
from botocore.exceptions import ClientError

from bellpull import topology
from bellpull.aws import Aws
from bellpull.local.service import LocalService
from bellpull.local.simulated.identifiers import REGION
from bellpull.paths import STARTER
from bellpull.store.dynamodb.statements import ConditionalWrite, next_revision, write_each
from bellpull.store.dynamodb.table import DynamoTable, revision_of
from rehearsal.emulator import Emulator

NAME = "bellpull-local-deliveries"
VALUES = [{"S": 'it\'s ? "é"'}, {"S": "{}"}, {"N": "1.5"}, {"N": "7"}, {"B": b"\x00\xff'"}]
KEYS = [(f"user'{number % 3}", f"{number}?") for number in range(30)]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """The same table on the local service, and on ministack."""
    emulator = Emulator(tmp_path_factory.mktemp("ministack"), sys.executable)
    emulator.start(enforce_iam=False, persist=False)
    local = LocalService(STARTER, "http://127.0.0.1:1", print)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", emulator.url)
        aws = Aws(REGION, botocore.session.get_session())
        schema = topology.DELIVERIES.schema()
        aws.client("dynamodb").create_table(TableName=NAME, BillingMode="PAY_PER_REQUEST", **schema)
    yield DynamoTable(local.wiring.aws, NAME), DynamoTable(aws, NAME)
    local.close()
    emulator.stop()


def test_both_give_the_same_results_and_store_the_same_items(tables):
    random, outcomes = Random(7), set()
    for _ in range(40):
        writes = []
        for key in random.sample(KEYS, random.randint(2, 30)):
            names = random.sample(["doc", "text", "ttl", "r_delivered"], 3)
            attributes = {name: random.choice(VALUES) for name in names[:2]}
            stored = int((tables[0].get(key) or {"rev": {"N": "0"}})["rev"]["N"])
            revision = random.choice([0, stored, stored, stored + 1])
            writes.append((key, attributes, revision, tuple(names[2:]) if revision else ()))
        local, emulated = (
            [
                conflict and [conflict.item]
                for conflict in write_each([next_revision(table, *each) for each in writes])
            ]
            for table in tables
        )
        assert local == emulated
        outcomes |= {
            (bool(each[2]), found and bool(found[0])) for each, found in zip(writes, local, strict=True)
        }
    assert [tables[0].get(key) for key in KEYS] == [tables[1].get(key) for key in KEYS]
    assert len(outcomes) == 5  # inserts made or in the way; updates made, outdated or of a missing item


def test_both_compare_numbers_by_value_and_refuse_too_large_an_item(tables):
    for table in tables:
        key = ("numbers", "-")
        assert write_each([ConditionalWrite(table, key, {"at": {"N": "1.500000"}}, {})]) == [None]
        assert write_each([ConditionalWrite(table, key, {"n": {"N": "2"}}, {"at": {"N": "1.5"}})]) == [None]
        with pytest.raises(ClientError, match="ValidationError"):
            write_each([ConditionalWrite(table, ("large", "-"), {"doc": {"S": "x" * 410_000}}, {})])


def test_of_threads_that_write_the_same_items_in_bulk_one_wins_each_revision(tables):
    table, keys, workers, rounds = tables[1], [("race", str(number)) for number in range(30)], 6, 5

    def count_up(worker):
        """Raises each item's revision `rounds` times, and returns the revisions that it wrote."""
        won = {key: [] for key in keys}
        seen = dict.fromkeys(keys, 0)
        while left := [key for key in keys if len(won[key]) < rounds]:
            writes = [next_revision(table, key, {"doc": {"N": str(worker)}}, seen[key]) for key in left]
            for key, conflict in zip(left, write_each(writes), strict=True):
                seen[key] = revision_of(conflict.item) if conflict else seen[key] + 1
                won[key] += [] if conflict else [seen[key]]
        return won

    with ThreadPoolExecutor(workers) as pool:
        results = list(pool.map(count_up, range(workers)))
    for key in keys:
        assert sorted(each for won in results for each in won[key]) == list(range(1, workers * rounds + 1))
