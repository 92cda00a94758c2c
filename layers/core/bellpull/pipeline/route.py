"""Route: the only path from a notification to its deliveries. One user, a chunk of a broadcast, a released
hold and a closed digest all come through `route`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from bellpull.domain.case import SUPERSEDED, Case, Hold, Send, Stop, Verdict
from bellpull.domain.decide import decide, enact
from bellpull.domain.delivery import Delivery
from bellpull.domain.errors import Unrenderable
from bellpull.domain.jobs import Forget, Job, Page, Ticket
from bellpull.domain.notification import Notification
from bellpull.domain.person import Person
from bellpull.domain.spans import MINUTE
from bellpull.pipeline import inbox_delivery
from bellpull.pipeline.allow import allow, has_allowances, needs_allowance
from bellpull.pipeline.cases import blanks, load_cases, tickets_for
from bellpull.pipeline.compose import Composer
from bellpull.pipeline.hold import hold
from bellpull.pipeline.ledger import Change, Ledger, open_ledger
from bellpull.pipeline.onward import enter_lanes, follow_up
from bellpull.pipeline.services import Services
from bellpull.pipeline.withdraw import withdraw
from bellpull.store.texts import PackedText


def route_accepted(services: Services, notifications: Sequence[Notification]) -> None:
    """What the stream brings. A broadcast is only started here: its audience is the fan-out's work."""
    broadcasts = [each for each in notifications if each.is_broadcast]
    direct = [each for each in notifications if not each.is_broadcast]
    services.store.broadcasts.enlist(broadcasts)
    now = services.clock.now()
    jobs: list[tuple[Job, float]] = [(Page(b.id), b.earliest if b.waits(now) else now) for b in broadcasts]
    jobs += [(Forget(each.id), each.earliest + MINUTE) for each in notifications if each.secret]
    hold(services, jobs)

    first = [ticket for each in direct for ticket in tickets_for(each, each.channels)]
    route(services, first, notifications=direct, likely_new=True)
    fallbacks = [ticket for each in direct for ticket in tickets_for(each, dict(each.fallback))]
    route(services, fallbacks, notifications=direct, likely_new=True)


def route(
    services: Services,
    tickets: Sequence[Ticket],
    *,
    notifications: Iterable[Notification] = (),
    people: Mapping[str, Person] | None = None,
    likely_new: bool = False,
    composer: Composer | None = None,
) -> None:
    """Decides and records what is undecided or held, and sees the rest on its way again.

    The tickets are all of one parcel, or of none. With `likely_new`, rows are not read first, as the
    write's condition finds the rare one that exists, unless deciding twice could take a second place
    or bring back a retracted inbox item.
    """
    if not tickets:
        return
    with open_ledger(services, tickets[0], likely_new=likely_new) as ledger:
        deliveries = blanks(tickets)
        stored = ledger.stored(deliveries)
        if likely_new and not tickets[0].parcel:
            stored = [
                each
                for each in stored
                if each.channel == "inbox" or has_allowances(services.project.policies.get(each.category))
            ]
        cases = load_cases(services, deliveries, stored=stored, notifications=notifications, people=people)
        ledger.see(case.delivery for case in cases)
        withdraw(services, ledger, [case for case in cases if case.notification.cancelled])
        _decide_and_record(services, ledger, composer or Composer(services), cases)
        inbox_delivery.tidy(services, cases)
    enter_lanes(services, cases)
    follow_up(services, cases)


def _decide_and_record(services: Services, ledger: Ledger, composer: Composer, cases: list[Case]) -> None:
    now = services.clock.now()
    undecided = sorted(
        (case for case in cases if case.delivery.awaits_decision(now)), key=lambda case: case.age
    )
    verdicts = {case.delivery.id: decide(case, now) for case in undecided}

    by_user: defaultdict[str, list[Case]] = defaultdict(list)
    for case in undecided:
        if needs_allowance(case, verdicts[case.delivery.id]):
            by_user[case.person.id].append(case)

    def allow_in_turn(of_user: list[Case]) -> None:
        for case in of_user:
            verdicts[case.delivery.id] = allow(services, case, verdicts[case.delivery.id], now)

    services.aws.each(allow_in_turn, by_user.values())
    _supersede_among_released(undecided, verdicts)
    for_inbox = [
        c for c in undecided if c.delivery.channel == "inbox" and isinstance(verdicts[c.delivery.id], Send)
    ]
    delivered = inbox_delivery.deliver(services, ledger, composer, for_inbox)
    verdicts |= {key: outcome for key, outcome in delivered.items() if isinstance(outcome, Stop)}

    texts: dict[str, PackedText] = {}
    for case in undecided:
        if _shows_text(case, verdicts[case.delivery.id]):
            with suppress(Unrenderable):  # the verdict stands; if it is ever sent, the sender records this
                texts[case.delivery.id] = composer.pack(case, composer.draft(case))
    services.store.texts.keep_large(
        (c.delivery, texts[c.delivery.id]) for c in undecided if c.delivery.id in texts
    )

    def record(case: Case) -> Change:
        def change(delivery: Delivery) -> bool:
            verdict = verdicts[delivery.id]
            held = (delivery.due, delivery.reason)
            held_so = isinstance(verdict, Hold) and (verdict.until, verdict.reason) == held
            if not delivery.awaits_decision(now) or held_so:
                return False
            if delivery.fallbacks and isinstance(written := delivered.get(delivery.id), int):
                delivery.inbox_written = written
            if delivery.id in texts:
                services.store.texts.attach(delivery, texts[delivery.id])
            enact(case, delivery, verdict, now)
            return True

        return change

    ledger.apply([(case.delivery, record(case)) for case in undecided])


def _shows_text(case: Case, verdict: Verdict) -> bool:
    """The sender records what it sends. Here we record what would have been, but not for a whole audience."""
    if isinstance(verdict, Send):
        return case.delivery.channel == "inbox"
    gone = case.notification.forgotten or case.person.erased >= case.notification.stamp
    return not (case.notification.is_broadcast or gone or case.delivery.provider)


def _supersede_among_released(cases: list[Case], verdicts: dict[str, Verdict]) -> None:
    """Of several that waited out the same night under one collapse key, only the newest is worth a sound."""
    newest: dict[tuple[str, str, str], str] = {}
    for case in cases:
        delivery, key = case.delivery, case.notification.collapse_key
        if key and delivery.state == "delayed" and isinstance(verdicts[delivery.id], Send):
            if older := newest.get((delivery.user_id, delivery.channel, key)):
                verdicts[older] = SUPERSEDED
            newest[delivery.user_id, delivery.channel, key] = delivery.id
