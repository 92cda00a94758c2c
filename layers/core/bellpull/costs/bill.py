"""A month's bill, once the delivery log has grown to its full size."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from bellpull import topology
from bellpull.channels.registry import CHANNELS
from bellpull.channels.spec import ProviderSpec
from bellpull.costs import prices
from bellpull.costs.features import attachment_fees, feature_costs
from bellpull.costs.limits import DeploymentModel
from bellpull.costs.load import Load
from bellpull.costs.usage import Usage

_BYTES_A_USER = 1200  # the profile with a device, and the items that find it by address and by token
_POLLS_A_MINUTE = 15  # Lambda keeps five 20-second polls open on each queue
_MINUTES_A_MONTH = 730 * 60  # of an average month, as in AWS's own estimates
_OTHER_ALARMS = 9
_METRICS_A_CHANNEL, _OTHER_METRICS = 4, 9  # lags, reasons and bounces. They are billed only while in use
_TICK = Usage(
    read_units={"timers": topology.TIMER_SHARDS / 2, "state": 1},
    invocations=1,
    gb_seconds=0.125,
    log_bytes=1024,
)
_HEARTBEAT = Usage(
    write_units={"notifications": 2}, requests={"sqs_fifo": 3}, invocations=2, gb_seconds=0.1, log_bytes=1400
)


def monthly_bill(deployment: DeploymentModel, load: Load) -> dict[str, Any]:
    work = [(channel, False, prices.a_month(count)) for channel, count in load.daily.items()]
    if load.broadcast:
        work.append((load.broadcast_channel, True, load.broadcast * load.broadcasts_a_month))
    services = defaultdict[str, float](float)
    fees = defaultdict[str, float](float)
    for channel, broadcast, count in work:
        for service, dollars in prices.price(deployment.usage(channel, broadcast)).items():
            services[service] += count * dollars
        provider = deployment.providers[channel].type
        fees[f"{channel} through {provider}"] += count * deployment.costs(channel).fee
    kept = prices.TABLE_GB_MONTH + prices.RECOVERY_GB_MONTH
    services[prices.STORAGE] += load.users * _BYTES_A_USER / prices.GB * kept
    if work:
        metrics = _METRICS_A_CHANNEL * len(deployment.shape.rates) + _OTHER_METRICS
        services["CloudWatch"] += metrics * prices.METRIC_MONTH
    services.update(feature_costs(deployment, load, sum(count for _, _, count in work)))
    fees.update(attachment_fees(deployment, load))
    specs = (CHANNELS[channel].providers[each.type] for channel, each in deployment.providers.items())
    services["standing costs"] = standing_costs(deployment.shape, specs)
    return {
        "services": {name: round(dollars, 2) for name, dollars in services.items()},
        "total": round(sum(services.values()), 2),
        "provider_fees": {name: round(dollars, 2) for name, dollars in fees.items()},
        "provider_fees_total": round(sum(fees.values()), 2),
    }


def standing_costs(shape: topology.Shape, providers: Iterable[ProviderSpec] = ()) -> float:
    """Returns what a deployment costs while it is idle. A test holds it to the synthesized stack."""
    functions, readers = topology.functions(shape), len(topology.HEARTBEAT_PRIORITIES)
    secrets = {secret for function in functions for secret in function.secrets}
    poll = sum(
        prices.SQS_FIFO_REQUEST if each.fifo else prices.SQS_REQUEST for each in topology.queues(shape)
    )
    drains = sum(1 / minutes for minutes in topology.unused_lanes(shape).values()) * prices.SQS_FIFO_REQUEST
    tick = prices.SCHEDULER_FIRING + drains + prices.total_price(_TICK)
    heartbeats = readers * prices.total_price(_HEARTBEAT)
    watched = _alarm_metrics(shape) + sum(each.costs.alarm_metrics for each in providers if each.costs)
    return (
        prices.DASHBOARD_MONTH
        + prices.COMPOSITE_ALARM_MONTH
        + watched * prices.ALARM_MONTH
        + (readers + 1) * prices.METRIC_MONTH  # the heartbeats and the tick
        + len(secrets) * prices.SECRET_MONTH
        + (_POLLS_A_MINUTE * poll + tick + heartbeats) * _MINUTES_A_MONTH
    )


def _alarm_metrics(shape: topology.Shape) -> int:
    """Returns how many metrics the alarms in infra/monitoring read, apart from those about providers."""
    triggers = [trigger for function in topology.functions(shape) for trigger in function.triggers]
    streams = sum(isinstance(each, topology.StreamTrigger) for each in triggers)
    queues = [each.queue for each in triggers if isinstance(each, topology.QueueTrigger)]
    of_queues = sum(2 if each.fifo else 4 for each in queues)  # age and dead letters; errors and throttles
    of_channels = sum(2 + shape.needs[each].updates_devices for each in shape.rates)  # failures; dead tokens
    return streams + of_queues + of_channels + _OTHER_ALARMS
