"""The inbox. With `tenant`, a method reaches only that tenant's items."""

from collections.abc import Iterator
from typing import cast

from bellpull_client import schemas
from bellpull_client.routes.base import Routes, TenantId, UserId, user_path


class InboxRoutes(Routes):
    def inbox(
        self,
        user_id: UserId,
        *,
        unread: bool = False,
        archived: bool = False,
        category: str | None = None,
        tenant: TenantId | None = None,
        limit: int | None = None,
    ) -> Iterator[schemas.InboxItem]:
        """Iterate over the inbox, or with `archived` over its archive, newest first."""
        return self._http.items(
            user_path(user_id, "inbox"),
            limit,
            unread=_flag(unread),
            archived=_flag(archived),
            category=category,
            tenant=tenant,
        )

    def unread(
        self,
        user_id: UserId,
        *,
        archived: bool = False,
        category: str | None = None,
        tenant: TenantId | None = None,
    ) -> schemas.Badge:
        query = {"archived": _flag(archived), "category": category, "tenant": tenant}
        return cast(schemas.Badge, self._http.call("GET", user_path(user_id, "inbox", "unread"), query=query))

    def live_url(self, user_id: UserId, *, tenant: TenantId | None = None) -> str:
        """Return the address of a WebSocket that says when the inbox has changed."""
        reply = self._http.call("GET", user_path(user_id, "inbox", "live"), query={"tenant": tenant})
        return cast(schemas.LiveAddress, reply)["live_url"]

    def mark_read(
        self, user_id: UserId, item_id: str, *, tenant: TenantId | None = None
    ) -> schemas.InboxItem:
        return self._change_item(user_id, item_id, "read", tenant)

    def mark_unread(
        self, user_id: UserId, item_id: str, *, tenant: TenantId | None = None
    ) -> schemas.InboxItem:
        return self._change_item(user_id, item_id, "unread", tenant)

    def archive(self, user_id: UserId, item_id: str, *, tenant: TenantId | None = None) -> schemas.InboxItem:
        return self._change_item(user_id, item_id, "archive", tenant)

    def unarchive(
        self, user_id: UserId, item_id: str, *, tenant: TenantId | None = None
    ) -> schemas.InboxItem:
        return self._change_item(user_id, item_id, "unarchive", tenant)

    def mark_all_read(
        self, user_id: UserId, *, through: str | None = None, tenant: TenantId | None = None
    ) -> None:
        """Mark the inbox read. With `through`, an item's id, items that arrived after it stay unread."""
        body = None if through is None else schemas.ReadAll(through=through)
        target = user_path(user_id, "inbox", "read-all")
        # Without `through`, a retry would also mark the items that arrived after the first try.
        self._http.call("POST", target, body, query={"tenant": tenant}, repeatable=through is not None)

    def _change_item(
        self, user_id: UserId, item_id: str, action: str, tenant: TenantId | None
    ) -> schemas.InboxItem:
        target = user_path(user_id, "inbox", item_id, action)
        return cast(schemas.InboxItem, self._http.call("POST", target, query={"tenant": tenant}))


def _flag(wanted: bool) -> str | None:
    return "true" if wanted else None
