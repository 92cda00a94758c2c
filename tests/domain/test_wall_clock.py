from datetime import UTC, datetime, timedelta
from importlib.resources import files
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull.domain.timing.spans import DAY, YEAR, parse_span
from bellpull.domain.timing.wall_clock import QuietHours, after_quiet_hours, instant_of, window_close
from bellpull.domain.timing.zones import zone

ZONES = files("tzdata").joinpath("zones").read_text().split()
FIRST = int(datetime(2026, 1, 1, tzinfo=UTC).timestamp())
quick = settings(max_examples=300)
instants = st.integers(FIRST, FIRST + 2 * YEAR)
walls = st.integers(0, 1439).map(lambda minute: f"{minute // 60:02d}:{minute % 60:02d}")


def wall(instant, tz):
    return datetime.fromtimestamp(instant, tz).strftime("%H:%M")


def inside(quiet, time):
    return quiet.start <= time < quiet.end if quiet.start < quiet.end else not quiet.end <= time < quiet.start


def check_release(quiet, tz, now, step):
    """Against the slow way: look at the wall clock until it is outside the window."""
    release = after_quiet_hours(quiet, tz, now)
    assert release >= now and not inside(quiet, wall(release, tz))
    if release > now:
        assert all(inside(quiet, wall(each, tz)) for each in (*range(now, int(release), step), release - 1))


def test_in_every_zone_a_release_near_every_clock_change_is_the_first_instant_outside_the_window():
    random, changes = Random(1), 0
    for tz in map(zone, ZONES):
        days = range(FIRST, FIRST + 2 * YEAR, DAY)
        offsets = [datetime.fromtimestamp(day, tz).utcoffset() for day in days]
        eves = [
            day for day, today, tomorrow in zip(days, offsets, offsets[1:], strict=False) if today != tomorrow
        ]
        changes += len(eves)
        for eve in (*eves, random.choice(days)):
            for end in ("00:00", "00:30", "01:30", "02:00", "02:15", "03:00", "08:00", "23:30"):
                start = random.choice(["22:00", "23:45", "01:00", "02:30"])
                check_release(QuietHours(start, end), tz, eve + random.randrange(-6, 24) * 3600, step=1800)
    assert changes > 500


@quick
@given(st.sampled_from(ZONES), walls, walls, instants)
def test_a_release_is_never_inside_the_window_nor_later_than_its_end(name, start, end, now):
    if start != end:
        check_release(QuietHours(start, end), zone(name), now, step=600)


@quick
@given(st.sampled_from(ZONES), walls, instants)
def test_windows_close_on_the_local_hour_and_once_a_day(name, time, now):
    tz = zone(name)
    hourly, daily = window_close("hourly", None, tz, now), window_close("daily", time, tz, now)
    assert 0 < hourly - now <= 3600 and wall(hourly - 1, tz).endswith(":59")
    assert 0 < daily - now <= DAY + 7200
    assert window_close("daily", time, tz, daily) - daily >= DAY - 7200
    assert (
        wall(daily, tz) == time
        or datetime.fromtimestamp(daily - 1, tz).utcoffset() != datetime.fromtimestamp(daily, tz).utcoffset()
    )


@quick
@given(st.sampled_from(ZONES), walls, instants)
def test_a_weekly_window_closes_with_the_first_daily_one_that_is_mondays(name, time, now):
    tz = zone(name)
    daily = window_close("daily", time, tz, now)
    while datetime.fromtimestamp(daily, tz).weekday() != 0:
        daily = window_close("daily", time, tz, daily)
    assert window_close("weekly", time, tz, now) == daily
    assert abs(window_close("weekly", time, tz, daily) - daily - 7 * DAY) <= 7200


def test_a_skipped_time_is_the_first_instant_after_it_and_a_doubled_one_comes_first():
    berlin = zone("Europe/Berlin")
    spring, autumn = datetime(2027, 3, 28, tzinfo=UTC), datetime(2027, 10, 31, tzinfo=UTC)
    for day, expected in ((spring, timedelta(hours=1)), (autumn, timedelta(minutes=30))):
        assert instant_of(day.replace(hour=2, minute=30, tzinfo=None), berlin) == (day + expected).timestamp()


@quick
@given(st.text("0123456789smhdw .-٣", max_size=12) | st.integers() | st.none() | st.floats())
def test_a_span_is_understood_or_refused_with_an_example(written):
    try:
        assert 0 < parse_span(written) <= YEAR
    except ValueError as error:
        assert '"10m"' in str(error)
