"""A check's result, and the commands that fix a problem."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from bellpull.cli.account import Account

State = Literal["ok", "warning", "problem", "unknown"]
Verdict = tuple[State, str, str]
Check = tuple[str, Callable[[], Iterable[Verdict]]]


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    state: State
    detail: str
    cure: str


def verdict(passed: object, if_passed: str, if_failed: str, cure: str, state: State = "problem") -> Verdict:
    return ("ok", if_passed, "") if passed else (state, if_failed, cure)


def within(rate: float, allowed: float, more: str) -> Verdict:
    detail = f"The configured rate is {rate:g} a second, and AWS allows {allowed:g}."
    return verdict(rate <= allowed, detail, detail, f"Set rate = {allowed:g} in bellpull.toml, or {more}")


def command(words: str, region: str, **options: str | bool) -> str:
    """Returns an AWS CLI command on a line of its own, ready to paste."""
    line = ["aws", *words.split()]
    for name, value in {**options, "region": region}.items():
        line += [f"--{name.replace('_', '-')}", *([value] if isinstance(value, str) else [])]
    return f"\n{shlex.join(line)}"


def bellpull_command(account: Account, words: str) -> str:
    """Returns one of our commands for the stage that is being checked, on a line of its own."""
    return f"\nbellpull {words}" + (f" --stage {account.stage}" if account.stage else "")


def more_quota(service: str, code: str, wanted: float, region: str) -> str:
    options = {"service_code": service, "quota_code": code, "desired_value": f"{wanted:.0f}"}
    return command("service-quotas request-service-quota-increase", region, **options)


def put_secret(name: str, file: str, region: str) -> str:
    return command("secretsmanager put-secret-value", region, secret_id=name, secret_string=f"file://{file}")
