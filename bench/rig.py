"""The real handlers in this process, their tables and queues in ministack, and providers in a third process.

The rig simulates Lambda's triggers, one invocation at a time, so all the CPU that this process spends while a
handler runs is that handler's. It learns of stream records and queue messages from the calls that make them.
"""

import json
import os
import random
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, Any
from unittest.mock import patch

import boto3
import botocore.session

from bellpull import paths, topology
from bellpull.aws import THREADS, Aws
from bellpull.domain.terms import SCOPES
from bellpull.local.aws.sqs import Sqs
from bellpull.local.calls import Call
from bellpull.local.clock import SECOND, LocalClock
from bellpull.local.invocation import Invocation
from bellpull.local.runtime.functions import LocalFunctions, load_handler
from bellpull.local.runtime.gateway import Gateway
from bellpull.local.runtime.triggers import QueuePoller, StreamReader, TriggerEvent
from bellpull.local.service import KEY
from bellpull.local.simulated import with_local_identifiers
from bellpull.local.simulated.identifiers import ACCOUNT, REGION
from bellpull.project import load_project
from bellpull.settings import Settings
from bellpull.telemetry import Telemetry
from bellpull.wiring import Wiring
from bench.inputs import NOW, write_project
from bench.providers import Providers, simulated_providers
from bench.streams import MirroredStreams
from bench.tally import LOG_EVENT, Tally, wait_for
from bench.units import Meter
from rehearsal.emulator import Emulator

RATE = 580
"""Notifications a second. The clock is simulated, and moves on at this rate as messages are sent."""
STREAM_BATCH = RATE // (4 * 4)
"""A new table has four shards, and Lambda polls each four times a second."""
_BARE_SHARE = 0.2  # CPU spent on plain PutItem calls, as a share of the handlers'

Watcher = Callable[[str, Callable[[], Any]], Any]

_waited: ContextVar[list[float]] = ContextVar("waited")
"""The modelled latency of each call that the current thread has made."""


class _WatchedAws(Aws):
    """Records every call, and which of them run in parallel."""

    def __init__(self, calls: list[Call]) -> None:
        class Watched:
            def _make_api_call(self, operation, params):
                call = Call("", self.meta.service_model.service_name, operation, params)
                calls.append(call)
                _waited.get([]).append(wait_for(call))
                call.reply = super()._make_api_call(operation, params)
                return call.reply

        session = botocore.session.get_session()
        session.register("creating-client-class", lambda base_classes, **_: base_classes.insert(0, Watched))
        super().__init__(REGION, session)

    def each(self, call, items):
        caller, apart = threading.get_ident(), []

        def run(item):
            if threading.get_ident() != caller:
                apart.append(waits := [])
                _waited.set(waits)
            return call(item)

        results = super().each(run, items)
        if totals := [sum(waits) for waits in apart]:
            _waited.get([]).append(sum(sorted(totals, reverse=True)[::THREADS]))
        return results


class BenchRig:
    def __init__(self, folder: Path, ministack: str, providers: Providers, log: IO[str], seed: int) -> None:
        self.settings = Settings(
            str(folder),
            "bellpull-local",
            REGION,
            ACCOUNT,
            f"{ministack}/000000000000",
            "https://example.com",
            files_bucket="bellpull-local-files",
            live_url="wss://example.com/live",
        )
        self.clock = LocalClock(NOW)
        self.tally = Tally()
        self._around: Watcher = lambda function, run: run()
        self._calls: list[Call] = []
        self._meter = Meter(self.settings)
        self._providers = providers
        self._log = log
        self._logged = Path(log.name).open(encoding="utf-8")  # noqa: SIM115
        self._seed = seed
        self._aws = _WatchedAws(self._calls)
        self._bare = boto3.Session().client("dynamodb", REGION)
        self._sqs = Sqs(self.settings, self.clock)
        self._streams = MirroredStreams(self.settings, self.clock)
        self._posts: deque[str] = deque()
        self._functions = LocalFunctions(self.clock, lambda: self.wiring, print)
        self._functions.on_crash = _raise
        self.deploy()
        shape = self.wiring.project.shape
        self.gateway = Gateway(self.settings, self.clock, self._functions, shape)
        self._readers: list[StreamReader] = []
        self._gathering: list[StreamReader] = []  # with a batching window, so they run last
        self._pollers: list[QueuePoller] = []
        for function in topology.functions(shape):
            self._connect(function)
        self._create(shape)
        self.wiring.store.api_keys.add(KEY, "bench", SCOPES)

    def deploy(self, stage: str = "") -> None:
        self.wiring = Wiring(
            self.settings,
            clock=self.clock,
            aws=self._aws,
            http=self._providers,
            project=with_local_identifiers(load_project(Path(self.settings.project_dir), stage)),
            rng=random.Random(self._seed),
            telemetry=Telemetry("bellpull-bench", self._log),
        )

    def new_tally(self) -> Tally:
        """Starts a new tally, and returns it."""
        self.discard_calls()
        self.tally = Tally()
        return self.tally

    @contextmanager
    def watched_by(self, around: Watcher) -> Iterator[None]:
        """`around(function, run)` runs each handler, for a profiler."""
        plain, self._around = self._around, around
        yield
        self._around = plain

    def discard_calls(self) -> None:
        """Leaves the set-up calls, made directly through `wiring`, out of the tally."""
        self._meter.charge(self._calls, Tally())
        for call in self._calls:
            self._streams.follow(call, quietly=True)
        self._calls.clear()

    def request(self, method: str, target: str, body: Any = None, key: str = KEY, **headers: str) -> Any:
        """`body` is sent as JSON, or as a form if it is bytes."""
        is_form = isinstance(body, bytes)
        media_type = "application/x-www-form-urlencoded" if is_form else "application/json"
        headers |= {"authorization": f"Bearer {key}", "content-type": media_type}
        written = body if is_form else b"" if body is None else json.dumps(body).encode()
        reply = self.gateway.request(method, target, headers, written)
        if reply.status >= 300 and not (is_form and reply.status == 303):
            raise RuntimeError(f"{method} {target} gave {reply.status}: {reply.text}")
        return reply.json if reply.body[:1] == b"{" else reply.text

    def settle(self, *, receipts_gather: bool = False) -> None:
        """Runs all work that is ready. With `receipts_gather`, receipts and statistics wait for more."""
        while self._step(receipts_gather):
            pass

    def skip(self, seconds: float) -> None:
        """Moves the clock on, and then runs one tick, which finds all that fell due."""
        self.clock.sleep(seconds)
        self._run(TriggerEvent(self._tick, {"heartbeat": False}, lambda _: None))  # that is an idle cost
        self.settle()

    def _step(self, receipts_gather: bool) -> bool:
        if self._posts:
            self.gateway.request("POST", topology.CALLBACK_PATH, {}, self._posts.popleft().encode())
            return True
        gathered = len(self._sqs.queue(topology.RECEIPTS).messages)
        moment = self.clock.moment()
        for source in (*self._readers, *self._pollers, *(() if receipts_gather else self._gathering)):
            if source.function.name == "receipts" and receipts_gather and gathered < source.trigger.batch:
                continue
            if (ready_at := source.ready_at()) is not None and ready_at <= moment:
                for work in source.take(moment):
                    self._run(work)
                return True
        return False

    def _run(self, work: TriggerEvent) -> None:
        invocation = self._functions.prepare(work.function, work.event)
        invocation.run()
        _raise(invocation)
        work.finish(invocation)

    def _measured(self, function: topology.Function, event: Any, context: Invocation) -> Any:
        self.discard_calls()
        run = partial(load_handler(function.folder), event, context)
        _waited.set(waits := [])
        moment, began = self.clock.moment(), time.process_time()
        result = self._around(function.name, run)
        cpu = time.process_time() - began
        tally = self.tally.statistics if function.name == "statistics" else self.tally
        tally.add(function, event, self._calls, cpu, sum(waits) + (self.clock.moment() - moment) / SECOND)
        self._meter.charge(self._calls, tally)
        for call in self._calls:
            self._pass_on(call)
        self._calls.clear()
        self._read_log()
        if function.provider_channel:
            self._collect_receipts()
        self._call_bare()
        return result

    def _pass_on(self, call: Call) -> None:
        if call.service == "sqs":
            self._sqs.answer(call.operation, json.dumps(call.params).encode())
        self._streams.follow(call)

    def _read_log(self) -> None:
        for line in self._logged.readlines():
            if "OverdueJobs" in line or "overdue jobs" in line:
                continue  # `skip` jumps the clock past jobs that AWS would have run on time
            self.tally.log_bytes += len(line.encode()) + LOG_EVENT
            if json.loads(line).get("level") in ("WARNING", "ERROR"):
                raise RuntimeError(f"A function logged a fault: {line}")

    def _collect_receipts(self) -> None:
        sent, receipts = self._providers.collect(self.clock.moment())
        self.tally.sent += sent
        self.clock.sleep(sent / RATE)
        for topic, envelope in receipts:
            posted = topic == topology.CALLBACK_TOPIC
            self.tally.requests.update(("sns_publish", "sns_http" if posted else "sqs"))
            (self._posts.append if posted else self._sqs.queue(topology.RECEIPTS).send)(envelope)

    def _call_bare(self) -> None:
        """Times plain PutItem calls, the unit of CPU. They run between invocations, under the same load."""
        tally = self.tally
        while tally.bare_cpu <= _BARE_SHARE * tally.cpu.total():
            put = partial(self._bare.put_item, TableName="bare", Item={"pk": {"S": "1"}, "n": {"N": "1"}})
            put()  # unmeasured: the first of a run finds the processor's caches cold
            began = time.process_time()
            for _ in range(10):
                put()
            tally.bare_cpu += time.process_time() - began
            tally.bare_calls += 10

    def _connect(self, function: topology.Function) -> None:
        self._functions.stand_ins[function.name] = partial(self._measured, function)
        for trigger in function.triggers:
            if isinstance(trigger, topology.StreamTrigger):
                reader = StreamReader(function, trigger)
                (self._gathering if trigger.window else self._readers).append(reader)
                self._streams.connect(trigger.table, reader.offer)
            elif isinstance(trigger, topology.QueueTrigger):
                poller = QueuePoller(function, trigger, self._sqs.queue(trigger.queue))
                self._pollers.insert(0 if trigger.queue.fifo else len(self._pollers), poller)
            elif isinstance(trigger, topology.MinuteTrigger):
                self._tick = function

    def _create(self, shape: topology.Shape) -> None:
        tables = {self.settings.name(table.name): table for table in topology.TABLES}
        for name, table in (tables | {"bare": topology.Table("bare", sorted=False)}).items():
            self._bare.create_table(TableName=name, BillingMode="PAY_PER_REQUEST", **table.schema())
        sqs = boto3.Session().client("sqs", REGION)
        for queue in (*topology.queues(shape), *topology.unused_lanes(shape)):
            attributes = {"FifoQueue": "true"} if queue.fifo else {}
            sqs.create_queue(QueueName=self.settings.name(queue.name), Attributes=attributes)


def _raise(invocation: Invocation) -> None:
    if invocation.error:
        raise invocation.error


@contextmanager
def started(seed: int) -> Iterator[BenchRig]:
    """With dummy credentials and loopback alone, whatever the environment holds."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}",
    }
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, environment, clear=True))
        home = paths.BUNDLE / "build" / "ministack"
        home.mkdir(parents=True, exist_ok=True)
        emulator = Emulator(home, sys.executable)
        stack.callback(emulator.stop)
        emulator.start(enforce_iam=False, persist=False)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_project(folder)
        providers = stack.enter_context(simulated_providers(folder, NOW))
        os.environ["AWS_ENDPOINT_URL"] = providers.url
        os.environ["AWS_ENDPOINT_URL_DYNAMODB"] = os.environ["AWS_ENDPOINT_URL_SQS"] = emulator.url
        log = stack.enter_context((folder / "functions.log").open("w", buffering=1, encoding="utf-8"))
        yield BenchRig(folder, emulator.url, providers, log, seed)
