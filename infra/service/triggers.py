"""What starts a function, apart from the API: queues, streams and the schedule."""

import json

from aws_cdk import Aws
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_scheduler as scheduler
from aws_cdk import aws_sqs as sqs

from bellpull import topology

from ..acknowledgements import acknowledge
from ..data.stack import DataStack
from ..emulation import names_shards
from ..target import DeployTarget, construct_id
from .queues import add_queue

Mapping = lambda_.CfnEventSourceMapping
_LONGEST_TUMBLING_WINDOW = 900  # seconds

# In 0.1.0 this mapping was under the other router. With the same logical id it is updated in place and keeps
# its position. A new one would replay a day of records, as a third reader of a stream that takes two.
_RELEASED_IDS = {"urgent": "FunctionsRouterUrgentTrigger5C405D18"}


def add_queue_trigger(function: lambda_.Function, trigger: topology.QueueTrigger, queue: sqs.Queue) -> None:
    Mapping(
        function,
        construct_id(trigger.queue.stem, "trigger"),
        function_name=function.function_name,
        event_source_arn=queue.queue_arn,
        batch_size=trigger.batch,
        maximum_batching_window_in_seconds=trigger.window or None,
        scaling_config=Mapping.ScalingConfigProperty(maximum_concurrency=trigger.concurrency),
        function_response_types=["ReportBatchItemFailures"],
    )


def add_stream_trigger(
    function: lambda_.Function,
    name: str,
    trigger: topology.StreamTrigger,
    target: DeployTarget,
    data: DataStack,
) -> Mapping:
    # A record is saved to S3 before the stream's 24 hours are up. A reader that is added to a stream in use
    # gets no such limit until the next deploy, or the backlog's oldest hour would become dead letters.
    unlimited = trigger.backlog_may_expire and target.state.adds_to_old_data(target.name(name))
    failed_batches = Mapping.OnFailureProperty(destination=f"arn:{Aws.PARTITION}:s3:::{data.failed_batches}")
    mapping = Mapping(
        function,
        construct_id(trigger.name, "trigger"),
        function_name=function.function_name,
        event_source_arn=data.stream_arns[trigger.table],
        starting_position="TRIM_HORIZON",  # LATEST can miss what is written while the mapping starts
        filter_criteria=Mapping.FilterCriteriaProperty(
            filters=[Mapping.FilterProperty(pattern=json.dumps(trigger.pattern))]
        ),
        batch_size=trigger.batch,
        maximum_batching_window_in_seconds=trigger.window or None,
        # Only with a tumbling window does Lambda name the shard in the event. Nothing else uses the window.
        tumbling_window_in_seconds=_LONGEST_TUMBLING_WINDOW if trigger.in_order else None,
        enabled=False if trigger.in_order and not names_shards(target) else None,
        parallelization_factor=1 if trigger.in_order else target.project.deploy.stream_concurrency,
        function_response_types=["ReportBatchItemFailures"],
        bisect_batch_on_function_error=True,
        maximum_retry_attempts=-1 if trigger.in_order else topology.STREAM_RETRIES,
        maximum_record_age_in_seconds=-1 if unlimited else 23 * 3600,
        destination_config=Mapping.DestinationConfigProperty(on_failure=failed_batches),
    )
    if trigger.name in _RELEASED_IDS:
        mapping.override_logical_id(_RELEASED_IDS[trigger.name])
    return mapping


def add_schedule(function: lambda_.Function, target: DeployTarget) -> None:
    # Its messages say why a tick could not start. None needs sending again: the next tick does its work.
    missed = add_queue(function, target, topology.Queue("tick-dead"))
    acknowledge(missed, "SQS3", "This is the schedule's dead-letter queue.")
    allowed = [
        iam.PolicyStatement(actions=["lambda:InvokeFunction"], resources=[function.function_arn]),
        iam.PolicyStatement(actions=["sqs:SendMessage"], resources=[missed.queue_arn]),
    ]
    role = iam.Role(
        function,
        "ScheduleRole",
        assumed_by=iam.ServicePrincipal("scheduler.amazonaws.com", conditions=target.only_our_account),
        inline_policies={"grants": iam.PolicyDocument(statements=allowed)},
    )
    schedule = scheduler.CfnSchedule
    schedule(
        function,
        "Schedule",
        name=target.name("tick"),
        schedule_expression="rate(1 minute)",
        flexible_time_window=schedule.FlexibleTimeWindowProperty(mode="OFF"),
        target=schedule.TargetProperty(
            arn=function.function_arn,
            role_arn=role.role_arn,
            retry_policy=schedule.RetryPolicyProperty(
                maximum_event_age_in_seconds=60, maximum_retry_attempts=2
            ),
            dead_letter_config=schedule.DeadLetterConfigProperty(arn=missed.queue_arn),
        ),
    )
