"""Lends botocore sessions to local services. Making a session and its clients costs more than most tests."""

from functools import cache, partial

from bellpull.local.aws.session import sealed_session

_idle = []


class PooledSession:
    """A sealed session that keeps its clients, and passes their calls to the service that now has it."""

    def __init__(self):
        self.calls = None
        self._handlers = {}  # by botocore's name for the event
        self._session = sealed_session(self)
        self.create_client = cache(self._session.create_client)

    def make(self, *call):
        return self.calls.make(*call)

    def register(self, event, handler):
        if event not in self._handlers:
            self._session.register(event, partial(self._handle, event))
            self.create_client.cache_clear()  # a client has only the handlers from before it was made
        self._handlers[event] = handler

    def _handle(self, event, /, **details):
        return self._handlers[event](**details)

    def give_back(self):
        self.calls, self._handlers = None, dict.fromkeys(self._handlers)
        _idle.append(self)


def borrow_session(calls):
    session = _idle.pop() if _idle else PooledSession()
    session.calls = calls
    return session
