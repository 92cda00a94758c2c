"""Runs a tool, and shows what it said if it fails."""

import subprocess

from uv import find_uv_bin

from bellpull.paths import BUNDLE

UV = find_uv_bin()


def run(*command, cwd=BUNDLE, code=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == code, (
        f"{' '.join(map(str, command))}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    )
    return done.stdout if code == 0 else done.stdout + done.stderr
