"""Answers DynamoDB's requests with moto, without its HTTP layer, and makes the streams' records."""

import base64
import json
import re
from collections import deque
from collections.abc import Callable, Iterator

from botocore import xform_name
from moto.core.exceptions import JsonRESTError
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.dynamo_type import Item
from moto.dynamodb.models.utilities import dynamo_json_dump
from moto.dynamodb.responses import DynamoHandler

from bellpull.domain.terms import Json
from bellpull.local.aws.ordered_table import OrderedTable
from bellpull.local.aws.partiql import execute_batch
from bellpull.local.aws.transactions import transact
from bellpull.settings import Settings
from bellpull.topology import TABLES, Table

_MOST_KEY_BYTES = {"pk": 2048, "sk": 1024}


class _DynamoDbHandler(DynamoHandler):
    def __init__(self, backend: DynamoDBBackend, body: Json) -> None:
        self._backend = backend
        self.body = self.params = body
        self.automated_parameter_parsing = True
        self.uri_match = {}

    @property
    def dynamodb_backend(self) -> DynamoDBBackend:
        return self._backend


def _with_bytes(value: Json) -> Json:
    return {"B": base64.b64decode(value["B"])} if isinstance(value.get("B"), str) else value


def _keys_named(body: Json) -> Iterator[Json]:
    """Yields each key or item that the request reads, writes or deletes."""
    yield from (body[name] for name in ("Key", "Item", "ExclusiveStartKey") if name in body)
    for of_table in body.get("RequestItems", {}).values():
        if isinstance(of_table, dict):
            yield from of_table["Keys"]
        else:
            yield from (key for write in of_table for change in write.values() for key in change.values())


def _check_limits(operation: str, body: Json) -> None:
    """Rejects requests that DynamoDB rejects but moto accepts."""
    expressions = " ".join(value for name, value in body.items() if name.endswith("Expression"))
    if unused := body.get("ExpressionAttributeValues", {}).keys() - set(re.findall(r":\w+", expressions)):
        raise JsonRESTError(
            "ValidationException", f"Values unused in expressions: {', '.join(sorted(unused))}"
        )
    for key in _keys_named(body):
        for name, most in _MOST_KEY_BYTES.items():
            if "S" in key.get(name, ()) and not 0 < len(key[name]["S"].encode()) <= most:
                raise JsonRESTError("ValidationException", f"The key {name} must have 1 to {most} bytes")
    if operation == "BatchWriteItem":
        keys = [
            (table, str(item.get("pk")), str(item.get("sk")))
            for table, writes in body["RequestItems"].items()
            for write in writes
            for change in write.values()
            for item in change.values()
        ]
        if len(keys) > 25 or len(set(keys)) < len(keys):
            raise JsonRESTError("ValidationException", "A batch takes up to 25 items, each with its own key")


def _image(item: Item) -> Json:
    return json.loads(dynamo_json_dump(item.attrs))  # type: ignore[no-any-return]


class DynamoDb:
    def __init__(self, settings: Settings, now: Callable[[], float]) -> None:
        for model in (Item, OrderedTable):
            model.instances_tracked = deque(maxlen=0)  # type: ignore[union-attr]  # or moto keeps them all
        self._now = now
        self._backend = DynamoDBBackend(settings.region, settings.account)
        self._tables = {table: OrderedTable(table, settings) for table in TABLES}  # type: ignore[abstract]
        self._backend.tables.update({table.name: table for table in self._tables.values()})
        self._sequence = 10**20
        self.readers: dict[Table, list[Callable[[Json], None]]] = {table: [] for table in TABLES}

    def answer(self, operation: str, request: bytes) -> tuple[int, str]:
        body = json.loads(request, object_hook=_with_bytes if b'"B"' in request else None)
        try:
            reply = self._run(operation, body)
        except JsonRESTError as error:
            return error.code or 400, str(error.description)
        finally:
            for table in self._tables.values():
                self._note_changes(table, operation)
        index = body.get("IndexName")
        if (
            index
            and "ProjectionExpression" not in body
            and body.get("Select") in (None, "ALL_PROJECTED_ATTRIBUTES")
        ):
            reply["Items"] = [{name: item[name] for name in ("pk", "sk", index)} for item in reply["Items"]]
        return 200, dynamo_json_dump(reply)

    def _run(self, operation: str, body: Json) -> Json:
        _check_limits(operation, body)
        if operation == "BatchExecuteStatement":
            return execute_batch(self._backend, body, self._run)
        if operation == "TransactWriteItems":
            transact(self._backend, body, self._run)
            return {}
        return getattr(_DynamoDbHandler(self._backend, body), xform_name(operation))().result or {}

    def first_sort_key(self, table: Table, pk: str) -> str | None:
        return next(iter(self._tables[table].sort_keys.get(pk, ())), None)

    def items(self, table: Table) -> list[Json]:
        return [
            json.loads(dynamo_json_dump(item.attrs), object_hook=_with_bytes)
            for item in self._tables[table].walk()
        ]

    def _note_changes(self, table: OrderedTable, operation: str) -> None:
        # moto reports an update that creates its item twice.
        for old, new in table.changes[-1:] if operation == "UpdateItem" else table.changes:
            table.reorder(old, new)
            if self.readers[table.declared]:
                self._stream(table, _image(old) if old else None, _image(new) if new else None)
        table.changes.clear()

    def _stream(self, table: OrderedTable, old: Json | None, new: Json | None) -> None:
        if old == new:
            return
        self._sequence += 1
        view = table.declared.stream
        change = {
            "ApproximateCreationDateTime": int(self._now()),
            "Keys": {name: (new or old or {})[name] for name in table.table_key_attrs},
            **({"NewImage": new} if new else {}),
            **({"OldImage": old} if old and view == "NEW_AND_OLD_IMAGES" else {}),
            "SequenceNumber": str(self._sequence),
            "StreamViewType": view,
        }
        record = {
            "eventID": f"{self._sequence:032x}",
            "eventName": "MODIFY" if old and new else "INSERT" if new else "REMOVE",
            "eventVersion": "1.1",
            "eventSource": "aws:dynamodb",
            "awsRegion": table.region_name,
            "dynamodb": change,
            "eventSourceARN": f"{table.table_arn}/stream/local",
        }
        for reader in self.readers[table.declared]:
            reader(record)
