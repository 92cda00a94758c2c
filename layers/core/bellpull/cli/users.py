"""`bellpull users`."""

import json
from typing import Annotated

import typer

from bellpull.cli.account_output import AsJson
from bellpull.cli.importing.command import import_users
from bellpull.cli.service import Exit, Key, Url, calling, fail, given
from bellpull.cli.terminal import print_json, printable, say, table
from bellpull.domain.errors import Refused
from bellpull.domain.explanations import readable_time

app = typer.Typer(help="Import, show, export and erase users.", no_args_is_help=True)
app.command("import")(import_users)

UserId = Annotated[str, typer.Argument(callback=given, help="The user's id.")]


@app.command()
def show(user_id: UserId, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Show a user's profile, preferences and devices."""
    with calling(url, key, as_json) as client:
        if (user := client.user(user_id)) is None:
            raise Refused("unknown_user", f"There is no user {user_id}.")
        preferences, devices = client.preferences(user_id), client.devices(user_id)
    if as_json:
        print_json({**user, "preferences": preferences, "devices": devices})
        return
    rows = [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in {**user, **preferences}.items()
        if value not in (None, {})
    ]
    for device in devices:
        state = (
            f"last seen {readable_time(device['last_seen_at'])}{'' if device['enabled'] else ', disabled'}"
        )
        rows.append((f"{device['platform']} device", f"{device['id']}, {state}"))
    table(("Field", "Value"), rows)


@app.command()
def export(user_id: UserId, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Print all that is stored on a user, always as JSON."""
    with calling(url, key, as_json) as client:
        print_json(client.export_user(user_id))


@app.command()
def erase(
    user_id: UserId,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Erase a user: profile, devices, inbox and log. It cannot be undone."""
    with calling(url, key, as_json) as client:
        if not (yes or typer.confirm(printable(f"Erase user {user_id} at {client.url} for good?"), err=True)):
            fail(as_json, Exit.REFUSED, "not_confirmed", "Nothing was erased.")
        client.erase_user(user_id)
    if as_json:
        print_json({"user_id": user_id, "erased": True})
    else:
        say(f"User {user_id} is erased.")
