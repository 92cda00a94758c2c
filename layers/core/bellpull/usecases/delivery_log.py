"""A person's delivery log: what they got, and why not."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from bellpull.domain.deliveries.content import Content
from bellpull.domain.deliveries.delivery import Delivery, Target
from bellpull.domain.errors import bad_cursor
from bellpull.domain.ids import user_key
from bellpull.domain.people.person import Person
from bellpull.domain.terms import Json
from bellpull.domain.timing.spans import KEPT_FOR
from bellpull.pipeline.shared.current_rows import current_rows, waiting_rows
from bellpull.pipeline.shared.log_entry import log_entry
from bellpull.services import Services
from bellpull.store.deliveries import is_delivery_id
from bellpull.store.dynamodb.table import in_batches
from bellpull.usecases.reply_size import MOST_BYTES, first_that_fit, without_excess_content

_MOST_ROWS_SEARCHED = 2000  # for one reply, beyond its own size
_TEXTS_READ_AT_ONCE = 100


def delivery_log(
    services: Services,
    person: Person,
    limit: int,
    cursor: str | None,
    category: str | None = None,
    channel: str | None = None,
    since: float | None = None,
    most_bytes: int = MOST_BYTES,
    tenant: str | None = None,
) -> Json:
    """The cursor holds the id of the last complete row, and how many devices of the next row were shown."""
    before, _, shown = (cursor or ".0").rpartition(".")
    ours = not before or (is_delivery_id(before) and before.startswith(user_key(person.id)))
    if not ours or not re.fullmatch("[0-9]{1,3}", shown):
        raise bad_cursor()
    now, skip = services.clock.now(), int(shown)
    # An erased person's rows are hidden at once, and deleted by a job.
    first = max(min(int((since or 0) * 1e6), 10**16 - 1), person.erased + 1)
    rows: list[Delivery] = []
    cursors: list[str] = []  # for each entry, the cursor of a page that starts with it
    room = limit + skip
    following: str | None = None
    wanted = [each for each in (category, channel, tenant) if each]
    # Larger pages follow the first only if it left rows out.
    sizes = [limit + 1, *[_MOST_ROWS_SEARCHED // 4] * 4]
    pages = services.store.deliveries.pages_newest_first(person.id, first, before or None, sizes, wanted)

    def search() -> Iterator[Delivery]:
        nonlocal following
        for found, ended_at in pages:
            yield from found
            following = ended_at and f"{ended_at}.0"  # unless a later row fills the reply

    for row in search():
        expired = not row.is_unfinished and max(row.history[-1][1], row.due or 0) + KEPT_FOR < now
        matches = (
            category in (None, row.category)
            and channel in (None, row.channel)
            and tenant in (None, row.tenant)
        )
        if matches and not expired:
            size = max(len(row.targets), 1)
            if room:
                rows.append(row)
                cursors += [f"{before}.{place}" for place in range(size)]
            if size > room:
                following = f"{before}.{room}"
                break
            room -= size
        before = row.id
    parts = in_batches(rows, _TEXTS_READ_AT_ONCE)
    entries = (each for part in parts for each in _describe_current(services, part))
    items = first_that_fit(islice(entries, skip, skip + limit), most_bytes)
    if len(items) < min(limit, len(cursors) - skip):
        following = cursors[skip + len(items)]
    return {"items": without_excess_content(items), "next": following}


def describe(services: Services, rows: Sequence[Delivery]) -> list[Json]:
    """Returns an entry for each target, so a push has one for each device."""
    return _entries(rows, services.store.texts.read(rows))


def _describe_current(services: Services, rows: Sequence[Delivery]) -> list[Json]:
    """As `describe` of `current_rows`, but reads the texts and the notifications in one call."""
    notifications = services.store.notifications.batch_get(
        {row.notification_id for row in waiting_rows(rows)}
    )
    texts = services.store.texts.read(rows, notifications)
    return _entries(current_rows(services, rows, notifications.found.values()), texts)


def _entries(rows: Sequence[Delivery], texts: dict[str, Content]) -> list[Json]:
    return [
        log_entry(row, target, texts.get(row.id)) for row in rows for target in row.targets or [Target("")]
    ]
