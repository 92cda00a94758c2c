"""Phone numbers that are written without a country code."""

import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.domain.errors import ProjectError
from bellpull.domain.people.addresses import complete_phone, is_national, parse_written_phone
from bellpull.project import load_project
from tests.support.front import fronting
from tests.support.plain import note, plain

US, GERMAN = "+12025550123", "+4915112345678"


@pytest.fixture
def bell(start):
    return plain(start, "sms", top='default_country = "us"')


def test_each_countrys_example_numbers_are_read_as_that_country_writes_them():
    for country in sorted(phonenumbers.SUPPORTED_REGIONS)[::3]:
        number = phonenumbers.example_number_for_type(country, phonenumbers.PhoneNumberType.FIXED_LINE)
        written = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
        e164 = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        assert complete_phone(parse_written_phone(written), country) == e164


@settings(max_examples=200)
@given(
    st.text("0123456789 ()+-.٣x", max_size=16) | st.from_regex(r"0?[1-9][0-9]{8,10}", fullmatch=True),
    st.sampled_from(["GB", "DE", "US", "IT", "AQ"]),
)
def test_a_national_number_is_valid_in_its_country_or_refused(written, country):
    try:
        parsed = parse_written_phone(written)
        number = complete_phone(parsed, country) if is_national(parsed) else None
    except ValueError:
        return
    assert number is None or phonenumbers.is_valid_number_for_region(phonenumbers.parse(number), country)


def test_digits_that_may_be_a_foreign_number_without_its_plus_are_refused():
    with pytest.raises(ValueError, match="in DE or elsewhere"):
        complete_phone("33612345678", "DE")
    assert complete_phone("033612345678", "DE") == "+4933612345678"


def test_default_country_must_be_an_iso_code(tmp_path):
    (tmp_path / "bellpull.toml").write_text('default_country = "UK"')
    with pytest.raises(ProjectError, match="default_country: must be a two-letter ISO"):
        load_project(tmp_path)


def test_without_default_country_even_a_user_with_a_country_needs_the_code(start):
    bell = plain(start, "sms")
    refused = bell.put("/v1/users/1", {"phone": "(202) 555-0123", "country": "US"})
    assert refused.status == 422 and "phone: must be a phone number with its country code" in refused.text
    assert bell.put("/v1/suppressions/2025550123").status == 422


def test_a_users_country_overrides_the_default_whether_it_is_given_or_stored(bell):
    assert bell.put("/v1/users/1", {"phone": "(202) 555-0123"}).json["phone"] == US
    assert "not a valid number in US" in bell.put("/v1/users/1", {"phone": "0151 12345678"}).json["detail"]
    assert bell.put("/v1/users/1", {"phone": GERMAN, "country": "de"}).json["country"] == "DE"
    assert bell.patch("/v1/users/1", {"phone": "0151 12345679"}).json["phone"] == "+4915112345679"
    note(bell, user={"phone": "0151 12345678"})
    bell.settle()
    assert [each["to"] for each in bell.outbox()] == [GERMAN]
    assert bell.put("/v1/users/1", {"phone": "202 555 0123"}).json["phone"] == US  # PUT clears the country


def test_sends_suppressions_search_and_why_all_read_national_numbers(bell):
    bell.user(1, phone=US)
    for to in ({"phone": "202.555.0123"}, {"phone": "0151 12345678", "country": "DE"}):
        bell.send(to=to, category="note", data={"text": "hi"})
        bell.settle()
    assert [each["to"] for each in bell.outbox()] == [US, GERMAN]
    assert "country" not in str(bell.scan("notifications"))  # release 0.1.0 could not read it
    refused = bell.post("/v1/notifications", {"to": {"phone": "555 0123"}, "category": "note"})
    assert refused.json["detail"].startswith("to.phone: is not a valid number in US")

    assert [each["user_id"] for each in bell.get("/v1/users?phone=202-555-0123").json["items"]] == ["1"]
    assert (
        bell.post("/v1/suppressions/batch", {"suppressions": ["2025550123"]}).json["items"][0]["address"]
        == US
    )
    assert bell.get("/v1/suppressions/202-555-0123").json["address"] == US
    with fronting(bell) as front:
        why = front.json("why", "2025550123")
    assert len(why["users"]) == 2 and why["suppressions"][0]["address"] == US
    bell.delete("/v1/suppressions/2025550123")
    assert bell.get(f"/v1/suppressions/{US}").status == 404


def test_an_imports_country_column_stays_an_attribute_and_sets_the_field_if_it_is_a_code(bell, tmp_path):
    file = tmp_path / "users.csv"
    file.write_text("id,Mobile,Country\n1,0151 12345678,de\n2,2025550123,United States\n3,4915112345678,\n")
    with fronting(bell) as front:
        output = front.run("users", "import", file).output
    users = [bell.get(f"/v1/users/{number}").json for number in (1, 2)]
    assert [(each["phone"], each["country"], each["attributes"]) for each in users] == [
        (GERMAN, "DE", {"country": "de"}),
        (US, None, {"country": "United States"}),
    ]
    assert "not a valid number in US" in output and bell.get("/v1/users/3").status == 404


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "id,phone\n1,4915112345678"), ("a.jsonl", '{"id": 1, "phone": 4915112345678}')],
)
def test_without_default_country_an_import_blames_the_spreadsheet_for_bare_digits(
    start, tmp_path, name, text
):
    (tmp_path / name).write_text(text)
    with fronting(plain(start)) as front:
        output = " ".join(front.run("users", "import", tmp_path / name).output.split())
    assert '"4915112345678" has no + and country code; a spreadsheet drops a + and leading zeros' in output
