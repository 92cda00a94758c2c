"""The sender's part in noticing mass deaths of push tokens."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bellpull.channels.config import ProviderConfig
from bellpull.pipeline.send.task import SendTask
from bellpull.pipeline.shared.token_deaths import TokenDeaths
from bellpull.services import Services


def _may_misreport(provider: ProviderConfig, platform: str) -> bool:
    return provider.may_misreport_dead_tokens and provider.reaches(platform)


def first_pushes(tasks: Sequence[SendTask], provider: ProviderConfig) -> Counter[str]:
    """Counts by platform. Retries are left out, or a few dead tokens could keep a mass death going."""
    return Counter(
        platform
        for task in tasks
        for device, platform in task.unsent_platforms.items()
        if _may_misreport(provider, platform) and provider.name not in task.failed_by(device)
    )


def doubt_mass_deaths(services: Services, provider: ProviderConfig, tasks: Sequence[SendTask]) -> None:
    """In a mass death, turns each `dead_target` result into one that is retried and disables no device."""
    deaths: defaultdict[str, list[tuple[SendTask, str]]] = defaultdict(list)
    for task in tasks:
        for device, result in task.results.items():
            platform = result.outcome == "dead_target" and task.unsent_platforms.get(device)
            if platform and _may_misreport(provider, platform):
                deaths[platform].append((task, device))
    for platform, dead in deaths.items():
        new = sum(provider.name not in task.failed_by(device) for task, device in dead)
        if services.once(TokenDeaths).add(tasks[0].delivery.channel, provider, platform, new):
            for task, device in dead:
                task.results[device] = replace(task.results[device], outcome="transient", doubted=True)
