"""The local service in this process, driven as a user would drive it: no socket, no background thread."""

import json as jsonlib
import traceback
from datetime import datetime
from urllib.parse import quote

from botocore.exceptions import ClientError
from werkzeug.datastructures import Headers

from bellpull import topology
from bellpull.aws import is_outage
from bellpull.domain.timing.clock import rfc3339
from bellpull.local.invocation import Killed, running
from bellpull.local.runtime.gateway import HttpResponse
from bellpull.local.runtime.triggers import TriggerEvent
from bellpull.local.service import KEY, LocalService
from tests.support.reuse import borrow_session

START = "2027-01-04T12:00:00Z"
URL = "http://127.0.0.1:8025"
SDK_SLEEPS = 3.5  # the mean of botocore's three waits after a throttle, of up to 1, 2 and 4 seconds


def instant(written):
    return datetime.fromisoformat(written).timestamp()


def aws_error(code, status=400):
    """For a hook to raise: the error as a function sees it once botocore's own retries are spent."""
    return ClientError(
        {"Error": {"Code": code, "Message": code}, "ResponseMetadata": {"HTTPStatusCode": status}}, ""
    )


def error_report(logs):
    errors = [line for line in logs if line.get("level") in ("ERROR", "CRITICAL")]
    return "\n".join(line.get("crash") or jsonlib.dumps(line, indent=1) for line in errors[:3])


class Bell:
    """Options: `allow_errors`, `at` (the clock's start), `statistics`, and those of LocalService."""

    def __init__(self, folder, *, allow_errors=False, at=START, statistics=False, **options):
        self.folder = folder
        self.allow_errors = allow_errors  # or else a crash or a logged error fails the test
        self.logs = []
        self.aws_calls = []  # each has .function, .service, .operation, .params and .reply
        self.crashes = []  # (function name, error), kills included
        self.service = LocalService(
            folder, URL, self.logs.append, stopped_at=instant(at), new_session=borrow_session, **options
        )
        self.providers = self.service.providers
        self.before_call(lambda call: call.is_to_aws and self.aws_calls.append(call))
        self.service.functions.on_crash = self._crashed
        if not statistics:  # they would slow every test, and add to the calls that tests count
            reader = self.service.event_loop.sources["counted"]
            self.service.cloud.dynamodb.readers[topology.DELIVERIES].remove(reader.offer)

    def close(self):
        """Stops the service, and lets the next one use its botocore session."""
        self.service.close()
        self.service.session.give_back(self.service.calls)

    @property
    def wiring(self):
        return self.service.wiring

    @property
    def now(self):
        """Seconds since the epoch."""
        return self.service.clock.now()

    def request(self, method, path, json=None, headers=None, key=KEY, body=None):
        sent = {"authorization": f"Bearer {key}"} if key else {}
        if json is not None:
            body, sent["content-type"] = jsonlib.dumps(json), "application/json"
        sent |= {name.lower(): value for name, value in (headers or {}).items()}
        reply = self.service.request(
            method, path, sent, body.encode() if isinstance(body, str) else body or b""
        )
        return HttpResponse(reply.status, Headers(reply.headers), reply.body)

    def get(self, path, *args, **kwargs):
        return self.request("GET", path, *args, **kwargs)

    def post(self, path, *args, **kwargs):
        return self.request("POST", path, *args, **kwargs)

    def put(self, path, *args, **kwargs):
        return self.request("PUT", path, *args, **kwargs)

    def patch(self, path, *args, **kwargs):
        return self.request("PATCH", path, *args, **kwargs)

    def delete(self, path, *args, **kwargs):
        return self.request("DELETE", path, *args, **kwargs)

    def pages(self, path, **options):
        """Yields the JSON of each page of a list. `path` may have a query."""
        target = path
        while True:
            reply = self.get(target, **options)
            assert reply.status == 200, reply.text
            yield reply.json
            if (cursor := reply.json["next"]) is None:
                return
            target = f"{path}{'&' if '?' in path else '?'}cursor={quote(cursor)}"

    def listed(self, path, part="items", **options):
        """Returns the entries of all pages of a list."""
        return [each for page in self.pages(path, **options) for each in page[part]]

    def send(self, **body):
        reply = self.post("/v1/notifications", body)
        assert reply.status == 202, reply.text
        return reply.json["notification_id"]

    def user(self, user_id, devices=(), preferences=None, **profile):
        """A device is an FCM token, or the body that registers it."""
        path = f"/v1/users/{quote(str(user_id), safe='')}"
        self._ok("PUT", path, profile)
        for device in devices:
            body = {"platform": "fcm", "push_token": device} if isinstance(device, str) else device
            self._ok("POST", f"{path}/devices", body)
        if preferences is not None:
            self._ok("PUT", f"{path}/preferences", preferences)
        return user_id

    def settle(self):
        self._ok("POST", "/_dev/settle")

    def advance(self, seconds):
        self._ok("POST", "/_dev/clock", {"advance": seconds})

    def set_clock(self, when):
        self._ok("POST", "/_dev/clock", {"set": when if isinstance(when, str) else rfc3339(when)})

    def faults(self, **body):
        self._ok("POST", "/_dev/faults", body)

    def outbox(self, channel=None):
        return [
            item for item in self._ok("GET", "/_dev/outbox")["items"] if channel in (None, item["channel"])
        ]

    def deliveries(self, notification_id):
        return self._ok("GET", f"/v1/notifications/{notification_id}")["deliveries"]

    def scan(self, table=None):
        """Every item as DynamoDB holds it, of all tables or of the one with this name."""
        tables = [each for each in topology.TABLES if table in (None, each, each.name)]
        return [item for each in tables for item in self.service.cloud.dynamodb.items(each)]

    def queue(self, declared):
        """A queue of `topology`, with `.messages`, `.send(body)`, `.dead_letters` and `.max_receives`."""
        return self.service.cloud.sqs.queue(declared)

    def invoke(self, function_name, event):
        """The function's result. Other work runs only if it sleeps."""
        (function,) = (f for f in topology.functions(self.wiring.project.shape) if f.name == function_name)
        invocation = self.service.event_loop.start(TriggerEvent(function, event, lambda invocation: None))
        while not invocation.done:
            self.service.event_loop.advance(max(invocation.wakes_at - self.service.clock.moment(), 0) / 1e6)
        if invocation.error:
            raise invocation.error
        return invocation.result

    def before_call(self, hook):
        """`hook(call)` runs before each call of a function: see `Calls`. Returns what removes the hook.

        If it raises an outage for a call that the SDK retries, a worker first sleeps as the SDK would have.
        """

        def with_sdk_sleeps(call):
            try:
                hook(call)
            except Exception as error:
                retried = call.service in ("dynamodb", "sqs", "secretsmanager")
                if retried and is_outage(error) and running.get().on_own_thread:
                    self.service.clock.sleep(SDK_SLEEPS)
                raise

        return self._hook(self.service.calls.before, with_sdk_sleeps)

    def after_call(self, hook):
        return self._hook(self.service.calls.after, hook)

    def on_batch(self, hook):
        """`hook(function_name, records)` may return other records to hand over."""
        return self._hook(self.service.event_loop.batch_hooks, hook)

    def ticks(self, copies):
        """How often each tick fires: a number, or a function of the minute's time."""
        self.service.event_loop.sources["tick"].copies = copies if callable(copies) else lambda minute: copies

    def concurrency(self, queue, workers):
        """`queue` is a name such as "email-low" or "fan-out"."""
        self.service.event_loop.sources[queue].concurrency = workers

    def stand_in(self, function_name, handler):
        self.service.functions.stand_ins[function_name] = handler

    def _hook(self, hooks, hook):
        hooks.append(hook)
        return lambda: hooks.remove(hook)

    def _crashed(self, invocation):
        error, name = invocation.error, invocation.function.name
        self.crashes.append((name, error))
        if not isinstance(error, Killed):  # a test that kills has opted in
            trace = "".join(traceback.format_exception(error))
            self.logs.append({"function": name, "level": "ERROR", "message": "crashed", "crash": trace})

    def _ok(self, method, path, json=None):
        reply = self.request(method, path, json)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.text}\n{error_report(self.logs)}"
        return reply.json
