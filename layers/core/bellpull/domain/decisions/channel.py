"""What decisions and the pipeline need to know about a channel. Each folder of `channels/` declares one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bellpull.domain.decisions.policy import ProjectRules
from bellpull.domain.decisions.verdicts import Stop
from bellpull.domain.deliveries.receipts import Block
from bellpull.domain.people.destination import Destination

if TYPE_CHECKING:  # a first accept reads no person, and loading the models takes 5 ms
    from bellpull.domain.people.person import Person


@dataclass(frozen=True, slots=True)
class ChannelTraits:
    has_provider: bool = True
    """False where the router stores the message itself. That makes no sound, so quiet hours, digests and
    caps do not apply."""

    to_devices: bool = False
    """It goes to each of the person's devices, and each device has an outcome of its own."""

    to_destination: bool = False
    """It goes to the person's own endpoint, which fails by itself and whose URL is shown only masked."""

    address_field: str | None = None
    """The profile field that holds the address."""

    verified_field: str | None = None
    """The profile field that is false while the address is unverified."""

    address_label: str = "address"
    """What the address is called in a sentence, such as "phone number"."""

    suppressible: bool = False
    """Its addresses can be on the suppression list."""

    no_target_reason: str = "no_address"
    """The reason recorded when the person has no address or device."""

    dead_target_reason: str = "invalid_number"
    """The reason recorded when the provider says that the address or device does not exist."""

    refusal: Callable[[str, ProjectRules], Stop | None] = lambda address, rules: None
    """The verdict, if the project does not allow sending to this address."""

    repeat_replaces: bool = False
    """A second copy replaces the first, so a resend after a crash is never seen twice."""

    in_sns_status_logs: bool = False
    """SNS's delivery-status logs report on it by SNS's message id alone, so the sender stores that id."""

    one_click_unsubscribe: bool = False
    """Messages that can be unsubscribed from always carry the link, in a header too."""

    has_envelope: bool = False
    """It takes copies, attachments and sender settings: the `email` of a send."""

    def destination_of(self, person: Person) -> Destination | None:
        return person.webhook if self.to_destination else None

    def address_of(self, person: Person) -> str | None:
        if destination := self.destination_of(person):
            return destination.masked_url
        return getattr(person, self.address_field) if self.address_field else None

    def suppressible_address_of(self, person: Person) -> str | None:
        """The address to look up on the suppression list, or None if the list does not cover this channel."""
        return self.address_of(person) if self.suppressible else None

    def targets_of(self, person: Person, now: float) -> tuple[str, ...]:
        """The ids of their live devices, or their one address."""
        if self.to_devices:
            return tuple(device.id for device in person.devices if device.is_live(now))
        return (address,) if (address := self.address_of(person)) else ()

    @property
    def dead_target_block(self) -> Block:
        """How an address that does not exist is put on the suppression list."""
        return "bounced" if self.dead_target_reason == "bounced" else "invalid_number"

    def is_verified(self, person: Person) -> bool:
        return self.verified_field is None or bool(getattr(person, self.verified_field))
