"""Accepts notifications. A cold start loads only this router for its first accept, so keep imports light."""

from typing import Any

from bellpull.api.access import allow, require_scope
from bellpull.api.batches import run_batch
from bellpull.api.operations import ApiRouter
from bellpull.api.params import IdempotencyKey, one_idempotency_key
from bellpull.api.request import ApiRequest
from bellpull.domain.verification import VERIFY
from bellpull.pipeline.accept import accept
from bellpull.schemas.sending import NotificationBatch, NotificationRequest

router = ApiRouter()


def _accept(request: ApiRequest, notification: NotificationRequest) -> dict[str, str]:
    require_scope(request.caller, "broadcast" if notification.is_broadcast else "send")
    if notification.category == VERIFY:
        require_scope(request.caller, "admin")
    return accept(request.services, notification, request.caller.id)


@router.operation("POST", "/v1/notifications", allow("send", "broadcast"), status=202, reply="Accepted")
def send(request: ApiRequest, body: NotificationRequest, key: IdempotencyKey = None) -> dict[str, str]:
    """Send a notification"""
    body.idempotency_key = one_idempotency_key(key, body.idempotency_key)
    return _accept(request, body)


@router.operation(
    "POST", "/v1/notifications/batch", allow("send", "broadcast"), status=202, reply="BatchResults"
)
def send_batch(request: ApiRequest, body: NotificationBatch, key: IdempotencyKey = None) -> dict[str, Any]:
    """Send up to 100 notifications"""

    def run(index: int, notification: NotificationRequest) -> dict[str, str]:
        if key and not notification.idempotency_key:
            # Callers' keys cannot contain a line break, so this cannot collide with one.
            notification.idempotency_key = f"{key}\n{index}"
        return _accept(request, notification)

    def recipient(notification: NotificationRequest) -> str | int:
        return notification.to.address if notification.to else notification.user_id or id(notification)

    return run_batch(request.services, NotificationRequest, body.notifications, recipient, run)
