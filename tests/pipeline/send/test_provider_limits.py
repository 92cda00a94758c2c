"""What providers do that a successful call does not show, and limits that apply to one recipient."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import botocore.session
import pytest
from urllib3 import PoolManager

from bellpull.aws import Aws
from bellpull.pipeline.send.connections import ProviderConnections
from tests.pipeline.receipts import (
    ADDRESS,
    last_call,
    publish_events,
    sent_without_receipts,
    sms_event,
    suppression_reason,
)
from tests.support.plain import note, outcomes, person, plain, texts, times
from tests.support.provider_rig import StillClock


def test_mail_that_ses_drops_for_an_old_complaint_fails_and_a_login_code_arrives(start):
    bell = plain(start, "email")
    person(bell)
    bell.providers.ses_complainers.add(ADDRESS)
    sent = [note(bell, "news"), note(bell, "code", category="code")]
    bell.settle()
    assert [outcomes(bell, each)["email"] for each in sent] == ["failed/rejected", "delivered"]
    assert (texts(bell), suppression_reason(bell, ADDRESS)) == (["code"], "complained")


def test_a_text_without_a_carriers_receipt_stays_sent(start):
    bell, sent = sent_without_receipts(start, "sms")
    publish_events(bell, sms_event(bell, "UNKNOWN"))
    assert outcomes(bell, sent) == {"sms": "sent"}


def test_a_push_through_fcm_expires_on_an_iphone_too(start):
    bell = plain(start, "push", 'expires_in = "10m"')
    person(bell)
    note(bell)
    bell.settle()
    payload = json.loads(json.loads(last_call(bell, "Publish").params["Message"])["GCM"])
    expiration = payload["fcmV1Message"]["message"]["apns"]["headers"]["apns-expiration"]
    assert int(expiration) == pytest.approx(bell.now + 600, abs=2)


def test_slack_is_told_to_fetch_no_link(start):
    bell = plain(start, "slack")
    person(bell)
    posted = []
    ((url, post),) = bell.providers.http.apis.items()
    bell.providers.http.apis[url] = lambda body: posted.append(body) or post(body)
    note(bell)
    bell.settle()
    assert (posted[0]["unfurl_links"], posted[0]["unfurl_media"]) == (False, False)


def test_a_busy_slack_channel_slows_no_other(start):
    bell = plain(start, "slack", top='[slack]\nproviders = [{ type = "slack", rate = 1000 }]')
    person(bell, 1)
    person(bell, 2)
    bell.faults(channel="slack", recipient_rate=1)
    began = bell.now
    busy = [note(bell, f"busy {number}") for number in range(5)]
    note(bell, "quiet", user_id=2)
    bell.advance(0.3)
    note(bell, "other", user_id=person(bell, 3))
    bell.advance(60)
    sent_at = dict(zip(texts(bell), times(bell), strict=True))
    assert max(sent_at["quiet"], sent_at["other"]) < began + 0.9
    assert [text for text in texts(bell) if "busy" in text] == [f"busy {number}" for number in range(5)]
    assert {bell.deliveries(each)[0]["attempts"] for each in busy} == {1}


def test_the_sender_drops_idle_connections_before_it_calls(start):
    bell = plain(start, "email")
    person(bell)
    steps = []
    bell.wiring.aws.close_provider_connections = lambda: steps.append("close")
    bell.before_call(lambda call: call.operation == "SendEmail" and steps.append("send"))
    for pause in (1, 30, 0):
        note(bell)
        bell.advance(pause)
    assert steps == ["close", "send", "send", "close", "send"]


@pytest.mark.parametrize("pauses", [[1, 10], [3] * 21], ids=["idle", "old"])
def test_a_stale_connection_is_really_replaced(pauses, monkeypatch):
    ports = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            ports.append(self.client_address[1])
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        aws, http, clock = Aws("us-east-1", botocore.session.get_session(), 1), PoolManager(), StillClock()
        connections = ProviderConnections(SimpleNamespace(aws=aws, http=http, clock=clock))
        for pause in (0, *pauses):
            clock.at += pause
            with connections.fresh():
                aws.client("sesv2", provider=True).get_account()
                http.request("GET", url)
        aws.close_provider_connections()
        http.clear()
        server.shutdown()
    assert len(set(ports[:-2])) == 2
    assert not set(ports[-2:]) & set(ports[:-2])
