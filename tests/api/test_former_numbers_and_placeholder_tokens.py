import re

import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.domain.deliveries.receipts import SuppressionEvent
from bellpull.domain.people.addresses import parse_phone
from bellpull.domain.people.renumbering import current_form, stored_forms
from bellpull.store import keys
from bellpull.store.dynamodb.documents import Documents
from bellpull.store.users.suppressions import SuppressedAddress
from bellpull.usecases.users import people

FORMER, CURRENT = "+551187654321", "+5511987654321"


@pytest.mark.parametrize(
    ("former", "current"),
    [
        ("+52 1 55 1234 5678", "+525512345678"),
        ("0052 (1) 55-1234-5678", "+525512345678"),
        ("+52 044 55 1234 5678", "+525512345678"),
        ("+55 11 8765-4321", CURRENT),
        ("+55 (0)11 8765-4321", CURRENT),
        ("+84 162 123 4567", "+84321234567"),
        ("+229 97 12 34 56", "+2290197123456"),
        ("+225 07 12 34 56", "+2250707123456"),
        ("+54 11 15 2345 6789", "+5491123456789"),
    ],
)
def test_a_number_in_its_former_form_is_the_current_number(former, current):
    assert parse_phone(former) == parse_phone(current) == current
    assert phonenumbers.is_valid_number(phonenumbers.parse(current))


@settings(max_examples=400)
@given(st.from_regex(r"\+(521?|55|841?|229|225)[0-9]{8,10}", fullmatch=True))
def test_no_valid_number_is_rewritten_and_each_form_leads_to_the_same_number(number):
    current = current_form(number)
    # The library takes any eight digits from a 7 as a Brazilian radio phone. Only 70 and 77 to 79 were those.
    is_valid = phonenumbers.is_valid_number(phonenumbers.parse(number))
    assert current == number or not is_valid or re.fullmatch(r"\+55\d\d7[1-6]\d{6}", number)
    assert {current_form(each) for each in stored_forms(number)} == {current}


def stored_by_the_first_release(bell):
    services = bell.wiring

    def edit(person):
        person.phone, person.phone_verified = FORMER, False

    people.write(services, "old", edit)
    entries = Documents(services.store.people._state, SuppressedAddress)
    entries.create(keys.suppression(FORMER), SuppressedAddress({"opted_out": bell.now - 9}, note="Ana"))
    return services.store.suppressions


def test_a_number_suppressed_in_its_former_form_is_suppressed_in_both(bell):
    suppressions = stored_by_the_first_release(bell)
    assert bell.get(f"/v1/suppressions/{CURRENT}").json["reason"] == "opted_out"
    found = suppressions.batch_get([FORMER, CURRENT, "+12025550123"]).fetch()
    assert {number: list(entry.blocks) for number, entry in found.items()} == {
        FORMER: ["opted_out"],
        CURRENT: ["opted_out"],
    }
    suppressions.drop_note(CURRENT)
    assert suppressions.get(FORMER).note is None
    bell.delete(f"/v1/suppressions/{CURRENT}")
    assert bell.get(f"/v1/suppressions/{FORMER}").status == 404


def test_start_lifts_a_stop_that_was_stored_under_the_former_form(bell):
    suppressions = stored_by_the_first_release(bell)
    assert suppressions.record_event(SuppressionEvent(CURRENT, "opted_out", bell.now, True))
    assert not suppressions.get(FORMER).blocks


def test_a_user_stored_with_the_former_form_is_found_and_stays_unverified(bell):
    stored_by_the_first_release(bell)
    for user_id in "abc":
        bell.user(user_id, phone=CURRENT)
    found = [each["user_id"] for each in bell.listed(f"/v1/users?phone=%2B{CURRENT[1:]}&limit=1")]
    assert sorted(found) == ["a", "b", "c", "old"]
    assert bell.put("/v1/users/old", {"phone": FORMER}).json["phone_verified"] is False


def test_what_an_app_sends_when_it_has_no_token_is_refused(bell):
    for token in ("null", "(null)", "<null>", "undefined", "<nil>", "None", "BLACKLISTED", '""', "0" * 64):
        for platform in ("apns", "fcm"):
            reply = bell.post("/v1/users/1/devices", {"platform": platform, "push_token": token})
            assert reply.status == 422 and "has no token" in reply.json["detail"], token


def test_a_send_that_repeats_an_unverified_former_number_does_not_verify_it(bell):
    stored_by_the_first_release(bell)
    assert not bell.wiring.store.people.get("old").overlaid({"phone": CURRENT}).phone_verified
