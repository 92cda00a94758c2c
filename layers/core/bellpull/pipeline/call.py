"""One round of calls to a provider: claim, call, record."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bellpull import topology
from bellpull.domain import attempt
from bellpull.domain.case import SUPERSEDED, Case
from bellpull.domain.delivery import Delivery
from bellpull.domain.errors import Busy
from bellpull.domain.person import Person
from bellpull.domain.receipts import Block
from bellpull.domain.sending import Outgoing, Reply
from bellpull.pipeline.compose import Composer, Draft, banner_id
from bellpull.pipeline.ledger import Change, Ledger, new_lease
from bellpull.pipeline.pacer import Pacer
from bellpull.pipeline.services import Services
from bellpull.queues import Received


@dataclass(slots=True, eq=False)
class Errand:
    """One delivery that a queue message asks for."""

    message: Received
    case: Case
    to: tuple[str, ...] = ()  # as the gate last found them
    draft: Draft | None = None
    failed_at: set[str] = field(default_factory=set)  # the providers that failed it just now
    replies: dict[str, Reply] = field(default_factory=dict)  # of its last call, by target
    blocked: bool = False  # an older message under its collapse key is on its way

    @property
    def unsent(self) -> list[str]:
        finished = {target.to for target in self.case.delivery.targets if target.outcome}
        return [each for each in self.to if each not in finished]

    @property
    def cost(self) -> int:
        """In slots: a provider counts devices, and an SMS's parts."""
        segments: int = self.draft.content.get("segments", 1) if self.draft else 1
        return max(len(self.unsent), 1) * segments


def call(
    services: Services, ledger: Ledger, composer: Composer, pacer: Pacer, errands: Sequence[Errand]
) -> None:
    """Afterwards each errand's row is as the log has it, and its `replies` say what the provider said."""
    store, clock = services.store, services.clock
    now, counts = clock.now(), not pacer.in_outage
    lease = new_lease(now)
    texts = {e.case.delivery.id: composer.pack(e.case, e.draft) for e in errands if e.draft}
    store.texts.keep_large((e.case.delivery, texts[e.case.delivery.id]) for e in errands)

    def claim(errand: Errand) -> Change:
        def change(delivery: Delivery) -> bool:
            if not delivery.is_sendable:
                return False
            store.texts.attach(delivery, texts[delivery.id])
            attempt.begin(delivery, errand.to, pacer.name, lease, now)
            return True

        errand.replies, errand.blocked = {}, False
        return change

    ledger.apply([(errand.case.delivery, claim(errand)) for errand in errands])
    claimed = [errand for errand in errands if errand.case.delivery.claim == lease]
    keyed = [errand for errand in claimed if errand.case.notification.collapse_key or errand.case.items]
    went = services.aws.each(lambda errand: _set_out(services, errand), keyed)
    outrun = {errand for errand, newest in zip(keyed, went, strict=True) if not newest}

    going = [(errand, to) for errand in claimed if errand not in outrun for to in errand.unsent]
    replies = pacer.provider.send([_outgoing(errand, to, now) for errand, to in going]) if going else []
    for (errand, to), reply in zip(going, replies, strict=True):
        errand.replies[to] = reply
    now = clock.now()

    def record(errand: Errand) -> Change:
        def change(delivery: Delivery) -> bool:
            if delivery.claim != lease:
                return False
            if errand in outrun:
                attempt.take_back(delivery)
                if not errand.blocked:
                    delivery.stop(SUPERSEDED.status, SUPERSEDED.reason, now)
            else:
                kind, confirms = errand.case.notification.kind, pacer.provider.confirms
                attempt.end(delivery, errand.replies, kind, now, confirms=confirms, counts=counts)
            return True

        return change

    ledger.apply([(errand.case.delivery, record(errand)) for errand in claimed], replies=True)
    services.aws.each(lambda errand: _arrive(services, errand), keyed)
    services.aws.each(lambda errand: _learn(services, errand), [e for e in claimed if _has_news(e)])
    if going:
        # A message with few attempts must be able to use them up, and not be taken for an outage.
        cases = (errand.case for errand, _ in going)
        telling = sum(not (c.policy and c.policy.max_attempts) or c.delivery.attempts <= 1 for c in cases)
        pacer.hear(replies, telling)
    _account(services, pacer, claimed, now)


def _set_out(services: Services, errand: Errand) -> bool:
    case = errand.case
    try:
        newest = all(
            services.store.allowances.set_out(case.delivery, *keyed) for keyed in case.collapse_keys.items()
        )
    except Busy:
        errand.blocked = True
        return False
    errand.blocked = not newest and bool(case.items)  # the digest is made again, without the item that lost
    return newest


def _arrive(services: Services, errand: Errand) -> None:
    for keyed in errand.case.collapse_keys.items():
        services.store.allowances.arrived(errand.case.delivery, *keyed)


def _outgoing(errand: Errand, to: str, now: float) -> Outgoing:
    case, notification = errand.case, errand.case.notification
    assert errand.draft
    devices = case.person.devices if case.delivery.channel == "push" else ()
    device = next((each for each in devices if each.id == to), None)
    return Outgoing(
        delivery_id=case.delivery.id,
        notification_id=notification.id,
        to=device.token if device else to,
        content=errand.draft.content,
        kind=notification.kind,
        time_to_live=max(int((case.delivery.free_at or now) + notification.expires_in - now), 1),
        broadcast=notification.is_broadcast,
        collapse_id=banner_id(case) if device else "",
        platform=device.platform if device else None,
        endpoint=device.endpoint if device else None,
        unsubscribe_url=errand.draft.unsubscribe_url,
    )


def _has_news(errand: Errand) -> bool:
    return any(
        reply.endpoint or reply.outcome in ("dead_target", "opted_out") for reply in errand.replies.values()
    )


def _learn(services: Services, errand: Errand) -> None:
    """Keeps what the provider said of the address or device itself."""
    case = errand.case
    seen_at = {device.id: device.seen_at for device in case.person.devices}

    def edit(person: Person) -> None:
        for device in person.devices:
            # A device that was registered again since we read it starts afresh.
            if (reply := errand.replies.get(device.id)) and device.seen_at == seen_at[device.id]:
                device.endpoint = reply.endpoint or device.endpoint
                device.disabled |= reply.outcome == "dead_target"

    if case.delivery.channel == "push":
        edit(case.person)
        services.store.people.change(case.person.id, edit)
    elif case.delivery.channel == "sms":
        for number, reply in errand.replies.items():
            block: Block = "opted_out" if reply.outcome == "opted_out" else "invalid_number"
            services.store.suppressions.block(number, block, services.clock.now())


def _account(services: Services, pacer: Pacer, errands: list[Errand], now: float) -> None:
    references: dict[str, str] = {}
    for errand in errands:
        delivery = errand.case.delivery
        if errand.draft and delivery.state == "sent" and errand.replies:
            lag = now - (delivery.free_at or now)
            services.telemetry.add(topology.DELIVERY_LAG, lag, priority=errand.case.notification.priority)
            if delivery.channel == "sms":
                services.telemetry.add(topology.SMS_SEGMENTS, errand.draft.content["segments"])
                if services.project.deploy.delivery_logs and not pacer.provider.confirms:
                    references |= {
                        r.provider_id: delivery.id for r in errand.replies.values() if r.provider_id
                    }
    services.store.references.add(references)
