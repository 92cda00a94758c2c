"""Types for the parameters of route functions. Powertools fills in and validates each by its annotation."""

from collections.abc import Callable
from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Header, Path
from pydantic import BeforeValidator

from bellpull.api.adapter import decode_segment
from bellpull.domain.people.addresses import parse_address
from bellpull.schemas.fields import (
    Key,
    invalid,
    parse_key,
    parse_logged_id,
    parse_new_id,
    parse_topic,
    parse_user_id,
)


def _decoded(parse: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda segment: parse(decode_segment(segment)), json_schema_input_type=Key)


# A path parameter must use one of these. As a plain `str` it would still be percent-encoded.
PathId = Annotated[str, Path(), _decoded(parse_key)]
PathUserId = Annotated[str, Path(), _decoded(parse_user_id)]
PathLoggedId = Annotated[str, Path(), _decoded(parse_logged_id)]  # may also be a `to` recipient's
PathTenant = Annotated[str, Path(), _decoded(parse_new_id)]
PathAboutKey = PathTenant
PathTopic = Annotated[str, Path(), _decoded(parse_topic)]
PathAddress = Annotated[str, Path(), _decoded(parse_address)]  # pass it through `request.full_address`
PathToken = Annotated[str, Path(), _decoded(str)]  # a link's token, which may be longer than an id

# Powertools sees a header only if adapter.py passes it on.
IdempotencyKey = Annotated[Key | None, Header(alias="Idempotency-Key")]


def one_idempotency_key(in_header: str | None, in_body: str | None) -> str | None:
    """Return the key, which may be given in either place, or refuse two different ones with 422."""
    if in_header and in_body not in (None, in_header):
        raise invalid("idempotency_key", "differs from the Idempotency-Key header. Give only one")
    return in_header or in_body
