"""Puts items in inboxes. It needs no lane and no provider, so it works when every provider is down."""

from collections.abc import Iterable, Sequence

from bellpull.domain.case import SUPERSEDED, Case, Stop
from bellpull.domain.errors import Unrenderable
from bellpull.pipeline.compose import Composer
from bellpull.pipeline.ledger import Ledger
from bellpull.pipeline.services import Services
from bellpull.store.inbox import InboxItem, item_id


def deliver(
    services: Services, ledger: Ledger, composer: Composer, cases: Sequence[Case]
) -> dict[str, int | Stop]:
    """By delivery id: the stamp of its item, or why it has none."""
    outcomes: dict[str, int | Stop] = {}
    items: list[tuple[Case, InboxItem]] = []
    for case in cases:
        notification = case.notification
        try:
            text = composer.draft(case).shown  # an inbox is read through the API, which shows no secret
        except Unrenderable as error:
            outcomes[case.delivery.id] = Stop("failed", error.reason, str(error))
            continue
        item = InboxItem(
            notification.id,
            notification.stamp,
            notification.category,
            text["title"],
            text["body"],
            text.get("url"),
        )
        item.id = item_id(notification)
        items.append((case, item))

    inbox = services.store.inbox
    plain = [(case, item) for case, item in items if not case.notification.collapse_key]
    in_bulk = [(case.person.id, item) for case, item in plain if case.delivery.parcel]
    inbox.add_in_bulk(in_bulk, check=bool(ledger.stored([case.delivery for case in cases])))
    one_by_one = [(case.person.id, item) for case, item in plain if not case.delivery.parcel]
    services.aws.each(lambda pair: inbox.add(*pair), one_by_one)
    for case, item in items:
        key = case.notification.collapse_key
        superseded = key and not _replace(services, case, key, item)
        outcomes[case.delivery.id] = SUPERSEDED if superseded else item.written
    return outcomes


def _replace(services: Services, case: Case, key: str, item: InboxItem) -> bool:
    newest = services.store.allowances.set_out(case.delivery, key, case.age, item.id)
    if newest is None:
        return False
    services.store.inbox.add(case.person.id, item)
    services.store.inbox.remove((case.person.id, older) for older in newest.replaces)
    services.store.allowances.arrived(case.delivery, key, case.age)
    return True


def tidy(services: Services, cases: Iterable[Case]) -> None:
    """Removes what was retracted, and what was written just as a cancel or an erasure took its row."""
    services.store.inbox.remove(
        (case.person.id, item_id(case.notification))
        for case in cases
        if case.delivery.channel == "inbox"
        and (case.notification.retracted or case.delivery.reason in ("cancelled", "erased"))
    )
