"""Hooks that disturb the functions' calls, and a caller that copes with them."""

from itertools import count

from bellpull.local.aws import partiql
from bellpull.local.invocation import Killed
from tests.support.harness import aws_error


def ask(bell, method, path, body=None, headers=None):
    """Makes the request again while it gets a 5xx, as a careful caller would. Returns the reply's JSON."""
    for _ in range(30):
        if (reply := bell.request(method, path, body, headers)).status < 500:
            assert reply.status < 300, reply.text
            return reply.json if reply.text else None
    raise AssertionError(f"{path} keeps failing")


def kill_at(number, counts=lambda call: True):
    """Returns a hook that kills the function at the call with this number, among those that count."""
    numbers = count()

    def kill(call):
        if counts(call) and next(numbers) == number:
            raise Killed

    return kill


def fail_or_kill(random, share, services=("dynamodb", "sqs")):
    """Returns a hook that fails this share of the calls to the services, and kills at one call in 200."""

    def hook(call):
        if call.service in services and random.random() < share:
            raise aws_error("InternalServerError", 500)
        if random.random() < 0.005:
            raise Killed

    return hook


def disturb_statement(monkeypatch, matches, fault, times):
    """`fault(run)` takes the place of a bulk write's statement that `matches`. Returns those it replaced."""
    execute, used = partiql.execute, []

    def disturbed(backend, statement, *more):
        if matches(statement) and len(used) < times:
            used.append(statement)
            return fault(lambda: execute(backend, statement, *more))
        return execute(backend, statement, *more)

    monkeypatch.setattr(partiql, "execute", disturbed)
    return used


def error(code):
    """Returns the reply to a statement that failed."""
    return {"Error": {"Code": code}}
