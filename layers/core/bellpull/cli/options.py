"""Options and arguments that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
InTenant = Annotated[str | None, typer.Option("--tenant", help="Only in this tenant.")]
ProjectFolder = Annotated[Path, typer.Option("--project", help="The folder that holds bellpull.toml.")]


def json_object(written: str, option: str) -> dict[str, Any]:
    try:
        value = json.loads(written)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise typer.BadParameter('must be a JSON object, such as {"order_id": 8812}', param_hint=option)
    return value


def not_empty(text: str) -> str:
    """Reject an empty argument, such as a script's unset variable."""
    if not text.strip():
        raise typer.BadParameter("must not be empty")
    return text


UserId = Annotated[str, typer.Argument(callback=not_empty, help="The user's id.")]
