"""What a check finds, and the commands that cure it."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

State = Literal["ok", "warning", "problem", "unknown"]
Verdict = tuple[State, str, str]
Check = tuple[str, Callable[[], Iterable[Verdict]]]


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    state: State
    detail: str
    cure: str


def verdict(well: object, if_well: str, if_not: str, cure: str, state: State = "problem") -> Verdict:
    return ("ok", if_well, "") if well else (state, if_not, cure)


def within(rate: float, allowed: float, more: str) -> Verdict:
    said = f"The configured rate is {rate:g} a second, and AWS allows {allowed:g}."
    return verdict(rate <= allowed, said, said, f"Set rate = {allowed:g} in bellpull.toml, or {more}")


def command(words: str, region: str, **options: str | bool) -> str:
    """A call of the AWS command line, on a line of its own and ready to paste."""
    line = ["aws", *words.split()]
    for name, value in {**options, "region": region}.items():
        line += [f"--{name.replace('_', '-')}", *([value] if isinstance(value, str) else [])]
    return f"\n{shlex.join(line)}"


def more_quota(service: str, code: str, wanted: float, region: str) -> str:
    options = {"service_code": service, "quota_code": code, "desired_value": f"{wanted:.0f}"}
    return command("service-quotas request-service-quota-increase", region, **options)
