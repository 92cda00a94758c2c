"""One HTTP request as API Gateway sent it (payload format 2.0), with the services and the caller."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bellpull.domain.errors import Refused
from bellpull.domain.terms import Scope
from bellpull.schemas.fields import MAX_BODY, full_address, invalid
from bellpull.services import Services
from bellpull.topology import IAM_SEND_PREFIX, IAM_SEND_ROUTE

if TYPE_CHECKING:  # a first accept has no query
    from bellpull.schemas.queries import TenantQuery


@dataclass(frozen=True, slots=True)
class Caller:
    """Who is calling. An API key has `scopes`; a user token has `user_id` and `stamp`."""

    scopes: tuple[Scope, ...] = ()
    user_id: str | None = None
    stamp: int | None = None  # when the token was issued; erasing the user later revokes it
    tenant: str | None = None  # set if the token is for one tenant
    id: str = ""  # of the API key, or of the IAM role or user
    name: str = ""  # the same for people: the key's name, or the IAM caller's ARN
    expires_at: float | None = None  # the token's


class ApiRequest:
    """What a route knows about its request. Routes use this, and never the resolver's shared state."""

    def __init__(self, services: Services, event: dict[str, Any]) -> None:
        self.services = services
        self.event = event
        self.method: str = event["requestContext"]["http"]["method"]
        self.headers: dict[str, str] = event.get("headers") or {}
        # An empty value, as in "?cursor=", counts as not given.
        self.query: dict[str, str] = {
            name: value for name, value in (event.get("queryStringParameters") or {}).items() if value
        }
        self.caller = Caller()  # set by access.authorize
        # Despite its name, rawPath is already decoded. Decoding it again would turn the id "%41" into "A".
        self.path: str = event["rawPath"]
        self.iam_scope: Scope | None = None  # set if API Gateway has verified an AWS signature
        if (event["requestContext"].get("authorizer") or {}).get("iam"):
            if self.path.startswith(f"{IAM_SEND_PREFIX}/"):
                self.iam_scope, self.path = "send", self.path.removeprefix(IAM_SEND_PREFIX)
            # IAM authorized the route that matched, so the path alone must not raise the scope.
            elif self.path.startswith("/iam/") and event.get("routeKey") != IAM_SEND_ROUTE:
                self.iam_scope, self.path = "admin", self.path.removeprefix("/iam")

    def tenant(self, query: TenantQuery) -> str | None:
        """Return the tenant of the caller's token, or else of `?tenant=`. Refuse with 403 if they differ."""
        # An empty value is refused, since a caller's unset variable would otherwise reach every tenant.
        if (self.event.get("queryStringParameters") or {}).get("tenant") == "":
            raise invalid("tenant", "must not be blank")
        if query.tenant and self.caller.tenant not in (None, query.tenant):
            raise Refused("forbidden", "tenant: this token is for another tenant.", 403)
        return query.tenant or self.caller.tenant

    def full_address(self, address: str) -> str:
        """Return a request's `address`, with the project's country code if it is a national number."""
        return full_address("address", address, self.services.project.default_country)

    @property
    def body(self) -> bytes:
        """Return the body, whatever its size. Pass it through `check_size` before parsing it."""
        text: str = self.event.get("body") or ""
        if self.event.get("isBase64Encoded"):
            return base64.b64decode(text)
        return text.encode(errors="surrogatepass")


def check_size(body: bytes) -> bytes:
    """Return the body, or refuse it with 413."""
    if len(body) > MAX_BODY:
        cure = " Upload large attachments with POST /v1/files." if b'"attachments"' in body else ""
        raise Refused("body_too_large", f"body: takes {len(body):,} bytes, and the limit is 1 MB.{cure}", 413)
    return body
