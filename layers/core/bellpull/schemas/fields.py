"""The field types that requests share, their limits, and the wording of validation errors."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails, to_json

from bellpull.domain.errors import Refused
from bellpull.domain.ids import is_recipient_id
from bellpull.domain.path_ids import is_ambiguous
from bellpull.domain.people.addresses import complete_phone, is_national, parse_email, parse_written_phone
from bellpull.domain.people.countries import parse_country
from bellpull.domain.people.locales import parse_locale
from bellpull.domain.timing.spans import parse_span
from bellpull.domain.timing.zones import parse_zone

KB = 1024
MAX_BODY = 1024 * KB
MAX_DATA = 64 * KB
MAX_ATTRIBUTES = 16 * KB
MAX_DEPTH = 32
MAX_DIGITS = 38
MAX_ID = 255
MAX_ABOUT = 5
MAX_USER_IDS = 2000
MAX_BATCH = 100
MAX_USERS = 1000
MAX_PAGE = 1000

AMBIGUOUS_ID_ADVICE = (
    'a new id must not hold "%" and two hex digits, or be the "b64~" form of one that does: API Gateway '
    "may decode it into another id. Give it without percent-encoding"
)

_ERRORS_SHOWN = 5
_NUMBER_LIMIT = 10**MAX_DIGITS
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_DAY_AND_TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?"


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True, hide_input_in_errors=True)

    def __repr__(self) -> str:
        """Leave out the values. Powertools formats each request's models for a debug log, even when off."""
        return f"{type(self).__name__}(...)"


M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], value: object) -> M:
    """Return the value as a model, or refuse it with 422."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise invalid_fields(error.errors(include_url=False, include_input=False), model) from None


def invalid_fields(errors: Sequence[ErrorDetails], model: type[BaseModel] | None) -> Refused:
    """Turn pydantic's errors into one 422 that names each field and says how to fix it."""
    sentences = [_describe(error, model) for error in errors[:_ERRORS_SHOWN]]
    if len(errors) > _ERRORS_SHOWN:
        sentences.append(f"And {len(errors) - _ERRORS_SHOWN:,} more.")
    return Refused("invalid_request", " ".join(sentences))


_SPLITTABLE = ("notifications", "suppressions", "user_ids", "users")


def _describe(error: ErrorDetails, model: type[BaseModel] | None) -> str:
    field = ".".join(str(step)[:64] for step in error["loc"] if step != "[key]")
    match error["type"]:
        case "extra_forbidden" if model and len(error["loc"]) == 1:
            advice = f"is not a field. Use: {', '.join(model.model_fields)}"
        case "extra_forbidden" if error["loc"][0] in ("preferences", "categories"):
            advice = (
                'is not a field. If it holds opt-outs, keep them: write {"channels": {"email": false}} for a '
                'channel, or {"categories": {"NAME": {"email": {"enabled": false}}}} for one category'
            )
        case "extra_forbidden":
            advice = "is not a field. Leave it out"
        case "missing" if field:
            advice = "is required"
        case "missing" | "model_type" | "model_attributes_type" | "dict_type":  # "missing": the body is null
            field, advice = field or "body", "must be a JSON object"
        case "too_long":
            advice = f"holds more than the limit of {error['ctx']['max_length']:,}"
            advice += ". Split the request" if field in _SPLITTABLE else ""
        case _:
            advice = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{field}: {advice}." if field else f"{advice}."


def invalid(field: str, advice: object) -> Refused:
    """Return the 422 for one field."""
    return Refused("invalid_request", f"{field}: {advice}.")


def full_address(field: str, address: str, default_country: str | None, country: str | None = None) -> str:
    """Add the country code to a national phone number, or refuse it with 422. Other addresses stay.

    `country` is the user's own. It counts only in a project that has a `default_country`.
    """
    try:
        return (
            complete_phone(address, default_country and (country or default_country))
            if is_national(address)
            else address
        )
    except ValueError as error:
        raise invalid(field, error) from None


def parse_text(raw: object) -> str:
    if not isinstance(raw, str) or _CONTROL.search(raw):
        raise ValueError("must be text on one line, without control characters")
    if len(raw) > MAX_ID:
        raise ValueError(f"is longer than the limit of {MAX_ID} characters")
    return raw


def parse_key(raw: object) -> str:
    if not (key := parse_text(raw)).strip():
        raise ValueError("must not be blank")
    return key


def parse_user_id(raw: object) -> str:
    if is_recipient_id(user_id := parse_logged_id(raw)):
        raise ValueError(
            "is the id of a `to` recipient, who has no account. Send to them with `to`, and give a user "
            "an id of your own"
        )
    return user_id


def parse_logged_id(raw: object) -> str:
    """Parse an id that may have a delivery log: a user's, or a `to` recipient's."""
    if isinstance(raw, bool) or not isinstance(raw, int | str):
        raise ValueError('must be a string or an integer, such as "4821"')
    user_id = parse_key(str(raw))
    if "/" in user_id or "?" in user_id or user_id in (".", ".."):
        raise ValueError(
            'must not hold "/" or "?", or be "." or "..": API Gateway decodes paths, so none could name '
            'this id. Use another character, such as ":"'
        )
    return user_id


def parse_new_id(raw: object) -> str:
    """Parse a tenant id or an `about` key. Both appear in paths, and follow the rules for a new user id."""
    if is_ambiguous(name := parse_user_id(raw)):
        raise ValueError(AMBIGUOUS_ID_ADVICE)
    return name


def parse_topic(raw: object) -> str:
    topic = parse_key(raw)
    if "?" in topic or {"", ".", "..", "subscribers"} & set(topic.split("/")):
        raise ValueError(
            'must not hold "?", and no part between its slashes may be empty, ".", ".." or "subscribers": '
            "API Gateway decodes paths, so none could name this topic"
        )
    return topic


def parse_instant(raw: str) -> datetime:
    if re.fullmatch(_DAY_AND_TIME + "(Z|[+-][0-9]{2}(:?[0-5][0-9])?)", raw.upper()):
        with suppress(ValueError):
            return datetime.fromisoformat(raw.upper())
    raise ValueError('must be a time with its offset from UTC, such as "2027-03-01T09:00:00Z"')


def _parse_wall_clock(raw: str) -> str:
    if re.fullmatch(_DAY_AND_TIME, raw.upper()):
        with suppress(ValueError):
            return datetime.fromisoformat(raw.upper()).isoformat()
    raise ValueError('must be a date and time with no offset, such as "2027-03-01T09:00"')


def from_text(parse: Callable[[str], object]) -> BeforeValidator:
    """Validate with `parse`. A non-string is parsed as "", so it gets the parser's own error message."""
    return BeforeValidator(lambda raw: parse(raw if isinstance(raw, str) else ""))


def _check_values(value: object, depth: int) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("must not hold the NUL character")
    elif isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise ValueError(f"is nested deeper than the limit of {MAX_DEPTH} levels")
        for each in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_values(each, depth + 1)
    elif isinstance(value, int | float) and not abs(value) < _NUMBER_LIMIT:
        raise ValueError(f"holds a number past the limit of {MAX_DIGITS} digits. Send it as a string")


def check_object(value: dict[str, Any], max_bytes: int) -> dict[str, Any]:
    if (size := len(to_json(value))) > max_bytes:
        raise ValueError(f"takes {size:,} bytes, and the limit is {max_bytes // KB} KB")
    _check_values(value, 1)
    return value


def _instant(raw: object) -> datetime:
    text = raw.isoformat() if isinstance(raw, datetime) else raw
    return parse_instant(text if isinstance(text, str) else "")


Text = Annotated[str, Field(max_length=MAX_ID), BeforeValidator(parse_text)]
Key = Annotated[str, Field(min_length=1, max_length=MAX_ID), BeforeValidator(parse_key)]
UserId = Annotated[str, BeforeValidator(parse_user_id, json_schema_input_type=Key | int)]
TenantId = Annotated[str, BeforeValidator(parse_new_id, json_schema_input_type=Key | int)]
AboutKey = TenantId
LoggedId = Annotated[str, BeforeValidator(parse_logged_id, json_schema_input_type=Key | int)]
Topic = Annotated[str, BeforeValidator(parse_topic, json_schema_input_type=Key)]
Span = Annotated[int, BeforeValidator(parse_span, json_schema_input_type=str | int)]
Percent = Annotated[float, Field(gt=0, le=100)]
Instant = Annotated[datetime, BeforeValidator(_instant)]
WallClock = Annotated[str, from_text(_parse_wall_clock)]
Email = Annotated[str, from_text(parse_email)]
Phone = Annotated[str, from_text(parse_written_phone)]  # may be national: pass it through `full_address`
Country = Annotated[str, from_text(parse_country)]
Locale = Annotated[str, from_text(parse_locale)]
Zone = Annotated[str, from_text(parse_zone)]
Data = Annotated[dict[str, Any], AfterValidator(lambda value: check_object(value, MAX_DATA))]
Attributes = Annotated[dict[str, Any], AfterValidator(lambda value: check_object(value, MAX_ATTRIBUTES))]
