"""The OpenAPI document, built by Powertools from the routes. `python -m bellpull.api.openapi` prints it."""

import json
from functools import cache

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.models import HTTPBearer
from pydantic import TypeAdapter

from bellpull import topology
from bellpull.api.operations import SCHEMA_REF, ApiRouter, Operation
from bellpull.api.problems import MEDIA_TYPE
from bellpull.api.request import ApiRequest
from bellpull.api.resolver import ROUTERS, ApiResolver
from bellpull.domain.terms import Json
from bellpull.schemas import release_replies, replies

router = ApiRouter()

# Powertools always adds these, but our errors are problem documents.
_UNUSED_SCHEMAS = {"HTTPValidationError", "ResponseValidationError", "ValidationError"}

_PROBLEM = {"$ref": "#/components/responses/Problem"}

# Served by its own function, so the resolver does not know it.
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

_THIS_DOCUMENT = {
    "operationId": "openapi",
    "summary": "This document",
    "tags": ["about"],
    "security": [],
    "responses": {
        "200": {"description": "Done.", "content": {"application/json": {"schema": {"type": "object"}}}},
        "default": _PROBLEM,
    },
}


@router.page("GET", "/openapi.json")
def openapi(request: ApiRequest) -> Response[Json]:
    return Response(200, "application/json", document(), {"Cache-Control": "no-store"})


@cache
def _json_api() -> ApiResolver:
    app = ApiResolver()
    for module in ROUTERS:
        if module.startswith("routes."):
            app.include_module(module)
    return app


def api_routes() -> list[Operation]:
    """Return every operation of the JSON API, without the pages."""
    return _json_api().operations


@cache
def document() -> Json:
    generated = _json_api().get_openapi_json_schema(
        title="Bellpull",
        version="1",
        description="Push, email, SMS, inbox, Slack and webhooks.",
        security_schemes={
            "key": HTTPBearer(description="An API key. `admin` covers all."),
            "userToken": HTTPBearer(description="For its own user only."),
        },
    )
    spec: Json = json.loads(generated)
    del spec["servers"]  # "/" would be wrong in the copy under docs/, and it is the default anyway
    for operation in api_routes():
        _complete(spec["paths"][operation.path][operation.method.lower()], operation)
    spec["paths"] |= {topology.CALLBACK_PATH: {"post": _WEBHOOK}, "/openapi.json": {"get": _THIS_DOCUMENT}}
    spec["paths"] = dict(sorted(spec["paths"].items()))

    components = spec["components"]
    unused = _UNUSED_SCHEMAS | {each.query.__name__ for each in api_routes() if each.query}
    schemas = components["schemas"] | _reply_schemas()
    components["schemas"] = {name: schemas[name] for name in sorted(schemas.keys() - unused)}
    problem = {MEDIA_TYPE: {"schema": {"$ref": SCHEMA_REF + "Problem"}}}
    components["responses"] = {"Problem": {"description": "A problem.", "content": problem}}
    return spec


def _complete(entry: Json, operation: Operation) -> None:
    """Add to one operation what Powertools does not work out from the function's signature."""
    entry["responses"]["default"] = _PROBLEM
    entry.setdefault("security", [])
    if operation.status == 204:
        del entry["responses"]["204"]["content"]
    if operation.body:  # no body counts as {}
        fields = operation.body.model_fields.values()
        entry["requestBody"]["required"] = any(field.is_required() for field in fields)
    for parameter in entry.get("parameters", ()):
        if operation.query and parameter["in"] == "query":  # Powertools omits limits and defaults
            parameter["schema"] = operation.query.model_json_schema()["properties"][parameter["name"]]
        if parameter["in"] == "header":  # Powertools writes the name in lower case
            parameter["name"] = parameter["name"].title()
        # An optional parameter is left out, and is never null.
        parameter["schema"] = parameter["schema"].get("anyOf", [parameter["schema"]])[0]


def _reply_schemas() -> Json:
    types = vars(replies) | vars(release_replies)
    names = dict.fromkeys(["Problem", *(each.reply for each in api_routes() if each.reply)])
    _, schemas = TypeAdapter.json_schemas(
        [(name, "validation", TypeAdapter(types[name])) for name in names],
        ref_template=SCHEMA_REF + "{model}",
    )
    definitions: Json = schemas["$defs"]
    return definitions


if __name__ == "__main__":
    print(json.dumps(document(), indent=1, ensure_ascii=False))
