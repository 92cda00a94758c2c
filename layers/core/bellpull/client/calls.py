"""One method for each route of the API."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Self, Unpack, cast

from bellpull.client import shapes
from bellpull.client.errors import ApiError, BellpullError
from bellpull.client.shapes import UserId
from bellpull.client.transport import Transport, path
from bellpull.domain.terms import Channel, Platform
from bellpull.schemas import replies

LOCAL_URL = "http://127.0.0.1:8025"
_LOCAL_KEY = "bellpull-dev"


class Client:
    """Keeps its connections open, and may be shared between threads.

    `url` and `key` default to BELLPULL_URL and BELLPULL_API_KEY, and then to the local service.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 35,  # API Gateway gives up after 30 seconds, and says so
        retries: int = 4,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        url = os.environ.get("BELLPULL_URL", LOCAL_URL) if url is None else url
        key = os.environ.get("BELLPULL_API_KEY", _LOCAL_KEY) if key is None else key
        self._http = Transport(url, key, timeout, retries, sleep)
        self.url = self._http.url

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def health(self) -> None:
        """Raises unless the API answers."""
        self._http.call("GET", "/health")

    # Notifications

    def send(self, **notification: Unpack[shapes.Notification]) -> replies.Accepted:
        """Without an `idempotency_key` it makes one, so that its own retries never send twice."""
        body = _keyed(notification)
        with _naming_keys([body]):
            return cast(replies.Accepted, self._http.call("POST", "/v1/notifications", body))

    def send_batch(self, notifications: Iterable[shapes.Notification]) -> list[shapes.Result]:
        """Up to 100, with a result for each, in order. One that is refused stops no other."""
        bodies = [_keyed(each) for each in notifications]
        with _naming_keys(bodies):
            results = self._http.batch("/v1/notifications/batch", "notifications", bodies)
        for result, body in zip(results, bodies, strict=True):
            result["idempotency_key"] = body["idempotency_key"]
        return results

    def preview(self, **notification: Unpack[shapes.Notification]) -> replies.Preview:
        """The decisions and the text. Nothing is stored or sent."""
        return cast(replies.Preview, self._http.call("POST", "/v1/notifications/preview", notification))

    def status(self, notification_id: str) -> replies.NotificationReport:
        return cast(replies.NotificationReport, self._http.call("GET", _notification(notification_id)))

    def cancel(self, notification_id: str, *, retract: bool = False) -> replies.NotificationReport:
        """Stops all that has not reached a provider. `retract` also hides it in inboxes."""
        target = _notification(notification_id, "cancel")
        return cast(replies.NotificationReport, self._http.call("POST", target, {"retract": retract}))

    def rollout(self, notification_id: str, percent: float) -> replies.NotificationReport:
        target = _notification(notification_id, "rollout")
        return cast(replies.NotificationReport, self._http.call("POST", target, {"percent": percent}))

    def opened(self, notification_id: str, user_id: UserId, channel: Channel) -> None:
        body = {"user_id": user_id, "channel": channel}
        self._http.call("POST", _notification(notification_id, "opened"), body)

    def broadcasts(self, *, limit: int | None = None) -> Iterator[replies.NotificationReport]:
        return self._http.items("/v1/broadcasts", limit, page=20)  # each is counted afresh

    # Categories

    def categories(self) -> list[replies.Category]:
        return list(self._http.call("GET", "/v1/categories")["items"])

    def pause(self, category: str) -> replies.Category:
        return cast(replies.Category, self._http.call("POST", path("v1", "categories", category, "pause")))

    def resume(self, category: str, *, discard: bool = False) -> replies.Category:
        # A repeat could undo a pause that someone made in between.
        target = path("v1", "categories", category, "resume")
        return cast(replies.Category, self._http.call("POST", target, {"discard": discard}, repeatable=False))

    # Users

    def user(self, user_id: UserId) -> replies.User | None:
        return cast(replies.User | None, self._find(_user(user_id), "unknown_user"))

    def find_users(self, *, email: str | None = None, phone: str | None = None) -> Iterator[replies.User]:
        return self._http.items("/v1/users", email=email, phone=phone)

    def put_user(self, user_id: UserId, **profile: Unpack[shapes.Profile]) -> replies.User:
        """Replaces the profile. Preferences and devices stay."""
        return cast(replies.User, self._http.call("PUT", _user(user_id), profile))

    def update_user(self, user_id: UserId, **profile: Unpack[shapes.Profile]) -> replies.User:
        """Changes the fields that are given. None clears one."""
        return cast(replies.User, self._http.call("PATCH", _user(user_id), profile))

    def update_users(
        self, users: Iterable[shapes.UserEntry], *, keep_opt_outs: bool = True, dry_run: bool = False
    ) -> list[shapes.Result]:
        """Creates or merges up to 1,000, with a result for each, in order."""
        options = {"keep_opt_outs": keep_opt_outs, "dry_run": dry_run}
        return self._http.batch("/v1/users/batch", "users", list(users), options)

    def erase_user(self, user_id: UserId) -> None:
        self._http.call("DELETE", _user(user_id))

    def export_user(self, user_id: UserId) -> replies.Export:
        """All that is stored on the person, its pages joined."""
        pages = self._http.pages(_user(user_id, "export"))
        whole = next(pages)
        for page in pages:
            for part in ("notifications", "deliveries", "inbox"):
                whole[part] += page[part]
        # One whose deliveries span two pages is on both.
        by_id = {each["notification_id"]: each for each in whole["notifications"]}
        whole["notifications"] = list(by_id.values())
        del whole["next"]
        return cast(replies.Export, whole)

    def user_token(self, user_id: UserId, *, expires_in: str | int = "1h") -> replies.UserToken:
        """For that user's own inbox, devices, preferences and opens."""
        body = {"expires_in": expires_in}
        return cast(replies.UserToken, self._http.call("POST", _user(user_id, "token"), body))

    def deliveries(
        self,
        user_id: UserId,
        *,
        category: str | None = None,
        channel: Channel | None = None,
        since: datetime | str | None = None,
        limit: int | None = None,
    ) -> Iterator[replies.Delivery]:
        """What this person got, and why not. The newest come first."""
        start = since.isoformat() if isinstance(since, datetime) else since
        return self._http.items(
            _user(user_id, "deliveries"), limit, category=category, channel=channel, since=start
        )

    def preferences(self, user_id: UserId) -> replies.Preferences:
        return cast(replies.Preferences, self._http.call("GET", _user(user_id, "preferences")))

    def put_preferences(self, user_id: UserId, **wishes: Unpack[shapes.Preferences]) -> replies.Preferences:
        return cast(replies.Preferences, self._http.call("PUT", _user(user_id, "preferences"), wishes))

    def update_preferences(
        self, user_id: UserId, **wishes: Unpack[shapes.Preferences]
    ) -> replies.Preferences:
        return cast(replies.Preferences, self._http.call("PATCH", _user(user_id, "preferences"), wishes))

    def devices(self, user_id: UserId) -> list[replies.Device]:
        return list(self._http.call("GET", _user(user_id, "devices"))["items"])

    def add_device(self, user_id: UserId, platform: Platform, push_token: str) -> replies.Device:
        body = {"platform": platform, "push_token": push_token}
        return cast(replies.Device, self._http.call("POST", _user(user_id, "devices"), body))

    def remove_device(self, user_id: UserId, device_id: str) -> None:
        self._http.call("DELETE", _user(user_id, "devices", device_id))

    # The inbox

    def inbox(
        self, user_id: UserId, *, unread: bool = False, limit: int | None = None
    ) -> Iterator[replies.InboxItem]:
        return self._http.items(_user(user_id, "inbox"), limit, unread="true" if unread else None)

    def unread(self, user_id: UserId) -> replies.Badge:
        return cast(replies.Badge, self._http.call("GET", _user(user_id, "inbox", "unread")))

    def mark_read(self, user_id: UserId, item_id: str) -> replies.InboxItem:
        return cast(replies.InboxItem, self._http.call("POST", _user(user_id, "inbox", item_id, "read")))

    def mark_all_read(self, user_id: UserId) -> None:
        # A repeat would also mark what has arrived since.
        self._http.call("POST", _user(user_id, "inbox", "read-all"), repeatable=False)

    # Topics

    def subscribe(self, topic: str, user_ids: Iterable[UserId]) -> None:
        """Up to 1,000 a call."""
        if isinstance(user_ids, str):
            raise TypeError("user_ids must be a list of ids, not one id.")
        if listed := list(user_ids):
            self._http.call("POST", _subscribers(topic), {"user_ids": listed})

    def unsubscribe(self, topic: str, user_id: UserId) -> None:
        self._http.call("DELETE", _subscribers(topic) + path(user_id))

    def subscribers(self, topic: str) -> Iterator[str]:
        return (each["user_id"] for each in self._http.items(_subscribers(topic), page=1000))

    # Suppressions

    def suppression(self, address: str) -> replies.Suppression | None:
        return cast(replies.Suppression | None, self._find(_suppression(address), "not_suppressed"))

    def suppress(self, address: str, reason: str | None = None) -> replies.Suppression:
        return cast(replies.Suppression, self._http.call("PUT", _suppression(address), {"reason": reason}))

    def suppress_batch(self, entries: Iterable[str | shapes.SuppressionEntry]) -> list[shapes.Result]:
        """Up to 1,000, with a result for each, in order."""
        bodies = [{"address": each} if isinstance(each, str) else each for each in entries]
        return self._http.batch("/v1/suppressions/batch", "suppressions", bodies)

    def lift_suppression(self, address: str) -> None:
        # A repeat could lift a bounce or a STOP that came in between.
        self._http.call("DELETE", _suppression(address), repeatable=False)

    def _find(self, target: str, code_if_absent: str) -> Any:
        try:
            return self._http.call("GET", target)
        except ApiError as error:
            if error.code != code_if_absent:
                raise
            return None


def _notification(*rest: str) -> str:
    return path("v1", "notifications", *rest)


def _user(user_id: UserId, *rest: str) -> str:
    return path("v1", "users", user_id, *rest)


def _subscribers(topic: str) -> str:
    return path("v1", "topics", topic, "subscribers", slashed=topic)


def _suppression(address: str) -> str:
    return path("v1", "suppressions", address, slashed=address)


def _keyed(notification: Mapping[str, Any]) -> dict[str, Any]:
    key = notification.get("idempotency_key")
    return {**notification, "idempotency_key": os.urandom(16).hex() if key is None else key}


@contextmanager
def _naming_keys(bodies: list[dict[str, Any]]) -> Iterator[None]:
    try:
        yield
    except BellpullError as error:
        error.idempotency_keys = tuple(body["idempotency_key"] for body in bodies)
        raise
