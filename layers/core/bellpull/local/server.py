"""Serves the local service on a loopback port, with keep-alive, which Werkzeug's server lacks."""

import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, cast

from werkzeug.serving import DechunkedInput

from bellpull.domain.errors import Refused
from bellpull.local import dev_routes
from bellpull.local.aws.s3 import LARGEST_UPLOAD, UPLOAD_PATH, check_upload_size
from bellpull.local.runtime.gateway import MOST_BYTES, HttpResponse, check_size
from bellpull.local.service import KEY, LocalService
from bellpull.local.socket_server import SocketServer

LOOPBACK = "127.0.0.1"
_LOOPBACK_NAMES = (LOOPBACK, "localhost", "[::1]")


def _check_caller(service: LocalService, path: str, headers: dict[str, str]) -> None:
    """Blocks DNS rebinding and cross-origin requests, since any web page can know the local API key."""
    host = headers.get("host", "").lower()
    name, _, port = host.rpartition(":")
    if (name if port.isdigit() else host) not in _LOOPBACK_NAMES:
        raise Refused(
            "host_not_allowed", "Host: the local service answers only as 127.0.0.1 or localhost.", 403
        )
    origin = headers.get("origin")
    # A form on a page that sends no referrer has the origin "null", even when it posts to its own site.
    from_own_form = origin == "null" and headers.get("sec-fetch-site") == "same-origin"
    if origin in (None, f"http://{host}") or from_own_form:
        return
    if path.startswith("/unsubscribe/"):
        return  # mail providers post from their own origins, and the signed link authorises them
    if dev_routes.is_local(path):
        raise Refused("origin_not_allowed", "Origin: only the service's own pages may call this route.", 403)
    service.reload()
    if not {origin, "*"} & set(service.wiring.project.cors_origins):
        raise Refused("origin_not_allowed", "Origin: add it to cors_origins in bellpull.toml.", 403)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self) -> None:
        service = cast(Server, self.server).service
        headers = {name.lower(): ",".join(self.headers.get_all(name, ())) for name in self.headers}
        target = self.path.encode("latin-1").decode(errors="replace")
        try:
            body = self._read_body(headers)
            _check_caller(service, target.partition("?")[0], headers)
            reply = service.request(self.command, target, headers, body)
        except Refused as refusal:
            reply = HttpResponse.problem(refusal)
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            if name.lower() != "content-length":
                self.send_header(name, value)
        for cookie in reply.cookies:
            self.send_header("Set-Cookie", cookie)
        has_body = reply.status not in (204, 304)
        if has_body:
            self.send_header("Content-Length", str(len(reply.body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        if has_body and self.command != "HEAD":
            self.wfile.write(reply.body)

    def __getattr__(self, name: str) -> Callable[[], None]:
        if name.startswith("do_"):
            return self._answer
        raise AttributeError(name)

    def _read_body(self, headers: dict[str, str]) -> bytes:
        closing = self.close_connection
        self.close_connection = True  # if the body is refused unread, the connection cannot be reused
        is_upload = self.path.startswith(UPLOAD_PATH)  # on AWS it goes straight to S3
        most, check = (LARGEST_UPLOAD, check_upload_size) if is_upload else (MOST_BYTES, check_size)
        length = headers.get("content-length", "0").strip()
        if headers.get("transfer-encoding", "").lower() == "chunked":
            try:
                body = DechunkedInput(self.rfile).read(most + 1) or b""  # type: ignore[arg-type]
            except OSError as error:
                raise Refused("invalid_request", f"The chunked body is broken: {error}", 400) from None
            check(len(body))
        elif length.isascii() and length.isdigit() and len(length) < 20:
            check(int(length))
            body = self.rfile.read(int(length))
        else:
            raise Refused("invalid_request", "Content-Length: give one number of bytes.", 400)
        self.close_connection = closing
        return body

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(socketserver.ThreadingTCPServer):
    """Binds its port when it is created, and serves requests inside its `with` block."""

    allow_reuse_address = sys.platform != "win32"  # on Windows it would let two servers share a port
    daemon_threads = True
    request_queue_size = 128
    key = KEY

    def __init__(
        self, folder: Path, port: int, log: Callable[[dict[str, Any]], None], **options: Any
    ) -> None:
        super().__init__((LOOPBACK, port), _Connection)
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}"
        self._sockets = SocketServer(LOOPBACK, lambda: self.service.sockets)
        try:
            self.service: LocalService = LocalService(
                folder, self.url, log, live_url=self._sockets.url, **options
            )
            self.service.read_templates()
        except BaseException:
            self.server_close()
            self._sockets.close()
            raise

    def __enter__(self) -> "Server":
        threading.Thread(target=self.service.run_in_background, daemon=True).start()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        self._sockets.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()
        self.service.close()
        self._sockets.close()

    def shutdown_request(self, request: Any) -> None:
        """Discards unread input first. Closing with some left would send a TCP reset, and lose the reply."""
        try:
            request.shutdown(socket.SHUT_WR)
            request.settimeout(1)
            while request.recv(1 << 20):
                pass
        except OSError:
            pass  # the caller has gone
        self.close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)
