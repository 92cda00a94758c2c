"""Starts the local service in a process of its own, where the caller's mocks and frozen time cannot reach."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from time import sleep
from typing import Any

import pytest

from bellpull import Client
from bellpull_client.transport import Transport

_TIMEOUT = 600  # seconds: moving the clock runs everything that falls due on the way


class ServiceClock:
    """The service's clock. It stands still unless it is moved, and what falls due on the way is run."""

    def __init__(self, http: Transport) -> None:
        self._http = http

    def now(self) -> datetime:
        return datetime.fromisoformat(self._http.call("GET", "/_dev/clock")["now"])

    def set(self, when: datetime | str) -> None:
        """`when` needs a time zone. Only a test's first `set` may go backwards."""
        self._http.call("POST", "/_dev/clock", {"set": when})

    def advance(self, by: timedelta | float = 0, **parts: float) -> None:
        """Takes a timedelta, seconds, or a timedelta's arguments, such as `hours=2`."""
        span = (by if isinstance(by, timedelta) else timedelta(seconds=by)) + timedelta(**parts)
        self._http.call("POST", "/_dev/clock", {"advance": span.total_seconds()})


class LocalBellpull:
    """What the `bellpull` fixture gives a test."""

    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url, key
        self.client = Client(url, key)
        self._http = Transport(url, key, _TIMEOUT, retries=0, sleep=sleep)
        self.clock = ServiceClock(self._http)

    def settle(self) -> None:
        """Waits until everything that is due has been sent."""
        self._http.call("POST", "/_dev/settle")

    def outbox(
        self, *, to: str | None = None, channel: str | None = None, notification_id: str | None = None
    ) -> list[dict[str, Any]]:
        """Settles, and returns the messages that reached a provider, oldest first."""
        return self._settled("/_dev/outbox", to=to, channel=channel, notification_id=notification_id)

    def webhooks(self) -> list[dict[str, Any]]:
        """Settles, and returns the status webhooks that would have been posted."""
        return self._settled("/_dev/webhooks")

    def status_webhook_secret(self) -> str:
        """Returns the secret that signs this test's status webhooks."""
        return str(self._http.call("GET", "/_dev/info")["status_webhook_secret"])

    def faults(self, **fault: Any) -> None:
        """Makes a provider fail, as in `faults(channel="email", permanent=1)`. `faults()` clears all."""
        self.settle()  # what the test sent before this call must not meet the new fault
        self._http.call("POST", "/_dev/faults", fault)

    def reset(self) -> None:
        """Empties the service, and stops its clock at the present time."""
        self._http.call("POST", "/_dev/reset")
        self.clock.advance(0)

    def close(self) -> None:
        self.client.close()
        self._http.close()

    def _settled(self, route: str, **query: str | None) -> list[dict[str, Any]]:
        self.settle()
        return list(self._http.call("GET", route, query=query)["items"])


@contextmanager
def started(project: Path) -> Iterator[LocalBellpull]:
    # -P keeps the caller's folder off the path, where a module of theirs could hide one of the service's.
    command = [sys.executable, "-P", "-m", "bellpull.testing.process", str(project)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        ready = json.loads(process.stdout.readline() or '{"error": "See its error output."}')
        if "error" in ready:
            pytest.fail(f"Bellpull cannot serve {project}.\n{ready['error']}", pytrace=False)
        with closing(LocalBellpull(**ready)) as service:
            yield service
        process.terminate()  # a worker that a test forked may hold its input open
