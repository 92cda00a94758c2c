"""What each delivery needs next, derived from its row alone.

A row is written first and this follows, so whoever replays a job after a crash finishes what was begun.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bellpull import topology
from bellpull.domain.case import ERASED, PAUSED, SUPERSEDED, Case
from bellpull.domain.decide import SCHEDULED
from bellpull.domain.delivery import Delivery, delivery_id, user_key
from bellpull.domain.jobs import CloseDigest, Job, Ticket
from bellpull.domain.notification import Notification
from bellpull.domain.parcel import PARCEL_SIZE
from bellpull.pipeline.hold import hold, park, start
from bellpull.pipeline.ledger import Ledger, recount
from bellpull.pipeline.services import Services
from bellpull.queues import Letter, pack, write_job
from bellpull.store.table import in_batches

_SECONDS_A_TICKET = 2  # of its provider's time, so that a slow provider's worker finishes what it takes


def ticket_size(rate: float) -> int:
    return min(max(int(rate * _SECONDS_A_TICKET), 1), PARCEL_SIZE)


def _tickets(deliveries: Iterable[Delivery], size: int = PARCEL_SIZE) -> list[Ticket]:
    """One for each delivery, but those of one parcel travel together."""
    together: defaultdict[object, list[Delivery]] = defaultdict(list)
    for each in deliveries:
        key = (each.notification_id, each.channel, each.parcel[0]) if each.parcel else each.id
        together[key].append(each)
    tickets = []
    for group in together.values():
        for batch in in_batches(group, size):
            first, users = batch[0], [each.user_id for each in batch]
            ticket = Ticket(first.notification_id, first.stamp, first.category, first.channel, users)
            if first.parcel:
                ticket.parcel = first.parcel[0]
                ticket.slots = [each.parcel[1] for each in batch if each.parcel]
                ticket.ready_at = next((each.due for each in batch if not each.revision), None)
            tickets.append(ticket)
    return tickets


def enter_lanes(services: Services, cases: Sequence[Case]) -> None:
    by_lane: defaultdict[topology.Queue, list[Delivery]] = defaultdict(list)
    going = (case for case in cases if case.delivery.status == "queued" or _goes_round(case.delivery))
    for case in sorted(going, key=lambda case: case.age):
        by_lane[topology.lane(case.delivery.channel, case.notification.priority)].append(case.delivery)
    for lane, deliveries in by_lane.items():
        letters = []
        for ticket in _tickets(deliveries, ticket_size(services.project.shape.rates[deliveries[0].channel])):
            parcel = ticket.parcel and f"{ticket.notification_id}/{ticket.parcel}"
            group = parcel or user_key(ticket.users[0])
            letters.append(Letter(pack([write_job(ticket)]), group))
        services.queues.send(lane, letters)


def _goes_round(delivery: Delivery) -> bool:
    """A single send keeps its place in its lane while it is retried; a broadcast's recipient does not."""
    return delivery.status == "retrying" and delivery.parcel is not None


def retry_later(services: Services, retries: Sequence[tuple[Delivery, float]]) -> None:
    """Those of one parcel, each with its wait. Those that have failed equally often go round together."""
    now = services.clock.now()
    together: defaultdict[tuple[int, int], list[Delivery]] = defaultdict(list)
    waits: dict[tuple[int, int], float] = {}
    for delivery, wait in retries:
        together[tries := (delivery.attempts, delivery.doubts)].append(delivery)
        waits[tries] = max(waits.get(tries, 0), wait)
    jobs = [(ticket, now + waits[tries]) for tries in together for ticket in _tickets(together[tries])]
    hold(services, jobs)


def follow_up(services: Services, cases: Sequence[Case]) -> None:
    waiting: defaultdict[float | None, list[Delivery]] = defaultdict(list)
    events: list[tuple[str, Delivery]] = []
    for case in cases:
        delivery, status = case.delivery, case.delivery.status
        if delivery.reason == SCHEDULED and case.notification.waits(services.clock.now()):
            waiting[case.notification.earliest].append(delivery)  # by then the person may live further east
        elif status in ("delayed", "unconfirmed"):
            waiting[None if delivery.reason == PAUSED else delivery.due].append(delivery)
        elif status == "digested" and delivery.digest is None:
            events.append((case.notification.digest_stream(delivery.channel), delivery))
        elif delivery.reason == ERASED.reason and case.notification.is_only_for(delivery.user_id):
            services.store.notifications.change(delivery.notification_id, Notification.erase)
        if case.overtaken:
            _record_overtaken(services, case)

    services.store.digests.enter(events)
    # Every writer asks for the closing, so an event that lands after its window's closer is still flushed.
    closings = dict.fromkeys(
        (each.user_id, stream, each.due or 0, bool(each.parcel)) for stream, each in events
    )
    jobs: list[tuple[Job, float]] = [(CloseDigest(*closing), closing[2]) for closing in closings]
    jobs += [(ticket, due) for due, held in waiting.items() if due is not None for ticket in _tickets(held)]
    hold(services, jobs)
    park(services, _tickets(waiting[None]))
    wake_fallbacks(services, (case.delivery for case in cases))


def wake_fallbacks(services: Services, deliveries: Iterable[Delivery]) -> None:
    """A fallback goes at once when what it waits on has failed."""
    ended = [
        each for each in deliveries if each.fallbacks and each.status in ("failed", "no_target", "suppressed")
    ]
    woken = (
        replace(each, channel=channel, id=each.id + channel) for each in ended for channel in each.fallbacks
    )
    start(services, *_tickets(woken))


def _record_overtaken(services: Services, digest: Case) -> None:
    def supersede(item: Delivery) -> bool:
        if item.state != "digested":
            return False
        item.move(SUPERSEDED.status, services.clock.now(), SUPERSEDED.reason)
        return True

    user, channel = digest.delivery.user_id, digest.delivery.channel
    ids = (delivery_id(user, item.stamp, item.id, channel) for item in digest.overtaken)
    rows = list(services.store.deliveries.wanted(ids).now().values())
    Ledger(services).apply([(row, supersede) for row in rows])
    recount(services, rows)
