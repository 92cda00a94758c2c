"""How providers' receipts reach us: configuration sets, topics and subscriptions."""

from aws_cdk import CfnOutput, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_ses as ses
from aws_cdk import aws_smsvoice as smsvoice
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs

from bellpull.topology import BROADCAST_SET, DIRECT_SET, QUEUE_TOPIC, WEBHOOK_PATH, WEBHOOK_TOPIC
from infra.acknowledgements import acknowledge_wildcard
from infra.api import Api
from infra.target import Target, construct_id
from infra.topics import add_topic

# Brief, so that a receipt reaches the queue well before an unconfirmed message would be sent again.
_RETRIES = {"numRetries": 4, "minDelayTarget": 5, "maxDelayTarget": 40, "backoffFunction": "exponential"}


def _publishers(target: Target, region: str) -> list[str]:
    """The AWS services that report on this project's sends from `region`."""
    project = target.project
    sms = project.regions("sms", "pinpoint", target.region) | project.regions("sms", "sns", target.region)
    reports = {
        "ses": region in project.regions("email", "ses", target.region),
        "sms-voice": region in sms,  # replies to an SNS number come this way too
        "sns": bool(project.platform_applications(region)),
    }
    return [service for service, does in reports.items() if does]


def receipt_regions(target: Target) -> set[str]:
    project = target.project
    named = {each.region for channel in project.shape.rates for each in project.deployed(channel)}
    named |= {arn.split(":")[3] for arn in project.platform_applications()}
    return {target.region, *(region for region in named if region and _publishers(target, region))}


def add_receipt_sources(stack: Stack, target: Target) -> dict[str, sns.Topic]:
    """The topics and configuration sets of the stack's region."""
    publishers = _publishers(target, stack.region)
    topics = {
        WEBHOOK_TOPIC: add_topic(stack, target, WEBHOOK_TOPIC, publishers),
        QUEUE_TOPIC: add_topic(stack, target, QUEUE_TOPIC, [each for each in publishers if each == "ses"]),
    }
    if "ses" in publishers:
        # Never `click`: asking for it makes SES rewrite every link.
        outcomes = ["delivery", "bounce", "complaint", "reject"] + ["open"] * target.project.email.track_opens
        direct = {topics[QUEUE_TOPIC]: ["send"], topics[WEBHOOK_TOPIC]: outcomes}
        _add_email_set(stack, target, DIRECT_SET, direct)
        _add_email_set(stack, target, BROADCAST_SET, {topics[QUEUE_TOPIC]: ["send", *outcomes]})
    if stack.region in target.project.regions("sms", "pinpoint", target.region):
        _add_sms_set(stack, target, topics[WEBHOOK_TOPIC])
    return topics


def _add_email_set(
    stack: Stack, target: Target, name: str, events_by_topic: dict[sns.Topic, list[str]]
) -> None:
    made = ses.CfnConfigurationSet(stack, construct_id(name, "email set"), name=target.name(name))
    destination = ses.CfnConfigurationSetEventDestination
    for topic, events in events_by_topic.items():
        destination(
            stack,
            construct_id(name, "to", topic.node.id),
            configuration_set_name=made.ref,
            event_destination=destination.EventDestinationProperty(
                name=topic.node.id,
                enabled=True,
                matching_event_types=events,
                sns_destination=destination.SnsDestinationProperty(topic_arn=topic.topic_arn),
            ),
        ).node.add_dependency(topic)  # with its policy, which SES tries at once


def _add_sms_set(stack: Stack, target: Target, topic: sns.Topic) -> None:
    configuration_set = smsvoice.CfnConfigurationSet
    events = configuration_set.EventDestinationProperty(
        event_destination_name=WEBHOOK_TOPIC,
        enabled=True,
        matching_event_types=["TEXT_ALL"],
        sns_destination=configuration_set.SnsDestinationProperty(topic_arn=topic.topic_arn),
    )
    configuration_set(
        stack, "SmsSet", configuration_set_name=target.name(DIRECT_SET), event_destinations=[events]
    ).node.add_dependency(topic)


def subscribe_to_receipts(
    stack: Stack, target: Target, topics: dict[str, sns.Topic], queue: sqs.Queue, api: Api
) -> None:
    sources = [(region, name) for region in sorted(receipt_regions(target)) for name in topics]
    queue.add_to_resource_policy(
        iam.PolicyStatement(
            principals=[iam.ServicePrincipal("sns.amazonaws.com")],
            actions=["sqs:SendMessage"],
            resources=[queue.queue_arn],
            conditions={"ArnEquals": {"aws:SourceArn": [target.topic_arn(n, r) for r, n in sources]}},
        )
    )
    for region, name in sources:
        at_home = region == target.region
        # A subscription's dead-letter queue must be in its own region, so other regions skip the webhook.
        posted = at_home and name == WEBHOOK_TOPIC
        subscription = sns.CfnSubscription(
            stack,
            construct_id(name, "" if at_home else region, "subscription"),
            topic_arn=topics[name].topic_arn if at_home else target.topic_arn(name, region),
            region=None if at_home else region,
            protocol="https" if posted else "sqs",
            # Not the custom domain, which has no DNS record yet when SNS asks the webhook to confirm.
            endpoint=api.endpoint + WEBHOOK_PATH if posted else queue.queue_arn,
            delivery_policy={"healthyRetryPolicy": _RETRIES} if posted else None,
            redrive_policy={"deadLetterTargetArn": queue.queue_arn} if posted else None,
        )
        subscription.node.add_dependency(queue.node.find_child("Policy"), *([api.stage] if posted else []))


def add_delivery_logs(stack: Stack, target: Target, receipts: lambda_.Function) -> None:
    """The log groups belong to the whole account, so they must exist already. `bellpull doctor` says how."""
    groups = target.arn("logs", "log-group:sns/*")
    permission = lambda_.CfnPermission(
        stack,
        "DeliveryLogsPermission",
        function_name=receipts.function_name,
        action="lambda:InvokeFunction",
        principal="logs.amazonaws.com",
        source_account=target.account,
        source_arn=groups,
    )
    for group in target.project.delivery_log_groups(target.region, target.account):
        logs.CfnSubscriptionFilter(
            stack,
            construct_id(group.split("/", 3)[3], "logs"),
            log_group_name=group,
            filter_pattern="",
            destination_arn=receipts.function_arn,
        ).node.add_dependency(permission)

    writing = iam.PolicyStatement(
        actions=["logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents"], resources=[groups]
    )
    role = iam.Role(
        stack,
        "DeliveryLogsWriter",
        assumed_by=iam.ServicePrincipal("sns.amazonaws.com"),
        inline_policies={"grants": iam.PolicyDocument(statements=[writing])},
    )
    acknowledge_wildcard(role, groups, "SNS names its log groups and streams.")
    CfnOutput(stack, "DeliveryLogsRole", value=role.role_arn)
