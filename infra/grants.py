"""What each function may do. A test holds these against the calls that the functions really make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from aws_cdk import Aws

from bellpull import topology
from bellpull.project.channels import ProviderConfig, PushProvider, SmsProvider
from bellpull.topology import BROADCAST_SET, DIRECT_SET
from infra.data import DataStack
from infra.emulation import send_resources, with_batch
from infra.target import Target


@dataclass(frozen=True, slots=True)
class Grant:
    service: str
    actions: str  # separated by spaces
    resources: Sequence[str]
    why_wildcard: str = ""
    condition: dict[str, Any] | None = None
    all_but: bool = False  # applies to everything except its resources

    @property
    def statement(self) -> dict[str, Any]:
        return {
            "Effect": "Allow",
            "Action": [f"{self.service}:{action}" for action in sorted(set(self.actions.split()))],
            "NotResource" if self.all_but else "Resource": list(self.resources),
            **({"Condition": self.condition} if self.condition else {}),
        }


_NO_RESOURCE = "IAM has no resource type for this action."


def grants(function: topology.Function, target: Target, data: DataStack) -> list[Grant]:
    log_group = target.arn("logs", f"log-group:/aws/lambda/{target.name(function.name)}:*")
    secrets = [
        target.arn("secretsmanager", f"secret:{target.name(name)}-??????") for name in function.secrets
    ]
    providers = target.project.deployed(function.provider_channel) if function.provider_channel else ()
    listed = [
        Grant("logs", "CreateLogStream PutLogEvents", [log_group], "Lambda names the streams of its group."),
        Grant("secretsmanager", "GetSecretValue", secrets),
        *_tables(function, target),
        *_queues(function, target),
        *_streams(function, data),
        *(grant for provider in providers for grant in _provider(provider, target)),
    ]
    if function.reads_push_endpoints and target.project.platform_applications():
        listed.append(Grant("sns", "GetEndpointAttributes", ["*"], _NO_RESOURCE))
    return [grant for grant in listed if grant.resources]


def _tables(function: topology.Function, target: Target) -> Iterator[Grant]:
    for table, actions in function.tables.items():
        arn = target.arn("dynamodb", f"table/{target.name(table.name)}")
        yield Grant("dynamodb", actions, [arn])
        if table in function.indexes:
            yield Grant("dynamodb", "Query", [f"{arn}/index/{table.local_index}"])


def _queues(function: topology.Function, target: Target) -> Iterator[Grant]:
    read = [trigger.queue for trigger in function.triggers if isinstance(trigger, topology.QueueTrigger)]
    for actions, queues in (
        ("ReceiveMessage DeleteMessage GetQueueAttributes", read),
        (with_batch("ChangeMessageVisibility", target), read),
        (with_batch("SendMessage", target), (*function.sends_to, *(queue.dead_letters for queue in read))),
        ("GetQueueAttributes", function.measures),
    ):
        yield Grant("sqs", actions, [target.queue_arn(queue) for queue in queues])


def _streams(function: topology.Function, data: DataStack) -> Iterator[Grant]:
    """What Lambda itself does in the function's name."""
    tables = {trigger.table for trigger in function.triggers if isinstance(trigger, topology.StreamTrigger)}
    if tables:
        streams = [arn for table, arn in data.stream_arns.items() if table in tables]
        bucket = f"arn:{Aws.PARTITION}:s3:::{data.failed_batches}"
        yield Grant("dynamodb", "DescribeStream GetRecords GetShardIterator", streams)
        yield Grant("dynamodb", "ListStreams", ["*"], _NO_RESOURCE)
        yield Grant("s3", "ListBucket", [bucket])
        yield Grant("s3", "PutObject", [f"{bucket}/*"], "Lambda names the objects.")


def _provider(provider: ProviderConfig, target: Target) -> Iterator[Grant]:
    def arn(service: str, resource: str) -> str:
        return target.arn(service, resource, provider.region)

    match provider:
        case ProviderConfig(type="ses"):
            sets = (f"configuration-set/{target.name(name)}" for name in (DIRECT_SET, BROADCAST_SET))
            yield Grant(
                "ses",
                "SendEmail",
                send_resources([arn("ses", resource) for resource in ("identity/*", *sets)], target),
                "In its sandbox SES checks the recipient's identity too. The condition pins the sender.",
                {"StringEqualsIgnoreCaseIfExists": {"ses:FromAddress": target.project.email.address}},
            )
            yield Grant("ses", "GetAccount", ["*"], _NO_RESOURCE)
        case PushProvider(type="sns", platform_applications=applications):
            endpoints = [f"{each.replace(':app/', ':endpoint/')}/*" for each in applications]
            devices = send_resources([*applications, *endpoints], target)
            yield Grant("sns", "Publish", devices, "Each device has its own endpoint.")
            actions = "CreatePlatformEndpoint SetEndpointAttributes"
            yield Grant("sns", actions, ["*"], _NO_RESOURCE)
        case PushProvider(type="pinpoint", application_id=application):
            yield Grant(
                "mobiletargeting", "SendMessages", [arn("mobiletargeting", f"apps/{application}/messages")]
            )
        case SmsProvider(type="pinpoint", origination_identity=str(identity)):
            origins = [arn("sms-voice", "*"), *([identity] if identity.startswith("arn:") else [])]
            yield Grant(
                "sms-voice", "SendTextMessage", origins, "A number's ARN is not known from the number."
            )
        case SmsProvider(type="sns"):
            # A phone number has no ARN, and every topic and device has one.
            yield Grant("sns", "Publish", [f"arn:{Aws.PARTITION}:sns:*:*:*"], all_but=True)
            # SNS hands each text to End User Messaging in the caller's name.
            through_sns = {"StringEquals": {"aws:CalledViaLast": "sns.amazonaws.com"}}
            yield Grant("sms-voice", "SendTextMessage", ["*"], "SNS picks the number.", through_sns)
