"""Gives each job on the `due` and fan-out queues to its stage."""

from collections.abc import Mapping, Sequence
from typing import Any

from bellpull.domain.jobs import Chunk, CloseDigest, Erase, Forget, Job, Page, Route, Sweep, Ticket, Withdraw
from bellpull.pipeline.consume import consume
from bellpull.pipeline.dead_letters import record_dead_letter
from bellpull.pipeline.digest import close_digest
from bellpull.pipeline.erase import sweep_erased
from bellpull.pipeline.fan_out import route_chunk, turn_page, withdraw_broadcast
from bellpull.pipeline.forget import forget_secrets
from bellpull.pipeline.hold import sweep
from bellpull.pipeline.route import route, route_accepted
from bellpull.pipeline.services import Services
from bellpull.queues import Received


def work_on_jobs(services: Services, event: Mapping[str, Any], seconds_left: float) -> dict[str, Any]:
    def work(messages: Sequence[Received], deadline: float) -> None:
        jobs = [job for message in messages for job in message.jobs]
        route(services, [job for job in jobs if isinstance(job, Ticket) and job.parcel is None])
        others = [job for job in jobs if not isinstance(job, Ticket) or job.parcel]
        services.aws.each(lambda job: _run(services, job, deadline), others)

    return consume(
        services,
        event,
        seconds_left,
        work,
        alone=lambda message: any(not isinstance(job, Ticket) or job.parcel for job in message.jobs),
        given_up=lambda message: record_dead_letter(services, message),
    )


def _run(services: Services, job: Job, deadline: float) -> None:
    match job:
        case Ticket():
            route(services, [job])
        case Route():
            if notification := services.store.notifications.get(job.notification_id):
                route_accepted(services, [notification])
        case Page():
            turn_page(services, job)
        case Chunk():
            route_chunk(services, job)
        case Withdraw():
            withdraw_broadcast(services, job)
        case Sweep():
            sweep(services, job, deadline)
        case CloseDigest():
            close_digest(services, job, deadline)
        case Forget():
            forget_secrets(services, job)
        case Erase():
            sweep_erased(services, job, deadline)
