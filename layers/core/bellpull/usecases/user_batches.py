"""Merges the entries of a batch of users, as an import sends them.

A batch is a copy of another system's records, and may be older than what is stored here. So it does not
undo an erasure, a logout, or a device's move to another user.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from bellpull.domain import ids
from bellpull.domain.people.person import MAX_DEVICES, Person
from bellpull.domain.people.renumbering import same_address
from bellpull.domain.terms import Json
from bellpull.domain.timing.spans import DAY
from bellpull.pipeline.shared.requests.new_ids import check_user_ids
from bellpull.schemas.people import DeviceRequest, UserBatch, UserEntry
from bellpull.services import Services
from bellpull.store.dynamodb.table import MOST_WRITES
from bellpull.store.users.people import UserDevice, absent_person
from bellpull.usecases.preferences import address_opt_outs
from bellpull.usecases.users import destinations, people
from bellpull.usecases.users.choices import ignored_notes
from bellpull.usecases.users.writes import Written, error_recorded_for, write_people

USERS_AT_ONCE = MOST_WRITES  # so a call that fails takes no more entries with it than it has to

# A regular sync keeps a live device from lapsing. Within this time, a repeated batch changes nothing.
_REFRESH_DEVICE_AFTER = 30 * DAY
_ONLY_REGISTERING = "Only POST /v1/users/{id}/devices registers it again"


@dataclass(slots=True)
class _UserMerge:
    """One entry's edit of its person, and what the latest run of that edit did."""

    services: Services
    entry: UserEntry
    batch: UserBatch
    refused: set[UserDevice]  # the devices that could not be claimed
    status: str = ""
    ignored: list[str] = field(default_factory=list)  # what was not applied, and why
    secrets: set[str | None] = field(default_factory=set)  # that any run made

    def edit(self, person: Person) -> None:
        if person.erased and not person.exists and not self.batch.recreate_erased:
            self.status = "skipped"
            self.ignored = ["user_id: was erased. `recreate_erased` creates them again."]
            return
        project, entry, before = self.services.project, self.entry, deepcopy(person)
        self.secrets.add(people.set_profile(project, person, entry, merge=True))
        self.ignored = [
            f"devices.{index}: {reason}."
            for index, device in enumerate(entry.devices or ())
            if (reason := self._add_device(person, device))
        ]
        if entry.preferences:
            people.set_preferences(project, person, entry.preferences, merge=True)
            self.ignored += ignored_notes(project, entry.preferences)
        if self.batch.keep_opt_outs:
            _restore_opt_outs(before, person)
        person.exists = True
        self.status = "created" if not before.exists else "unchanged" if person == before else "updated"

    def _add_device(self, person: Person, request: DeviceRequest) -> str | None:
        """Returns the reason if the device is left out."""
        now, device_id = self.services.clock.now(), ids.device_id(request.token)
        if known := next((each for each in person.devices if each.id == device_id), None):
            if not known.is_live(now):
                return f"is disabled. {_ONLY_REGISTERING}"
            if known.platform == request.platform and now - known.seen_at < _REFRESH_DEVICE_AFTER:
                return None
        elif len(person.devices) >= MAX_DEVICES:
            return f"the user already has {MAX_DEVICES} devices"
        elif (person.id, device_id) in self.refused:
            return f"was removed, or belongs to another user. {_ONLY_REGISTERING}"
        people.add_device(person, request, now)
        return None

    def result(self, written: Person | Exception) -> Json | Exception:
        if isinstance(written, Exception):
            return written
        secret = None if self.batch.dry_run else destinations.secret_to_show(written, self.secrets)
        extras = {"ignored": self.ignored, "webhook_secret": secret}
        return {"status": self.status} | {name: value for name, value in extras.items() if value}


def merge_users(services: Services, entries: Sequence[UserEntry], batch: UserBatch) -> list[Json | Exception]:
    """Returns each entry's result, or its error. No two entries may be for the same user."""
    refused: set[UserDevice] = set()
    merges = {entry.user_id: _UserMerge(services, entry, batch, refused) for entry in entries}
    # Taken before the write begins, so that the write releases a claim that it turns out not to need.
    stamp = services.clock.stamp()

    def claim(devices: list[UserDevice]) -> set[str]:
        taken = services.store.people.claim_if_new(devices, stamp)
        refused.update(taken)
        return {user for user, _ in taken}

    if batch.dry_run:
        wanted = [(each.user_id, ids.device_id(one.token)) for each in entries for one in each.devices or ()]
        refused.update(services.store.people.unclaimable(wanted))
        written = _edit_without_writing(services, merges)
    else:
        written = write_people(services, {user: merge.edit for user, merge in merges.items()}, claim)
        if not batch.keep_opt_outs:
            _lift_address_opt_outs(services, entries, written)
    return [merge.result(written[user]) for user, merge in merges.items()]


def _edit_without_writing(services: Services, merges: dict[str, _UserMerge]) -> Written:
    written: Written = {}
    found = services.store.people.batch_get(merges).fetch()
    for user, merge in merges.items():
        written[user] = person = found.get(user) or absent_person(user)
        with error_recorded_for([user], written):
            check_user_ids(services, [user], "user_id")
            merge.edit(person)
    return written


def _lift_address_opt_outs(services: Services, entries: Sequence[UserEntry], written: Written) -> None:
    requests = [
        (person, entry.preferences)
        for entry in entries
        if entry.preferences and isinstance(person := written[entry.user_id], Person)
    ]
    with error_recorded_for([person.id for person, _ in requests], written):
        address_opt_outs.lift_each(services, requests)


def _restore_opt_outs(before: Person, person: Person) -> None:
    if person.email == before.email:
        person.email_verified &= before.email_verified
    if same_address(person.phone, before.phone):
        person.phone_verified &= before.phone_verified
    person.channels.update({channel: False for channel, enabled in before.channels.items() if not enabled})
    for category, choices in before.categories.items():
        for channel, choice in choices.items():
            if choice.enabled is False:
                digest = person.choice(category, channel).digest
                person.categories.setdefault(category, {})[channel] = replace(choice, digest=digest)
    for category, choices in person.categories.items():
        for channel, choice in choices.items():
            if choice.enabled is False and before.choice(category, channel).enabled is not False:
                choice.origin = None  # an imported opt-out may be an unsubscribe, so it holds everywhere
