"""Dataclasses stored as JSON in one attribute, `doc`, and changed by compare-and-swap."""

import json
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from bellpull.domain.errors import Busy
from bellpull.store.dynamodb.statements import next_revision, try_each
from bellpull.store.dynamodb.table import (
    BatchGet,
    Conflict,
    DynamoTable,
    Item,
    K,
    key_of,
    new_item,
    revision_of,
)
from bellpull.store.dynamodb.unknown_fields import NewerReleaseData, UnknownField, put_back, take_out
from bellpull.store.keys import Key, KeyRange
from bellpull.topology import FORMAT

T = TypeVar("T")
Editor = Callable[[Callable[[T], object]], T]
"""Applies an edit to one stored value, and returns the result."""

MOST_CONFLICTS = 50
DOCUMENT_ATTRIBUTES = frozenset({"pk", "sk", "v", "rev", "ttl", "doc"})
_COMPRESSED_FROM = 900  # bytes; a larger item would cost a second write unit
_adapter_for: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)  # building one takes milliseconds


@dataclass(frozen=True, slots=True)
class StoredForm(Generic[T]):
    """Converts a value to the form in which it is stored, and back. `pack` must not edit its argument."""

    pack: Callable[[T], T]
    unpack: Callable[[T], T]


class Codec(Generic[T]):
    """Converts a dataclass to a DynamoDB attribute and back.

    Fields at their default are not stored, so changing a default would change what old items mean.
    """

    def __init__(
        self, kind: type[T], leave_out: set[str] | None = None, form: StoredForm[T] | None = None
    ) -> None:
        self.kind = kind
        self._form = form
        self.leave_out = leave_out

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return _adapter_for(self.kind)

    def attribute(self, value: T, unknown: Sequence[UnknownField] = ()) -> dict[str, Any]:
        value = self._form.pack(value) if self._form else value
        written = self._adapter.dump_json(value, by_alias=True, exclude_defaults=True, exclude=self.leave_out)
        if unknown:
            document = json.loads(written)
            put_back(document, unknown)
            written = json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()
        if len(written) > _COMPRESSED_FROM:
            return {"B": zlib.compress(written, 3)}
        return {"S": written.decode()}

    def parse(self, attribute: dict[str, Any]) -> tuple[T, list[UnknownField]]:
        """Returns the value, and the fields that its dataclass does not have."""
        written = attribute.get("S") or zlib.decompress(attribute["B"])
        unknown: list[UnknownField] = []
        try:
            value = self._adapter.validate_json(written, extra="forbid")
        except ValidationError as error:
            document = json.loads(written)
            unknown = take_out(document, error.errors())
            value = self._adapter.validate_json(json.dumps(document))
        return self._form.unpack(value) if self._form else value, unknown

    def read(self, item: Item) -> T:
        return self.parse(_document(item))[0]

    def read_for_update(
        self, item: Item, known_attributes: Collection[str] = DOCUMENT_ATTRIBUTES
    ) -> tuple[T, NewerReleaseData]:
        """Returns the value, and the parts of the item that a write must put back."""
        value, fields = self.parse(_document(item))
        return value, NewerReleaseData(
            fields, {name: item[name] for name in item if name not in known_attributes}
        )


def _document(item: Item) -> dict[str, Any]:
    if int(item["v"]["N"]) > FORMAT:
        raise ValueError(f"A later release stored this item, in format {item['v']['N']}.")
    return item["doc"]


class _Edited(NamedTuple, Generic[T]):
    value: T
    item: Item
    differs: bool  # from what is stored


class Documents(Generic[T]):
    """The items of one dataclass in one table.

    `expires_at` gives a value's TTL. `erasure_mark` gives something that changes when a value is erased.
    Such an edit drops the item's unknown fields, because they may hold personal data.
    """

    def __init__(
        self,
        table: DynamoTable,
        kind: type[T],
        expires_at: Callable[[T], float | None] = lambda _: None,
        erasure_mark: Callable[[T], object] = lambda _: None,
        form: StoredForm[T] | None = None,
    ) -> None:
        self.table = table
        self.codec = Codec(kind, form=form)
        self._expires_at = expires_at
        self._erasure_mark = erasure_mark

    def item(self, key: Key, value: T, unknown: NewerReleaseData | None = None) -> Item:
        document = self.codec.attribute(value, unknown.fields if unknown else ())
        item = new_item(key, self._expires_at(value), doc=document)
        return unknown.attributes | item if unknown else item

    def get(self, key: Key) -> T | None:
        item = self.table.get(key)
        return self.codec.read(item) if item else None

    def batch_get(self, keys: Mapping[Key, K], *, consistent: bool = True) -> BatchGet[K, T]:
        return BatchGet(self.table, keys, self.codec.read, consistent)

    def create(self, key: Key, value: T, **attributes: dict[str, Any]) -> T:
        """Stores `value` unless the key exists, and returns what is then stored. Makes one call."""
        try:
            self.table.swap({**self.item(key, value), **attributes}, 0)
        except Conflict as conflict:
            if conflict.item:
                return self.codec.read(conflict.item)
            raise
        return value

    def create_each(self, values: Mapping[Key, T]) -> dict[Key, T]:
        """Does what `create` does for each key, in bulk."""
        stored = dict(values)
        for key, error in self._swap_each({key: (self.item(key, values[key]), 0) for key in values}).items():
            if not (isinstance(error, Conflict) and error.item):
                raise error
            stored[key] = self.codec.read(error.item)
        return stored

    def change(
        self,
        key: Key,
        edit: Callable[[T], object],
        blank: Callable[[], T],
        *,
        likely_new: bool = False,
        always_write: bool = False,
        just_read: Item | None = None,
    ) -> T:
        """Applies `edit` to the stored value, or to `blank()` if there is none, and stores the result.

        If another writer gets there first, `edit` runs again on the new value. An edit that changes nothing
        is not written, unless `always_write` is set. `likely_new` and `just_read` skip the first read.
        """
        stored, was_read = (None, False) if likely_new else (just_read or self.table.get(key), True)
        return self._change(key, edit, blank, stored, was_read=was_read, always_write=always_write).value

    def editor(self, key: Key, blank: Callable[[], T], *, likely_new: bool = False) -> Editor[T]:
        """Returns a `change` for one key. Each call but the first starts from what the last stored, unread.

        It is only for items that are never deleted, since a new item could have the same revision.
        """
        last: Item | None = None

        def change(edit: Callable[[T], object]) -> T:
            nonlocal last
            must_read = last is None and not likely_new
            edited = self._change(
                key, edit, blank, self.table.get(key) if must_read else last, was_read=must_read
            )
            last = edited.item if edited.differs else None
            return edited.value

        return change

    def delete_where(self, keys: KeyRange, matches: Callable[[T], bool]) -> None:
        """Reads the range a page at a time, and deletes the items whose value `matches`."""
        for items in self.table.pages(keys):
            self.table.write(deletes=(key_of(item) for item in items if matches(self.codec.read(item))))

    def change_each(
        self, keys: Collection[Key], edit: Callable[[Key, T], object], blank: Callable[[], T]
    ) -> None:
        """As `try_changes`, but raises the first error."""
        for result in self.try_changes({key: key for key in keys}, edit, lambda _: blank()).values():
            if isinstance(result, Exception):
                raise result

    def try_changes(
        self,
        keys: Mapping[Key, K],
        edit: Callable[[K, T], object],
        blank: Callable[[K], T],
        before_write: Callable[[list[K]], Collection[K]] = lambda _: (),
    ) -> dict[K, T | Exception]:
        """Does what `change` does for each key, in bulk. Returns each one's stored value, or its error.

        `keys` maps each key to the caller's name for the item. `before_write` gets the names of those that
        are about to be written, and returns any that must be edited again first. A bulk write removes no
        attribute, so an edit must not erase its value or remove its TTL.
        """
        found = BatchGet(self.table, {key: key for key in keys}, lambda item: item).fetch()
        left = {key: found.get(key) for key in keys}
        results: dict[Key, T | Exception] = {}
        for _ in range(MOST_CONFLICTS):
            items = {}
            for key, stored in left.items():
                try:
                    edited = self._edited(key, partial(edit, keys[key]), partial(blank, keys[key]), stored)
                except Exception as error:
                    results[key] = error
                else:
                    results[key] = edited.value
                    if edited.differs:
                        items[key] = edited.item
            try:
                again = before_write([keys[key] for key in items])
                ready = [key for key in items if keys[key] not in again]
                errors = self._swap_each({key: (items[key], revision_of(left[key])) for key in ready})
            except Exception as error:
                again, errors = (), dict.fromkeys(items, error)
            results.update(errors)
            left = {key: left[key] for key in items if keys[key] in again}
            left |= {key: error.item for key, error in errors.items() if isinstance(error, Conflict)}
            if not left:
                break
        return {name: Busy() if key in left else results[key] for key, name in keys.items()}

    def _swap_each(self, swaps: Mapping[Key, tuple[Item, int]]) -> dict[Key, Exception]:
        """Stores each item if the stored one has that revision. Returns the conflicts and other errors."""
        errors: Sequence[Exception | None]
        if len(swaps) == 1:
            errors = [self.table.try_swap(*each) for each in swaps.values()]
        else:
            errors = try_each([next_revision(self.table, key, *each) for key, each in swaps.items()])
        return {key: error for key, error in zip(swaps, errors, strict=True) if error}

    def _edited(
        self, key: Key, edit: Callable[[T], object], blank: Callable[[], T], stored: Item | None
    ) -> _Edited[T]:
        value, unknown = self.codec.read_for_update(stored) if stored else (blank(), None)
        if stored and not (unknown and unknown.fields):
            before = stored["doc"]
        else:
            before = self.item(key, value, unknown)["doc"]
        mark = self._erasure_mark(value)
        edit(value)
        item = self.item(key, value, unknown if self._erasure_mark(value) == mark else None)
        return _Edited(value, item, item["doc"] != before)

    def _change(
        self,
        key: Key,
        edit: Callable[[T], object],
        blank: Callable[[], T],
        stored: Item | None,
        *,
        was_read: bool = True,
        always_write: bool = False,
    ) -> _Edited[T]:
        for _ in range(MOST_CONFLICTS):
            edited = self._edited(key, edit, blank, stored)
            if was_read and not (edited.differs or always_write):
                return edited
            try:
                self.table.swap(edited.item, revision_of(stored))
            except Conflict as conflict:
                stored, was_read = conflict.item, True
            else:
                return edited
        raise Busy
