"""Bellpull: one call in, and each person is told once."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bellpull.client import ApiError, BellpullError, Client, Unreachable

__all__ = ["ApiError", "BellpullError", "Client", "Unreachable"]


def __getattr__(name: str) -> object:
    """The client loads on first use, since every function imports this package and none needs it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from bellpull import client

    return getattr(client, name)
