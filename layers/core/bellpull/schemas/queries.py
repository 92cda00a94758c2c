"""Query strings."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from bellpull.domain.terms import Channel
from bellpull.schemas.fields import MAX_PAGE, Email, Instant, Key, Model, Phone


def _with_plus(written: str) -> str:
    """A "+" that was typed into a query string arrives as a space."""
    return written.replace(" ", "+")


def _our_cursor(written: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{26}", written):
        raise ValueError("must be the `next` of an earlier page, as it was given")
    return written


class Cursor(Model):
    model_config = ConfigDict(strict=False)

    cursor: Annotated[str, Field(max_length=2000)] | None = None


class Paging(Cursor):
    limit: int = Field(50, ge=1, le=MAX_PAGE)


class UserPaging(Paging):
    """Lists of users, which are sorted by a hash of the id."""

    cursor: Annotated[str, BeforeValidator(_our_cursor)] | None = None


class InboxQuery(Paging):
    unread: bool = False


class LogQuery(Paging):
    category: Key | None = None
    channel: Channel | None = None
    since: Annotated[Instant, BeforeValidator(_with_plus)] | None = None


class AddressQuery(UserPaging):
    email: Annotated[Email, BeforeValidator(_with_plus)] | None = None
    phone: Annotated[Phone, BeforeValidator(lambda written: re.sub("^ ", "+", written))] | None = None

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if bool(self.email) == bool(self.phone):
            raise ValueError("Give exactly one of email and phone, such as ?email=ada@example.com")
        return self
