"""People, and who owns each push token."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bellpull.domain.ids import device_id
from bellpull.domain.person import Person
from bellpull.store.documents import Documents
from bellpull.store.table import Key, Table, Wanted

SCAN_SEGMENTS = 16


@dataclass(slots=True)
class _Owner:
    user_id: str | None = None


def nobody(user_id: str) -> Person:
    return Person(user_id, exists=False)


def _owner_key(device: str) -> Key:
    return f"device#{device}", "-"


class People:
    def __init__(self, people: Table, state: Table) -> None:
        self._people = Documents(people, Person)
        self._owners = Documents(state, _Owner)

    def get(self, user_id: str) -> Person:
        return self._people.get((user_id,)) or nobody(user_id)

    def wanted(self, ids: Iterable[str], *, consistent: bool = True) -> Wanted[str, Person]:
        return self._people.wanted({(each,): each for each in ids}, consistent=consistent)

    def change(self, user_id: str, edit: Callable[[Person], object], *, likely_new: bool = False) -> Person:
        """`edit` may run several times, and sets `exists` if it means to create the person."""
        return self._people.change((user_id,), edit, lambda: nobody(user_id), likely_new=likely_new)

    def scan(self, segment: int, after: str | None, limit: int) -> tuple[list[Person], str | None]:
        items, last = self._people.table.scan(segment, SCAN_SEGMENTS, after, limit)
        return [person for person in map(self._people.codec.read, items) if person.exists], last

    def owner_of(self, push_token: str) -> str | None:
        return (self._owners.get(_owner_key(device_id(push_token))) or _Owner()).user_id

    def change_owner(self, device: str, choose: Callable[[str | None], str | None]) -> None:
        """`choose` is given the device's present owner and names the next. It may run several times."""

        def edit(owner: _Owner) -> None:
            owner.user_id = choose(owner.user_id)

        self._owners.change(_owner_key(device), edit, _Owner)
