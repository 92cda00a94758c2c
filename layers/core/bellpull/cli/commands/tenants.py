"""`bellpull tenants`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from bellpull.cli.api_client import Key, Url, open_client
from bellpull.cli.options import AsJson, UserId, json_object, not_empty
from bellpull.cli.results import print_result
from bellpull.cli.terminal import field_rows, print_json, say, table
from bellpull.domain.errors import Refused

if TYPE_CHECKING:
    from bellpull_client.schemas import Tenant

app = typer.Typer(help="Set up customers' workspaces, and record who has left one.", no_args_is_help=True)

TenantId = Annotated[str, typer.Argument(callback=not_empty, help="The tenant's id.")]


@app.command("list")
def list_tenants(
    limit: Annotated[int | None, typer.Option(min=1, help="How many to show. Default: all.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List the tenants that have been created."""
    with open_client(url, key, as_json) as client:
        found = list(client.tenants(limit=limit))
    if as_json:
        print_json({"items": found})
    elif found:
        table(("Tenant", "Name"), [(each["id"], each["name"]) for each in found])
    else:
        say("There are no tenants. `bellpull tenants set` creates one.")


@app.command()
def show(tenant: TenantId, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Show a tenant's settings."""
    with open_client(url, key, as_json) as client:
        if (found := client.tenant(tenant)) is None:
            raise Refused(
                "unknown_tenant", f"There is no tenant {tenant}. `bellpull tenants set` creates one."
            )
    _show(found, as_json)


@app.command("set")
def set_tenant(
    tenant: TenantId,
    name: Annotated[str | None, typer.Option(help="What templates show as tenant.name.")] = None,
    attributes: Annotated[
        str | None, typer.Option(metavar="JSON", help="Merged into its attributes.")
    ] = None,
    from_name: Annotated[str | None, typer.Option(help="The display name of its mail.")] = None,
    reply_to: Annotated[str | None, typer.Option(help="Where replies to its mail go.")] = None,
    preferences: Annotated[str | None, typer.Option(metavar="JSON", help="Merged into its defaults.")] = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Create a tenant, or change the settings that are given. An empty text clears one."""
    settings = _given(name=name)
    if email := _given(from_name=from_name, reply_to=reply_to):
        settings["email"] = email
    for field, written in (("attributes", attributes), ("preferences", preferences)):
        if written is not None:
            settings[field] = json_object(written, f"--{field}")
    with open_client(url, key, as_json) as client:
        _show(client.update_tenant(tenant, **settings), as_json)


@app.command()
def delete(tenant: TenantId, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Delete a tenant's settings. Users' choices and messages there are kept."""
    with open_client(url, key, as_json) as client:
        existed = client.tenant(tenant) is not None
        client.delete_tenant(tenant)
    line = f"The settings of {tenant} are deleted." if existed else f"There was no tenant {tenant}."
    print_result(as_json, {"tenant": tenant, "deleted": existed}, line)


@app.command()
def leave(
    tenant: TenantId, user_id: UserId, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """Record that a user has left. Their waiting messages, inbox items, tokens and links there end."""
    with open_client(url, key, as_json) as client:
        client.leave_tenant(tenant, user_id)
    line = f"User {user_id} has left {tenant}. Its broadcasts skip them until `bellpull tenants rejoin`."
    print_result(as_json, {"tenant": tenant, "user_id": user_id, "away": True}, line)


@app.command()
def rejoin(
    tenant: TenantId, user_id: UserId, url: Url = None, key: Key = None, as_json: AsJson = False
) -> None:
    """Let a tenant's broadcasts reach a user who had left."""
    with open_client(url, key, as_json) as client:
        client.rejoin_tenant(tenant, user_id)
    line = f"The broadcasts of {tenant} reach user {user_id} from now on."
    print_result(as_json, {"tenant": tenant, "user_id": user_id, "away": False}, line)


def _given(**options: str | None) -> dict[str, Any]:
    return {name: value or None for name, value in options.items() if value is not None}


def _show(tenant: Tenant, as_json: bool) -> None:
    if as_json:
        print_json(tenant)
        return
    fields = {
        "id": tenant["id"],
        "name": tenant["name"],
        "attributes": tenant["attributes"],
        **tenant["email"],
        **tenant["preferences"],
    }
    table(("Field", "Value"), field_rows(fields))
    for note in tenant.get("ignored", ()):
        say(f"No effect: {note}")
