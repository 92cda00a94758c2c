"""A batch of users holds old data, so it must not undo what happened since. Nor must a partial PUT."""

import pytest

from bellpull.domain.ids import device_id
from bellpull.domain.people.person import DEVICE_LAPSES_AFTER, MAX_DEVICES
from bellpull.domain.timing.spans import DAY

PHONE = {"platform": "fcm", "push_token": "token-1"}
ANN = {"user_id": "ann", "name": "Ann", "devices": [PHONE]}


def merge(bell, *users, **options):
    return bell.post("/v1/users/batch", {"users": list(users), **options}).json["items"]


def live_tokens(bell, user_id):
    devices = bell.get(f"/v1/users/{user_id}/devices").json["items"]
    return [each["push_token"] for each in devices if each["enabled"]]


def log_out(bell, user_id="ann"):
    assert bell.delete(f"/v1/users/{user_id}/devices/{device_id('token-1')}").status == 204


def hand_over(bell):
    bell.post("/v1/users/bob/devices", PHONE)


def hand_over_and_log_out(bell):
    hand_over(bell)
    log_out(bell, "bob")


def push_out(bell):
    for number in range(MAX_DEVICES):
        bell.advance(1)
        bell.post("/v1/users/ann/devices", {"platform": "fcm", "push_token": f"other-{number}"})
    bell.delete(f"/v1/users/ann/devices/{device_id('other-0')}")


def erase(bell):
    bell.delete("/v1/users/ann")


def edit_device(bell, edit):
    bell.wiring.store.people.change("ann", lambda person: edit(person.devices[0]))


def disable(bell):
    edit_device(bell, lambda device: setattr(device, "disabled", True))


def lapse(bell, age=DEVICE_LAPSES_AFTER):
    edit_device(bell, lambda device: setattr(device, "seen_at", device.seen_at - age))


@pytest.mark.parametrize(
    "event", [log_out, hand_over, hand_over_and_log_out, push_out, erase, disable, lapse]
)
def test_a_batch_does_not_bring_back_a_token(bell, event):
    merge(bell, ANN)
    assert live_tokens(bell, "ann") == ["token-1"]
    event(bell)
    for dry_run in (True, False):
        (result,) = merge(bell, ANN, dry_run=dry_run, recreate_erased=True)
        assert result["ignored"][0].startswith("devices.0: ")
    assert "token-1" not in live_tokens(bell, "ann")
    assert live_tokens(bell, "bob") == (["token-1"] if event is hand_over else [])


def test_the_device_itself_can_register_again(bell):
    merge(bell, ANN)
    log_out(bell)
    bell.post("/v1/users/ann/devices", PHONE)
    assert live_tokens(bell, "ann") == ["token-1"]


def test_a_repeated_batch_changes_nothing_but_keeps_a_live_token_from_lapsing(bell):
    assert merge(bell, ANN, dry_run=True)[0]["status"] == "created"
    merge(bell, ANN)
    bell.advance(5)
    assert merge(bell, ANN) == [{"index": 0, "user_id": "ann", "status": "unchanged"}]
    lapse(bell, 200 * DAY)
    merge(bell, ANN)
    lapse(bell, 200 * DAY)
    assert live_tokens(bell, "ann") == ["token-1"]


def test_an_entry_that_is_rejected_takes_no_token_from_a_later_one(bell):
    rejected = ANN | {"preferences": {"quiet_hours": {"start": "22:00"}}}
    for dry_run in (True, False):
        first, second = merge(bell, rejected, ANN | {"user_id": "bob"}, dry_run=dry_run)
        assert (first["status"], second) == ("rejected", {"index": 1, "user_id": "bob", "status": "created"})
    assert live_tokens(bell, "bob") == ["token-1"]


def test_a_batch_pushes_out_no_device(bell):
    tokens = [{"platform": "fcm", "push_token": f"other-{number}"} for number in range(MAX_DEVICES)]
    merge(bell, {"user_id": "ann", "devices": tokens})
    assert "25 devices" in merge(bell, ANN)[0]["ignored"][0]
    assert set(live_tokens(bell, "ann")) == {each["push_token"] for each in tokens}


def test_a_batch_skips_an_erased_person_unless_told_otherwise(bell):
    merge(bell, ANN)
    erase(bell)
    for dry_run in (True, False):
        assert merge(bell, ANN, dry_run=dry_run)[0]["status"] == "skipped"
    assert bell.get("/v1/users/ann").status == 404
    assert merge(bell, ANN, recreate_erased=True)[0]["status"] == "created"
    assert merge(bell, ANN | {"name": "Anna"})[0]["status"] == "updated"


def test_a_put_keeps_the_zone_the_locale_and_the_state_of_an_unchanged_address(bell):
    kept = {"time_zone": "Asia/Tokyo", "locale": "ja", "email_verified": False, "phone_verified": False}
    addresses = {"email": "ann@example.com", "phone": "+12025550123"}
    bell.put("/v1/users/ann", kept | addresses | {"slack_id": "U1"})
    user = bell.put("/v1/users/ann", addresses | {"email": "Ann@Example.com", "name": "Ann"}).json
    assert user.items() >= (kept | {"slack_id": None}).items()
    user = bell.put("/v1/users/ann", addresses | {"email": "new@example.com", "time_zone": None}).json
    assert [user[name] for name in kept] == [None, "ja", True, False]
    assert bell.put("/v1/users/ann", addresses | {"phone_verified": True}).json["phone_verified"]


def test_preferences_in_another_form_get_advice_that_keeps_the_opt_outs(bell):
    (result,) = merge(bell, {"user_id": "ann", "preferences": {"channel_types": {"email": False}}})
    assert '{"channels": {"email": false}}' in result["error"]["detail"]
    assert "Leave it out" not in result["error"]["detail"]
