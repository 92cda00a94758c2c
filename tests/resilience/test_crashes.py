"""Kills the running function at each of its calls in turn, lets redelivery run, and checks how it ended.

`make test` kills after a seeded sample of the writes. `make crashes` kills before and after every call,
reads too.
"""

import traceback
from random import Random

import pytest

from bellpull.domain.deliveries.delivery import Delivery
from bellpull.local.invocation import Killed
from bellpull.pipeline.route import router
from bellpull.store.deliveries import Deliveries
from tests.resilience import mixed
from tests.resilience.depth import EVERY_CALL, only_in_make_crashes
from tests.resilience.faults import kill_at

PARTS = 8
SAMPLED = 8  # of the places in the code that write
READS = ("Get", "BatchGet", "Query", "Scan", "GET")


def place_in_code():
    frames = (frame for frame, _ in traceback.walk_stack(None) if "/pipeline/" in frame.f_code.co_filename)
    return tuple((frame.f_code.co_name, frame.f_lineno) for frame in frames)[:3]


def calls_of_a_calm_run(start):
    bell, calls = mixed.prepare(start), []
    stop = bell.before_call(lambda call: calls.append((call.function, call.operation, place_in_code())))
    sent = mixed.play(bell)
    stop()
    mixed.check(bell, sent)
    return calls


def crash(start, number, when):
    bell = mixed.prepare(start)
    stop = (bell.before_call if when == "before" else bell.after_call)(kill_at(number))
    sent = mixed.play(bell)
    stop()
    assert [type(error) for _, error in bell.crashes] == [Killed]
    try:
        mixed.check(bell, sent)
    finally:
        bell.close()


@pytest.mark.parametrize("part", range(PARTS if EVERY_CALL else 1))
def test_nothing_is_lost_or_doubled_wherever_a_function_dies(start, part):
    calls = calls_of_a_calm_run(start)
    if EVERY_CALL:
        places = [(number, when) for number in range(part, len(calls), PARTS) for when in ("before", "after")]
    else:
        writes = {call[1:]: number for number, call in enumerate(calls) if not call[1].startswith(READS)}
        assert len(writes) > 30
        places = [(number, "after") for number in Random(1).sample(sorted(writes.values()), SAMPLED)]
    assert places
    failures = []
    for number, when in places:
        try:
            crash(start, number, when)
        except AssertionError as error:
            failures.append(f"{when} call {number}, {calls[number]}: {error}")
    assert not failures, "\n\n".join(failures)


@only_in_make_crashes
def test_without_the_claim_a_crash_doubles_an_email(start, monkeypatch):
    swap_each = Deliveries.swap_each

    def never_claimed(self, changes, *more):
        if all(new.state == "sending" for _, new in changes):
            return [new for _, new in changes]
        return swap_each(self, changes, *more)

    monkeypatch.setattr(Deliveries, "swap_each", never_claimed)
    monkeypatch.setattr(Delivery, "is_sendable", property(lambda row: row.state in ("queued", "retrying")))
    emails = [number for number, call in enumerate(calls_of_a_calm_run(start)) if call[1] == "SendEmail"]
    with pytest.raises(AssertionError, match="seen twice"):
        for number in emails:
            crash(start, number, "after")


@only_in_make_crashes
def test_without_queueing_again_what_is_found_queued_a_crash_loses_a_message(start, monkeypatch):
    calls = calls_of_a_calm_run(start)
    number = next(
        n for n, call in enumerate(calls) if call[0] == "router" and call[2][0][0] == "enqueue_sends"
    )
    queued, enqueue_sends = set(), router.enqueue_sends

    def only_once(services, contexts):
        new = [
            context
            for context in contexts
            if context.delivery.status == "queued" and context.delivery.id not in queued
        ]
        queued.update(context.delivery.id for context in new)
        enqueue_sends(services, new)

    monkeypatch.setattr(router, "enqueue_sends", only_once)
    with pytest.raises(AssertionError, match="lost"):
        crash(start, number, "before")
