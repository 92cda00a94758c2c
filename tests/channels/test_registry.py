"""A channel is its folder and one line in the registry: no other code needs to know its name."""

import ast
import subprocess
import sys
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from bellpull.paths import BUNDLE, PACKAGE


def channel_names():
    from bellpull.channels.registry import CHANNELS

    return set(CHANNELS)


def comparisons_with_a_channel(source):
    """Returns the lines that compare a value with a channel's name, or match it against one."""
    names, lines = channel_names(), set()

    def is_name(node):
        if isinstance(node, ast.Tuple | ast.List | ast.Set):
            return any(map(is_name, node.elts))
        if isinstance(node, ast.Attribute) and node.attr == "name" and isinstance(node.value, ast.Name):
            return node.value.id.isupper() and node.value.id.lower() in names
        return isinstance(node, ast.Constant) and node.value in names

    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare) and any(map(is_name, (node.left, *node.comparators))):
            lines.add(node.lineno)
        if isinstance(node, ast.MatchValue) and is_name(node.value):
            lines.add(node.lineno)
    return sorted(lines)


@pytest.mark.parametrize(
    "source",
    [
        'channel == "sms"',
        '"push" != row.channel',
        'channel in ("email", "other")',
        '(channel, kind) == ("push", "sns")',
        '"email" in shown',
        "channel == SLACK.name",
        'match channel:\n case "inbox" | "other": pass',
    ],
)
def test_the_search_finds_each_way_to_compare_with_a_channels_name(source):
    assert comparisons_with_a_channel(source)


def test_no_source_outside_channels_compares_with_a_channels_name():
    files = [
        file
        for folder in (PACKAGE, BUNDLE / "infra", BUNDLE / "functions")
        for file in folder.rglob("*.py")
        if PACKAGE / "channels" not in file.parents
    ]
    assert len(files) > 100
    found = [
        f"{file.relative_to(BUNDLE)}:{line}"
        for file in files
        for line in comparisons_with_a_channel(file.read_text("utf-8"))
    ]
    assert not found, "Ask the channel's spec instead:\n" + "\n".join(found)


def test_a_new_channel_needs_only_its_module_and_a_line_in_the_registry(tmp_path):
    # In a new process, because the types of settings and requests are built from the registry on import.
    program = f"import tests.channels.test_registry as test; test.send_a_page({str(tmp_path)!r})"
    run = subprocess.run(
        [sys.executable, "-c", program], cwd=BUNDLE, capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 0, run.stderr


def register_the_pager():
    """Imports the registry with the edit that the recipe asks for."""
    spec = find_spec("bellpull.channels.registry")
    assert spec.name not in sys.modules
    source = Path(spec.origin).read_text("utf-8").replace("for spec in (", "for spec in (PAGER, ", 1)
    sys.modules[spec.name] = registry = module_from_spec(spec)
    exec(f"from tests.channels.pager import PAGER\n{source}", vars(registry))


def send_a_page(folder):
    register_the_pager()
    from urllib3 import HTTPResponse

    from bellpull.topology import CALLBACK_TOPIC
    from tests.channels.pager import URL
    from tests.support.harness import Bell, error_report

    template = Path(folder, "templates/outage/v1/en.toml")
    template.parent.mkdir(parents=True)
    template.write_text('[radio_pager]\nline = "{{ system }} is down"')
    Path(folder, "bellpull.toml").write_text(
        '[radio_pager]\ntone = "siren"\n'
        '[categories.outage]\nkind = "transactional"\nchannels = ["radio_pager"]'
    )
    bell, pages = Bell(Path(folder)), []
    bell.providers.http.apis[URL] = lambda page: pages.append(page) or HTTPResponse(b'{"id": "page-1"}')
    bell.user("ada", phone="+12025550123")

    def send():
        sent = bell.send(user_id="ada", category="outage", data={"system": "billing"})
        bell.settle()
        return sent

    def outcomes(sent):
        return [(each["channel"], each["status"]) for each in bell.deliveries(sent)]

    first = send()
    (page,) = pages
    assert (page["to"], page["line"], page["tone"]) == ("+12025550123", "BILLING IS DOWN", "siren")
    assert page["key"].startswith("bk-")
    assert outcomes(first) == [("radio_pager", "sent")]

    bell.providers.publish_message(CALLBACK_TOPIC, {"beeped": True, "delivery_id": page["delivery_id"]})
    bell.settle()
    assert outcomes(first) == [("radio_pager", "delivered")]

    link = bell.wiring.tokens.preferences_url("ada", bell.service.clock.stamp())
    settings = bell.get(urlsplit(link).path).text
    assert "Pager" in settings
    assert '[name="channel:radio_pager"]:not(:checked)) .row.radio_pager' in settings  # greys out its rows

    bell.user("ada", phone="+12025550123", preferences={"channels": {"radio_pager": False}})
    assert (outcomes(send()), len(pages)) == ([("radio_pager", "suppressed")], 1)
    assert not error_report(bell.logs)
