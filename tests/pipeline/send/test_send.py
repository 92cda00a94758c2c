import pytest

from bellpull import topology
from bellpull.domain.timing.spans import HOUR
from bellpull.pipeline.send.worker import work_on_lane
from tests.support.harness import aws_error
from tests.support.plain import crowd, inbox, note, outcomes, person, plain, report, texts, times

TWO_REGIONS = '{ type = "ses", rate = 100 }, { type = "ses", region = "eu-west-1", rate = 100 }'


def dead_letters(bell):
    return [
        m
        for q in topology.queues(bell.wiring.project.shape)
        for m in bell.queue(q.dead_letters).messages.values()
    ]


@pytest.mark.parametrize("channel", ["push", "email", "sms", "slack"])
def test_transient_errors_are_retried_and_keep_each_persons_order(start, channel):
    bell = plain(start, channel)
    person(bell)
    bell.faults(channel=channel, transient=0.5, seed=3)
    sent = [note(bell, str(number)) for number in range(12)]
    bell.advance(HOUR)
    assert texts(bell) == [str(number) for number in range(12)]
    assert max(bell.deliveries(each)[0]["attempts"] for each in sent) > 1


def test_a_permanent_error_is_final_and_keeps_the_providers_words(start):
    bell = plain(start, "email")
    person(bell)
    bell.faults(channel="email", permanent=1)
    sent = note(bell)
    bell.advance(HOUR)
    (delivery,) = bell.deliveries(sent)
    assert (delivery["status"], delivery["attempts"]) == ("failed", 1)
    assert "MessageRejected" in delivery["last_error"]


def test_a_category_may_limit_its_attempts(start):
    bell = plain(start, "email", "max_attempts = 10")
    person(bell)
    bell.faults(channel="email", transient=1)
    sent = note(bell)
    bell.advance(HOUR)
    assert (outcomes(bell, sent), bell.providers.calls["email/ses"]) == ({"email": "failed/max_attempts"}, 10)


@pytest.mark.parametrize("audience", [{"user_id": 1}, {"everyone": True}])
def test_one_job_handed_to_two_workers_at_once_makes_one_call(start, audience):
    bell = plain(start, "email")
    person(bell)
    jobs = []
    bell.on_batch(lambda function, records: jobs.append(records) if function == "send-email" else None)

    def second_worker(call):
        if call.operation == "SendEmail" and len(jobs) == 1:
            jobs.append(work_on_lane(bell.wiring, {"Records": jobs[0]}, 60))

    bell.before_call(second_worker)
    note(bell, **audience)
    bell.advance(HOUR)
    assert len(jobs[1]["batchItemFailures"]) == 1
    assert bell.providers.calls["email/ses"] == 1


@pytest.mark.parametrize(("channel", "calls"), [("email", "email/ses"), ("sms", "sms/pinpoint")])
def test_a_lost_reply_waits_for_the_receipt_and_is_not_sent_again(start, channel, calls):
    bell = plain(start, channel)
    person(bell)
    bell.faults(channel=channel, lost_ack=1)
    sent = note(bell)
    bell.advance(HOUR)
    (delivery,) = bell.deliveries(sent)
    assert (delivery["status"], bell.providers.calls[calls]) == ("delivered", 1)
    assert delivery["provider_id"]


def test_a_lost_reply_with_no_receipt_is_sent_again_after_ten_minutes(start):
    bell = plain(start, "email", email=TWO_REGIONS)
    person(bell)
    bell.faults(channel="email", lost_ack=1, receipts=False)
    sent = note(bell)
    bell.settle()
    bell.faults()
    bell.advance(599)
    assert (outcomes(bell, sent), len(bell.outbox())) == ({"email": "unconfirmed"}, 1)
    bell.advance(2)
    assert (outcomes(bell, sent), len(bell.outbox())) == ({"email": "delivered"}, 2)


def test_a_push_is_repeated_only_under_the_same_collapse_id(start):
    bell = plain(start)
    person(bell)
    bell.faults(channel="push", lost_ack=1)
    sent = note(bell)
    bell.settle()
    bell.faults()
    bell.advance(HOUR)
    assert len(bell.outbox()) > 1
    assert {each["collapse_id"] for each in bell.outbox()} == {sent}


def test_a_login_code_does_not_wait_for_a_receipt(start):
    bell = plain(start, "sms")
    person(bell)
    bell.faults(channel="sms", lost_ack=1, receipts=False)
    note(bell, category="code")
    bell.settle()
    assert len(bell.outbox()) == 2


def test_where_no_receipt_can_come_lost_replies_make_few_repeats_and_never_fail_over(start):
    bell = plain(start, "sms", sms='{ type = "sns", rate = 20 }, { type = "pinpoint", rate = 20 }')
    person(bell)
    bell.faults(channel="sms", provider="sns", lost_ack=1)
    note(bell)
    bell.advance(HOUR)
    assert {each["provider"] for each in bell.outbox()} == {"sns"}
    assert 2 <= len(bell.outbox()) <= 7


def test_traffic_moves_to_the_next_provider_and_back(start):
    bell = plain(start, "email", email=TWO_REGIONS)
    crowd(bell, 60)
    bell.faults(channel="email", region="us-east-1", transient=1)
    for number in range(1, 61):
        note(bell, user_id=number)
    bell.settle()
    assert [each["region"] for each in bell.outbox()] == ["eu-west-1"] * 60
    assert bell.providers.calls["email/ses"] < 60 + 30
    bell.faults()
    bell.advance(60)
    note(bell)
    bell.settle()
    assert bell.outbox()[-1]["region"] == "us-east-1"


def test_a_six_hour_outage_loses_nothing_keeps_order_and_slows_no_other_channel(start):
    bell = plain(start, "email push inbox")
    crowd(bell, 6)
    bell.faults(channel="email", transient=1)
    sent = []
    for hour in range(6):
        sent += [note(bell, str(hour), user_id=number) for number in range(1, 7)]
        bell.settle()
        assert (len(bell.outbox("push")), len(inbox(bell))) == (len(sent), hour + 1)
        bell.advance(HOUR)
    bell.faults()
    bell.advance(1800)
    for number in range(1, 7):
        assert [m["subject"] for m in bell.outbox("email") if m["to"] == f"u{number}@example.com"] == list(
            "012345"
        )
    assert dead_letters(bell) == []
    assert max(row["attempts"] for each in sent for row in bell.deliveries(each)) <= 4


def test_all_workers_together_stay_under_the_rate_counting_sms_in_parts(start):
    bell = plain(start, "sms", sms='{ type = "pinpoint", rate = 3 }')
    crowd(bell, 30)
    bell.faults(channel="sms", rate=3)
    for number in range(1, 31):
        note(bell, "x" * 200, user_id=number)
    bell.settle()
    assert (len(bell.outbox()), bell.providers.calls["sms/pinpoint/429"]) == (30, 0)
    assert 58 / 3 <= times(bell)[-1] - times(bell)[0] <= 58 / 3 / 0.95


def test_a_provider_slower_than_configured_gets_each_message_once_and_no_attempt_is_used(start):
    bell = plain(start, "email", "max_attempts = 1")
    crowd(bell, 40)
    bell.faults(channel="email", rate=5)
    sent = note(bell, topic="all")
    bell.settle()
    assert bell.providers.calls["email/ses/429"]
    assert (len(bell.outbox()), report(bell, sent)["counts"]) == (40, {"delivered": 40})


def test_a_daily_quota_keeps_a_share_for_urgent_mail_and_the_rest_follow_once_each(start):
    bell = plain(start, "email", kind="marketing", email='{ type = "ses", rate = 2 }')
    crowd(bell, 70)
    bell.faults(channel="email", daily_quota=50)
    sent = note(bell, topic="all")
    bell.advance(HOUR)
    assert 40 <= len(bell.outbox()) <= 44
    code = note(bell, category="code")
    bell.settle()
    assert outcomes(bell, code) == {"email": "delivered"}
    bell.advance(26 * HOUR)
    assert (len(bell.outbox()), report(bell, sent)["counts"]) == (71, {"delivered": 70})


def test_a_job_that_keeps_failing_ends_in_the_log_and_can_be_sent_again(start):
    bell = plain(start, "email", allow_errors=True)
    person(bell)

    def refuse(call):
        if call.function == "send-email" and call.operation == "UpdateItem":
            raise aws_error("AccessDeniedException")

    mend = bell.before_call(refuse)
    sent = note(bell)
    bell.advance(HOUR)
    assert outcomes(bell, sent) == {"email": "failed/dead_lettered"}
    mend()
    (dead,) = dead_letters(bell)
    bell.queue(topology.lane("email", "normal")).send(dead.body, group="again")
    bell.settle()
    assert outcomes(bell, sent) == {"email": "delivered"}


def test_an_hour_of_aws_throttling_dead_letters_nothing(start):
    bell = plain(start, "email", allow_errors=True)
    person(bell)

    def throttle(call):
        if call.function == "send-email" and call.service == "dynamodb":
            raise aws_error("ThrottlingException")

    mend = bell.before_call(throttle)
    note(bell)
    bell.advance(HOUR)
    mend()
    bell.advance(HOUR)
    assert (texts(bell), dead_letters(bell)) == (["hi"], [])


def test_a_broadcast_of_any_priority_leaves_quota_for_a_login_code(start):
    bell = plain(start, "email")
    crowd(bell, 120)
    bell.faults(channel="email", daily_quota=80)
    note(bell, topic="all")
    bell.advance(60)
    code = note(bell, category="code")
    bell.settle()
    assert (outcomes(bell, code), len(bell.outbox())) == ({"email": "delivered"}, 77)


def test_a_few_that_keep_failing_hold_up_no_one_else_in_a_broadcast(start):
    bell = plain(start, "sms", sms='{ type = "pinpoint", rate = 1 }')
    crowd(bell, 40)

    def refuse_odd_numbers(call):
        if call.operation == "SendTextMessage" and int(call.params["DestinationPhoneNumber"]) % 2:
            raise aws_error("InternalServerException", 500)

    mend = bell.before_call(refuse_odd_numbers)
    sent = note(bell, topic="all")
    bell.advance(120)
    assert report(bell, sent)["counts"]["delivered"] == 20
    mend()
    bell.advance(HOUR)
    assert (len(bell.outbox()), report(bell, sent)["counts"]) == (40, {"delivered": 40})


@pytest.mark.parametrize("channel", ["push", "slack"])
def test_a_reply_is_kept_while_its_record_is_throttled(start, channel):
    bell = plain(start, channel)
    crowd(bell, 1)
    until = bell.now + 8

    def throttle(call):
        if bell.providers.outbox and call.operation in ("BatchWriteItem", "PutItem") and bell.now < until:
            raise aws_error("ThrottlingException")

    bell.before_call(throttle)
    note(bell, topic="all")
    bell.advance(HOUR)
    assert len(bell.outbox()) == 1


def test_one_error_does_not_dead_letter_a_message_that_has_long_waited(start):
    bell = plain(start, "email", allow_errors=True)
    person(bell)
    bell.faults(channel="email", transient=1)
    sent = note(bell)
    bell.advance(HOUR)
    bell.faults()

    def deny_once(call):
        if call.function == "send-email":
            stop()
            raise aws_error("AccessDeniedException")

    stop = bell.before_call(deny_once)
    bell.advance(HOUR)
    assert outcomes(bell, sent) == {"email": "delivered"}


def test_one_throttled_read_does_not_cost_a_login_code_that_has_long_waited(start):
    bell = plain(start, "sms", allow_errors=True)
    person(bell)
    bell.faults(channel="sms", transient=1)
    sent = note(bell, category="code")
    bell.advance(600)
    bell.faults()

    def throttle_once(call):
        if call.function.startswith("send-"):
            stop()
            raise aws_error("ThrottlingException")

    stop = bell.before_call(throttle_once)
    bell.advance(90)
    assert outcomes(bell, sent) == {"sms": "delivered"}


def test_lost_replies_repeat_a_login_code_only_a_few_times_and_the_log_says_so(start):
    bell = plain(start, "sms", sms='{ type = "sns", rate = 20 }')
    person(bell)
    bell.faults(channel="sms", lost_ack=1)
    sent = note(bell, category="code")
    bell.advance(2 * HOUR)
    (delivery,) = bell.deliveries(sent)
    assert delivery["attempts"] == len(bell.outbox()) == 3
    assert (delivery["status"], delivery["reason"]) == ("failed", "unconfirmed")
