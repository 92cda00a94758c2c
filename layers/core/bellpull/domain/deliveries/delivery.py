"""A delivery: what became of one notification, for one person, on one channel."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Literal

from bellpull.domain.deliveries.digest_outcome import DigestOutcome, DigestRecord
from bellpull.domain.deliveries.receipts import ReceiptKind
from bellpull.domain.ids import user_key
from bellpull.domain.lease import Lease
from bellpull.domain.terms import ACCEPTED, UNFINISHED, Channel, PreferenceLevel, Status, stored_as

DEAD_LETTERED = "dead_lettered"
LONGEST_ERROR = 300
# Only the first and last steps are kept, so that a long outage does not grow the row past one write unit.
_HISTORY_HEAD, _HISTORY_TAIL = 4, 6

# A row keeps one receipt of each kind, and the strongest gives its status. So the order in which receipts
# arrive does not matter. Weakest first.
_RECEIPT_STATUS: dict[ReceiptKind, Status] = {
    "accepted": "sent",
    "soft_failed": "failed",
    "delivered": "delivered",
    "opened": "opened",
    "failed": "failed",
}
RECEIPT_KINDS = tuple(_RECEIPT_STATUS)


def delivery_id(user_id: str, stamp: int, notification_id: str, channel: Channel) -> str:
    return f"{user_key(user_id)}_{stamp:016d}_{notification_id}_{channel}"


@dataclass(slots=True)
class Target:
    to: str  # an address, a number, a Slack id or a device id
    outcome: Literal["sent", "delivered", "failed"] | None = None
    reason: str | None = None
    provider_id: str | None = None
    error: str | None = None
    # The providers that reported a failure after accepting it, or that called it dead in a mass death.
    failed_by: tuple[str, ...] = ()
    provider: str | None = None  # set only if the delivery's targets need different providers
    refused_copies: tuple[tuple[str, str], ...] = ()  # of a mail that was sent: each address, with its reason


@dataclass(slots=True)
class StoredReceipt:
    at: float
    reason: str | None = None
    detail: str | None = None
    provider_id: str | None = None


@dataclass(slots=True)
class Delivery:
    user_id: str
    notification_id: str
    stamp: int  # when the notification was accepted, in microseconds
    channel: Channel
    category: str
    tenant: str | None = None
    state: Status | None = None  # None until it is decided. Receipts do not change it: see `status`.
    reason: str | None = None
    decided_by: PreferenceLevel | None = None  # the preference that stopped it or, in a tenant, allowed it
    due: float | None = None  # when its latest hold ends
    held_for: tuple[str, ...] = ()  # the reasons of all its holds, which outlast `reason`
    # When it could first be sent. Expiry counts from here.
    sendable_since: float | None = field(default=None, metadata=stored_as("free_at"))
    attempts: int = 0
    lost_replies: int = field(default=0, metadata=stored_as("doubts"))  # calls whose outcome is unknown
    pinned: bool = False  # `provider` may already have sent it, so no other provider may be tried
    provider: str | None = None
    targets: list[Target] = field(default_factory=list)
    history: list[tuple[Status, float]] = field(default_factory=list)
    claim: Lease | None = None  # held by the sender that is calling the provider
    digest: tuple[str, int] | None = None  # the id and stamp of the digest that it was put in
    # Set together with `digest`, and then kept up to date. Release 0.1.0 did not set it.
    digest_outcome: DigestOutcome | None = None
    as_digest: DigestRecord | None = None  # only on a digest's own delivery
    # It was the first in a `leading_edge` digest window, so it was sent at once.
    is_leading_edge: bool = field(default=False, metadata=stored_as("leads"))
    # In a broadcast: the id of its RecipientBatch, and its slot there.
    batch: tuple[str, int] | None = field(default=None, metadata=stored_as("parcel"))
    fallbacks: tuple[Channel, ...] = ()  # the channels that wait for this one
    inbox_written: int | None = None  # when its inbox item was written, to tell if "read all" covered it
    # The dictionary that `text` is compressed with.
    dictionary_id: str | None = field(default=None, metadata=stored_as("wording"))

    # These are not part of the row's JSON document.
    id: str = ""
    about: tuple[str, ...] = field(default=(), compare=False)  # from its job or its notification
    receipts: dict[ReceiptKind, StoredReceipt] = field(default_factory=dict)
    text: bytes | None = None
    revision: int = 0  # 0 until it is stored
    has_other_writers: bool = False  # a receipt, or the closing of a digest, may change the row at any time
    unknown_fields: Any = field(default=None, compare=False, repr=False)  # what a later release stored

    def copy(self) -> "Delivery":
        """Returns a copy that can be edited without changing this one."""
        copy = Delivery(*_delivery_values(self))
        copy.targets = [Target(*_target_values(target)) for target in self.targets]
        copy.history, copy.receipts = self.history.copy(), self.receipts.copy()
        return copy

    @property
    def strongest_receipt(self) -> ReceiptKind | None:
        if not self.receipts:
            return None
        return next(kind for kind in reversed(RECEIPT_KINDS) if kind in self.receipts)

    @property
    def status(self) -> Status | None:
        kind = self.strongest_receipt
        if kind:
            return _RECEIPT_STATUS[kind]
        return self.item_outcome.status if self.item_outcome else self.state

    @property
    def item_outcome(self) -> DigestOutcome | None:
        """What became of the digest that holds it. The item's own `state` stays `digested`."""
        return self.digest_outcome if self.state == "digested" else None

    @property
    def final_reason(self) -> str | None:
        """The reason that goes with `status`."""
        kind = self.strongest_receipt
        if kind:
            return self.receipts[kind].reason
        return self.item_outcome.reason if self.item_outcome and not self.waits_for_digest else self.reason

    @property
    def is_dead_lettered(self) -> bool:
        return self.status == "failed" and self.reason == DEAD_LETTERED and not self.receipts

    @property
    def is_sendable(self) -> bool:
        return self.status in ("queued", "retrying") or self.is_dead_lettered

    @property
    def is_on_first_call(self) -> bool:
        return self.status == "sending" and not (self.attempts or self.lost_replies)

    @property
    def has_late_failure(self) -> bool:
        return any(target.failed_by for target in self.targets)

    @property
    def has_several_providers(self) -> bool:
        return any(target.provider for target in self.targets)

    @property
    def is_unfinished(self) -> bool:
        return self.status is None or self.status in UNFINISHED

    @property
    def awaits_digest(self) -> bool:
        """Whether it is waiting in a digest window that has not closed."""
        return self.state == "digested" and self.digest is None

    @property
    def waits_for_digest(self) -> bool:
        """Whether its window is still open, or its digest has no outcome yet."""
        return self.awaits_digest or (self.item_outcome is not None and self.status == "digested")

    @property
    def digest_delivery_id(self) -> str | None:
        """The id of the digest's own delivery, once this one has been put in a digest."""
        if self.digest is None or self.state != "digested":
            return None
        return delivery_id(self.user_id, self.digest[1], self.digest[0], self.channel)

    @property
    def sent_at(self) -> float | None:
        return next((at for status, at in self.timeline() if status == "sent"), None)

    def outcome_for_items(self) -> DigestOutcome:
        """For a digest's own delivery: returns what its items show."""
        timeline, kind = self.timeline(), self.strongest_receipt
        steps = tuple(step for step in timeline if step[0] not in UNFINISHED)
        if self.status is None or self.is_unfinished:  # it was dead-lettered, and has been redriven
            if steps:
                steps = (*steps, ("digested", steps[-1][1]))
            return DigestOutcome(steps=steps, revision=self.revision)
        reason = None if self.status in ACCEPTED else self.final_reason
        return DigestOutcome(self.status, reason, None if kind == "accepted" else kind, steps, self.revision)

    def awaits_decision(self, now: float) -> bool:
        if self.status == "unconfirmed":
            return now >= (self.due or 0)
        return self.status in (None, "delayed") or self.is_dead_lettered

    def move(self, state: Status, now: float, reason: str | None = None) -> None:
        if state != self.state:
            self.history.append((state, round(now, 3)))
            del self.history[_HISTORY_HEAD:-_HISTORY_TAIL]
        if state == "delayed" and reason and reason not in self.held_for:
            self.held_for += (reason,)
        self.state, self.reason, self.claim = state, reason, None

    def stop(self, state: Status, reason: str | None, now: float) -> None:
        """Ends the delivery. If one device already has it, it stays `sent`, and the other devices fail."""
        if any(target.outcome in ("sent", "delivered") for target in self.targets):
            for target in self.targets:
                if target.outcome is None:
                    target.outcome, target.reason = "failed", reason
            self.move("sent", now)
        else:
            self.move(state, now, reason)

    def set_targets(self, addresses: tuple[str, ...]) -> None:
        """Keeps the targets that have an outcome, and replaces the rest with `addresses`."""
        known = {target.to: target for target in self.targets}
        finished = [target for target in self.targets if target.outcome and target.to not in addresses]
        self.targets = finished + [known.get(address) or Target(address) for address in addresses]

    def timeline(self) -> list[tuple[Status, float]]:
        """Returns each status with its time. No time is before the last, whatever providers' clocks say."""
        steps = [*self.history, *(self.item_outcome.steps if self.item_outcome else ())]
        if self.receipts and all(status != "sent" for status, _ in steps):
            steps.append(("sent", min(receipt.at for receipt in self.receipts.values())))
        for kind, status in _RECEIPT_STATUS.items():
            outranked = kind == "soft_failed" and self.strongest_receipt != kind
            if kind in self.receipts and not outranked and status != steps[-1][0]:
                steps.append((status, self.receipts[kind].at))
        for place in range(1, len(steps)):
            steps[place] = (steps[place][0], max(steps[place][1], steps[place - 1][1]))
        return steps


# Every write copies its row, and `dataclasses.replace` takes five times as long as these.
_delivery_values = attrgetter(*(each.name for each in fields(Delivery)))
_target_values = attrgetter(*(each.name for each in fields(Target)))
