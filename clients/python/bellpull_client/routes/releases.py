"""Releases of templates. In `files`, each key is a path such as "comment/v1/en.toml", and None removes it."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from bellpull_client import schemas
from bellpull_client.routes.base import Routes
from bellpull_client.spans import EXPIRY, with_spans
from bellpull_client.transport import path

FileChanges = Mapping[str, str | None]


class ReleaseRoutes(Routes):
    def release(self, release_id: str = "current") -> schemas.Release:
        """Return a release with its files. By default, the live one."""
        return cast(schemas.Release, self._http.call("GET", path("v1", "releases", release_id)))

    def releases(self, limit: int | None = None) -> Iterator[schemas.ReleaseHistoryItem]:
        """Iterate over the history, newest first."""
        return self._http.items("/v1/releases", limit)

    def publish(self, base: str, files: FileChanges, *, note: str | None = None) -> schemas.PublishedRelease:
        """Make the changes live. Raises `ApiError` with status 409 if `base` is no longer live."""
        body = {"base": base, "files": dict(files), "note": note}
        return cast(schemas.PublishedRelease, self._http.call("POST", "/v1/releases", body, repeatable=False))

    def activate_release(
        self, release_id: str, *, base: str | None = None, note: str | None = None
    ) -> schemas.ReleaseSummary:
        """Roll back to a release. With `base`, only if that one is still live."""
        # A retry could undo what someone published after the first try.
        target, body = path("v1", "releases", release_id, "activate"), {"base": base, "note": note}
        return cast(schemas.ReleaseSummary, self._http.call("POST", target, body, repeatable=False))

    def release_changes(self, release_id: str, *, against: str | None = None) -> list[schemas.FileChange]:
        """Return how a release differs from `against`, or else from the one that was live before it."""
        target = path("v1", "releases", release_id, "changes")
        return list(self._http.call("GET", target, query={"against": against})["items"])

    def release_conflicts(self) -> list[schemas.ReleaseConflict]:
        return list(self._http.call("GET", "/v1/releases/current/conflicts")["items"])

    def check_draft(self, base: str, files: FileChanges) -> schemas.DraftCheck:
        body = {"base": base, "files": dict(files)}
        return cast(schemas.DraftCheck, self._http.call("POST", "/v1/releases/draft/check", body))

    def preview_draft(
        self,
        base: str,
        files: FileChanges,
        template: str,
        *,
        data: Mapping[str, Any] | None = None,
        count: int = 1,
    ) -> schemas.DraftPreview:
        body = {"base": base, "files": dict(files), "template": template, "data": data, "count": count}
        return cast(schemas.DraftPreview, self._http.call("POST", "/v1/releases/draft/preview", body))

    def send_draft(self, base: str, files: FileChanges, notification: schemas.NotificationRequest) -> str:
        """Send one test from changes that are not published, and return its notification's id."""
        body = {"base": base, "files": dict(files), "notification": with_spans(notification, EXPIRY)}
        reply = self._http.call("POST", "/v1/releases/draft/send", body, repeatable=False)
        return str(reply["notification_id"])
