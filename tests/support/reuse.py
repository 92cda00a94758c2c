"""What the tests' services share, because making it for each would cost more than most tests do."""

from contextlib import contextmanager
from functools import cache, partial
from unittest.mock import patch

from bellpull.domain.releases.history import hash_of
from bellpull.local import console_simulation
from bellpull.local.aws.session import sealed_session
from bellpull.paths import STARTER
from bellpull.rendering import Templates
from bellpull.rendering.check import check_project

_idle_sessions = []
_templates = {}  # by their files' hash and their default locale
_starters_findings = {}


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

    def give_back(self, calls):
        """Does nothing if the service with these `calls` has already given it back."""
        if self.calls is calls:
            self.calls, self._handlers = None, dict.fromkeys(self._handlers)
            _idle_sessions.append(self)


def borrow_session(calls):
    session = _idle_sessions.pop() if _idle_sessions else PooledSession()
    session.calls = calls
    return session


def _from_folder_once(folder, default_locale, from_folder=Templates.from_folder):
    read = from_folder(folder, default_locale)
    if read.known_facts:  # a bundle's, which are not among its files
        return read
    return _templates.setdefault((hash_of(read.folder.files), default_locale), read)


def _check_the_starter_once(project, folder):
    if folder != STARTER:  # no test changes the starter's files
        return check_project(project, folder)
    if (settings := repr(project)) not in _starters_findings:
        _starters_findings[settings] = check_project(project, folder)
    return _starters_findings[settings]


@contextmanager
def shared_templates():
    """Folders with the same files are compiled once, and the local console checks the starter once."""
    with (
        patch.object(Templates, "from_folder", _from_folder_once),
        patch.object(console_simulation, "check_project", _check_the_starter_once),
    ):
        yield
