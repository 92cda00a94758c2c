"""Reads how long things are stored, which the API does not show."""

CODE = "493817"
SECRET = 'secret = ["text"]'


def is_stored(bell, sent):
    """Returns whether the notification still holds its secret value, `text`."""
    return "text" in bell.wiring.store.notifications.get(sent).data


def expiries(bell, table, prefix=""):
    return [int(item["ttl"]["N"]) for item in bell.scan(table) if item["pk"]["S"].startswith(prefix)]
