"""How long a worker takes over a job: measured CPU, and an assumed wait for each sequential call."""

import math

from bellpull import topology
from bellpull.aws import THREADS
from bellpull.channels.config import ProviderConfig
from bellpull.channels.registry import CHANNELS
from bellpull.channels.spec import ProviderCosts
from bellpull.costs.usage import Usage
from bellpull.domain.terms import Channel
from bellpull.pipeline.send.pacer import block_of
from bellpull.pipeline.shared.next_steps import send_job_size

WAITS = {"dynamodb": 0.005, "sqs": 0.015, "sns": 0.03, "sesv2": 0.1, "pinpoint": 0.15}
"""Seconds that a call is taken to last inside one region. A batch call takes twice as long."""
OTHER_WAIT = 0.1
WHOLE_CORE = 1769  # MB; a function with less memory gets that share of a core

_CALL = WAITS["dynamodb"]
_BATCH = 2 * _CALL
_QUEUE = 2 * WAITS["sqs"]
_SCAN = 0.1  # a page of people
_SCAN_CPU = 0.06

PROGRESS_WRITE = 1.5 * _CALL
"""Of the cursors that race for a broadcast's progress item, one wins each round trip."""


def _on_lambda(cpu_seconds: float, function: topology.Function) -> float:
    return cpu_seconds * max(WHOLE_CORE / function.memory, 1)


def cpu(usage: Usage, function: topology.Function) -> float:
    return _on_lambda(usage.cpu_ms.get(function.name, 0) / 1000, function)


def round_size(provider: ProviderConfig, broadcast: bool, batch: int) -> int:
    """Returns how many messages are sent in parallel, under one booking of the provider's rate."""
    return min(_job_size(provider, broadcast, batch), block_of(provider.rate))


def _job_size(provider: ProviderConfig, broadcast: bool, batch: int) -> int:
    return send_job_size(provider.rate) if broadcast else batch


def sending_waits(
    channel: Channel, provider: ProviderConfig, costs: ProviderCosts, broadcast: bool, batch: int
) -> float:
    """Returns the seconds that a sender waits on calls, for one message."""
    together = round_size(provider, broadcast, batch)
    call = costs.call_seconds * (1 if costs.sends_in_bulk else math.ceil(together / THREADS))
    rules = CHANNELS[channel].delivery
    reads = 2 * _BATCH if rules.suppressible else _BATCH  # the deliveries' contexts, then the suppressions
    if broadcast:
        # The recipient batch is read, and written to lease it and to release it. Deliveries need
        # no claim before sending on a channel where a repeat replaces the first copy.
        job = reads + 3 * _CALL + 2 * _QUEUE / batch
        writes = _BATCH if rules.repeat_replaces else 2 * _BATCH
    else:
        job = reads + 2 * _QUEUE  # Lambda's receive and delete
        writes = 2 * _BATCH
    return job / _job_size(provider, broadcast, batch) + (_CALL + writes + call) / together


def read_page(fan_out: topology.Function) -> float:
    """Returns the seconds to scan one page of an audience.

    The terms are the job, the notification, the scan, the page, two updates of progress, and two new jobs.
    """
    return _QUEUE + _CALL + _SCAN + _on_lambda(_SCAN_CPU, fan_out) + _CALL + 4 * _CALL + 2 * _QUEUE


def route_page(usage: Usage, fan_out: topology.Function) -> float:
    """Returns the seconds to route one page.

    The terms are the job, the notification, the page, the lane's depth, the people, and the recipient
    batches, which are written in parallel.
    """
    batches = _CALL + _BATCH + _CALL + _QUEUE
    return _QUEUE + 2 * _CALL + WAITS["sqs"] + _BATCH + batches + topology.PAGE_SIZE * cpu(usage, fan_out)


def routing_waits(batch: int) -> float:
    """Returns one notification's share of a stream batch's calls: contexts, suppressions, rows and lane."""
    return (3 * _BATCH + _QUEUE) / batch
