"""The invariants can fail: each sequence passes, and breaks its invariant once a guard is removed."""

import pytest

from bellpull.domain.about import KeyCancel
from bellpull.domain.decisions import attempt, decide
from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.verdicts import OPTED_OUT
from bellpull.pipeline import dispatch
from bellpull.pipeline.send import collapse_locks, recheck
from bellpull.pipeline.track import status_webhooks
from bellpull.store.caps import Caps
from bellpull.store.users.people import People
from bellpull.usecases.preferences import unsubscribes
from tests.resilience.depth import only_in_make_crashes
from tests.resilience.scenario import steps
from tests.resilience.scenario.project import HOUR
from tests.resilience.scenario.run import play

MOMENT = steps.wait(seconds=10)


def returning(value):
    return lambda *_, **__: value


def gate_that_ignores_opt_outs(context, now):
    verdict = decide.gate(context, now)
    return decide._find_targets(context, now) if verdict == OPTED_OUT else verdict


# By the breach that must be reported: the guard, what replaces it, and the sequence.
CASES = {
    "came despite an opt-out": (
        (recheck, "gate", gate_that_ignores_opt_outs),
        [
            steps.fault(channel="email", kind="down"),
            steps.send(category="order"),
            MOMENT,
            steps.opt_out(user="ann", category="order", channel="email"),
            steps.wait(seconds=120),
        ],
    ),
    "came despite an opt-out in its tenant": (
        (unsubscribes, "unsubscribe", returning(None)),
        [
            steps.send(category="reply", tenant="acme"),
            MOMENT,
            steps.unsubscribe(user="ann"),
            steps.wait(seconds=3 * HOUR),
            *(steps.send(category="reply", tenant=each) for each in ("acme", "beta", None)),
        ],
    ),
    "came despite a mute": (
        (decide, "_muted", returning(None)),
        [steps.send(category="follow", about=("p",)), MOMENT, steps.mute(user="ann", key="p")],
    ),
    "came despite a cancel": (
        (KeyCancel, "reaches", returning(False)),
        [steps.send(category="news", to="topic", about=("p",), delay=HOUR), steps.cancel_by_key(key="p")],
    ),
    "came despite quiet hours": (
        (decide, "after_quiet_hours", lambda hours, zone, instant: instant),
        [steps.quiet_hours(user="ann", starts_in=0, lasts=HOUR), steps.send(category="news", to="topic")],
    ),
    "came despite a change of owner": (
        (People, "claim_if_new", returning(set())),
        [steps.log_out(phone_of="ann"), steps.import_users(category="order"), steps.send(category="order")],
    ),
    "nothing_comes_early_or_after_it_expired": (
        (DeliveryContext, "expires_at", None),
        [steps.pause(category="code"), steps.send(category="code"), steps.wait(seconds=HOUR)],
    ),
    "an_older_message_never_follows_a_newer": (
        (collapse_locks, "_lock", returning(True)),
        [steps.send(category="follow", collapse_key="a"), steps.send(category="order", collapse_key="a")],
    ),
    "no_cap_is_exceeded": ((Caps, "take_slot", returning(None)), [steps.send(category="alert")] * 3),
    "only_a_lost_reply_makes_a_copy": (
        (attempt, "record_lost_reply", lambda row, context, confirms, now: row.move("retrying", now)),
        [steps.fault(channel="push", kind="loses replies"), steps.send(category="order"), MOMENT],
    ),
    "no webhook said": ((status_webhooks, "_events", returning({})), [steps.send(category="order")]),
    "no_secret_outlives_its_messages": (
        (dispatch, "drop_secrets", returning(None)),
        [steps.send(category="code")],
    ),
    "what_nothing_stood_in_the_way_of_arrives": (
        (dispatch, "close_digest", returning(None)),
        [steps.send(category="follow")],
    ),
}


@only_in_make_crashes
@pytest.mark.parametrize("breach", CASES)
def test_a_missing_guard_is_found(start, monkeypatch, breach):
    removal, sequence = CASES[breach]
    assert play(start, sequence) == []
    monkeypatch.setattr(*removal)
    assert breach in "\n".join(play(start, sequence))
