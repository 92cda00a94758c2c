"""How long `bellpull dev` takes to give its first reply, and to reset, on the wall clock."""

import os
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import urllib3

from bellpull.paths import STARTER
from bellpull.testing.service import started
from rehearsal.commands import local_service

TARGET = 3
RESET_TARGET_MS = 100
_ROUNDS = 3
_RESETS = 15


def _start_once() -> float:
    began = time.monotonic()
    with local_service(Path(sys.executable).parent, Path.cwd()) as service:
        if (status := urllib3.request("GET", f"{service['url']}/health").status) != 200:
            raise RuntimeError(f"The local service answered {status}.")
        return time.monotonic() - began


def _reset_ms(messages: int, rounds: int) -> float:
    """Times the reset that the pytest fixture makes, after a test that sent so many messages."""
    order = {"category": "order_shipped", "data": {"order_id": 8812, "carrier": "UPS"}}
    took = []
    with started(STARTER) as service:
        service.reset()
        for _ in range(rounds):
            sends = [{"user_id": n, "user": {"email": f"u{n}@example.com"}, **order} for n in range(messages)]
            service.client.send_batch(sends)
            assert len(service.outbox()) == messages
            began = time.monotonic()
            service.reset()
            took.append(time.monotonic() - began)
    return round(median(took) * 1000)


def run(seed: int) -> dict[str, Any]:
    """Also reports CPU time, which includes stopping but does not grow on a busy machine."""
    before = sum(os.times()[2:4])
    seconds = median(_start_once() for _ in range(_ROUNDS))
    cpu = (sum(os.times()[2:4]) - before) / _ROUNDS
    resets = {"reset_ms": _reset_ms(5, _RESETS), "reset_after_300_ms": _reset_ms(300, _ROUNDS)}
    return {"target": TARGET, "seconds": round(seconds, 2), "cpu_seconds": round(cpu, 2), **resets}


def show(result: dict[str, Any]) -> None:
    took = f"{result['seconds']} s, with {result['cpu_seconds']} s of CPU"
    print(f"bellpull dev, to its first reply: {took} (target {TARGET} s)")
    resets = f"{result['reset_ms']} ms after 5 messages, {result['reset_after_300_ms']} ms after 300"
    print(f"a reset between tests: {resets} (target {RESET_TARGET_MS} ms)")
