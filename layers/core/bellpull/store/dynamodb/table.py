"""Every DynamoDB call.

Items are in DynamoDB's typed form. They have few attributes, because botocore spends CPU on each one.
"""

import base64
import random
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from botocore.exceptions import ClientError

from bellpull.aws import Aws, Client
from bellpull.domain.errors import Busy
from bellpull.store.keys import Key, KeyRange
from bellpull.topology import FORMAT

Item = dict[str, dict[str, Any]]
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_MOST_READS, MOST_WRITES = 100, 25
BATCH_ATTEMPTS = 8


class Conflict(Exception):
    """A condition failed. `item` is the stored item, if there is one."""

    def __init__(self, item: Item | None) -> None:
        super().__init__()
        self.item = item


def text(value: str) -> dict[str, Any]:
    return {"S": value}


def number(value: float) -> dict[str, Any]:
    return {"N": str(value)}


def keyed(key: Key) -> Item:
    return {"pk": {"S": key[0]}} if len(key) == 1 else {"pk": {"S": key[0]}, "sk": {"S": key[1]}}


def key_of(item: Item) -> Key:
    return (item["pk"]["S"], item["sk"]["S"]) if "sk" in item else (item["pk"]["S"],)


def new_item(key: Key, expires_at: float | None = None, **attributes: dict[str, Any]) -> Item:
    item = {**keyed(key), "v": number(FORMAT), **attributes}
    if expires_at is not None:
        item["ttl"] = number(int(expires_at))
    return item


def from_stream(image: Item) -> Item:
    """Converts a stream record's image to an item. In a record, binary attributes are in base64."""
    return {
        name: {"B": base64.b64decode(value["B"])} if "B" in value else value for name, value in image.items()
    }


def revision_of(item: Item | None) -> int:
    return int(item["rev"]["N"]) if item and "rev" in item else 0


class DynamoTable:
    def __init__(self, aws: Aws, name: str) -> None:
        self.aws = aws
        self.name = name

    @property
    def _client(self) -> Client:
        return self.aws.client("dynamodb")

    def get(self, key: Key) -> Item | None:
        reply = self._client.get_item(TableName=self.name, Key=keyed(key), ConsistentRead=True)
        item: Item | None = reply.get("Item")
        return item

    def put(self, item: Item) -> None:
        self._client.put_item(TableName=self.name, Item=item)

    def swap(self, item: Item, revision: int) -> None:
        """Stores `item` if the stored one has that revision (0: if there is none), or raises Conflict."""
        item["rev"] = number(revision + 1)
        condition: dict[str, Any] = {"ConditionExpression": "attribute_not_exists(pk)"}
        if revision:
            condition = {
                "ConditionExpression": "rev = :r",
                "ExpressionAttributeValues": {":r": number(revision)},
            }
        self._conditionally(self._client.put_item, Item=item, **condition)

    def try_swap(self, item: Item, revision: int) -> Conflict | None:
        """As `swap`, but returns the conflict."""
        try:
            self.swap(item, revision)
        except Conflict as conflict:
            return conflict
        return None

    def update(
        self, key: Key, expression: str, condition: str | None = None, **values: dict[str, Any]
    ) -> Item:
        """Returns the updated item. `values` are the expressions' placeholders, without their colons."""
        request: dict[str, Any] = {
            "Key": keyed(key),
            "UpdateExpression": expression,
            "ReturnValues": "ALL_NEW",
        }
        if values:
            request["ExpressionAttributeValues"] = {f":{name}": value for name, value in values.items()}
        if condition:
            request["ConditionExpression"] = condition
        item: Item = self._conditionally(self._client.update_item, **request).get("Attributes", {})
        return item

    def _conditionally(self, call: Callable[..., dict[str, Any]], **request: Any) -> dict[str, Any]:
        try:
            return call(TableName=self.name, ReturnValuesOnConditionCheckFailure="ALL_OLD", **request)
        except ClientError as error:
            if error.response["Error"]["Code"] != "ConditionalCheckFailedException":
                raise
            raise Conflict(error.response.get("Item")) from None

    def write(self, puts: Iterable[Item] = (), deletes: Iterable[Key] = ()) -> None:
        """Puts and deletes in bulk. BatchWriteItem takes no conditions."""
        by_key: dict[Key, Any] = {key: {"DeleteRequest": {"Key": keyed(key)}} for key in deletes}
        by_key.update((key_of(item), {"PutRequest": {"Item": item}}) for item in puts)

        def write_batch(batch: Sequence[Any]) -> None:
            _retry_unprocessed(self._client.batch_write_item, {self.name: list(batch)}, "UnprocessedItems")

        self.aws.each(write_batch, in_batches(list(by_key.values()), MOST_WRITES))

    def query(
        self,
        keys: KeyRange,
        *,
        limit: int | None = None,
        backwards: bool = False,
        after: str | None = None,
        containing: Sequence[str] = (),
        consistent: bool = True,
    ) -> tuple[list[Item], str | None]:
        """Returns one page of items, and the `after` for the next page if there may be one.

        DynamoDB leaves out the items whose `doc` lacks any text in `containing`, but not compressed ones.
        They still count towards `limit` and the bill. It saves parsing them, which is most of a query's CPU.
        """
        partition, first, last = keys
        request: dict[str, Any] = {
            "KeyConditionExpression": "pk = :pk AND sk BETWEEN :first AND :last",
            "ExpressionAttributeValues": {":pk": text(partition), ":first": text(first), ":last": text(last)},
            "ScanIndexForward": not backwards,
        }
        if containing:
            texts = {f":text{place}": text(each) for place, each in enumerate(containing)}
            has_all = " AND ".join(f"contains(doc, {name})" for name in texts)
            request["FilterExpression"] = f"attribute_type(doc, :binary) OR ({has_all})"
            request["ExpressionAttributeValues"] |= texts | {":binary": text("B")}
        if limit:
            request["Limit"] = limit
        if after:
            request["ExclusiveStartKey"] = keyed((partition, after))
        reply = self.raw_query(consistent=consistent, **request)
        return reply["Items"], reply.get("LastEvaluatedKey", {}).get("sk", {}).get("S")

    def raw_query(self, *, consistent: bool = True, **request: Any) -> dict[str, Any]:
        reply: dict[str, Any] = self._client.query(TableName=self.name, ConsistentRead=consistent, **request)
        return reply

    def pages(
        self, keys: KeyRange, limit: int | None = 500, after: str | None = None
    ) -> Iterator[list[Item]]:
        while True:
            items, after = self.query(keys, limit=limit, after=after)
            if items:
                yield items
            if after is None:
                return

    def scan(
        self, segment: int, segments: int, after: str | None, limit: int
    ) -> tuple[list[Item], str | None]:
        start = {"ExclusiveStartKey": keyed((after,))} if after else {}
        reply = self._client.scan(
            TableName=self.name, Segment=segment, TotalSegments=segments, Limit=limit, **start
        )
        return reply["Items"], reply.get("LastEvaluatedKey", {}).get("pk", {}).get("S")


@dataclass(slots=True)
class BatchGet(Generic[K, V]):
    """A read that has not run yet, so that `fetch_together` can read several tables in one call.

    `keys` maps each key to the caller's name for the item. Fetching fills `found`, under those names.
    """

    table: DynamoTable
    keys: Mapping[Key, K]
    decode: Callable[[Item], V]
    consistent: bool = True
    found: dict[K, V] = field(default_factory=dict)

    def fetch(self) -> dict[K, V]:
        fetch_together(self)
        return self.found


def fetch_together(*wanted: BatchGet[Any, Any]) -> None:
    owners = {(each.table.name, key): each for each in wanted for key in each.keys}
    if not owners:
        return
    aws = wanted[0].table.aws

    def read_batch(batch: Sequence[tuple[str, Key]]) -> None:
        request: dict[str, Any] = {}
        for name, key in batch:
            of_table = request.setdefault(name, {"Keys": [], "ConsistentRead": False})
            of_table["Keys"].append(keyed(key))
            of_table["ConsistentRead"] |= owners[name, key].consistent
        for reply in _retry_unprocessed(aws.client("dynamodb").batch_get_item, request, "UnprocessedKeys"):
            for name, items in reply["Responses"].items():
                for item in items:
                    key = key_of(item)
                    owner = owners[name, key]
                    owner.found[owner.keys[key]] = owner.decode(item)

    aws.each(read_batch, in_batches(list(owners), _MOST_READS))


def spare_keys(*wanted: BatchGet[Any, Any]) -> int:
    """Returns how many more keys `fetch_together` could read without making another call."""
    return -sum(len(each.keys) for each in wanted) % _MOST_READS


def in_batches(things: Sequence[V], size: int) -> list[Sequence[V]]:
    return [things[start : start + size] for start in range(0, len(things), size)]


def _retry_unprocessed(
    call: Callable[..., Any], request: dict[str, Any], unprocessed: str
) -> list[dict[str, Any]]:
    """Repeats a batch call until all is done. A throttled one answers 200, and lists what it skipped."""
    replies = []
    for attempt in range(BATCH_ATTEMPTS):
        replies.append(call(RequestItems=request))
        request = replies[-1].get(unprocessed)
        if not request:
            return replies
        pause_before_retry(attempt)
    raise Busy


def pause_before_retry(attempt: int) -> None:
    time.sleep(random.uniform(0, 0.01 * 2**attempt))
