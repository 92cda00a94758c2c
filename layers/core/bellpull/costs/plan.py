"""Models a load on a project: the bill, the first bottleneck, and the limits to raise."""

import math
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from bellpull import topology
from bellpull.costs.bill import monthly_bill
from bellpull.costs.limits import CONCURRENCY, Demand, DeploymentModel, Limit, per_second
from bellpull.costs.load import Load
from bellpull.costs.usage import measured
from bellpull.domain.errors import Refused
from bellpull.domain.timing.spans import DAY
from bellpull.project import Project

_QUOTAS = ("quota", "outside quota")
_INVOCATIONS_A_SECOND = 10  # that Lambda allows for each unit of concurrency, however short they are
_TO_START = 3  # seconds from the request to the first send: the stream, three fan-out jobs, cold starts
_FIRST_WORKERS, _MORE_A_SECOND = 5, 5  # Lambda adds 300 a minute to a queue's trigger


def plan(project: Project, load: Load) -> dict[str, Any]:
    channels = {*load.daily, *([load.broadcast_channel] if load.broadcast else [])}
    deployment = DeploymentModel(project, measured(), channels)
    if lacking := sorted(channels - deployment.providers.keys()):
        raise Refused("no_provider", f"{lacking[0]}.providers: is empty, so that channel cannot be planned.")
    everyday: Demand = defaultdict(float)
    for channel, count in load.daily.items():
        for limit, units in deployment.demand(channel, broadcast=False).items():
            everyday[limit] += units * count / DAY
    needed = {limit: used * (DAY if limit.daily else load.peak) for limit, used in everyday.items()}
    settings: dict[str, Limit] = {}
    for limit, used in needed.items():
        if limit.kind == "setting" and not limit.grows and used > limit.allows:
            settings.setdefault(limit.change, limit)  # a higher rate brings more workers with it
    to_change = _shortfalls({limit: needed[limit] for limit in settings.values()})
    peak = _peak(load, {limit: used for limit, used in needed.items() if limit.kind not in _QUOTAS})

    broadcast = None
    if load.broadcast:
        broadcast, its_needs = _broadcast(deployment, load, everyday)
        needed |= {limit: max(used, needed.get(limit, 0)) for limit, used in its_needs.items()}
        ceiling = Limit("recipients of one notification", "setting", project.max_recipients, "max_recipients")
        to_change += _shortfalls({ceiling: load.broadcast})
    invocations = sum(
        deployment.usage(channel, broadcast=False).invocations * count
        for channel, count in load.daily.items()
    )
    needed[CONCURRENCY] = max(
        needed.get(CONCURRENCY, 0),
        topology.most_at_once(deployment.shape),
        invocations / DAY * load.peak / _INVOCATIONS_A_SECOND,
    )
    notes = ((deployment.costs(each).note, deployment.providers[each]) for each in sorted(channels))
    return {
        "basis": "modelled",
        "load": asdict(load),
        "monthly_usd": monthly_bill(deployment, load),
        "peak": peak,
        "broadcast": broadcast,
        "settings_to_raise": to_change,
        "quotas_to_raise": _shortfalls({k: used for k, used in needed.items() if k.kind in _QUOTAS}),
        "notes": [note(provider, load.users) for note, provider in notes if note],
    }


def _shortfalls(needed: Demand) -> list[dict[str, Any]]:
    return [
        {"name": limit.name, "allows": limit.allows, "needed": math.ceil(used), "change": limit.change}
        for limit, used in needed.items()
        if used > limit.allows
    ]


def _ranked(rates: Demand) -> list[dict[str, Any]]:
    return [
        {"name": limit.name, "kind": limit.kind, "allows": round(limit.allows, 2), "change": limit.change}
        | {"per_second": round(rates[limit], 2)}
        for limit in sorted(rates, key=rates.__getitem__)
    ]


def _peak(load: Load, needed: Demand) -> dict[str, Any] | None:
    """Ranks the limits by how many messages a second, in this mix of channels, would reach each."""
    rate = load.messages_a_day / DAY * load.peak
    limits = _ranked({limit: rate * limit.allows / used for limit, used in needed.items() if not limit.grows})
    return {"per_second": round(rate, 2), "bottleneck": limits[0], "limits": limits} if limits else None


def _broadcast(deployment: DeploymentModel, load: Load, everyday: Demand) -> tuple[dict[str, Any], Demand]:
    """Models the broadcast on the capacity that the average load leaves. Also returns their joint demand."""
    demand = deployment.demand(load.broadcast_channel, broadcast=True)

    def rate_within(limit: Limit) -> float:
        beside = everyday.get(limit, 0)
        left = max(per_second(limit), 2 * load.peak * beside * limit.grows) - beside
        if limit.daily and left * DAY >= load.broadcast * demand[limit]:
            return math.inf
        return max(left, 0) / demand[limit]

    rates = {limit: rate_within(limit) for limit, units in demand.items() if units}
    ours = {limit: rate for limit, rate in rates.items() if limit.kind not in _QUOTAS}
    on_defaults = {limit: rate for limit, rate in rates.items() if limit.kind != "outside quota"}
    worker = deployment.worker_seconds(load.broadcast_channel, broadcast=True)

    def outcome(within: Demand) -> dict[str, Any]:
        seconds = _duration(load.broadcast, min(within.values()), worker)
        return {"seconds": seconds, "bottleneck": _ranked(within)[0]}

    # A small one is over before it reaches full speed.
    speed = min(*ours.values(), load.broadcast)
    needs = {
        limit: everyday.get(limit, 0) * DAY + load.broadcast * units
        if limit.daily
        else everyday.get(limit, 0) + speed * units
        for limit, units in demand.items()
    }
    limits = _ranked({limit: rate for limit, rate in rates.items() if rate < math.inf})
    return {**outcome(ours), "on_default_quotas": outcome(on_defaults), "limits": limits}, needs


def _duration(recipients: int, rate: float, worker_seconds: float) -> int | None:
    """Returns seconds, or None if it would never end. Lambda adds workers until they reach `rate`."""
    if not rate:
        return None
    ramp = max(rate * worker_seconds - _FIRST_WORKERS, 0) / _MORE_A_SECOND
    on_ramp = (_FIRST_WORKERS + _MORE_A_SECOND * ramp / 2) * ramp / worker_seconds
    if recipients >= on_ramp:
        return math.ceil(_TO_START + ramp + (recipients - on_ramp) / rate)
    workers = math.sqrt(_FIRST_WORKERS**2 + 2 * _MORE_A_SECOND * recipients * worker_seconds)
    return math.ceil(_TO_START + (workers - _FIRST_WORKERS) / _MORE_A_SECOND)
