"""The stacks of one stage, and their order."""

from aws_cdk import Annotations, App, Stack, Tags

from infra.bundling import Code
from infra.data import DataStack
from infra.identity import add_identity
from infra.receipts import add_receipt_sources, receipt_regions
from infra.service import ServiceStack
from infra.target import Target


def add_stacks(app: App, target: Target, code: Code) -> None:
    data = DataStack(app, target)
    service = ServiceStack(app, target, data, code)
    for region in sorted(receipt_regions(target) - {target.region}):
        stack = Stack(
            app,
            target.name(region),
            env=target.environment(region),
            description="Bellpull: what its providers need in a second region",
        )
        add_identity(stack, target)
        add_receipt_sources(stack, target)
        service.add_stack_dependency(stack)

    Tags.of(app).add("service", target.prefix)
    for channel, cure in target.project.left_out.items():
        Annotations.of(service).add_warning_v2(
            f"bellpull:no-{channel}",
            f"The {channel} channel is left out, and its deliveries will fail as channel_not_configured: "
            f"in bellpull.toml, {cure}.",
        )
