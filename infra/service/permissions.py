"""Lets an API Gateway API invoke a function."""

from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from ..target import DeployTarget


def allow_api_to_invoke(
    scope: Construct, target: DeployTarget, api_id: str, function: lambda_.Function
) -> lambda_.CfnPermission:
    return lambda_.CfnPermission(
        scope,
        "Permission",
        function_name=function.function_name,
        action="lambda:InvokeFunction",
        principal="apigateway.amazonaws.com",
        source_arn=target.arn("execute-api", f"{api_id}/*"),
    )
