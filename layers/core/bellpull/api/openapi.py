"""The OpenAPI document, made from the routes. `python -m bellpull.api.openapi` prints it."""

import json
import re
from collections import Counter
from functools import cache

from pydantic import TypeAdapter

from bellpull import topology
from bellpull.api.app import MOUNTS, routes_of
from bellpull.api.problems import MEDIA_TYPE
from bellpull.api.routing import Route
from bellpull.domain.terms import Json
from bellpull.schemas import replies
from bellpull.schemas.fields import MAX_ID

_SCHEMAS = "#/components/schemas/"
_PROBLEM = {"$ref": "#/components/responses/Problem"}
_IDEMPOTENT = ("/v1/notifications", "/v1/notifications/batch")
_NAME = {"type": "string", "minLength": 1, "maxLength": MAX_ID}

_WEBHOOK = {
    "operationId": "receive_receipt",
    "summary": "Providers' receipts, posted by SNS. SNS's signature stands in for a key",
    "tags": ["webhooks"],
    "security": [],
    "requestBody": {"required": True, "content": {"text/plain": {"schema": {"type": "string"}}}},
    "responses": {
        "2XX": {"description": "Taken."},
        "default": {"description": "Refused, or to be sent again."},
    },
}


def api_routes() -> list[Route]:
    """All but the pages."""
    mounts = (modules for start, modules in MOUNTS.items() if start.startswith("v1/") or start == "health")
    modules = dict.fromkeys(module for modules in mounts for module in modules)
    return [route for module in modules for route in routes_of(module)]


@cache
def document() -> Json:
    routes = api_routes()
    models: list[type] = [replies.Problem]
    models += [route.body for route in routes if route.body]
    models += [getattr(replies, route.reply) for route in routes if route.reply]
    _, schemas = TypeAdapter.json_schemas(
        [(model, "validation", TypeAdapter(model)) for model in dict.fromkeys(models)],
        ref_template=_SCHEMAS + "{model}",
    )
    uses = Counter(route.run for route in routes)
    paths: Json = {topology.WEBHOOK_PATH: {"post": _WEBHOOK}}
    for route in routes:
        name = route.run.__name__ + (f"_{route.method.lower()}" if uses[route.run] > 1 else "")
        paths.setdefault(route.path, {})[route.method.lower()] = {"operationId": name, **_operation(route)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Bellpull", "version": "1", "description": "Push, email, SMS, inbox and Slack."},
        "paths": dict(sorted(paths.items())),
        "components": {
            "schemas": schemas["$defs"],
            "responses": {
                "Problem": {"description": "A problem.", "content": _content("Problem", MEDIA_TYPE)}
            },
            "securitySchemes": {
                "key": {"type": "http", "scheme": "bearer", "description": "An API key. `admin` covers all."},
                "userToken": {"type": "http", "scheme": "bearer", "description": "For its own user only."},
            },
        },
    }


def _content(model: str | None, media_type: str = "application/json") -> Json:
    return {media_type: {"schema": {"$ref": _SCHEMAS + model} if model else {"type": "object"}}}


def _operation(route: Route) -> Json:
    success = {"description": "Done.", **({} if route.status == 204 else {"content": _content(route.reply)})}
    operation = {
        "summary": route.run.__doc__,
        "tags": [route.path.split("/")[2] if route.scopes else "about"],
        "security": [{"key": [scope]} for scope in route.scopes] + ([{"userToken": []}] if route.own else []),
        "parameters": _parameters(route),
        "responses": {str(route.status): success, "default": _PROBLEM},
    }
    if route.body:
        required = any(field.is_required() for field in route.body.model_fields.values())
        operation["requestBody"] = {"required": required, "content": _content(route.body.__name__)}
    return operation


def _parameters(route: Route) -> list[Json]:
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": _NAME}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    for name, schema in route.query.model_json_schema()["properties"].items() if route.query else ():
        # A query has no null: the parameter is left out.
        parameters.append({"name": name, "in": "query", "schema": schema.get("anyOf", [schema])[0]})
    if route.path in _IDEMPOTENT:
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": _NAME})
    return parameters


if __name__ == "__main__":
    print(json.dumps(document(), indent=1, ensure_ascii=False))
