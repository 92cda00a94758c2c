"""Which provider a message tries next, or how long it waits for one."""

from typing import NamedTuple

from bellpull.domain.backoff import LONGEST_URGENT_WAIT, LONGEST_WAIT, backoff, wait_in_doubt
from bellpull.domain.spans import MINUTE
from bellpull.pipeline.call import Errand
from bellpull.pipeline.pacer import LONGEST_NAP, Pacer, build_pacers
from bellpull.pipeline.services import Services


class Wait(NamedTuple):
    seconds: float
    nap: bool = False  # short enough to spend in the running function
    alone: bool = False  # the trouble is this message's, and not the lane's


def choose(services: Services, errand: Errand, now: float, *, may_probe: bool) -> Pacer | Wait:
    delivery, priority = errand.case.delivery, errand.case.notification.priority
    pacers = services.once(build_pacers)[delivery.channel]
    if delivery.pinned:
        pacers = [pacer for pacer in pacers if pacer.name == delivery.provider] or pacers
    bars, down = [], []
    for pacer in pacers:
        if pacer.name in errand.failed_at:
            continue
        if bar := pacer.barred_for(priority, now):
            bars.append(bar)
        elif pacer.down_for(now):
            down.append(pacer)
        else:
            return pacer
    # A new message tries even a provider that is down: that is how its return is noticed at once.
    if down and may_probe and errand.message.receives == 1 and not errand.failed_at:
        return down[0]
    if bars and min(bars) <= LONGEST_NAP:
        return Wait(min(bars), nap=True)
    outage = any(pacer.in_outage for pacer in pacers)
    if errand.failed_at or down:
        bars.append(_retry_in(services, errand, errand.message.receives if outage else delivery.attempts))
    return Wait(min(bars), alone=bool(errand.failed_at) and not outage)


def _retry_in(services: Services, errand: Errand, tries: int) -> float:
    notification = errand.case.notification
    longest = LONGEST_URGENT_WAIT if notification.kind == "security" else LONGEST_WAIT
    waits = [1, backoff(tries, services.rng, longest)]
    for reply in errand.replies.values():
        if reply.outcome == "unknown":
            waits.append(wait_in_doubt(errand.case.delivery.doubts))
        # A daily quota is a rolling one, and may have room for a login code at any minute.
        waits.append(min(reply.retry_after, MINUTE) if reply.outcome == "throttled" else reply.retry_after)
    return max(waits)
