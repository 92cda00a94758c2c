"""Spares a botocore client the work that it would repeat, to the same end, on every call.

Requests and replies stay what they are with a stock client, and tests/test_lean_client.py holds them to that.
"""

import base64
import json
from functools import cache, lru_cache, partial
from hashlib import sha256
from typing import Any
from urllib.parse import quote_plus

from botocore.auth import SIGNED_HEADERS_BLACKLIST, SigV4Auth, _host_from_url
from botocore.awsrequest import AWSPreparedRequest
from botocore.parsers import JSONParser, ResponseParserFactory
from botocore.serialize import JSONSerializer

# Those called for every message. Others may need what is left out here: S3's endpoint depends on the bucket.
_SERVICES = ("dynamodb", "sqs", "sns", "sesv2", "pinpoint", "pinpoint-sms-voice-v2")
# In these, parameters and results already have the form that they take on the wire, but for binary values.
_PLAIN = ("GetItem", "PutItem", "UpdateItem", "BatchGetItem", "BatchWriteItem", "Query", "Scan")
_PLAIN_OUTPUTS = frozenset(f"{name}Output" for name in _PLAIN)


def _with_bytes(value: dict[str, Any]) -> dict[str, Any]:
    return {"B": base64.b64decode(value["B"])} if isinstance(value.get("B"), str) else value


class _ItemSerializer(JSONSerializer):  # type: ignore[misc]
    _encode = json.JSONEncoder(default=lambda data: base64.b64encode(data).decode()).encode

    def serialize_to_request(self, parameters: dict[str, Any], operation_model: Any) -> Any:
        if operation_model.name not in _PLAIN:
            return super().serialize_to_request(parameters, operation_model)
        request = super().serialize_to_request({}, operation_model)
        return request | {"body": self._encode(parameters).encode()}


class _ItemParser(JSONParser):  # type: ignore[misc]
    def _handle_json_body(self, raw_body: bytes, shape: Any) -> Any:
        if not raw_body or shape.name not in _PLAIN_OUTPUTS:
            return super()._handle_json_body(raw_body, shape)
        return json.loads(raw_body, object_hook=_with_bytes if b'"B"' in raw_body else None)


class _ItemParsers(ResponseParserFactory):  # type: ignore[misc]
    def create_parser(self, protocol_name: str) -> _ItemParser:
        return _ItemParser()


@lru_cache(256, typed=True)
def _quoted(value: object) -> str:
    """A broadcast's messages differ in little but the endpoint."""
    return quote_plus(str(value))


_host_of = lru_cache(64)(_host_from_url)


class _Signer(SigV4Auth):  # type: ignore[misc]
    """The stock signer copies the headers into an email message twice, and the request once more."""

    def headers_to_sign(self, request: Any) -> dict[str, str]:
        named = {name.lower(): value for name, value in request.headers.raw_items()}
        signed = {name: value for name, value in named.items() if name not in SIGNED_HEADERS_BLACKLIST}
        return {"host": _host_of(request.url), **signed}

    def canonical_headers(self, signed: dict[str, str]) -> str:
        return "\n".join(f"{name}:{self._header_value(signed[name])}" for name in sorted(signed))

    def payload(self, request: Any) -> str:
        return sha256(request.data.encode() if isinstance(request.data, str) else request.data).hexdigest()


def _lean_signer(stock: Any, **options: Any) -> Any:
    auth = stock(**options)
    return (
        _Signer(auth.credentials, auth._service_name, auth._region_name) if type(auth) is SigV4Auth else auth
    )


def _encode_form(params: dict[str, Any], **_: Any) -> None:
    """Or else it is encoded once to be signed, and again to be sent."""
    if isinstance(params["body"], dict):
        params["body"] = "&".join(f"{_quoted(name)}={_quoted(each)}" for name, each in params["body"].items())


def _prepared(request: Any) -> Any:
    """With the headers in a plain dict: every step from here to the socket looks each of them up."""
    headers = {name: value.encode() for name, value in request.headers.raw_items()}
    if request.method not in ("GET", "HEAD", "OPTIONS"):
        headers["Content-Length"] = str(len(request.data))
    return AWSPreparedRequest(
        request.method, request.url, headers, request.data or None, request.stream_output, request.context
    )


class _LeanClient:
    meta: Any
    _endpoint: Any
    _request_signer: Any
    _user_agent_creator: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._resolved: dict[str, tuple[Any, dict[str, Any]]] = {}
        agent = self._user_agent_creator
        agent.to_string = cache(agent.to_string)
        self.meta.events.unregister(
            f"request-created.{self.meta.service_model.service_id.hyphenize()}",
            agent.rebuild_and_replace_user_agent_handler,
        )
        self.meta.events.register_last("before-call", _encode_form)
        self._endpoint.prepare_request = _prepared
        # A client calls one host, so the same pool and the same proxy are found each time.
        http = self._endpoint.http_session
        http._manager.connection_from_url = lru_cache(8)(http._manager.connection_from_url)
        http._proxy_config.proxy_url_for = lru_cache(8)(http._proxy_config.proxy_url_for)
        self._request_signer.get_auth_instance = partial(_lean_signer, self._request_signer.get_auth_instance)
        if self.meta.service_model.service_name == "dynamodb":
            self._serializer = _ItemSerializer()
            self._endpoint._response_parser_factory = _ItemParsers()

    def _resolve_endpoint_ruleset(self, operation: Any, params: Any, context: dict[str, Any]) -> Any:
        """Once an operation. Only a table's ARN or an SES EndpointId would alter it, and we pass neither."""
        if operation.name not in self._resolved:
            endpoint = super()._resolve_endpoint_ruleset(operation, params, context)  # type: ignore[misc]
            found = {name: value for name, value in context.items() if name in ("auth_type", "signing")}
            self._resolved[operation.name] = endpoint, found
        endpoint, signing = self._resolved[operation.name]
        context.update(signing)
        return endpoint


def _add_base(base_classes: list[type], **_: Any) -> None:
    base_classes.insert(-1, _LeanClient)


def make_lean(session: Any) -> None:
    """Applies to the clients that this session makes from now on."""
    for service in _SERVICES:
        session.register(f"creating-client-class.{service}", _add_base, unique_id=f"lean-{service}")
