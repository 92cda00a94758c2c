"""Profiles, preferences and devices: how they are shown, and every way in which callers change them."""

from collections.abc import Callable
from dataclasses import asdict

from bellpull.domain import ids
from bellpull.domain.errors import Refused
from bellpull.domain.people.person import MAX_DEVICES, BrowserKeys, Device, Person
from bellpull.domain.people.renumbering import same_address
from bellpull.domain.people.subscriptions import masked_endpoint
from bellpull.domain.terms import Json
from bellpull.domain.timing.clock import rfc3339
from bellpull.domain.timing.wall_clock import QuietHours
from bellpull.project import Project
from bellpull.schemas.fields import full_address, invalid
from bellpull.schemas.people import DeviceRequest, PreferencesRequest
from bellpull.schemas.profile import MASKED_FIELDS, PLAIN_FIELDS, Profile
from bellpull.services import Services
from bellpull.store.users.people import UserDevice
from bellpull.usecases.merge_patch import merge_attributes, merge_patch
from bellpull.usecases.users import choices, destinations
from bellpull.usecases.users.writes import write_people


def refuse_erased_token(person: Person, stamp: int | None) -> None:
    """Refuses a user token or link that was issued before the person was erased. `stamp` is its own."""
    if stamp is not None and stamp <= person.erased:
        raise Refused("unauthorized", "This token is no longer valid. Ask for a new one.", 401, erased=True)


def existing(services: Services, user_id: str) -> Person:
    person = services.store.people.get(user_id)
    if not person.exists:
        raise Refused("unknown_user", "There is no user with this id. PUT /v1/users/{id} creates one.", 404)
    return person


def write(
    services: Services, user_id: str, edit: Callable[[Person], object], stamp: int | None = None
) -> Person:
    """Edits or creates the person. A new device is taken from whoever had it."""

    def whole_edit(person: Person) -> None:
        refuse_erased_token(person, stamp)
        edit(person)
        person.exists = True

    def take(devices: list[UserDevice]) -> list[str]:
        for _, device in devices:
            services.store.people.claim(device, user_id, services.clock.stamp())
        return []

    written = write_people(services, {user_id: whole_edit}, take)[user_id]
    if isinstance(written, Exception):
        raise written
    return written


def profile_of(person: Person) -> Json:
    fields = {name: getattr(person, name) for name in PLAIN_FIELDS}
    return {"user_id": person.id, **fields, "webhook": destinations.shown(person.webhook)}


def set_profile(project: Project, person: Person, profile: Profile, *, merge: bool) -> str | None:
    """Returns the signing secret of their `webhook`, if this made a new one."""
    if profile.phone:
        country = person.country if merge and "country" not in profile.model_fields_set else profile.country
        phone = full_address("phone", profile.phone, project.default_country, country)
        profile = profile.model_copy(update={"phone": phone})
    fields = profile.given()
    if not merge:
        # The person sets their own zone and locale, and a verification belongs to its address.
        kept = {"time_zone", "locale"} | {
            f"{name}_verified"
            for name in ("email", "phone")
            if (address := getattr(profile, name)) and same_address(address, getattr(person, name))
        }
        fields = {name: getattr(Person(person.id), name) for name in set(PLAIN_FIELDS) - kept} | fields
    elif profile.attributes is not None:
        fields["attributes"] = merge_attributes(person.attributes, profile.attributes, "user")
    for name, value in fields.items():
        setattr(person, name, value)
    if merge and profile.model_fields_set.isdisjoint(MASKED_FIELDS):
        return None
    return destinations.set_destination(person, profile.webhook)


def stored_preferences(person: Person) -> Json:
    return {
        "time_zone": person.time_zone,
        "locale": person.locale,
        "quiet_hours": asdict(person.quiet_hours) if person.quiet_hours else None,
        "digest_time": person.digest_time,
        **choices.stored_choices(person),
    }


def preferences_of(project: Project, person: Person) -> Json:
    return stored_preferences(person) | choices.choices_of(project, person)


def set_preferences(project: Project, person: Person, request: PreferencesRequest, *, merge: bool) -> None:
    preferences = merge_patch(
        stored_preferences(person) if merge else {"time_zone": person.time_zone, "locale": person.locale},
        request.model_dump(exclude_unset=True, exclude={"channels", "categories"}),
    )
    person.time_zone, person.locale = preferences.get("time_zone"), preferences.get("locale")
    person.quiet_hours = _quiet_hours(preferences.get("quiet_hours"))
    person.digest_time = preferences.get("digest_time")
    choices.set_general_choices(project, person, request, merge=merge)


def _quiet_hours(ends: Json | None) -> QuietHours | None:
    if not ends:
        return None
    if len(set(ends.values())) < 2:
        example = '{"start": "22:00", "end": "08:00"}'
        raise invalid("quiet_hours", f"needs a start and an end that differ, such as {example}")
    return QuietHours(**ends)


def device_of(device: Device, now: float) -> Json:
    return {
        "id": device.id,
        "device_id": device.id,
        "platform": device.platform,
        "push_token": masked_endpoint(device.token) if device.keys else device.token,
        "last_seen_at": rfc3339(device.seen_at),
        "enabled": device.is_live(now),
    }


def devices_of(person: Person, now: float) -> list[Json]:
    return [device_of(device, now) for device in reversed(person.devices)]


def exported_devices(person: Person, now: float) -> list[Json]:
    """Adds each browser's whole endpoint. Its keys are credentials, and no reply holds them."""
    return [
        device_of(device, now) | ({"endpoint": device.token} if device.keys else {})
        for device in reversed(person.devices)
    ]


def new_device(request: DeviceRequest, now: float) -> Device:
    device = Device(ids.device_id(request.token), request.platform, request.token, now)
    if request.subscription:
        device.keys = BrowserKeys(request.subscription.keys.p256dh, request.subscription.keys.auth)
    return device


def add_device(person: Person, request: DeviceRequest, now: float) -> None:
    """Adds or refreshes the device. If there are too many, the one that was seen longest ago goes."""
    device = new_device(request, now)
    for known in person.devices:
        if known.id == device.id and known.platform == device.platform and not known.disabled:
            device.endpoint = known.endpoint
    person.set_devices([*(each for each in person.devices if each.id != device.id), device][-MAX_DEVICES:])
