"""Whether, when and where one person is told. Preview, the router and the sender all ask here."""

from fnmatch import fnmatchcase

from bellpull.domain.addresses import country_of
from bellpull.domain.case import (
    ALREADY_OPENED,
    CANCELLED,
    DISCARDED,
    ERASED,
    EXPIRED,
    LEFT_OUT,
    OPTED_OUT,
    PAUSED,
    SUPERSEDED,
    Case,
    Digest,
    Hold,
    Send,
    Stop,
    Verdict,
)
from bellpull.domain.delivery import Delivery, Target
from bellpull.domain.fallback import await_earlier_channels
from bellpull.domain.policy import Policy
from bellpull.domain.wall_clock import after_quiet_hours, window_close
from bellpull.domain.zones import zone

QUIET_HOURS = "quiet_hours"
SCHEDULED = "scheduled"
_MAY_HAVE_ARRIVED = "The provider's reply to an earlier call was lost, so this may have arrived all the same."
_GATHERING = 10  # seconds


def decide(case: Case, now: float) -> Verdict:
    """The gate, and then the digest. Only the cap is left, since it needs a write."""
    verdict = gate(case, now)
    quiet = isinstance(verdict, Hold) and verdict.reason == QUIET_HOURS
    if case.policy is None or not (isinstance(verdict, Send) or quiet) or not may_digest(case):
        return verdict
    chosen = case.person.choice(case.policy.category, case.delivery.channel).digest
    setting = chosen or case.policy.digest
    followed = [each for each in case.earlier if each.sent_at and each.channel != "inbox"]
    if followed and not chosen:
        # A fallback is due now. Those that follow one digest are all due together, and go as one.
        after_digest = any(each.notification_id != case.notification.id for each in followed)
        return Digest(free_from(case, max(case.ready_at + _GATHERING, now))) if after_digest else verdict
    if setting == "none":
        return verdict
    closes_at = window_close(setting, case.person.digest_time, zone(case.time_zone), now)
    window = f"{setting} {case.person.digest_time} {case.time_zone}"  # a change of any opens a new one
    leader = verdict if case.policy.leading_edge and isinstance(verdict, Send) else None
    return Digest(
        # A window stays open through quiet hours, so that a night makes one message and not one an hour.
        free_from(case, closes_at),
        window=window if case.policy.leading_edge or setting not in ("hourly", "daily") else "",
        leader=leader and Send(leader.to, leads=True),
    )


def gate(case: Case, now: float) -> Send | Hold | Stop:
    """What must hold at the moment of sending. The sender asks again, however the message has waited."""
    notification, delivery, policy = case.notification, case.delivery, case.policy
    if case.is_erased:
        return ERASED
    if notification.cancelled or not case.count:
        return SUPERSEDED if case.overtaken and not notification.cancelled else CANCELLED
    if policy is None:
        return Stop("failed", "category_removed")
    scheduled_for = notification.scheduled_for(case.time_zone)
    if scheduled_for and now < scheduled_for:
        return Hold(scheduled_for, SCHEDULED)
    if notification.where and not case.person.matches(notification.where):
        return LEFT_OUT
    if case.is_discarded:
        return DISCARDED
    if case.pause.since is not None:
        return Hold(now, PAUSED)
    if notification.forgotten or (delivery.free_at and now >= delivery.free_at + notification.expires_in):
        return EXPIRED
    if policy.max_attempts and delivery.attempts >= policy.max_attempts:
        return Stop("failed", "max_attempts")
    if not _wanted(case, policy):
        return OPTED_OUT
    if waiting := await_earlier_channels(case, now):
        return waiting
    verdict = _aim(case, now)
    if isinstance(verdict, Send) and (free := free_from(case, now)) > now:
        return Hold(free, QUIET_HOURS)
    return verdict


def left_out_of_digest(case: Case) -> Stop | None:
    """What stops one event as its window closes. The rest of the gate is asked of the digest itself."""
    if case.is_erased:
        return ERASED
    if case.notification.cancelled:
        return CANCELLED
    if case.is_discarded:
        return DISCARDED
    return ALREADY_OPENED if case.was_opened_elsewhere else None


def _makes_noise(case: Case) -> bool:
    return case.delivery.channel != "inbox" and case.notification.kind != "security"


def may_digest(case: Case) -> bool:
    return _makes_noise(case) and case.notification.digest is None and case.delivery.free_at is None


def free_from(case: Case, instant: float) -> float:
    if case.person.quiet_hours is None or not _makes_noise(case):
        return instant
    return after_quiet_hours(case.person.quiet_hours, zone(case.time_zone), instant)


def _wanted(case: Case, policy: Policy) -> bool:
    if case.notification.kind == "security":
        return True
    channel = case.delivery.channel
    enabled = case.person.choice(policy.category, channel).enabled
    return case.person.channels.get(channel, True) and (not policy.opt_in if enabled is None else enabled)


def _aim(case: Case, now: float) -> Send | Stop:
    person, channel = case.person, case.delivery.channel
    if channel == "inbox":
        return Send(())
    if channel not in case.rules.channels:
        return Stop("failed", "channel_not_configured")
    if channel == "push":
        to = tuple(device.id for device in person.devices if device.is_live(now))
        if not to:
            return Stop("no_target", "no_device")
    elif address := person.address(channel):
        to = (address,)
    else:
        return Stop("no_target", "no_number" if channel == "sms" else "no_address")
    if not {"email": person.email_verified, "sms": person.phone_verified}.get(channel, True):
        return Stop("no_target", "unverified")
    if not _allowed(case):
        return Stop("suppressed", "recipient_not_allowed")
    if channel == "sms" and country_of(to[0]) not in case.rules.sms_countries:
        return Stop("suppressed", "country_not_allowed")
    for block in case.blocks:
        if block != "complained" or case.notification.kind != "security":
            return Stop("suppressed", block)
    return Send(to)


def _allowed(case: Case) -> bool:
    patterns, person, channel = case.rules.allow_recipients, case.person, case.delivery.channel
    if patterns is None:
        return True
    # A copy of production often has its email addresses replaced and its numbers left as they were.
    names = [person.address(channel)] if channel in ("email", "sms") else [person.email, person.slack_id]
    names.append(f"user:{person.id}")
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names if name for pattern in patterns)


def enact(case: Case, delivery: Delivery, verdict: Verdict, now: float) -> None:
    """Writes the verdict on the delivery."""
    match verdict:
        case Send():
            if delivery.free_at is None:
                delivery.free_at = round(now if delivery.reason == PAUSED else min(now, case.ready_at), 3)
            delivery.leads |= verdict.leads
            delivery.aim_at(verdict.to)
            delivery.move("sent" if delivery.channel == "inbox" else "queued", now)
        case Hold():
            if verdict.reason != PAUSED:  # which has no end to note
                delivery.due = verdict.until
            delivery.move("delayed", now, verdict.reason)
        case Digest():
            delivery.due = verdict.closes_at
            delivery.move("digested", now, verdict.reason)
        case Stop():
            if not delivery.targets and (address := case.person.address(delivery.channel)):
                delivery.targets = [Target(address)]
            if detail := verdict.detail or (delivery.doubts and _MAY_HAVE_ARRIVED):
                delivery.targets = delivery.targets or [Target("")]
                delivery.targets[-1].error = detail
            delivery.stop(verdict.status, verdict.reason, now)
