"""Every limit that a message passes through, and how much of each one message uses."""

from dataclasses import dataclass, field
from typing import Literal

from bellpull import topology
from bellpull.channels.registry import CHANNELS
from bellpull.channels.spec import ProviderCosts
from bellpull.costs import timing
from bellpull.costs.usage import Usage
from bellpull.domain.broadcasts.batch import BATCH_SIZE
from bellpull.domain.errors import Refused
from bellpull.domain.terms import Channel
from bellpull.domain.timing.spans import DAY
from bellpull.pipeline.send.pacer import RATE_FRACTION
from bellpull.project import Project
from bellpull.project.deploy import WarmThroughput
from bellpull.store.users.people import SCAN_SEGMENTS


@dataclass(frozen=True, slots=True)
class Limit:
    """A setting in bellpull.toml, a default quota in us-east-1 or outside AWS, or a fixed limit."""

    name: str
    kind: Literal["setting", "quota", "outside quota", "fixed"]
    allows: float
    change: str = field(default="", compare=False)  # the setting, or who grants more
    grows: bool = False  # DynamoDB raises it automatically, to twice the last peak
    daily: bool = False  # `allows` is for a day, and not for a second or at once


Demand = dict[Limit, float]

PARTITION_WRITES, PARTITION_READS = 1000, 3000
TABLE_QUOTA = 40_000
_QUOTAS = "Service Quotas"
_SCAN_READS = 0.06  # a person of half a kilobyte, at half a unit for 4 KB

CONCURRENCY = Limit("Lambda concurrent executions", "quota", 1000, _QUOTAS)
_HTTP_API = Limit("API Gateway requests a second", "quota", 10_000, _QUOTAS)
_FIFO = Limit("SQS FIFO calls a second", "quota", 70_000, _QUOTAS)


def per_second(limit: Limit) -> float:
    return limit.allows / DAY if limit.daily else limit.allows


class DeploymentModel:
    """A model of the deployed project. It includes channels whose providers lack AWS identifiers."""

    def __init__(self, project: Project, usages: dict[str, Usage], channels: set[Channel]) -> None:
        self.project = project
        self._usages = usages
        listed = {
            channel: project.providers(channel) or project.listed_providers(channel)
            for channel in (*project.used_channels, *sorted(channels))
        }
        # Only the first: the others take over when it fails, and add nothing to its rate.
        self.providers = {channel: each[0] for channel, each in listed.items() if each}
        self.shape = project.shape_with(listed)
        self._functions = {function.name: function for function in topology.functions(self.shape)}

    def costs(self, channel: Channel) -> ProviderCosts:
        provider = self.providers[channel].type
        costs = CHANNELS[channel].providers[provider].costs
        if costs is None:
            raise Refused("not_measured", f"{channel} through {provider} has not been measured.")
        return costs

    def usage(self, channel: Channel, broadcast: bool) -> Usage:
        costs = self.costs(channel)
        if broadcast or not costs.benchmark:
            return self._usages[(broadcast and costs.broadcast_benchmark) or channel]
        # Another channel's record, with this channel's sender and its wait for the provider.
        like, sender = self._usages[costs.benchmark], self._functions[f"send-{channel}"]
        cpu_ms = {sender.name if name.startswith("send-") else name: ms for name, ms in like.cpu_ms.items()}
        gb_seconds = like.gb_seconds + costs.call_seconds * sender.memory / 1024
        return like.model_copy(update={"cpu_ms": cpu_ms, "gb_seconds": gb_seconds})

    def _lane(self, channel: Channel) -> topology.QueueTrigger:
        triggers = self._functions[f"send-{channel}"].triggers
        return next(each for each in triggers if isinstance(each, topology.QueueTrigger))

    def worker_seconds(self, channel: Channel, broadcast: bool) -> float:
        """Returns the time that a lane's worker spends on one message."""
        busy = timing.cpu(self.usage(channel, broadcast), self._functions[f"send-{channel}"])
        provider, batch = self.providers[channel], self._lane(channel).batch
        return busy + timing.sending_waits(channel, provider, self.costs(channel), broadcast, batch)

    def demand(self, channel: Channel, broadcast: bool) -> Demand:
        """Returns how much of each limit one notification uses, or one recipient of a broadcast."""
        usage, provider = self.usage(channel, broadcast), self.providers[channel]
        rate = f"`rate` in {channel}.providers"
        workers = self._lane(channel).concurrency
        lane = f"workers of the {channel} lane" + " for bulk" * broadcast
        bookings = 1 / timing.round_size(provider, broadcast, self._lane(channel).batch)
        pace = f"writes a second to the {channel} provider's pace item"
        return {
            Limit(f"{channel} messages a second", "setting", provider.rate, rate): 1 / RATE_FRACTION,
            Limit(lane, "setting", workers, rate): self.worker_seconds(channel, broadcast),
            Limit(pace, "fixed", PARTITION_WRITES): bookings,
            # The router and the sender each read it once a batch.
            Limit("reads a second of a category's pause item", "fixed", PARTITION_READS): 2 * bookings,
            CONCURRENCY: usage.gb_seconds * 1024 / min(self._functions[name].memory for name in usage.cpu_ms),
            _HTTP_API: usage.requests.get("http_api", 0),
            _FIFO: usage.requests.get("sqs_fifo", 0),
            **_provider_demand(self.costs(channel), usage),
            **self._table_demand(usage, broadcast),
            **(self._fan_out_demand(usage) if broadcast else self._stream_demand(usage)),
        }

    def _warm_throughput(self, table: str) -> WarmThroughput:
        return self.project.deploy.warm.get(table, WarmThroughput())

    def _table_demand(self, usage: Usage, broadcast: bool) -> Demand:
        reads = usage.read_units | {"people": usage.read_units["people"] + _SCAN_READS * broadcast}
        demand = {}
        for kind, by_table in (("writes", usage.write_units), ("reads", reads)):
            for table, units in by_table.items():
                warm, setting = getattr(self._warm_throughput(table), kind), f"deploy.warm.{table}.{kind}"
                demand[Limit(f"warm {kind} of {table}", "setting", warm, setting, grows=True)] = units
                demand[Limit(f"DynamoDB {kind} a second on {table}", "quota", TABLE_QUOTA, _QUOTAS)] = units
        return demand

    def _stream_demand(self, usage: Usage) -> Demand:
        router = self._functions["router"]
        batch = min(each.batch for each in router.triggers if isinstance(each, topology.StreamTrigger))
        shards = self._warm_throughput(topology.NOTIFICATIONS.name).writes // PARTITION_WRITES
        workers = shards * self.project.deploy.stream_concurrency
        routers = Limit("routers on the stream", "setting", workers, "deploy.stream_concurrency")
        return {routers: timing.cpu(usage, router) + timing.routing_waits(batch)}

    def _fan_out_demand(self, usage: Usage) -> Demand:
        fan_out, page = self._functions["fan-out"], topology.PAGE_SIZE
        workers = Limit(
            "fan-out workers", "setting", self.shape.fan_out_concurrency, "deploy.fan_out_concurrency"
        )
        cursors = f"the {SCAN_SEGMENTS} cursors"
        batches = Limit(
            f"writes a second to the batches of {cursors}", "fixed", SCAN_SEGMENTS * PARTITION_WRITES
        )
        demand = {
            workers: (timing.read_page(fan_out) + timing.route_page(usage, fan_out)) / page,
            Limit(cursors, "fixed", SCAN_SEGMENTS): timing.read_page(fan_out) / page,
            Limit("writes a second to the progress item", "fixed", 1 / timing.PROGRESS_WRITE): 2 / page,
            Limit("reads a second of the notification", "fixed", PARTITION_READS): 2 / BATCH_SIZE + 2 / page,
            batches: usage.write_units["state"],
        }
        if "receipts" in usage.cpu_ms:
            receipts = self._functions["receipts"]
            (trigger,) = (each for each in receipts.triggers if isinstance(each, topology.QueueTrigger))
            readers = Limit(
                "readers of receipts", "setting", trigger.concurrency, "`rate` in email.providers"
            )
            demand[readers] = timing.cpu(usage, receipts)
        return demand


def _provider_demand(costs: ProviderCosts, usage: Usage) -> Demand:
    demand = {}
    for quota in costs.quotas:
        limit = Limit(
            quota.name,
            "outside quota" if quota.outside_aws else "quota",
            quota.allows,
            quota.raised_by,
            daily=quota.daily,
        )
        demand[limit] = usage.requests["provider"] if quota.per_message is None else quota.per_message
    return demand
