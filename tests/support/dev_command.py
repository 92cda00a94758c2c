"""Runs `bellpull dev` in a process of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

COMMANDS = Path(sys.executable).parent


@contextmanager
def running_dev(folder, *options):
    """Gives the JSON that it prints at its start. Afterwards it must stop cleanly."""
    command = [COMMANDS / "bellpull", "dev", "--port", "0", "--json", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()
        assert (process.wait(10), process.stderr.read()) == (0, b"")
