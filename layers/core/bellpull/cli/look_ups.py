"""Finds whom an argument names. It may be a user's id, an email address or a phone number."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from bellpull.domain.people.addresses import parse_address

if TYPE_CHECKING:
    from bellpull_client import Client
    from bellpull_client.schemas import Recipient, User


def could_be_an_id(who: str) -> bool:
    return not {"/", "?"} & set(who)


def look_up_address(client: Client, who: str) -> Recipient | None:
    """Return None if it is no address. Only the service can tell for a number without a country code."""
    from bellpull_client import ApiError  # slow: urllib3

    try:
        return client.recipient(parse_address(who))
    except ValueError:
        return None
    except ApiError as error:
        if error.status != 422:
            raise
        return None


def owners_of(client: Client, address: str) -> Iterator[User]:
    return client.find_users(email=address) if "@" in address else client.find_users(phone=address)
