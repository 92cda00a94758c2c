"""Puts the local service together: the clock, AWS, the providers, the functions and the event loop."""

import json
import random
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from bellpull.aws import Aws
from bellpull.channels.email.config import SmtpConfig
from bellpull.console import is_console
from bellpull.domain.errors import ProjectError, Refused
from bellpull.domain.terms import SCOPES, Json
from bellpull.local import dev_routes
from bellpull.local.activity import Activity
from bellpull.local.aws.cloud import LocalCloud
from bellpull.local.aws.s3 import UPLOAD_PATH
from bellpull.local.aws.session import sealed_session
from bellpull.local.calls import Calls, WatchedHttp, WatchedPosts, WatchedSmtp
from bellpull.local.clock import LocalClock
from bellpull.local.project_files import as_saved, read_all
from bellpull.local.runtime.async_invokes import AsyncInvokes
from bellpull.local.runtime.event_loop import EventLoop
from bellpull.local.runtime.functions import FunctionOutput, LocalFunctions
from bellpull.local.runtime.gateway import Gateway, HttpResponse
from bellpull.local.runtime.sockets import SocketGateway
from bellpull.local.samples import TENANT, TENANT_ID, USERS
from bellpull.local.simulated import SimulatedProviders, with_local_identifiers
from bellpull.local.simulated.identifiers import ACCOUNT, REGION
from bellpull.pipeline.releases.deploys import record_deploy
from bellpull.project import Project, load_project
from bellpull.settings import Settings
from bellpull.store import keys
from bellpull.store.dynamodb.table import key_of, keyed
from bellpull.telemetry import Telemetry
from bellpull.topology import LIVE_FUNCTION, LIVE_STAGE, STATE
from bellpull.wiring import Wiring, install

KEY = "bellpull-dev"
_KEPT = "The last good project stays in use."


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
        deployed_console: bool = False,  # serve the console as AWS would, behind its sign-in
        catcher: SmtpConfig | None = None,
        live_url: str = f"ws://127.0.0.1/{LIVE_STAGE}",
        new_session: Callable[[Calls], Any] = sealed_session,
    ) -> None:
        self.folder = folder
        queue_url_base = f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}"
        self.settings = Settings(
            str(folder),
            "bellpull-local",
            REGION,
            ACCOUNT,
            queue_url_base,
            url,
            stage,
            "bellpull-local-files",
            live_url=live_url,
        )
        self._catcher = catcher
        self._new_session = new_session
        self._stopped_at, self._seed, self._threads = stopped_at, seed, threads
        self._log = log
        self._deployed_console = deployed_console
        self._reloading = threading.Lock()
        self._resetting = threading.Lock()
        self._closed = False
        self._project_error: str | None = None
        self._template_faults: str | None = None
        self._saved = self._saved_in_use = as_saved(folder)
        self._start(self._load())
        record_deploy(self.wiring, may_return=True)

    def _start(self, project: Project) -> None:
        """Builds every part that holds state. A reset runs this again, so it cannot miss any."""
        self.clock = LocalClock(self._stopped_at)
        self.calls = Calls()
        self.activity = Activity(self.settings, self.calls)
        self.cloud = LocalCloud(self.settings, self.clock)
        self.providers: SimulatedProviders = SimulatedProviders(
            self.clock, self.settings, lambda *what: self.event_loop.publish(*what)
        )
        self.session = self._new_session(self.calls)
        self.cloud.attach(self.session)
        self.providers.attach(self.session)
        self._aws = Aws(REGION, self.session, self._threads)
        self._rng = random.Random(self._seed)
        self.wiring: Wiring = self._wire(project)
        self.functions = LocalFunctions(self.clock, lambda: self.wiring, self._log)
        self.gateway = Gateway(self.settings, self.clock, self.functions, project.shape)
        self.event_loop: EventLoop = EventLoop(
            self.clock, self.cloud, self.functions, self.gateway, self._reset_after_rewind
        )
        self.event_loop.deploy(project.shape)
        invokes = cast(AsyncInvokes, self.event_loop.sources[LIVE_FUNCTION])
        self.sockets = SocketGateway(self.functions, invokes)
        invokes.attach(self.session)
        self.sockets.attach(self.session)
        self.wiring.store.api_keys.add(KEY, "local", SCOPES)
        vars(self).pop("_console", None)

    def reset(self) -> None:
        """Drops all data, waiting work and faults, and starts the clock again. The project stays."""
        with self._resetting:
            self.event_loop.close()
            self.sockets.close_all()
            self.providers.smtp.connections.close()
            with self._reloading:
                templates = self.wiring.templates
                self._start(self.wiring.project)
                self.wiring.templates = templates
                record_deploy(self.wiring, may_return=True)

    def run_in_background(self) -> None:
        """Runs work as it becomes ready, until `close` is called."""
        while not self._closed:
            with self._resetting:
                event_loop = self.event_loop
            event_loop.run_in_background()

    @property
    def project_error(self) -> str | None:
        """The error that keeps the last saved project files from being used, if there is one."""
        self.reload()
        return self._project_error

    @cached_property
    def _console(self) -> Callable[[str, str, bytes], tuple[int, Mapping[str, str], bytes]]:
        # Imported here, so that the service starts without the console and the template checks (over 5 ms).
        from bellpull.console.app import Console
        from bellpull.console.request import ConsoleRequest
        from bellpull.console.visitor import DEVELOPER
        from bellpull.local.console_simulation import LocalSimulation

        console = Console("local", live_url=self.wiring.settings.live_url)
        simulation = LocalSimulation(
            self.folder,
            KEY,
            lambda: self.wiring,
            self.call_api,
            self.providers,
            self.activity,
            self._is_outdated,
        )
        return lambda *http: console.respond(
            ConsoleRequest(self.wiring, self.call_api, simulation, DEVELOPER), *http
        )

    def request(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes = b""
    ) -> HttpResponse:
        self.reload()
        path = target.partition("?")[0]
        headers = {name.lower(): value for name, value in headers.items()}
        try:
            if is_console(path) and not self._deployed_console:
                return HttpResponse(*self._console(method, target, body))
            if path.startswith(UPLOAD_PATH):
                self.cloud.s3.upload(method, path, headers, body)
                return HttpResponse(200, {}, b"")
            if path.startswith(dev_routes.PREFIX):
                return dev_routes.answer(self, method, target, body)
            return self.gateway.request(method, target, headers, body)
        except Refused as refusal:
            return HttpResponse.problem(refusal)
        finally:
            self.event_loop.wake_up.set()

    def call_api(self, method: str, target: str, body: Json | None = None) -> Json:
        """Calls a route with the local key. Returns its JSON reply, or raises its error as `Refused`."""
        headers = {"authorization": f"Bearer {KEY}", "content-type": "application/json"}
        reply = self.request(method, target, headers, b"" if body is None else json.dumps(body).encode())
        document: Json = reply.json or {}
        if reply.status >= 400:
            detail = document.get("detail", "The API failed. The terminal shows why.")
            raise Refused(document.get("code", "failed"), detail, reply.status)
        return document

    def add_sample_users(self) -> None:
        """Adds the sample users, and a tenant to send to them in."""
        self.call_api("POST", "/v1/users/batch", {"users": USERS})
        self.call_api("PUT", f"/v1/tenants/{TENANT_ID}", TENANT)

    def read_templates(self) -> None:
        """Loads the templates now, so that there is a good version to keep if a broken one is saved."""
        self._template_faults = read_all(self.wiring.templates, self.wiring.catalogues)
        self._report(self._template_faults, "Some templates cannot be rendered.")

    def reload(self) -> None:
        """Loads the project again if its files have changed, as a deploy would."""
        with self._reloading:
            saved = as_saved(self.folder)
            if saved == self._saved:
                return
            self._saved = saved
            try:
                wiring = self._wire(self._load())
            except ProjectError as error:
                self._report(str(error), _KEPT)
                return
            if not self._template_faults and (faults := read_all(wiring.templates, wiring.catalogues)):
                self._report(faults, _KEPT)
                return
            self.event_loop.deploy(wiring.project.shape)
            record_deploy(wiring, may_return=True)  # at once, since no old function is left running
            self.wiring, self._saved_in_use = wiring, saved
            self.read_templates()

    def _is_outdated(self) -> bool:
        self.reload()
        return self._saved != self._saved_in_use

    def close(self) -> None:
        with self._resetting:
            self._closed = True
            self.event_loop.close()
        self.providers.smtp.connections.close()
        install(None)

    def _report(self, error: str | None, outcome: str) -> None:
        self._project_error = error
        if error:
            self._log({"level": "WARNING", "message": f"{outcome}\n{error}"})

    def _reset_after_rewind(self) -> None:
        """Drops the providers' reserved send slots, which lie in the future once the clock is set back."""
        client = self._aws.client("dynamodb")
        with self.cloud.lock:
            items = self.cloud.dynamodb.items(STATE)
        for item in items:
            if keys.is_provider_state(key_of(item)):
                client.delete_item(TableName=self.settings.name(STATE.name), Key=keyed(key_of(item)))
        with self._reloading:
            fresh = self._wire(self.wiring.project)
            fresh.templates = self.wiring.templates
            self.wiring = fresh

    def _load(self) -> Project:
        return with_local_identifiers(
            load_project(self.folder, self.settings.stage), web_push=True, catcher=self._catcher
        )

    def _wire(self, project: Project) -> Wiring:
        return Wiring(
            self.settings,
            clock=self.clock,
            aws=self._aws,
            http=cast(Any, WatchedHttp(self.providers.http, self.calls)),
            transports={
                "smtp": WatchedSmtp(self.providers.smtp, self.calls),
                "https": WatchedPosts(self.providers.destinations, self.calls),
            },
            project=project,
            rng=self._rng,
            telemetry=Telemetry(self.settings.prefix, FunctionOutput()),
        )
