"""The Python client. It needs urllib3, and nothing of the service."""

from bellpull.client.calls import LOCAL_URL, Client
from bellpull.client.errors import ApiError, BellpullError, Unreachable

__all__ = ["LOCAL_URL", "ApiError", "BellpullError", "Client", "Unreachable"]
