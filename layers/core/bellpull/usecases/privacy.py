"""Exports all that is stored on a person, and erases them."""

import re
from dataclasses import fields
from typing import Any

from bellpull import topology
from bellpull.domain.email.options import NO_OPTIONS
from bellpull.domain.errors import bad_cursor
from bellpull.domain.ids import is_recipient_id
from bellpull.domain.notification import Notification
from bellpull.domain.people.person import Person
from bellpull.domain.terms import Json
from bellpull.domain.timing.clock import rfc3339
from bellpull.messaging.jobs import EraseJob
from bellpull.pipeline.schedule.timers import enqueue, schedule
from bellpull.pipeline.shared.content.compose import hide
from bellpull.services import Services
from bellpull.store.keys import subscription
from bellpull.usecases import inbox
from bellpull.usecases.delivery_log import delivery_log
from bellpull.usecases.reply_size import MOST_BYTES, first_that_fit, reply_bytes
from bellpull.usecases.users import memberships, mutes, people, recipients, writes

_PAGE = 100
_TOPICS_A_PAGE = 10_000
_BYTES_A_PART = MOST_BYTES // 4  # for each of the deliveries, their notifications, the inbox and the topics
_END = "end"
_CURSOR = "([^~]*)~([^~]*)(?:~([0-9a-f]{26}))?(?:~t([0-9a-f]{26}))?" + f"(?:~({mutes.CURSOR_PATTERN}))?"
_ALL_WORKERS_KNOW = 3 * topology.LEASE  # by then, every worker that read the person earlier has ended


def export(
    services: Services, user_id: str, cursor: str | None, address: str | None = None
) -> dict[str, Any]:
    """Returns one page. The cursor joins those of the log, inbox, topics, tenants and mutes with ~.

    `address` is a `to` recipient's, whose opt-outs are exported even if their log is empty.
    """
    parts = re.fullmatch(_CURSOR, cursor or "~")
    if not parts:
        raise bad_cursor()
    in_log, in_inbox, in_topics, in_tenants, in_mutes = parts.groups()
    nothing: Json = {"items": [], "next": None}
    person = services.store.people.get(user_id)
    log, notifications = (nothing, []) if in_log == _END else _log_page(services, person, in_log or None)
    items = nothing
    if in_inbox != _END:
        items = inbox.all_items(services, user_id, _PAGE, in_inbox or None, _BYTES_A_PART)
    topics: dict[str, int] = {}
    if in_topics or not cursor:
        topics, in_topics = services.store.topics.page_of_user(user_id, _TOPICS_A_PAGE, in_topics)
        if len(fitting := first_that_fit(topics, _BYTES_A_PART)) < len(topics):
            topics, in_topics = (
                {topic: topics[topic] for topic in fitting},
                subscription(user_id, fitting[-1])[-1],
            )
    tenants: list[Json] = []
    if in_tenants or not cursor:
        tenants, in_tenants = memberships.export_page(services, person, in_tenants)
    muted = mutes.export_mutes(services, person, in_mutes) if in_mutes or not cursor else nothing
    others = list(filter(None, (in_topics, in_tenants and f"t{in_tenants}", muted["next"])))
    following = (log["next"] or _END, items["next"] or _END, *others)
    own = list(filter(None, (person.email, person.phone)))
    if is_recipient_id(user_id) and not address:
        address = next((each["target"] for each in log["items"] if each["target"]), None)
    suppressed = services.store.suppressions.batch_get([address] if address else own).fetch()
    return {
        "user_id": user_id,
        "profile": people.profile_of(person) if person.exists else None,
        "preferences": people.stored_preferences(person),
        "devices": people.exported_devices(person, services.clock.now()),
        "topics": [topic for topic, stamp in topics.items() if stamp > person.erased],
        "tenants": tenants,
        "mutes": muted["items"],
        "suppressions": [
            {"address": address, "reason": block, "note": entry.note, "created_at": rfc3339(at)}
            for address, entry in suppressed.items()
            for block, at in entry.blocks.items()
        ]
        + [
            {"address": address, "reason": "unsubscribed", "category": category, "created_at": rfc3339(at)}
            | ({"tenant": tenant} if tenant else {})
            for address, entry in suppressed.items()
            for at, category, _, tenant in entry.unsubscribes
        ],
        # What was sent to their addresses with `to` has an export of its own.
        "recipients": [
            {"address": each, "user_id": found}
            for each in own
            if (found := recipients.logged_id(services, each))
        ],
        "notifications": notifications,
        "files": [
            {"notification_id": each["notification_id"], **file}
            for each in notifications
            for file in each.get("email", {}).get("attachments", ())
        ],
        "deliveries": log["items"],
        "inbox": items["items"],
        "next": "~".join(following) if log["next"] or items["next"] or others else None,
    }


def _log_page(services: Services, person: Person, cursor: str | None) -> tuple[Json, list[Json]]:
    """Returns a page of the log, and its notifications that were for this person alone."""
    limit = _PAGE // 4
    while True:
        log = delivery_log(services, person, limit, cursor, most_bytes=_BYTES_A_PART)
        ids = {each["notification_id"] for each in log["items"]}
        found = services.store.notifications.batch_get(ids).fetch()
        notifications = [
            {
                "notification_id": each.id,
                "category": each.category,
                "tenant": each.tenant,
                "about": list(each.about),
                "created_at": rfc3339(each.accepted_at),
                "data": hide(each.data, each.secret),
                "user": each.user,
                **({"email": _email_of(each)} if each.email != NO_OPTIONS else {}),
            }
            for each in found.values()
            if each.is_only_for(person.id)
        ]
        if limit == 1 or reply_bytes(notifications) <= _BYTES_A_PART:
            return log, notifications
        limit //= 2


def _email_of(notification: Notification) -> Json:
    email = notification.email
    files = [{"file_id": each.file_id, **each.describe()} for each in email.attachments]
    return {"cc": email.cc, "bcc": email.bcc, "reply_to": email.reply_to, "attachments": files}


def erase(services: Services, user_id: str) -> None:
    """Replaces the person with their id and the time, which stops all in flight. A job deletes the rest."""
    _erase_until(services, user_id, services.clock.stamp())


def _erase_until(services: Services, user_id: str, stamp: int) -> None:
    job = EraseJob(user_id, stamp)

    def edit(person: Person) -> None:
        # First, because a retry after the write would no longer know their addresses.
        if person.exists and not is_recipient_id(user_id):
            for recipient, until in recipients.ids_to_erase_with(services, person, stamp).items():
                _erase_until(services, recipient, until)
        tombstone = Person(user_id, exists=False, erased=max(stamp, person.erased))
        writes.forget_addresses(services, person)
        for address in filter(None, (person.email, person.phone)):
            services.store.suppressions.drop_note(address)
        for field in fields(Person):
            setattr(person, field.name, getattr(tombstone, field.name))

    schedule(services, [(job, services.clock.now() + _ALL_WORKERS_KNOW)])
    services.store.people.change(user_id, edit)
    enqueue(services, job)
