"""`bellpull why`: what became of a person's messages, in a sentence each."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from bellpull.cli.api_client import Key, Url, open_client
from bellpull.cli.commands.notifications import describe_delivery
from bellpull.cli.look_ups import could_be_an_id, look_up_address, owners_of
from bellpull.cli.options import AsJson, InTenant, not_empty
from bellpull.cli.terminal import print_json, say
from bellpull.domain.errors import Refused
from bellpull.domain.ids import is_recipient_id
from bellpull.domain.people.renumbering import current_form
from bellpull.domain.terms import Json
from bellpull.explanations import BLOCK_CAUSES, explain, readable_time

if TYPE_CHECKING:
    from bellpull_client import Client
    from bellpull_client.schemas import Channel, Delivery, Recipient, Suppression, User

_TEMPLATE_FAULTS = ("render_error", "no_template", "too_large")


def why(
    who: Annotated[
        str, typer.Argument(callback=not_empty, help="A user id, an email address or a phone number.")
    ],
    category: Annotated[str | None, typer.Option(help="Only this category.")] = None,
    channel: Annotated[str | None, typer.Option(help="Only this channel.")] = None,
    tenant: InTenant = None,
    since: Annotated[
        str | None, typer.Option(help="A UTC day or an instant: 2027-03-01 or 2027-03-01T09:00:00Z.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many of the newest to show.")] = 20,
    url: Url = None,
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Answer "why didn't I get it?" in a sentence for each message."""
    if since and re.fullmatch(r"\d{4}-\d\d-\d\d", since):
        since += "T00:00:00Z"
    with open_client(url, key, as_json) as client:
        recipient = look_up_address(client, who)
        profiles, address = _identify(client, who, recipient), recipient["address"] if recipient else None
        people = []
        for user_id, profile in profiles.items():
            log = list(
                client.deliveries(
                    user_id,
                    category=category,
                    channel=cast("Channel", channel),
                    tenant=tenant,
                    since=since,
                    limit=limit + 1,
                )
            )
            deliveries = _explained(client, log[:limit])
            people.append(
                {"user_id": user_id, "profile": profile, "deliveries": deliveries, "more": len(log) > limit}
            )
        theirs = (each for user in profiles.values() if user for each in (user["email"], user["phone"]))
        addresses = dict.fromkeys(map(current_form, filter(None, (address, *theirs))))
        suppressions = [
            found for each in addresses if "?" not in each and (found := client.suppression(each))
        ]
        if not people and not suppressions:
            raise Refused(
                "unknown_user", f"Nobody has the id, email address or phone number {who}. {_hint(who)}"
            )
    if as_json:
        print_json({"users": people, "suppressions": suppressions})
        return
    for suppression in suppressions:
        _say_suppression(suppression)
    for person in people:
        _say_person(person, filtered=bool(category or channel or tenant or since))
    if not people:
        say("No user has this address now.")


def _hint(who: str) -> str:
    if re.fullmatch(r"[\d\s().-]{7,}", who):
        return "A phone number needs its + and country code, unless the project has a default_country."
    return "The log is kept by user, so try their id."


def _identify(client: Client, who: str, recipient: Recipient | None) -> dict[str, User | None]:
    """Find users by id and by address, as an id may look like an address. Add what was sent with `to`."""
    found: dict[str, User | None] = {}
    if could_be_an_id(who):
        profile = client.user(who)
        # A user id that was sent to has a delivery log even if it has no profile.
        if profile or any(client.deliveries(who, limit=1)):
            found[who] = profile
    if recipient:
        found |= {user["user_id"]: user for user in owners_of(client, recipient["address"])}
        if recipient["user_id"]:
            found[recipient["user_id"]] = None
    return found


def _explained(client: Client, log: list[Delivery]) -> list[Json]:
    """Add an explanation to each delivery and, if it went into a digest, that digest's deliveries."""
    digests: dict[str | None, list[Delivery]] = {}
    for delivery in log:  # a digest is newer than its items, so it is usually in this log already
        digests.setdefault(delivery["notification_id"], []).append(delivery)
    for digest_id in filter(None, {each["digest_id"] for each in log} - digests.keys()):
        digests[digest_id] = _report_of(client, digest_id).get("deliveries", [])
    unrendered = {each["notification_id"] for each in log if each["reason"] in _TEMPLATE_FAULTS}
    releases = {each: _report_of(client, each).get("release") for each in unrendered}
    return [
        {
            **delivery,
            **(
                {"release": releases[delivery["notification_id"]]}
                if delivery["reason"] in _TEMPLATE_FAULTS
                else {}
            ),
            "explanation": explain(delivery),
            "digest": [
                {**each, "explanation": explain(each)} for each in digests.get(delivery["digest_id"], ())
            ],
        }
        for delivery in log
    ]


def _report_of(client: Client, notification_id: str) -> Mapping[str, Any]:
    """Return an empty report for a digest that is still being created, or a notification that has expired."""
    from bellpull_client import ApiError  # slow: urllib3

    try:
        return client.status(notification_id)
    except ApiError as error:
        if error.status != 404:
            raise
        return {}


def _say_suppression(suppression: Suppression) -> None:
    for block in suppression["entries"]:
        cause = BLOCK_CAUSES[block["kind"]]
        note = "" if block["reason"] == block["kind"] else f" Note: {block['reason']}"
        since = readable_time(block["since"])
        state = (
            f"unsubscribed from {block['category']} by {block['channel']}"
            + (f" in the tenant {block['tenant']}" if "tenant" in block else "")
            if "category" in block
            else "suppressed"
        )
        say(f"{suppression['address']} has been {state} since {since}, because {cause}.{note}", bold=True)


def _say_person(person: Json, filtered: bool) -> None:
    profile = person["profile"]
    known = [profile[name] for name in ("name", "email", "phone", "time_zone") if profile and profile[name]]
    about = ", ".join(known) if profile else "sent to, but never created"
    if is_recipient_id(person["user_id"]):
        say(f"Recipient {person['user_id']} (sent to by address, with `to`)", bold=True)
    else:
        say(f"User {person['user_id']}{about and f' ({about})'}", bold=True)
    for notification_id, group in groupby(person["deliveries"], lambda each: each["notification_id"]):
        deliveries = list(group)
        say()
        first = deliveries[0]
        where = f" in tenant {first['tenant']}" if first.get("tenant") else ""
        say(f"{readable_time(first['created_at'])}  {first['category']}{where}  {notification_id}")
        for delivery in deliveries:
            say(f"  {delivery['channel']:<6} {_line(delivery)}")
            if delivery.get("release"):
                say(f"{'':<9}It was accepted under the templates' release {delivery['release']}.")
            for digest in delivery["digest"]:
                say(f"{'':<9}The digest {digest['notification_id']}: {_line(digest)}")
    if not person["deliveries"]:
        say("No message matches." if filtered else "No message was addressed to them in the last 90 days.")
    elif person["more"]:
        say()
        say("There are older ones: raise --limit.")


def _line(delivery: Delivery) -> str:
    facts = [delivery["target"], readable_time(delivery["history"][-1]["at"])]
    return f"{describe_delivery(delivery)} ({', '.join(filter(None, facts))})"
