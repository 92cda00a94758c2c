"""Serves a `Bell` on loopback, for the client and the command line. It can be told to misbehave."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from typer.testing import CliRunner

from bellpull.cli.main import app

LOSE_REPLY = "lose the reply"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self):
        front = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        front.requests.append((self.command, self.path, body))
        step = front.script.pop(0) if front.script else None
        if step in (None, LOSE_REPLY):
            reply = front.bell.request(self.command, self.path, None, dict(self.headers), None, body)
            status, headers, content = reply.status, {}, reply.body
        else:
            status, headers, content = step
        if step == LOSE_REPLY:
            self.close_connection = True
            return
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        content = b"" if status == 204 else content  # a client would read a body as the next reply
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def log_message(self, *ignored):
        pass


class Front(ThreadingHTTPServer):
    """`script` says what the next requests get: None, LOSE_REPLY, or a (status, headers, body) instead."""

    def __init__(self, bell):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.bell, self.script, self.requests = bell, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def run(self, *arguments, **options):
        environment = {"BELLPULL_URL": self.url, "BELLPULL_API_KEY": None}
        words = [str(each) for each in arguments]
        return CliRunner().invoke(app, words, env=environment, catch_exceptions=False, **options)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)


@contextmanager
def fronting(bell):
    with Front(bell) as front:
        threading.Thread(target=front.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield front
        finally:
            front.shutdown()
