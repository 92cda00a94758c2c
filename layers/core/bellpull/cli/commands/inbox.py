"""`bellpull inbox`."""

from enum import StrEnum
from typing import Annotated

import typer

from bellpull.cli.api_client import Key, Url, open_client
from bellpull.cli.options import AsJson, InTenant, UserId, not_empty
from bellpull.cli.results import print_result
from bellpull.cli.terminal import print_json, say, table
from bellpull.explanations import readable_time

app = typer.Typer(help="Read and change a user's inbox.", no_args_is_help=True)

OfCategory = Annotated[str | None, typer.Option("--category", help="Only this category's items.")]
InArchive = Annotated[bool, typer.Option("--archived", help="Look in the archive.")]


class ItemState(StrEnum):
    READ = "read"
    UNREAD = "unread"
    ARCHIVED = "archived"
    UNARCHIVED = "unarchived"


@app.command("list")
def list_items(
    user_id: UserId,
    unread: Annotated[bool, typer.Option("--unread", help="Only unread items.")] = False,
    archived: InArchive = False,
    category: OfCategory = None,
    tenant: InTenant = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 20,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """List a user's items, newest first."""
    with open_client(url, key, as_json) as client:
        items = list(
            client.inbox(
                user_id, unread=unread, archived=archived, category=category, tenant=tenant, limit=limit
            )
        )
    if as_json:
        print_json({"items": items})
    elif not items:
        say("There are no such items.")
    else:
        rows = (
            (
                readable_time(each["created_at"]),
                "read" if each["read"] else "unread",
                each["category"],
                each["tenant"],
                each["title"] or each["body"],
                each["id"],
            )
            for each in items
        )
        table(("Arrived", "State", "Category", "Tenant", "Title", "Id"), rows)


@app.command()
def count(
    user_id: UserId,
    archived: InArchive = False,
    category: OfCategory = None,
    tenant: InTenant = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Count a user's unread items."""
    with open_client(url, key, as_json) as client:
        badge = client.unread(user_id, archived=archived, category=category, tenant=tenant)
    print_result(as_json, badge, f"{badge['label']} unread")


@app.command()
def mark(
    user_id: UserId,
    item_id: Annotated[str, typer.Argument(callback=not_empty, help="The item's id.")],
    state: Annotated[ItemState, typer.Argument(help="What to mark it as.")],
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Mark one item read, unread, archived or unarchived."""
    with open_client(url, key, as_json) as client:
        change = {
            ItemState.READ: client.mark_read,
            ItemState.UNREAD: client.mark_unread,
            ItemState.ARCHIVED: client.archive,
            ItemState.UNARCHIVED: client.unarchive,
        }
        item = change[state](user_id, item_id)
    print_result(as_json, item, f"The item is {state}.")


@app.command("read-all")
def read_all(
    user_id: UserId,
    through: Annotated[str | None, typer.Option(metavar="ITEM", help="Leave newer items unread.")] = None,
    tenant: InTenant = None,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Mark every item read, and count what is left unread."""
    with open_client(url, key, as_json) as client:
        client.mark_all_read(user_id, through=through, tenant=tenant)
    count(user_id, tenant=tenant, url=url, key=key, as_json=as_json)
