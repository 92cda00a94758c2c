"""Decides again just before a message is sent, since much may have changed while it waited."""

from bellpull.domain.decisions import attempt
from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.decide import apply_verdict, gate
from bellpull.domain.decisions.verdicts import Send, Stop, Verdict
from bellpull.domain.deliveries.backoff import MOST_LOST_REPLIES
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.errors import Unrenderable
from bellpull.pipeline.send.pending import PendingTasks
from bellpull.pipeline.send.task import SendTask
from bellpull.pipeline.shared.content.compose import Composer
from bellpull.pipeline.shared.contexts import load_contexts
from bellpull.pipeline.shared.limits import apply_limits
from bellpull.pipeline.shared.writers import Change, DeliveryWriter, update_contexts
from bellpull.services import Services
from bellpull.store.caps import SLOT_HOLDS_FOR
from bellpull.store.operations.provider_states import state_name

_FRESH_FOR = 2  # seconds before reading again, so that a pause or a cancel takes effect within 5


class Recheck:
    def __init__(
        self, services: Services, writer: DeliveryWriter, composer: Composer, pending: PendingTasks
    ) -> None:
        self._services = services
        self._clock = services.clock
        self._writer = writer
        self._composer = composer
        self._pending = pending
        self._read_at = self._clock.now()
        self._releases = services.store.releases.state()

    def ready(self, tasks: list[SendTask]) -> list[SendTask]:
        """Returns the tasks that may be sent now. The others are recorded, dropped or set to be retried."""
        if self._clock.now() - self._read_at > _FRESH_FOR:
            self._read_again()
        now = self._clock.now()
        ready: list[SendTask] = []
        changes: list[tuple[DeliveryContext, Change]] = []
        done: set[SendTask] = set()
        for task in tasks:
            delivery = task.delivery
            if delivery.status == "sending" and delivery.claim:
                if left := delivery.claim.seconds_left(now):
                    self._pending.retry_after(task, left)  # another worker has it, but may yet crash
                else:
                    changes.append((task.context, self._claim_expired(task.context, now)))
            elif not delivery.is_sendable:
                done.add(task)
            elif verdict := self._gate_and_render(task, now):
                changes.append((task.context, _applying(task.context, verdict, now)))
            else:
                ready.append(task)
        if changes:
            update_contexts(self._writer, changes)
        self._pending.drop(done)
        return ready

    def stop(self, tasks: list[SendTask], verdict: Stop, now: float) -> None:
        update_contexts(
            self._writer, [(each.context, _applying(each.context, verdict, now)) for each in tasks]
        )

    def forget_reads(self) -> None:
        """Makes the next check read everything again."""
        self._read_at = 0

    def _gate_and_render(self, task: SendTask, now: float) -> Verdict | None:
        """Returns None if the task is ready to send, and otherwise the verdict that holds or stops it."""
        verdict: Verdict = gate(task.context, now)
        if task.rendered is None and now - (task.delivery.sendable_since or now) > SLOT_HOLDS_FOR:
            # Its slot under the cap is stale. Without a new check, an outage would end in a burst.
            verdict = apply_limits(self._services, task.context, verdict, now)
        if not isinstance(verdict, Send):
            return verdict
        task.to = verdict.to
        try:
            task.rendered = task.rendered or self._composer.render(task.context)
        except Unrenderable as error:
            return Stop("failed", error.reason, str(error))
        return None

    def _claim_expired(self, context: DeliveryContext, now: float) -> Change:
        """The worker that claimed the row crashed. It may have called, so this counts as a lost reply."""
        claim = context.delivery.claim
        provider = self._services.providers.get(context.delivery.channel, {}).get(
            context.delivery.provider or ""
        )

        if context.delivery.lost_replies == MOST_LOST_REPLIES - 2 and context.delivery.provider:
            # Workers may be crashing on every call, so the last try must wait until some call succeeds.
            name = state_name(context.delivery.channel, context.delivery.provider)
            self._services.store.provider_states.count_failures(name, 1, now)

        def change(delivery: Delivery) -> bool:
            if delivery.status != "sending" or delivery.claim != claim:
                return False
            attempt.record_lost_reply(delivery, context, bool(provider and provider.confirms), now)
            return True

        return change

    def _read_again(self) -> None:
        self._read_at = self._clock.now()
        loaded = load_contexts(self._services, [task.delivery for task in self._pending.tasks])
        fresh = {context.delivery.id: context for context in loaded}
        before, self._releases = self._releases, self._services.store.releases.state()
        may_be_rolled_back = self._releases != before
        self._composer.forget_templates()
        for task in self._pending.tasks:
            context = fresh.get(task.delivery.id, task.context)
            if (context != task.context or may_be_rolled_back) and task not in self._pending.open_calls:
                task.context, task.rendered = context, None


def _applying(context: DeliveryContext, verdict: Verdict, now: float) -> Change:
    def change(delivery: Delivery) -> bool:
        if not delivery.is_sendable:
            return False
        apply_verdict(context, delivery, verdict, now)
        return True

    return change
