"""People, and two indexes to them: by push token, and by email address or phone number."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bellpull.channels.registry import CHANNELS
from bellpull.domain.ids import device_id
from bellpull.domain.people.person import Person
from bellpull.domain.people.renumbering import stored_forms
from bellpull.store import keys
from bellpull.store.dynamodb.documents import Documents, StoredForm
from bellpull.store.dynamodb.table import BatchGet, DynamoTable, new_item, text

UserDevice = tuple[str, str]  # a user's id and a device's id
UserAddress = tuple[str, str]  # a user's id and an email address or phone number

SCAN_SEGMENTS = 16
_HOLDERS_A_PAGE = 100

# Release 0.1.0's functions run during a deploy. They cannot read a person who has a preference for a newer
# channel, and they fail on the digest setting "weekly".
_NEWER_CHANNELS = CHANNELS.keys() - {"push", "email", "sms", "inbox", "slack"}
_STORED_WEEKLY = "1W"  # 0.1.0 reads it as seven days. A span that a person sets is stored in lower case


@dataclass(slots=True)
class _DeviceClaims:
    """The users who hold a device or are registering it, each with the time of their claim.

    The item stays when its last user is gone. That tells a removed device from one that was never seen.
    """

    users: dict[str, int] = field(default_factory=dict)


def _refused(wanted: Iterable[UserDevice], claims: Mapping[keys.Key, _DeviceClaims]) -> set[UserDevice]:
    return {
        (user, device)
        for user, device in wanted
        if (found := claims.get(keys.device_claims(device))) and found.users.keys() != {user}
    }


def absent_person(user_id: str) -> Person:
    return Person(user_id, exists=False, mute_count=0)


def _pack(person: Person) -> Person:
    """Returns a copy that release 0.1.0 can read."""
    packed = replace(person, channels={}, categories={}, newer_channels={}, newer_categories={})
    for channel, enabled in person.channels.items():
        (packed.newer_channels if channel in _NEWER_CHANNELS else packed.channels)[channel] = enabled
    for category, choices in person.categories.items():
        for channel, choice in choices.items():
            categories = packed.newer_categories if channel in _NEWER_CHANNELS else packed.categories
            stored = replace(choice, digest=_STORED_WEEKLY) if choice.digest == "weekly" else choice
            categories.setdefault(category, {})[channel] = stored
    return packed


def _unpack(person: Person) -> Person:
    person.channels |= person.newer_channels
    for category, choices in person.newer_categories.items():
        person.categories.setdefault(category, {}).update(choices)
    person.newer_channels, person.newer_categories = {}, {}
    for choices in person.categories.values():
        for choice in choices.values():
            if choice.digest == _STORED_WEEKLY:
                choice.digest = "weekly"
    return person


class People:
    def __init__(self, people: DynamoTable, state: DynamoTable) -> None:
        self._people = Documents(
            people, Person, erasure_mark=lambda person: person.erased, form=StoredForm(_pack, _unpack)
        )
        self._claims = Documents(state, _DeviceClaims)
        self._state = state

    def get(self, user_id: str) -> Person:
        return self._people.get(keys.person(user_id)) or absent_person(user_id)

    def batch_get(self, ids: Iterable[str], *, consistent: bool = True) -> BatchGet[str, Person]:
        return self._people.batch_get({keys.person(each): each for each in ids}, consistent=consistent)

    def change(self, user_id: str, edit: Callable[[Person], object]) -> Person:
        """Applies `edit`, which may run several times. To create the person, it must set `exists`."""
        return self._people.change(keys.person(user_id), edit, lambda: absent_person(user_id))

    def try_changes(
        self,
        ids: Iterable[str],
        edit: Callable[[str, Person], object],
        before_write: Callable[[list[str]], Collection[str]],
    ) -> dict[str, Person | Exception]:
        """Does what `change` does for each person, in bulk. See `Documents.try_changes`."""
        by_key = {keys.person(each): each for each in ids}
        return self._people.try_changes(by_key, edit, absent_person, before_write)

    def scan(self, segment: int, after: str | None, limit: int) -> tuple[list[Person], str | None]:
        items, last = self._people.table.scan(segment, SCAN_SEGMENTS, after, limit)
        return [person for person in map(self._people.codec.read, items) if person.exists], last

    def owner_of(self, push_token: str) -> str | None:
        """Returns the id of the user who claimed the token last."""
        users = (self._claims.get(keys.device_claims(device_id(push_token))) or _DeviceClaims()).users
        return max(users, key=users.__getitem__, default=None)

    def claim(self, device: str, user_id: str, stamp: int) -> None:
        """Takes the device from all other users. Call it between reading this user and writing them.

        Then two users never hold one device, even after a crash: a user who claims it later evicts this
        user, which makes that write start again.
        """
        claims = self._claims.change(
            keys.device_claims(device),
            lambda claims: claims.users.update({user_id: stamp}),
            _DeviceClaims,
            likely_new=True,
        )
        for rival, claimed in claims.users.items():
            if rival != user_id:
                self._evict(device, rival, claimed)

    def claim_if_new(self, wanted: Sequence[UserDevice], stamp: int) -> set[UserDevice]:
        """Claims each device unless another user has it or it was removed. Returns those that it refused.

        If several users want one new device, the first gets it.
        """
        new = {keys.device_claims(device): _DeviceClaims({user: stamp}) for user, device in reversed(wanted)}
        return _refused(wanted, self._claims.create_each(new))

    def unclaimable(self, wanted: Sequence[UserDevice]) -> set[UserDevice]:
        """Returns the devices that another user has, or that were removed."""
        claim_keys = (keys.device_claims(device) for _, device in wanted)
        return _refused(wanted, self._claims.batch_get({key: key for key in claim_keys}).fetch())

    def release(self, device: str, user_id: str, claimed_before: float = math.inf) -> None:
        """Removes the device and its claim from this user, unless they have registered it again since."""
        claims = self._claims.get(keys.device_claims(device)) or _DeviceClaims()
        if claims.users.get(user_id, math.inf) < claimed_before:
            self._evict(device, user_id, claims.users[user_id])

    def _evict(self, device: str, user_id: str, claimed: int) -> None:
        def forget(claims: _DeviceClaims) -> None:
            if claims.users.get(user_id) == claimed:
                del claims.users[user_id]

        def remove_device(person: Person) -> None:
            person.set_devices([each for each in person.devices if each.id != device])

        # Written even if nothing changed: the new revision makes a registration in progress start again.
        self._people.change(
            keys.person(user_id), remove_device, lambda: absent_person(user_id), always_write=True
        )
        self._claims.change(keys.device_claims(device), forget, _DeviceClaims)

    def index_addresses(self, held: Iterable[UserAddress]) -> None:
        self._state.write(
            new_item(keys.address_holder(address, user), user_id=text(user)) for user, address in held
        )

    def unindex_addresses(self, held: Iterable[UserAddress]) -> None:
        self._state.write(deletes=(keys.address_holder(address, user) for user, address in held))

    def all_with_address(self, address: str) -> list[Person]:
        people, after = self.with_address(address, _HOLDERS_A_PAGE, None)
        while after:
            more, after = self.with_address(address, _HOLDERS_A_PAGE, after)
            people += more
        return people

    def with_address(self, address: str, limit: int, after: str | None) -> tuple[list[Person], str | None]:
        """Returns a page of the people who have the address, and the `after` for the next page."""
        forms = stored_forms(address)
        pages = [self._state.query(keys.address_holders(form), limit=limit, after=after) for form in forms]
        # Every form's partition is sorted by user, so one cursor serves them all.
        holders = {item["sk"]["S"]: item["user_id"]["S"] for items, _ in pages for item in items}
        page = sorted(holders)[:limit]
        following = page[-1] if len(holders) > limit or any(more for _, more in pages) else None
        user_ids = [holders[each] for each in page]
        # The index can be out of date, so each person's own record decides.
        found = self.batch_get(user_ids).fetch()
        people = (found[user_id] for user_id in user_ids if user_id in found)
        return [person for person in people if person.email in forms or person.phone in forms], following
