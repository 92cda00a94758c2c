"""`bellpull pause`, `resume` and `categories`: the kill switch."""

from typing import Annotated

import typer

from bellpull.cli.api_client import Key, Url, open_client
from bellpull.cli.options import AsJson, not_empty
from bellpull.cli.results import print_result
from bellpull.cli.terminal import print_json, table
from bellpull.explanations import readable_time

Category = Annotated[str, typer.Argument(callback=not_empty, help="As `bellpull categories` lists it.")]


def pause(category: Category, url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """Stop a category's messages, queued ones too. New ones are still accepted, and wait."""
    with open_client(url, key, as_json) as client:
        paused = client.pause(category)
    advice = f"`bellpull resume {category}` sends what waits; --discard drops it."
    print_result(as_json, paused, f"{category} is paused. {advice}")


def resume(
    category: Category,
    discard: Annotated[bool, typer.Option("--discard", help="Drop what has waited.")] = False,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Let a paused category go on."""
    with open_client(url, key, as_json) as client:
        resumed = client.resume(category, discard=discard)
    held = "dropped" if discard else "on its way"
    print_result(as_json, resumed, f"{category} is running. Whatever a pause held is {held}.")


def categories(url: Url = None, key: Key = None, as_json: AsJson = False) -> None:
    """List the categories, and which are paused."""
    with open_client(url, key, as_json) as client:
        found = client.categories()
    if as_json:
        print_json({"items": found})
        return
    rows = [
        (
            each["name"],
            each["kind"],
            ", ".join(each["channels"]),
            (at := each["paused_at"]) and readable_time(at),
        )
        for each in found
    ]
    table(("Category", "Kind", "Channels", "Paused since"), rows)
