"""Shows in the log that a job was given up on. Its deliveries go on if the job is sent again."""

from bellpull.domain.delivery import DEAD_LETTERED, Delivery
from bellpull.domain.jobs import Route, Ticket
from bellpull.pipeline.cases import blanks, tickets_for
from bellpull.pipeline.ledger import open_ledger
from bellpull.pipeline.services import Services
from bellpull.queues import Received


def record_dead_letter(services: Services, message: Received) -> None:
    def fail(delivery: Delivery) -> bool:
        if not delivery.is_unfinished:
            return False
        delivery.move("failed", services.clock.now(), DEAD_LETTERED)
        return True

    tickets = []
    for job in message.jobs:
        if isinstance(job, Ticket):
            tickets.append(job)
        elif isinstance(job, Route) and (found := services.store.notifications.get(job.notification_id)):
            tickets += [] if found.is_broadcast else tickets_for(found, found.every_channel)
    for ticket in tickets:
        with open_ledger(services, ticket) as ledger:
            deliveries = ledger.unsettled(blanks([ticket]))
            rows = services.store.deliveries.wanted(each.id for each in deliveries).now()
            ledger.apply([(rows.get(each.id, each), fail) for each in deliveries])
