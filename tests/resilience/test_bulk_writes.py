"""Each way in which one statement of a bulk write can end, at each bulk write of three mails."""

from contextvars import Context

import pytest

from bellpull.domain.deliveries.delivery import StoredReceipt
from bellpull.domain.ids import user_key
from bellpull.domain.timing.spans import HOUR
from bellpull.local.aws import partiql
from bellpull.local.invocation import Killed
from bellpull.store.deliveries import decode
from bellpull.store.dynamodb import statements
from tests.resilience.faults import disturb_statement, error
from tests.support.harness import START, instant
from tests.support.plain import crowd, note, plain

USERS = [1, 2, 3]
STEPS = {"route": "queued", "claim": "sending", "result": "sent", "receipt": "r_delivered"}


@pytest.fixture
def bell(start, monkeypatch):
    monkeypatch.setattr(statements, "pause_before_retry", lambda attempt: None)
    bell = plain(start, "email", allow_errors=True)
    crowd(bell, len(USERS))
    note(bell, "warm")  # the next mails are not watched, so their receipts come in one batch
    bell.advance(10)
    return bell


def is_step(statement, step):
    doc = statement.attributes.get("doc", {}).get("S", "")
    return f'"state":"{STEPS[step]}"' in doc or STEPS[step] in statement.attributes


def disturb(monkeypatch, step, fault, times=1):
    """`fault(run)` takes the place of user 2's statement at this step. Returns the faults that were used."""

    def matches(statement):
        return is_step(statement, step) and statement.key["pk"]["S"] == user_key("2")

    return disturb_statement(monkeypatch, matches, fault, times)


def send_to_each(bell):
    """Single sends, which are routed and sent together. A broadcast's rows would have no conditions."""
    return [note(bell, user_id=user) for user in USERS]


def rows_of(bell, sent):
    return [row for each in sent for row in bell.deliveries(each)]


def mails(bell):
    return sorted(each["to"] for each in bell.outbox() if each["subject"] == "hi")


def send_and_check(bell):
    """Returns each row's number of lost replies, once everyone has had the mail exactly once."""
    sent = send_to_each(bell)
    bell.advance(10)
    while bell.now < instant(START) + HOUR and {row["status"] for row in rows_of(bell, sent)} != {
        "delivered"
    }:
        bell.advance(120)
    bell.settle()
    assert mails(bell) == [f"u{each}@example.com" for each in USERS]
    rows = rows_of(bell, sent)
    assert [row["status"] for row in rows] == ["delivered"] * len(USERS)
    return [row["lost_replies"] for row in rows]


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("is_made", [False, True], ids=["throttled", "made but reported as failed"])
def test_a_statement_that_fails_once_leaves_no_trace(bell, monkeypatch, step, is_made):
    def fault(run):
        return run() and error("InternalServerError") if is_made else error("ThrottlingError")

    used = disturb(monkeypatch, step, fault)
    assert send_and_check(bell) == [0, 0, 0]
    assert used and not [line for line in bell.logs if line.get("level") == "ERROR"]


@pytest.mark.parametrize("step", STEPS)
def test_a_statement_that_is_throttled_past_its_retries_costs_no_mail_a_lost_reply(bell, monkeypatch, step):
    tries = statements.BATCH_ATTEMPTS
    used = disturb(monkeypatch, step, lambda run: error("ProvisionedThroughputExceeded"), tries)
    assert send_and_check(bell) == [0, 0, 0]
    assert len(used) == tries


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("ending", ["refused", "killed half done", "killed when done"])
def test_a_batch_that_ends_badly_loses_and_doubles_nothing(bell, monkeypatch, step, ending):
    used = disturb(monkeypatch, step, lambda run: run() if "when done" in ending else error("AccessDenied"))

    def kill(call):
        if "killed" in ending and used and not bell.crashes:
            raise Killed

    bell.after_call(kill)
    send_and_check(bell)
    assert used and bool(bell.crashes) == ("killed" in ending)


def test_a_batch_that_the_sdk_sends_twice_finds_its_own_writes(bell, monkeypatch):
    execute, used = partiql.execute, []

    def twice(*statement):
        used.append(execute(*statement))
        return execute(*statement)

    monkeypatch.setattr(partiql, "execute", twice)
    assert send_and_check(bell) == [0, 0, 0]
    assert len(used) >= len(STEPS) * len(USERS)


def before_bulk_write(bell, step, act):
    """Runs `act(row)` once, just before the bulk write of this step, with user 2's row as it is stored."""
    used = []

    def hook(call):
        if not used and any(is_step(partiql.parse(each), step) for each in call.params.get("Statements", ())):
            used.append(step)
            # In a context of its own, so that these calls are not recorded as the running function's.
            Context().run(lambda: act(next(bell.wiring.store.deliveries.newest_first("2"))))

    bell.before_call(hook)
    return used


@pytest.mark.parametrize("step", ["result", "receipt"])
def test_a_receipt_that_comes_between_a_read_and_its_bulk_write_is_kept(bell, step):
    rows = bell.wiring.store.deliveries
    used = before_bulk_write(
        bell, step, lambda row: rows.add_receipt(row.id, "opened", StoredReceipt(bell.now))
    )
    sent = send_to_each(bell)
    bell.settle()
    bell.advance(60)
    assert [row["status"] for row in rows_of(bell, sent)].count("opened") == 1
    row = next(rows.newest_first("2"))
    assert (row.state, row.receipts.keys() - {"accepted"}) == ("sent", {"opened", "delivered"})
    assert used and len(mails(bell)) == len(USERS)


@pytest.mark.parametrize("step", ["claim", "result", "receipt"])
def test_a_row_that_is_erased_just_before_a_bulk_write_does_not_come_back(bell, step):
    erased = []

    def erase(row):
        erased.append(row.id)
        bell.wiring.store.deliveries.delete([row])

    before_bulk_write(bell, step, erase)
    send_to_each(bell)
    bell.advance(60)
    assert erased and erased[0] not in [decode(each).id for each in bell.scan("deliveries")]
    assert ("u2@example.com" in mails(bell)) == (step != "claim")
    assert {"u1@example.com", "u3@example.com"} <= set(mails(bell))
