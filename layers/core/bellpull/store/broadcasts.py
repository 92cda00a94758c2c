"""A broadcast's working state: its progress, the pages of its audience, and its recipient batches."""

import math
from collections.abc import Callable, Iterable

from bellpull.domain.broadcasts.batch import BATCH_SIZE, RecipientBatch
from bellpull.domain.broadcasts.progress import AudiencePage, BroadcastProgress
from bellpull.domain.notification import Notification
from bellpull.domain.terms import Channel
from bellpull.domain.timing.clock import Clock
from bellpull.domain.timing.spans import KEPT_FOR, LONGEST_DIGEST, YEAR
from bellpull.store import keys
from bellpull.store.dynamodb.documents import Documents, Editor
from bellpull.store.dynamodb.table import BatchGet, DynamoTable, new_item


class Broadcasts:
    def __init__(self, state: DynamoTable, clock: Clock) -> None:
        self._state = state

        # Progress and batches are small and name nobody, so they can outlive any notification. Pages hold
        # user ids, and are needed only until their recipients are routed.
        self._progress = Documents(state, BroadcastProgress, lambda _: clock.now() + 2 * YEAR)
        self._batches = Documents(state, RecipientBatch, lambda _: clock.now() + 2 * YEAR)
        self._pages = Documents(state, AudiencePage, lambda _: clock.now() + KEPT_FOR + LONGEST_DIGEST)

    def add_to_list(self, notifications: Iterable[Notification]) -> None:
        self._state.write(
            new_item(keys.listed_broadcast(each.stamp, each.id), each.earliest + KEPT_FOR)
            for each in notifications
        )

    def newest_first(self, limit: int, before: str | None = None) -> tuple[list[str], str | None]:
        """Returns a page of notification ids, and the `before` for the next page if there is one."""
        items, _ = self._state.query(keys.BROADCAST_LIST, limit=limit + 1, backwards=True, after=before)
        listed = [item["sk"]["S"] for item in items]
        ids = [keys.listed_broadcast_id(each) for each in listed[:limit]]
        return ids, listed[limit - 1] if len(listed) > limit else None

    def progress(self, notification_id: str) -> BroadcastProgress:
        return self._progress.get(keys.broadcast_progress(notification_id)) or BroadcastProgress()

    def progress_of_each(self, ids: Iterable[str]) -> BatchGet[str, BroadcastProgress]:
        return self._progress.batch_get({keys.broadcast_progress(each): each for each in ids})

    def change_progress(
        self, notification_id: str, edit: Callable[[BroadcastProgress], object]
    ) -> BroadcastProgress:
        return self._progress.change(keys.broadcast_progress(notification_id), edit, BroadcastProgress)

    def store_page_once(
        self, notification_id: str, cursor: str, number: int, page: AudiencePage
    ) -> AudiencePage:
        """Stores `page` unless an earlier attempt stored one, and returns the stored page."""
        return self._pages.create(keys.audience_page(notification_id, cursor, number), page)

    def page(self, notification_id: str, cursor: str, number: int) -> AudiencePage | None:
        return self._pages.get(keys.audience_page(notification_id, cursor, number))

    def batch_editor(
        self, notification_id: str, batch: str, channel: Channel, *, likely_new: bool = False
    ) -> Editor[RecipientBatch]:
        key = keys.recipient_batch(notification_id, batch, channel)
        return self._batches.editor(key, RecipientBatch, likely_new=likely_new)

    def batches_of_page(
        self, notification_id: str, cursor: str, number: int, size: int, channels: Iterable[Channel]
    ) -> dict[tuple[int, Channel], RecipientBatch]:
        """Returns the batches of a page of `size` users, by their place in the page and their channel."""
        wanted = {
            keys.recipient_batch(notification_id, keys.batch_id(cursor, number, place), channel): (
                place,
                channel,
            )
            for channel in channels
            for place in range(math.ceil(size / BATCH_SIZE))
        }
        return self._batches.batch_get(wanted).fetch()

    def statuses(self, notification_id: str, cursors: Iterable[str]) -> str:
        """Returns the status codes of all the cursors' batches, joined into one string."""

        def of_cursor(cursor: str) -> str:
            pages = self._state.pages(keys.recipient_batches(notification_id, cursor), limit=5000)
            return "".join(self._batches.codec.read(item).statuses for items in pages for item in items)

        return "".join(self._state.aws.each(of_cursor, cursors))
