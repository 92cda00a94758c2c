"""Creates all AWS clients, and runs calls in parallel.

The clients are the ones that `boto3.client` returns. They come straight from botocore's session, which spares
each function the import of boto3 itself.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

import botocore.session
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import (
    ChecksumError,
    ClientError,
    ConnectionError,
    HTTPClientError,
    IncompleteReadError,
)

T = TypeVar("T")
R = TypeVar("R")

Client = Any
THREADS = 32

_DEFAULT_CONFIG = Config(
    connect_timeout=2,
    read_timeout=5,
    retries={"mode": "standard", "total_max_attempts": 4},
    max_pool_connections=THREADS,
    tcp_keepalive=True,
    parameter_validation=False,  # AWS validates too, and the tests check requests against its models
    user_agent="bellpull",  # botocore builds its own twice for every call
)
# No send call takes an idempotency token, so a retry inside the SDK would be a hidden duplicate.
_PROVIDER_CONFIG = _DEFAULT_CONFIG.merge(Config(retries={"mode": "standard", "total_max_attempts": 1}))
# By default botocore presigns with version 2, which signs too few headers, and for S3's global host.
_S3_CONFIG = _DEFAULT_CONFIG.merge(
    Config(
        signature_version="s3v4",
        s3={"addressing_style": "virtual"},
        request_checksum_calculation="when_required",
    )
)
_IMPATIENT_CONFIG = _PROVIDER_CONFIG.merge(Config(connect_timeout=1, read_timeout=1))
_THROTTLES = ("Throttl", "ThroughputExceeded", "RequestLimitExceeded", "TooManyRequests")


def is_outage(error: Exception) -> bool:
    """Returns whether the error is temporary (a throttle, a 5xx or the network), so that a retry can help."""
    if isinstance(error, ClientError):
        code = error.response.get("Error", {}).get("Code", "")
        status: int = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status >= 500 or status == 429 or any(word in code for word in _THROTTLES)
    return isinstance(error, ConnectionError | HTTPClientError | ChecksumError | IncompleteReadError)


def _encode_form_once(request: AWSRequest, **_: Any) -> None:
    """SNS takes a form, which botocore would otherwise encode to sign it, and again to send it."""
    request.data = request.prepare().body


class Aws:
    def __init__(self, region: str, session: Any = None, threads: int = THREADS) -> None:
        self.region = region
        self._session = session or botocore.session.get_session()
        self._clients: dict[tuple[str, str, bool], Client] = {}
        self._impatient_clients: dict[tuple[str, str | None], Client] = {}
        self._creating = threading.Lock()
        self._pool = ThreadPoolExecutor(threads, "aws") if threads > 1 else None
        self._in_pool = threading.local()

    def client(self, service: str, region: str | None = None, *, provider: bool = False) -> Client:
        """Returns a cached client. A `provider` client sends messages to people, and never retries."""
        key = (service, region or self.region, provider)
        if key not in self._clients:
            with self._creating:
                if key not in self._clients:
                    config = (
                        _PROVIDER_CONFIG if provider else _S3_CONFIG if service == "s3" else _DEFAULT_CONFIG
                    )
                    client = self._session.create_client(service, key[1], config=config)
                    client.meta.events.register("request-created.sns.Publish", _encode_form_once)
                    self._clients[key] = client
        return self._clients[key]

    def impatient_client(self, service: str, endpoint: str | None = None) -> Client:
        """Returns a cached client for calls that are better lost than waited for. It never retries."""
        with self._creating:
            if (service, endpoint) not in self._impatient_clients:
                self._impatient_clients[service, endpoint] = self._session.create_client(
                    service, self.region, endpoint_url=endpoint, config=_IMPATIENT_CONFIG
                )
        return self._impatient_clients[service, endpoint]

    def close_provider_connections(self) -> None:
        """Empties the provider clients' pools. Their next calls connect again."""
        for (_, _, provider), client in list(self._clients.items()):
            if provider:
                client.close()

    def each(self, call: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Runs `call` on the items in parallel. If one fails, raises its error once all have ended.

        After an outage the calls that have not started are skipped, since each would wait out its retries.
        """
        todo = list(items)
        if len(todo) < 2 or self._pool is None or getattr(self._in_pool, "yes", False):
            return [call(item) for item in todo]

        outages: list[Exception] = []

        def run(item: T) -> R:
            self._in_pool.yes = True  # nested calls run serially, or they could deadlock the pool
            if outages:
                raise outages[0]
            try:
                return call(item)
            except Exception as error:
                if is_outage(error):
                    outages.append(error)
                raise

        futures = [self._pool.submit(copy_context().run, run, item) for item in todo]
        wait(futures)
        return [future.result() for future in futures]
