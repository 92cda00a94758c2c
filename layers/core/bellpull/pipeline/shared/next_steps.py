"""Queues or schedules what each delivery needs next.

The next step is derived from the stored row alone. So if a worker crashes between writing a row and taking
its next step, the worker that retries the job takes it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from bellpull import topology
from bellpull.channels.registry import channel_traits
from bellpull.domain.broadcasts.batch import BATCH_SIZE
from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.verdicts import CANCELLED, ERASED, PAUSED, SCHEDULED
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.ids import user_key
from bellpull.domain.notification import Notification
from bellpull.domain.timing.spans import LONGEST_PAUSE
from bellpull.messaging.jobs import (
    CloseDigestJob,
    CopyDigestOutcomeJob,
    DecideJob,
    DeliveryJob,
    Job,
    SendJob,
    message_body,
    send_jobs_in,
    write_job,
)
from bellpull.messaging.queues import MessagesRefused, QueueMessage
from bellpull.pipeline.schedule.timers import enqueue, park, schedule
from bellpull.services import Services
from bellpull.store.dynamodb.table import in_batches

J = TypeVar("J", bound=DeliveryJob)

_SECONDS_A_JOB = 2  # of the provider's rate, so that a worker can finish its job even with a slow provider


def send_job_size(rate: float) -> int:
    """Returns how many of a broadcast's recipients go in one SendJob."""
    return min(max(int(rate * _SECONDS_A_JOB), 1), BATCH_SIZE)


def enqueue_sends(services: Services, contexts: Sequence[DeliveryContext]) -> list[SendJob]:
    """Queues a SendJob for each delivery that is ready, oldest first. Returns the jobs that SQS refused."""
    refused: list[SendJob] = []
    by_lane: defaultdict[topology.Queue, list[Delivery]] = defaultdict(list)
    for context in sorted(
        (each for each in contexts if _needs_send_job(each.delivery)), key=lambda each: each.recency
    ):
        by_lane[topology.lane(context.delivery.channel, context.notification.priority)].append(
            context.delivery
        )
    for lane, deliveries in by_lane.items():
        messages = []
        for job in _jobs(
            SendJob, deliveries, send_job_size(services.project.shape.rates[deliveries[0].channel])
        ):
            group = f"{job.notification_id}/{job.batch}" if job.batch else user_key(job.users[0])
            messages.append(QueueMessage(message_body([write_job(job)]), group))
        try:
            services.queues.send(lane, messages)
        except MessagesRefused as error:
            refused += [job for body in error.bodies for job in send_jobs_in(body)]
    return refused


def retry_later(services: Services, retries: Sequence[tuple[Delivery, float]]) -> None:
    """Schedules retries. Deliveries of one batch that have failed equally often share a job."""
    now = services.clock.now()
    together: defaultdict[tuple[int, int, float], list[Delivery]] = defaultdict(list)
    waits: dict[tuple[int, int, float], float] = {}
    for delivery, wait in retries:
        shares = delivery.batch and not channel_traits(delivery.channel).to_destination
        own_wait = 0 if shares else wait  # not another's Retry-After
        together[tries := (delivery.attempts, delivery.lost_replies, own_wait)].append(delivery)
        waits[tries] = max(waits.get(tries, 0), wait)
    schedule(
        services,
        [(job, now + waits[tries]) for tries in together for job in _jobs(DecideJob, together[tries])],
    )


def schedule_next_steps(services: Services, contexts: Sequence[DeliveryContext]) -> None:
    """Sets timers for held deliveries, adds digested ones to their window, and wakes fallbacks."""
    held: defaultdict[float, list[Delivery]] = defaultdict(list)
    paused: list[Delivery] = []
    digested: list[tuple[str, Delivery]] = []
    renew_at = services.clock.now() + LONGEST_PAUSE
    for context in contexts:
        delivery, notification = context.delivery, context.notification
        if delivery.reason == SCHEDULED and notification.is_for_later(services.clock.now()):
            held[notification.earliest].append(delivery)  # by then the person may be in an earlier time zone
        elif delivery.status == "delayed" and delivery.reason == PAUSED:
            paused.append(delivery)
            # The timer must fire while the row is still stored. If it is early, it renews the row.
            held[min(context.pause_ends_it_at, renew_at)].append(delivery)
        elif delivery.status in ("delayed", "unconfirmed"):
            held[delivery.due or 0].append(delivery)
        elif delivery.status == "digested" and delivery.digest is None:
            digested.append((context.digest_group, delivery))
        elif delivery.reason == ERASED.reason and notification.is_only_for(delivery.user_id):
            services.store.notifications.change(delivery.notification_id, Notification.erase)
        if context.policy and context.policy.cap and _was_stopped_in_its_lane(delivery):
            services.store.caps.release_slot(delivery)

    _record_cancelled_broadcasts(services, contexts)
    services.store.digests.add_entries(digested)
    # Every event schedules a closing, so one that is added just after its window closed is still sent.
    closings = dict.fromkeys(
        (each.user_id, group, each.due or 0, bool(each.batch)) for group, each in digested
    )
    jobs: list[tuple[Job, float]] = [(CloseDigestJob(*closing), closing[2]) for closing in closings]
    jobs += [(job, due) for due, deliveries in held.items() for job in _jobs(DecideJob, deliveries)]
    schedule(services, jobs)
    park(services, _jobs(DecideJob, paused))
    wake_fallbacks(services, (context.delivery for context in contexts))
    report_digest_outcomes(services, (context.delivery for context in contexts))


def _record_cancelled_broadcasts(services: Services, contexts: Sequence[DeliveryContext]) -> None:
    """If a cancel by key stopped a broadcast's last rows here, its counts alone would make it look `done`."""
    stopped = (each.notification for each in contexts if each.delivery.reason == CANCELLED.reason)
    for notification_id in {each.id for each in stopped if each.is_broadcast and not each.cancelled}:
        services.store.notifications.change(notification_id, Notification.cancel)


def report_digest_outcomes(services: Services, deliveries: Iterable[Delivery]) -> None:
    """Queues the copying of each digest's outcome to its items. A redrive takes back a `failed`."""
    jobs = (
        CopyDigestOutcomeJob(each.notification_id, each.id, each.as_digest.bulk)
        for each in deliveries
        if each.as_digest and each.outcome_for_items().steps
    )
    enqueue(services, *jobs)


def wake_fallbacks(services: Services, deliveries: Iterable[Delivery]) -> None:
    """Queues a new decision for each fallback whose earlier channel has failed."""
    ended = [
        each for each in deliveries if each.fallbacks and each.status in ("failed", "no_target", "suppressed")
    ]
    decide_fallbacks_again(services, ended)


def decide_fallbacks_again(services: Services, earlier: Iterable[Delivery]) -> None:
    woken = (
        replace(each, channel=channel, id=each.id + channel) for each in earlier for channel in each.fallbacks
    )
    enqueue(services, *_jobs(DecideJob, woken))


def _was_stopped_in_its_lane(delivery: Delivery) -> bool:
    """Whether it took a slot under the cap, and then certainly did not reach the person."""
    stopped = delivery.status in ("suppressed", "no_target") and delivery.reason != ERASED.reason
    return stopped and delivery.sendable_since is not None and not delivery.lost_replies


def _needs_send_job(delivery: Delivery) -> bool:
    # A single send's job stays on its lane while it is retried. A broadcast's recipient needs a new one,
    # and so does a push whose failure was reported after it had been sent, or that waits only for browsers.
    return delivery.status == "queued" or (
        delivery.status == "retrying"
        and (delivery.batch is not None or delivery.has_late_failure or delivery.has_several_providers)
    )


def _jobs(kind: type[J], deliveries: Iterable[Delivery], size: int = BATCH_SIZE) -> list[J]:
    """Returns a job for each delivery, except that up to `size` of one batch share a job."""
    together: defaultdict[object, list[Delivery]] = defaultdict(list)
    for each in deliveries:
        together[(each.notification_id, each.channel, each.batch[0]) if each.batch else each.id].append(each)
    jobs = []
    for group in together.values():
        for part in in_batches(group, size):
            first, users = part[0], [each.user_id for each in part]
            job = kind(first.notification_id, first.stamp, first.category, first.channel, users)
            job.tenant, job.about = first.tenant, first.about or None
            if first.batch:
                job.batch = first.batch[0]
                job.slots = [each.batch[1] for each in part if each.batch]
                job.ready_at = next((each.due for each in part if not each.revision), None)
            jobs.append(job)
    return jobs
