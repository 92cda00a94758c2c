"""The names of stacks, topics, routes, configuration sets and secrets."""

FORMAT = 1
"""The version that every stored item and queue message carries."""


def prefix(stage: str) -> str:
    """Every resource is named <prefix>-<name>, and the stack of the service is named <prefix>."""
    return f"bellpull-{stage}" if stage else "bellpull"


DATA_STACK = "data"


CALLBACK_TOPIC = "receipts"
"""SNS posts this topic's receipts to the webhook. If that keeps failing, they go to the receipts queue."""
QUEUE_TOPIC = "receipts-bulk"
"""SNS puts this topic's receipts straight on the receipts queue, in its JSON envelope."""
CALLBACK_PATH = "/v1/webhooks/sns"
IAM_ROUTE = "ANY /iam/{proxy+}"
"""A second route to the API, behind API Gateway's check of AWS signatures."""
IAM_SEND_PREFIX = "/iam-send"
IAM_SEND_ROUTE = f"ANY {IAM_SEND_PREFIX}/{{proxy+}}"
"""The same, but its callers have only the `send` scope."""
LIVE_FUNCTION = "live"
LIVE_STAGE = "live"
"""The WebSocket API's stage, which is the path of its address."""
ALARM_TOPIC = "alarms"

QUEUED_SET = "queued"
"""The SES configuration set of ordinary mail. Send and Delivery, which every mail causes, go to QUEUE_TOPIC,
where they are read in batches. Bounces, complaints and opens go to CALLBACK_TOPIC."""
DIRECT_SET = "direct"
"""As QUEUED_SET, but Delivery goes to CALLBACK_TOPIC. One mail every few minutes uses it, so that an alarm
notices if that topic stops delivering. It is also the SMS configuration set."""
SECURITY_SET = "security"
"""As DIRECT_SET, for security mail. SES sends it even to an address that has complained."""
BROADCAST_SET = "broadcast"
"""The SES configuration set of broadcasts: every event goes to QUEUE_TOPIC."""

SIGNING_SECRET = "signing"
"""Keys for links and user tokens, one a line. The last signs, and all verify."""
WEBHOOK_SECRET = "webhooks"
CONSOLE_SECRET = "console"
"""The client secret for the team's own OpenID Connect provider."""

CONSOLE_PATH = "/console"
CONSOLE_CALLBACK_PATH = f"{CONSOLE_PATH}/callback"
