"""The part of a decision that depends on what else the person has had: open windows, and the cap."""

from bellpull.domain.case import Case, Digest, Hold, Send, Stop, Verdict
from bellpull.domain.decide import free_from, may_digest
from bellpull.domain.policy import Cap, Policy
from bellpull.domain.spans import LONGEST_DIGEST
from bellpull.pipeline.services import Services
from bellpull.store.digests import Window

CAPPED = "capped"


def has_allowances(policy: Policy | None) -> bool:
    """Whether deciding can take something that another message might have had."""
    return bool(policy and (policy.cap or policy.leading_edge))


def _cap_on(case: Case) -> Cap | None:
    delivery = case.delivery
    may_have_gone = delivery.doubts or any(target.outcome for target in delivery.targets)
    return case.policy.cap if case.policy and delivery.channel != "inbox" and not may_have_gone else None


def needs_allowance(case: Case, verdict: Verdict) -> bool:
    cap = _cap_on(case)
    if isinstance(verdict, Digest):
        return bool(verdict.window or (cap and cap.over == "digest"))
    return bool(cap) and isinstance(verdict, Send)


def allow(
    services: Services, case: Case, verdict: Verdict, now: float, *, only_look: bool = False
) -> Verdict:
    delivery, notification, store = case.delivery, case.notification, services.store
    if isinstance(verdict, Digest) and verdict.window:
        name = f"{notification.digest_stream(delivery.channel)}#{verdict.window}"
        new = Window(verdict.closes_at, notification.id)
        window = store.digests.window(delivery.user_id, name, new, now, only_look=only_look)
        leads = window.opened_by == notification.id
        verdict = verdict.leader if leads and verdict.leader else Digest(window.closes_at)
    cap = _cap_on(case)
    if not cap or not needs_allowance(case, verdict):
        return verdict
    if isinstance(verdict, Digest):
        # A window stays open until its digest can have a place, or digests would queue up without end.
        comes_free = store.allowances.take_place(delivery, cap, verdict.closes_at, only_look=True)
    else:
        comes_free = store.allowances.take_place(delivery, cap, now, only_look=only_look)
    if comes_free is None:
        return verdict
    if cap.over == "drop":
        return Stop("suppressed", CAPPED)
    if may_digest(case):
        return Digest(free_from(case, min(comes_free, now + LONGEST_DIGEST)), CAPPED)
    return Hold(comes_free, CAPPED)
