"""The local AWS services alone, with no functions, behind real botocore clients."""

from types import SimpleNamespace

from bellpull import topology
from bellpull.aws import Aws
from bellpull.local.aws.cloud import LocalCloud
from bellpull.local.aws.session import sealed_session
from bellpull.local.calls import Calls
from bellpull.local.clock import SECOND, LocalClock
from bellpull.settings import Settings

SETTINGS = Settings(".", "t", "us-east-1", "123456789012", "https://sqs.us-east-1.amazonaws.com/1", "")
LANE = topology.lane("email", "low")


def new_cloud():
    clock = LocalClock(1_800_000_000)
    cloud, session = LocalCloud(SETTINGS, clock), sealed_session(Calls())
    cloud.attach(session)
    return SimpleNamespace(
        cloud=cloud,
        client=Aws("us-east-1", session, 1).client,
        wait=lambda seconds: clock.stop_at(clock.moment() + seconds * SECOND),
    )


def key(pk, sk):
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def queue_of(aws, declared):
    aws.cloud.sqs.queue(declared)
    sqs, url = aws.client("sqs"), f"{SETTINGS.queue_url_base}/t-{declared.name}"

    def call(operation, **request):
        return getattr(sqs, operation)(QueueUrl=url, **request)

    return call, lambda most=10: call("receive_message", MaxNumberOfMessages=most).get("Messages", [])
