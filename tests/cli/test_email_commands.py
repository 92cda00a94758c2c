"""Attachments, copies and SMTP through the client and the command line."""

import hashlib

import pytest
import urllib3
from typer.testing import CliRunner

from bellpull.cli.main import app
from bellpull_client import Client, attachment
from tests.support.dev_command import running_dev
from tests.support.front import fronting
from tests.support.mail import mailing, parsed
from tests.support.smtp_server import mail_server


def test_send_attaches_and_copies_and_why_says_what_was_left_out(start, tmp_path):
    bell = mailing(start, top='allow_recipients = ["*@example.com"]')
    (tmp_path / "März.pdf").write_bytes(b"%PDF")
    send = ("send", "note", "--user", 1, "--data", '{"text": "hi"}', "--attach", tmp_path / "März.pdf")
    with fronting(bell) as front:
        front.json(*send, "--cc", "a@example.com", "--bcc", "b@example.org", "--reply-to", "r@example.com")
        bell.settle()
        said = front.run("why", 1).stdout
    assert "Attached: März.pdf (4 bytes). Cc: a@example.com. The copy to b@example.org was left out" in said
    assert bell.outbox()[0]["reply_to"] == "r@example.com"


def test_the_client_uploads_what_does_not_fit_and_dev_hands_it_to_a_catcher(tmp_path):
    large = hashlib.shake_128(b"").digest(1_100_000)
    (tmp_path / "bellpull.toml").write_text('[categories.note]\nkind = "transactional"\nchannels = ["email"]')
    (tmp_path / "templates/note/v1").mkdir(parents=True)
    (tmp_path / "templates/note/v1/en.toml").write_text('[email]\nsubject = "Hi"\ntext = "Hi"')
    with mail_server() as server, running_dev(tmp_path, "--smtp", f"127.0.0.1:{server.port}") as dev:
        files = [attachment(large, "large.bin"), attachment(b"small", "small.bin")]
        with Client(dev["url"], "bellpull-dev") as client:
            to = {"email": "a@example.com"}
            send = {"to": to, "tenant": "acme", "category": "note", "idempotency_key": "k"}
            first, again = (client.send(**send, email={"attachments": files}) for _ in range(2))
        urllib3.request("POST", f"{dev['url']}/_dev/settle")
    assert (first, len(server.mails)) == (again, 1)
    mail = parsed(server.mails[0].content)
    assert [each.get_content() for each in mail.iter_attachments()] == [large, b"small"]


@pytest.mark.parametrize("address", ["smtp.example.com:25", "1025", "127.0.0.1:x"])
def test_dev_takes_only_a_catcher_on_this_machine(address):
    result = CliRunner().invoke(app, ["dev", "--port", "0", "--smtp", address])
    assert (result.exit_code, "on this machine" in result.output) == (2, True)
