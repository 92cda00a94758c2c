"""Simulated SES v2."""

import base64
import threading
from collections import defaultdict, deque
from email.utils import parseaddr
from typing import Any

from botocore.awsrequest import AWSResponse

from bellpull.domain.timing.spans import DAY
from bellpull.local.aws.responses import json_error, json_reply
from bellpull.local.simulated.call_log import DELIVERS, ProviderCallLog
from bellpull.local.simulated.faults import ProviderKey
from bellpull.local.simulated.mail import outbox_fields_of
from bellpull.local.simulated.topics import SimulatedTopics, timestamp
from bellpull.local.simulated.wire import UNAVAILABLE, new_id, unless_lost
from bellpull.settings import Settings
from bellpull.topology import BROADCAST_SET, CALLBACK_TOPIC, QUEUE_TOPIC, QUEUED_SET, SECURITY_SET

_ERRORS = {
    "throttled": (429, "TooManyRequestsException", "Maximum sending rate exceeded."),
    "transient": UNAVAILABLE,
    "permanent": (400, "MessageRejected", "Message rejected: the content was refused."),
}


class SimulatedSes:
    def __init__(self, call_log: ProviderCallLog, topics: SimulatedTopics, settings: Settings) -> None:
        self._call_log = call_log
        self._topics = topics
        self._settings = settings
        self._sent_at: defaultdict[str, deque[float]] = defaultdict(deque)
        self.complainers: set[str] = set()  # on the account's suppression list, for a complaint
        self._lock = threading.Lock()

    def get_account(self, _request: dict[str, Any], region: str) -> AWSResponse:
        limit = self._call_log.faults.daily_quota(ProviderKey("email", "ses", region))
        with self._lock:
            quota = {"Max24HourSend": -1 if limit is None else limit, "SentLast24Hours": self._used(region)}
        return json_reply({"SendQuota": quota, "SendingEnabled": True, "ProductionAccessEnabled": True})

    def send_email(self, request: dict[str, Any], region: str) -> AWSResponse:
        provider = ProviderKey("email", "ses", region)
        (to,) = request["Destination"]["ToAddresses"]
        recipients = [address for each in request["Destination"].values() for address in each]
        limit = self._call_log.faults.daily_quota(provider)
        with self._lock:
            over_quota = limit is not None and self._used(region) >= limit
            outcome = self._call_log.call(provider, to, len(recipients), over_quota=over_quota)
            if outcome in DELIVERS:
                self._sent_at[region].extend([self._call_log.clock.now()] * len(recipients))
        if over_quota:
            return json_error(429, "TooManyRequestsException", "Daily message quota exceeded.")
        if outcome in _ERRORS:
            return json_error(*_ERRORS[outcome])

        tags = {tag["Name"]: tag["Value"] for tag in request["EmailTags"]}
        exempt = request["ConfigurationSetName"] == self._settings.name(SECURITY_SET)
        dropped = set() if exempt else self.complainers & set(recipients)
        if to not in dropped:
            self._call_log.accept(provider, to, tags["notification_id"], _outbox_fields(request))
        message_id = new_id()
        if not self._call_log.faults.withholds_receipts(provider):
            self._report(request, recipients, tags, message_id, region, dropped)
        return unless_lost(outcome, json_reply({"MessageId": message_id}))

    def _used(self, region: str) -> int:
        sent_at, now = self._sent_at[region], self._call_log.clock.now()
        while sent_at and not now - DAY < sent_at[0] <= now:  # a set clock may have gone backwards
            sent_at.popleft()
        return len(sent_at)

    def _report(
        self,
        request: dict[str, Any],
        recipients: list[str],
        tags: dict[str, str],
        id_: str,
        region: str,
        dropped: set[str],
    ) -> None:
        at = timestamp(self._topics.now())
        configuration_set = request["ConfigurationSetName"]
        mail = {
            "timestamp": at,
            "source": parseaddr(request["FromEmailAddress"])[1],
            "sendingAccountId": self._settings.account,
            "messageId": id_,
            "destination": recipients,
            "tags": {"ses:configuration-set": [configuration_set]} | {k: [v] for k, v in tags.items()},
        }
        broadcast = configuration_set == self._settings.name(BROADCAST_SET)
        queued = ("Send", "Delivery") if configuration_set == self._settings.name(QUEUED_SET) else ("Send",)
        events: list[tuple[str, dict[str, Any]]] = [("Send", {})]
        for to in recipients:
            events += (_dropped_events if to in dropped else _events)(to, at).items()
        for kind, details in events:
            topic = QUEUE_TOPIC if broadcast or kind in queued else CALLBACK_TOPIC
            self._topics.publish(topic, {"eventType": kind, "mail": mail, kind.lower(): details}, region)


def _outbox_fields(request: dict[str, Any]) -> dict[str, Any]:
    cc, bcc = (request["Destination"].get(name, []) for name in ("CcAddresses", "BccAddresses"))
    if raw := request["Content"].get("Raw"):
        return outbox_fields_of(base64.b64decode(raw["Data"]), cc + bcc)
    simple = request["Content"]["Simple"]
    headers = {header["Name"]: header["Value"] for header in simple.get("Headers", ())}
    if "ReplyToAddresses" in request:
        headers["Reply-To"] = ", ".join(request["ReplyToAddresses"])
    return {
        "from": request["FromEmailAddress"],
        "subject": simple["Subject"]["Data"],
        "html": simple["Body"].get("Html", {}).get("Data"),
        "text": simple["Body"].get("Text", {}).get("Data"),
        "headers": headers,
        "cc": cc,
        "bcc": bcc,
        "reply_to": headers.get("Reply-To"),
        "attachments": [],
    }


def _dropped_events(to: str, at: str) -> dict[str, dict[str, Any]]:
    complaint = {"timestamp": at, "complainedRecipients": [{"emailAddress": to}]}
    return {"Complaint": complaint | {"complaintSubType": "OnAccountSuppressionList"}}


def _events(to: str, at: str) -> dict[str, dict[str, Any]]:
    """Returns the events that SES's mailbox simulator would send. It ignores a +label too."""
    local, _, domain = to.lower().rpartition("@")
    mailbox = local.partition("+")[0] if domain == "simulator.amazonses.com" else None
    events: dict[str, dict[str, Any]] = {}
    if mailbox != "bounce":
        events["Delivery"] = {
            "timestamp": at,
            "recipients": [to],
            "smtpResponse": "250 2.6.0 Message received",
        }
    if mailbox in ("bounce", "ooto"):
        hard = {"action": "failed", "status": "5.1.1", "diagnosticCode": "smtp; 550 5.1.1 user unknown"}
        events["Bounce"] = {
            "timestamp": at,
            "bounceType": "Permanent" if mailbox == "bounce" else "Transient",
            "bounceSubType": "General",
            "bouncedRecipients": [{"emailAddress": to} | (hard if mailbox == "bounce" else {})],
        }
    if mailbox == "complaint":
        events["Complaint"] = {
            "timestamp": at,
            "complaintFeedbackType": "abuse",
            "complainedRecipients": [{"emailAddress": to}],
        }
    return events
