"""Plays steps against the local service, lets everything end, and gathers what the invariants look at."""

import json
import re
from collections import defaultdict

from bellpull import topology
from tests.resilience.scenario import steps
from tests.resilience.scenario.history import Arrival, History, Moment
from tests.resilience.scenario.invariants import breaches
from tests.resilience.scenario.project import (
    CATEGORIES,
    CONFIG,
    HOUR,
    MINUTE,
    PROVIDER_CHANNELS,
    TEMPLATES,
    USERS,
)
from tests.support.harness import instant

MARKER = re.compile(r"\bmsg\d+\b")
# The last is long because a pause sets a timer for the longest that it may hold a message.
LAST_WAITS = (11 * MINUTE, 11 * MINUTE, HOUR, 2 * HOUR, 4 * HOUR, 8 * HOUR, 24 * HOUR, 86 * 24 * HOUR)


def play(start, sequence):
    """Plays the steps on a new service. Returns every breach of an invariant."""
    run = Run(start(CONFIG, TEMPLATES))
    try:
        run.play(sequence)
    finally:
        run.bell.close()
    return breaches(run)


class Run:
    def __init__(self, bell):
        self.bell = bell
        self.history = History()
        self.now = Moment(bell.now)
        self.secret_last_seen = {}  # by marker
        self.untraced = []  # what a provider got that holds no marker
        self._outbox_read = 0

    def play(self, sequence):
        ending = [
            *(steps.fault(channel=channel, kind=None) for channel in PROVIDER_CHANNELS),
            *(steps.resume(category=category, discard=False) for category in CATEGORIES),
            *(steps.wait(seconds=seconds) for seconds in LAST_WAITS),
        ]
        for user in USERS:
            steps.sign_up(user=user).take(self)
        for number, step in enumerate((*sequence, *ending), 1):
            self.now = Moment(self.bell.now, number)
            step.take(self)
            self._read_outbox()
            if self.bell.now > self.now.time:
                self._look_for_secrets()
        self._read_records()

    def call(self, method, path, body=None):
        reply = self.bell.request(method, path, body)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.text}"
        return reply.json if reply.text else None

    def record(self, *fact, value=True):
        self.history.record(fact, value, self.now)

    def value(self, *fact):
        return self.history.value(fact)

    def _read_outbox(self):
        outbox = self.bell.providers.outbox
        for position, item in enumerate(outbox[self._outbox_read :], self._outbox_read):
            text = item.get("text") or item["body"]
            at = Moment(max(instant(item["at"]), self.now.time), self.now.step)
            if not (markers := sorted(set(MARKER.findall(text)))):
                self.untraced.append(item)
            for message in map(self.history.messages.get, markers):
                # What was for several people is taken to be for the one who has the address.
                user = message.users[0] if len(message.users) == 1 else self.value("owner", item["to"])
                sent = (item["notification_id"], position, item.get("collapse_id"))
                self.history.arrivals.append(Arrival(message, user, item["channel"], item["to"], at, *sent))
        self._outbox_read = len(outbox)

    def _look_for_secrets(self):
        if secrets := [each for each in self.history.messages.values() if each.secret]:
            stored = str(self.bell.scan())
            self.secret_last_seen |= {each.marker: self.bell.now for each in secrets if each.secret in stored}

    def _read_records(self):
        """Reads the product's own account: `reports`, `log`, `inboxes`, `webhooks` and `left_waiting`."""
        bell, messages = self.bell, self.history.messages.values()
        self.reports = {each.id: self.call("GET", f"/v1/notifications/{each.id}") for each in messages}
        self.log, self.webhooks, self.inboxes = defaultdict(list), defaultdict(list), {}
        for user in USERS:
            if self.value("exists", user):
                self.inboxes[user] = self.call("GET", f"/v1/users/{user}/inbox?limit=1000")["items"]
                for row in self.call("GET", f"/v1/users/{user}/deliveries?limit=1000")["items"]:
                    self.log[row["notification_id"], user, row["channel"]].append(row)
        for post in bell.providers.http.posts:
            event = json.loads(post.body)["data"]
            self.webhooks[event["notification_id"], event["user_id"], event["channel"]].append(event)
        queues = [
            queue
            for each in topology.queues(bell.wiring.project.shape)
            for queue in (each, each.dead_letters)
        ]
        self.left_waiting = [queue.name for queue in queues if bell.queue(queue).messages]
        self.left_waiting += bell.scan(topology.TIMERS)
