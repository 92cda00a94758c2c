import gc
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from bellpull.paths import CONFIG_FILE, STARTER, TEMPLATES_FOLDER

# By default Python collects garbage after every 700 new objects, which takes a sixth of the suite's time.
gc.set_threshold(100_000)
# Property tests try the same examples on every run, and none is timed.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # modules and tests live to the end, so later collections need not look at them


@pytest.fixture(autouse=True, scope="session")
def no_real_aws():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ACCESS_KEY_ID", "testing")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


def _fail_on_errors(logs):
    from tests.support.harness import error_report

    if report := error_report(logs):
        pytest.fail(f"A function crashed or logged an error (allow_errors opts in):\n{report}", pytrace=False)


@pytest.fixture
def start(tmp_path_factory):
    """Makes a `Bell`. What is left out, of the configuration and the templates, is the starter's."""
    from tests.support.harness import Bell
    from tests.support.reuse import shared_templates

    started = []

    def start(config_toml=None, templates=None, **options):
        folder = STARTER
        if config_toml is not None or templates is not None:
            folder = tmp_path_factory.mktemp("project")
            config = (STARTER / CONFIG_FILE).read_text("utf-8") if config_toml is None else config_toml
            (folder / CONFIG_FILE).write_text(config, "utf-8")
            if templates is None:
                shutil.copytree(STARTER / TEMPLATES_FOLDER, folder / TEMPLATES_FOLDER)
            for name, text in (templates or {}).items():
                file = folder / TEMPLATES_FOLDER / name
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, "utf-8")
        started.append(Bell(folder, **options))
        return started[-1]

    with shared_templates():
        yield start
    for bell in started:
        bell.close()
    _fail_on_errors([line for bell in started if not bell.allow_errors for line in bell.logs])


@pytest.fixture
def bell(start):
    return start()


@pytest.fixture
def front(bell):
    """`bell` on a loopback socket, for the client and the command line."""
    from tests.support.front import fronting

    with fronting(bell) as front:
        yield front


@pytest.fixture
def deployed(start):
    """A `Bell` whose /console is the deployed function. Use it with `tests.support.console.signed_in`."""
    from tests.support.console import console_config

    return start(console_config(), deployed_console=True)


@pytest.fixture
def served():
    """The starter on a free loopback port and the real clock, with no users: `.url`, `.key`, `.service`."""
    from bellpull.local.server import Server

    logs = []
    with Server(STARTER, 0, logs.append) as server:
        server.logs, server.allow_errors = logs, False
        yield server
    _fail_on_errors([] if server.allow_errors else logs)
