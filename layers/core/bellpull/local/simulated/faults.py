"""Faults that a developer injects into the simulated providers, through POST /_dev/faults."""

import random
import threading
from collections import Counter
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bellpull.channels.registry import CHANNELS, ProviderChannelName
from bellpull.domain.errors import Refused
from bellpull.domain.timing.clock import Clock

CallOutcome = Literal["accepted", "throttled", "transient", "permanent", "lost_ack"]

_WITH_DAILY_QUOTA = [
    name for name, spec in CHANNELS.items() if any(each.has_daily_quota for each in spec.providers.values())
]
_ROUNDING = 1e-6  # seconds; allows for the rounding of epoch seconds in a float


class ProviderKey(NamedTuple):
    """The provider that a call went to."""

    channel: str
    provider: str
    region: str | None


class InjectedFault(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    channel: ProviderChannelName
    provider: str | None = None
    region: str | None = None
    transient: float = Field(0, ge=0, le=1)
    permanent: float = Field(0, ge=0, le=1)
    lost_ack: float = Field(0, ge=0, le=1)
    rate: float | None = Field(None, gt=0)
    recipient_rate: float | None = Field(None, gt=0)
    seed: int = 0
    daily_quota: int | None = Field(None, ge=0)
    receipts: bool = True

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.transient + self.permanent + self.lost_ack > 1 + 1e-9:
            raise ValueError("transient, permanent and lost_ack may add up to 1 at most")
        providers = CHANNELS[self.channel].providers
        if self.scope[1] not in (None, *providers):
            raise ValueError(f"provider must be {' or '.join(providers)} for {self.channel}")
        if self.daily_quota is not None and self.channel not in _WITH_DAILY_QUOTA:
            raise ValueError(f"daily_quota is for {' and '.join(_WITH_DAILY_QUOTA)} only")
        return self

    @property
    def scope(self) -> tuple[str, str | None, str | None]:
        kind, _, region = (self.provider or "").partition(":")
        return self.channel, kind or None, self.region or region or None


class _ActiveFault:
    """An injected fault, with its token buckets and its count of tries for each recipient."""

    def __init__(self, fault: InjectedFault) -> None:
        self.fault = fault
        self._buckets: dict[ProviderKey | str, tuple[float, float]] = {}
        self._tries: Counter[str] = Counter()

    def outcome(self, provider: ProviderKey, to: str, cost: int, now: float) -> CallOutcome:
        fault = self.fault
        if fault.recipient_rate and not self._take(to, cost, fault.recipient_rate, now):
            return "throttled"
        if fault.rate and not self._take(provider, cost, fault.rate, now):
            return "throttled"
        if not (fault.transient or fault.permanent or fault.lost_ack):
            return "accepted"
        # Seeded by recipient and try, so that the order in which threads arrive changes nothing.
        self._tries[to] += 1
        draw = random.Random(f"{fault.seed} {fault.scope} {to} {self._tries[to]}").random()
        if draw < fault.transient:
            return "transient"
        if draw < fault.transient + fault.permanent:
            return "permanent"
        return "lost_ack" if draw < fault.transient + fault.permanent + fault.lost_ack else "accepted"

    def _take(self, bucket: ProviderKey | str, cost: int, rate: float, now: float) -> bool:
        size = max(rate, 1)
        tokens, then = self._buckets.get(bucket, (size, now))
        tokens = min(size, tokens + max(now - then, 0) * rate)
        # A call that is larger than the bucket passes when the bucket is full, and leaves it in debt.
        allowed = tokens + rate * _ROUNDING >= min(cost, size)
        self._buckets[bucket] = (tokens - cost if allowed else tokens, now)
        return allowed


class InjectedFaults:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._active: dict[tuple[str, str | None, str | None], _ActiveFault] = {}
        self._lock = threading.RLock()

    def set(self, body: Any) -> None:
        try:
            fault = None if body == {} else InjectedFault.model_validate(body)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "body"
            raise Refused(
                "invalid_request", f"{where}: {first['msg'].removeprefix('Value error, ')}"
            ) from None
        with self._lock:
            self._active = self._active | {fault.scope: _ActiveFault(fault)} if fault else {}

    def shown(self) -> list[dict[str, Any]]:
        return [active.fault.model_dump(exclude_unset=True) for active in self._active.values()]

    def outcome(self, provider: ProviderKey, to: str, cost: int) -> CallOutcome:
        with self._lock:
            outcomes = (
                active.outcome(provider, to, cost, self._clock.now()) for active in self._affecting(provider)
            )
            return next((outcome for outcome in outcomes if outcome != "accepted"), "accepted")

    def daily_quota(self, provider: ProviderKey) -> int | None:
        quotas = (active.fault.daily_quota for active in self._affecting(provider))
        return min((quota for quota in quotas if quota is not None), default=None)

    def withholds_receipts(self, provider: ProviderKey) -> bool:
        return any(not active.fault.receipts for active in self._affecting(provider))

    def _affecting(self, provider: ProviderKey) -> list[_ActiveFault]:
        return [
            active
            for scope, active in self._active.items()
            if all(wanted in (None, actual) for wanted, actual in zip(scope, provider, strict=True))
        ]
