"""A project's status webhook, and what was posted to it."""

import json

WEBHOOK = "[[webhooks]]\nurl = 'https://hooks.example.com/status'\nstatuses = ['sent', 'delivered', 'failed']"


def posted(bell, notification_id):
    events = (json.loads(post["body"])["data"] for post in bell.get("/_dev/webhooks").json["items"])
    return sorted(each["status"] for each in events if each["notification_id"] == notification_id)
