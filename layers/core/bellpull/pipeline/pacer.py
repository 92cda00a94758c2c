"""One provider as a worker sees it: its shared rate, its daily quota and its circuit breaker."""

from collections.abc import Sequence

from bellpull import topology
from bellpull.domain.backoff import LONGEST_WAIT
from bellpull.domain.sending import Reply
from bellpull.domain.terms import Channel, Priority
from bellpull.pipeline.services import Services
from bellpull.project import ProviderConfig
from bellpull.providers.interface import DailyQuota
from bellpull.store.pace import Pace

USE = 0.97  # of the provider's rate; the rest covers clocks that differ
_BLOCK = 0.1  # seconds of slots that one lease may take
# How far ahead each priority may book. Little is ever booked, so an urgent message that pushes in overshoots
# the rate by little; and as normal books further than low, it wins a contested provider.
_HORIZON: dict[Priority, float] = {"high": 5, "normal": 0.8, "low": 0.4}
_NOT_WORTH_A_SLEEP = 0.01
_QUOTA_SHARE: dict[Priority, float] = {"normal": 0.95, "low": 0.8}
_QUOTA_KEPT_FOR = 60
_TRIPS_AT = 8  # failures in a row; at one call in eight failing, once in 16 million calls
_OPEN_FOR = 30


def block_of(rate: float) -> int:
    return max(int(rate * _BLOCK), 1)


class Pacer:
    def __init__(self, services: Services, channel: Channel, config: ProviderConfig) -> None:
        self.name = config.name
        self.provider = services.providers[channel][config.name]
        self.block = block_of(config.rate)
        self._services = services
        self._channel = channel
        self._rate = config.rate * USE
        self._key = f"{channel}#{config.name}"
        self._pace = Pace()  # as last seen; every lease brings it up to date
        self._quota: DailyQuota | None = None
        self._quota_good_until = 0.0

    @property
    def in_outage(self) -> bool:
        return self._pace.failures >= _TRIPS_AT

    def down_for(self, now: float) -> float:
        return max(self._pace.failed_at + _OPEN_FOR - now, 0) if self.in_outage else 0

    def barred_for(self, priority: Priority, now: float) -> float:
        """How long the provider's own word, or the quota that is kept for others, bars a call."""
        if self._pace.held_until > now:
            return self._pace.held_until - now
        if priority in _QUOTA_SHARE:
            share = _QUOTA_SHARE[priority]
            if now >= self._quota_good_until:
                self._quota = self.provider.daily_quota() or self._quota
                # Asked again before the low lane could have used what it has left.
                left = self._quota.limit * _QUOTA_SHARE["low"] - self._quota.used if self._quota else 0
                self._quota_good_until = now + (
                    min(left / self._rate, _QUOTA_KEPT_FOR) if left > 0 else _QUOTA_KEPT_FOR
                )
            if self._quota and 0 < self._quota.limit * share <= self._quota.used:
                return self._services.rng.uniform(LONGEST_WAIT / 2, LONGEST_WAIT)
        return 0

    def wait_for_slots(self, cost: int, priority: Priority, deadline: float) -> float | None:
        """Sleeps until `cost` slots are ours, or says how long that would be if it passes the deadline."""
        clock, horizon, urgent = self._services.clock, _HORIZON[priority], priority == "high"
        while True:
            now = clock.now()
            self._pace, start = self._services.store.paces.lease(
                self._key, self._pace, now, cost / self._rate, urgent=urgent, horizon=horizon
            )
            if start is not None:
                if start - now > _NOT_WORTH_A_SLEEP:
                    clock.sleep(start - now)
                return None
            booked_until = self._pace.next_urgent if urgent else self._pace.next_slot
            nap = booked_until - now - self._services.rng.uniform(0, horizon)
            if now + nap > deadline:
                return nap
            clock.sleep(nap)

    def hear(self, replies: Sequence[Reply], telling: int) -> None:
        """`telling` is how many of the failures say something new about the provider's health."""
        paces, now = self._services.store.paces, self._services.clock.now()
        throttles = [reply.retry_after for reply in replies if reply.outcome == "throttled"]
        if throttles:
            self._services.telemetry.add(topology.THROTTLED, len(throttles), channel=self._channel)
            # Without the provider's own word on how long, only bulk stands back.
            wait = max(throttles)
            self._pace = paces.push_back(self._key, "held_until" if wait else "next_slot", now + (wait or 1))
        elif all(reply.outcome in ("transient", "unknown") for reply in replies):
            if telling:
                self._pace = paces.count_failures(self._key, telling, now)
        elif self._pace.failures:
            self._pace = paces.clear_failures(self._key)


def build_pacers(services: Services) -> dict[Channel, list[Pacer]]:
    project = services.project
    return {
        channel: [Pacer(services, channel, config) for config in project.providers(channel)]
        for channel in project.shape.rates
    }
