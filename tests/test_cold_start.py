"""What a function loads, and what is worked out before it is shipped."""

import json
import logging
import shutil
import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from bellpull import wiring
from bellpull.paths import BUNDLE, STARTER, TEMPLATES_FOLDER
from bellpull.rendering import Templates
from bellpull.rendering.templates import ship_facts
from bellpull.settings import Settings

CONDITIONAL = """
[sms]
body = '''{% if a is defined and a > 1 or b in [1, "x"] %}{{ c.d }}{% elif not c %}{{ e[-1] }}{% endif %}
{% if user.name %}{{ f }}{% endif %}{% for each in e | default([]) %}{{ each }}{{ g }}{% endfor %}'''
"""

ACCEPT = """
import gc, json, sys
usual = gc.get_threshold()
from functions.api.handler import handler
from bellpull import wiring
from bellpull.domain.releases.history import ReleaseEntry, ReleaseState
from bellpull.pipeline.releases.library import ReleaseLibrary
from bellpull.settings import Settings
services = wiring.Wiring(Settings(sys.argv[1], "bellpull", "us-east-1", "1", "", ""))
services.store.releases.state = lambda fresh=False: state
own = services.once(ReleaseLibrary).own_hash
state = ReleaseState(ReleaseEntry(1, "rel_1", "deploy", 0, "deploy", own, own), 0, {own: 1})
services.store.notifications.add = lambda notification: notification
wiring.install(services)
context = {"http": {"method": "POST"}, "authorizer": {"iam": {"userId": "sample"}}}
body = {"user_id": 1, "category": "order_shipped", "data": {"order_id": 1, "carrier": "UPS"}}
event = {"rawPath": "/iam/v1/notifications", "requestContext": context, "body": json.dumps(body)}
reply = handler(event, None)
print(json.dumps([reply["statusCode"], gc.get_threshold() == usual, list(sys.modules)]))
"""


def test_a_first_accept_loads_no_library_that_it_does_not_use(tmp_path):
    shutil.copy(STARTER / "bellpull.toml", tmp_path)
    ship_facts(shutil.copytree(STARTER / TEMPLATES_FOLDER, tmp_path / TEMPLATES_FOLDER))
    printed = subprocess.check_output([sys.executable, "-c", ACCEPT, tmp_path], cwd=BUNDLE, timeout=60)
    status, collects_as_usual, loaded = json.loads(printed.splitlines()[-1])
    assert (status, collects_as_usual) == (202, True)
    assert [name for name in loaded if name.startswith("bellpull.api.routes.")] == [
        "bellpull.api.routes.sending"
    ]
    unused = {"babel", "boto3", "cryptography", "email_validator", "jinja2", "lxml", "phonenumbers"}
    assert {*unused, "bellpull.store.deliveries", "bellpull.messaging.queues"}.intersection(loaded) == set()


def test_shipped_facts_are_those_of_the_template_itself(tmp_path):
    folders = [tmp_path / name for name in ("written", "shipped")]
    for folder in folders:
        (folder / "note/v1").mkdir(parents=True)
        (folder / "note/v1/en.toml").write_text(CONDITIONAL)
    ship_facts(folders[1])
    (folders[1] / "note/v1/en.toml").write_text("")  # so the answers can come only from what was shipped
    written, shipped = (Templates.from_folder(folder, "en") for folder in folders)
    assert shipped.missing("note_v1", ["sms"], {"a": 2, "c": {}, "e": [1], "f": 1}) == ["c.d", "g"]
    assert shipped.reads("note_v1", "sms") == written.reads("note_v1", "sms") == {*"abcefg", "user"}

    @settings(max_examples=100)
    @given(
        st.dictionaries(st.sampled_from("abcefg"), st.sampled_from([None, 0, 1, 2, "x", [], [1], {"d": 1}]))
    )
    def agree(data):
        assert shipped.missing("note_v1", ["sms"], data) == written.missing("note_v1", ["sms"], data)

    agree()


def test_libraries_log_only_warnings_though_lambda_sets_the_level_info(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(wiring, "_current", None)
    monkeypatch.setattr(
        Settings, "from_environment", lambda: Settings(STARTER, "cold", "us-east-1", "1", "", "")
    )
    assert wiring.function(lambda services, *_: services.telemetry.log.log_level)({}, None) == logging.INFO
    assert not logging.getLogger("urllib3.poolmanager").isEnabledFor(logging.INFO)
