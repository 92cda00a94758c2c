"""`bellpull users`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from bellpull.cli.api_client import Key, Url, open_client
from bellpull.cli.importing.command import import_users
from bellpull.cli.look_ups import could_be_an_id, look_up_address, owners_of
from bellpull.cli.options import AsJson, InTenant, UserId, not_empty
from bellpull.cli.results import Exit, fail, print_result
from bellpull.cli.terminal import field_rows, print_json, printable, say, table
from bellpull.domain.errors import Refused
from bellpull.domain.ids import is_recipient_id
from bellpull.explanations import readable_time

if TYPE_CHECKING:
    from bellpull_client import Client

app = typer.Typer(help="Import, show, export and erase users.", no_args_is_help=True)
app.command("import")(import_users)

IdOrAddress = Annotated[
    str, typer.Argument(callback=not_empty, help="A user's id, or an address that was sent to with `to`.")
]


def _recipient_address(client: Client, who: str) -> tuple[str | None, str]:
    """Return the address if `who` names a `to` recipient, and the ids of the users who also have it.

    Any other address is refused. `export` would find nothing, and `erase` would store it as an erased id.
    """
    recipient = look_up_address(client, who)
    if recipient is None or (could_be_an_id(who) and client.user(who)):
        return None, ""
    owners = ", ".join(user["user_id"] for user in owners_of(client, recipient["address"]))
    if recipient["user_id"]:
        return recipient["address"], owners
    # Bare digits may be a phone number, or the id of a user who has no profile.
    if owners or not who.isdecimal():
        whose = f"It belongs to user {owners}." if owners else "No user has it."
        raise Refused(
            "not_an_id", f"{who} is an address, and the log has nothing sent to it with `to`. {whose}"
        )
    return None, ""


@app.command()
def show(user_id: UserId, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Show a user's profile, preferences and devices."""
    with open_client(url, key, as_json) as client:
        if (user := client.user(user_id)) is None:
            raise Refused("unknown_user", f"There is no user {user_id}.")
        preferences, devices = client.preferences(user_id), client.devices(user_id)
    if as_json:
        print_json({**user, "preferences": preferences, "devices": devices})
        return
    rows = field_rows({**user, **preferences})
    for device in devices:
        state = f"last seen {readable_time(device['last_seen_at'])}"
        state += "" if device["enabled"] else ", disabled"
        rows.append((f"{device['platform']} device", f"{device['id']}, {state}"))
    table(("Field", "Value"), rows)


@app.command()
def export(user_id: IdOrAddress, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Print all that is stored on a user or a `to` recipient, always as JSON."""
    with open_client(url, key, as_json) as client:
        address, owners = _recipient_address(client, user_id)
        print_json(client.export_recipient(address) if address else client.export_user(user_id))
    if owners:
        typer.echo(printable(f"User {owners} has this address too. Export them by their id."), err=True)


@app.command()
def erase(
    user_id: IdOrAddress,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Erase a user or a `to` recipient: profile, devices, inbox and log. It cannot be undone."""
    with open_client(url, key, as_json) as client:
        address, owners = _recipient_address(client, user_id)
        existed = bool(address or client.user(user_id))
        what = f"what was sent to {address} with `to`" if address else f"user {user_id}"
        if not (yes or typer.confirm(printable(f"Erase {what} at {client.url} for good?"), err=True)):
            fail(as_json, Exit.REFUSED, "not_confirmed", "Nothing was erased.")
        if address:
            client.erase_recipient(address)
        else:
            client.erase_user(user_id)
    if owners:
        typer.echo(
            printable(f"User {owners} has this address too, and stays. Erase them by their id."), err=True
        )
    if as_json:
        print_json(
            ({"address": address} if address else {"user_id": user_id}) | {"erased": True, "existed": existed}
        )
    elif address or is_recipient_id(user_id):
        say(f"What was sent to {address or user_id} with `to` is erased. Its opt-outs stay.")
    elif existed:
        say(f"User {user_id} is erased.")
    else:
        say(f"There was no user {user_id}; check the id. Anything that was sent to that id is erased.")


@app.command("webhook-secret")
def replace_webhook_secret(
    user_id: UserId, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """Make a new signing secret for a user's `json` webhook, and print it. The old one signs for a day."""
    with open_client(url, key, as_json) as client:
        secret = client.replace_webhook_secret(user_id)
    print_result(as_json, {"secret": secret}, secret)


@app.command("preferences")
def preferences_in_force(
    user_id: UserId, tenant: InTenant = None, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """Show which categories and channels are on for a user, and what decides each."""
    with open_client(url, key, as_json) as client:
        items = client.effective_preferences(user_id, tenant=tenant)
    if as_json:
        print_json({"items": items})
        return
    rows = [
        (item["category"], channel, "on" if each["enabled"] else "off", each["digest"], each["decided_by"])
        for item in items
        for channel, each in item["channels"].items()
    ]
    table(("Category", "Channel", "State", "Digest", "Decided by"), rows)
