"""How long `bellpull dev` takes to give its first reply, on the wall clock."""

import json
import subprocess
import time
from statistics import median
from typing import Any

import urllib3

from bench.large import COMMAND

TARGET = 3


def _start_once() -> float:
    began = time.monotonic()
    with subprocess.Popen([COMMAND, "dev", "--port", "0", "--json"], stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            if (status := urllib3.request("GET", f"{url}/health").status) != 200:
                raise RuntimeError(f"The local service answered {status}.")
            return time.monotonic() - began
        finally:
            process.terminate()


def run(seed: int) -> dict[str, Any]:
    return {"target": TARGET, "seconds": round(median(_start_once() for _ in range(3)), 2)}


def show(result: dict[str, Any]) -> None:
    print(f"bellpull dev, to its first reply: {result['seconds']} s (target {TARGET} s)")
