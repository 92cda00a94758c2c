"""A deploy takes away the template version or the category of messages that are waiting."""

import shutil

import pytest

from bellpull.paths import CONFIG_FILE
from tests.support.plain import note, outcomes, person, plain, texts


@pytest.mark.parametrize(("older", "sent"), [("{{ text }}", ["hi"]), ("{{ other }}", ["New: hi"])])
def test_a_message_moves_to_the_version_before_its_own_if_that_can_render_it(start, older, sent):
    bell = plain(start, "sms", template=f'[sms]\nbody = "{older}"')
    person(bell)
    newer = bell.folder / "templates/note/v2"
    newer.mkdir()
    (newer / "en.toml").write_text('[sms]\nbody = "New: {{ text }}"')
    bell.service.reload()
    held = note(bell, send_at="2027-01-04T13:00:00Z")
    shutil.rmtree(newer)
    bell.service.reload()
    bell.advance(2 * 3600)
    assert (texts(bell), outcomes(bell, held)) == (sent, {"sms": "delivered"})
    asked = bell.post("/v1/notifications", {"user_id": 1, "category": "note", "template": "note_v2"})
    assert asked.json["code"] == "unknown_template"


def test_resuming_a_removed_category_ends_what_waited_and_says_that_it_worked(start):
    bell = plain(start)
    person(bell)
    bell.post("/v1/categories/note/pause")
    held = note(bell)
    bell.advance(60)
    config = bell.folder / CONFIG_FILE
    config.write_text(config.read_text().partition("[categories.note]")[0])
    bell.service.reload()
    reply = bell.post("/v1/categories/note/resume")
    assert (reply.status, reply.json.get("paused")) == (200, False)
    bell.advance(60)
    assert outcomes(bell, held) == {"push": "failed/category_removed"}
