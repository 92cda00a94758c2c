"""The local service as its users meet it: over HTTP, with files that they edit, and as `bellpull dev`."""

import base64
import json
import shlex
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
import typer
from typer.testing import CliRunner

from bellpull import topology
from bellpull.cli.commands.dev import dev
from tests.support.dev_command import running_dev


def connect(served):
    return closing(HTTPConnection(served.url.removeprefix("http://"), timeout=10))


def call(served, method, path, body=None, **headers):
    with connect(served) as connection:
        connection.request(
            method, path, body, {name.replace("_", "-"): value for name, value in headers.items()}
        )
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read())


@pytest.fixture
def echo(served):
    """The API gives back its event."""
    served.service.functions.stand_ins["api"] = lambda event, context: event
    return served


def test_a_request_reaches_the_function_as_api_gateway_sends_it(echo):
    _, event = call(echo, "POST", "/v1/users/j%C3%BC+%2520?a=1&a=2%2B&b=", b"\xff", X_Custom="Kept")
    assert (event["rawPath"], event["rawQueryString"]) == ("/v1/users/jü+%20", "a=1&a=2%2B&b=")
    assert event["queryStringParameters"] == {"a": "1,2+", "b": ""}
    assert event["headers"]["x-custom"] == "Kept"
    assert (event["isBase64Encoded"], base64.b64decode(event["body"])) == (True, b"\xff")
    _, event = call(echo, "PUT", "/x", iter([b'"\xc3', b'\xbc"']), Content_Type="application/json")
    assert (event["isBase64Encoded"], event["body"]) == (False, '"ü"')


def test_connections_are_kept_and_twenty_work_at_once(echo):
    together = threading.Barrier(20)

    def paths(n):
        with connect(echo) as connection:
            connection.connect()
            line, seen = connection.sock, []
            together.wait(10)
            for _ in range(2):
                connection.request("GET", f"/{n}")
                seen.append(json.load(connection.getresponse())["rawPath"])
            return seen, connection.sock is line

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(paths, range(20))) == [([f"/{n}"] * 2, True) for n in range(20)]


def test_a_body_over_the_gateways_limit_is_refused(echo):
    status, problem = call(echo, "POST", "/v1/notifications", b" " * (10 * 1024 * 1024 + 1))
    assert (status, problem["code"]) == (413, "body_too_large")


def test_an_upload_does_not_pass_the_gateway_and_so_may_be_larger(echo):
    url, _ = echo.service.wiring.store.files.upload_address("file_1", None)
    with connect(echo) as connection:
        connection.request("PUT", url.removeprefix(echo.url), bytes(11 * 1024 * 1024))
        assert connection.getresponse().status == 200


def test_only_loopback_names_and_known_origins_are_served(echo):
    assert echo.socket.getsockname()[0] == "127.0.0.1"
    cases = [
        ("/health", {"Host": "localhost:1"}, 200),
        ("/health", {"Host": "localhost.example.com"}, 403),
        ("/health", {"Origin": "https://app.example.com"}, 200),
        ("/health", {"Origin": "https://other.example.com"}, 403),
        ("/health", {"Origin": "null"}, 403),
        ("/health", {"Origin": "null", "Sec-Fetch-Site": "same-origin"}, 200),
        ("/_dev/outbox", {"Origin": echo.url}, 200),
        ("/_dev/outbox", {"Origin": "https://app.example.com"}, 403),
    ]
    assert [(path, headers, call(echo, "GET", path, **headers)[0]) for path, headers, _ in cases] == cases


def test_work_runs_unasked_and_the_api_answers_while_a_worker_is_busy(echo):
    working, answered = threading.Event(), threading.Event()
    echo.service.functions.stand_ins["receipts"] = lambda event, context: (working.set(), answered.wait(10))
    echo.service.event_loop.publish(topology.QUEUE_TOPIC, "{}")
    assert working.wait(10)
    assert call(echo, "GET", "/health")[0] == 200
    assert echo.service.cloud.sqs.queue(topology.RECEIPTS).depths() == (0, 1, 0)
    answered.set()
    assert call(echo, "POST", "/_dev/settle")[1]["stopped"] is False
    assert echo.service.cloud.sqs.queue(topology.RECEIPTS).depths() == (0, 0, 0)


def test_a_set_clock_stands_still(served):
    call(served, "POST", "/_dev/clock", '{"set": "2020-03-27T08:00:00+01:00"}')
    call(served, "POST", "/_dev/clock", '{"advance": 1.5}')
    assert call(served, "GET", "/_dev/clock") == (200, {"now": "2020-03-27T07:00:01.500Z", "stopped": True})


def test_bad_input_to_the_local_routes_gets_a_problem_that_names_the_cause(bell):
    for path, body, status, word in [
        ("clock", "{", 400, "JSON"),
        ("clock", "[]", 422, "object"),
        ("clock", '{"set": "2027-03-27T07:00:00Z", "advance": 1}', 422, "exactly one"),
        *(
            ("clock", f'{{"set": {value}}}', 422, "set:")
            for value in ('"2027-03-27"', 5, '"9999-01-01T00:00Z"')
        ),
        *(
            ("clock", f'{{"advance": {value}}}', 422, "advance:")
            for value in (-1, "NaN", 1e99, "true", '"5"')
        ),
        ("faults", '{"channel": "pigeon"}', 422, "channel"),
        ("sms", '{"from": "nobody", "body": "STOP"}', 422, "from:"),
        ("sms", '{"from": "+12025550123"}', 422, "body"),
        ("outbox", "", 405, "GET"),
        ("nothing", "", 404, "/_dev/settle"),
    ]:
        reply = bell.post(f"/_dev/{path}", body=body)
        assert (reply.status, reply.headers["content-type"]) == (status, "application/problem+json"), body
        assert word in reply.json["detail"]


CONFIG = '[categories.hello]\nkind = "transactional"\nchannels = ["inbox"]\n'
TEMPLATE = '[inbox]\ntitle = "{}"\n[push]\ntitle = "Hello"\n'


def test_saved_files_are_taken_up_and_a_broken_one_leaves_the_last_good_project(start):
    bell = start(CONFIG, {"hello/v1/en.toml": TEMPLATE.format("First")})
    config, template = bell.folder / "bellpull.toml", bell.folder / "templates/hello/v1/en.toml"
    bell.user("u", devices=["token"])

    def title():
        sent = bell.send(user_id="u", category="hello")
        bell.settle()
        return next(row for row in bell.deliveries(sent) if row["channel"] == "inbox")["content"]["title"]

    template.write_text(TEMPLATE.format("Second"))
    assert bell.service.project_error is None
    template.write_text(TEMPLATE.format("{{ broken"))
    assert "en.toml:2" in bell.service.project_error
    assert title() == "Second"
    template.write_text(TEMPLATE.format("Third"))
    config.write_text("[categories")
    assert "bellpull.toml" in bell.service.project_error
    assert title() == "Second"
    config.write_text(CONFIG.replace('"inbox"', '"inbox", "push"'))
    assert (title(), bell.service.project_error) == ("Third", None)
    assert [item["title"] for item in bell.outbox("push")] == ["Hello"]


def test_sends_go_on_after_the_clock_is_set_back(start):
    bell = start(CONFIG.replace("inbox", "push"), {"hello/v1/en.toml": TEMPLATE.format("Hello")})
    bell.user("u", devices=["token"])
    bell.send(user_id="u", category="hello")
    bell.set_clock("2026-03-01T00:00:00Z")
    bell.send(user_id="u", category="hello")
    bell.settle()
    assert [item["at"][:10] for item in bell.outbox()] == ["2027-01-04", "2026-03-01"]


def test_dev_prints_a_request_that_works_and_stops_cleanly(tmp_path):
    with running_dev(tmp_path) as printed:
        served = SimpleNamespace(url=printed["url"])
        _, url, _, key, _, media_type, _, body = shlex.split(printed["curl"])
        headers = dict(header.split(": ") for header in (key, media_type))
        assert call(served, "POST", url.removeprefix(served.url), body, **headers)[0] == 202
        call(served, "POST", "/_dev/settle")
        outbox = call(served, "GET", "/_dev/outbox")[1]["items"]
        assert {item["channel"] for item in outbox} == {"push", "email"}


def test_dev_names_a_busy_port_and_a_broken_project(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(dev)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        busy = CliRunner().invoke(app, ["--port", port])
    assert (busy.exit_code, f"port {port}" in busy.stderr) == (1, True)
    (tmp_path / "bellpull.toml").write_text("colour = 1")
    broken = CliRunner().invoke(app, ["--port", "0"])
    assert (broken.exit_code, "colour: is not a setting" in broken.stderr) == (1, True)
