"""What passes between the pipeline and a provider."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal

from bellpull.domain.deliveries.content import Content
from bellpull.domain.email.files import FileVersion
from bellpull.domain.email.options import PLAIN_ENVELOPE, Envelope
from bellpull.domain.people.destination import Destination
from bellpull.domain.people.person import BrowserKeys
from bellpull.domain.terms import Kind, Platform, Priority


@dataclass(frozen=True, slots=True)
class DestinationDetails:
    """What a post to a customer's endpoint needs besides its text."""

    destination: Destination
    now: float
    user_id: str
    tenant: str | None
    category: str
    accepted_at: float


@dataclass(frozen=True, slots=True)
class OutgoingMessage:
    """One message to one address or device."""

    delivery_id: str  # at most 100 characters of [A-Za-z0-9_-]; receipts bring it back
    notification_id: str
    to: str  # the push token or subscription endpoint, address, number or Slack id
    content: Content
    kind: Kind
    time_to_live: int  # seconds until the message expires, at least 1
    broadcast: bool = False  # its receipts go to the queue, so that they cannot overload the webhook
    watched: bool = False  # its receipt must go to the webhook, where an alarm looks for it
    collapse_id: str = ""  # every push has one, so that a repeat replaces its banner
    platform: Platform | None = None
    endpoint: str | None = None  # the device's SNS endpoint, if an earlier send made one
    unsubscribe_url: str | None = None  # set if the mail gets the one-click unsubscribe headers
    expires_at: int = 0  # when `time_to_live` ends, in epoch seconds
    priority: Priority = "normal"
    browser_keys: BrowserKeys | None = field(default=None, repr=False)
    destination: DestinationDetails | None = None
    envelope: Envelope = PLAIN_ENVELOPE
    files: Mapping[FileVersion, bytes] = field(default_factory=dict, repr=False)  # its attachments' content


Outcome = Literal[
    "sent",
    "throttled",  # over the provider's rate or quota: not an attempt, and the whole lane waits
    "transient",  # certainly not sent, and worth another try
    "unknown",  # the request left, and no reply came
    "permanent",
    "dead_target",  # an unregistered token, an invalid number or an unknown mailbox
    "opted_out",
]


@dataclass(frozen=True, slots=True)
class SendResult:
    outcome: Outcome
    provider_id: str | None = None
    error: str | None = None  # the provider's error text
    retry_after: float = 0
    endpoint: str | None = None  # a newly made SNS endpoint, to keep with the device
    only_this_target: bool = False  # a throttle or failure of one recipient, which must not slow the others
    doubted: bool = False  # the provider called the token dead, but so many die that we do not believe it
    later: "Future[SendResult] | None" = None  # the call is still under way, and this will hold its result
    was_slow: bool = False
    refused_copies: Mapping[str, str] = field(default_factory=dict)  # by address: "bounced" or "rejected"
