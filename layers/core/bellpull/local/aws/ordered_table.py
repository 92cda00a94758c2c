"""A moto table with sorted keys. moto's own reads the whole table for each page of a query or a scan."""

import zlib
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from typing import Any

from moto.core.exceptions import JsonRESTError
from moto.dynamodb.models.dynamo_type import DynamoType, Item
from moto.dynamodb.models.table import Table as MotoTable

from bellpull.domain.terms import Json
from bellpull.settings import Settings
from bellpull.topology import Table

Page = tuple[list[Item], int, Json | None]

PAGE_BYTES = 1024 * 1024
HASHES = 2**32


def _scan_order(pk: str) -> tuple[int, str]:
    """A scan goes by hash, as DynamoDB's does, and a segment is a range of hashes."""
    return zlib.crc32(pk.encode()), pk


def _text(value: str) -> DynamoType:
    return DynamoType({"S": value})


def _matching_positions(keys: list[str], comparison: str | None, bounds: list[str]) -> tuple[int, int]:
    if not comparison:
        return 0, len(keys)
    if bounds[0] > bounds[-1]:
        raise JsonRESTError("ValidationException", "BETWEEN's upper bound is below its lower bound")
    low, high = bounds[0], bounds[-1] + ("\U0010ffff" if comparison.upper() == "BEGINS_WITH" else "")
    first = {"LT": 0, "LE": 0, "GT": bisect_right(keys, low)}.get(comparison, bisect_left(keys, low))
    end = {"GT": len(keys), "GE": len(keys), "LT": bisect_left(keys, high)}
    return first, end.get(comparison, bisect_right(keys, high))


class _Changes(list[tuple[Item | None, Item | None]]):
    """Replaces moto's stream shard, and collects the changes that one request makes."""

    def add(self, old: Item | None, new: Item | None) -> None:
        self.append((old, new))


class OrderedTable(MotoTable):
    def __init__(self, declared: Table, settings: Settings) -> None:
        schema = declared.schema()
        super().__init__(
            settings.name(declared.name),
            settings.account,
            settings.region,
            schema["KeySchema"],
            schema["AttributeDefinitions"],
            indexes=schema.get("LocalSecondaryIndexes", []),
        )
        self.declared = declared
        self.partitions: list[tuple[int, str]] = []
        self.sort_keys: dict[str, list[str]] = {}
        self.changes = _Changes()
        self.stream_shard = self.changes  # type: ignore[assignment]

    def reorder(self, old: Item | None, new: Item | None) -> None:
        item = new or old
        if item is None or (old and new):
            return
        pk, sk = item.hash_key.value, item.range_key.value if item.range_key else ""
        if pk not in self.sort_keys:
            self.sort_keys[pk] = []
            insort(self.partitions, _scan_order(pk))
        keys = self.sort_keys[pk]
        if new:
            insort(keys, sk)
        else:
            del keys[bisect_left(keys, sk)]

    def at(self, pk: str, sk: str) -> Item:
        found: Any = self.items[_text(pk)]
        return found[_text(sk)] if self.declared.sorted else found  # type: ignore[no-any-return]

    def walk(self, first: int = 0, end: int = HASHES, after: Json | None = None) -> Iterator[Item]:
        start = _scan_order(after["pk"]["S"]) if after else (first, "")
        for position in range(bisect_left(self.partitions, start), bisect_left(self.partitions, (end, ""))):
            pk = self.partitions[position][1]
            keys = self.sort_keys[pk]
            done = bisect_right(keys, after.get("sk", {}).get("S", "")) if after and pk == start[1] else 0
            yield from (self.at(pk, keys[each]) for each in range(done, len(keys)))

    def scan(  # type: ignore[override]
        self,
        filters: Json,
        limit: int,
        after: Json | None,
        item_filter: Any,
        index_name: str | None,
        consistent_read: bool,
        projection: Any,
        segments: tuple[int | None, int | None],
    ) -> Page:
        segment, count = segments
        first, end = (HASHES * ((segment or 0) + edge) // (count or 1) for edge in (0, 1))
        return self._page(self.walk(first, end, after), limit, None, item_filter, projection)

    def query(  # type: ignore[override]
        self,
        pk: DynamoType,
        comparison: str | None,
        bounds: list[DynamoType],
        limit: int,
        after: Json | None,
        forward: bool,
        projection: Any,
        index_name: str | None = None,
        consistent_read: bool = False,
        filter_expression: Any = None,
        **unused: Any,
    ) -> Page:
        comparison = {"=": "EQ", "<": "LT", "<=": "LE", ">": "GT", ">=": "GE"}.get(
            comparison or "", comparison
        )
        keys = self.sort_keys.get(pk.value, [])
        if after and after.get("pk") != pk.to_json():
            raise JsonRESTError("ValidationException", "The provided starting key is invalid")
        if index_name:
            self.get_index(index_name, error_if_not=True)
            partition: Any = self.items.get(pk, {})
            ranked = sorted(
                (item.attrs[index_name].cast_value, item.range_key.value)
                for item in partition.values()
                if index_name in item.attrs
                and (not comparison or item.attrs[index_name].compare(comparison.upper(), bounds))
            )
            keys, first, end = [sk for _, sk in ranked], 0, len(ranked)
            order: list[Any] = ranked
            last: Any = after and (DynamoType(after[index_name]).cast_value, after["sk"]["S"])
        else:
            first, end = _matching_positions(keys, comparison, [bound.value for bound in bounds])
            order, last = keys, after and after.get("sk", {}).get("S", "")
        if after and forward:
            first = max(first, bisect_right(order, last))
        elif after:
            end = min(end, bisect_left(order, last))
        positions = range(first, end) if forward else range(end - 1, first - 1, -1)
        items = (self.at(pk.value, keys[position]) for position in positions)
        return self._page(items, limit, index_name, filter_expression, projection)

    def _page(
        self, items: Iterable[Item], limit: int, index: str | None, item_filter: Any, projection: Any
    ) -> Page:
        read, size, last_key = [], 0, None
        for item in items:
            read.append(item)
            size += item.size()
            # As on AWS, a full page has a LastEvaluatedKey even if no items follow.
            if len(read) == limit or size >= PAGE_BYTES:
                last_key = {name: value for name, value in item.attrs.items() if name in ("pk", "sk", index)}
                break
        kept = [item for item in read if item_filter is None or item_filter.expr(item)]
        return [item.project(projection) if projection else item for item in kept], len(read), last_key
