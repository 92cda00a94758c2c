"""A Powertools Router that gives every route the same middleware and OpenAPI metadata."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Signature, signature
from typing import Any, TypeVar, get_type_hints

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Request, Response
from aws_lambda_powertools.event_handler.middlewares import NextMiddleware
from aws_lambda_powertools.event_handler.middlewares.openapi_validation import (
    OpenAPIRequestValidationMiddleware,
)
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from aws_lambda_powertools.event_handler.openapi.types import OpenAPIResponse
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from pydantic import BaseModel

from bellpull.api.access import Access, authorize
from bellpull.api.adapter import decode_segment
from bellpull.api.request import ApiRequest
from bellpull.domain.errors import Refused
from bellpull.schemas.fields import MAX_BODY, invalid, invalid_fields, validated

F = TypeVar("F", bound=Callable[..., Any])

SCHEMA_REF = "#/components/schemas/"

# Each route runs this in place of enable_validation=True, which would validate before the caller is
# authorized, and would also validate responses, failing a request whose write has already happened.
_VALIDATE_REQUEST = OpenAPIRequestValidationMiddleware()  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Operation:
    """One method on one path. Powertools has no public list of routes, and 405 and OpenAPI need one."""

    method: str
    path: str  # as OpenAPI writes it: /v1/users/{user_id}
    access: Access | None = None  # None: open to anyone
    status: int = 200
    reply: str | None = None  # the name of a type in schemas/replies.py or release_replies.py
    query: type[BaseModel] | None = None
    body: type[BaseModel] | None = None

    def matches(self, encoded_path: str) -> bool:
        return bool(re.fullmatch(re.sub(r"\\{\w+\\}", "[^/]+", re.escape(self.path)), encoded_path))


class ApiRouter(APIGatewayHttpRouter):
    def __init__(self, too_large: Callable[[], Refused] | None = None) -> None:
        """`too_large` gives the routes their own answer to a body over the limit, in place of 413."""
        super().__init__()  # type: ignore[no-untyped-call]
        self.operations: list[Operation] = []
        self._too_large = too_large

    def operation(
        self,
        method: str | tuple[str, ...],
        rule: str,
        access: Access | None,
        *,
        status: int = 200,
        reply: str | None = None,
    ) -> Callable[[F], F]:
        """Register a JSON route. The function's name is its operation id, and its docstring its summary.

        It takes the `ApiRequest` first, and calls its query model `query` and its body model `body`.
        """

        def register(function: F) -> F:
            models = get_type_hints(function)
            for each in (method,) if isinstance(method, str) else method:
                operation = Operation(
                    each, _openapi_path(rule), access, status, reply, models.get("query"), models.get("body")
                )
                self.operations.append(operation)
                self.route(
                    rule,
                    each,
                    operation_id=function.__name__ + ("" if each == method else f"_{each.lower()}"),
                    summary=function.__doc__,
                    tags=[rule.split("/")[2] if access else "about"],
                    security=_security(access) if access else None,
                    status_code=status,
                    responses={status: _success(operation)},
                    middlewares=[_json_middleware(operation, self._too_large)],
                )(_endpoint(function))
            return function

        return register

    def page(self, method: str, rule: str) -> Callable[[F], F]:
        """Register a route that needs no key, returns its own `Response`, and is left out of OpenAPI."""
        self.operations.append(Operation(method, _openapi_path(rule)))
        pattern = rule.replace(".", r"\.")  # Powertools reads a rule as a regular expression
        route = self.route(pattern, method, include_in_schema=False, middlewares=[_VALIDATE_REQUEST])

        def register(function: F) -> F:
            route(_endpoint(function))
            return function

        return register


def _endpoint(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a route's function for Powertools, which passes its own `Request` and not our `ApiRequest`.

    `Depends` could do this, but Powertools then parses the function's annotations again on every request.
    """

    def endpoint(request: Request, **parameters: Any) -> Any:
        return function(request.context["request"], **parameters)

    # Powertools validates and documents the parameters that it finds in the signature.
    _, *parameters = signature(function).parameters.values()
    endpoint.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


def _json_middleware(
    operation: Operation, too_large: Callable[[], Refused] | None
) -> Callable[..., Response[Any]]:
    """Return the middleware that authorizes the caller, then validates the request and words its errors."""

    def middleware(app: APIGatewayHttpResolver, next_middleware: NextMiddleware) -> Response[Any]:
        request: ApiRequest = app.context["request"]
        if operation.access:
            user_id = app.request.path_parameters.get("user_id")
            authorize(request, operation.access, user_id and decode_segment(user_id))
            _refuse_unknown_query(request, operation)
        if too_large and len(request.body) > MAX_BODY:
            raise too_large()
        try:
            response = _VALIDATE_REQUEST.handler(app, next_middleware)
        except RequestValidationError as error:
            raise _validation_problem(error, operation) from None
        if operation.status == 204:
            return Response(204, body="")
        return Response(operation.status, "application/json", response.body, {"Cache-Control": "no-store"})

    return middleware


def _refuse_unknown_query(request: ApiRequest, operation: Operation) -> None:
    if operation.query:
        # Powertools ignores unknown names, so a misspelt filter would return everything.
        # After an id, even a name with no value may be the rest of that id: see below.
        given = request.event.get("queryStringParameters") if operation.path.endswith("}") else request.query
        if (given or {}).keys() - operation.query.model_fields.keys():
            validated(operation.query, given)
    elif operation.path.endswith("}") and request.event.get("rawQueryString"):
        # API Gateway turns /users/a%3Fb into the path /users/a and the query "b", which names another user.
        raise invalid("query", 'this route takes none, and no id in a path can hold "?"')
    elif "tenant" in (request.event.get("queryStringParameters") or {}):
        # Ignoring it would give a general token, or a send in no tenant, to a caller who asked for one.
        takes_it = operation.body and "tenant" in operation.body.model_fields
        advice = "Put it in the body" if takes_it else "Leave it out"
        raise invalid("tenant", f"is not a query of this route. {advice}")


def _validation_problem(error: RequestValidationError, operation: Operation) -> Refused:
    """Describe the errors in the first part of the request that has any: path, query, body or header."""
    errors = error.errors()
    for part, model in (("path", None), ("query", operation.query), ("body", operation.body)):
        # Powertools starts a location with the part, and for a query also with the parameter's name.
        skip = 2 if part == "query" else 1
        if found := [each | {"loc": each["loc"][skip:]} for each in errors if each["loc"][0] == part]:
            return invalid_fields(found[:1] if part == "path" else found, model)
    return invalid_fields([each | {"loc": (each["loc"][1].title(),)} for each in errors], None)


def _openapi_path(rule: str) -> str:
    return rule.replace("<", "{").replace(">", "}")


def _security(access: Access) -> list[dict[str, list[str]]]:
    keys: list[dict[str, list[str]]] = [{"key": [scope]} for scope in access.scopes]
    return [*keys, {"userToken": []}] if access.user_token else keys


def _success(operation: Operation) -> OpenAPIResponse:
    if operation.reply is None:
        return {"description": "Done.", "content": {}}
    schema = {"$ref": SCHEMA_REF + operation.reply}
    return {"description": "Done.", "content": {"application/json": {"schema": schema}}}
