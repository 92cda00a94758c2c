"""The file of rejected rows: in the source's own form, so that it can be mended and imported."""

from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TextIO

from bellpull.cli.importing.rows import Row
from bellpull.cli.importing.source import Source
from bellpull.domain.errors import Refused


class Rejects(ExitStack):
    """Without a `path` it makes a file beside the source, once there is a row for it."""

    def __init__(self, source: Source, path: Path | None) -> None:
        super().__init__()
        self._source = source
        self.path = path
        self._file: TextIO | None = None
        if path:
            if path.exists() and path.samefile(source.file.path):
                raise source.file.refused("same_file", "--rejects names the file that is being imported.")
            self._write("")

    def add(self, row: Row, reason: str) -> None:
        self._write(self._source.rejected(row, reason))

    def _write(self, text: str) -> None:
        self.path = self.path or self._unused_path()
        try:
            if self._file is None:
                self.path.touch(0o600)  # it holds people's addresses
                self._file = self.enter_context(
                    self.path.open("w", buffering=1, encoding="utf-8", errors="backslashreplace", newline="")
                )
                self._file.write(self._source.rejects_header())
            self._file.write(text)
        except OSError as error:
            detail = f"Cannot write {self.path}: {error.strerror}. Name another place with --rejects."
            raise Refused("cannot_write", detail) from None

    def _unused_path(self) -> Path:
        """An earlier run's file may hold someone's corrections."""
        source, suffix = self._source.file.path, self._source.rejects_suffix
        names = (f"{source.stem}.rejected{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
        return next(path for path in map(source.with_name, names) if not path.exists())
