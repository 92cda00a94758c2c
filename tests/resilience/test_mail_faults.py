"""Mail with files and copies, through SES and SMTP, while functions die and calls fail."""

from collections import Counter
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from bellpull.domain.timing.spans import DAY, HOUR
from bellpull.local.invocation import Killed
from tests.resilience.depth import EVERY_CALL
from tests.resilience.faults import ask, fail_or_kill, kill_at
from tests.support.mail import SES, SMTP, inline, mailing, put_upload, stored_files

READS = ("Get", "BatchGet", "Query", "List")


def play(start, providers, disturb):
    """Sends an invoice and then erases its recipient."""
    bell = mailing(start, email=providers, allow_errors=True)
    disturb(bell)

    # A file's id decides its timer's shard, and so the calls of a run. They must be the same each time.
    ids = Random(0)
    with patch(
        "bellpull.usecases.files.secrets", SimpleNamespace(token_hex=lambda n: ids.randbytes(n).hex())
    ):
        upload = ask(bell, "POST", "/v1/files")
    put_upload(bell, upload, b"terms")
    files = [inline(b"invoice"), {"filename": "terms.pdf", "file_id": upload["file_id"]}]
    send = {
        "user_id": 1,
        "category": "note",
        "data": {"text": "hi"},
        "idempotency_key": "k",
        "expires_in": "8h",
    }
    sent = ask(
        bell, "POST", "/v1/notifications", send | {"email": {"cc": ["c@example.com"], "attachments": files}}
    )
    bell.advance(9 * HOUR)
    (delivery,) = ask(bell, "GET", f"/v1/notifications/{sent['notification_id']}")["deliveries"]
    assert delivery["status"] in ("sent", "delivered") or delivery["reason"] == "unconfirmed", "lost"
    mails = Counter((*each["cc"], *(file["bytes"] for file in each["attachments"])) for each in bell.outbox())
    assert mails.keys() == {("c@example.com", 7, 5)}, "lost, or incomplete"
    # Only a reply that SMTP lost may repeat a mail, and the log counts each.
    repeats = delivery["lost_replies"] if "smtp" in providers else 0
    assert mails.total() <= 1 + repeats, "seen twice"
    ask(bell, "DELETE", "/v1/users/1")
    bell.advance(2 * DAY)
    assert stored_files(bell) == [] and "file#" not in str(bell.scan("state")), "kept too long"
    return bell


def crash(start, provider, number):
    kill = kill_at(number, lambda call: call.function != "tick")
    bell = play(start, provider, lambda bell: bell.after_call(kill))
    assert [type(error) for _, error in bell.crashes] == [Killed]
    bell.close()


@pytest.mark.parametrize(
    "provider", [SES, SMTP] if EVERY_CALL else [SMTP], ids=lambda each: each.split('"')[1]
)
def test_no_mail_or_file_is_lost_or_left_wherever_a_function_dies(start, provider):
    calls = []
    play(start, provider, lambda bell: bell.before_call(calls.append))
    calls = [call for call in calls if call.function != "tick"]  # test_crashes.py kills the tick
    if EVERY_CALL:
        # A read changes nothing, so dying at one leaves the same state as dying after the write before it.
        places = [number for number, call in enumerate(calls) if not call.operation.startswith(READS)]
    else:
        kinds = {
            call.operation: number for number, call in enumerate(calls) if call.service in ("s3", "smtp")
        }
        places = list(kinds.values())
    assert len(places) >= 5
    for number in places:
        crash(start, provider, number)


@pytest.mark.parametrize("seed", range(40 if EVERY_CALL else 2))
def test_no_mail_or_file_is_lost_or_left_while_providers_and_aws_fail(start, seed):
    def disturb(bell):
        bell.faults(channel="email", transient=0.3, lost_ack=0.3, seed=seed)
        bell.after_call(fail_or_kill(Random(seed), 0.03, ("dynamodb", "sqs", "s3")))

    play(start, ", ".join([SES, SMTP] if seed % 2 else [SMTP, SES]), disturb)
