"""Routes notifications: decides each delivery, stores the verdict, and queues the next step.

A single send, a batch of a broadcast, a released hold and a closed digest all go through `route`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from bellpull.channels.registry import channel_traits
from bellpull.domain.broadcasts.progress import ReadPageJob
from bellpull.domain.decisions.context import DeliveryContext
from bellpull.domain.decisions.decide import apply_verdict, decide
from bellpull.domain.decisions.verdicts import SUPERSEDED, Digest, Hold, Send, Stop, Verdict
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.errors import Unrenderable
from bellpull.domain.notification import Notification
from bellpull.domain.people.person import Person
from bellpull.domain.timing.spans import MINUTE
from bellpull.messaging.jobs import DecideJob, DropSecretsJob, Job
from bellpull.pipeline.route.cancel import cancel_deliveries
from bellpull.pipeline.route.collapse import note_held, superseded_on_release
from bellpull.pipeline.route.inbox import (
    announce_items,
    remove_repeated_items,
    remove_withdrawn_items,
    store_inbox_items,
)
from bellpull.pipeline.route.refused_jobs import fail_refused_jobs
from bellpull.pipeline.route.removed_channels import end_on_removed_channels
from bellpull.pipeline.schedule.timers import schedule
from bellpull.pipeline.shared.content.compose import Composer
from bellpull.pipeline.shared.contexts import load_contexts
from bellpull.pipeline.shared.key_cancels import index_for_cancels
from bellpull.pipeline.shared.limits import apply_limits, has_limits, needs_limit_check
from bellpull.pipeline.shared.new_deliveries import decide_jobs_for, new_deliveries
from bellpull.pipeline.shared.next_steps import enqueue_sends, schedule_next_steps
from bellpull.pipeline.shared.writers import Change, DeliveryWriter, open_writer, update_contexts
from bellpull.services import Services
from bellpull.store.texts import PackedText


def route_accepted(services: Services, notifications: Sequence[Notification]) -> None:
    """Routes new notifications. A broadcast is only started here: the fan-out function reads its audience."""
    broadcasts = [each for each in notifications if each.is_broadcast]
    direct = [each for each in notifications if not each.is_broadcast]
    services.store.broadcasts.add_to_list(broadcasts)
    index_for_cancels(services, notifications)
    now = services.clock.now()
    later: list[tuple[Job, float]] = [
        (ReadPageJob(each.id), each.earliest if each.is_for_later(now) else now) for each in broadcasts
    ]
    later += [(DropSecretsJob(each.id), each.earliest + MINUTE) for each in notifications if each.secret]

    first = [job for each in direct for job in decide_jobs_for(each, each.channels)]
    try:
        route(services, first, notifications=direct, likely_new=True)
    finally:  # afterwards, so that a login code does not wait for this call
        schedule(services, later)
    # Fallbacks come second, because their verdicts depend on the rows that were just written.
    fallbacks = [job for each in direct for job in decide_jobs_for(each, dict(each.fallback))]
    route(services, fallbacks, notifications=direct, likely_new=True)


def route(
    services: Services,
    jobs: Sequence[DecideJob],
    *,
    notifications: Iterable[Notification] = (),
    people: Mapping[str, Person] | None = None,
    likely_new: bool = False,
    composer: Composer | None = None,
) -> None:
    """Decides the deliveries that are new or held, then takes the next step for all of them.

    The jobs must all belong to one batch, or to none. With `likely_new`, most rows are not read first: the
    write's condition catches the rare one that exists.
    """
    if not jobs:
        return
    with open_writer(services, jobs[0], likely_new=likely_new) as writer:
        deliveries = new_deliveries(jobs)
        stored = [each for each in deliveries if writer.may_have_row(each)]
        just_accepted = likely_new and not jobs[0].batch
        if just_accepted:
            stored = [each for each in stored if _deciding_has_effects(services, each)]
        contexts = load_contexts(
            services,
            deliveries,
            stored=stored,
            notifications=notifications,
            people=people,
            purpose="route_accepted" if just_accepted else "fan_out" if likely_new else "decide",
        )
        writer.observe(context.delivery for context in contexts)
        cancel_deliveries(services, writer, [each for each in contexts if each.notification.cancelled])
        end_on_removed_channels(writer, contexts, services.clock.now())
        _decide_and_store(services, writer, composer or Composer(services), contexts)
        remove_withdrawn_items(services, contexts)
    refused = enqueue_sends(services, contexts)
    schedule_next_steps(services, contexts)
    fail_refused_jobs(services, refused)
    announce_items(services, contexts)


def _deciding_has_effects(services: Services, delivery: Delivery) -> bool:
    """Whether deciding twice could take a second slot under a cap, or restore a retracted inbox item."""
    policy = services.project.policies.get(delivery.category)
    return has_limits(policy) or not channel_traits(delivery.channel).has_provider


def _decide_and_store(
    services: Services, writer: DeliveryWriter, composer: Composer, contexts: list[DeliveryContext]
) -> None:
    now = services.clock.now()
    undecided = sorted(
        (each for each in contexts if each.delivery.awaits_decision(now)), key=lambda each: each.recency
    )
    verdicts = _decide(services, undecided, now)

    for_inbox = [
        each
        for each in undecided
        if not each.channel.has_provider and isinstance(verdicts[each.delivery.id], Send)
    ]
    inbox_outcomes = store_inbox_items(services, writer, composer, for_inbox)
    verdicts |= {key: outcome for key, outcome in inbox_outcomes.items() if isinstance(outcome, Stop)}

    texts: dict[str, PackedText] = {}
    for context in undecided:
        if _logs_text_now(context, verdicts[context.delivery.id]):
            with suppress(Unrenderable):  # the verdict stands; the sender reports this error if it is sent
                texts[context.delivery.id] = composer.pack(context, composer.render(context))
    services.store.texts.keep_large(
        ((each.delivery, texts[each.delivery.id]) for each in undecided if each.delivery.id in texts),
        {key: verdict.until for key, verdict in verdicts.items() if isinstance(verdict, Hold)}
        | {key: verdict.closes_at for key, verdict in verdicts.items() if isinstance(verdict, Digest)},
    )

    recorded_by_another: set[str] = set()

    def record(context: DeliveryContext) -> Change:
        def change(delivery: Delivery) -> bool:
            verdict = verdicts[delivery.id]
            held = (delivery.due, delivery.reason)
            same_hold = isinstance(verdict, Hold) and (verdict.until, verdict.reason) == held
            if not delivery.awaits_decision(now) or same_hold:
                recorded_by_another.add(delivery.id)
                return False
            if delivery.fallbacks and isinstance(written := inbox_outcomes.get(delivery.id), int):
                delivery.inbox_written = written
            if delivery.id in texts:
                services.store.texts.attach(delivery, texts[delivery.id])
            apply_verdict(context, delivery, verdict, now)
            return True

        return change

    update_contexts(writer, [(context, record(context)) for context in undecided])
    remove_repeated_items(services, [each for each in for_inbox if each.delivery.id in recorded_by_another])


def _decide(services: Services, contexts: list[DeliveryContext], now: float) -> dict[str, Verdict]:
    """Returns a verdict for each delivery id. `contexts` are sorted oldest first."""
    verdicts = {context.delivery.id: decide(context, now) for context in contexts}
    verdicts |= dict.fromkeys(superseded_on_release(services, contexts, verdicts, now), SUPERSEDED)
    by_user: defaultdict[str, list[DeliveryContext]] = defaultdict(list)
    for context in contexts:
        if needs_limit_check(context, verdicts[context.delivery.id]):
            by_user[context.person.id].append(context)

    def limit_in_order(of_user: list[DeliveryContext]) -> None:
        for context in of_user:
            verdicts[context.delivery.id] = apply_limits(
                services, context, verdicts[context.delivery.id], now
            )

    services.aws.each(limit_in_order, by_user.values())
    note_held(services, contexts, verdicts)
    return verdicts


def _logs_text_now(context: DeliveryContext, verdict: Verdict) -> bool:
    """The sender logs the text that it sends. The router logs the text of what is held or stopped, so that
    support can see it, except in a broadcast, where rendering for everyone would cost too much."""
    if isinstance(verdict, Send):
        return not context.channel.has_provider
    gone = context.notification.secrets_dropped or context.person.erased >= context.notification.stamp
    return not (context.notification.is_broadcast or gone or context.delivery.provider)
