"""The SMTP provider, against aiosmtpd on loopback."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from ipaddress import ip_address

import pytest
from cryptography import x509

from bellpull.channels.email.config import SmtpConfig
from bellpull.channels.email.smtp_connections import SmtpConnections
from bellpull.channels.email.smtp_replies import result_of_refusal
from bellpull.channels.email.smtp_transport import SmtpMail
from bellpull.explanations import explain_envelope
from tests.channels.certificates import self_signed
from tests.support.mail import SES, SMTP, inline, mailing, parsed
from tests.support.plain import crowd, note, outcomes, times
from tests.support.provider_rig import StillClock
from tests.support.smtp_server import DROP, mail_server


@pytest.fixture
def server():
    with mail_server() as server:
        yield server


def sent(bell, *args, **body):
    notification_id = note(bell, *args, **body)
    bell.settle()
    return bell.deliveries(notification_id)[0]


def test_a_mail_arrives_whole_and_blind_copies_are_in_no_header(start, server):
    bell, text = mailing(start, email=server.provider()), ".\n.Grüße\n."
    email = {"cc": ["c@example.com"], "bcc": ["b@example.com"], "attachments": [inline(b"\r\n.\r\n\0")]}
    delivery = sent(bell, text, email=email)
    (envelope,) = server.mails
    mail = parsed(envelope.content)
    assert envelope.mail_from == "no-reply@example.com"
    assert envelope.rcpt_tos == ["u1@example.com", "c@example.com", "b@example.com"]
    assert (mail["Cc"], b"b@example.com" in envelope.content) == ("c@example.com", False)
    assert mail.get_body(("plain",)).get_content().split() == text.split()
    assert [each.get_content() for each in mail.iter_attachments()] == [b"\r\n.\r\n\0"]
    assert (delivery["status"], f"<{delivery['provider_id']}>") == ("sent", mail["Message-ID"])
    assert mail["Date"].datetime


def test_marketing_mail_has_its_unsubscribe_headers(start, server):
    bell = mailing(start, email=server.provider(), kind="marketing")
    sent(bell)
    mail = parsed(server.mails[0].content)
    assert mail["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert mail["List-Unsubscribe"].strip("<>") in mail.get_body(("plain",)).get_content()


@pytest.mark.parametrize("ending", [DROP, "421 4.4.2 Idle for too long"])
def test_a_connection_is_reused_and_one_that_has_ended_costs_no_attempt(start, server, ending):
    bell = mailing(start, email=server.provider())
    sent(bell), sent(bell)
    assert len(server.sessions) == 1
    server.replies["MAIL"] = [ending]
    delivery = sent(bell)
    assert (delivery["status"], delivery["attempts"], delivery["lost_replies"]) == ("sent", 1, 0)
    assert (len(server.sessions), len(server.mails)) == (2, 3)


def test_threads_never_share_a_connection_and_none_is_used_after_a_freeze(server):
    config, clock = SmtpConfig(type="smtp", host="127.0.0.1", port=server.port), StillClock()
    with closing(SmtpConnections(clock)) as connections, ThreadPoolExecutor(4) as threads:

        def deliver(number):
            mail = SmtpMail("a@example.com", f"{number}@example.com", (), "id", b"%d\r\n" % number)
            return connections.deliver(config, "", mail).outcome

        assert set(threads.map(deliver, range(40))) == {"sent"}
        assert all(each.rcpt_tos == [f"{int(each.content)}@example.com"] for each in server.mails)
        opened = len(server.sessions)
        clock.at += 600
        assert deliver(40) == "sent"
    assert opened <= 4 and len(server.sessions) == opened + 1


def test_a_drop_after_the_end_is_a_lost_reply_and_one_before_it_is_not(start, server):
    bell = mailing(start, email=f"{server.provider()}, {SES}")
    server.replies["DATA"] = [DROP]
    delivery = sent(bell)
    assert (delivery["status"], delivery["provider"], delivery["lost_replies"]) == ("sent", "smtp", 1)
    first, second = (parsed(each.content)["Message-ID"] for each in server.mails)
    assert first == second
    server.replies["u1@example.com"] = [DROP]
    delivery = sent(bell)
    assert (delivery["status"], delivery["provider"], delivery["lost_replies"]) == ("delivered", "ses", 0)


def test_mail_fails_over_from_ses_to_smtp(start, server):
    bell = mailing(start, email=f"{SES}, {server.provider()}")
    bell.faults(channel="email", provider="ses", transient=1)
    assert (sent(bell)["provider"], len(server.mails)) == ("smtp", 1)


def test_an_unknown_mailbox_is_suppressed_and_a_refused_copy_changes_nothing(start, server):
    bell = mailing(start, email=server.provider())
    server.replies["c@example.com"] = ["550 5.1.1 No such user"]
    assert sent(bell, email={"cc": ["c@example.com"]})["status"] == "sent"
    server.replies["u1@example.com"] = ["550 5.1.1 No such user"]
    bounced, after = note(bell, email={"cc": ["d@example.com"]}), note(bell)
    bell.settle()
    assert [outcomes(bell, each)["email"] for each in (bounced, after)] == [
        "failed/bounced",
        "suppressed/bounced",
    ]
    assert [each.rcpt_tos for each in server.mails] == [["u1@example.com"]]


def test_the_log_names_each_refused_copy_and_an_unknown_mailbox_is_suppressed(start, server):
    bell = mailing(start, email=server.provider())
    server.replies |= {"gone@example.com": ["550 5.1.1 No such user"], "full@example.com": ["452 4.2.2 Full"]}
    email = {"cc": ["gone@example.com", "c@example.com"], "bcc": ["full@example.com"]}
    delivery = sent(bell, email=email)
    assert explain_envelope(delivery["content"]) == [
        "Cc: c@example.com.",
        "The copy to gone@example.com was left out, because mail to that address bounced.",
        "The copy to full@example.com was left out, because the mail server refused that address.",
    ]
    assert delivery["status"] == "sent"
    assert [(each["cc"], each["bcc"]) for each in bell.outbox()] == [(["c@example.com"], [])]
    sent(bell, email=email)
    assert server.mails[1].rcpt_tos == ["u1@example.com", "c@example.com", "full@example.com"]
    bell.delete("/v1/users/1")
    bell.settle()
    assert "full@" not in str(bell.scan())


@pytest.mark.parametrize(
    ("step", "reply", "outcome"),
    [
        ("connect", "421 Service not available", "transient"),
        ("connect", "535 5.7.8 Bad credentials", "transient"),
        ("sender", "550 5.1.1 Unknown", "transient"),
        ("recipient", "450 4.2.0 Greylisted", "transient"),
        ("recipient", "450 4.2.1 This user is receiving mail too fast", "transient"),
        ("recipient", "554 5.7.1 Relay access denied", "transient"),
        ("recipient", "550 5.1.1 Sender address rejected", "transient"),
        ("recipient", "550 5.1.1 <sender@example.com> is unknown", "dead_target"),
        ("recipient", "552 5.2.2 Mailbox full", "permanent"),
        ("message", "454 Throttling failure: Maximum sending rate exceeded", "throttled"),
        ("message", "550 5.4.5 Daily user sending limit exceeded", "throttled"),
        ("message", "554 5.6.0 Looks like spam", "permanent"),
    ],
)
def test_a_refusal_blames_the_message_only_if_it_is_about_the_message(step, reply, outcome):
    result = result_of_refusal(step, int(reply[:3]), reply[4:])
    assert (result.outcome, result.error) == (outcome, f"{reply[:3]}: {reply[4:]}")


def test_smtp_is_paced_and_never_throttled(start):
    bell = mailing(start, email=SMTP.replace("1000", "5"))
    bell.faults(channel="email", rate=5)
    crowd(bell, 20)
    note(bell, topic="all")
    bell.advance(60)
    assert bell.providers.calls == {"email/smtp": 20}
    assert max(times(bell)) - min(times(bell)) >= 19 / 5


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
@pytest.mark.parametrize("fault", [None, "untrusted", "another name", "wrong password"])
def test_mail_and_password_go_only_to_a_server_with_a_verified_certificate(
    start, tmp_path, monkeypatch, tls, fault
):
    address = ip_address("127.0.0.2" if fault == "another name" else "127.0.0.1")
    context = self_signed(tmp_path / "own.pem", x509.IPAddress(address))
    if fault != "untrusted":
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
    with mail_server(**{tls: context}, password="unset") as server:
        bell = mailing(start, email=server.provider(f', tls = "{tls}", username = "acme"'))
        if fault != "wrong password":
            server.password = bell.wiring.secrets.text("smtp")
        delivery = sent(bell)
    assert (delivery["status"], len(server.mails)) == (("retrying", 0) if fault else ("sent", 1))
    assert not fault or ("535" if fault == "wrong password" else "certificate") in delivery["last_error"]


def test_a_server_that_does_not_offer_starttls_gets_nothing(start, server):
    delivery = sent(mailing(start, email=server.provider(', tls = "starttls"')))
    assert (delivery["status"], "STARTTLS" in delivery["last_error"], server.mails) == ("retrying", True, [])


@pytest.mark.parametrize(
    ("host", "port", "encryption"),
    [
        ("smtp.example.com", 587, "starttls"),
        ("smtp.example.com", 465, "implicit"),
        ("127.0.0.1.example.com", 25, "starttls"),
        ("192.0.2.1", 1025, "starttls"),
        ("localhost", 1025, None),
        ("::1", 1025, None),
    ],
)
def test_only_loopback_is_reached_without_tls(host, port, encryption):
    assert SmtpConfig(type="smtp", host=host, port=port).encryption == encryption


def test_only_a_project_that_logs_in_has_the_secret(start):
    def secrets(provider):
        return mailing(start, email=provider).wiring.project.shape.needs["email"].secrets

    assert [secrets(each) for each in (SES, SMTP, SMTP.replace(" }", ', username = "a" }'))] == [
        (),
        (),
        ("smtp",),
    ]
