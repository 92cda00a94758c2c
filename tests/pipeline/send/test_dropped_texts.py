"""Texts that AWS would accept and then drop are never shown as sent."""

import pytest

from tests.pipeline.receipts import NUMBER, suppression_reason
from tests.support.harness import aws_error
from tests.support.plain import note, outcomes, person, plain, texts

SNS, PINPOINT = '{ type = "sns", rate = 20 }', '{ type = "pinpoint", rate = 20 }'


def refuse_checks(bell, code="AuthorizationError"):
    def refuse(call):
        if call.operation in ("GetSMSAttributes", "CheckIfPhoneNumberIsOptedOut"):
            raise aws_error(code)

    bell.allow_errors = True  # each failed check is logged as one
    bell.before_call(refuse)


def test_past_sns_spend_limit_a_text_waits_until_the_limit_is_raised(start):
    bell = plain(start, "sms", sms=SNS)
    person(bell)
    bell.providers.sms.spent = bell.providers.sms.monthly_limit
    sent = note(bell)
    bell.advance(120)
    assert outcomes(bell, sent) == {"sms": "retrying"}
    bell.providers.sms.monthly_limit *= 2
    bell.advance(1800)
    assert (outcomes(bell, sent), texts(bell)) == ({"sms": "sent"}, ["hi"])


def test_past_sns_spend_limit_the_next_provider_sends(start):
    bell = plain(start, "sms", sms=f"{SNS}, {PINPOINT}")
    person(bell)
    bell.providers.sms.spent = bell.providers.sms.monthly_limit
    note(bell)
    bell.settle()
    assert [each["provider"] for each in bell.outbox()] == ["pinpoint"]


def test_a_text_is_sent_when_the_checks_cannot_be_made(start):
    bell = plain(start, "sms", sms=SNS)
    person(bell)
    refuse_checks(bell, "Throttling")
    note(bell)
    bell.settle()
    assert texts(bell) == ["hi"]


@pytest.mark.parametrize("provider", [SNS, PINPOINT])
def test_a_stop_that_only_aws_heard_holds_until_start(start, provider):
    bell = plain(start, "sms", sms=provider)
    person(bell)
    bell.providers.sms.forwards_stop = False
    bell.providers.inbound_sms(NUMBER, "STOP")
    stopped = note(bell, "stopped")
    bell.advance(60)
    assert (outcomes(bell, stopped), suppression_reason(bell, NUMBER)) == (
        {"sms": "suppressed/opted_out"},
        "opted_out",
    )
    bell.providers.inbound_sms(NUMBER, "START")
    bell.settle()
    note(bell, "started")
    bell.settle()
    assert texts(bell) == ["started"]


def test_a_check_that_fails_is_logged_with_its_cause(start):
    bell = plain(start, "sms", sms=SNS)
    person(bell)
    refuse_checks(bell)
    note(bell)
    bell.settle()
    logged = {line["message"] for line in bell.logs if line.get("aws_code") == "AuthorizationError"}
    assert logged == {"sms spend check failed", "sms opt-out check failed"}


def test_an_old_reading_of_the_spend_limit_does_not_hold_texts_once_it_cannot_be_read(start):
    bell = plain(start, "sms", sms=SNS)
    person(bell)
    bell.providers.sms.spent = bell.providers.sms.monthly_limit
    note(bell)
    bell.advance(120)
    bell.providers.sms.monthly_limit *= 2
    refuse_checks(bell)
    bell.advance(1800)
    assert texts(bell) == ["hi"]
