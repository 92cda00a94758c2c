"""`bellpull templates`: check and preview a project's templates, with no service running."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from bellpull.cli.options import AsJson, ProjectFolder, json_object
from bellpull.cli.results import exit_on_error
from bellpull.cli.terminal import counted, print_json
from bellpull.domain.deliveries.content import Content
from bellpull.domain.errors import Refused, Unrenderable
from bellpull.domain.people.locales import parse_locale
from bellpull.paths import LOCALES_FOLDER, TEMPLATES_FOLDER

app = typer.Typer(help="Check and preview templates.", no_args_is_help=True)


@app.command()
def check(
    folder: ProjectFolder = Path(),
    stage: Annotated[str, typer.Option(help="Only this stage; by default, every stage's settings.")] = "",
    as_json: AsJson = False,
) -> None:
    """Render every template in every locale. Exits with 1 on errors; warnings alone pass."""
    # Imported here: it loads pydantic and every channel, which add over 100 ms to every command.
    from bellpull.rendering.check import check_folder

    findings = check_folder(folder, stage)
    errors = sum(finding.severity == "error" for finding in findings)
    if as_json:
        print_json({"ok": not errors, "findings": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            typer.secho(str(finding), fg="red" if finding.severity == "error" else "yellow")
        typer.echo(f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}")
    raise typer.Exit(1 if errors else 0)


@app.command()
def preview(
    template: Annotated[str, typer.Argument(help="Such as order_shipped, or order_shipped_v3.")],
    locale: Annotated[str | None, typer.Option(help="The reader's; by default the project's.")] = None,
    channel: Annotated[str | None, typer.Option(help="Only this channel, such as email.")] = None,
    data: Annotated[str, typer.Option(help="A JSON object, laid over sample.json.")] = "{}",
    count: Annotated[int, typer.Option(min=1, help="Over 1, a digest of that many.")] = 1,
    html: Annotated[Path | None, typer.Option(help="Also write the email's HTML to this file.")] = None,
    folder: ProjectFolder = Path(),
    as_json: AsJson = False,
) -> None:
    """Show a template as a sample user would get it."""
    # Imported here: they load pydantic and every channel, which add over 100 ms to every command.
    from bellpull.channels.email.spec import EMAIL
    from bellpull.channels.registry import CHANNELS
    from bellpull.project import load_project
    from bellpull.rendering import Templates
    from bellpull.rendering.phrases import Catalogues
    from bellpull.rendering.samples import sample_context, with_sample_tenant

    if channel not in (None, *CHANNELS):
        raise typer.BadParameter(f"must be one of {', '.join(CHANNELS)}", param_hint="--channel")
    try:
        locale = locale and parse_locale(locale)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--locale") from None
    with exit_on_error(as_json):
        project = load_project(folder)
        templates = Templates.from_folder(folder / TEMPLATES_FOLDER, project.default_locale)
        pinned = templates.resolve(template)
        given = with_sample_tenant(templates, pinned, templates.sample(pinned) | json_object(data, "--data"))
        context = sample_context(project, pinned, given, locale or project.default_locale, count)
        context = replace(context, catalogues=Catalogues(folder / LOCALES_FOLDER))
        wanted = [channel] if channel else templates.channels(pinned)
        try:
            contents = {each: templates.render(pinned, each, context) for each in CHANNELS if each in wanted}
            if html:
                html.write_text(templates.render(pinned, EMAIL.name, context)["html"], "utf-8")
        except Unrenderable as error:
            raise Refused(error.reason, str(error)) from None
        except OSError as error:
            raise Refused("cannot_write", f"Cannot write {html}: {error.strerror}.") from None
    if as_json:
        print_json({"template": pinned, "locale": context.locale, "channels": contents})
    else:
        typer.echo(f"{pinned}, for a reader in {context.locale}")
        for name, content in contents.items():
            _show(name, content)


@app.command()
def phrases(
    locale: Annotated[str, typer.Argument(help="Such as sv, or pt-PT.")], folder: ProjectFolder = Path()
) -> None:
    """Write locales/LOCALE.po with Bellpull's own phrases, to add a language or change its wording."""
    # Imported here: they load pydantic and every channel, which add over 100 ms to every command.
    from bellpull.project import load_project
    from bellpull.rendering.locale_order import language_problem
    from bellpull.rendering.phrases.po_files import catalogue_text, shipped_phrases

    try:
        locale = parse_locale(locale)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="LOCALE") from None
    if problem := language_problem(locale):
        raise typer.BadParameter(problem[1], param_hint="LOCALE")
    file = folder / LOCALES_FOLDER / f"{locale}.po"
    with exit_on_error(False):
        load_project(folder)  # refuses a folder that is no project
        try:
            file.parent.mkdir(exist_ok=True)
            with file.open("x", encoding="utf-8") as opened:
                opened.write(catalogue_text(shipped_phrases(), locale, {}))
        except OSError as error:
            raise Refused("cannot_write", f"Cannot write {file}: {error.strerror}.") from None
    typer.echo(f"Wrote {file}. Fill in each msgstr that you want, then run `bellpull templates check`.")


def _show(channel: str, content: Content) -> None:
    typer.secho(f"\n{channel}", bold=True)
    for field, value in content.items():
        shown = f"{len(value.encode()):,} bytes; --html FILE saves it" if field == "html" else str(value)
        first, *rest = shown.split("\n")
        typer.echo("\n".join([f"  {field:<10}{first}", *(f"{'':<12}{line}".rstrip() for line in rest)]))
