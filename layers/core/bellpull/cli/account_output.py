"""How the operator's commands answer: in words or as JSON, and with exit code 1 when refused."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from bellpull.domain.errors import ProjectError, Refused

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def answer(as_json: bool, value: object, *lines: str) -> None:
    typer.echo(json.dumps(value, indent=2) if as_json else "\n".join(lines))


@contextmanager
def reporting(as_json: bool) -> Iterator[None]:
    try:
        yield
    except (Refused, ProjectError) as error:
        problem = {"code": getattr(error, "code", "project_invalid"), "detail": str(error)}
        typer.echo(json.dumps(problem) if as_json else error, err=not as_json)
        raise typer.Exit(1) from None
