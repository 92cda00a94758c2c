"""Where a post may go. The resolver and the sockets are stand-ins, and only one test has a real server."""

import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from hypothesis import given
from hypothesis import strategies as st

from bellpull.channels.webhook.public_https import DEADLINE, MAX_REPLY, PublicHttps
from bellpull.channels.webhook.transport import DestinationPost
from bellpull.domain.people.public_urls import parse_public_url
from tests.channels.certificates import self_signed
from tests.support.destinations import TOKEN, posting, url_of

PUBLIC, PUBLIC_6 = "93.184.216.34", "2606:2800:220:1::1"
NOT_PUBLIC = """
10.0.0.1 172.16.0.1 192.168.1.1 127.0.0.1 0.0.0.0 169.254.1.1 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1
255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::ffff:7f00:1 ::10.0.0.1
::ffff:0:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::a00:1 2002:a00:1:: 2001::f5ff:fffe 2001:db8::1
""".split()  # noqa: SIM905
OTHER_SPELLINGS = """
2130706433 0x7f000001 0x7f.0.0.1 0177.0.0.1 127.1 127.0.0.1. 010.0.0.1 %31%32%37.0.0.1 ①②⑦.0.0.1 127。0。0。1
localhost LOCALHOST. a.localhost db.internal printer.local intranet example.com@10.0.0.1 10.0.0.1:8443
10.0.0.1\\.example.com 10.0.0.1#.example.com
""".split()  # noqa: SIM905
POST = DestinationPost(url_of(1), {}, b"{}")


class Network:
    """The resolver, the sockets, TLS and the clock of one call."""

    def __init__(self, *answers, reply=(b"HTTP/1.1 200 OK\r\n\r\n",), seconds_a_read=0, refusing=()):
        self.answers, self.reply = iter(answers or [[PUBLIC]]), iter(reply)
        self.seconds_a_read, self.refusing = seconds_a_read, refusing
        self.connected, self.verified, self.sent, self.now, self.received = [], [], b"", 0, 0

    def post(self):
        https = PublicHttps(lambda *_: next(self.answers), self.connect, self, monotonic=lambda: self.now)
        return https.start(POST).result()

    def connect(self, address, timeout):
        self.connected.append(address)
        if address[0] in self.refusing:
            raise ConnectionRefusedError
        return self

    def wrap_socket(self, plain, server_hostname):
        self.verified.append(server_hostname)
        return self

    def settimeout(self, seconds):
        assert 0 < seconds <= DEADLINE - self.now

    def sendall(self, data):
        self.sent += data

    def recv_into(self, buffer):
        chunk = next(self.reply, b"")
        buffer[: len(chunk)] = chunk
        self.now, self.received = self.now + self.seconds_a_read, self.received + len(chunk)
        return len(chunk)

    def close(self):
        pass


def test_a_private_address_in_any_spelling_gets_422(start):
    bell = posting(start, users=())

    def status(url):
        return bell.put("/v1/users/1", {"webhook": {"url": url, "format": "slack"}}).status

    hosts = [f"[{each}]" if ":" in each else each for each in NOT_PUBLIC] + OTHER_SPELLINGS
    urls = [f"https://{host}/hook" for host in hosts] + [
        "http://example.com/",
        "https://example.com/\r\nX: y",
    ]
    assert [url for url in urls if status(url) != 422] == []
    assert {status(f"https://{each}/hook") for each in (PUBLIC, f"[{PUBLIC_6}]:8443", "Example.com.")} == {
        200
    }


@given(st.text("ab1.:/@[]%#?\\ \né0x-", max_size=25))
def test_any_url_is_refused_or_makes_a_clean_request(rest):
    with suppress(ValueError):
        url = parse_public_url("https://" + rest)
        written = url.authority + url.path
        assert written.isascii() and written.isprintable() and " " not in written and url.path[0] == "/"


def test_a_name_with_any_address_that_is_not_public_is_not_called():
    for address in NOT_PUBLIC:
        for answer in ([address], [PUBLIC, address], [address, PUBLIC_6]):
            network = Network(answer)
            assert (network.post().outcome, network.connected) == ("permanent", []), answer


def test_a_name_that_changes_its_address_is_called_at_the_one_that_was_checked(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.invalid")
    network = Network([PUBLIC], ["10.0.0.1"])
    assert network.post().outcome == "sent"
    assert (network.connected, network.verified) == ([(PUBLIC, 443)], ["hooks.example.com"])
    assert network.sent.startswith(f"POST /1/{TOKEN} HTTP/1.1\r\n".encode())
    assert b"\r\nHost: hooks.example.com\r\n" in network.sent
    assert (network.post().outcome, len(network.connected)) == ("permanent", 1)


def test_the_next_checked_address_is_tried_when_one_refuses():
    network = Network([PUBLIC_6, PUBLIC], refusing=[PUBLIC])
    assert (network.post().outcome, network.connected) == ("sent", [(PUBLIC, 443), (PUBLIC_6, 443)])
    assert Network(refusing=[PUBLIC]).post().outcome == Network([]).post().outcome == "transient"


def test_each_status_has_its_outcome_and_no_redirect_is_followed():
    expected = {204: "sent", 307: "permanent", 403: "permanent", 410: "dead_target", 429: "throttled"}
    for status, outcome in (expected | {503: "transient", TOKEN: "unknown"}).items():
        reply = f"HTTP/1.1 {status} {TOKEN}\r\nLocation: {url_of(2)}\r\nRetry-After: 7\r\n\r\n{TOKEN}"
        network = Network(reply=[reply.encode()])
        result = network.post()
        assert (result.outcome, len(network.connected)) == (outcome, 1)
        assert TOKEN not in str(result) and (status != 429 or result.retry_after == 7)


def test_a_trickling_reply_ends_at_the_deadline():
    network = Network(reply=iter(lambda: b"H", None), seconds_a_read=0.5)
    result = network.post()
    assert (result.outcome, result.was_slow, network.now) == ("unknown", True, DEADLINE)


def test_an_endless_reply_is_not_read():
    network = Network(reply=iter(lambda: b"HTTP/1.1 100 Continue\r\n\r\n" * 40, None))
    assert network.post().outcome == "unknown" and network.received < MAX_REPLY + 2000
    network = Network(reply=[b"HTTP/1.1 200 OK\r\n\r\n", b"a body"])
    assert network.post().outcome == "sent" and next(network.reply) == b"a body"


def test_a_resolver_that_hangs_ends_at_the_deadline():
    network, released = Network(), threading.Event()
    https = PublicHttps(lambda *_: released.wait() and [PUBLIC], network.connect, network, deadline=0.01)
    result = https.post(POST)
    released.set()
    assert (result.outcome, result.was_slow, network.connected) == ("transient", True, [])


@pytest.fixture
def tls_server(tmp_path):
    """A server on loopback with a certificate for hooks.example.com, and the requests that it got."""
    pem, bodies = tmp_path / "server.pem", []
    context = self_signed(pem, x509.DNSName("hooks.example.com"))

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address, pem, bodies
        server.shutdown()


def test_the_certificate_must_be_trusted_and_for_the_name(tls_server):
    address, pem, bodies = tls_server

    def outcome(url, **tls):
        https = PublicHttps(lambda *_: [PUBLIC], lambda *_: socket.create_connection(address), **tls)
        result = https.post(DestinationPost(url, {}, b"{}"))
        return result.error or result.outcome

    trusting = ssl.create_default_context(cafile=pem)
    assert "SSLCertVerificationError" in outcome(url_of(1))
    assert "SSLCertVerificationError" in outcome("https://other.example.com/", tls=trusting)
    assert (outcome(url_of(1), tls=trusting), bodies) == ("sent", [b"{}"])
