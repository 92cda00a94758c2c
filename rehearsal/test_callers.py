"""The docs' recipes for calling services work as written, outside the checkout."""

import re

import pytest
import urllib3

from bellpull.paths import BUNDLE
from rehearsal.commands import local_service, run

WRITTEN_URL = "http://127.0.0.1:8025"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (BUNDLE / "docs" / page).read_text(), re.M | re.S)


@pytest.fixture
def local_url(from_wheel, tmp_path):
    with local_service(from_wheel, tmp_path) as started:
        yield started["url"]


def test_the_pytest_plugin_works_from_the_wheel(install, wheel, tmp_path):
    scripts = install(wheel, "pytest")
    run(scripts / "bellpull", "init", "notifications", cwd=tmp_path)
    (shop := tmp_path / "shop").mkdir()
    (shop / "pytest.ini").write_text(blocks("testing.md", "ini")[0])
    (shop / "test_shipping.py").write_text(blocks("testing.md", "python")[0])
    assert "2 passed" in run(scripts / "pytest", cwd=shop)


def test_typescript_is_checked_against_generated_types_and_sends(local_url, tmp_path):
    def local(text):
        return text.replace(WRITTEN_URL, local_url)

    generate, check_and_run = blocks("typescript.md", "bash")
    source = local(blocks("typescript.md", "ts")[0])
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / "ship.mts").write_text(source)
    printed = run("bash", "-ec", local(generate) + check_and_run, cwd=tmp_path)
    sent = re.search(r"(ntf_\w+) queued", printed)[1]
    urllib3.request("POST", f"{local_url}/_dev/settle")
    outbox = urllib3.request("GET", f"{local_url}/_dev/outbox?notification_id={sent}").json()["items"]
    assert {item["channel"] for item in outbox} == {"push", "email"}

    (tmp_path / "ship.mts").write_text(source.replace('category: "order_shipped"', "category: 7"))
    assert "TS2322" in run("bash", "-ec", check_and_run, cwd=tmp_path, code=2)
