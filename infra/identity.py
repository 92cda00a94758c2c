"""The sender's SES identity, and the DNS records that prove it."""

from aws_cdk import CfnOutput, RemovalPolicy, Stack
from aws_cdk import aws_ses as ses

from infra.emulation import only_on_aws
from infra.target import Target


def add_identity(stack: Stack, target: Target) -> None:
    email = target.project.email
    if email.identity == "existing" or stack.region not in target.project.regions(
        "email", "ses", target.region
    ):
        return
    identity = ses.CfnEmailIdentity(
        stack, "Sender", email_identity=email.domain if email.identity == "domain" else email.address
    )
    # Other stages and other systems may have come to send as it.
    identity.apply_removal_policy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)
    if email.identity == "domain":
        for number in (1, 2, 3):
            name, value = (identity.get_att(f"DkimDNSToken{part}{number}") for part in ("Name", "Value"))
            record = f"{name.to_string()} CNAME {value.to_string()}"
            CfnOutput(stack, f"DkimRecord{number}", value=record, condition=only_on_aws(stack, target))
