"""The sender's entry: reads what a lane's jobs need, has them sent, and queues their next steps."""

from collections.abc import Mapping, Sequence
from typing import Any

from bellpull.messaging.jobs import SendJob, is_bulk
from bellpull.messaging.queues import ReceivedMessage
from bellpull.pipeline.send.pacer import build_pacers
from bellpull.pipeline.send.pending import PendingTasks
from bellpull.pipeline.send.rounds import LaneWorker
from bellpull.pipeline.send.task import SendTask
from bellpull.pipeline.shared.contexts import load_contexts
from bellpull.pipeline.shared.dead_letters import record_dead_letter
from bellpull.pipeline.shared.new_deliveries import new_deliveries
from bellpull.pipeline.shared.next_steps import retry_later, schedule_next_steps
from bellpull.pipeline.shared.writers import DeliveryWriter, open_writer
from bellpull.services import Services


def work_on_lane(services: Services, event: Mapping[str, Any], seconds_left: float) -> dict[str, Any]:
    return services.consumer.consume(
        event,
        seconds_left,
        lambda messages, deadline: send(services, messages, deadline),
        alone=lambda message: any(map(is_bulk, message.send_jobs)),
        on_dead_letter=lambda message: record_dead_letter(services, message.send_jobs),
    )


def send(services: Services, messages: Sequence[ReceivedMessage], deadline: float) -> dict[str, float]:
    """Returns retry delays by SQS message id. The jobs are all single sends, or one broadcast batch."""
    jobs = [(message, job) for message in messages for job in message.send_jobs if job.users]
    if not jobs:  # only heartbeats
        return {}
    with open_writer(services, jobs[0][1]) as writer:
        tasks = _load_tasks(services, writer, jobs)
        pending = PendingTasks(tasks)
        LaneWorker(services, writer, pending, deadline).run()
    schedule_next_steps(services, list({task.delivery.id: task.context for task in tasks}.values()))
    retry_later(services, pending.retries)
    return pending.waits


def _load_tasks(
    services: Services, writer: DeliveryWriter, jobs: Sequence[tuple[ReceivedMessage, SendJob]]
) -> list[SendTask]:
    """Reads each delivery's context and, in the same call, whether its first provider is free."""
    asked = [
        (message, each)
        for message, job in jobs
        for each in new_deliveries([job])
        if not writer.is_finished(each)
    ]
    deliveries = [delivery for _, delivery in asked]
    # A broadcast's rows are written without conditions, so no booking can share their call.
    groups = () if jobs[0][1].batch else services.once(build_pacers).get(jobs[0][1].channel, ())
    states = {first: first.read_state() for first, *_ in groups}
    stored = filter(writer.may_have_row, deliveries)
    loaded = load_contexts(services, deliveries, stored=stored, purpose="from_lane", also=[*states.values()])
    for pacer, read in states.items():
        pacer.note_state(read)
    for context in loaded:
        if context.delivery.batch and context.delivery.state is None:
            # A broadcast's recipient has no row while queued, so the step is filled in here.
            context.delivery.sendable_since = round(context.ready_at, 3)
            context.delivery.move("queued", context.ready_at)
    writer.observe(context.delivery for context in loaded)
    contexts = {context.delivery.id: context for context in loaded}
    return [SendTask(message, contexts[each.id]) for message, each in asked if each.id in contexts]
