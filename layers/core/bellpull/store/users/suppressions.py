"""The suppression list. An entry holds only a hash of its address, so it can stay after an erasure."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from bellpull.domain.decisions.preferences import OptOutScope
from bellpull.domain.deliveries.receipts import Block, SuppressionEvent
from bellpull.domain.people.renumbering import current_form, stored_forms
from bellpull.domain.tenants.tenant import short_tenant_id
from bellpull.domain.terms import Channel
from bellpull.store import keys
from bellpull.store.dynamodb.documents import Documents
from bellpull.store.dynamodb.table import BatchGet, DynamoTable, key_of, new_item, number
from bellpull.store.users.people import UserAddress


@dataclass(frozen=True, slots=True)
class TenantUnsubscribe:
    """An address's opt-out that was made through a tenant's link, which can therefore undo it."""

    tenant: str  # as `short_tenant_id` gives it
    category: str
    channel: Channel
    at: float = field(compare=False)
    everywhere: bool = False  # otherwise it holds only in that tenant


class ListedUnsubscribe(NamedTuple):
    at: float
    category: str
    channel: Channel
    tenant: str | None  # None if it holds everywhere


@dataclass(slots=True)
class SuppressedAddress:
    blocks: dict[Block, float] = field(default_factory=dict)  # each with its time
    # Blocks that were lifted. Kept so that a late or repeated receipt does not block the address again.
    lifted: dict[Block, float] = field(default_factory=dict)
    note: str | None = None
    # The categories that the address has unsubscribed from, by channel and each with its time. They bind
    # every message to the address, whichever user it is for.
    unsubscribed: dict[str, dict[Channel, float]] = field(default_factory=dict)
    through_tenants: list[TenantUnsubscribe] = field(default_factory=list)

    @property
    def newest_block(self) -> Block | None:
        return max(self.blocks, key=self.blocks.__getitem__, default=None)

    @property
    def unsubscribes(self) -> list[ListedUnsubscribe]:
        """The opt-outs, the newest first. One that was made through several links is listed once."""
        times = {
            (each.category, each.channel, None if each.everywhere else each.tenant): each.at
            for each in reversed(self.through_tenants)
        }
        for category, channels in self.unsubscribed.items():
            times |= {(category, channel, None): at for channel, at in channels.items()}
        return sorted((ListedUnsubscribe(at, *key) for key, at in times.items()), key=lambda each: -each.at)

    def opt_out(self, category: str, channel: Channel, tenant: str | None) -> OptOutScope | None:
        """Returns how far the opt-out reaches that stops a message of `tenant`, or None if none does."""
        if channel in self.unsubscribed.get(category, {}) or any(
            each.everywhere for each in self._through_any_tenant(category, channel)
        ):
            return "everywhere"
        return "tenant" if self.made_through(tenant, category, channel) else None

    def made_through(self, tenant: str | None, category: str, channel: Channel) -> list[TenantUnsubscribe]:
        """Returns the opt-outs that were made through this tenant's links."""
        short_id = tenant and short_tenant_id(tenant)
        return [each for each in self._through_any_tenant(category, channel) if each.tenant == short_id]

    def lift_everywhere(self, category: str, channel: Channel) -> None:
        """Ends what holds everywhere, whichever link made it. An opt-out in one tenant stays."""
        self.unsubscribed.get(category, {}).pop(channel, None)
        self.unsubscribed = {name: channels for name, channels in self.unsubscribed.items() if channels}
        self.remove([each for each in self._through_any_tenant(category, channel) if each.everywhere])

    def remove(self, ended: list[TenantUnsubscribe]) -> None:
        self.through_tenants = [each for each in self.through_tenants if each not in ended]

    def _through_any_tenant(self, category: str, channel: Channel) -> list[TenantUnsubscribe]:
        return [each for each in self.through_tenants if (each.category, each.channel) == (category, channel)]


@dataclass(slots=True)
class SuppressionLookup:
    """A read that has not run yet. A renumbered phone can have an entry under each of its forms."""

    forms: dict[str, list[str]]  # by address
    entries: BatchGet[str, SuppressedAddress]  # by form

    def fetch(self) -> dict[str, SuppressedAddress]:
        self.entries.fetch()
        return self.found

    @property
    def found(self) -> dict[str, SuppressedAddress]:
        """The entries by address, once `entries` has been fetched."""
        found = self.entries.found
        return {
            address: _combined(entries)
            for address, forms in self.forms.items()
            if (entries := [found[form] for form in forms if form in found])
        }


def _keys_of(address: str) -> list[keys.Key]:
    return [keys.suppression(form) for form in stored_forms(address)]


def _combined(entries: Iterable[SuppressedAddress]) -> SuppressedAddress:
    whole = SuppressedAddress()
    for entry in entries:
        whole = SuppressedAddress(
            entry.blocks | whole.blocks,
            entry.lifted | whole.lifted,
            whole.note or entry.note,
            entry.unsubscribed | whole.unsubscribed,
            entry.through_tenants + whole.through_tenants,
        )
    return whole


class Suppressions:
    def __init__(self, state: DynamoTable) -> None:
        self._state = state
        self._entries = Documents(state, SuppressedAddress, erasure_mark=lambda entry: entry.note)

    def get(self, address: str) -> SuppressedAddress:
        return _combined(filter(None, map(self._entries.get, _keys_of(address))))

    def batch_get(self, addresses: Iterable[str], *, consistent: bool = True) -> SuppressionLookup:
        forms = {address: stored_forms(address) for address in addresses}
        wanted = {keys.suppression(form): form for each in forms.values() for form in each}
        return SuppressionLookup(forms, self._entries.batch_get(wanted, consistent=consistent))

    def by_hash(self, address_hashes: Iterable[str]) -> dict[str, SuppressedAddress]:
        return self._entries.batch_get(
            {keys.suppression_by_hash(each): each for each in address_hashes}
        ).fetch()

    def unsubscribe(self, address_hash: str, category: str, channel: Channel, now: float) -> None:
        def edit(entry: SuppressedAddress) -> None:
            entry.unsubscribed.setdefault(category, {}).setdefault(channel, now)

        self._entries.change(keys.suppression_by_hash(address_hash), edit, SuppressedAddress)

    def unsubscribe_through_tenant(self, address_hash: str, opt_out: TenantUnsubscribe) -> None:
        def edit(entry: SuppressedAddress) -> None:
            if opt_out not in entry.through_tenants:
                entry.through_tenants.append(opt_out)

        self._entries.change(keys.suppression_by_hash(address_hash), edit, SuppressedAddress)

    def resubscribe(
        self, address_hash: str, category: str, channel: Channel, tenant: str | None, *, by_link: bool = True
    ) -> None:
        """With no tenant, ends what holds everywhere. With one, ends what was made through its links.

        Only such a link can take back an opt-out that it made for everywhere.
        """

        def edit(entry: SuppressedAddress) -> None:
            if tenant is None:
                entry.lift_everywhere(category, channel)
            else:
                made = entry.made_through(tenant, category, channel)
                entry.remove([each for each in made if by_link or not each.everywhere])

        self._entries.change(keys.suppression_by_hash(address_hash), edit, SuppressedAddress)

    def record_event(self, event: SuppressionEvent) -> bool:
        """Returns whether the entry changed. Of a STOP and a START, the later wins, in any arrival order."""
        changed = False

        def edit(entry: SuppressedAddress) -> None:
            nonlocal changed
            ours = entry.lifted if event.lifted else entry.blocks
            other = entry.blocks if event.lifted else entry.lifted
            # A block with the same time as a lifted one is a repeat of the receipt that was lifted.
            opposite_at = other.get(event.block)
            stale = event.at < (opposite_at or 0) or (not event.lifted and event.at == opposite_at)
            changed = not stale and event.at > ours.get(event.block, 0)
            if changed:
                ours[event.block] = event.at
                other.pop(event.block, None)

        # The current form comes last, so that it gives the result.
        for key in reversed(_keys_of(event.address)):
            self._entries.change(key, edit, SuppressedAddress)
        return changed

    def block(self, address: str, block: Block, now: float, note: str | None = None) -> SuppressedAddress:
        """Blocks the address, even if the same block was lifted before."""

        def edit(entry: SuppressedAddress) -> None:
            entry.blocks.setdefault(block, now)
            entry.lifted.pop(block, None)
            entry.note = note or entry.note

        return self._entries.change(
            keys.suppression(current_form(address)), edit, SuppressedAddress, likely_new=True
        )

    def lift(self, address: str) -> None:
        def edit(entry: SuppressedAddress) -> None:
            entry.lifted.update(entry.blocks)
            entry.blocks, entry.note = {}, None

        for key in _keys_of(address):
            self._entries.change(key, edit, SuppressedAddress)

    def drop_note(self, address: str) -> None:
        """Removes the operator's note, which may name the person. The block stays."""
        for key in _keys_of(address):
            self._drop_note(key)

    def remember_former(self, given_up: Iterable[UserAddress], stamp: int) -> None:
        """Keeps a hash of each address that a user gives up, so that their erasure finds its note."""
        self._state.write(
            new_item(keys.former_address(user_id, each), stamp=number(stamp))
            for user_id, address in given_up
            for each in stored_forms(address)
        )

    def former_hashes(self, user_id: str) -> dict[str, int]:
        """Returns the hash of each address that the user gave up, with the stamp of when they did."""
        return {
            keys.hash_of_former_address(key_of(item)): int(item["stamp"]["N"])
            for items in self._state.pages(keys.former_addresses(user_id))
            for item in items
        }

    def erase(self, user_id: str, until: int) -> None:
        """Removes the notes on the user's former addresses, and then the record that they were theirs."""
        for items in self._state.pages(keys.former_addresses(user_id)):
            former = [key_of(item) for item in items if int(item["stamp"]["N"]) <= until]
            for key in former:
                self._drop_note(keys.suppression_of_former_address(key))
            self._state.write(deletes=former)

    def _drop_note(self, key: keys.Key) -> None:
        def edit(entry: SuppressedAddress) -> None:
            entry.note = None

        self._entries.change(key, edit, SuppressedAddress)
