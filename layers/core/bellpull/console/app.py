"""Finds a request's route, checks the visitor's role, runs the route, and has it audited."""

import shlex
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from markupsafe import Markup

from bellpull.api.pages.html import PageRenderer, form_fields, sender_name
from bellpull.channels.registry import CHANNELS
from bellpull.console.pages import notifications, simulation
from bellpull.console.request import (
    AuditNote,
    ConsoleRequest,
    ConsoleResponse,
    SeeOther,
    Stay,
    redirect_to,
    with_query,
)
from bellpull.console.routes import (
    ConsoleAction,
    ConsoleEndpoint,
    ConsolePage,
    ConsolePanel,
    ConsoleRoute,
    Place,
    declared_routes,
)
from bellpull.domain.errors import Refused
from bellpull.domain.terms import ACCEPTED, STATUSES, UNFINISHED, Json
from bellpull.explanations import BLOCK_CAUSES, explain, explain_step, readable_time

R = TypeVar("R")

RecordAudit = Callable[[ConsoleRequest, str, str], None]
"""Stores the request's audit entry, with its text and outcome. A second call replaces the first one's."""


def _by_key(routes: Iterable[R], key: Callable[[R], str]) -> dict[str, R]:
    found: dict[str, R] = {}
    for route in routes:
        if found.setdefault(key(route), route) is not route:
            raise ValueError(f"Two of the console's routes are called {key(route)}.")
    return found


def _require_role(request: ConsoleRequest, route: ConsoleRoute) -> None:
    if not request.visitor.may(route.role):
        raise Refused("forbidden", f"This needs the {route.role} role, which you do not have.", 403)


@cache
def _page_renderer(live_url: str) -> PageRenderer:
    """Cached, so that the pages are compiled once however often the local service reloads or resets."""
    reachable = f"'self' {live_url}".strip()
    renderer = PageRenderer(
        Path(__file__).parent,
        "console.css",
        f"; script-src 'self'; connect-src {reachable}; frame-src 'self'",
    )
    renderer.jinja.globals.update(
        with_query=with_query,
        explain=explain,
        explain_step=explain_step,
        sender_name=sender_name,
        status_counts=notifications.status_counts,
        status_label=notifications.status_label,
        device_name=notifications.device_name,
        ACCEPTED=ACCEPTED,
        BLOCK_CAUSES=BLOCK_CAUSES,
        CHANNELS=CHANNELS,
        STATUSES=STATUSES,
        UNFINISHED=UNFINISHED,
    )
    renderer.jinja.filters.update(time=readable_time, instant=datetime.fromisoformat, shell=shlex.quote)
    return renderer


class Console:
    def __init__(self, place: Place, record_audit: RecordAudit = lambda *_: None, live_url: str = "") -> None:
        """`live_url` is the socket that the pages' inbox bell may open. Only the local console has a bell."""
        routes = declared_routes(place)
        self._record_audit = record_audit
        self._paths: dict[str, ConsolePage | ConsoleEndpoint] = _by_key(
            (each for each in routes if isinstance(each, ConsolePage | ConsoleEndpoint)),
            lambda each: each.path,
        )
        self._actions = _by_key(
            (each for each in routes if isinstance(each, ConsoleAction)), lambda each: each.name
        )
        self._panels = sorted(
            (each for each in routes if isinstance(each, ConsolePanel)), key=lambda each: each.order
        )
        tabs = [(each.tab.order, each) for each in routes if isinstance(each, ConsolePage) and each.tab]
        self._tabs = [page for _, page in sorted(tabs, key=lambda tab: tab[0])]
        self._renderer = _page_renderer(live_url)

    def respond(self, request: ConsoleRequest, method: str, target: str, body: bytes) -> ConsoleResponse:
        path, _, query = target.partition("?")
        parameters = dict(parse_qsl(query, keep_blank_values=True))
        posted = form_fields(body) if method == "POST" else {}
        request.fields.update(parameters | posted)
        here = with_query(path, **parameters)
        try:
            route = self._find(path, "GET" if method == "HEAD" else method)
            _require_role(request, route)
            if isinstance(route, ConsoleEndpoint):
                response = route.respond(request)
                self._audit_reading(request, route)
                return response
            refusal = None
            # Other names, such as "preview", are for the page itself to read.
            if action := self._actions.get(posted.get("action", "")):
                _require_role(request, action)
                try:
                    result = self._run(request, action)
                    if not isinstance(result, Stay):
                        return redirect_to(result or here)
                except Refused as error:
                    refusal = error
            return self._page(request, route, here, refusal)
        except SeeOther as redirect:
            return redirect_to(redirect.url)
        except Refused as error:
            version = request.simulation and request.simulation.version()
            return self.render(request, "console.html", here, error, version=version)

    def render(
        self,
        request: ConsoleRequest,
        template: str,
        here: str,
        refusal: Refused | None = None,
        /,
        **values: Any,
    ) -> ConsoleResponse:
        """Return a whole page. With a refusal, it shows the reason and has its status."""
        status = refusal.status if refusal else 200
        shared = self._shared_values(request, here) | {
            "heading": HTTPStatus(status).phrase,
            "refusal": refusal and refusal.detail,
        }
        html = self._renderer.render(template, **(shared | values))
        # With "no-referrer", a browser would send its forms with the Origin "null".
        headers = self._renderer.headers | {"Referrer-Policy": "same-origin"}
        return ConsoleResponse(status, headers, html.encode(errors="replace"))

    def _find(self, path: str, method: str) -> ConsolePage | ConsoleEndpoint:
        route = self._paths.get(path)
        if route is None:
            raise Refused("not_found", "The console has no such page.", 404)
        methods = (route.method,) if isinstance(route, ConsoleEndpoint) else ("GET", "POST")
        if method not in methods:
            raise Refused("method_not_allowed", f"This page takes {' and '.join(methods)}.", 405)
        return route

    def _run(self, request: ConsoleRequest, action: ConsoleAction) -> str | Stay | None:
        if action.audit is None:
            return action.run(request)
        note = request.audit
        note.target = request[action.target_field] if action.target_field else None
        note.address = request[action.address_field] if action.address_field else None
        note.people.update([request[action.person_field]] if action.person_field else [])
        # Written first, so that no change can be missing from the log, even after a crash.
        self._record_audit(request, action.audit, "started")
        try:
            result = action.run(request)
        except Refused:
            self._record_audit(request, action.audit, "refused")
            raise
        else:
            self._record_audit(request, action.audit, "done")
            return result
        finally:
            request.audit = AuditNote()  # the page that follows has its own entry

    def _page(
        self, request: ConsoleRequest, page: ConsolePage, here: str, refusal: Refused | None
    ) -> ConsoleResponse:
        # Read first, so that a change during rendering causes a refresh.
        version = request.simulation and request.simulation.version()
        values = page.read(request)
        panels = [
            Markup(
                self._renderer.render(
                    each.template, **(self._shared_values(request, here) | each.read(request))
                )
            )
            for each in self._panels
            if each.page == page.path and request.visitor.may(each.role)
        ]
        self._audit_reading(request, page)
        return self.render(request, page.template, here, refusal, **values, panels=panels, version=version)

    def _audit_reading(self, request: ConsoleRequest, route: ConsolePage | ConsoleEndpoint) -> None:
        """Runs before the response is returned, so nothing is shown if the entry cannot be stored."""
        if request.audit.people or request.audit.address or request.audit.target:
            self._record_audit(request, route.audit or f"Opened {route.path}", "done")

    def _shared_values(self, request: ConsoleRequest, here: str) -> Json:
        visitor, simulated = request.visitor, request.simulation
        return {
            "request": request,
            "visitor": visitor,
            "path": here.partition("?")[0],
            "here": here,
            "tabs": [page for page in self._tabs if visitor.may(page.role)],
            "allowed_actions": {name for name, action in self._actions.items() if visitor.may(action.role)},
            "project": request.project,
            "simulated": simulated is not None,
            "version": None,
            "findings": simulated.project_findings() if simulated else [],
            "clock": simulated and simulated.clock(),
            "faults": simulation.active_faults(simulated) if simulated else [],
        }
