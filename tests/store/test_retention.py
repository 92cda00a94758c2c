"""Nothing expires before what points to it, and a caller's data is not kept past its time."""

import random

from bellpull.domain.timing.spans import DAY
from tests.pipeline.retention import expiries
from tests.support.plain import crowd, note, person, plain


def test_the_large_text_of_a_scheduled_email_expires_with_its_row(start):
    bell = plain(start, "email", template='[email]\nsubject = "Hi"\nhtml = "<p>{{ text }}</p>"')
    person(bell)
    note(bell, random.Random(1).randbytes(1000).hex(), send_at="2027-08-01T00:00:00Z")
    bell.settle()
    (row,), (text,) = expiries(bell, "deliveries"), expiries(bell, "state", "text#")
    assert row <= text < row + DAY


def test_a_broadcasts_data_expires_with_its_rows(start):
    bell = plain(start)
    crowd(bell, 2)
    note(bell, topic="all")
    bell.advance(60)
    (dictionary,) = expiries(bell, "state", "wording#")
    assert max(expiries(bell, "deliveries")) <= dictionary < bell.now + 91 * DAY


def test_a_broadcast_that_is_widened_late_outlives_the_messages_that_this_starts(start):
    bell = plain(start)
    sent = note(bell, topic="all", rollout_percent=10)
    bell.advance(89 * DAY)
    assert bell.post(f"/v1/notifications/{sent}/rollout", {"percent": 100}).status == 200
    assert expiries(bell, "notifications")[0] > bell.now + 31 * DAY
