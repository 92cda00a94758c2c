"""Weekly digests, which close on Monday."""

from bellpull.domain.timing.spans import DAY
from tests.support.plain import at, note, person, plain, texts, times


def test_a_week_with_a_clock_change_closes_on_monday_at_their_time_with_every_item(start):
    # The events wait longer than the three days that they live once they are free to go.
    bell = plain(start, "email", 'digest = "weekly"', at="2027-03-22T07:00:00Z")
    person(bell, 1, {"time_zone": "Europe/Berlin", "digest_time": "07:30"})
    note(bell, "monday")
    bell.advance(6 * DAY)
    note(bell, "sunday")
    bell.advance(DAY)
    assert texts(bell) == ["2: monday,sunday"]
    assert times(bell) == at("2027-03-29T07:30:00+02:00")


def test_an_open_digest_moves_to_monday_when_the_person_chooses_weekly(start):
    bell = plain(start, "email", 'digest = "daily"', at="2027-01-09T12:00:00Z")
    person(bell)
    note(bell)
    bell.advance(60)
    weekly = {"categories": {"note": {"email": {"digest": "Weekly"}}}}
    assert (
        bell.patch("/v1/users/1/preferences", weekly).json["categories"]["note"]["email"]["digest"]
        == "weekly"
    )
    bell.advance(2 * DAY)
    assert times(bell) == at("2027-01-11T09:00:00Z")
