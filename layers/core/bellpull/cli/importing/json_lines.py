"""JSON Lines: one user's object on each line."""

import json
from collections.abc import Iterator

from bellpull.cli.importing.columns import REASON, meanings
from bellpull.cli.importing.rows import Row, parse_json, user_from
from bellpull.cli.importing.text import TextFile

_MOST_KEYS_LISTED = 100


class JsonLines:
    """Making one reads the whole file, so that a wrong encoding shows before anything is imported."""

    rejects_suffix = ".jsonl"
    first_line = 1

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.columns: dict[str, str | None] = {}  # filled as the rows are read
        _, first = next(self._records(), (0, ""))
        if first.startswith("[") or first == "{":
            cure = "Put one user's object on each line; for a list, `jq -c '.[]'` does that."
            raise file.refused("not_json_lines", f"this is one JSON document, not JSON Lines. {cure}")
        self.count = sum(1 for _ in self._records())

    def _records(self) -> Iterator[tuple[int, str]]:
        return ((number, line.strip()) for number, line in enumerate(self.file.lines(), 1) if line.strip())

    def rows(self) -> Iterator[Row]:
        for line, text in self._records():
            written = {"unreadable": text}
            try:
                if not isinstance(value := parse_json(text), dict):
                    raise ValueError('must be a JSON object, such as {"user_id": 4821}.')
                written = {key: each for key, each in value.items() if key != REASON}
                fields = meanings(written)
                if len(self.columns) < _MOST_KEYS_LISTED:
                    self.columns.update(zip(written, fields, strict=True))
                yield Row(line, written, user_from(zip(fields, written.values(), strict=True)))
            except ValueError as error:
                yield Row(line, written, fault=str(error))

    def rejects_header(self) -> str:
        return ""

    def rejected(self, row: Row, reason: str) -> str:
        return json.dumps({REASON: reason} | row.written, ensure_ascii=False) + "\n"
