"""Sends an invocation's messages in rounds.

A round has at most one message for each person, which keeps their messages in order. It checks them again,
chooses a provider, books slots of its rate, and calls it.
"""

from bellpull.domain.decisions.verdicts import Stop
from bellpull.pipeline.send.dead_tokens import first_pushes
from bellpull.pipeline.send.failover import Wait, choose_providers, has_alternative
from bellpull.pipeline.send.file_cache import ROUND_BYTES, FileCache
from bellpull.pipeline.send.open_calls import record_answered
from bellpull.pipeline.send.pacer import LONGEST_SLEEP, Pacer
from bellpull.pipeline.send.pending import PendingTasks
from bellpull.pipeline.send.provider_call import call_provider
from bellpull.pipeline.send.recheck import Recheck
from bellpull.pipeline.send.task import SendTask
from bellpull.pipeline.shared.content.badges import needs_unread_count, unread_counts, with_badge
from bellpull.pipeline.shared.content.compose import Composer
from bellpull.pipeline.shared.writers import DeliveryWriter
from bellpull.services import Services
from bellpull.store.dynamodb.statements import SideWrite

_FILE_IS_GONE = Stop("failed", "attachment_missing")


class LaneWorker:
    """Works on the pending tasks until each is finished or set to be retried."""

    def __init__(
        self, services: Services, writer: DeliveryWriter, pending: PendingTasks, deadline: float
    ) -> None:
        self._services = services
        self._clock = services.clock
        self._writer = writer
        self._pending = pending
        self._deadline = deadline
        self._composer = Composer(services, sign_links=True)
        self._recheck = Recheck(services, writer, self._composer, pending)
        self._probed = False  # a provider that is down has been tried once
        self._most_at_once = float("inf")

    def run(self) -> None:
        while self._pending.tasks:
            if self._clock.now() > self._deadline:
                self._out_of_time(0)
                continue
            tasks = self._pending.first_for_each_person()
            if tasks and (ready := self._recheck.ready(tasks)) and (chosen := self._plan_round(ready)):
                self._run_round(*chosen)
            self._close_calls(block=not tasks)

    def _plan_round(self, ready: list[SendTask]) -> tuple[tuple[Pacer, ...], list[SendTask]] | None:
        """Returns the first task's providers, and the tasks for one round, or None if it must wait."""
        first, now = ready[0], self._clock.now()
        pacers = self._choose(first, now)
        if isinstance(pacers, Wait):
            if pacers.in_process:
                self._clock.sleep(pacers.seconds)
            else:
                self._pending.put_off(first, pacers)
            return None
        tasks, priority = [first], first.context.notification.priority
        room = min(self._most_at_once, *(pacer.room(priority) for pacer in pacers)) - first.cost()
        bytes_left = ROUND_BYTES - first.attached_bytes
        for task in ready[1:]:
            if (cost := task.cost()) > room or task.attached_bytes > bytes_left:
                break
            if self._choose(task, now) == pacers:
                tasks.append(task)
                room -= cost
                bytes_left -= task.attached_bytes
        return pacers, tasks

    def _choose(self, task: SendTask, now: float) -> tuple[Pacer, ...] | Wait:
        return choose_providers(self._services, task, now, may_probe=not self._probed)

    def _run_round(self, pacers: tuple[Pacer, ...], tasks: list[SendTask]) -> None:
        began = self._clock.now()
        # Read before any row is claimed, so that a failure of S3 cannot look like a lost reply.
        files = self._services.once(FileCache).read(each for task in tasks for each in task.files)
        if lacking := [task for task in tasks if task.files - files.keys()]:
            self._recheck.stop(lacking, _FILE_IS_GONE, began)
            return
        booking = self._booking_if_free(pacers, tasks)
        if not (booking or all(self._book_slots(pacer, tasks) for pacer in pacers)):
            return
        if self._clock.now() - began > 0.001:
            tasks = self._recheck.ready(tasks)
        if tasks:
            self._fill_in_badges(tasks)
            self._pending.open_calls |= call_provider(
                self._services, self._writer, self._composer, pacers, tasks, files, booking
            )
            if booking and not booking.was_made:
                return
            self._probed |= any(pacer.in_outage for pacer in pacers)
            self._after_round(pacers, [task for task in tasks if task not in self._pending.open_calls])

    def _booking_if_free(self, pacers: tuple[Pacer, ...], tasks: list[SendTask]) -> SideWrite | None:
        pacer, *others = pacers
        if others or tasks[0].delivery.batch:
            return None
        cost = sum(task.cost(pacer.platforms) for task in tasks)
        return pacer.booking_if_free(
            cost, tasks[0].context.notification.priority, first_pushes(tasks, pacer.config)
        )

    def _book_slots(self, pacer: Pacer, tasks: list[SendTask]) -> bool:
        """Waits for the provider's rate. Returns False if the round cannot go on."""
        priority = tasks[0].context.notification.priority
        platforms = tasks[0].platforms_among(pacer.platforms)
        was_down = pacer.is_down(platforms, self._clock.now())
        cost = sum(task.cost(pacer.platforms) for task in tasks)
        wait = pacer.wait_for_slots(cost, priority, self._deadline, first_pushes(tasks, pacer.config))
        if wait is not None:
            self._out_of_time(wait)
            return False
        # Booking the slots may show that another worker was throttled or failed. Then we choose again.
        now = self._clock.now()
        return not (pacer.throttled_for(priority, now) or (pacer.is_down(platforms, now) and not was_down))

    def _fill_in_badges(self, tasks: list[SendTask]) -> None:
        wanted = {
            task: task.rendered for task in tasks if task.rendered and needs_unread_count(task.rendered)
        }
        counts = unread_counts(self._services, [task.context for task in wanted])
        for (task, rendered), count in zip(wanted.items(), counts, strict=True):
            task.rendered = with_badge(rendered, count)

    def _after_round(self, pacers: tuple[Pacer, ...], tasks: list[SendTask]) -> None:
        """Notes what failed or was throttled. The next check drops the tasks that are finished."""
        throttled = 0
        for task in tasks:
            if task.destination and task.results:
                self._after_post(task)
                continue
            delivery = task.delivery
            outcomes = {result.outcome for result in task.results.values()}
            if waits := [each.retry_after for each in task.results.values() if each.only_this_target]:
                self._pending.put_off(task, Wait(max(*waits, 1), only_this_message=True))
                continue
            throttled += "throttled" in outcomes
            if outcomes & {"dead_target", "opted_out"} and not delivery.batch:
                self._recheck.forget_reads()  # so that the person's next message skips this target
            if task.blocked:
                self._pending.retry_after(task, 1)
            else:
                task.failed_providers.update(each.name for each in pacers if self._has_failed(task, each))
        if throttled:
            # The provider's real rate is below the configured one, so send fewer at a time.
            self._most_at_once = max(len(tasks) - throttled, 1)
            if tasks[0].context.notification.priority == "high":
                self._clock.sleep(self._services.rng.uniform(0.1, 0.5))

    def _close_calls(self, *, block: bool) -> None:
        for task in record_answered(self._pending.open_calls, block=block):
            del self._pending.open_calls[task]
            self._after_post(task)

    def _after_post(self, task: SendTask) -> None:
        """Notes a destination's answer, which affects only its own messages."""
        (result,), destination, now = task.results.values(), task.destination, self._clock.now()
        assert destination
        # If it is resting, the next check holds the message away from the lane.
        if task.delivery.is_sendable and destination.resting_until <= now:
            self._pending.put_off(
                task, Wait(destination.wait_after_failure(result.retry_after), only_this_message=True)
            )

    def _has_failed(self, task: SendTask, pacer: Pacer) -> bool:
        """Whether the task should leave this provider alone for the rest of the invocation."""
        results = [result for to, result in task.results.items() if task.called[to] == pacer.name]
        outcomes = {result.outcome for result in results}
        # A long Retry-After stops normal and low priority. High still tries, and waits if throttled.
        urgent = task.context.notification.priority == "high"
        refused = urgent and any(result.retry_after > LONGEST_SLEEP for result in results)
        may_switch = "unknown" in outcomes and has_alternative(self._services, task, pacer)
        return "transient" in outcomes or refused or may_switch

    def _out_of_time(self, next_slot_in: float) -> None:
        while self._pending.open_calls:
            self._close_calls(block=True)
        self._pending.retry_all(next_slot_in)
