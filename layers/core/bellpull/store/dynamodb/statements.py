"""Conditional writes in bulk, as PartiQL statements.

BatchExecuteStatement takes 25 statements. Each has its own condition and its own result, and costs what a
PutItem would. It is not a transaction: when it raises, some of the writes may have been made.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from bellpull.domain.errors import Busy
from bellpull.store.dynamodb.table import (
    BATCH_ATTEMPTS,
    MOST_WRITES,
    BatchGet,
    Conflict,
    DynamoTable,
    Item,
    fetch_together,
    in_batches,
    keyed,
    number,
    pause_before_retry,
)
from bellpull.store.keys import Key

_CONFLICTS = ("ConditionalCheckFailed", "DuplicateItem")
_TEMPORARY = (
    "InternalServerError",
    "ProvisionedThroughputExceeded",
    "RequestLimitExceeded",
    "ThrottlingError",
    "TransactionConflict",
)


class ConditionalWrite(NamedTuple):
    """Sets `attributes` on the item if it has the `expected` ones. With none expected, it must be new."""

    table: DynamoTable
    key: Key
    attributes: Item
    expected: Item
    removed: tuple[str, ...] = ()


@dataclass(slots=True)
class SideWrite:
    """A write that is to share a call with others. It is tried once, and its failure does not fail them."""

    write: ConditionalWrite
    was_made: bool = False
    error: str | None = None  # DynamoDB's code, if it failed for another reason than its condition


def next_revision(
    table: DynamoTable, key: Key, attributes: Item, revision: int, removed: tuple[str, ...] = ()
) -> ConditionalWrite:
    """Returns a write on the condition that the item has that revision, or for 0, that there is none."""
    own = {name: value for name, value in attributes.items() if name not in ("pk", "sk")}
    own["rev"] = number(revision + 1)
    return ConditionalWrite(table, key, own, {"rev": number(revision)} if revision else {}, removed)


def write_each(writes: Sequence[ConditionalWrite], side: SideWrite | None = None) -> list[Conflict | None]:
    """Returns for each write None if it was made, or else its conflict. No two may have the same key."""
    conflicts: list[Conflict | None] = []
    for error in try_each(writes, side):
        if not (error is None or isinstance(error, Conflict)):
            raise error
        conflicts.append(error)
    return conflicts


def try_each(writes: Sequence[ConditionalWrite], side: SideWrite | None = None) -> list[Exception | None]:
    """As `write_each`, but also returns a statement's other errors. It raises only if a whole call fails."""
    if not writes:
        return []
    batches = writes[0].table.aws.each(
        lambda batch: _execute(batch, side),
        in_batches([*writes, side.write] if side else writes, MOST_WRITES),
    )
    errors = [each for batch in batches for each in batch][: len(writes)]
    # A failed insert does not return the item that is in its way.
    unread = [
        (BatchGet(write.table, {write.key: write.key}, lambda item: item), conflict)
        for write, conflict in zip(writes, errors, strict=True)
        if isinstance(conflict, Conflict) and conflict.item is None
    ]
    if unread:
        fetch_together(*(read for read, _ in unread))
        for read, conflict in unread:
            conflict.item = next(iter(read.found.values()), None)
    return errors


def _execute(writes: Sequence[ConditionalWrite], side: SideWrite | None) -> list[Exception | None]:
    client = writes[0].table.aws.client("dynamodb")
    results: list[Exception | None] = [None] * len(writes)
    left = dict(enumerate(map(_request, writes)))
    for attempt in range(BATCH_ATTEMPTS):
        responses = client.batch_execute_statement(Statements=list(left.values()))["Responses"]
        for place, response in zip(list(left), responses, strict=True):
            error = response.get("Error")
            fault = error["Code"] if error and error["Code"] not in _CONFLICTS else None
            if side and writes[place] is side.write:
                side.was_made, side.error = not error, fault
            elif fault in _TEMPORARY:
                continue
            elif fault:
                results[place] = ClientError({"Error": {"Code": fault}}, "BatchExecuteStatement")
            elif error:
                results[place] = Conflict(error.get("Item"))
            del left[place]
        if not left:
            return results
        pause_before_retry(attempt)
    return [Busy() if place in left else result for place, result in enumerate(results)]


def _request(write: ConditionalWrite) -> dict[str, Any]:
    """Values are always parameters. Only our own table and attribute names are in a statement's text."""
    if not write.expected:
        item = keyed(write.key) | write.attributes
        return {"Statement": _insert(write.table.name, tuple(item)), "Parameters": list(item.values())}
    where = keyed(write.key) | write.expected
    return {
        "Statement": _update(write.table.name, tuple(write.attributes), write.removed, tuple(where)),
        "Parameters": [*write.attributes.values(), *where.values()],
        "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    }


@lru_cache(maxsize=64)
def _insert(table: str, names: tuple[str, ...]) -> str:
    values = ", ".join(f"'{name}': ?" for name in names)
    return f'INSERT INTO "{table}" VALUE {{{values}}}'


@lru_cache(maxsize=64)
def _update(table: str, names: tuple[str, ...], removed: tuple[str, ...], where: tuple[str, ...]) -> str:
    changes = [*(f'SET "{name}" = ?' for name in names), *(f'REMOVE "{name}"' for name in removed)]
    conditions = " AND ".join(f'"{name}" = ?' for name in where)
    return f'UPDATE "{table}" {" ".join(changes)} WHERE {conditions}'
