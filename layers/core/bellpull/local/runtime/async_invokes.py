"""Simulates Lambda's queue of asynchronous invocations, for one function that is never retried."""

import json
from collections import deque
from collections.abc import Callable
from typing import Any

from botocore.awsrequest import AWSResponse

from bellpull.domain.terms import Json
from bellpull.local.aws.responses import response
from bellpull.local.runtime.triggers import TriggerEvent
from bellpull.topology import Function


class AsyncInvokes:
    def __init__(self, function: Function, wake_up: Callable[[], None]) -> None:
        self.function = function
        self._wake_up = wake_up
        self._events: deque[Json] = deque()

    def attach(self, session: Any) -> None:
        session.register("before-send.lambda.Invoke", self._answer)

    def add(self, event: Json) -> None:
        self._events.append(event)
        self._wake_up()

    def ready_at(self) -> int | None:
        return 0 if self._events else None

    def take(self, moment: int) -> list[TriggerEvent]:
        return [TriggerEvent(self.function, self._events.popleft(), lambda invocation: None)]

    def _answer(self, request: Any, **_: Any) -> AWSResponse:
        self.add(json.loads(request.body))
        return response(202)
