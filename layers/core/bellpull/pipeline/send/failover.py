"""Chooses which provider a message tries next, or how long it waits for one."""

from typing import NamedTuple

from bellpull.domain.deliveries.backoff import LONGEST_URGENT_WAIT, LONGEST_WAIT, backoff
from bellpull.domain.timing.spans import MINUTE
from bellpull.pipeline.send.pacer import LONGEST_SLEEP, Pacer, build_pacers
from bellpull.pipeline.send.task import SendTask
from bellpull.services import Services


class Wait(NamedTuple):
    seconds: float
    in_process: bool = False  # short enough to sleep through, rather than return the message to its queue
    only_this_message: bool = False  # this message failed, while the provider works for others


def choose_providers(
    services: Services, task: SendTask, now: float, *, may_probe: bool
) -> tuple[Pacer, ...] | Wait:
    """Returns one provider from each failover group that the message needs and that can be called now."""
    groups = services.once(build_pacers)[task.delivery.channel]
    if len(groups) > 1:
        groups = [group for group in groups if task.unsent_on(group[0].platforms)] or groups[:1]
    choices = [_choose_in_group(services, task, group, now, may_probe) for group in groups]
    if pacers := tuple(each for each in choices if isinstance(each, Pacer)):
        return pacers
    waits = (each for each in choices if isinstance(each, Wait))
    return min(waits, key=lambda wait: (not wait.in_process, wait.seconds))


def has_alternative(services: Services, task: SendTask, pacer: Pacer) -> bool:
    """Whether a message whose reply was just lost has another provider to try."""
    groups = services.once(build_pacers)[task.delivery.channel]
    return not task.delivery.pinned and any(pacer in group and len(group) > 1 for group in groups)


def _choose_in_group(
    services: Services, task: SendTask, pacers: list[Pacer], now: float, may_probe: bool
) -> Pacer | Wait:
    delivery, priority = task.delivery, task.context.notification.priority
    if delivery.pinned:
        pacers = [pacer for pacer in pacers if pacer.name == delivery.provider] or pacers
    if delivery.has_late_failure:
        failed_by = [name for to in task.unsent for name in task.failed_by(to)]
        pacers = sorted(pacers, key=lambda pacer: failed_by.count(pacer.name))
    waits, down = [], []
    for pacer in pacers:
        if pacer.name in task.failed_providers:
            continue
        if wait := pacer.throttled_for(priority, now):
            waits.append(wait)
        elif pacer.is_down(task.platforms_among(pacer.platforms), now):
            down.append(pacer)
        else:
            return pacer
    # A new message tries a provider even while it is down, so that its recovery is noticed at once.
    if down and may_probe and task.message.receives == 1 and not task.failed_providers:
        return down[0]
    if waits and min(waits) <= LONGEST_SLEEP:
        return Wait(min(waits), in_process=True)
    outage = any(pacer.in_outage for pacer in pacers)
    if task.failed_providers or down:
        waits.append(_retry_in(services, task, task.message.receives if outage else delivery.attempts))
    return Wait(min(waits), only_this_message=bool(task.failed_providers) and not outage)


def _retry_in(services: Services, task: SendTask, tries: int) -> float:
    longest = LONGEST_URGENT_WAIT if task.context.notification.kind == "security" else LONGEST_WAIT
    waits = [1, backoff(tries, services.rng, longest)]
    for result in task.results.values():
        # A daily quota is a rolling window, so a throttle's Retry-After is capped at one minute.
        waits.append(min(result.retry_after, MINUTE) if result.outcome == "throttled" else result.retry_after)
    return max(waits)
