"""Exceptions to cdk-nag's rules. Each is made beside its resource, with its reason."""

from typing import Any

from aws_cdk import Acknowledgment, Stack, Validations
from constructs import IConstruct


def acknowledge(construct: IConstruct, rule: str, reason: str) -> None:
    Validations.of(construct).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def acknowledge_wildcard(role: IConstruct, resource: str, reason: str) -> None:
    acknowledge(role, f"IAM5[Resource::{_as_printed(Stack.of(role).resolve(resource))}]", reason)


def _as_printed(value: Any) -> str:
    match value:
        case {"Fn::Join": [glue, parts]}:
            return str(glue.join(map(_as_printed, parts)))
        case {"Ref": name}:
            return f"<{name}>"
        case {"Fn::ImportValue": name}:
            return str(name)
    return str(value)
