"""The HTTP API. Its functions check keys and answer CORS themselves."""

import json

from aws_cdk import CfnOutput, Stack
from aws_cdk import aws_apigatewayv2 as gateway
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from bellpull import topology
from bellpull.project.deploy import Domain

from ..acknowledgements import acknowledge
from ..target import DeployTarget, construct_id
from .functions import add_log_group
from .permissions import allow_api_to_invoke

# The path is not logged: paths hold addresses and the tokens of links.
_LOGGED = ("requestId", "httpMethod", "routeKey", "status", "responseLatency", "integrationErrorMessage")

ENDPOINT_EXPORT, ID_EXPORT = "api-endpoint", "api-id"


def iam_send_arn(target: DeployTarget, api_id: str) -> str:
    """Returns the resource on which `execute-api:Invoke` allows sending, and nothing else."""
    # Not "*" for the method: it also matches slashes, and so DELETE/iam/v1/suppressions/iam-send/v1/x.
    return target.arn("execute-api", f"{api_id}/$default/POST{topology.IAM_SEND_PREFIX}/v1/*")


class Api(Construct):
    def __init__(self, stack: Stack, target: DeployTarget) -> None:
        super().__init__(stack, "Api")
        self._target = target
        api = gateway.CfnApi(self, "Default", name=target.prefix, protocol_type="HTTP")
        self.id = api.ref
        self.endpoint = api.attr_api_endpoint
        log_group = add_log_group(self, target, f"/aws/vendedlogs/{target.name('api')}")
        self.stage = gateway.CfnStage(
            self,
            "Stage",
            api_id=self.id,
            stage_name="$default",
            auto_deploy=True,
            access_log_settings=gateway.CfnStage.AccessLogSettingsProperty(
                destination_arn=target.arn("logs", f"log-group:{log_group.ref}"),
                format=json.dumps({field: f"$context.{field}" for field in _LOGGED}, separators=(",", ":")),
            ),
        )
        domain = target.project.deploy.domain
        self.public_url = self._add_domain(domain) if domain else self.endpoint
        CfnOutput(stack, "Url", value=self.public_url)
        CfnOutput(
            stack,
            "Endpoint",
            value=self.endpoint,
            description="API Gateway's own address",
            export_name=target.name(ENDPOINT_EXPORT),
        )
        CfnOutput(stack, "ApiId", value=self.id, export_name=target.name(ID_EXPORT))

    def add_route(self, key: str, function: lambda_.Function) -> None:
        route = self._route(key, function, "NONE")
        acknowledge(route, "APIG4", "The function checks the key, the link's token or SNS's signature.")

    def add_iam_route(self, function: lambda_.Function) -> None:
        self._route(topology.IAM_ROUTE, function, "AWS_IAM")
        arn = self._target.arn("execute-api", f"{self.id}/$default/*/iam/*")
        CfnOutput(Stack.of(self), "IamResource", value=arn, description="Allow execute-api:Invoke on this")

    def add_iam_send_route(self, function: lambda_.Function) -> None:
        """Does nothing if the route is there already."""
        if self.node.try_find_child(construct_id(topology.IAM_SEND_ROUTE, "route")):
            return
        self._route(topology.IAM_SEND_ROUTE, function, "AWS_IAM")
        arn = iam_send_arn(self._target, self.id)
        CfnOutput(Stack.of(self), "IamSendResource", value=arn, description="The same, for sending only")

    def _route(self, key: str, function: lambda_.Function, authorization: str) -> gateway.CfnRoute:
        scope = Construct(self, construct_id(key, "route"))
        permission = allow_api_to_invoke(scope, self._target, self.id, function)
        integration = gateway.CfnIntegration(
            scope,
            "Integration",
            api_id=self.id,
            integration_type="AWS_PROXY",
            integration_uri=function.function_arn,
            payload_format_version="2.0",
        )
        route = gateway.CfnRoute(
            scope,
            "Default",
            api_id=self.id,
            route_key=key,
            authorization_type=authorization,
            target=f"integrations/{integration.ref}",
        )
        # Once the stage exists, every route answers.
        self.stage.node.add_dependency(route, permission)
        return route

    def _add_domain(self, domain: Domain) -> str:
        made = gateway.CfnDomainName(
            self,
            "Domain",
            domain_name=domain.name,
            domain_name_configurations=[
                gateway.CfnDomainName.DomainNameConfigurationProperty(
                    certificate_arn=domain.certificate_arn,
                    endpoint_type="REGIONAL",
                    security_policy="TLS_1_2",
                )
            ],
        )
        gateway.CfnApiMapping(self, "Mapping", api_id=self.id, domain_name=made.ref, stage=self.stage.ref)
        CfnOutput(
            Stack.of(self), "DomainRecord", value=f"{domain.name} CNAME {made.attr_regional_domain_name}"
        )
        return f"https://{domain.name}"
