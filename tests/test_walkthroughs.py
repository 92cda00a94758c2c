"""Runs the `bash` steps of the tutorial and the guides in order, and compares their output with the page."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import urllib3

from tests.support.dev_command import COMMANDS, running_dev

DOCS = Path(__file__).parent.parent / "docs"
# A step is a `bash` block. A `text` block right after it shows what it prints.
STEP = re.compile(r"^```bash\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
END_OF_STEP = "-- end of step --\n"
GUIDES = [
    "workspaces.md",
    "guides/batch-into-a-digest.md",
    "guides/build-a-settings-screen.md",
    "guides/fall-back-to-sms.md",
    "guides/receive-status-webhooks.md",
    "guides/schedule-a-reminder.md",
    "guides/send-a-campaign.md",
    "guides/send-a-login-code.md",
]


def follow(page, folder, url=""):
    """Runs a page's steps in one shell. Returns what each printed, and what the page shows for it."""
    commands, shown = zip(*STEP.findall(page), strict=True)
    script = "set -euo pipefail\n" + f"echo {END_OF_STEP}".join(commands)
    path = f"{COMMANDS}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        ["bash", "-c", script.replace("http://127.0.0.1:8025", url)],
        cwd=folder,
        env=os.environ | {"NO_PROXY": "127.0.0.1", "PATH": path},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout.split(END_OF_STEP), list(shown)


@pytest.fixture(scope="module")
def tutorial():
    """The tutorial's text before it starts the service, and after."""
    return (DOCS / "tutorial.md").read_text("utf-8").split("```text\nbellpull dev\n```\n")


@pytest.fixture(scope="module")
def project(tutorial, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    follow(tutorial[0], home)
    return home / "notifications"


@pytest.fixture(scope="module")
def service(project):
    with running_dev(project) as dev:
        yield dev["url"]


@pytest.fixture
def url(service, project):
    """The service with nothing stored. A page's changes to the settings are undone after it."""
    settings = (project / "bellpull.toml").read_bytes()
    assert urllib3.request("POST", f"{service}/_dev/reset", timeout=60).status == 200
    yield service
    (project / "bellpull.toml").write_bytes(settings)


def test_the_tutorial_ends_with_a_message_of_ones_own(tutorial, project, url):
    printed, shown = follow(tutorial[1], project, url)
    assert printed == shown


@pytest.mark.parametrize("guide", GUIDES)
def test_each_step_prints_what_the_guide_shows(guide, project, url):
    printed, shown = follow((DOCS / guide).read_text("utf-8"), project, url)
    assert printed == shown
