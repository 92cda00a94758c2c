"""Send: a lane's worker. It gates, paces and calls in rounds, one message of a person at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

from bellpull.domain import attempt
from bellpull.domain.backoff import LONGEST_WAIT
from bellpull.domain.case import Case, Send, Stop, Verdict
from bellpull.domain.decide import enact, gate
from bellpull.domain.delivery import Delivery
from bellpull.domain.errors import Unrenderable
from bellpull.domain.jobs import Ticket, is_bulk
from bellpull.pipeline.allow import allow
from bellpull.pipeline.call import Errand, call
from bellpull.pipeline.cases import blanks, load_cases
from bellpull.pipeline.compose import Composer
from bellpull.pipeline.consume import consume
from bellpull.pipeline.dead_letters import record_dead_letter
from bellpull.pipeline.failover import Wait, choose
from bellpull.pipeline.ledger import Change, Ledger, open_ledger
from bellpull.pipeline.onward import follow_up, retry_later
from bellpull.pipeline.pacer import LONGEST_NAP, Pacer
from bellpull.pipeline.services import Services
from bellpull.queues import Received
from bellpull.store.allowances import PLACE_HOLDS_FOR

_FRESH_FOR = 2  # seconds that what the gate read may be trusted; a pause or a cancel has five to take hold
_TIME_IN_HAND = 30  # what a fresh invocation can be sure to have


def work_on_lane(services: Services, event: Mapping[str, Any], seconds_left: float) -> dict[str, Any]:
    return consume(
        services,
        event,
        seconds_left,
        lambda messages, deadline: send(services, messages, deadline),
        alone=lambda message: any(map(is_bulk, message.jobs)),
        given_up=lambda message: record_dead_letter(services, message),
    )


def send(services: Services, messages: Sequence[Received], deadline: float) -> dict[str, float]:
    """Returns the ids of the messages that must come again, each with its wait.

    The tickets are all of one parcel, or of none.
    """
    work = [(message, job) for message in messages for job in message.jobs if isinstance(job, Ticket)]
    with open_ledger(services, work[0][1]) as ledger:
        wanted = [(message, each) for message, ticket in work for each in ledger.unsettled(blanks([ticket]))]
        deliveries = [delivery for _, delivery in wanted]
        loaded = load_cases(services, deliveries, stored=ledger.stored(deliveries))
        cases = {case.delivery.id: case for case in loaded}
        ledger.see(case.delivery for case in loaded)
        for case in loaded:
            if case.delivery.parcel and case.delivery.state is None:  # queued, which only its parcel noted
                case.delivery.free_at = round(case.ready_at, 3)
                case.delivery.move("queued", case.ready_at)
        errands = [Errand(message, cases[each.id]) for message, each in wanted if each.id in cases]
        shift = _Shift(services, ledger, errands, deadline)
        shift.work()
    follow_up(services, list({errand.case.delivery.id: errand.case for errand in errands}.values()))
    retry_later(services, shift.retries)
    return shift.waits


class _Shift:
    def __init__(self, services: Services, ledger: Ledger, errands: list[Errand], deadline: float) -> None:
        self.waits: dict[str, float] = {}
        self.retries: list[tuple[Delivery, float]] = []
        self._services = services
        self._clock = services.clock
        self._ledger = ledger
        self._pending = errands.copy()
        self._deadline = deadline
        self._composer = Composer(services, sign_links=True)
        self._read_at = self._clock.now()
        self._probed = False
        self._most_at_once = float("inf")

    def work(self) -> None:
        while self._pending:
            if self._clock.now() > self._deadline:
                self._out_of_time(0)
            elif (ready := self._screen(self._heads())) and (chosen := self._gather(ready)):
                self._round(*chosen)

    def _round(self, pacer: Pacer, errands: list[Errand]) -> None:
        began, priority = self._clock.now(), errands[0].case.notification.priority
        was_down = pacer.down_for(began) > 0
        nap = pacer.wait_for_slots(sum(errand.cost for errand in errands), priority, self._deadline)
        if nap is not None:
            self._out_of_time(nap)
            return
        now = self._clock.now()
        if pacer.barred_for(priority, now) or (pacer.down_for(now) and not was_down):
            return  # the lease brought news of the provider, so the choice is made again
        if now - began > 0.001:
            errands = self._screen(errands)
        if errands:
            call(self._services, self._ledger, self._composer, pacer, errands)
            self._probed |= pacer.in_outage
            self._take_stock(pacer, errands)

    def _heads(self) -> list[Errand]:
        """A person's next message waits until the one before it is done."""
        heads: dict[str, Errand] = {}
        for errand in self._pending:
            heads.setdefault(errand.case.delivery.user_id, errand)
        return list(heads.values())

    def _screen(self, errands: list[Errand]) -> list[Errand]:
        """Those that may go now. The others are recorded, or set to come again."""
        if self._clock.now() - self._read_at > _FRESH_FOR:
            self._read_again()
        now = self._clock.now()
        ready: list[Errand] = []
        changes: list[tuple[Errand, Change]] = []
        done: set[Errand] = set()
        for errand in errands:
            delivery = errand.case.delivery
            if delivery.status == "sending" and delivery.claim:
                if delivery.claim[1] > now:
                    self._come_again(errand, delivery.claim[1] - now)  # its worker may yet die
                else:
                    changes.append((errand, self._lapse(errand.case, now)))
            elif not delivery.is_sendable:
                done.add(errand)
            elif verdict := self._prepare(errand, now):
                changes.append((errand, _enacting(errand.case, verdict, now)))
            else:
                ready.append(errand)
        if changes:
            self._ledger.apply([(errand.case.delivery, change) for errand, change in changes])
        self._pending = [errand for errand in self._pending if errand not in done]
        return ready

    def _prepare(self, errand: Errand, now: float) -> Verdict | None:
        verdict: Verdict = gate(errand.case, now)
        if errand.draft is None and now - (errand.case.delivery.free_at or now) > PLACE_HOLDS_FOR:
            verdict = allow(self._services, errand.case, verdict, now)  # or an outage would end in a burst
        if not isinstance(verdict, Send):
            return verdict
        errand.to = verdict.to
        try:
            errand.draft = errand.draft or self._composer.draft(errand.case)
        except Unrenderable as error:
            return Stop("failed", error.reason, str(error))
        return None

    def _lapse(self, case: Case, now: float) -> Change:
        """Its worker died, before or after the call."""
        claim = case.delivery.claim
        provider = self._services.providers.get(case.delivery.channel, {}).get(case.delivery.provider or "")

        def change(delivery: Delivery) -> bool:
            if delivery.status != "sending" or delivery.claim != claim:
                return False
            attempt.doubt(delivery, case.notification.kind, bool(provider and provider.confirms), now)
            return True

        return change

    def _read_again(self) -> None:
        self._read_at = self._clock.now()
        loaded = load_cases(self._services, [errand.case.delivery for errand in self._pending])
        fresh = {case.delivery.id: case for case in loaded}
        for errand in self._pending:
            case = fresh.get(errand.case.delivery.id, errand.case)
            if case != errand.case:
                errand.case, errand.draft = case, None

    def _gather(self, ready: list[Errand]) -> tuple[Pacer, list[Errand]] | None:
        """The first errand's provider, and as many errands for it as one lease covers."""
        first, now = ready[0], self._clock.now()
        pacer = self._choose(first, now)
        if not isinstance(pacer, Pacer):
            if pacer.nap:
                self._clock.sleep(pacer.seconds)
            elif pacer.alone and first.case.delivery.parcel:
                # It goes round by itself, or a few that keep failing would block the parcel's other tickets.
                self.retries.append((first.case.delivery, pacer.seconds))
                self._pending.remove(first)
            else:
                self._come_again(first, pacer.seconds)
            return None
        errands = [first]
        room = min(pacer.room(first.case.notification.priority), self._most_at_once) - first.cost
        for errand in ready[1:]:
            if errand.cost > room:
                break
            if self._choose(errand, now) is pacer:
                errands.append(errand)
                room -= errand.cost
        return pacer, errands

    def _choose(self, errand: Errand, now: float) -> Pacer | Wait:
        return choose(self._services, errand, now, may_probe=not self._probed)

    def _take_stock(self, pacer: Pacer, errands: list[Errand]) -> None:
        """Sets aside what must wait. The rest is screened again: it is done, or goes on at once."""
        throttled = 0
        for errand in errands:
            delivery = errand.case.delivery
            outcomes = {reply.outcome for reply in errand.replies.values()}
            throttled += "throttled" in outcomes
            # A long hold is for bulk. An urgent message asks for itself, and waits only if it is refused.
            urgent = errand.case.notification.priority == "high"
            turned_away = urgent and any(reply.retry_after > LONGEST_NAP for reply in errand.replies.values())
            if outcomes & {"dead_target", "opted_out"} and not delivery.parcel:
                self._read_at = 0  # the person's next message must know
            if errand.blocked:
                self._come_again(errand, 1)
            elif "transient" in outcomes or ("unknown" in outcomes and delivery.doubts > 1) or turned_away:
                errand.failed_at.add(pacer.name)
        if throttled:
            # The provider's real rate is below the configured one, so ask for less at a time.
            self._most_at_once = max(len(errands) - throttled, 1)
            if errands[0].case.notification.priority == "high":
                self._clock.sleep(self._services.rng.uniform(0.1, 0.5))

    def _come_again(self, errand: Errand, wait: float) -> None:
        """So does every later message of the same person, which keeps their order."""
        user = errand.case.delivery.user_id
        for each in self._pending:
            if each.case.delivery.user_id == user:
                self.waits[each.message.id] = max(self.waits.get(each.message.id, 0), wait)
        self._pending = [each for each in self._pending if each.case.delivery.user_id != user]

    def _out_of_time(self, nap: float) -> None:
        for errand in self._pending:
            if errand.case.delivery.is_sendable or errand.case.delivery.status == "sending":
                # Coming again uses up a receive, so one that keeps missing its turn comes more rarely.
                starved = errand.message.receives > 100
                wait = nap if nap > _TIME_IN_HAND else LONGEST_WAIT if starved else 0
                self.waits[errand.message.id] = max(self.waits.get(errand.message.id, 0), wait)
        self._pending = []


def _enacting(case: Case, verdict: Verdict, now: float) -> Change:
    def change(delivery: Delivery) -> bool:
        if not delivery.is_sendable:
            return False
        enact(case, delivery, verdict, now)
        return True

    return change
