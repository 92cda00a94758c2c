"""The AWS calls and write units of each hot path. They are counted, so one more is a failure anywhere."""

from collections import Counter
from random import Random

import pytest

from bench import inputs
from bench.units import Bill, Meter, size_of

CONFIG = """
[email]
from = "no-reply@example.com"
providers = [{{ type = "ses", rate = 200_000 }}]
[push]
providers = [{{ type = "{push}", rate = 200_000 }}]
[categories.order_shipped]
kind = "transactional"
channels = ["push", "email", "inbox"]
[categories.campaign]
kind = "marketing"
channels = ["push", "email"]
"""


class Counted:
    def __init__(self, bell, people):
        self.bell, self.rng, self.meter = bell, Random(1), Meter(bell.service.settings)
        self.users = [f"user-{number}" for number in range(people)]
        bell.post("/v1/users/batch", {"users": [inputs.person(self.rng, user) for user in self.users]})

    def bill(self):
        """Of the calls since it was last asked."""
        bill = self.meter.charge(self.bell.aws_calls, Bill())
        self.bell.aws_calls.clear()
        return bill

    def send(self, category, channel, **audience):
        self.bell.send(**inputs.notification(self.rng, category, channel, **audience))

    def bill_of(self, work, warm=True):
        """A run to warm up fills caches, and registers devices with SNS."""
        for _ in range(1 + warm):
            self.bell.advance(2)
            self.bill()
            work()
            self.bell.settle()
        return self.bill()


@pytest.fixture
def counted(start):
    return lambda people, push="sns": Counted(start(CONFIG.format(push=push)), people)


def dynamodb(**calls):
    return Counter({f"dynamodb.{operation}": count for operation, count in calls.items()})


def test_accept_is_one_call_and_one_write_unit(counted):
    run = counted(1)
    run.bill()
    run.send("order_shipped", "email", user_id="user-0")
    bill = run.bill()
    assert (bill.calls, bill.write_units) == (dynamodb(PutItem=1), {"notifications": 1})


@pytest.mark.parametrize(
    ("channel", "calls", "row_writes"),
    [
        (
            "push",
            dynamodb(PutItem=10, BatchExecuteStatement=2, BatchWriteItem=1, BatchGetItem=2)
            + Counter({"sns.Publish": 10}),
            30,
        ),
        (
            "email",
            dynamodb(PutItem=10, BatchExecuteStatement=4, BatchGetItem=4) + Counter({"sesv2.SendEmail": 10}),
            40,
        ),
    ],
)
def test_ten_messages_share_their_reads_their_lease_and_their_queue_call(counted, channel, calls, row_writes):
    run = counted(10)
    bill = run.bill_of(lambda: [run.send("order_shipped", channel, user_id=user) for user in run.users])
    assert bill.calls == calls + Counter({"sqs.SendMessageBatch": 1})
    assert bill.write_units == {"notifications": 10, "deliveries": row_writes, "state": 1}
    assert bill.write_units.total() / 10 <= {"push": 4.2, "email": 5.2}[channel]


@pytest.mark.parametrize(("channel", "calls"), [("push", 8), ("email", 10)])
def test_a_lone_message_books_its_slot_in_the_call_that_claims_it(counted, channel, calls):
    run = counted(1)
    bill = run.bill_of(lambda: run.send("order_shipped", channel, user_id="user-0"))
    assert (bill.calls.total(), bill.calls["dynamodb.BatchExecuteStatement"]) == (calls, 1)


@pytest.mark.parametrize(
    ("channel", "push", "provider_calls", "row_writes", "most_calls", "most_state_writes"),
    [
        ("push", "pinpoint", {"pinpoint.SendMessages": 2}, 1, 42, 16),
        ("push", "sns", {"sns.Publish": 101}, 1, 141, 15),
        ("email", "sns", {"sesv2.SendEmail": 101}, 3, 163, 22),
    ],
)
def test_a_broadcast_pays_by_the_batch_for_all_but_its_rows(
    counted, channel, push, provider_calls, row_writes, most_calls, most_state_writes
):
    run = counted(101, push)
    bill = run.bill_of(
        lambda: run.send("campaign", channel, user_ids=run.users), warm=push == "sns" and channel == "push"
    )
    assert {name: bill.calls[name] for name in provider_calls} == provider_calls
    assert bill.write_units["deliveries"] == 101 * row_writes
    assert bill.write_units["state"] <= most_state_writes
    assert bill.calls.total() <= most_calls


def test_a_login_code_waits_for_eight_calls_in_a_row(bell):
    bell.user(1, phone="+12025550123")
    for _ in range(2):
        bell.advance(2)
        bell.aws_calls.clear()
        bell.send(user_id=1, category="login_code", channels=["sms"], data={"code": "123456"})
        bell.settle()
    made = [call.params.get("QueueUrl", "").rpartition("-")[2] or call.operation for call in bell.aws_calls]
    routing = ["PutItem", "BatchGetItem", "BatchGetItem", "PutItem", "high.fifo"]
    sending = ["BatchGetItem", "BatchExecuteStatement", "SendTextMessage"]
    assert made[:9] == [*routing, "due", *sending]  # on AWS, the sender has started before `due` is called


def test_a_tenant_adds_no_call_and_no_write_however_many_the_person_is_in(counted):
    run = counted(10)
    run.bell.put("/v1/tenants/acme", {"name": "Acme"})
    for tenant in ("acme", *range(20)):
        run.bell.put(f"/v1/users/user-0/preferences?tenant={tenant}", {"channels": {"sms": False}})

    def bill(users, **more):
        return run.bill_of(
            lambda: [run.send("order_shipped", "email", user_id=each, **more) for each in users]
        )

    for users in (run.users[:1], run.users):
        without, within = bill(users), bill(users, tenant="acme", about=["order:1"])
        assert (within.calls, within.write_units) == (without.calls, without.write_units)


def test_the_badge_is_two_reads_whatever_the_inbox_holds(counted):
    run = counted(1)
    token = run.bell.post("/v1/users/user-0/token", {}).json["token"]
    for added, count in ((0, 0), (101, 100)):
        for _ in range(added):
            run.send("order_shipped", "inbox", user_id="user-0")
        run.bell.settle()
        assert run.bill().write_units["inbox"] == 2 * added  # the item, and its entry in the index
        assert run.bell.get("/v1/users/user-0/inbox/unread", key=token).json["count"] == count
        bill = run.bill()
        assert (bill.calls, bill.write_units) == (dynamodb(BatchGetItem=1, Query=1), {})


def test_a_large_item_costs_a_unit_a_kilobyte_even_when_its_condition_fails(counted):
    run = counted(1)
    body = inputs.notification(run.rng, "order_shipped", "email", user_id="user-0")
    body["data"]["note"] = run.rng.randbytes(2000).hex()
    run.bill()
    for _ in range(2):
        run.bell.post("/v1/notifications", body, {"Idempotency-Key": "same"})
    (item,) = run.bell.scan("notifications")
    assert 2048 < size_of(item) <= 3072
    assert run.bill().write_units == {"notifications": 6}
