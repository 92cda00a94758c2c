"""What a project's configuration decides about its deployment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bellpull.domain.terms import Channel


@dataclass(frozen=True, slots=True)
class SenderNeeds:
    """How one channel's deployment differs from another's. `channels.registry.shape_of` fills it in."""

    secrets: tuple[str, ...] = ()
    updates_devices: bool = False
    bulk_receipts: bool = False
    reads_files: bool = False
    drain_minutes: int = 1
    to_destinations: bool = False  # it calls customers' endpoints, and keeps their health on their users
    counts_unread: bool = False
    key_pairs: tuple[str, ...] = ()  # those of its secrets whose public half the API serves


@dataclass(frozen=True, slots=True)
class Shape:
    rates: Mapping[Channel, float]  # the channels that have lanes, each with its fastest provider's rate
    webhooks: bool = False
    fan_out_concurrency: int = 10
    needs: Mapping[Channel, SenderNeeds] = field(default_factory=dict)  # for every channel with a provider
    max_memory: int = 1024  # MB
    console: tuple[str, ...] | None = None  # if it is deployed, the secrets that its sign-in needs

    @property
    def key_pairs(self) -> tuple[str, ...]:
        return tuple(secret for channel in self.rates for secret in self.needs[channel].key_pairs)
