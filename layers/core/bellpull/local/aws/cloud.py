"""One deployment's tables, queues, bucket and secrets, which answer botocore's requests in this process."""

import base64
import json
import secrets
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from botocore import UNSIGNED, xform_name
from moto.core.exceptions import ServiceException
from moto.dynamodb.models.utilities import dynamo_json_dump
from moto.secretsmanager.models import SecretsManagerBackend
from moto.secretsmanager.responses import SecretsManagerResponse

from bellpull import topology
from bellpull.channels.registry import CHANNELS
from bellpull.local.aws.dynamodb import DynamoDb
from bellpull.local.aws.responses import response
from bellpull.local.aws.s3 import LocalBucket
from bellpull.local.aws.sqs import Sqs
from bellpull.local.clock import LocalClock
from bellpull.settings import Settings
from bellpull.store import keys


class _SecretsHandler(SecretsManagerResponse):
    def __init__(self, backend: SecretsManagerBackend, request: dict[str, Any]) -> None:
        self._backend = backend
        self.params = request
        self.automated_parameter_parsing = True
        self.uri_match = {}

    @property
    def backend(self) -> SecretsManagerBackend:
        return self._backend


class LocalCloud:
    def __init__(self, settings: Settings, clock: LocalClock) -> None:
        self.lock = threading.RLock()  # moto's conditional writes are not atomic between threads
        self.dynamodb = DynamoDb(settings, clock.now)
        self.sqs = Sqs(settings, clock)
        self.s3 = LocalBucket(settings.public_url, clock.now)
        self._secrets = SecretsManagerBackend(settings.region, settings.account)
        self.status_webhook_secret = f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"
        for name, value in {
            topology.SIGNING_SECRET: secrets.token_hex(32),
            **{
                each.name: f"{each.value_prefix}local-{secrets.token_hex(12)}"
                for spec in CHANNELS.values()
                for each in spec.secrets
            },
            topology.CONSOLE_SECRET: secrets.token_hex(32),
            topology.WEBHOOK_SECRET: self.status_webhook_secret,
        }.items():
            self._answer_secrets(
                "CreateSecret", json.dumps({"Name": settings.name(name), "SecretString": value})
            )

    def attach(self, session: Any) -> None:
        self.s3.attach(session)
        answers = {
            "dynamodb": self.dynamodb.answer,
            "sqs": self.sqs.answer,
            "secrets-manager": self._answer_secrets,
        }
        for service, answer in answers.items():
            session.register(f"before-send.{service}", partial(self._respond, answer))
            session.register(f"choose-signer.{service}", lambda **_: UNSIGNED)  # nothing here would check it

    def first_timer(self) -> int | None:
        """Returns when the earliest timer is due. Jobs that wait for a resume do not count."""
        firsts = (self.dynamodb.first_sort_key(topology.TIMERS, shard) for shard in keys.SHARDS)
        return min((keys.timer_due_and_order(first)[0] for first in firsts if first), default=None)

    def _respond(
        self, answer: Callable[[str, Any], tuple[int, str]], request: Any, event_name: str, **_: Any
    ) -> Any:
        with self.lock:
            return response(*answer(event_name.rpartition(".")[2], request.body))

    def _answer_secrets(self, operation: str, request: str | bytes) -> tuple[int, str]:
        try:
            reply = getattr(_SecretsHandler(self._secrets, json.loads(request)), xform_name(operation))()
        except ServiceException as error:
            return 400, json.dumps({"__type": error.code, "message": error.message})
        return 200, dynamo_json_dump(reply.result)
