"""Writes people, one or many, and keeps the device claims, the address index and their digests in step."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from bellpull.domain.people.person import Person
from bellpull.messaging.jobs import MoveDigestsJob
from bellpull.pipeline.schedule.timers import enqueue, schedule
from bellpull.pipeline.shared.requests.new_ids import check_user_ids
from bellpull.services import Services
from bellpull.store.users.people import UserAddress, UserDevice
from bellpull.usecases.users.choices import digest_settings

_WRITTEN_WITHIN = 30  # seconds; the API's time limit

Written = dict[str, Person | Exception]
"""By user id: the person as they are stored, or the error that ended their write."""


class _Snapshot(NamedTuple):
    """The parts of a person that other items depend on."""

    exists: bool
    addresses: set[UserAddress]
    devices: set[UserDevice]
    digest_timing: object  # all that decides when their digests close


def _snapshot(person: Person) -> _Snapshot:
    return _Snapshot(
        person.exists,
        {(person.id, address) for address in (person.email, person.phone) if address},
        {(person.id, device.id) for device in person.devices},
        (person.digest_time, person.time_zone, person.quiet_hours, digest_settings(person)),
    )


@dataclass(slots=True)
class _AllTries:
    """What any try to write one person found or added."""

    addresses: set[UserAddress] = field(default_factory=set)
    devices: set[UserDevice] = field(default_factory=set)
    digest_move: MoveDigestsJob | None = None


def write_people(
    services: Services,
    edits: Mapping[str, Callable[[Person], object]],
    claim: Callable[[list[UserDevice]], Collection[str]],
) -> Written:
    """Applies each user's edit, which may run several times. To create the person, it must set `exists`.

    `claim` must claim the devices that the edits add. It returns the users whose edits must then run again.
    An address is indexed before its person is written, and unindexed afterwards. So a crash can leave an
    entry too many, which readers ignore, but never one too few.
    """
    people, began = services.store.people, services.clock.stamp()
    before: dict[str, _Snapshot] = {}  # by user, at their latest edit
    after: dict[str, _Snapshot] = {}
    tries: defaultdict[str, _AllTries] = defaultdict(_AllTries)

    def edit(user: str, person: Person) -> None:
        if not person.exists:
            check_user_ids(services, [user], "user_id")
        before[user] = _snapshot(person)
        edits[user](person)
        after[user] = _snapshot(person)

    def move_digests(user: str) -> None:
        tries[user].digest_move = schedule_digest_move(services, user)

    def before_write(users: list[str]) -> Collection[str]:
        again = claim([each for user in users for each in sorted(after[user].devices - before[user].devices)])
        changes = {user: (before[user], after[user]) for user in users if user not in again}
        added: list[UserAddress] = []
        given_up: list[UserAddress] = []
        retimed: list[str] = []
        for user, (old, new) in changes.items():
            added += new.addresses - old.addresses
            given_up += old.addresses - new.addresses
            tries[user].addresses |= old.addresses | new.addresses
            tries[user].devices |= old.devices | new.devices
            if old.exists and new.digest_timing != old.digest_timing:
                retimed.append(user)
        services.aws.each(move_digests, retimed)
        people.index_addresses(added)
        services.store.suppressions.remember_former(given_up, began)
        return again

    written = people.try_changes(edits, edit, before_write)
    stored = [user for user in tries if isinstance(written[user], Person)]
    addresses = [each for user in stored for each in tries[user].addresses - after[user].addresses]
    with error_recorded_for([user for user, _ in addresses], written):
        people.unindex_addresses(addresses)
    for user in stored:
        with error_recorded_for([user], written):
            for _, device in sorted(tries[user].devices - after[user].devices):
                people.release(device, user, claimed_before=began)
    jobs = [job for user in stored if (job := tries[user].digest_move)]
    with error_recorded_for([job.user_id for job in jobs], written):
        enqueue(services, *jobs)
    return written


@contextmanager
def error_recorded_for(users: Iterable[str], written: Written) -> Iterator[None]:
    """Makes an error in the block the result of these users, and leaves the other users' results."""
    try:
        yield
    except Exception as error:
        written.update(dict.fromkeys(users, error))


def schedule_digest_move(services: Services, user_id: str) -> MoveDigestsJob | None:
    """Call it before a write that changes when digests close. If it returns a job, queue that afterwards."""
    if not services.store.digests.has_entries(user_id):
        return None
    # This copy of the job runs even if we crash after the write, when a retry would see no change.
    job = MoveDigestsJob(user_id, services.clock.now())
    schedule(services, [(job, job.changed_at + _WRITTEN_WITHIN)])
    return job


def forget_addresses(services: Services, person: Person) -> None:
    """Removes the person from the address index and from their devices' claims. Safe to repeat."""
    services.store.people.unindex_addresses(_snapshot(person).addresses)
    for device in person.devices:
        services.store.people.release(device.id, person.id)
