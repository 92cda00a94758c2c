"""The construct that deploys a project. app.py uses it, and other CDK apps import it from `bellpull.cdk`."""

import os
import sys
from pathlib import Path

import jsii
from aws_cdk import AssetStaging, Fn, IResolveContext, IStringProducer, Lazy, Stack, Stage, Token
from aws_cdk import aws_iam as iam
from constructs import Construct

from bellpull.domain.errors import ProjectError
from bellpull.paths import CONFIG_FILE
from bellpull.project import Project, load_project
from bellpull.rendering.check import check_project
from bellpull.topology import prefix

from .account import look_up
from .acknowledgements import acknowledge_wildcard
from .bundling import bundle
from .deployment import add_stacks
from .service.api import ENDPOINT_EXPORT, ID_EXPORT, iam_send_arn
from .target import DeployTarget


class Bellpull(Construct):
    """Adds Bellpull's own stacks to the app, for the project in the folder `project`.

    `scope` is an app, a CDK stage or a stack, and gives the account and region. `stage` names a table under
    `[stages]` in bellpull.toml. Raises ProjectError if the configuration or a template has an error.
    """

    def __init__(self, scope: Construct, id: str, *, project: str | Path = ".", stage: str = "") -> None:
        super().__init__(scope, id)
        folder = Path(project).resolve()
        loaded = _load_checked(folder, stage)
        parent = Stage.of(self)
        assert parent  # an app is a stage too
        account, region = _environment(self)
        Path(parent.outdir).mkdir(parents=True, exist_ok=True)
        code = bundle(folder, Path(parent.outdir), loaded.deploy.architecture)
        AssetStaging.clear_asset_hash_cache()  # a second project is bundled into the same folders
        self._target = DeployTarget(loaded, stage, region, account, look_up(prefix(stage), account, region))
        self._service = add_stacks(parent, self._target, code)

    @property
    def url(self) -> str:
        """The service's base URL, for any stack in the same account and region."""
        domain = self._target.project.deploy.domain
        return f"https://{domain.name}" if domain else self._imported(ENDPOINT_EXPORT)

    def grant_send(self, grantee: iam.IGrantable) -> iam.Grant:
        """Lets `grantee` call /iam-send/v1/, which has the `send` scope and no other."""
        self._service.allow_iam_sends()
        arn = iam_send_arn(self._target, self._imported(ID_EXPORT))
        if isinstance(principal := grantee.grant_principal, Construct):
            acknowledge_wildcard(principal, arn, "Everything under this path has only the send scope.")
        return iam.Grant.add_to_principal(
            grantee=grantee, actions=["execute-api:Invoke"], resource_arns=[arn]
        )

    def _imported(self, export: str) -> str:
        return Lazy.uncached_string(_ImportFrom(self._service, self._target.name(export)))


@jsii.implements(IStringProducer)
class _ImportFrom:
    """Imports a stack's export, and makes the importing stack deploy after it.

    CDK's own cross-stack references do the same, but refuse a stack that names no account and region.
    """

    def __init__(self, exporter: Stack, name: str) -> None:
        self._exporter = exporter
        self._name = name

    def produce(self, context: IResolveContext) -> str:
        Stack.of(context.scope).add_stack_dependency(self._exporter)
        return Fn.import_value(self._name)


def _load_checked(folder: Path, stage: str) -> Project:
    project = load_project(folder, stage)
    if not project.categories:
        # An emptied file would otherwise remove every sender, and fail the messages that are waiting.
        raise ProjectError(f"{folder / CONFIG_FILE}: categories: there are none, so nothing was deployed.")
    findings = check_project(project, folder)
    for finding in findings:
        print(finding, file=sys.stderr)
    if any(finding.severity == "error" for finding in findings):
        raise ProjectError("Nothing was deployed. Fix the errors above first.")
    return project


def _environment(construct: Construct) -> tuple[str | None, str]:
    """Returns the account and region of the nearest stack or stage that names them, or else the CLI's."""
    around = [each for each in reversed(construct.node.scopes) if isinstance(each, Stack | Stage)]

    def first_known(values: list[str | None]) -> str | None:
        return next((value for value in values if value and not Token.is_unresolved(value)), None)

    account = first_known([*(each.account for each in around), os.environ.get("CDK_DEFAULT_ACCOUNT")])
    region = first_known([*(each.region for each in around), os.environ.get("CDK_DEFAULT_REGION")])
    return account, region or "us-east-1"
