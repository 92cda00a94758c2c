"""The models for query strings."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from bellpull.channels.registry import ChannelName
from bellpull.schemas.fields import MAX_PAGE, Email, Instant, Key, Model, Phone, TenantId


def _restore_plus(raw: str) -> str:
    """Put back each "+" that was not percent-encoded, and so arrived as a space."""
    return raw.replace(" ", "+")


def check_cursor(pattern: str, raw: str) -> str:
    if not re.fullmatch(pattern, raw):
        raise ValueError("must be the `next` of an earlier page, as it was given")
    return raw


class Cursor(Model):
    model_config = ConfigDict(strict=False)

    cursor: Annotated[str, Field(max_length=2000)] | None = None


class TenantQuery(Model):
    """Declares `?tenant=` on a route. The route reads `request.tenant(query)`, which covers tokens too."""

    model_config = ConfigDict(strict=False)

    tenant: TenantId | None = None


class Paging(Cursor):
    limit: int = Field(50, ge=1, le=MAX_PAGE)


class UserPaging(Paging):
    """Paging for lists of users. They are sorted by a hash of the id, and the cursor is such a hash."""

    cursor: Annotated[str, BeforeValidator(lambda raw: check_cursor("[0-9a-f]{26}", raw))] | None = None


class TenantPaging(Paging):
    cursor: Key | None = None  # a tenant's id


class LogQuery(Paging, TenantQuery):
    category: Key | None = None
    channel: ChannelName | None = None
    since: Annotated[Instant, BeforeValidator(_restore_plus)] | None = None


class AddressQuery(UserPaging):
    email: Annotated[Email, BeforeValidator(_restore_plus)] | None = None
    phone: Annotated[Phone, BeforeValidator(lambda raw: re.sub("^ ", "+", raw))] | None = None

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if bool(self.email) == bool(self.phone):
            raise ValueError("Give exactly one of email and phone, such as ?email=ada@example.com")
        return self
