"""One item a provider, shared by all workers: its next free send slot, and its circuit breaker."""

from dataclasses import dataclass, fields
from typing import Any

from bellpull.domain.errors import Busy
from bellpull.store.documents import MOST_CONFLICTS
from bellpull.store.table import Conflict, Item, Key, Table, number
from bellpull.topology import FORMAT

# A cursor may trail the clock by this much before it is reset, which spares most failed conditions.
SLACK = 0.02


@dataclass(slots=True)
class Pace:
    next_slot: float = 0
    next_urgent: float = 0
    held_until: float = 0  # the provider asked everyone to wait
    bulk_held_until: float = 0  # it asked for long, which may be about one platform or a rolling quota
    failures: float = 0  # in a row
    failed_at: float = 0


def _decode(item: Item | None) -> Pace:
    return Pace(
        **{each.name: float(item[each.name]["N"]) for each in fields(Pace) if item and each.name in item}
    )


def _key(provider: str) -> Key:
    return f"pace#{provider}", "-"


def _seconds(value: float) -> dict[str, Any]:
    return {"N": f"{value:.6f}"}


class Paces:
    def __init__(self, state: Table) -> None:
        self._state = state

    def lease(
        self, provider: str, known: Pace, now: float, span: float, *, urgent: bool, horizon: float
    ) -> tuple[Pace, float | None]:
        """When a block of `span` seconds may begin; None if all is booked up to the horizon.

        Urgent messages queue only behind one another, and push everything else back.

        DynamoDB has no max(), so each cursor is either added to or reset, as `known` suggests, on the
        condition that the guess was right. Workers that guess right never conflict with one another.
        """
        cursors = ("next_slot", "next_urgent") if urgent else ("next_slot",)
        own = cursors[-1]
        # Others have probably moved the cursors since this worker last looked, unless all has been quiet.
        behind = {cursor: getattr(known, cursor) < now - 1 for cursor in cursors}
        for _ in range(MOST_CONFLICTS):
            actions, conditions, values = ["v = :format"], [], {"stale": _seconds(now - SLACK)}
            for cursor in cursors:
                if behind[cursor]:
                    actions.append(f"{cursor} = :fresh")
                    conditions.append(f"NOT {cursor} >= :stale")  # true, too, where there is no cursor yet
                    values["fresh"] = _seconds(now + span)
                else:
                    actions.append(f"{cursor} = {cursor} + :span")
                    conditions.append(f"{cursor} >= :stale")
                    values["span"] = _seconds(span)
            if not behind[own]:
                conditions.append(f"{own} <= :horizon")
                values["horizon"] = _seconds(now + horizon)
            condition = " AND ".join(conditions)
            try:
                update = f"SET {', '.join(actions)}"
                pace = _decode(
                    self._state.update(_key(provider), update, condition, format=number(FORMAT), **values)
                )
            except Conflict as conflict:
                pace = _decode(conflict.item)
                if getattr(pace, own) > round(now + horizon, 6):
                    return pace, None
                behind = {cursor: getattr(pace, cursor) < round(now - SLACK, 6) for cursor in cursors}
            else:
                return pace, getattr(pace, own) - span
        raise Busy

    def push_back(self, provider: str, attribute: str, until: float) -> Pace:
        try:
            condition = f"attribute_not_exists({attribute}) OR {attribute} < :until"
            return _decode(
                self._state.update(
                    _key(provider), f"SET {attribute} = :until", condition, until=_seconds(until)
                )
            )
        except Conflict as conflict:
            return _decode(conflict.item)

    def count_failures(self, provider: str, failures: int, now: float) -> Pace:
        update = "SET failed_at = :now ADD failures :failures"
        return _decode(
            self._state.update(_key(provider), update, now=_seconds(now), failures=number(failures))
        )

    def clear_failures(self, provider: str) -> Pace:
        return _decode(self._state.update(_key(provider), "REMOVE failures, failed_at"))
