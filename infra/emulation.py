"""Every way in which a deployment to ministack differs, so that a rehearsal can deploy a project as it is."""

from aws_cdk import CfnCondition, Fn, Stack

from infra.target import Target

_EMULATED_ACCOUNT = "000000000000"


def _is_emulated(target: Target) -> bool:
    return target.known_account == _EMULATED_ACCOUNT


def only_on_aws(stack: Stack, target: Target) -> CfnCondition | None:
    """For alarms on expressions and for DKIM's tokens, either of which fails a deploy there."""
    if not _is_emulated(target):
        return None
    made = stack.node.try_find_child("OnAws")
    never = Fn.condition_not(Fn.condition_equals(target.account, _EMULATED_ACCOUNT))
    return made if isinstance(made, CfnCondition) else CfnCondition(stack, "OnAws", expression=never)


def has_tls(target: Target) -> bool:
    return not _is_emulated(target)


def with_batch(action: str, target: Target) -> str:
    """On AWS, an SQS action covers its batch call. ministack asks for that by its own name."""
    return f"{action} {action}Batch" if _is_emulated(target) else action


def send_resources(arns: list[str], target: Target) -> list[str]:
    """ministack does not work out the resource of an email or a push, and checks both against `*`."""
    return ["*"] if _is_emulated(target) else arns
