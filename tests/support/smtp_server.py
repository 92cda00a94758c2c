"""An aiosmtpd server on a free loopback port, which keeps what it gets and can be told to misbehave."""

import asyncio
import threading
from contextlib import contextmanager

from aiosmtpd.smtp import SMTP, AuthResult

DROP = "drop the connection"


class MailServer:
    def __init__(self, password):
        self.password = password
        self.mails = []  # aiosmtpd's envelopes
        self.sessions = []
        self.replies = {}  # by "MAIL", "DATA" or an address: the next replies, in place of 250
        self.port = None

    def provider(self, more=""):
        return f'{{ type = "smtp", host = "127.0.0.1", port = {self.port}, rate = 1000{more} }}'

    def _reply(self, session, name):
        reply = self.replies[name].pop(0) if self.replies.get(name) else "250 OK"
        if reply == DROP:
            session.transport.abort()
        return reply

    def authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=given.password.decode() == self.password, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self._reply(server, "MAIL")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if (reply := self._reply(server, address)).startswith("250"):
            envelope.rcpt_tos.append(address)
        return reply

    async def handle_DATA(self, server, session, envelope):
        if (reply := self._reply(server, "DATA")) in ("250 OK", DROP):
            self.mails.append(envelope)
        return reply


@contextmanager
def mail_server(*, starttls=None, implicit=None, password=None):
    server, loop = MailServer(password), asyncio.new_event_loop()
    login = {"authenticator": server.authenticate, "auth_require_tls": False} if password else {}

    def session():
        server.sessions.append(SMTP(server, hostname="test", tls_context=starttls, loop=loop, **login))
        return server.sessions[-1]

    async def stop():
        listening.close()
        for each in server.sessions:
            if each.transport:
                each.transport.abort()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    listening = loop.run_until_complete(loop.create_server(session, "127.0.0.1", 0, ssl=implicit))
    server.port = listening.sockets[0].getsockname()[1]
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result(10)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
