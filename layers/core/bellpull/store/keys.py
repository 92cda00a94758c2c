"""Every DynamoDB key, table by table.

A key is (partition key,) or (partition key, sort key). In the layouts below:

- <user> is `user_key(user_id)`, a hash, because a user id can have any length and script.
- <stamp> is a time in microseconds, and <due> a time in seconds. Both are padded with zeros to sort as text.

Items are already stored under these keys, so a layout never changes.
"""

import math
from datetime import date
from typing import NamedTuple

from bellpull.domain.ids import address_hash, fingerprint, user_key, within_tenant
from bellpull.topology import TIMER_SHARDS

Key = tuple[str] | tuple[str, str]

_ONLY = "-"  # the sort key of an item that is alone in its partition
_LAST = "~"  # sorts after every other character in a key


class KeyRange(NamedTuple):
    """The items of one partition with a sort key from `first` to `last`. By default, all of them."""

    partition: str
    first: str = "!"
    last: str = _LAST


def _stamp(stamp: int) -> str:
    return f"{stamp:016d}"


def _due(due: float) -> str:
    return f"{math.ceil(due):010d}"


def _starting_with(partition: str, word: str) -> KeyRange:
    return KeyRange(partition, f"{word}#", f"{word}{_LAST}")


# Table `notifications`:  <notification id>
# Table `people`:         <user id>


def notification(notification_id: str) -> Key:
    return (notification_id,)


def person(user_id: str) -> Key:
    return (user_id,)


# Table `deliveries`:  <user> | <stamp>_<notification id>_<channel>
# A delivery's id is its two keys joined by "_", so a receipt leads straight to the row.


def delivery(delivery_id: str) -> Key:
    user, _, rest = delivery_id.partition("_")
    return user, rest


def delivery_id_of(key: Key) -> str:
    return "_".join(key)


def deliveries_since(user_id: str, stamp: int) -> KeyRange:
    return KeyRange(user_key(user_id), _stamp(stamp))


def deliveries_until(user_id: str, stamp: int) -> KeyRange:
    return KeyRange(user_key(user_id), "0", _stamp(stamp) + _LAST)


# Table `inbox`:  <user>                | <item id>   an item
#                 <user>#<tag>          | <item id>   its copy in a tenant's inbox
#                 either, then #archive | <item id>   the same, once it is archived
#                 <user>                | watermark   how far "mark all as read" reached, and other marks
# An item's id is <stamp>_<notification id>, and then _<tag> if it has a tenant. <tag> is the tenant's hash.

_ARCHIVE = "#archive"


def tenant_tag(tenant: str | None) -> str:
    return fingerprint(tenant, length=20) if tenant else ""


def inbox_item_id(stamp: int, notification_id: str, tag: str) -> str:
    return "_".join(filter(None, (_stamp(stamp), notification_id, tag)))


def stamp_of_inbox_item(item_id: str) -> int:
    return int(item_id.partition("_")[0])


def tenant_tag_of_inbox_item(item_id: str) -> str:
    return "".join(item_id.split("_")[3:])


def inbox_items(user_id: str, tag: str = "", *, archived: bool, until: int | None = None) -> KeyRange:
    partition = user_key(user_id) + (f"#{tag}" if tag else "") + (_ARCHIVE if archived else "")
    # ":" follows "9", so the range leaves out the watermark.
    return KeyRange(partition, "0", ":" if until is None else _stamp(until) + _LAST)


def inbox_item(user_id: str, item_id: str, tag: str = "", *, archived: bool) -> Key:
    return inbox_items(user_id, tag, archived=archived).partition, item_id


def is_inbox_archive(partition: str) -> bool:
    return partition.endswith(_ARCHIVE)


def inbox_marks(user_id: str) -> Key:
    return user_key(user_id), "watermark"


# Table `timers`:  <shard>            | <due>#<order>#<hash of the job>   a job that waits for its time
#                  paused#<category>  | <due>#<order>#<hash of the job>   a job that waits for a resume

SHARDS = tuple(str(shard) for shard in range(TIMER_SHARDS))
_PAUSED = "paused#"


def shard_of(subject: str) -> str:
    return SHARDS[int(fingerprint(subject, length=8), 16) % TIMER_SHARDS]


def paused_partition(category: str) -> str:
    return _PAUSED + category


def paused_category(partition: str) -> str | None:
    """Returns the category whose jobs wait in this partition, or None for a shard."""
    return partition.removeprefix(_PAUSED) if partition.startswith(_PAUSED) else None


def timer(partition: str, due: float, order: int, job: str) -> Key:
    """The same job at the same time has the same key, so setting a timer twice stores one item."""
    return partition, f"{_due(due)}#{_stamp(order)}#{fingerprint(job, length=16)}"


def timer_due_and_order(sort_key: str) -> tuple[int, int]:
    due, order, _ = sort_key.split("#")
    return int(due), int(order)


def timers_due(partition: str, by: float) -> KeyRange:
    return KeyRange(partition, "0", _due(int(by)) + _LAST)


# Table `state` holds everything below.
#
# Operations:  keys              | <hash of the secret>   an API key
#              recipient-key     | -                      the key that `to` recipients' ids are hashed with
#              pause#<category>  | -                      whether the category is paused
#              pace#<provider>   | -                      the provider's send slots and circuit breaker
#              faults#<id>       | -                      how often the SQS message with this id has failed

API_KEYS = KeyRange("keys")
RECIPIENT_KEY: Key = ("recipient-key", _ONLY)
_PACE = "pace#"


def api_key(secret_hash: str) -> Key:
    return API_KEYS.partition, secret_hash


def pause(category: str) -> Key:
    return f"pause#{category}", _ONLY


def job_faults(message_id: str) -> Key:
    return f"faults#{message_id}", _ONLY


def provider_state(provider: str) -> Key:
    return _PACE + provider, _ONLY


def is_provider_state(key: Key) -> bool:
    return key[0].startswith(_PACE)


# Lookups:  address#<hash of the address>    | -        the address's entry on the suppression list
#           holders#<hash of the address>    | <user>   a user who has the address
#           former#<user>                    | <key>    the key of the entry for an address that they had
#           connection#<connection id>       | -        the user of a WebSocket connection
#           device#<device id>               | -        the users who claim the device
#           reference#<hash of a message id> | -        the delivery that a provider's message id belongs to


def suppression(address: str) -> Key:
    return suppression_by_hash(address_hash(address))


def suppression_by_hash(hashed: str) -> Key:
    return f"address#{hashed}", _ONLY


def address_holders(address: str) -> KeyRange:
    return KeyRange(f"holders#{address_hash(address)}", "0")


def address_holder(address: str, user_id: str) -> Key:
    return address_holders(address).partition, user_key(user_id)


def former_addresses(user_id: str) -> KeyRange:
    return KeyRange(f"former#{user_key(user_id)}")


def former_address(user_id: str, address: str) -> Key:
    return former_addresses(user_id).partition, suppression(address)[0]


def suppression_of_former_address(key: Key) -> Key:
    return key[-1], _ONLY


def hash_of_former_address(key: Key) -> str:
    return key[-1].partition("#")[2]


def connection_owner(connection_id: str) -> Key:
    return f"connection#{connection_id}", _ONLY


def device_claims(device_id: str) -> Key:
    return f"device#{device_id}", _ONLY


def provider_reference(provider_id: str) -> Key:
    return f"reference#{fingerprint(provider_id)}", _ONLY


# Topics:  topic#<hash of the topic>  | <user>                a subscriber, for fan-out
#          topics#<user>              | <hash of the topic>   the same subscription, for export and erasure


def subscribers(topic: str, part: int | None = None) -> KeyRange:
    """`part`, from 0 to 15, selects the subscribers whose <user> starts with that hex digit."""
    partition = f"topic#{fingerprint(topic)}"
    return KeyRange(partition, "0") if part is None else KeyRange(partition, f"{part:x}", f"{part:x}{_LAST}")


def subscriber(topic: str, user_id: str) -> Key:
    return subscribers(topic).partition, user_key(user_id)


def subscriptions(user_id: str) -> KeyRange:
    return KeyRange(f"topics#{user_key(user_id)}")


def subscription(user_id: str, topic: str) -> Key:
    return subscriptions(user_id).partition, fingerprint(topic)


# Tenants:  tenant#<hash of the id> | -                      a tenant's settings
#           tenants                 | <id>                   an entry in the list of tenants
#           memberships#<user>      | <hash of the tenant>   the person's choices there, and when they left

TENANT_LIST = KeyRange("tenants", " ", "\U0010ffff")  # an id can start with any printable character


def tenant(tenant_id: str) -> Key:
    return f"tenant#{fingerprint(tenant_id)}", _ONLY


def listed_tenant(tenant_id: str) -> Key:
    return TENANT_LIST.partition, tenant_id


def memberships(user_id: str) -> KeyRange:
    return KeyRange(f"memberships#{user_key(user_id)}")


def membership(user_id: str, tenant: str) -> Key:
    return memberships(user_id).partition, fingerprint(tenant)


# About keys, where <key> is a hash of the tenant and the key:
#     mutes#<user> | <hash of the tenant><key>     a mute
#     about#<key>  | cancel                        up to when the key's notifications are cancelled
#     about#<key>  | broadcast#<stamp>_<id>        a broadcast with the key
#     about#<key>  | secret#<stamp>_<id>           a scheduled notification with the key and a secret value


def _about(tenant: str | None, key: str) -> str:
    return fingerprint(within_tenant(tenant, key))


def mutes(user_id: str) -> KeyRange:
    return KeyRange(f"mutes#{user_key(user_id)}")


def mutes_in_tenant(user_id: str, tenant: str | None) -> KeyRange:
    prefix = fingerprint(tenant or "")
    return KeyRange(mutes(user_id).partition, prefix, prefix + _LAST)


def mute(user_id: str, tenant: str | None, key: str) -> Key:
    partition, prefix, _ = mutes_in_tenant(user_id, tenant)
    return partition, prefix + _about(tenant, key)


def key_cancel(tenant: str | None, key: str) -> Key:
    return f"about#{_about(tenant, key)}", "cancel"


def indexed_until(tenant: str | None, key: str, broadcasts: bool, stamp: int) -> KeyRange:
    prefix = "broadcast#" if broadcasts else "secret#"
    return KeyRange(key_cancel(tenant, key)[0], prefix, prefix + _stamp(stamp) + _LAST)


def indexed_by_key(tenant: str | None, key: str, broadcast: bool, stamp: int, notification_id: str) -> Key:
    partition, prefix, _ = indexed_until(tenant, key, broadcast, stamp)
    return partition, f"{prefix}{_stamp(stamp)}_{notification_id}"


def indexed_notification_id(key: Key) -> str:
    return key[-1].partition("_")[2]


# Limits:  sent#<user> | cap#<category>#<channel>               the messages that count against a cap
#          sent#<user> | collapse#<channel>#<hash of the key>   the newest message under a collapse key
# In a tenant, a cap's key ends in #<hash of the tenant>, and a collapse key's hash includes the tenant.


def _sent(user_id: str) -> str:
    return f"sent#{user_key(user_id)}"


def cap(user_id: str, category: str, channel: str, tenant: str | None) -> Key:
    return _sent(user_id), f"cap#{category}#{channel}" + (f"#{fingerprint(tenant)}" if tenant else "")


def caps(user_id: str) -> KeyRange:
    return _starting_with(_sent(user_id), "cap")


def collapse_key(user_id: str, channel: str, key: str) -> Key:
    return _sent(user_id), f"collapse#{channel}#{fingerprint(key)}"


def collapse_keys(user_id: str) -> KeyRange:
    return _starting_with(_sent(user_id), "collapse")


# Digests:  digests#<user> | window#<name>                        when the open window closes
#           digests#<user> | entry#<group>#<due>#<delivery id>   a delivery that waits for its digest
#           digests#<user> | closing#<group>                     the lease of the worker that closes a window
#           digests#<user> | items#<digest id>#<page>            a closed digest's items, past the newest 100


def digest_items(user_id: str) -> KeyRange:
    return KeyRange(f"digests#{user_key(user_id)}")


def digest_window(user_id: str, name: str) -> Key:
    return digest_items(user_id).partition, f"window#{name}"


def digest_entry(user_id: str, group: str, due: float, delivery_id: str) -> Key:
    return digest_items(user_id).partition, f"entry#{group}#{_due(due)}#{delivery_id}"


def digest_entries(user_id: str, group: str, due_by: float) -> KeyRange:
    prefix = f"entry#{group}#"
    return KeyRange(digest_items(user_id).partition, prefix, prefix + _due(due_by) + _LAST)


def all_digest_entries(user_id: str) -> KeyRange:
    return KeyRange(digest_items(user_id).partition, "entry#", "entry#" + _LAST)


def older_digest_items(user_id: str, digest_id: str, page: int) -> Key:
    return digest_items(user_id).partition, f"items#{digest_id}#{page}"


def digest_entry_delivery_id(key: Key) -> str:
    return key[-1].rpartition("#")[2]


def digest_entry_stamp(key: Key) -> int | None:
    """Returns the stamp of an entry's notification, or None for another kind of digest item."""
    return int(digest_entry_delivery_id(key).split("_")[1]) if key[-1].startswith("entry#") else None


def digest_closing(user_id: str, group: str) -> Key:
    return digest_items(user_id).partition, f"closing#{group}"


# Broadcasts:  broadcasts              | <stamp>_<id>                     an entry in the list of broadcasts
#              broadcast#<id>          | progress                         how far its cursors have come
#              broadcast#<id>#<cursor> | page#<page>                      a page of its audience
#              broadcast#<id>#<cursor> | parcel#<page>.<place>#<channel>  a RecipientBatch
# Each cursor has its own partition, which spreads the writes.

BROADCAST_LIST = KeyRange("broadcasts", "0")


def listed_broadcast(stamp: int, notification_id: str) -> Key:
    return BROADCAST_LIST.partition, f"{_stamp(stamp)}_{notification_id}"


def listed_broadcast_id(sort_key: str) -> str:
    return sort_key.partition("_")[2]


def broadcast_progress(notification_id: str) -> Key:
    return f"broadcast#{notification_id}", "progress"


def _cursor(notification_id: str, cursor: str) -> str:
    return f"broadcast#{notification_id}#{cursor}"


def audience_page(notification_id: str, cursor: str, page: int) -> Key:
    return _cursor(notification_id, cursor), f"page#{page}"


def batch_id(cursor: str, page: int, place: int) -> str:
    return f"{cursor}/{page}.{place}"


def recipient_batch(notification_id: str, batch: str, channel: str) -> Key:
    cursor, _, page_and_place = batch.partition("/")
    return _cursor(notification_id, cursor), f"parcel#{page_and_place}#{channel}"


def recipient_batches(notification_id: str, cursor: str) -> KeyRange:
    return _starting_with(_cursor(notification_id, cursor), "parcel")


# The console:  audit                     | <stamp>_<hash of who>   an entry of the audit log
#               audit#<hash of a subject> | <stamp>_<hash of who>   a copy, to find it by person or address
#               signed-out#<session id>   | -                       a session that has ended early
#               stalled                   | <stamp>_<id>            a notification that has stalled

STALL_LIST = KeyRange("stalled", "0")


def audit_partition(subject: str | None) -> str:
    return "audit" if subject is None else f"audit#{fingerprint(subject)}"


def audit_entry(subject: str | None, stamp: int, staff: str) -> tuple[str, str]:
    return audit_partition(subject), f"{_stamp(stamp)}_{fingerprint(staff, length=8)}"


def signed_out(session_id: str) -> tuple[str, str]:
    return f"signed-out#{session_id}", _ONLY


def listed_stall(stamp: int, notification_id: str) -> Key:
    return STALL_LIST.partition, f"{_stamp(stamp)}_{notification_id}"


# Rendered text:  wording#<dictionary> | -                                   a compression dictionary
#                 text#<user>          | <delivery's sort key>_<dictionary>  text too large for its row


def text_dictionary(name: str) -> Key:
    return f"wording#{name}", _ONLY


def large_text(delivery_id: str, dictionary: str) -> Key:
    """Includes the dictionary, so that a row never finds text that was compressed with another one."""
    key = delivery(delivery_id)
    return f"text#{key[0]}", f"{key[-1]}_{dictionary}"


def large_texts_until(user_id: str, stamp: int) -> KeyRange:
    return KeyRange(f"text#{user_key(user_id)}", "0", _stamp(stamp) + _LAST)


# Attached files:  file#<id> | -                       who may attach it
#                  file#<id> | use#<notification id>   a notification that attaches it
#                  upload#<hash> | -                   the file of one caller's idempotency key


def file(file_id: str) -> Key:
    return f"file#{file_id}", _ONLY


def keyed_upload(caller_id: str, tenant: str | None, idempotency_key: str) -> Key:
    return f"upload#{fingerprint(caller_id, tenant or '', idempotency_key)}", _ONLY


def file_use(file_id: str, notification_id: str) -> Key:
    return f"file#{file_id}", f"use#{notification_id}"


def file_uses(file_id: str) -> KeyRange:
    return _starting_with(f"file#{file_id}", "use")


# Statistics:  stats                       | <day>#<stripe>   a day's counts for the whole deployment
#              stats#<hash of the tenant>  | <day>#<stripe>   the same for one tenant
# A stream shard always writes to the same stripe, so few shards share an item.

_STRIPES = 8


def short_shard_name(shard: str) -> str:
    return fingerprint(shard, length=10)


def days_counts(tenant: str | None, since: date, until: date) -> KeyRange:
    """A day's sort keys all come after the bare day, so `until` is exclusive."""
    return KeyRange(f"stats#{fingerprint(tenant)}" if tenant else "stats", str(since), str(until))


def day_counts(tenant: str | None, day: date, shard: str) -> Key:
    return days_counts(tenant, day, day).partition, f"{day}#{int(short_shard_name(shard), 16) % _STRIPES}"


def counted_day(sort_key: str) -> date:
    return date.fromisoformat(sort_key.partition("#")[0])


# Templates:  releases          | -          the live release
#             release#<number>  | -          an earlier entry of the history
#             templates#<name>  | <part>     a part of a set of files, named by its hash
#             templates#<name>  | facts      which data those templates read

RELEASE_STATE: Key = ("releases", _ONLY)


def release_entry(number: int) -> Key:
    return f"release#{number}", _ONLY


def release_files(name: str, part: str) -> Key:
    return f"templates#{name}", part
