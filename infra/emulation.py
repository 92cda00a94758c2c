"""Every way in which a deployment to ministack differs, so that a rehearsal can deploy a project as it is."""

from aws_cdk import CfnCondition, Fn, Stack

from .target import DeployTarget

_EMULATED_ACCOUNT = "000000000000"


def _is_emulated(target: DeployTarget) -> bool:
    return target.known_account == _EMULATED_ACCOUNT


def only_on_aws(stack: Stack, target: DeployTarget) -> CfnCondition | None:
    """Returns a condition that is false on ministack, for what it cannot deploy, such as math alarms."""
    if not _is_emulated(target):
        return None
    made = stack.node.try_find_child("OnAws")
    never = Fn.condition_not(Fn.condition_equals(target.account, _EMULATED_ACCOUNT))
    return made if isinstance(made, CfnCondition) else CfnCondition(stack, "OnAws", expression=never)


def has_tls(target: DeployTarget) -> bool:
    return not _is_emulated(target)


def names_shards(target: DeployTarget) -> bool:
    """ministack has no tumbling windows, so its stream events do not say which shard they are from."""
    return not _is_emulated(target)


def with_batch(action: str, target: DeployTarget) -> str:
    """On AWS, an SQS action covers its batch call. ministack asks for that by its own name."""
    return f"{action} {action}Batch" if _is_emulated(target) else action


def checks_batch_statements(target: DeployTarget) -> bool:
    """AWS checks each PartiQL statement against its table. ministack checks the whole call against `*`."""
    return _is_emulated(target)


def send_resources(arns: list[str], target: DeployTarget) -> list[str]:
    """ministack does not work out the resource of an email or a push, and checks both against `*`."""
    return ["*"] if _is_emulated(target) else arns
