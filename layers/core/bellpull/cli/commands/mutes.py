"""`bellpull mutes`."""

from typing import Annotated

import typer

from bellpull.cli.api_client import Key, Url, open_client
from bellpull.cli.options import AsJson, UserId, not_empty
from bellpull.cli.results import print_result
from bellpull.cli.terminal import print_json, say, table, tenant_phrase
from bellpull.explanations import readable_time

app = typer.Typer(help="List, add and remove a user's mutes.", no_args_is_help=True)

AboutKey = Annotated[str, typer.Argument(callback=not_empty, help="An `about` key, such as project:7.")]
Tenant = Annotated[str | None, typer.Option(help="The key's tenant. Default: sends that have no tenant.")]


@app.command("list")
def list_mutes(
    user_id: UserId, tenant: Tenant = None, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """List the keys that a user has muted."""
    with open_client(url, key, as_json) as client:
        mutes = sorted(client.mutes(user_id, tenant=tenant), key=lambda each: each["key"])
    if as_json:
        print_json({"items": mutes})
    elif mutes:
        rows = [(each["key"], readable_time(each["created_at"]), _end(each["until"])) for each in mutes]
        table(("Key", "Since", "Until"), rows)
    else:
        say(f"User {user_id} has no mutes {tenant_phrase(tenant)}.")


@app.command()
def add(
    user_id: UserId,
    about: AboutKey,
    tenant: Tenant = None,
    until: Annotated[str | None, typer.Option(help="An instant, such as 2027-03-01T09:00:00Z.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Send a user nothing about a key."""
    with open_client(url, key, as_json) as client:
        mute = client.mute(user_id, about, tenant=tenant, until=until)
    print_result(
        as_json,
        mute,
        f"User {user_id} has muted {about} {tenant_phrase(tenant)}, until {_end(mute['until'])}.",
    )


@app.command()
def remove(
    user_id: UserId,
    about: AboutKey,
    tenant: Tenant = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Lift a mute."""
    with open_client(url, key, as_json) as client:
        client.unmute(user_id, about, tenant=tenant)
    result = {"key": about, "tenant": tenant, "muted": False}
    print_result(as_json, result, f"User {user_id} has no mute on {about} {tenant_phrase(tenant)} now.")


def _end(until: str | None) -> str:
    return readable_time(until) if until else "it is lifted"
