"""How commands that do not call the API answer: in words or as JSON, and with exit code 1 when refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from bellpull.cli.service import Exit, fail
from bellpull.cli.terminal import print_json, say
from bellpull.domain.errors import ProjectError, Refused


def answer(as_json: bool, value: object, *lines: str) -> None:
    if as_json:
        print_json(value)
    else:
        for line in lines:
            say(line)


@contextmanager
def reporting(as_json: bool) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        fail(as_json, Exit.REFUSED, error.code, error.detail)
    except ProjectError as error:
        fail(as_json, Exit.REFUSED, "project_invalid", "; ".join(str(error).splitlines()))
