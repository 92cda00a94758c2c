"""Runs the README's and the docs' snippets as written, against what `make dev` starts."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from bellpull import Client
from bellpull.cli.main import app
from bellpull.domain.timing.clock import rfc3339
from bellpull.explanations import CAUSES, STEPS
from bellpull.project import load_project
from tests.support.front import fronting
from tests.support.plain import note, outcomes, person, plain

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BELLPULL = get_command(app)
WRITTEN_URL = "http://127.0.0.1:8025"
WEBHOOK_GUIDE = ROOT / "docs/webhook-channel.md"  # its blocks build on each other, so one test follows them


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)


def blocks(*languages):
    return [
        pytest.param(language, code, id=f"{page.stem}-{place}")
        for page in PAGES
        for place, (language, code) in enumerate(blocks_of(page))
        if language in languages and page != WEBHOOK_GUIDE
    ]


@pytest.fixture(scope="module")
def dev():
    command = ["make", "-s", "dev", "ARGS=--port 0 --json"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "ARGS"))}
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, start_new_session=True
    ) as make:
        try:
            yield json.loads(make.stdout.readline())
        finally:
            os.killpg(make.pid, signal.SIGTERM)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """As the checkout looks to a command, but for what the command writes."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in (".venv", "bellpull.toml", "templates"):
        (folder / name).symlink_to(ROOT / name)
    return folder


@pytest.mark.parametrize(("language", "code"), blocks("sh", "python"))
def test_a_snippet_runs(dev, folder, language, code):
    run_snippet(dev["url"], folder, language, code)


def run_snippet(url, folder, language, code):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "BELLPULL_URL": url, "NO_PROXY": "127.0.0.1"}
    strict = 'set -euo pipefail; curl() { command curl --fail "${@/--fail-with-body/-s}"; }\n'
    command = ["bash", "-c", strict + code] if language == "sh" else [sys.executable, "-c", code]
    command[-1] = command[-1].replace(WRITTEN_URL, url)
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=60)
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize(("language", "code"), blocks("toml"))
def test_a_configuration_loads_and_a_template_renders(start, tmp_path, language, code):
    if not code.startswith("# templates/"):
        (tmp_path / "bellpull.toml").write_text(code)
        for stage in ("", *tomllib.loads(code).get("stages", ())):
            load_project(tmp_path, stage)
        return
    bell = plain(start, "push sms", template=code)
    person(bell)
    sent = note(bell, data={"order_id": 8812, "carrier": "UPS"})
    bell.settle()
    assert outcomes(bell, sent) == {"push": "sent", "sms": "delivered"}


@pytest.mark.parametrize(("language", "code"), blocks("json"))
def test_a_request_is_accepted_and_a_status_webhook_is_as_shown(start, language, code):
    if "category" in json.loads(code):
        assert start().post("/v1/notifications", body=code).status == 202
        return
    bell = plain(start, top='webhooks = [{ url = "https://hooks.example.com/" }]')
    note(bell)
    bell.settle()
    posted, shown = json.loads(bell.providers.http.posts[0].body), json.loads(code)
    assert (posted.keys(), posted["data"].keys()) == (shown.keys(), shown["data"].keys())


def test_the_webhook_channels_guide_works_from_top_to_bottom(start, tmp_path):
    config, template, commands, shown, receiver, rate = (code for _, code in blocks_of(WEBHOOK_GUIDE))
    now = rfc3339(time.time())  # the receiver checks the timestamp
    bell = start(config + rate, {"build_failed/v1/en.toml": template}, at=now)
    with fronting(bell) as front:
        run_snippet(front.url, tmp_path, "sh", commands)
    bell.settle()
    destination = {"url": "https://hooks.example.com/own", "format": "json"}
    secret = bell.put("/v1/users/acme-alerts", {"webhook": destination}).json["webhook"]["secret"]
    bell.send(user_id="acme-alerts", category="build_failed", data={"build": 41, "branch": "main"})
    bell.settle()
    posts = {each["to"]: each for each in bell.get("/_dev/outbox?channel=webhook").json["items"]}
    signed = posts.pop(destination["url"])
    assert ["Build 41 failed" in each["body"] for each in posts.values()] == [True]
    names = {"secret": secret, "request_body": signed["body"], "request_headers": signed["headers"]}
    exec(receiver, names)
    event, expected = names["event"], json.loads(shown)
    expected["data"]["notification_id"] = event["data"]["notification_id"]
    assert event == expected | {"timestamp": event["timestamp"]}


def test_the_delivery_logs_page_lists_every_status_and_reason():
    first_cells = re.findall(r"^\| ([^|]*)", (ROOT / "docs/deliveries.md").read_text(), re.M)
    assert {*STEPS, *CAUSES} - set(re.findall(r"`(\w+)`", " ".join(first_cells))) == set()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_every_command_option_make_target_and_link_that_a_page_names_exists(page):
    """This covers, too, the commands that need an AWS account and so cannot be run here."""
    text = page.read_text()
    for line in re.findall(r"(?:^|`|\$\()bellpull ([a-z][^`#\n)&|]*)", text, re.M):
        command, words = BELLPULL, shlex.split(line.replace("'", " ").replace('"', " ").rstrip("\\"))
        while hasattr(command, "commands") and words and words[0][0].islower():
            command = command.commands[words.pop(0)]
        options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)} | {
            "--help"
        }
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= options, line
    targets = re.findall(r"^([a-z]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(re.findall(r"(?:^|`)make (?:-s )?([a-z]+)(?:`|$| ARGS| +#)", text, re.M)) <= set(targets)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_reference_names_every_method_of_the_client_and_every_field_of_a_send():
    methods = {name for name in dir(Client) if not name.startswith("_")}
    schemas = json.loads((ROOT / "docs/openapi.json").read_text("utf-8"))["components"]["schemas"]
    for page, names in {"client.md": methods, "api.md": schemas["NotificationRequest"]["properties"]}.items():
        assert set(names) <= set(re.findall(r"`(\w+)", (ROOT / "docs" / page).read_text("utf-8")))
