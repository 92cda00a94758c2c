"""Alarms. Each names its section of docs/runbook.md."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import cast

from aws_cdk import CfnOutput, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_scheduler as scheduler
from aws_cdk import aws_sns as sns

from bellpull import topology
from bellpull.channels.email.spec import SES
from bellpull.channels.registry import CHANNELS

from ..emulation import only_on_aws
from ..target import DeployTarget, construct_id
from ..topics import add_topic
from .failed_batches import announce_failed_batches
from .metrics import Metrics, reputation

_NoData = cloudwatch.TreatMissingData
_HEARTBEAT, _MISSING_TICK = "heartbeat", "missing-tick"
_FIRST_HEARTBEAT_WITHIN = 300  # seconds after a deploy


@dataclass(frozen=True, slots=True)
class AlarmRule:
    section: str  # of the runbook
    subject: str
    meaning: str
    metric: cloudwatch.IMetric
    threshold: float
    periods: int = 1  # in a row; five minutes each, unless the metric has its own
    no_data: cloudwatch.TreatMissingData = _NoData.NOT_BREACHING  # if BREACHING, the threshold is a minimum

    @property
    def name(self) -> str:
        return f"{self.section}-{self.subject}".rstrip("-")


def _rules(target: DeployTarget, metrics: Metrics) -> Iterator[AlarmRule]:
    shape = target.project.shape
    for queue in topology.queues(shape):
        age_limit = topology.alarm_age(queue, shape)
        late = f"A job has waited more than {age_limit} seconds."
        yield AlarmRule("queue-age", queue.stem, late, metrics.age(queue), age_limit)
        yield AlarmRule(
            "dead-letters", queue.stem, "Jobs were given up.", metrics.depth(queue.dead_letters), 0
        )
    yield AlarmRule("dead-letters", "stream", "A stream batch was given up.", metrics.failed_batches(), 0)
    ages, late = metrics.stream_ages(), "The stream is read more than a minute late."
    for function in topology.functions(shape):
        for trigger in (each for each in function.triggers if isinstance(each, topology.StreamTrigger)):
            yield AlarmRule(
                "stream-age", function.name, late, ages[function.name], (60 + trigger.window) * 1000
            )

    # Low priority has no lag alarm: a campaign's duration depends on its provider's rate.
    for priority, seconds, periods in (("high", 10, 2), ("normal", 600, 3)):
        lag = metrics.ours(topology.DELIVERY_LAG, "p95", priority=priority)
        yield AlarmRule(
            "delivery-lag", priority, f"The p95 lag is over {seconds} seconds.", lag, seconds, periods
        )
    for channel in shape.rates:
        rate = metrics.failure_rate(channel, at_least=10)
        yield AlarmRule("failure-rate", channel, "More than 10% of deliveries fail.", rate, 10, periods=2)

    if any(shape.needs[channel].updates_devices for channel in shape.rates):
        dying = "So many push tokens are reported dead that a credential is probably wrong."
        yield AlarmRule("mass-token-deaths", "", dying, metrics.ours(topology.MASS_TOKEN_DEATHS), 0)

    hidden = "A deploy changed a template that has a published edit. `bellpull doctor` names the file."
    yield AlarmRule("template-conflict", "", hidden, metrics.ours(topology.TEMPLATE_CONFLICTS), 0)

    yield from _missing_signal_rules(target, metrics)
    yield from _standard_queue_rules(target, metrics)
    yield AlarmRule(
        "api-errors", "", "The API or the webhook replies with 5xx.", metrics.api("5xx"), 0, periods=2
    )
    yield from _reputation_rules(target, target.region)


def _missing_signal_rules(target: DeployTarget, metrics: Metrics) -> Iterator[AlarmRule]:
    """Yields the rules for failures that raise no error: missing ticks, heartbeats and receipts."""
    held = "Held messages are not being released."
    yield AlarmRule(_MISSING_TICK, "", held, metrics.ours(topology.TICKS), 1, 2, _NoData.BREACHING)
    for reader, priority in topology.HEARTBEAT_PRIORITIES.items():
        stopped = f"{priority.capitalize()}-priority messages are not reaching a sender."
        beats = metrics.ours(topology.HEARTBEATS, reader=reader)
        periods = 1 if priority == "high" else 3  # a normal lane may have a backlog
        yield AlarmRule(_HEARTBEAT, reader, stopped, beats, 1, periods, _NoData.BREACHING)
    # One for each channel, or the receipts of one would hide the loss of another's.
    for channel in target.project.shape.rates:
        specs = (CHANNELS[channel].providers[config.type] for config in target.project.deployed(channel))
        if any(resolve_name(spec.implementation).confirms for spec in specs):
            lost = "Messages are sent, but no receipts or bounces come back."
            unanswered = metrics.sends_without_receipts(channel)
            yield AlarmRule("missing-receipts", channel, lost, unanswered, 0, periods=2)


def _standard_queue_rules(target: DeployTarget, metrics: Metrics) -> Iterator[AlarmRule]:
    """Yields the rules for standard queues, whose age metric leaves out a job after three receives."""
    overdue = "A job is still being retried after its queue's age limit."
    yield AlarmRule("queue-age", "retried", overdue, metrics.ours(topology.OVERDUE_JOBS), 0)
    # A function that is throttled, or fails as it starts, cannot report its overdue jobs.
    for function in topology.functions(target.project.shape):
        if any(isinstance(each, topology.QueueTrigger) and not each.queue.fifo for each in function.triggers):
            for name, meaning in (("Errors", "crashes or times out"), ("Throttles", "is throttled")):
                section, metric = f"function-{name.lower()}", metrics.function(function, name)
                yield AlarmRule(section, function.name, f"The function {meaning}.", metric, 0, periods=2)


def _reputation_rules(target: DeployTarget, region: str) -> Iterator[AlarmRule]:
    if region in target.project.regions(SES, target.region):
        # SES reviews an account at 5% and at 0.1%.
        for name, limit in (("Bounce", 0.04), ("Complaint", 0.0008)):
            near = f"The account's {name.lower()} rate is near the one at which SES reviews it."
            # SES reports a rate only now and then, so a gap must not end the alarm.
            rate = reputation(f"{name}Rate")
            yield AlarmRule("ses-reputation", name.lower(), near, rate, limit, no_data=_NoData.IGNORE)


def add_alarms(stack: Stack, target: DeployTarget, metrics: Metrics) -> list[cloudwatch.IAlarm]:
    announce_failed_batches(stack, target, metrics.failed_batches_bucket)
    return _add(stack, target, _rules(target, replace(metrics, labelled=False)))


def add_second_region_alarms(stack: Stack, target: DeployTarget) -> None:
    """SES tracks reputation by region, and an alarm can use only its own region's metrics and topics."""
    if rules := list(_reputation_rules(target, stack.region)):
        _add(stack, target, rules)


def _add(stack: Stack, target: DeployTarget, rules: Iterable[AlarmRule]) -> list[cloudwatch.IAlarm]:
    topic = add_topic(stack, target, topology.ALARM_TOPIC, ["cloudwatch"])
    CfnOutput(stack, "AlarmTopic", value=topic.topic_arn)
    if address := target.project.alarm_email:
        sns.CfnSubscription(
            stack, "AlarmEmail", topic_arn=topic.topic_arn, protocol="email", endpoint=address
        )

    made = {rule.name: (rule, _add_alarm(stack, target, rule)) for rule in rules}
    heartbeats = []
    for rule, alarm in made.values():
        if rule.section == _HEARTBEAT:
            heartbeats.append(alarm)
        else:
            alarm.add_alarm_action(actions.SnsAction(topic))
    if heartbeats:
        _notify_of_heartbeats(stack, target, heartbeats, made[_MISSING_TICK][1], topic)
    # By name, since the dashboard may not refer to a resource that has a condition.
    return [
        cloudwatch.Alarm.from_alarm_arn(
            alarm, "ByName", target.arn("cloudwatch", f"alarm:{target.name(name)}", stack.region)
        )
        for name, (_, alarm) in made.items()
    ]


def _add_alarm(stack: Stack, target: DeployTarget, rule: AlarmRule) -> cloudwatch.Alarm:
    compare, is_minimum = cloudwatch.ComparisonOperator, rule.no_data == _NoData.BREACHING
    alarm = cloudwatch.Alarm(
        stack,
        construct_id(rule.name, "alarm"),
        alarm_name=target.name(rule.name),
        alarm_description=f"{rule.meaning} See docs/runbook.md#{rule.section}",
        metric=rule.metric,
        threshold=rule.threshold,
        evaluation_periods=rule.periods,
        comparison_operator=compare.LESS_THAN_THRESHOLD if is_minimum else compare.GREATER_THAN_THRESHOLD,
        treat_missing_data=rule.no_data,
    )
    if isinstance(rule.metric, cloudwatch.MathExpression):
        resource = cast(cloudwatch.CfnAlarm, alarm.node.default_child)
        resource.cfn_options.condition = only_on_aws(stack, target)
    if is_minimum:
        # Created after the schedule and the triggers, so that its first data has a head start.
        sources = (scheduler.CfnSchedule, lambda_.CfnEventSourceMapping)
        alarm.node.add_dependency(*(each for each in stack.node.find_all() if isinstance(each, sources)))
    return alarm


def _notify_of_heartbeats(
    stack: Stack,
    target: DeployTarget,
    heartbeats: list[cloudwatch.Alarm],
    missing_tick: cloudwatch.Alarm,
    topic: sns.Topic,
) -> None:
    """A new alarm has no data, which counts as a breach, and only a composite alarm can delay its action.

    It also stays quiet while the tick is missing, since the tick starts the heartbeats and has its own alarm.
    """
    composite = cloudwatch.CfnCompositeAlarm(
        stack,
        construct_id(_HEARTBEAT, "alarm"),
        alarm_name=target.name(_HEARTBEAT),
        alarm_description=f"Messages are accepted, but not sent. See docs/runbook.md#{_HEARTBEAT}",
        alarm_rule=" OR ".join(f'ALARM("{each.alarm_name}")' for each in heartbeats),
        alarm_actions=[topic.topic_arn],
        actions_suppressor=missing_tick.alarm_name,
        actions_suppressor_wait_period=_FIRST_HEARTBEAT_WITHIN,
        actions_suppressor_extension_period=_FIRST_HEARTBEAT_WITHIN,
    )
    composite.cfn_options.condition = only_on_aws(stack, target)
