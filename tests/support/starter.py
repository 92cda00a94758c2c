"""What many tests need of the starter project."""

from bellpull.paths import CONFIG_FILE, STARTER

CONFIG = (STARTER / CONFIG_FILE).read_text("utf-8")
ORDER = {"category": "order_shipped", "data": {"order_id": 8812, "carrier": "UPS"}}
