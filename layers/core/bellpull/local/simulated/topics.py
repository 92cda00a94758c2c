"""The simulated SNS topics: events in signed envelopes."""

import base64
import json
import threading
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA1, SHA256
from cryptography.hazmat.primitives.serialization import Encoding

from bellpull.domain.timing.clock import Clock
from bellpull.pipeline.track.sns_envelope import origin, signed_text, topic_arn
from bellpull.settings import Settings

Publish = Callable[[str, str], None]

# One signing key serves the whole process, because verifiers cache a certificate by its URL.
CERTIFICATE_PATH = f"/SimpleNotificationService-{'0' * 32}.pem"
_key_lock = threading.Lock()


class SimulatedTopics:
    def __init__(self, clock: Clock, settings: Settings, publish: Publish) -> None:
        self._clock = clock
        self._settings = settings
        self._publish = publish
        self._last = 0.0

    def now(self) -> float:
        """Returns a time that always advances, so that STOP and START stay in order on a stopped clock."""
        now = self._clock.now()
        self._last = self._last + 0.001 if now <= self._last < now + 0.5 else now
        return self._last

    def publish(self, topic: str, message: dict[str, Any], region: str | None = None) -> None:
        region = region or self._settings.region
        fields = {
            "Type": "Notification",
            "MessageId": str(uuid.uuid4()),
            "TopicArn": topic_arn(self._settings, topic, region),
            "Message": json.dumps(message),
            "Timestamp": timestamp(self.now()),
            "SignatureVersion": "2",
            "SigningCertURL": origin(region) + CERTIFICATE_PATH,
        }
        self._publish(topic, json.dumps(signed(fields)))


def timestamp(instant: float) -> str:
    return datetime.fromtimestamp(instant, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def signed(fields: dict[str, str]) -> dict[str, str]:
    digest = SHA1() if fields["SignatureVersion"] == "1" else SHA256()
    with _key_lock:
        key, _ = _key_and_certificate()
    signature = key.sign(signed_text(fields), PKCS1v15(), digest)
    return fields | {"Signature": base64.b64encode(signature).decode()}


def certificate() -> bytes:
    with _key_lock:
        return _key_and_certificate()[1]


@cache
def _key_and_certificate() -> tuple[Any, bytes]:
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string("CN=Simulated SNS")
    since, until = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, since, until).sign(key, SHA256())
    return key, made.public_bytes(Encoding.PEM)
