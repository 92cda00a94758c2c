import gsm0338
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.channels.push.payload import apns_payload, fcm_message, fit
from bellpull.channels.sms.segments import GSM_ALPHABET, measured
from bellpull.channels.text import encode, truncate
from bellpull.domain.errors import Unrenderable

quick = settings(max_examples=100)
ID = "ntf_" + "0" * 26


def payload_bytes(content):
    wrapped = {"fcmV1Message": {"message": fcm_message(content, ID, '"' * 64, 10**9, 2 * 10**9)}}
    return max(len(encode(each).encode()) for each in (wrapped, apns_payload(content, ID)))


def runs(alphabet, longest):
    run = st.builds(lambda char, times: char * times, alphabet, st.integers(0, longest))
    return st.lists(run, max_size=4).map("".join)


@pytest.mark.parametrize(
    ("body", "encoding", "segments"),
    [
        ("a" * 160, "GSM-7", 1),
        ("a" * 158 + "€", "GSM-7", 1),
        ("a" * 159 + "€", "GSM-7", 2),
        ("a" * 306, "GSM-7", 2),
        ("a" * 152 + "€" + "a" * 152, "GSM-7", 3),
        ("a" * 1530, "GSM-7", 10),
        ("’" + "a" * 69, "UCS-2", 1),
        ("😀" * 35, "UCS-2", 1),
        ("😀" * 36, "UCS-2", 2),
        ("😀" * 67, "UCS-2", 3),
    ],
    ids=lambda value: str(value)[-5:],
)
def test_an_sms_is_counted_as_carriers_bill_it(body, encoding, segments):
    assert measured(body) == {"body": body, "encoding": encoding, "segments": segments}


@pytest.mark.parametrize("body", ["a" * 1531, "€" * 766, "あ" * 631], ids=len)
def test_an_sms_longer_than_aws_takes_is_refused(body):
    with pytest.raises(Unrenderable) as refusal:
        measured(body)
    assert refusal.value.reason == "too_large"


def test_the_gsm_alphabet_is_that_of_another_implementation():
    codec = gsm0338.Codec()
    theirs = {char for char in map(chr, range(0x2100)) if codec.encode(char, "ignore")[0]}
    assert theirs - {"\x1b"} == GSM_ALPHABET


@quick
@given(runs(st.sampled_from("a€[あ😀"), 75))
def test_segments_hold_the_text_and_none_is_spare(body):
    content = measured(body)
    if content["encoding"] == "GSM-7":
        units, single, each = len(body.encode("gsm03.38")), 160, 153
    else:
        units, single, each = len(body.encode("utf-16-be")) // 2, 70, 67
    if units <= single:
        assert content["segments"] == 1
    else:
        assert (content["segments"] - 1) * (each - 1) < units <= content["segments"] * each


def test_a_long_push_body_is_cut_on_a_character():
    content = fit({"title": "Hi", "body": "あ" * 1400, "url": "https://example.com/1"})
    assert content["body"].rstrip("あ") == content["body"] and set(content["body"][:-1]) == {"あ"}
    assert (content["title"], content["body"][-1], content["url"]) == ("Hi", "…", "https://example.com/1")
    assert 4050 < payload_bytes(content) <= 4096


@pytest.mark.parametrize(
    "character", ["👨‍👩‍👧‍👦", "🇩🇪", "👍🏽", "e\u0301", "1\ufe0f\u20e3", "\u1112\u1161\u11ab"]
)
def test_a_character_of_several_code_points_is_never_split(character):
    for room in range(3, 80):
        kept = truncate(character * 100, room).removesuffix("…")
        assert kept == character * ((room - 3) // len(character.encode()))


def test_a_url_that_leaves_no_room_is_dropped_and_the_words_kept():
    content = fit({"title": "Hi", "body": "There", "url": "https://example.com/" + "a" * 4000})
    assert content == {"title": "Hi", "body": "There"}


awkward = runs(st.sampled_from('a"\\\n\x01éあ😀\u0301\u200d🇩'), 1500)


@quick
@given(awkward, awkward, runs(st.sampled_from('a"é'), 1200))
def test_any_push_fits_and_keeps_the_start_of_its_words(title, body, url):
    content = fit({"title": title, "body": body, "url": url})
    assert payload_bytes(content) <= 4096
    assert title.startswith(content["title"].removesuffix("…"))
    assert body.startswith(content["body"].removesuffix("…"))
    assert content.get("url", url) == url
    assert fit(content) == content


def test_payloads_carry_the_notification_id_and_what_replaces_a_banner():
    content = {"title": "T", "body": "B", "url": "shop://1"}
    assert apns_payload(content, ID) == {
        "aps": {"alert": {"title": "T", "body": "B"}, "sound": "default"},
        "notification_id": ID,
        "url": "shop://1",
    }
    assert fcm_message(content, ID, "order-1", 90 * 86400) == {
        "notification": {"title": "T", "body": "B"},
        "data": {"notification_id": ID, "url": "shop://1"},
        "android": {
            "priority": "high",
            "ttl": "2419200s",
            "collapse_key": "order-1",
            "notification": {"tag": "order-1"},
        },
        "apns": {"headers": {"apns-collapse-id": "order-1"}},
    }
