"""Rewrites API Gateway's event for the resolver, where Powertools' defaults differ from our API."""

import codecs
import re
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from pydantic_core import from_json

from bellpull.api.request import ApiRequest, check_size
from bellpull.domain.errors import Refused
from bellpull.domain.path_ids import from_path_form
from bellpull.schemas.fields import MAX_DEPTH

# Paths whose one parameter may contain slashes: (before, the address or topic, after).
_ADDRESS = re.compile(r"(/v1/suppressions)/(.+)()", re.DOTALL)
_RECIPIENT = re.compile(r"(/v1/recipients)/(.+?)(/deliveries|/export|)", re.DOTALL)
_TOPIC = re.compile(r"(/v1/topics)/(.+)(/subscribers)", re.DOTALL)
_TOPIC_AND_USER = re.compile(r"(/v1/topics)/(.+?)(/subscribers/[^/]+)", re.DOTALL)

_quote = partial(quote, errors="surrogatepass")

# Powertools copies the headers several times, so it gets only those that it reads: for CORS, and for the
# routes' `Header` parameters.
_RESOLVER_HEADERS = ("origin", "idempotency-key")


def resolver_event(request: ApiRequest) -> dict[str, Any]:
    """Return the event to give to the resolver."""
    method = "GET" if request.method == "HEAD" else request.method
    headers = {name: request.headers[name] for name in _RESOLVER_HEADERS if name in request.headers}
    return {
        "rawPath": encoded_path(request),
        "requestContext": {"stage": "$default", "http": {"method": method}},
        # A body is JSON whatever its Content-Type says, because `curl -d` labels it as a form.
        "headers": headers | {"content-type": "application/json"},
        "queryStringParameters": request.query,
        # surrogateescape carries invalid UTF-8 through to parse_json, which reports it.
        "body": request.body.decode(errors="surrogateescape") or "{}",
    }


def encoded_path(request: ApiRequest) -> str:
    """Percent-encode each id in the path, since Powertools' patterns match no "#", quote, emoji or slash."""
    # A user may be called "subscribers", and only DELETE has a user id after the topic.
    topics = (_TOPIC_AND_USER, _TOPIC) if request.method == "DELETE" else (_TOPIC, _TOPIC_AND_USER)
    for pattern in (_ADDRESS, _RECIPIENT, *topics):
        if found := pattern.fullmatch(request.path):
            return f"{found[1]}/{_quote(found[2], safe='')}{_quote(found[3])}"
    return _quote(request.path)


def decode_segment(segment: str) -> str:
    """Undo `encoded_path` for one path parameter, and the "b64~" form of an id."""
    return from_path_form(unquote(segment, errors="surrogatepass"))


def parse_json(body: str) -> Any:
    """Parse a body for the resolver, which calls this only for routes that take one. Blank means `{}`."""
    content = check_size(body.encode(errors="surrogateescape"))
    try:
        return from_json(content.removeprefix(codecs.BOM_UTF8).strip() or b"{}", allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            detail = f"body: is nested deeper than the limit of {MAX_DEPTH} levels."
            raise Refused("invalid_request", detail) from None
        raise Refused("invalid_json", f"body: must be JSON in UTF-8; {error}.", 400) from None
