"""Simulates API Gateway's WebSocket API: its three routes, and the management API that posts to a client."""

import base64
import itertools
from typing import Any, Protocol
from urllib.parse import parse_qsl, unquote, urlsplit

from botocore.awsrequest import AWSResponse

from bellpull import topology
from bellpull.domain.terms import Json
from bellpull.local.aws.responses import json_error, response
from bellpull.local.runtime.async_invokes import AsyncInvokes
from bellpull.local.runtime.functions import LocalFunctions


class SocketClient(Protocol):
    """Neither method may wait for the client."""

    def send(self, message: str) -> None: ...
    def close(self) -> None: ...


class SocketGateway:
    def __init__(self, functions: LocalFunctions, invokes: AsyncInvokes) -> None:
        self.clients: dict[str, SocketClient] = {}  # by connection id
        self._functions = functions
        self._invokes = invokes
        self._numbers = itertools.count(1)

    def attach(self, session: Any) -> None:
        session.register("before-send.apigatewaymanagementapi", self._answer)

    def connect(self, target: str, client: SocketClient) -> tuple[int, str]:
        """Runs $connect on the caller's thread. Returns its status, and the connection's id."""
        connection_id = base64.urlsafe_b64encode(next(self._numbers).to_bytes(11)).decode()
        url = urlsplit(target)
        if url.path != f"/{topology.LIVE_STAGE}":
            return 403, connection_id
        event = _event("$connect", "CONNECT", connection_id)
        if parameters := dict(parse_qsl(url.query)):
            event["queryStringParameters"] = parameters
        invocation = self._functions.prepare(self._invokes.function, event)
        invocation.run()
        if invocation.error:
            self._functions.on_crash(invocation)
            return 502, connection_id
        if invocation.result["statusCode"] == 200:
            self.clients[connection_id] = client
        return invocation.result["statusCode"], connection_id

    def receive(self, connection_id: str, message: str) -> None:
        self._invokes.add(_event("$default", "MESSAGE", connection_id) | {"body": message})

    def disconnect(self, connection_id: str) -> None:
        if client := self.clients.pop(connection_id, None):
            client.close()
            self._invokes.add(_event("$disconnect", "DISCONNECT", connection_id))

    def close_all(self) -> None:
        for connection_id in list(self.clients):
            self.disconnect(connection_id)

    def _answer(self, request: Any, **_: Any) -> AWSResponse:
        path, _slash, quoted = urlsplit(request.url).path.rpartition("/")
        if path != f"/{topology.LIVE_STAGE}/@connections":
            return json_error(403, "ForbiddenException", "Forbidden")
        if not (client := self.clients.get(unquote(quoted))):
            return json_error(410, "GoneException", "")
        if request.method == "DELETE":
            self.disconnect(unquote(quoted))
            return response(204)
        client.send(request.body.decode())
        return response(200)


def _event(route: str, kind: str, connection_id: str) -> Json:
    context = {"routeKey": route, "eventType": kind, "connectionId": connection_id}
    return {"requestContext": context | {"stage": topology.LIVE_STAGE}, "isBase64Encoded": False}
