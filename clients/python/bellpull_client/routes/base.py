"""What the methods of every subject share."""

from typing import Any, cast

from bellpull_client import schemas
from bellpull_client.errors import ApiError
from bellpull_client.transport import Transport, path

UserId = str | int
TenantId = str | int


class Routes:
    _http: Transport

    def _find(self, target: str, code_if_absent: str) -> Any:
        try:
            return self._http.call("GET", target)
        except ApiError as error:
            if error.code != code_if_absent:
                raise
            return None

    def _export(self, target: str) -> schemas.Export:
        pages = self._http.pages(target)
        whole = next(pages)
        for part in ("files", "tenants", "mutes"):  # release 0.1.0 has none of these
            whole.setdefault(part, [])
        for page in pages:
            for part in ("topics", "notifications", "deliveries", "inbox", "tenants", "mutes"):
                whole[part] += page.get(part, ())
            whole["files"] += [each for each in page.get("files", ()) if each not in whole["files"]]
        whole["topics"] = list(dict.fromkeys(whole["topics"]))  # release 0.1.0 repeats them on each page
        # A notification appears twice if its deliveries span two pages.
        by_id = {each["notification_id"]: each for each in whole["notifications"]}
        whole["notifications"] = list(by_id.values())
        del whole["next"]
        return cast(schemas.Export, whole)


def user_path(user_id: UserId, *rest: str) -> str:
    return path("v1", "users", user_id, *rest)
