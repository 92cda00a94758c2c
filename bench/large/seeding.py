"""Fills a deployment to a given size. Most items are copies of a real one, written straight to the tables."""

import gc
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from random import Random

from bellpull import topology
from bellpull.domain import ids
from bellpull.domain.about import MOST_MUTES, Mute
from bellpull.domain.deliveries.delivery import delivery_id
from bellpull.domain.deliveries.statistics import Outcome
from bellpull.domain.notification import Notification
from bellpull.domain.tenants.membership import Membership
from bellpull.domain.tenants.tenant import Tenant
from bellpull.domain.timing.spans import DAY
from bellpull.store import keys
from bellpull.store.console.records import AuditLog
from bellpull.store.dynamodb.documents import Documents
from bellpull.store.dynamodb.table import DynamoTable, in_batches, new_item, number
from bellpull.store.inbox.items import StoredInboxItem, item_id
from bellpull.store.operations.statistics import CountChange
from bench import inputs
from bench.hot_paths import send
from bench.rig import BenchRig

TENANT = "acme"
EDITED = "comment/v1/en.toml"
_DAYS = 90
_FIRST_REVISION = {"rev": number(1)}


def seed(rig: BenchRig, rng: Random, size: int, user: str, address: str) -> dict[str, str]:
    """Returns the names that requests fill their paths with. docs/performance.md lists what `size` sets."""
    webhook = {"url": "https://example.com/hook", "format": "json"}
    rig.request("POST", "/v1/users/batch", {"users": [inputs.person(rng, user) | {"webhook": webhook}]})
    rig.request("PUT", f"/v1/tenants/{TENANT}", {"name": "Acme"})
    sent = send(rig, rng, inputs.notification(rng, "comment", "inbox", user_id=user, tenant=TENANT))
    mailed = send(rig, rng, inputs.notification(rng, "order_shipped", "email", to={"email": address}))
    audience = [f"{user}-{n}" for n in range(max(size // 10, 2))]
    staged = send(
        rig, rng, inputs.notification(rng, "comment", "push", user_ids=audience, rollout_percent=10)
    )
    rig.settle()
    _copy_message(rig, sent, size, to_inbox=True)
    _copy_message(rig, mailed, size // 10, to_inbox=False)
    _add_tenants_and_mutes(rig, user, size)
    _add_statistics(rig, size)
    _add_audit_entries(rig, user, size // 100)
    rig.discard_calls()
    rig.request("POST", f"/v1/topics/{user}/subscribers", {"user_ids": audience})
    earlier = _add_releases(rig, user, size // 100)
    gc.collect()
    gc.freeze()  # or the collector would charge a handler for the rig's own copies of the tables
    tokens, stamp = rig.wiring.tokens, rig.clock.stamp()
    return {
        "user_id": user,
        "address": address,
        "tenant_id": TENANT,
        "notification_id": sent,
        "staged": staged,
        "release_id": earlier,
        "category": "comment",
        "topic": user,
        "key": "project:new",
        "item_id": rig.request("GET", f"/v1/users/{user}/inbox")["items"][0]["id"],
        "device_id": rig.request("GET", f"/v1/users/{user}/devices")["items"][0]["id"],
        "link": tokens.unsubscribe_url(user, "campaign", "email", stamp).rpartition("/")[2],
        "page": tokens.preferences_url(user, stamp).rpartition("/")[2],
    }


def table_of(rig: BenchRig, table: topology.Table) -> DynamoTable:
    return DynamoTable(rig.wiring.aws, rig.settings.name(table.name))


def _copy_message(rig: BenchRig, sent: str, count: int, *, to_inbox: bool) -> None:
    store = rig.wiring.store
    first = store.notifications.get(sent)
    (row,) = store.deliveries.newest_first(first.user_id)
    copies = [
        replace(first, id=ids.notification_id(sent, n), stamp=first.stamp - n - 1) for n in range(count)
    ]
    stored = Documents(table_of(rig, topology.NOTIFICATIONS), Notification)
    stored.table.write(stored.item(keys.notification(each.id), each) | _FIRST_REVISION for each in copies)
    places = ((each, delivery_id(row.user_id, each.stamp, each.id, row.channel)) for each in copies)
    store.deliveries.overwrite(
        [replace(row, id=place, notification_id=each.id, stamp=each.stamp) for each, place in places]
    )
    if to_inbox:
        words = first.category, first.data["author"], first.data["text"], first.data["url"]
        items = (
            StoredInboxItem(each.id, each.stamp, *words, tenant=TENANT, id=item_id(each)) for each in copies
        )
        store.inbox.add_in_bulk([(row.user_id, item) for item in items], check=False)


def _add_tenants_and_mutes(rig: BenchRig, user: str, size: int) -> None:
    state, stamp = table_of(rig, topology.STATE), rig.clock.stamp()
    tenants, memberships, mutes = (Documents(state, kind) for kind in (Tenant, Membership, Mute))
    names = [f"tenant-{n}" for n in range(size // 10)]
    state.write(
        tenants.item(keys.tenant(name), Tenant(name, name.title())) | _FIRST_REVISION for name in names
    )
    state.write(new_item(keys.listed_tenant(name)) for name in names)
    state.write(
        memberships.item(keys.membership(user, name), Membership(name, stamp, channels={"sms": False}))
        | _FIRST_REVISION
        for name in names
    )
    muted = [f"project:{n}" for n in range(min(size, MOST_MUTES - 10))]
    state.write(mutes.item(keys.mute(user, None, key), Mute(key, stamp)) for key in muted)
    rig.wiring.store.people.change(user, lambda person: setattr(person, "mute_count", len(muted)))


def _add_statistics(rig: BenchRig, size: int) -> None:
    today = datetime.fromtimestamp(rig.clock.now(), UTC).date()
    ends = (
        ("sent", ""),
        ("delivered", ""),
        ("failed", "bounced"),
        ("suppressed", "muted"),
        ("failed", "expired"),
    )
    kinds = product(range(max(size // 100, 1)), ("email", "push"), ends)
    changes = [CountChange(size, Outcome(f"category_{n}", channel, *end), 7) for n, channel, end in kinds]
    rig.wiring.store.statistics.add(
        "shard", {(None, today - timedelta(day)): changes for day in range(_DAYS)}
    )


def _add_audit_entries(rig: BenchRig, user: str, count: int) -> None:
    log, until = AuditLog(table_of(rig, topology.STATE)), rig.clock.now() + DAY
    entry = {"staff": "staff@example.com", "what": "Looked at a person", "outcome": "done", "people": [user]}
    for _ in range(count):
        log.add(rig.clock.stamp(), until, **entry, address_hash=None, target=None)


def _add_releases(rig: BenchRig, user: str, count: int) -> str:
    """Publishes that many more templates, and goes back and forth as often. Returns the release before."""
    before = rig.request("GET", "/v1/releases/current")
    copied = {path: text for path, text in before["files"].items() if path.startswith("comment/")}
    for batch in in_batches(range(count), 10):  # a publish may take only ten seconds to check
        files = {
            f"copy_{count}_{n}{path.removeprefix('comment')}": copied[path] for n in batch for path in copied
        }
        before = rig.request("POST", "/v1/releases", {"base": before["id"], "files": files})
    edit = {EDITED: f"# {user}\n{copied[EDITED]}"}
    after = rig.request("POST", "/v1/releases", {"base": before["id"], "files": edit})
    for release in (before, after) * (count // 4):
        rig.request("POST", f"/v1/releases/{release['id']}/activate", {})
    return before["id"]
