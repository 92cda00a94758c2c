"""Terminal output. Control characters in text from users or providers are escaped."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

import typer

# Special spaces, and the joiners used in some scripts and in emoji.
_HARMLESS = "\u00a0\u200c\u200d\u202f\u3000"
_UNWRAPPED = 10_000  # columns, so that a pipe gets each row on one line


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in _HARMLESS else ascii(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tenant_phrase(tenant: str | None) -> str:
    return f"in tenant {tenant}" if tenant else "outside tenants"


def say(line: str = "", *, bold: bool = False) -> None:
    typer.secho(printable(line), bold=bold or None)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def field_rows(fields: Mapping[str, object]) -> list[tuple[str, str]]:
    """Return a row for each field that is set, with all but text as JSON."""
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in fields.items()
        if value not in (None, {})
    ]


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console  # slow, like the next two
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as captured:
        console.print(grid)
    typer.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))
