"""`bellpull doctor`: what in an AWS account would keep a project's messages from arriving."""

from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from bellpull.cli.account import Region, Stage, reaching
from bellpull.cli.account_output import AsJson, answer, reporting

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red", "unknown": "red"}


def doctor(
    folder: Annotated[Path, typer.Option("--project", help="The folder that holds bellpull.toml.")] = Path(),
    stage: Stage = "",
    region: Region = None,
    as_json: AsJson = False,
) -> None:
    """Check your AWS account against this project, and say how to cure each fault. It changes nothing."""
    from bellpull.cli.checkup import examine
    from bellpull.project import load_project

    with reporting(as_json):
        project = load_project(folder, stage)
        with reaching(stage, region, deployed=False) as account:
            findings = list(examine(account, project))

    lines = []
    for finding in findings:
        state = typer.style(f"{finding.state:<9}", fg=_COLOURS[finding.state])
        lines.append(f"{state}{finding.subject}: {finding.detail}")
        if finding.cure:
            lines.append(indent(finding.cure, " " * 9))
    well = all(finding.state in ("ok", "warning") for finding in findings)
    answer(as_json, {"ok": well, "findings": [asdict(finding) for finding in findings]}, *lines)
    if not well:
        raise typer.Exit(1)
