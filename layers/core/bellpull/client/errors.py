"""What a call can raise."""


def is_transient(status: int) -> bool:
    return status in (408, 429) or status >= 500


class BellpullError(Exception):
    """`code` is stable, and `detail` is for people."""

    idempotency_keys: tuple[str, ...] = ()
    """Of a send that failed, in order. Sending again under them cannot double it."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class ApiError(BellpullError):
    """The service answered with a problem, or something answered that is not the service."""

    def __init__(self, code: str, detail: str, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(code, detail)
        self.status = status
        self.retry_after = retry_after

    @property
    def is_transient(self) -> bool:
        """Whether the same call may succeed later."""
        return is_transient(self.status)


class Unreachable(BellpullError):
    """No reply came. The code is `unreachable` if no connection was made, and else `no_reply`."""
