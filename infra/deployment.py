"""The stacks of one stage, and their order."""

from collections.abc import Iterator

from aws_cdk import Annotations, Stage

from bellpull.domain.errors import ProjectError
from bellpull.paths import CONFIG_FILE

from .bundling import Code
from .data.protection import add_protection
from .data.stack import DataStack
from .monitoring.alarms import add_second_region_alarms
from .providers.receipts import add_receipt_sources, receipt_regions
from .providers.ses import add_identity
from .service.stack import ServiceStack
from .target import BellpullStack, DeployTarget


def _deploy_faults(target: DeployTarget) -> Iterator[str]:
    """Yields errors for well-formed identifiers that AWS would refuse in mid-deploy or at the first send."""
    domain = target.project.deploy.domain
    if domain and f":acm:{target.region}:" not in domain.certificate_arn:
        yield f"deploy.domain.certificate_arn: must be a certificate in {target.region}, where this deploys"
    for channel, section in target.project.sections.items():
        for index, provider in enumerate(section.providers):
            if provider in target.project.deployed(channel):
                for key, problem in provider.deploy_faults(target.known_account):
                    yield f"{channel}.providers.{index}.{key}: {problem}"


def add_stacks(app: Stage, target: DeployTarget, code: Code) -> ServiceStack:
    if faults := [f"{CONFIG_FILE}: {fault}" for fault in _deploy_faults(target)]:
        raise ProjectError("\n".join(faults))
    data = DataStack(app, target)
    service = ServiceStack(app, target, data, code)
    for region in sorted(receipt_regions(target) - {target.region}):
        description = "Bellpull: what its providers need in a second region"
        stack = BellpullStack(app, target, target.name(region), description, region)
        add_identity(stack, target)
        add_receipt_sources(stack, target)
        add_second_region_alarms(stack, target)
        service.add_stack_dependency(stack)

    if target.state.first_deploy:
        add_protection(service, target)
    if target.state.lookup_error:
        Annotations.of(data).add_warning_v2(
            "bellpull:no-lookup",
            f"Could not tell whether this is a first deploy: {target.state.lookup_error}. The data is "
            "protected from the start, so a failed first deploy would need clean-up by hand. "
            "Set AWS_PROFILE to the profile that deploys.",
        )
    for channel, missing in target.project.left_out.items():
        Annotations.of(service).add_warning_v2(
            f"bellpull:no-{channel}",
            f"The {channel} channel is left out, and its deliveries will fail as channel_not_configured: "
            f"in bellpull.toml, {missing}.",
        )
    return service
