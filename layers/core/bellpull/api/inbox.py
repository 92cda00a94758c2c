"""A user's inbox."""

from typing import Any

from bellpull.api.exchange import Request
from bellpull.api.routing import Routes
from bellpull.schemas.queries import InboxQuery

routes = Routes()


@routes("GET /v1/users/{user_id}/inbox/unread", "read", "users", own=True, reply="Badge")
def get_badge(request: Request, user_id: str) -> dict[str, Any]:
    """The unread badge"""
    from bellpull.pipeline import inbox

    return inbox.badge(request.services, user_id)


@routes("GET /v1/users/{user_id}/inbox", "read", "users", own=True, query=InboxQuery, reply="InboxPage")
def list_inbox(request: Request, user_id: str, query: InboxQuery) -> dict[str, Any]:
    """The inbox, newest first"""
    from bellpull.pipeline import inbox

    return inbox.items(request.services, user_id, query.limit, query.cursor, query.unread)


@routes("POST /v1/users/{user_id}/inbox/{item_id}/read", "users", own=True, reply="InboxItem")
def read_item(request: Request, user_id: str, item_id: str) -> dict[str, Any]:
    """Mark one item read"""
    from bellpull.pipeline import inbox

    return inbox.read(request.services, user_id, item_id)


@routes("POST /v1/users/{user_id}/inbox/read-all", "users", own=True, reply="Badge")
def read_all(request: Request, user_id: str) -> dict[str, Any]:
    """Mark every item read"""
    from bellpull.pipeline import inbox

    return inbox.read_all(request.services, user_id)
