"""The suppression list. It is keyed by a hash, so an entry can outlive an erasure and hold no address."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bellpull.domain.ids import fingerprint
from bellpull.domain.receipts import AddressNews, Block
from bellpull.store.documents import Documents
from bellpull.store.table import Key, Table, Wanted


@dataclass(slots=True)
class Listing:
    blocks: dict[Block, float] = field(default_factory=dict)  # each with its time
    # Kept so that a late or repeated receipt stays undone.
    lifted: dict[Block, float] = field(default_factory=dict)
    note: str | None = None


def _key(address: str) -> Key:
    return f"address#{fingerprint(address, length=40)}", "-"


class Suppressions:
    def __init__(self, state: Table) -> None:
        self._listings = Documents(state, Listing)

    def get(self, address: str) -> Listing:
        return self._listings.get(_key(address)) or Listing()

    def wanted(self, addresses: Iterable[str], *, consistent: bool = True) -> Wanted[str, Listing]:
        return self._listings.wanted({_key(each): each for each in addresses}, consistent=consistent)

    def hear(self, news: AddressNews) -> bool:
        """Whether it was news. The later of a STOP and a START wins, in whichever order they arrive."""
        changed = False

        def edit(listing: Listing) -> None:
            nonlocal changed
            ours = listing.lifted if news.lifted else listing.blocks
            other = listing.blocks if news.lifted else listing.lifted
            # On a tie, a block that was lifted is a repeat of the receipt that made it.
            undone_at = other.get(news.block)
            stale = news.at < (undone_at or 0) or (not news.lifted and news.at == undone_at)
            changed = not stale and news.at > ours.get(news.block, 0)
            if changed:
                ours[news.block] = news.at
                other.pop(news.block, None)

        self._listings.change(_key(news.address), edit, Listing)
        return changed

    def block(self, address: str, block: Block, now: float, note: str | None = None) -> Listing:
        """On our own word or an operator's, which no earlier lifting can outrank."""

        def edit(listing: Listing) -> None:
            listing.blocks.setdefault(block, now)
            listing.lifted.pop(block, None)
            listing.note = note or listing.note

        return self._listings.change(_key(address), edit, Listing, likely_new=True)

    def lift(self, address: str) -> None:
        def edit(listing: Listing) -> None:
            listing.lifted.update(listing.blocks)
            listing.blocks, listing.note = {}, None

        self._listings.change(_key(address), edit, Listing)

    def drop_note(self, address: str) -> None:
        """Someone's own words may name the person. The block itself stands."""

        def edit(listing: Listing) -> None:
            listing.note = None

        self._listings.change(_key(address), edit, Listing)
