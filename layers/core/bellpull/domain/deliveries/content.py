"""A message's content, once it is rendered."""

from collections.abc import Callable
from typing import Any

Content = dict[str, Any]
"""Rendered text. Push, inbox and webhook: title, body, url (optional). Email: subject, html, text.
SMS: body, segments, encoding. Slack: body."""

UNREAD_BADGE = "unread"
"""A push's `badge` until the sender replaces it with the person's unread count."""


def with_texts_changed(content: Content, change: Callable[[str], str]) -> Content:
    """Applies `change` to every text of a message, also to those inside its lists and tables."""

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: changed(each) for name, each in value.items()}
        if isinstance(value, list):
            return [changed(each) for each in value]
        return change(value) if isinstance(value, str) else value

    return {name: changed(value) for name, value in content.items()}
