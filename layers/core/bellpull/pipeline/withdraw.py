"""Stops a cancelled notification's deliveries that have not reached a provider."""

from collections.abc import Sequence

from bellpull.domain.case import CANCELLED, ERASED, Case
from bellpull.domain.delivery import Delivery
from bellpull.domain.notification import Notification
from bellpull.pipeline.ledger import Ledger
from bellpull.pipeline.services import Services


def withdraw(services: Services, ledger: Ledger, cases: Sequence[Case]) -> None:
    if not cases:
        return
    now = services.clock.now()
    erased = {case.delivery.id for case in cases if case.person.erased >= case.notification.stamp}
    carrier_ids = (carrier for case in cases if (carrier := case.delivery.carrier_id))
    carriers = services.store.deliveries.wanted(carrier_ids).now()

    def cancel(delivery: Delivery) -> bool:
        carrier = carriers.get(delivery.carrier_id or "")
        if delivery.status == "digested" and carrier and not _can_be_stopped(carrier):
            return False
        if delivery.status != "digested" and not _can_be_stopped(delivery):
            return False
        stop = ERASED if delivery.id in erased else CANCELLED
        delivery.stop(stop.status, stop.reason, now)
        return True

    for delivery in ledger.apply([(case.delivery, cancel) for case in cases]):
        if delivery.digest:
            _take_out_of_digest(services, delivery.digest[0], delivery.notification_id)


def _can_be_stopped(delivery: Delivery) -> bool:
    return delivery.status in (None, "delayed") or delivery.is_sendable


def _take_out_of_digest(services: Services, digest_id: str, item: str) -> None:
    def edit(notification: Notification) -> None:
        if notification.digest and item not in notification.digest.withdrawn:
            notification.digest.withdrawn.append(item)

    services.store.notifications.change(digest_id, edit)
