"""A project's templates folder, compared with the live release for `templates pull` and `publish`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from bellpull.domain.errors import Refused
from bellpull.domain.ids import fingerprint
from bellpull.domain.releases.merge import changed_paths, with_changes
from bellpull.rendering.files import is_template_file, read_files
from bellpull.rendering.sources import TemplateFault, TemplateFolder

if TYPE_CHECKING:
    from bellpull_client.schemas import Release

_RECORD = ".synced.json"  # has a _LastSync for each service's URL


@dataclass(frozen=True)
class _LastSync:
    """How things stood after the last pull or publish."""

    base: dict[str, str | None]  # the hash of each file when it last matched the live one
    deployed: dict[str, str | None]  # the hash of each deployed file
    last_saved: int  # the latest modification time in the folder, in nanoseconds


def _hash(text: str | None) -> str | None:
    return None if text is None else fingerprint(json.dumps(text), length=32)


class WorkingCopy:
    """Tells who changed each file: this folder, someone who published, or both."""

    def __init__(self, folder: Path, url: str, live: Release) -> None:
        self._folder, self._url, self._live = folder, url, live["files"]
        self._conflicts = live["conflicts"]
        self._local = read_files(folder)
        self._records = self._read_records()
        deployed = with_changes(self._live, live["deployed"])
        self._deployed = {path: _hash(text) for path, text in deployed.items()}
        self._base = self._starting_point(self._records.get(url))
        differing = changed_paths(self._local, self._live)
        self._edited_here = {
            path for path in differing if _hash(self._local.get(path)) != self._base.get(path)
        }
        self._edited_there = {
            path for path in differing if _hash(self._live.get(path)) != self._base.get(path)
        }

    def _starting_point(self, last: _LastSync | None) -> dict[str, str | None]:
        """Returns the hash of the text that each local file is taken to have started from."""
        if last is None:
            return self._deployed
        # A file that was both saved here and deployed since the last sync starts from the deployed text.
        # Only its time tells a file that went back to the earlier text from one that was never touched.
        base = dict(last.base)
        for path in {*last.deployed, *self._deployed}.difference(self._conflicts):
            is_edited = _hash(self._local.get(path)) != base.get(path)
            is_saved = is_edited or (path in self._local and self._saved_at(path) > last.last_saved)
            if is_saved and self._deployed.get(path) != last.deployed.get(path):
                base[path] = self._deployed.get(path)
        return base

    def _saved_at(self, path: str) -> int:
        return (self._folder / path).stat().st_mtime_ns

    def to_publish(self, named: list[str], *, force: bool) -> dict[str, str | None]:
        """Returns the named files, or else all that were edited here."""
        paths = set(named) or self._edited_here
        if unknown := paths - self._local.keys() - self._live.keys():
            raise Refused("unknown_file", f"There is no {', '.join(sorted(unknown))} in {self._folder}.")
        if not force:
            _refuse_clashes(paths & self._edited_there, "replace the published text with yours")
        folder = TemplateFolder(self._local)
        try:
            return {path: folder.text(path) if path in self._local else None for path in sorted(paths)}
        except TemplateFault as fault:  # it is not UTF-8, so JSON cannot carry it
            raise Refused("invalid_templates", f"{fault}.") from None

    def to_pull(self, *, force: bool) -> dict[str, str | None]:
        """Returns the live files to write here. Only `force` replaces a local edit."""
        # In a conflict, the local text may be the deployed change that never went live.
        ours = self._edited_here | self._edited_there.intersection(self._conflicts)
        theirs = self._edited_there
        if force or self._url not in self._records:
            absent = self._live.keys() - self._local.keys()
            ours, theirs = ours - absent, theirs | absent
        if force:
            theirs = theirs | (ours & self._live.keys())
        else:
            _refuse_clashes(ours & theirs, "replace yours with the published text")
        return {path: self._live.get(path) for path in sorted(theirs)}

    def write(self, changes: Mapping[str, str | None]) -> None:
        """Checks every path before it writes any file."""
        files = {self._inside(path): text for path, text in changes.items()}
        for file, text in files.items():
            if text is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())
        self._local = with_changes(self._local, changes)

    def remember(self, published: Mapping[str, str | None]) -> None:
        """Records which files now match the live release, as the base of the next comparison."""
        live = with_changes(self._live, published)
        same = (path for path in {*live, *self._base} if live.get(path) == self._local.get(path))
        base = self._base | {path: _hash(live.get(path)) for path in same}
        self._records[self._url] = _LastSync(
            {path: each for path, each in sorted(base.items()) if each},
            self._deployed,
            max(map(self._saved_at, self._local), default=0),
        )
        self._folder.mkdir(exist_ok=True)
        (self._folder / _RECORD).write_text(json.dumps(self._records, indent=1, default=asdict))

    def _inside(self, path: str) -> Path:
        file = self._folder / path
        is_plain = is_template_file(path) and PureWindowsPath(path).parts == tuple(path.split("/"))
        if not is_plain or not file.resolve().is_relative_to(self._folder.resolve()):
            raise Refused(
                "unsafe_path", f"{path!r} would be written outside {self._folder}. Nothing was pulled."
            )
        return file

    def _read_records(self) -> dict[str, _LastSync]:
        file = self._folder / _RECORD
        try:
            return {
                url: _LastSync(dict(each["base"]), dict(each["deployed"]), int(each["last_saved"]))
                for url, each in json.loads(file.read_bytes()).items()
            }
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError, KeyError, AttributeError):
            raise Refused("project_invalid", f"{file} is damaged. Delete it, and try again.") from None


def _refuse_clashes(paths: set[str], forced: str) -> None:
    if paths:
        detail = f"Changed both here and in the live release: {', '.join(sorted(paths))}. Nothing was done."
        raise Refused("edit_conflict", f"{detail} Add --force to {forced}.")
