"""Mutes."""

from collections.abc import Iterator
from datetime import datetime
from typing import cast

from bellpull_client import schemas
from bellpull_client.routes.base import Routes, TenantId, UserId, user_path


class MuteRoutes(Routes):
    def mute(
        self,
        user_id: UserId,
        key: str,
        *,
        tenant: TenantId | None = None,
        until: datetime | str | None = None,
    ) -> schemas.Mute:
        """Send the user nothing about `key`. With `tenant`, it holds for that tenant's sends."""
        target = user_path(user_id, "mutes", key)
        return cast(schemas.Mute, self._http.call("PUT", target, {"until": until}, query={"tenant": tenant}))

    def unmute(self, user_id: UserId, key: str, *, tenant: TenantId | None = None) -> None:
        self._http.call("DELETE", user_path(user_id, "mutes", key), query={"tenant": tenant})

    def mutes(
        self, user_id: UserId, *, tenant: TenantId | None = None, limit: int | None = None
    ) -> Iterator[schemas.Mute]:
        """Iterate over the user's mutes in `tenant`, or over those that have no tenant."""
        return self._http.items(user_path(user_id, "mutes"), limit, page=1000, tenant=tenant)
