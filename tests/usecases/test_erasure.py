import json
import secrets
import zlib
from contextlib import suppress

from bellpull import topology
from bellpull.domain.timing.spans import DAY
from tests.support.plain import NIGHT, crowd, inbox, note, outcomes, person, plain, texts

PRIVATE = (
    "Zelda Quill",
    "u1@example.com",
    "2025560001",
    "token-1",
    "U00000001",
    "inline@example.com",
    "privately",
)


def readable(value):
    """Returns the stored value as text, with compressed parts unpacked."""
    if isinstance(value, bytes):
        with suppress(zlib.error):
            return zlib.decompress(value).decode()
        return "<packed text>"
    if isinstance(value, dict | list):
        return " ".join(map(readable, value.values() if isinstance(value, dict) else value))
    return str(value)


def busy_person(start):
    """Has something in every place that we keep things, and messages at every stage."""
    rules = "cap = { limit = 50, per = '1d' }\nfallback = [{ channel = 'sms', after = '1h' }]"
    bell = plain(start, "push email slack inbox", rules, at="2027-01-04T21:00Z")
    person(bell, 1, NIGHT | {"categories": {"note": {"push": {"digest": "daily"}}}}, name="Zelda Quill")
    bell.post("/v1/topics/club/subscribers", {"user_ids": [1]})
    note(bell, "privately " + secrets.token_hex(2000), collapse_key="k")
    note(bell, "privately", user={"email": "inline@example.com"})
    note(bell, "privately", send_at="2027-02-01T12:00:00Z")
    bell.settle()
    bell.post("/v1/users/1/inbox/read-all")
    bell.faults(channel="email", transient=1)
    note(bell, "privately")
    bell.advance(3700)
    note(bell, "privately")
    bell.settle()
    note(bell, "privately", user={"email": "inline@example.com"})
    return bell


def test_after_an_erasure_no_table_or_queue_holds_the_person_even_with_messages_in_flight(start):
    bell = busy_person(start)
    assert all(each in readable(bell.scan()) for each in PRIVATE)
    sent = len(bell.outbox())
    assert bell.delete("/v1/users/1").status < 300
    assert (bell.get("/v1/users/1/deliveries").json["items"], inbox(bell)) == ([], [])
    bell.faults()
    for wait in (0, 60 * DAY):
        bell.advance(wait)
        queued = [
            m.body
            for q in topology.queues(bell.wiring.project.shape)
            for m in bell.queue(q).messages.values()
        ]
        left = readable([bell.scan(), queued])
        assert [each for each in (*PRIVATE, "club", "<packed text>") if each in left] == []
        assert bell.scan(topology.DELIVERIES) == bell.scan(topology.INBOX) == []
    assert (len(bell.outbox()), bell.get("/v1/users/1").status) == (sent, 404)


def test_a_person_created_again_gets_nothing_old_and_keeps_what_is_new(start):
    bell = plain(start, "push inbox")
    crowd(bell, 1)
    note(bell, "old", send_at="2027-01-05T12:00:00Z")
    note(bell, "old broadcast", everyone=True, send_at="2027-01-05T12:00:00Z")
    bell.settle()
    bell.delete("/v1/users/1")
    person(bell)
    new = note(bell, "new")
    bell.advance(3 * DAY)
    assert (texts(bell), [item["body"] for item in inbox(bell)]) == (["new"], ["new"])
    assert outcomes(bell, new) == {"push": "sent", "inbox": "sent"}


def test_an_export_has_everything_across_its_pages(start):
    bell = busy_person(start)
    sent = {note(bell, str(number)) for number in range(8)}
    bell.settle()
    pages = list(bell.pages("/v1/users/1/export"))
    assert len(pages) > 1
    assert all(each in json.dumps(pages) for each in (*PRIVATE, "club"))
    deliveries = [(each["notification_id"], each["channel"]) for page in pages for each in page["deliveries"]]
    assert len(deliveries) == len(set(deliveries)) == len(bell.scan(topology.DELIVERIES))
    assert sent <= {each["notification_id"] for page in pages for each in page["inbox"]}


def test_what_was_sent_to_several_goes_with_the_last_of_them_and_so_does_a_note(start):
    bell = plain(start, "inbox")
    crowd(bell, 3)
    note(bell, "privately", user_ids=[1, 2, 3], actor=3)
    bell.put("/v1/suppressions/u2@example.com", {"reason": "privately asked"})
    for user, left in ((1, True), (2, False)):
        bell.settle()
        bell.delete(f"/v1/users/{user}")
        bell.settle()
        assert ("privately" in readable(bell.scan())) == left
    assert bell.get("/v1/suppressions/u2@example.com").json["reason"] == "blocked"
