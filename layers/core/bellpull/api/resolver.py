"""Powertools' resolver, set up with our routers, CORS and error responses."""

from importlib import import_module
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, CORSConfig, Response
from pydantic_core import to_json

from bellpull.api.adapter import encoded_path, parse_json
from bellpull.api.operations import ApiRouter, Operation
from bellpull.api.problems import problem_document, problem_headers
from bellpull.api.request import ApiRequest
from bellpull.domain.errors import Refused

# Each module that has a `router`, and the path prefixes it serves. A router is imported and included on
# the first request under one of its prefixes, so a cold start does not load every route's code and models.
ROUTERS: dict[str, tuple[str, ...]] = {
    "routes.sending": ("/v1/notifications",),
    "routes.preview": ("/v1/notifications/preview",),
    "routes.notifications": ("/v1/notifications/", "/v1/broadcasts"),
    "routes.files": ("/v1/files",),
    "routes.categories": ("/v1/categories",),
    "routes.inbox": ("/v1/users/",),
    "routes.mutes": ("/v1/users/",),
    "routes.users": ("/v1/users",),
    "routes.preferences": ("/v1/users/",),
    "routes.tenants": ("/v1/tenants",),
    "routes.topics": ("/v1/topics/",),
    "routes.recipients": ("/v1/recipients/",),
    "routes.suppressions": ("/v1/suppressions/",),
    "routes.statistics": ("/v1/stats",),
    "routes.releases": ("/v1/releases",),
    "routes.web_push": ("/web-push-key",),
    "routes.health": ("/health",),
    "openapi": ("/openapi.json",),
    "pages.unsubscribe": ("/unsubscribe/",),
    "pages.preferences": ("/preferences/",),
    "pages.bell": ("/bell.js",),
}

_RECIPIENT_PAGES = ("unsubscribe", "preferences")


class ApiResolver(APIGatewayHttpResolver):
    def __init__(self, cors_origins: tuple[str, ...] = ()) -> None:
        super().__init__(
            cors=_cors(cors_origins),
            debug=False,  # otherwise POWERTOOLS_DEV would print every request, with its key and its text
            serializer=lambda value: to_json(value).decode(),
            json_body_deserializer=parse_json,
        )
        self.operations: list[Operation] = []
        self._included: set[str] = set()
        self.exception_handler(Exception)(self._answer_error)
        self.not_found(lambda _: self._answer_unmatched())
        # Powertools' own answer to OPTIONS is 204 for any path, without an Allow header.
        self.route(".*", "OPTIONS", include_in_schema=False)(lambda: self._answer_unmatched())

    def include_routers_for(self, path: str) -> None:
        for module, prefixes in ROUTERS.items():
            if path.startswith(prefixes):
                self.include_module(module)

    def include_module(self, module: str) -> None:
        if module not in self._included:
            router: ApiRouter = import_module(f"bellpull.api.{module}").router
            self.include_router(router)
            self.operations += router.operations
            self._included.add(module)

    def _answer_error(self, error: Exception) -> Response[Any]:
        """Turn any exception into a problem document, or into an error page for a recipient."""
        request: ApiRequest = self.context["request"]
        response = _problem_response(request, error)  # logs the error, unless it is the caller's
        if not _is_recipient_link(request.path):
            return response
        # Imported here because it loads Jinja, which a first accept does not need (75 ms).
        from bellpull.api.pages.recipient import RecipientPageRenderer

        return RecipientPageRenderer(request).error_page(response)

    def _answer_unmatched(self) -> Response[Any]:
        """Answer 404 for an unknown path. For a known one, list its methods: 204 to OPTIONS, else 405."""
        request: ApiRequest = self.context["request"]
        path = encoded_path(request)
        allowed = ", ".join(sorted({each.method for each in self.operations if each.matches(path)}))
        if not allowed:
            detail = 'There is no such route; GET /openapi.json lists them. A user id cannot hold "/" or "?".'
            raise Refused("unknown_route", detail, 404)
        if request.method == "OPTIONS":
            return Response(204, body="", headers={"Allow": allowed})
        response = _problem_response(
            request, Refused("method_not_allowed", f"This route takes {allowed}.", 405)
        )
        response.headers["Allow"] = allowed
        return response


def _cors(origins: tuple[str, ...]) -> CORSConfig | None:
    if not origins:
        return None
    return CORSConfig(
        allow_origin=origins[0],
        extra_origins=list(origins[1:]),
        allow_headers=["Idempotency-Key"],
        expose_headers=["Retry-After"],
        max_age=7200,
    )


def _problem_response(request: ApiRequest, error: Exception) -> Response[Any]:
    document = problem_document(error, request.services.telemetry)
    status = document["status"]
    return Response(status, body=to_json(document).decode(), headers=problem_headers(error, status))


def _is_recipient_link(path: str) -> bool:
    """Return whether this is a link from a message, even one that a mail client cut short ("/unsub")."""
    first = path.removeprefix("/").partition("/")[0]
    return bool(first) and any(page.startswith(first) for page in _RECIPIENT_PAGES)
