"""Push: the applications' credentials, the rate, and whether dead tokens are reported to us."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from bellpull.channels.push.config import PushProviderConfig
from bellpull.channels.push.endpoint_quota import default_endpoint_quota
from bellpull.cli.account import Account
from bellpull.cli.checkup.finding import (
    Check,
    Verdict,
    bellpull_command,
    command,
    more_quota,
    verdict,
    within,
)
from bellpull.project import Project
from bellpull.topology import CALLBACK_TOPIC

_PUBLISH_QUOTA = "L-F8E2BA85"


def checks(account: Account, project: Project, provider: PushProviderConfig) -> Iterator[Check]:
    if provider.type == "pinpoint":
        yield "push through pinpoint", partial(_pinpoint, account, provider)
        return
    for arn in provider.sns_applications:
        yield "push through sns", partial(_application, account, arn, project.deploy.delivery_logs)
    for region in sorted(provider.regions(account.region)):
        yield "push through sns", partial(_rate, account, region, provider.rate)
        yield "push through sns", partial(_endpoint_rate, account, region, provider.rate)


def _pinpoint(account: Account, provider: PushProviderConfig) -> Iterator[Verdict]:
    reply = account.aws.client("pinpoint", provider.region).get_channels(
        ApplicationId=provider.application_id
    )
    channels = reply["ChannelsResponse"]["Channels"]
    for name in ("APNS_SANDBOX" if provider.apns_sandbox else "APNS", "GCM"):
        enabled = channels.get(name, {}).get("Enabled")
        cure = "If you have such devices, add its credentials in the End User Messaging console."
        yield verdict(enabled, f"The {name} channel is on.", f"The {name} channel is off.", cure, "warning")


def _application(account: Account, arn: str, delivery_logs: bool) -> Iterator[Verdict]:
    region, name = arn.split(":")[3], arn.split(":")[5]
    setting = partial(
        command, "sns set-platform-application-attributes", region, platform_application_arn=arn
    )
    sns = account.aws.client("sns", region)
    try:
        attributes = sns.get_platform_application_attributes(PlatformApplicationArn=arn)["Attributes"]
    except sns.exceptions.NotFoundException:
        yield "problem", f"{name} does not exist.", "Mend its ARN in bellpull.toml."
        return
    renew = "Give it new credentials in the SNS console."
    enabled = attributes.get("Enabled", "true").lower() == "true"
    yield verdict(enabled, f"{name} is enabled.", f"SNS has disabled {name}.", renew)
    expiry = attributes.get("AppleCertificateExpirationDate") or attributes.get("AppleCertificateExpiryDate")
    if expiry and datetime.fromisoformat(expiry) < datetime.now(UTC) + timedelta(days=30):
        yield "warning", f"The certificate of {name} ends on {expiry[:10]}.", renew

    topic = account.topic_arn(CALLBACK_TOPIC, region)
    now = attributes.get("EventDeliveryFailure")
    fault = f"Failures of {name} are reported {f'to {now}' if now else 'nowhere'}, so they count as sent."
    cure = "Report them here:" + setting(attributes=f"EventDeliveryFailure={topic}")
    yield verdict(now == topic, f"Failures of {name} reach Bellpull.", fault, cure)
    if delivery_logs and region == account.region and (role := account.outputs.get("DeliveryLogsRole")):
        roles = f"SuccessFeedbackRoleArn={role},FailureFeedbackRoleArn={role},SuccessFeedbackSampleRate=100"
        logs, cure = attributes.get("FailureFeedbackRoleArn"), f"Have it log them:{setting(attributes=roles)}"
        yield verdict(logs, f"{name} logs deliveries.", f"{name} logs no deliveries.", cure)


def _rate(account: Account, region: str, rate: float) -> Iterator[Verdict]:
    quotas = account.aws.client("service-quotas", region)
    try:
        found = quotas.get_service_quota(ServiceCode="sns", QuotaCode=_PUBLISH_QUOTA)
    except quotas.exceptions.NoSuchResourceException:  # the account has no value of its own
        found = quotas.get_aws_default_service_quota(ServiceCode="sns", QuotaCode=_PUBLISH_QUOTA)
    yield within(
        rate, found["Quota"]["Value"], "ask for more:" + more_quota("sns", _PUBLISH_QUOTA, rate, region)
    )


def _endpoint_rate(account: Account, region: str, rate: float) -> Iterator[Verdict]:
    quotas = account.pages("service-quotas", "list_service_quotas", "Quotas", region, ServiceCode="sns")
    own = (each["Value"] for each in quotas if "CreatePlatformEndpoint" in each["QuotaName"])
    allowed = next(own, default_endpoint_quota(region))
    detail = f"SNS makes {allowed:g} endpoints a second in {region}, and a device's first push needs one."
    prepare = bellpull_command(account, "devices prepare")
    cure = f"After an import, and before a large broadcast, make them ahead:{prepare}"
    yield verdict(allowed >= rate, detail, detail, cure, "warning")
