"""One entry of the delivery log, as the API and the status webhooks show it."""

from bellpull.channels.registry import channel_traits
from bellpull.domain.decisions.verdicts import PAUSED
from bellpull.domain.deliveries.content import Content
from bellpull.domain.deliveries.delivery import Delivery, Target
from bellpull.domain.terms import ACCEPTED, Json
from bellpull.domain.timing.clock import rfc3339


def log_entry(row: Delivery, target: Target, content: Content | None) -> Json:
    status, reason, error, history = row.status, row.final_reason, target.error, row.timeline()
    if row.strongest_receipt:
        receipt = row.receipts[row.strongest_receipt]
        reason, error = (receipt.reason, receipt.detail or error) if status == "failed" else (None, error)
    if (
        channel_traits(row.channel).to_devices
        and target.outcome
        and not (status == "opened" and target.outcome != "failed")
    ):
        # The row has one status for all of its devices. This entry shows one device's own.
        status, reason, error = target.outcome, target.reason, target.error
        *steps, (_, at) = history
        before = [step for step in steps if step[0] not in ACCEPTED or status == "delivered"]
        history = [*before, (status, at)]
    provider, _, region = (target.provider or row.provider or "").partition(":")
    confirmed = next((receipt.provider_id for receipt in row.receipts.values() if receipt.provider_id), None)
    held = row.due and row.reason != PAUSED and any(step in ("delayed", "digested") for step, _ in history)
    return {
        "notification_id": row.notification_id,
        "user_id": row.user_id,
        "category": row.category,
        "tenant": row.tenant,
        "channel": row.channel,
        "target": target.to or None,
        "status": status,
        "reason": reason,
        "decided_by": row.decided_by,
        "attempts": row.attempts,
        "lost_replies": row.lost_replies,
        "held_for": list(row.held_for),
        "provider": provider or None,
        "provider_region": region or None,
        "provider_id": target.provider_id or confirmed,
        "last_error": error,
        "send_at": rfc3339(row.due) if held and row.due else None,
        "digest_id": row.digest[0] if row.digest and row.state == "digested" else None,
        "content": content and _with_refused_copies(content, dict(target.refused_copies)),
        "created_at": rfc3339(row.stamp / 1e6),
        "history": [{"status": step, "at": rfc3339(at)} for step, at in history],
    }


def _with_refused_copies(content: Content, refused: dict[str, str]) -> Content:
    """Moves them to `copies_left_out`. The content was stored before the provider answered."""
    if not refused:
        return content
    sent = {name: [each for each in content.get(name, ()) if each not in refused] for name in ("cc", "bcc")}
    left_out = [{"address": address, "reason": reason} for address, reason in refused.items()]
    return content | sent | {"copies_left_out": [*content.get("copies_left_out", ()), *left_out]}
