"""Statistics."""

from datetime import date
from typing import Literal, cast

from bellpull_client import schemas
from bellpull_client.routes.base import Routes, TenantId
from bellpull_client.schemas import Channel


class StatisticsRoutes(Routes):
    def stats(
        self,
        by: Literal["day", "category", "channel", "reason"] = "day",
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        category: str | None = None,
        channel: Channel | None = None,
        tenant: TenantId | None = None,
    ) -> schemas.Stats:
        """Count deliveries by status. Days are UTC, `until` is exclusive, and the default is 30 days."""
        filters = {"since": since, "until": until, "category": category, "channel": channel, "tenant": tenant}
        return cast(schemas.Stats, self._http.call("GET", "/v1/stats", query={"by": by, **filters}))
