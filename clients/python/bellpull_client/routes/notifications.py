"""Notifications."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack, cast

from bellpull_client import schemas
from bellpull_client.batches import MOST_NOTIFICATIONS
from bellpull_client.errors import BellpullError
from bellpull_client.routes.base import TenantId, UserId
from bellpull_client.routes.files import FileRoutes
from bellpull_client.schemas import Channel
from bellpull_client.spans import EXPIRY, with_spans
from bellpull_client.transport import EntryResult, path


class NotificationRoutes(FileRoutes):
    def send(self, **notification: Unpack[schemas.NotificationRequest]) -> schemas.Accepted:
        """Send a notification. A missing `idempotency_key` is generated, so retries never send twice."""
        body = _send_body(self._with_uploads(notification))
        with _keys_on_error([body]):
            return cast(schemas.Accepted, self._http.call("POST", "/v1/notifications", body))

    def send_batch(self, notifications: Iterable[schemas.NotificationRequest]) -> list[EntryResult]:
        """Send any number of notifications, and return their results in order. Each is checked separately."""
        bodies = [_send_body(self._with_uploads(each)) for each in notifications]
        with _keys_on_error(bodies):
            results = self._http.batch(
                "/v1/notifications/batch", "notifications", bodies, most=MOST_NOTIFICATIONS
            )
        for result, body in zip(results, bodies, strict=True):
            result["idempotency_key"] = body["idempotency_key"]
        return results

    def preview(self, **notification: Unpack[schemas.NotificationRequest]) -> schemas.Preview:
        """Return what `send` would decide and render, and send nothing. Large attachments are uploaded."""
        body = with_spans(self._with_uploads(notification), EXPIRY)
        return cast(schemas.Preview, self._http.call("POST", "/v1/notifications/preview", body))

    def status(self, notification_id: str) -> schemas.NotificationReport:
        return cast(schemas.NotificationReport, self._http.call("GET", _notification(notification_id)))

    def failures(self, notification_id: str, *, limit: int | None = None) -> Iterator[schemas.Failure]:
        """Iterate over a notification's failed deliveries, each with its user and reason."""
        return self._http.items(_notification(notification_id, "failures"), limit)

    def cancel(self, notification_id: str, *, retract: bool = False) -> schemas.NotificationReport:
        """Cancel the deliveries that have not reached a provider. `retract` also hides inbox items."""
        target = _notification(notification_id, "cancel")
        return cast(
            schemas.NotificationReport, self._http.call("POST", target, schemas.Cancel(retract=retract))
        )

    def cancel_about(self, key: str, *, tenant: TenantId | None = None) -> schemas.CancelledByKey:
        """Cancel all that was accepted with this `about` key until now, and has not reached a provider."""
        body = {"about": key, "tenant": tenant}
        return cast(schemas.CancelledByKey, self._http.call("POST", "/v1/notifications/cancel", body))

    def rollout(self, notification_id: str, percent: float) -> schemas.NotificationReport:
        target = _notification(notification_id, "rollout")
        return cast(
            schemas.NotificationReport, self._http.call("POST", target, schemas.Widen(percent=percent))
        )

    def opened(self, notification_id: str, user_id: UserId, channel: Channel) -> None:
        body = schemas.Opened(user_id=user_id, channel=channel)
        self._http.call("POST", _notification(notification_id, "opened"), body)

    def broadcasts(self, *, limit: int | None = None) -> Iterator[schemas.NotificationReport]:
        return self._http.items("/v1/broadcasts", limit, page=20)  # each report is costly to count


def _notification(*rest: str) -> str:
    return path("v1", "notifications", *rest)


def _send_body(notification: Mapping[str, Any]) -> dict[str, Any]:
    """Return the notification as it is sent, with an idempotency key."""
    key = notification.get("idempotency_key")
    return {
        **with_spans(notification, EXPIRY),
        "idempotency_key": os.urandom(16).hex() if key is None else key,
    }


@contextmanager
def _keys_on_error(bodies: list[dict[str, Any]]) -> Iterator[None]:
    try:
        yield
    except BellpullError as error:
        error.idempotency_keys = tuple(body["idempotency_key"] for body in bodies)
        raise
