"""What one message costs on each hot path, beside its target."""

import gc
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

from bellpull.domain.timing.spans import HOUR, MINUTE
from bellpull.store.dynamodb.table import in_batches
from bench import inputs
from bench.rig import STREAM_BATCH, BenchRig
from bench.tally import Tally

PEOPLE = 1000  # one page of a broadcast
TARGETS = {  # CPU in calls, AWS calls, and dollars a million
    "accept": (1.6, 1, None),
    "email": (6, 3.2, 8),
    "push": (4.8, 2.8, 5),
    "email_alone": (16, 10, 13),
    "push_alone": (11, 8, 9),
    "broadcast_email": (3.5, 1.5, 4.3),
    "broadcast_pinpoint": (0.7, 0.2, 0.9),
    "broadcast_sns": (2.2, 1.2, 0.95),
    "badge": (2.8, 2, None),
}


def enrol(rig: BenchRig, people: list[dict[str, Any]], topic: str) -> list[str]:
    users = [each["user_id"] for each in people]
    rig.request("POST", "/v1/users/batch", {"users": people})
    rig.request("POST", f"/v1/topics/{topic}/subscribers", {"user_ids": users})
    return users


def send(rig: BenchRig, rng: Random, body: dict[str, Any]) -> str:
    reply = rig.request("POST", "/v1/notifications", body, **{"idempotency-key": rng.randbytes(16).hex()})
    return reply["notification_id"]


def expect(what: str, found: Any, wanted: Any) -> None:
    if found != wanted:
        raise RuntimeError(f"The work was not done: {what} came to {found}, not {wanted}.")


class HotPaths:
    """Each path returns its tally, and how many notifications or recipients that covers."""

    def __init__(self, rig: BenchRig, seed: int) -> None:
        self.rig = rig
        self.rng = rng = Random(seed)
        self.users = enrol(rig, [inputs.person(rng, f"user-{n}") for n in range(PEOPLE)], "all")
        self.mixed_users = enrol(rig, [inputs.mixed_person(rng, f"mixed-{n}") for n in range(200)], "mixed")
        # Only a device's first push registers it with SNS.
        self.first_push = self.broadcast("push", "sent")
        send(rig, rng, inputs.notification(rng, "campaign", "push", topic="mixed"))
        rig.settle()

    def accept(self) -> tuple[Tally, int]:
        count = 300
        for place, user in enumerate(self.rng.sample(self.users, count + 1)):
            tally = self.rig.new_tally() if place == 1 else self.rig.tally  # the first warms the function up
            send(self.rig, self.rng, inputs.notification(self.rng, "order_shipped", "inbox", user_id=user))
        self.rig.new_tally()
        self.rig.settle()
        return tally, count

    def direct(
        self, category: str, channel: str, status: str, waves: int = 10, wave: int = STREAM_BATCH, **more: Any
    ) -> tuple[Tally, int]:
        rig, rng = self.rig, self.rng

        def send_to(users: list[str]) -> list[str]:
            ids = []
            for batch in in_batches(users, wave):
                ids += [
                    send(rig, rng, inputs.notification(rng, category, channel, user_id=u, **more))
                    for u in batch
                ]
                rig.settle(receipts_gather=wave > 1)
            rig.settle()
            rig.clock.sleep(2 * MINUTE if category == "login_code" else 0)  # its secret is then forgotten
            rig.settle()
            return ids

        send_to(self.users[:wave])
        tally = rig.new_tally()
        ids = send_to(rng.sample(self.users, waves * wave))
        rig.new_tally()
        expect("messages sent", tally.sent, len(ids))
        for each in rng.sample(ids, min(len(ids), 10)):
            (delivery,) = rig.request("GET", f"/v1/notifications/{each}")["deliveries"]
            expect("a status", delivery["status"], status)
        return tally, len(ids)

    def email_in_a_tenant(self) -> tuple[Tally, int]:
        self.rig.request("PUT", "/v1/tenants/acme", {"name": "Acme", "attributes": {"plan": "team"}})
        return self.direct("order_shipped", "email", "delivered", tenant="acme", about=["order:8812"])

    def broadcast(self, channel: str, status: str, times: int = 1, stage: str = "") -> tuple[Tally, int]:
        rig, rng = self.rig, self.rng

        def send_to(**audience: Any) -> str:
            sent = send(rig, rng, inputs.notification(rng, "campaign", channel, **audience))
            rig.settle()
            return sent

        rig.deploy(stage)
        send_to(user_ids=self.users[:101])
        tally = rig.new_tally()
        ids = [send_to(topic="all") for _ in range(times)]
        rig.new_tally()
        expect("messages sent", tally.sent, times * PEOPLE)
        for each in ids:
            expect(status, rig.request("GET", f"/v1/notifications/{each}")["counts"].get(status), PEOPLE)
        rig.deploy()
        return tally, times * PEOPLE

    def badge(self) -> tuple[Tally, int]:
        """Reads the badge with a user token, for inboxes with 0 to 150 unread items."""
        rig, rng = self.rig, self.rng
        unread = {"reader-0": 0, "reader-1": 3, "reader-2": 20, "reader-3": 150}
        tokens = {user: rig.request("POST", f"/v1/users/{user}/token", {})["token"] for user in unread}
        for user, items in unread.items():
            for _ in range(items):
                send(rig, rng, inputs.notification(rng, "comment", "inbox", user_id=user))
        rig.settle()
        readers = list(unread) * 60
        for place, user in enumerate(readers[:4] + readers):
            tally = rig.new_tally() if place == 4 else rig.tally
            badge = rig.request("GET", f"/v1/users/{user}/inbox/unread", key=tokens[user])
            expect("a badge", badge["count"], min(unread[user], 100))
        return tally, len(readers)

    def mixed(self) -> tuple[Tally, int]:
        """Runs until every digest has closed and every quiet hour has ended."""
        rig, rng = self.rig, self.rng

        def send_waves(waves: int) -> None:
            for _ in range(waves):
                for user in rng.choices(self.mixed_users, k=STREAM_BATCH):
                    send(rig, rng, inputs.mixed_notification(rng, user))
                rig.settle(receipts_gather=True)

        send_waves(1)
        tally = rig.new_tally()
        send_waves(waves := 8)
        rig.skip(HOUR)
        rig.skip(inputs.LONGEST_QUIET * HOUR)
        return tally, waves * STREAM_BATCH


_EMAIL = partial(HotPaths.direct, category="order_shipped", channel="email", status="delivered")
_PUSH = partial(HotPaths.direct, category="order_shipped", channel="push", status="sent")
PATHS: dict[str, Callable[[HotPaths], tuple[Tally, int]]] = {
    "accept": HotPaths.accept,
    "email": _EMAIL,
    "email_tenant": HotPaths.email_in_a_tenant,
    "push": _PUSH,
    "sms": partial(HotPaths.direct, category="login_code", channel="sms", status="delivered", waves=2),
    "broadcast_email": partial(HotPaths.broadcast, channel="email", status="delivered"),
    "broadcast_pinpoint": partial(
        HotPaths.broadcast, channel="push", status="sent", times=3, stage="pinpoint"
    ),
    "broadcast_sns": partial(HotPaths.broadcast, channel="push", status="sent"),
    "broadcast_sns_first": lambda hot: hot.first_push,
    "badge": HotPaths.badge,
    "email_alone": partial(_EMAIL, waves=60, wave=1),
    "push_alone": partial(_PUSH, waves=60, wave=1),
    "login_code_alone": partial(
        HotPaths.direct, category="login_code", channel="sms", status="delivered", waves=1, wave=1
    ),
    "mixed": HotPaths.mixed,
    "broadcast_paced": partial(HotPaths.broadcast, channel="email", status="delivered", stage="paced"),
}


def run(rig: BenchRig, seed: int, only: list[str]) -> dict[str, Any]:
    hot = HotPaths(rig, seed)
    results = {}
    for name in only:
        gc.collect()
        gc.freeze()  # or the handlers would pay for collecting the rig's objects
        tally, count = PATHS[name](hot)
        results[name] = tally.figures_with_statistics(count, included=not name.endswith("_alone"))
        if name == "login_code_alone":  # a lone message makes no calls in parallel
            results[name]["calls_in_a_row"] = tally.in_order.index("pinpoint-sms-voice-v2") + 1
    return results


def show(results: dict[str, Any]) -> None:
    print("For one notification, or one recipient of a broadcast. Targets are in brackets; ! marks a miss.")
    heads = (
        "CPU, in calls",
        "AWS calls",
        "$ a million",
        "CPU ms",
        "read units",
        "write units",
        "statistics, $",
    )
    print(f"{'':20}" + "".join(f"{head:>15}" for head in heads))
    for name, result in results.items():
        figures = (result["cpu_calls"], sum(result["aws_calls"].values()), result["usd_per_million"])
        cells = [
            f"{figure:.2f}" + ("" if most is None else f" ({most:g}){'!' * (round(figure, 3) > most)}")
            for figure, most in zip(figures, TARGETS.get(name, (None,) * 3), strict=True)
        ]
        cells += [f"{result[figure]:.2f}" for figure in ("cpu_ms", "read_units", "write_units")]
        cells.append(f"{result['statistics']['usd_per_million']:.3f}")
        print(f"{name:20}" + "".join(f"{cell:>15}" for cell in cells))
    if code := results.get("login_code_alone"):
        print(f"A lone login code takes {code['calls_in_a_row']} AWS calls in a row to reach its provider.")
