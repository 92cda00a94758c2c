"""A broadcast whose job is dead-lettered says so, until the job is sent again."""

import pytest

from tests.support.failing_jobs import redrive, refuse
from tests.support.front import fronting
from tests.support.plain import crowd, note, plain, report, texts


@pytest.mark.parametrize(
    ("written", "step", "queue"),
    [
        ("page#", "read_audience", "fan-out"),
        ("parcel#", "read_audience", "fan-out"),
        ("'broadcasts'", "route", "due"),
    ],
)
def test_a_broadcast_that_cannot_start_is_stalled_until_its_job_is_sent_again(start, written, step, queue):
    bell = plain(start, allow_errors=True)
    crowd(bell, 3)
    mend = refuse(bell, written)
    sent = note(bell, topic="all")
    bell.advance(600)
    stalled = report(bell, sent)
    assert (stalled["status"], stalled["stalled"]["step"]) == ("stalled", step)
    assert f"bellpull dlq redrive {queue}" in stalled["stalled"]["detail"]
    mend()
    redrive(bell)
    assert report(bell, sent)["status"] == "done"
    assert "stalled" not in report(bell, sent)
    assert len(texts(bell)) == 3


def test_a_cancel_that_cannot_finish_is_stalled_until_its_job_is_sent_again(start):
    bell = plain(start, allow_errors=True)
    crowd(bell, 3)
    bell.post("/v1/categories/note/pause")
    sent = note(bell, topic="all")
    bell.advance(60)
    mend = refuse(bell, '"chunk"')
    bell.post(f"/v1/notifications/{sent}/cancel")
    bell.advance(600)
    assert report(bell, sent)["stalled"]["step"] == "cancel"
    mend()
    redrive(bell)
    assert (report(bell, sent)["status"], report(bell, sent)["counts"]) == ("cancelled", {"suppressed": 3})


def test_cancelling_a_stalled_broadcast_ends_it(start):
    bell = plain(start, allow_errors=True)
    crowd(bell, 3)
    refuse(bell, "page#")
    sent = note(bell, topic="all")
    bell.advance(600)
    assert bell.post(f"/v1/notifications/{sent}/cancel").json["status"] == "cancelled"


def test_the_command_line_and_the_console_say_why_it_stalled_and_what_to_do(start):
    bell = plain(start, allow_errors=True)
    crowd(bell, 1)
    refuse(bell, "page#")
    sent = note(bell, topic="all")
    bell.advance(600)
    with fronting(bell) as front:
        printed = front.run("status", sent).output
    for shown in (printed, bell.get("/console/broadcasts", key=None).text):
        words = " ".join(shown.split())
        assert "Stalled since" in words
        assert "audience could not be read" in words and "bellpull dlq redrive fan-out" in words
