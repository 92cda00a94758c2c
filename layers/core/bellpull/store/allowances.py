"""Frequency caps and collapse keys: what a person has lately been sent, by id and never by count."""

from dataclasses import dataclass, field

from bellpull.domain.clock import Clock
from bellpull.domain.delivery import Delivery, user_key
from bellpull.domain.errors import Busy
from bellpull.domain.ids import fingerprint
from bellpull.domain.policy import Cap
from bellpull.domain.spans import KEPT_FOR, YEAR
from bellpull.store.documents import Documents
from bellpull.store.table import Key, Table, key_of
from bellpull.topology import LEASE

PLACE_HOLDS_FOR = 30  # seconds: a message that is sent later than this must take its place anew


@dataclass(slots=True)
class _Places:
    taken: dict[str, float] = field(default_factory=dict)  # by notification id, with when each comes free


@dataclass(slots=True)
class Newest:
    """The newest message that has set out under one collapse key."""

    age: tuple[float, int] = (0, 0)
    busy_until: float = 0  # it is on its way to the provider; a newer one that overtook it would be followed
    inbox_item: str | None = None
    replaces: list[str] = field(default_factory=list)  # inbox items still to be removed


def _partition(user_id: str) -> str:
    return f"sent#{user_key(user_id)}"


def _cap_key(delivery: Delivery) -> Key:
    return _partition(delivery.user_id), f"cap#{delivery.category}#{delivery.channel}"


def _collapse_key(delivery: Delivery, key: str) -> Key:
    return _partition(delivery.user_id), f"collapse#{delivery.channel}#{fingerprint(key)}"


class Allowances:
    def __init__(self, state: Table, clock: Clock) -> None:
        self._state = state
        self._clock = clock
        self._caps = Documents(state, _Places, lambda places: max(places.taken.values(), default=0))
        self._newest = Documents(state, Newest, lambda newest: newest.age[0] + YEAR + KEPT_FOR)

    def take_place(
        self, delivery: Delivery, cap: Cap, now: float, *, only_look: bool = False
    ) -> float | None:
        """None if it has a place under the cap, counted from about now; otherwise when one comes free."""

        def edit(places: _Places) -> None:
            live = {taker: until for taker, until in places.taken.items() if until > now}
            ours = live.pop(delivery.notification_id, 0)
            if len(live) < cap.limit and (not ours or ours < now + cap.per - PLACE_HOLDS_FOR):
                places.taken = {**live, delivery.notification_id: now + cap.per}

        if only_look:
            edit(places := self._caps.get(_cap_key(delivery)) or _Places())
        else:
            places = self._caps.change(_cap_key(delivery), edit, _Places)
        if places.taken.get(delivery.notification_id, 0) > now:
            return None
        return sorted(places.taken.values())[-cap.limit]

    def set_out(
        self, delivery: Delivery, key: str, age: tuple[float, int], inbox_item: str | None = None
    ) -> Newest | None:
        """Takes the collapse key until `arrived`. None if a newer message has had it."""

        def edit(newest: Newest) -> None:
            now = self._clock.now()
            if age > newest.age and newest.busy_until > now:
                raise Busy(1)
            if age > newest.age and newest.inbox_item:
                newest.replaces.append(newest.inbox_item)
            if age >= newest.age:
                newest.age, newest.busy_until, newest.inbox_item = age, now + LEASE, inbox_item

        newest = self._newest.change(_collapse_key(delivery, key), edit, Newest)
        return newest if newest.age == age else None

    def arrived(self, delivery: Delivery, key: str, age: tuple[float, int]) -> None:
        def edit(newest: Newest) -> None:
            if newest.age == age:
                newest.busy_until, newest.replaces = 0, []

        self._newest.change(_collapse_key(delivery, key), edit, Newest)

    def newest_ages(self, delivery: Delivery, keys: set[str]) -> dict[str, tuple[float, int]]:
        found = self._newest.wanted({_collapse_key(delivery, key): key for key in keys}).now()
        return {key: newest.age for key, newest in found.items()}

    def erase(self, user_id: str, until: int) -> None:
        for items in self._state.pages(_partition(user_id)):
            self._state.write(
                deletes=(
                    key_of(item)
                    for item in items
                    if key_of(item)[-1].startswith("cap#") or self._newest.codec.read(item).age[1] <= until
                )
            )
