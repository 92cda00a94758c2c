"""Puts the local service together: the clock, AWS, the providers, the functions and the pump."""

import random
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from bellpull.aws import Aws
from bellpull.domain.errors import ProjectError, Refused
from bellpull.domain.terms import SCOPES
from bellpull.local import dev_routes
from bellpull.local.calls import Calls, WatchedHttp
from bellpull.local.clock import LocalClock
from bellpull.local.cloud import Cloud
from bellpull.local.functions import FunctionOutput, Functions
from bellpull.local.gateway import Gateway, Reply
from bellpull.local.pump import Pump
from bellpull.local.session import sealed_session
from bellpull.local.simulated import SimulatedProviders, with_local_identifiers
from bellpull.paths import CONFIG_FILE, TEMPLATES_FOLDER
from bellpull.project import load_project
from bellpull.settings import Settings
from bellpull.telemetry import Telemetry
from bellpull.wiring import Wiring, install

KEY = "bellpull-dev"
REGION = "us-east-1"
ACCOUNT = "123456789012"


class LocalService:
    def __init__(
        self,
        folder: Path,
        url: str,
        log: Callable[[dict[str, Any]], None],
        *,
        stopped_at: float | None = None,
        seed: int = 0,
        stage: str = "",
        threads: int = 1,
    ) -> None:
        self.folder = folder
        queue_url_base = f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}"
        self.settings = Settings(str(folder), "bellpull-local", REGION, ACCOUNT, queue_url_base, url, stage)
        self.clock = LocalClock(stopped_at)
        self.calls = Calls()
        self.cloud = Cloud(self.settings, self.clock)
        self.providers = SimulatedProviders(self.clock, self.settings, lambda *what: self.pump.publish(*what))
        self.session = sealed_session(self.calls)
        self.cloud.attach(self.session)
        self.providers.attach(self.session)
        self._aws = Aws(REGION, self.session, threads)
        self._rng = random.Random(seed)
        self._log = log
        self._reloading = threading.Lock()
        self._project_error: str | None = None
        self._saved = self._files()
        self.wiring = self._wire()
        self.functions = Functions(self.clock, lambda: self.wiring, log)
        self.gateway = Gateway(self.settings, self.clock, self.functions, self.wiring.project.shape)
        self.pump: Pump = Pump(self.clock, self.cloud, self.functions, self.gateway)
        self.pump.deploy(self.wiring.project.shape)
        self.wiring.store.keys.add(KEY, "local", SCOPES)

    @property
    def project_error(self) -> str | None:
        """Why the files as last saved are not the ones in use."""
        self.reload()
        return self._project_error

    def request(self, method: str, target: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        self.reload()
        path = target.partition("?")[0]
        try:
            if dev_routes.is_local(path):
                return dev_routes.answer(self, method, path, body)
            return self.gateway.request(method, target, {k.lower(): v for k, v in headers.items()}, body)
        except Refused as refusal:
            return Reply.problem(refusal)
        finally:
            self.pump.stirred.set()

    def set_clock(self, instant: float) -> None:
        self.pump.set_clock(instant)

    def reload(self) -> None:
        """Takes up the project's files if they have been saved since, as a deploy would."""
        with self._reloading:
            saved = self._files()
            if saved == self._saved:
                return
            self._saved = saved
            try:
                wiring = self._wire()
            except ProjectError as error:
                self._project_error = str(error)
                self._log({"level": "WARNING", "message": f"The last good project stays in use. {error}"})
                return
            self.pump.deploy(wiring.project.shape)
            self.wiring, self._project_error = wiring, None

    def close(self) -> None:
        self.pump.close()
        install(None)

    def _files(self) -> dict[Path, tuple[int, int]]:
        found = {}
        for file in (self.folder / CONFIG_FILE, *(self.folder / TEMPLATES_FOLDER).rglob("*")):
            try:
                found[file] = ((stat := file.stat()).st_mtime_ns, stat.st_size)
            except OSError:
                continue
        return found

    def _wire(self) -> Wiring:
        return Wiring(
            self.settings,
            clock=self.clock,
            aws=self._aws,
            http=cast(Any, WatchedHttp(self.providers.http, self.calls)),
            project=with_local_identifiers(load_project(self.folder, self.settings.stage)),
            rng=self._rng,
            telemetry=Telemetry(self.settings.prefix, FunctionOutput()),
        )
