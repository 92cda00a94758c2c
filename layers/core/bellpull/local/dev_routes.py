"""The routes that exist only on the local service."""

import json
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from typing import Any, Protocol
from urllib.parse import parse_qsl

from bellpull.channels.registry import CHANNELS
from bellpull.console import is_console
from bellpull.domain.errors import Refused
from bellpull.domain.terms import Json
from bellpull.domain.timing.clock import rfc3339
from bellpull.local.aws.cloud import LocalCloud
from bellpull.local.clock import LocalClock
from bellpull.local.runtime.event_loop import EventLoop
from bellpull.local.runtime.gateway import HttpResponse
from bellpull.local.simulated.providers import SimulatedProviders

PREFIX = "/_dev/"
LAST_INSTANT = 9_000_000_000
"""In the year 2255. A timer's key has ten digits for its time."""
_OUTBOX = f"{PREFIX}outbox"
_OUTBOX_FILTERS = ("to", "channel", "notification_id")


class Controllable(Protocol):
    """The parts of the local service that these routes read and control."""

    clock: LocalClock
    cloud: LocalCloud
    event_loop: EventLoop
    providers: SimulatedProviders

    @property
    def project_error(self) -> str | None: ...

    def reset(self) -> None: ...


def _invalid(detail: str) -> Refused:
    return Refused("invalid_request", detail)


def _info(service: Controllable, body: Json) -> Json:
    return {
        **service.providers.info,
        "project_error": service.project_error,
        "status_webhook_secret": service.cloud.status_webhook_secret,
    }


def _time(service: Controllable, body: Json) -> Json:
    return {"now": rfc3339(service.clock.now()), "stopped": service.clock.stopped}


def _settle(service: Controllable, body: Json) -> Json:
    service.event_loop.settle()
    return _time(service, body)


def _reset(service: Controllable, body: Json) -> Json:
    service.reset()
    return _time(service, body)


def _outbox_filters(query: str) -> Json:
    # A "+" that was typed as it is belongs to a phone number or an address. No filter holds a space.
    pairs = parse_qsl(query.replace("+", "%2B"), keep_blank_values=True)
    filters = dict(pairs)
    for name, value in pairs:
        if name not in _OUTBOX_FILTERS:
            raise _invalid(f"{name}: is not a filter. The outbox takes {', '.join(_OUTBOX_FILTERS)}.")
        if not value or value != filters[name]:
            raise _invalid(f"{name}: give one value.")
    if "channel" in filters and filters["channel"] not in CHANNELS:
        raise _invalid(f"channel: give one of {', '.join(CHANNELS)}.")
    return filters


def _outbox(service: Controllable, filters: Json) -> Json:
    def is_wanted(item: Json) -> bool:
        return all((item[name] or "").lower() == value.lower() for name, value in filters.items())

    return {"items": list(filter(is_wanted, service.providers.outbox))}


def _instant(written: Any) -> float:
    try:
        moment = datetime.fromisoformat(written.upper())
    except (AttributeError, ValueError):
        moment = None
    if moment is None or moment.tzinfo is None or not 0 < moment.timestamp() < LAST_INSTANT:
        raise _invalid("set: give a time from 1970 to 2254 with its zone, such as 2027-03-27T07:00:00Z.")
    return moment.timestamp()


def _move_clock(service: Controllable, body: Json) -> Json:
    if body.keys() == {"set"}:
        service.event_loop.set_clock(_instant(body["set"]))
    elif body.keys() == {"advance"}:
        seconds = body["advance"]
        if type(seconds) not in (int, float) or not 0 <= seconds < LAST_INSTANT - service.clock.now():
            raise _invalid("advance: give a number of seconds, 0 or more, that ends before the year 2255.")
        service.event_loop.advance(seconds)
    else:
        raise _invalid('Give exactly one of "set", a time, and "advance", a number of seconds.')
    return _time(service, body)


def _set_faults(service: Controllable, body: Json) -> Any:
    service.providers.set_faults(body)
    return {"faults": service.providers.faults}


def _inbound_sms(service: Controllable, body: Json) -> Json:
    if body.keys() != {"from", "body"} or not all(isinstance(value, str) for value in body.values()):
        raise _invalid('Give "from", a number such as +12025550123, and "body", both as text.')
    service.providers.inbound_sms(body["from"], body["body"])
    return {}


ROUTES: dict[str, dict[str, Callable[[Controllable, Json], Any]]] = {
    f"{PREFIX}info": {"GET": _info},
    _OUTBOX: {"GET": _outbox},
    f"{PREFIX}webhooks": {
        "GET": lambda service, _: {"items": list(map(asdict, service.providers.http.posts))}
    },
    f"{PREFIX}reset": {"POST": _reset},
    f"{PREFIX}settle": {"POST": _settle},
    f"{PREFIX}clock": {"GET": _time, "POST": _move_clock},
    f"{PREFIX}faults": {"GET": lambda service, _: {"faults": service.providers.faults}, "POST": _set_faults},
    f"{PREFIX}sms": {"POST": _inbound_sms},
}


def is_local(path: str) -> bool:
    return is_console(path) or path.startswith(PREFIX)


def answer(service: Controllable, method: str, target: str, body: bytes) -> HttpResponse:
    path, _, query = target.partition("?")
    if path not in ROUTES:
        raise Refused("not_found", f"The local routes are {', '.join(ROUTES)}.", 404)
    route = ROUTES[path].get("GET" if method == "HEAD" else method)
    if route is None:
        raise Refused("method_not_allowed", f"{path} takes {' and '.join(ROUTES[path])}.", 405)
    if path == _OUTBOX:
        return HttpResponse.of(route(service, _outbox_filters(query)))
    try:
        fields = json.loads(body or b"{}")
    except (ValueError, RecursionError) as error:
        raise Refused("invalid_json", f"The body is not JSON: {error}", 400) from None
    if not isinstance(fields, dict):
        raise _invalid("The body must be a JSON object.")
    return HttpResponse.of(route(service, fields))
