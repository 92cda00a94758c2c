"""The one place where AWS clients are made, and the threads that calls overlap on."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

import botocore.session
from botocore.config import Config
from botocore.exceptions import (
    ChecksumError,
    ClientError,
    ConnectionError,
    HTTPClientError,
    IncompleteReadError,
)

from bellpull.lean_client import make_lean

T = TypeVar("T")
R = TypeVar("R")

Client = Any
THREADS = 32

_OURS = Config(
    connect_timeout=2,
    read_timeout=5,
    retries={"mode": "standard", "total_max_attempts": 4},
    max_pool_connections=THREADS,
    tcp_keepalive=True,
    parameter_validation=False,  # AWS validates too, and the tests check requests against its models
)
# No send call takes an idempotency token, so a retry inside the SDK would be a hidden duplicate.
_PROVIDERS = _OURS.merge(Config(retries={"mode": "standard", "total_max_attempts": 1}))
_THROTTLES = ("Throttl", "ThroughputExceeded", "RequestLimitExceeded", "TooManyRequests")


def is_outage(error: Exception) -> bool:
    """AWS's trouble, which will pass, and not a fault in what was asked."""
    if isinstance(error, ClientError):
        code = error.response.get("Error", {}).get("Code", "")
        status: int = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status >= 500 or status == 429 or any(word in code for word in _THROTTLES)
    return isinstance(error, ConnectionError | HTTPClientError | ChecksumError | IncompleteReadError)


class Aws:
    def __init__(self, region: str, session: Any = None, threads: int = THREADS) -> None:
        self.region = region
        self._session = session or botocore.session.get_session()
        make_lean(self._session)
        self._clients: dict[tuple[str, str, bool], Client] = {}
        self._making = threading.Lock()
        self._pool = ThreadPoolExecutor(threads, "aws") if threads > 1 else None
        self._in_pool = threading.local()

    def client(self, service: str, region: str | None = None, *, provider: bool = False) -> Client:
        key = (service, region or self.region, provider)
        if key not in self._clients:
            with self._making:
                if key not in self._clients:
                    config = _PROVIDERS if provider else _OURS
                    self._clients[key] = self._session.create_client(service, key[1], config=config)
        return self._clients[key]

    def each(self, call: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """`call` on every item, overlapped. All calls have ended before an error is raised."""
        todo = list(items)
        if len(todo) < 2 or self._pool is None or getattr(self._in_pool, "yes", False):
            return [call(item) for item in todo]

        def run(item: T) -> R:
            self._in_pool.yes = True  # a thread of the pool that waited for the pool could wait for ever
            return call(item)

        futures = [self._pool.submit(copy_context().run, run, item) for item in todo]
        wait(futures)
        return [future.result() for future in futures]
