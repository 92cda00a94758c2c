"""Runs tools in processes of their own."""

import json
import subprocess
from contextlib import contextmanager

from uv import find_uv_bin

from bellpull.paths import BUNDLE

UV = find_uv_bin()
STRICT_UMASK = 0o027  # as on a hardened machine


def run(*command, cwd=BUNDLE, code=0, with_stderr=False):
    """Returns the tool's output, or fails with it if the exit code is not `code`."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600, umask=STRICT_UMASK)
    assert done.returncode == code, (
        f"{' '.join(map(str, command))}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    )
    return done.stdout + done.stderr if code or with_stderr else done.stdout


@contextmanager
def local_service(scripts, cwd):
    """Runs the `bellpull dev` in `scripts` on a free port. Yields its `url`, `key` and `project`."""
    command = [scripts / "bellpull", "dev", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE) as service:
        try:
            yield json.loads(service.stdout.readline())
        finally:
            service.terminate()
