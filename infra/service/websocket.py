"""The WebSocket API for the inbox's live updates. It costs nothing while nobody is connected."""

from aws_cdk import CfnOutput, Duration, Stack
from aws_cdk import aws_apigatewayv2 as gateway
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from bellpull import topology

from ..acknowledgements import acknowledge
from ..target import DeployTarget
from .permissions import allow_api_to_invoke

_ROUTES = ("connect", "disconnect", "default")


class WebSocketApi(Construct):
    def __init__(self, stack: Stack, target: DeployTarget) -> None:
        super().__init__(stack, "WebSocket")
        self._target = target
        api = gateway.CfnApi(
            self,
            "Default",
            name=target.name("live"),
            protocol_type="WEBSOCKET",
            route_selection_expression="$request.body.action",  # required; every message goes to $default
        )
        self.id = api.ref
        self.url = f"{api.attr_api_endpoint}/{topology.LIVE_STAGE}"
        self._stage = gateway.CfnStage(
            self, "Stage", api_id=self.id, stage_name=topology.LIVE_STAGE, auto_deploy=True
        )
        acknowledge(
            self._stage,
            "APIG1",
            "A WebSocket API can log only through a role that is set for the whole account and region.",
        )
        CfnOutput(stack, "LiveUrl", value=self.url, description="Allow this in a content security policy")

    def route_to(self, function: lambda_.Function) -> None:
        # A late hint is useless, and by default Lambda would keep trying one for six hours.
        function.configure_async_invoke(retry_attempts=0, max_event_age=Duration.minutes(1))
        permission = allow_api_to_invoke(self, self._target, self.id, function)
        # Unlike an HTTP API, a WebSocket API does not take the function's own ARN.
        stack = Stack.of(self)
        path = f"path/2015-03-31/functions/{function.function_arn}/invocations"
        integration = gateway.CfnIntegration(
            self,
            "Integration",
            api_id=self.id,
            integration_type="AWS_PROXY",
            integration_uri=f"arn:{stack.partition}:apigateway:{self._target.region}:lambda:{path}",
        )
        for name in _ROUTES:
            route = gateway.CfnRoute(
                self,
                f"{name.title()}Route",
                api_id=self.id,
                route_key=f"${name}",
                authorization_type="NONE",
                target=f"integrations/{integration.ref}",
            )
            acknowledge(route, "APIG4", "The function checks a signed ticket when a client connects.")
            self._stage.node.add_dependency(route, permission)
