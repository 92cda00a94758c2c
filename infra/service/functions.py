"""The Lambda functions, each with its own role and log group."""

from aws_cdk import Aws, Duration, RemovalPolicy, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from bellpull import topology

from ..acknowledgements import acknowledge, acknowledge_wildcard
from ..bundling import PROJECT_DIR, PYTHON, Code
from ..data.stack import DataStack
from ..target import DeployTarget, construct_id
from .grants import grants
from .websocket import WebSocketApi


def add_log_group(scope: Construct, target: DeployTarget, name: str) -> logs.CfnLogGroup:
    group = logs.CfnLogGroup(
        scope, "Logs", log_group_name=name, retention_in_days=target.project.deploy.log_days
    )
    group.apply_removal_policy(RemovalPolicy.DESTROY)
    return group


class LambdaFunctions(Construct):
    def __init__(
        self,
        stack: Stack,
        target: DeployTarget,
        data: DataStack,
        code: Code,
        public_url: str,
        sockets: WebSocketApi,
    ) -> None:
        super().__init__(stack, "Functions")
        self._target = target
        self._data = data
        self._sockets = sockets
        self._code = lambda_.Code.from_asset(str(code.functions))
        # Separate layers, so that an ordinary deploy neither hashes nor uploads the libraries.
        libraries = lambda_.Code.from_asset(str(code.libraries), asset_hash=code.libraries.name)
        self._layers = [
            lambda_.LayerVersion(self, name.title(), layer_version_name=target.name(name), code=content)
            for name, content in (("libraries", libraries), ("core", lambda_.Code.from_asset(str(code.core))))
        ]
        self._environment = {
            "BELLPULL_PROJECT_DIR": PROJECT_DIR,
            "BELLPULL_PREFIX": target.prefix,
            "BELLPULL_STAGE": target.stage,
            "BELLPULL_REGION": target.region,
            "BELLPULL_ACCOUNT": target.account,
            "BELLPULL_QUEUE_URL_BASE": f"https://sqs.{target.region}.{Aws.URL_SUFFIX}/{target.account}",
            "BELLPULL_PUBLIC_URL": public_url,
            "BELLPULL_LIVE_URL": sockets.url,
            "BELLPULL_FILES_BUCKET": data.files,
        }

    def add(self, function: topology.Function) -> lambda_.Function:
        scope = Construct(self, construct_id(function.name))
        name = self._target.name(function.name)
        reads_queues = any(isinstance(trigger, topology.QueueTrigger) for trigger in function.triggers)
        arm = self._target.project.deploy.architecture == "arm64"
        made = lambda_.Function(
            scope,
            "Default",
            function_name=name,
            runtime=lambda_.Runtime(f"python{PYTHON}", lambda_.RuntimeFamily.PYTHON),
            architecture=lambda_.Architecture.ARM_64 if arm else lambda_.Architecture.X86_64,
            code=self._code,
            handler=f"functions.{function.folder}.handler.handler",
            layers=self._layers,
            role=self._role(scope, function),
            environment=self._environment,
            memory_size=function.memory,
            timeout=Duration.seconds(function.timeout),
            # Lambda's own lines for each invocation would be half of the log's bill. At WARN it still
            # reports each one that times out or runs out of memory.
            logging_format=lambda_.LoggingFormat.JSON,
            system_log_level_v2=lambda_.SystemLogLevel.WARN,
            application_log_level_v2=lambda_.ApplicationLogLevel.INFO,  # metrics are lines of this level
            # Jobs queue further jobs, and Lambda would drop the sixteenth of a chain as a runaway loop.
            recursive_loop=lambda_.RecursiveLoop.ALLOW if reads_queues and function.sends_to else None,
        )
        made.node.add_dependency(add_log_group(scope, self._target, f"/aws/lambda/{name}"))
        acknowledge(
            made, "L1", "The runtime is the one that the layer's wheels and .pyc files are built for."
        )
        return made

    def _role(self, scope: Construct, function: topology.Function) -> iam.IRole:
        granted = grants(function, self._target, self._data, self._sockets.id)
        policy = {"Version": "2012-10-17", "Statement": [grant.statement for grant in granted]}
        role = iam.Role(
            scope,
            "Role",
            assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"),
            inline_policies={"grants": iam.PolicyDocument.from_json(policy)},
        )
        for grant in granted:
            for resource in grant.resources:
                if grant.why_wildcard and "*" in resource:
                    acknowledge_wildcard(role, resource, grant.why_wildcard)
        return role.without_policy_updates()
