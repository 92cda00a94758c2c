"""The rendered text in the delivery log.

Text is compressed with its template's fixed text as the zlib dictionary, which is stored once. Little more
than the filled-in values remains, so it usually fits in the delivery's row. Larger text gets its own item.
"""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from bellpull.domain.deliveries.content import Content
from bellpull.domain.deliveries.delivery import Delivery
from bellpull.domain.ids import fingerprint
from bellpull.domain.timing.clock import Clock
from bellpull.domain.timing.spans import DAY, HOUR, KEPT_FOR, YEAR
from bellpull.store import keys
from bellpull.store.dynamodb.table import BatchGet, DynamoTable, Item, fetch_together, key_of, new_item

_MOST_IN_ROW = 400
_RAW = -15  # deflate without its header and checksum


@dataclass(frozen=True, slots=True)
class PackedText:
    dictionary: str  # the name of the one that `data` was compressed with
    data: bytes


def as_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _bytes(item: Item) -> bytes:
    return bytes(item["text"]["B"])


class LoggedTexts:
    def __init__(self, state: DynamoTable, clock: Clock) -> None:
        self._state = state
        self._clock = clock
        self._dictionary_name = lru_cache(256)(self._store_dictionary)

    def _store_dictionary(self, dictionary: bytes, until: float) -> str:
        name = fingerprint(dictionary, length=16)
        self._state.put(new_item(keys.text_dictionary(name), until, text={"B": zlib.compress(dictionary)}))
        return name

    def pack(self, content: Content, dictionary: bytes, *, holds_data: bool = False) -> PackedText:
        """A dictionary that `holds_data` of a caller expires with the last row that is written with it."""
        now = self._clock.now()
        # The time is rounded, so that the dictionary is stored again only when the rounded time changes.
        # Fixed text is kept for longer than a row can wait and then be kept.
        until = (now // HOUR + 3) * HOUR + KEPT_FOR if holds_data else now // DAY * DAY + 2 * YEAR
        packer = zlib.compressobj(6, zlib.DEFLATED, _RAW, 5, zdict=dictionary)
        return PackedText(
            self._dictionary_name(dictionary, until), packer.compress(as_json(content)) + packer.flush()
        )

    def keep_large(
        self, texts: Iterable[tuple[Delivery, PackedText]], held_until: Mapping[str, float] | None = None
    ) -> None:
        """Stores the texts that do not fit in their rows. Call it before the rows are written.

        A row is kept for 90 days after its hold ends. `held_until` gives the new holds, by delivery id.
        """

        def until(delivery: Delivery) -> float:
            due = (held_until or {}).get(delivery.id, delivery.due or 0)
            return max(self._clock.now() + HOUR, due) + KEPT_FOR  # the row is written a little later

        self._state.write(
            new_item(keys.large_text(delivery.id, text.dictionary), until(delivery), text={"B": text.data})
            for delivery, text in texts
            if len(text.data) > _MOST_IN_ROW
        )

    @staticmethod
    def attach(delivery: Delivery, text: PackedText) -> None:
        delivery.dictionary_id = text.dictionary
        delivery.text = text.data if len(text.data) <= _MOST_IN_ROW else None

    def read(self, deliveries: Sequence[Delivery], *also: BatchGet[Any, Any]) -> dict[str, Content]:
        """Returns the deliveries' texts, by delivery id. The reads in `also` are made in the same call."""
        written = [(each, each.dictionary_id) for each in deliveries if each.dictionary_id]
        stored = BatchGet(self._state, {keys.text_dictionary(name): name for _, name in written}, _bytes)
        large = BatchGet(
            self._state,
            {keys.large_text(each.id, name): each.id for each, name in written if not each.text},
            _bytes,
        )
        fetch_together(stored, large, *also)
        dictionaries = {name: zlib.decompress(packed) for name, packed in stored.found.items()}
        return {
            each.id: json.loads(zlib.decompressobj(_RAW, zdict=dictionaries[name]).decompress(data))
            for each, name in written
            if name in dictionaries and (data := each.text or large.found.get(each.id))
        }

    def erase(self, user_id: str, until: int) -> None:
        for items in self._state.pages(keys.large_texts_until(user_id, until)):
            self._state.write(deletes=map(key_of, items))
