"""The mixed scenario while AWS repeats, reorders, throttles and leaves things over, and providers fail."""

from itertools import count
from random import Random
from unittest.mock import patch

import pytest

from bellpull.domain.timing.spans import HOUR
from bellpull.local.aws import partiql
from bellpull.store.deliveries import Deliveries, decode
from bellpull.store.dynamodb import table
from tests.resilience import mixed
from tests.resilience.depth import EVERY_CALL, only_in_make_crashes
from tests.resilience.faults import fail_or_kill
from tests.support.harness import aws_error
from tests.support.statistics import counts, counts_of_the_log

SEEDS = 60 if EVERY_CALL else 3


def check_statistics(bell):
    """An erased person's rows are gone from the log, but none of them reached a status that is counted."""
    users = {decode(each).user_id for each in bell.scan("deliveries")}
    for by in ("category", "channel"):
        assert counts(bell, f"by={by}") == counts_of_the_log(bell, users, by), "lost from the statistics"


def run(start, seed):
    bell, random = mixed.prepare(start, statistics=True, seed=seed), Random(seed)
    past, batches = {}, count()

    def repeat_and_reorder(function, records):
        if function == "statistics":  # a shard is read in order, but a retry may begin anywhere before
            seen = past.setdefault(function, {})
            seen |= {each["eventID"]: each for each in records}
            end = list(seen).index(records[-1]["eventID"]) + 1
            return list(seen.values())[random.randint(0, end - len(records)) : end]
        if not function.startswith("send-"):  # a lane is FIFO
            records = random.sample(records, len(records))
        source = records[0]["eventSourceARN"]
        late = random.sample(
            past.get(source, []), min(len(past.get(source, [])), random.choice([0, 0, 1, 2]))
        )
        past.setdefault(source, []).extend(records)
        # A job that sets itself again would multiply without end if every copy could be copied.
        return records + (random.sample(records, random.choice([0, 0, 1])) + late) * (next(batches) < 80)

    def throttle_or_leave_over(call):
        if call.service not in ("dynamodb", "sqs"):
            return
        if random.random() < 0.03:
            raise aws_error("ThrottlingException")
        if random.random() < 0.15:
            call.reply = {
                "BatchGetItem": {"Responses": {}, "UnprocessedKeys": call.params.get("RequestItems")},
                "BatchWriteItem": {"UnprocessedItems": call.params.get("RequestItems")},
                "SendMessageBatch": {
                    "Failed": [
                        {"Id": each["Id"], "Code": "InternalError"} for each in call.params.get("Entries", ())
                    ]
                },
            }.get(call.operation)

    def fail_some_statements(*statement, execute=partiql.execute):
        """In a batch that answers 200, one is throttled, or is made and then reported as failed."""
        draw = random.random()
        if draw < 0.1:
            return {"Error": {"Code": random.choice(["ThrottlingError", "ProvisionedThroughputExceeded"])}}
        response = execute(*statement)
        return {"Error": {"Code": "InternalServerError"}} if draw < 0.2 else response

    for channel in ("push", "email", "sms"):
        bell.faults(channel=channel, transient=0.2, lost_ack=0.2, seed=seed)
    stops = [
        bell.on_batch(repeat_and_reorder),
        bell.before_call(throttle_or_leave_over),
        bell.after_call(fail_or_kill(random, 0.01)),  # the call was made, and its reply is lost
    ]
    with patch.object(partiql, "execute", fail_some_statements):
        sent = mixed.play(bell)
    for stop in stops:
        stop()
    bell.faults()
    bell.advance(5 * HOUR)  # a last try may wait until shortly before its message expires
    mixed.check(bell, sent)
    check_statistics(bell)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_lost_or_doubled(start, seed):
    run(start, seed)


def without_a_condition(deliveries, changes, side):
    if side:
        side.was_made = True
    deliveries._table.write(deliveries._item(new) for _, new in changes)
    return [new for _, new in changes]


def ignoring_leftovers(call, request, leftovers):
    return [call(RequestItems=request)]


@only_in_make_crashes
@pytest.mark.parametrize(
    ("where", "guard", "without"),
    [
        (table, "_retry_unprocessed", ignoring_leftovers),
        (Deliveries, "swap_each", without_a_condition),
    ],
)
def test_chaos_finds_a_guard_that_is_missing(start, monkeypatch, where, guard, without):
    monkeypatch.setattr(where, guard, without)
    with pytest.raises(AssertionError, match=r"lost|seen twice"):
        for seed in range(6):
            run(start, seed)
