"""Which events a digest holds, and when its window closes."""

import pytest

from bellpull.domain.timing.spans import DAY, HOUR
from tests.support.plain import TEMPLATE, at, note, outcomes, person, plain, texts, times

HOURLY = "digest = 'hourly'"
ONE_AN_HOUR = "cap = { limit = 1, per = '1h', over = 'digest' }"


def send_all(bell, bodies):
    for first in range(0, len(bodies), 100):
        batch = [{"user_id": 1, "category": "note", **each} for each in bodies[first : first + 100]]
        assert bell.post("/v1/notifications/batch", {"notifications": batch}).status < 300


def test_events_with_one_collapse_key_count_once(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    older, *_ = (note(bell, text, collapse_key="sam") for text in "abc")
    bell.advance(HOUR)
    assert (texts(bell), outcomes(bell, older)) == (["c"], {"push": "suppressed/superseded"})


def test_a_collapse_key_holds_across_pages_and_past_the_items_shown(start):
    bell = plain(start, rules=HOURLY)
    person(bell)
    send_all(bell, [{"data": {"text": n}, "collapse_key": "k"} for n in range(502)])
    note(bell, "z")
    bell.advance(HOUR)
    assert texts(bell) == ["2: 501,z"]


@pytest.mark.parametrize(
    ("change", "when"),
    [
        ({"digest_time": "15:00"}, "2027-01-04T15:00Z"),
        ({"digest_time": "11:00"}, "2027-01-05T11:00Z"),
        ({"time_zone": "Asia/Tokyo"}, "2027-01-05T00:00Z"),
        ({"time_zone": "America/New_York"}, "2027-01-04T14:00Z"),
        ({"categories": {"note": {"push": {"digest": "hourly"}}}}, "2027-01-04T13:00Z"),
        ({"categories": {"note": {"push": {"digest": "2d"}}}}, "2027-01-06T12:00Z"),
    ],
)
@pytest.mark.parametrize("another", [False, True])
def test_an_open_digest_moves_to_the_persons_new_time(start, change, when, another):
    bell = plain(start, rules="digest = 'daily'")
    person(bell)
    note(bell, "a"), note(bell, "b")
    bell.advance(600)
    bell.patch("/v1/users/1/preferences", change)
    bell.advance(5)
    if another:
        note(bell, "c")
    bell.advance(3 * DAY)
    assert (texts(bell), times(bell)) == (["3: a,b,c" if another else "2: a,b"], at(when))


def test_switching_a_digest_off_sends_what_it_holds(start):
    bell = plain(start, rules="digest = 'daily'")
    person(bell)
    note(bell, "a"), note(bell, "b")
    bell.advance(600)
    bell.patch("/v1/users/1/preferences", {"categories": {"note": {"push": {"digest": "none"}}}})
    bell.advance(5)
    assert texts(bell) == ["2: a,b"]


def test_a_fallback_follows_a_digest_that_moved_earlier(start):
    bell = plain(start, rules="digest = 'daily'\nfallback = [{ channel = 'sms', after = '10m' }]")
    person(bell)
    note(bell, "a"), note(bell, "b")
    bell.advance(600)
    bell.patch("/v1/users/1/preferences", {"digest_time": "15:00"})
    bell.advance(DAY)
    assert times(bell, "sms") == at("2027-01-04T15:10:10Z")


@pytest.mark.parametrize("rules", [ONE_AN_HOUR, f"{HOURLY}\n{ONE_AN_HOUR}"])
def test_digest_keys_over_a_cap_merge_at_a_cost_that_grows_linearly(start, rules):
    calls = {}
    for keys in (10, 100):
        bell = plain(start, rules=rules)
        person(bell)
        send_all(bell, [{"data": {"text": "x"}, "digest_key": str(n)} for n in range(keys)])
        bell.advance(2 * HOUR + 5)
        first, rest = bell.outbox()
        assert first["body"] == "x" and str(keys - 1) in rest["title"] + rest["body"]
        calls[keys] = len(bell.aws_calls)
    assert calls[100] <= 10 * calls[10]


def test_each_event_is_told_in_its_own_templates_words(start):
    config = f"""
[push]
providers = [{{ type = "sns" }}]
[categories.note]
kind = "social"
channels = ["push"]
{HOURLY}
"""
    other = '[push]\ntitle = "Cancelled"\nbody = "Order {{ order }} is off"'
    bell = start(config, {"note/v1/en.toml": TEMPLATE, "cancelled/v1/en.toml": other})
    person(bell)
    bell.send(user_id=1, category="note", template="cancelled", data={"order": 17})
    note(bell, "on its way")
    bell.advance(HOUR)
    (text,) = texts(bell)
    assert "Order 17 is off" in text and "on its way" in text
