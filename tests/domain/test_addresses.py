from email import message_from_string, policy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.domain.people.addresses import (
    country_of,
    parse_address,
    parse_email,
    parse_mailbox,
    parse_phone,
    parse_push_token,
)

quick = settings(max_examples=120)


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ("a@bücher.example", "a@xn--bcher-kva.example"),
        ("A@XN--BCHER-KVA.example", "a@xn--bcher-kva.example"),
        ("a@straße.example", "a@xn--strae-oqa.example"),
        ("\u00a0Ada@Example.COM\u200b\n", "ada@example.com"),
        ("\ufeffo'neil+news@shop.test", "o'neil+news@shop.test"),
        ("MAILTO:ada@example.com?subject=Hi", "ada@example.com"),
        ("Müller, Ada <ada@example.com>", "ada@example.com"),
        ('"Ada <3" <ada@example.com>', "ada@example.com"),
        ("ada@example.com <mailto:ada@example.com>", "ada@example.com"),
        ("ａｄａ＠ｅｘａｍｐｌｅ．ｃｏｍ", "ada@example.com"),
    ],
)
def test_an_email_address_has_one_spelling(written, address):
    assert parse_email(written) == parse_address(written) == address


@pytest.mark.parametrize(
    "written",
    [
        "",
        "zoe",
        "zoe@localhost",
        "zoe@shop",
        "zoe@127.0.0.1",
        "zoë@example.com",
        "z oe@example.com",
        "zoe@example.com, bo@example.com",
        "zoe@example.com, Bo <bo@example.com>",
        "zoe@example.com\nBcc: bo@example.com",
        "zoe" * 100 + "@example.com",
    ],
)
def test_a_bad_email_address_is_refused_without_being_quoted(written):
    with pytest.raises(ValueError, match=r"ada@example\.com") as refusal:
        parse_email(written)
    assert "zo" not in str(refusal.value)


@pytest.mark.parametrize(
    ("written", "number"),
    [
        ("+1\u00a0202\u00a0555\u202f0100", "+12025550100"),
        ("+1\u2011202\u2013555\u22120100", "+12025550100"),
        ("\u202a+1 (555) 555-0123\u202c", "+15555550123"),
        ("＋４４ ７７００ー９００１２３", "+447700900123"),
        ("+٤٤ ٧٧٠٠ ٩٠٠١٢٣", "+447700900123"),
        ("0044 (0)7700 900123", "+447700900123"),
        ("(+49) 0151/23456789", "+4915123456789"),
        ("+39 (0)2 1234 5678", "+390212345678"),
        ("+39 (0)312 345 6789", "+393123456789"),
        ("'+1.202.555.0100", "+12025550100"),
        ("tel:+12025550100", "+12025550100"),
    ],
)
def test_a_phone_number_has_one_spelling(written, number):
    assert parse_phone(written) == parse_address(written) == number


@pytest.mark.parametrize(
    "written",
    [
        "",
        "4155550199",
        "14155550199",
        "07700 900199",
        "1.41556E+10",
        "+1 555 0199",
        "+1 415 555 0199 x2",
        "+1 415 555 0199²",
        "+1 800 FLOWERS",
        "+999 415 555 0199",
        "+1 415 555 0199 / +1 415 555 0198",
    ],
)
def test_a_phone_number_is_never_guessed(written):
    with pytest.raises(ValueError, match=r"\+1 202 555 0123") as refusal:
        parse_phone(written)
    assert "199" not in str(refusal.value)


@pytest.mark.parametrize(
    ("number", "country"),
    [
        ("+12025550100", "US"),
        ("+15555550123", "US"),
        ("+18765550123", "JM"),
        ("+18760000000", "JM"),
        ("+14165550123", "CA"),
        ("+14160000000", "CA"),
        ("+12875550123", None),  # an area code that any of these countries may yet be given
        ("+447700900123", "GB"),
        ("+447781123456", "GG"),
        ("+77010000000", "KZ"),
        ("+4915123456789", "DE"),
        ("+881612345678", None),
    ],
)
def test_countries_that_share_a_code_are_told_apart(number, country):
    assert country_of(number) == country


def test_an_apns_token_has_one_spelling_and_other_tokens_stay():
    assert parse_push_token("apns", " <740F4707 BEBCF74F>\n") == "740f4707bebcf74f"
    for platform in ("apns", "fcm"):
        for token in ("dead-1", "tok_A", "cXy:APA91b-Z"):
            assert parse_push_token(platform, token) == token
        for token in ("", " ", "two words", "ü", "a" * 5000):
            with pytest.raises(ValueError, match="token"):
                parse_push_token(platform, token)
    assert parse_push_token("fcm", "ABCDEF01") == "ABCDEF01"


@pytest.mark.parametrize(
    ("written", "name", "address"),
    [
        ("Acme, Inc <a@b.c>", "Acme, Inc", "a@b.c"),
        ('"Acme, Inc" <a@b.c>', "Acme, Inc", "a@b.c"),
        ('The "Acme" Shop <a@b.c>', 'The "Acme" Shop', "a@b.c"),
        ("Team @ Acme <No-Reply@Example.com>", "Team @ Acme", "No-Reply@example.com"),
        ("Müller, Acme & Co <x@bücher.example>", "Müller, Acme & Co", "x@xn--bcher-kva.example"),
        ("a@example.com", "", "a@example.com"),
    ],
)
def test_a_sender_is_one_ascii_mailbox(written, name, address):
    header = parse_mailbox(written)
    (mailbox,) = message_from_string(f"From: {header}\n\n", policy=policy.default)["From"].addresses
    assert header.isascii()
    assert (mailbox.display_name, mailbox.addr_spec) == (name, address)


@pytest.mark.parametrize("written", ["Acme", "Acme <>", "A\r\nBcc: x <a@b.c>", "A <a@b.c>, B <b@b.c>"])
def test_anything_else_is_no_sender(written):
    with pytest.raises(ValueError, match="one sender"):
        parse_mailbox(written)


@quick
@given(
    st.text(max_size=30)
    | st.from_regex(r"(\+|00)[0-9() \-]{6,16}", fullmatch=True)
    | st.builds("{}@{}.example".format, st.text("aB.+'ü ", max_size=4), st.text(max_size=4))
)
def test_any_text_is_refused_or_given_a_spelling_that_stays(written):
    try:
        address = parse_address(written)
    except ValueError as error:
        assert "such as" in str(error)
    else:
        assert address.isascii()
        assert parse_address(address) == address
        if "@" not in address:
            assert len(country_of(address) or "--") == 2
