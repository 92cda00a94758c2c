"""A parcel: up to 100 of a broadcast's recipients on one channel, with a letter for each one's status.

It is the lock under which their rows are written in bulk, and what the broadcast's counts are summed from.
Setting a letter twice changes nothing, so counts stay exact under replays.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from bellpull.domain.delivery import Delivery
from bellpull.domain.receipts import ReceiptKind
from bellpull.domain.terms import Status

PARCEL_SIZE = 100
UNDECIDED = "."
QUEUED_WITHOUT_ROW = "_"
_DEAD_LETTERED = "z"

_OF_STATE: dict[Status, str] = {
    "delayed": "w",
    "digested": "g",
    "queued": "q",
    "sending": "c",
    "retrying": "r",
    "unconfirmed": "u",
    "suppressed": "p",
    "no_target": "n",
    "failed": "x",
    "sent": "s",
}
_OF_RECEIPT: dict[ReceiptKind, str] = {
    "accepted": "s",
    "soft_failed": "f",
    "delivered": "d",
    "opened": "o",
    "failed": "b",
}
_FINAL = "pnxsfdob"  # weakest first: a late writer never replaces a letter with a weaker one
_STATUS: dict[str, Status] = {
    **{letter: status for status, letter in _OF_STATE.items()},
    UNDECIDED: "queued",
    QUEUED_WITHOUT_ROW: "queued",
    _DEAD_LETTERED: "failed",
    "f": "failed",
    "b": "failed",
    "d": "delivered",
    "o": "opened",
}


@dataclass(slots=True)
class Parcel:
    letters: str = ""
    holder: tuple[str, float] | None = None  # a worker's token, and when its lease ends
    suspect: bool = False  # a holder died, so rows may be ahead of their letters

    def letter(self, slot: int) -> str:
        return self.letters[slot : slot + 1] or UNDECIDED

    def is_final(self, slot: int) -> bool:
        return self.letter(slot) in _FINAL

    def may_have_row(self, slot: int) -> bool:
        return self.suspect or self.letter(slot) not in (UNDECIDED, QUEUED_WITHOUT_ROW)

    def note(self, deliveries: Iterable[Delivery]) -> None:
        letters = list(self.letters)
        for delivery in deliveries:
            if delivery.parcel and delivery.state:
                slot, letter = delivery.parcel[1], _letter(delivery, delivery.state)
                letters += UNDECIDED * (slot + 1 - len(letters))
                if _FINAL.find(letter) >= _FINAL.find(letters[slot]):
                    letters[slot] = letter
        self.letters = "".join(letters)


def _letter(delivery: Delivery, state: Status) -> str:
    if word := delivery.last_word:
        return _OF_RECEIPT[word]
    if delivery.is_dead_lettered:
        return _DEAD_LETTERED
    if state in ("queued", "sending") and not delivery.revision:
        return QUEUED_WITHOUT_ROW
    return _OF_STATE[state]


def count_statuses(letters: str) -> Counter[Status]:
    return sum((Counter({status: letters.count(letter)}) for letter, status in _STATUS.items()), Counter())
