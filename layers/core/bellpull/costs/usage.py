"""What one piece of work uses. measured.json holds one record for each kind, as the benchmark found it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter

MEASURED = Path(__file__).with_name("measured.json")

Service = Literal[
    "http_api",  # requests to API Gateway, the webhook's included
    "dynamodb",  # calls, which are not billed: their units are
    "sqs",  # calls, with Lambda's own receive and delete of each batch
    "sqs_fifo",
    "sns_publish",  # receipts that a provider puts on a topic
    "sns_http",  # those that SNS then posts to the webhook
    "provider",  # calls that send messages; the provider's fee is by the message
]


class Usage(BaseModel):
    """For one notification, or one recipient of a broadcast."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    cpu_ms: dict[str, float] = {}  # by function, as `topology` names it
    write_units: dict[str, float] = {}  # by table, as `topology` names it
    read_units: dict[str, float] = {}
    requests: dict[Service, float] = {}
    invocations: float = 0
    gb_seconds: float = 0  # CPU, and the wait for each call that does not overlap another
    log_bytes: float = 0
    stored_bytes: float = 0  # what stays in the tables, with DynamoDB's 100 bytes an item


_RECORDS = TypeAdapter(dict[str, Usage])


def measured() -> dict[str, Usage]:
    """By kind of work, as the benchmark names it: email, push, sms, broadcast_email, broadcast_sns…"""
    return _RECORDS.validate_json(MEASURED.read_bytes())


def record(usages: dict[str, Usage]) -> None:
    """Replaces these kinds in measured.json, and keeps the others."""
    MEASURED.write_bytes(_RECORDS.dump_json(measured() | usages, indent=2) + b"\n")
