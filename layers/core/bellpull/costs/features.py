"""The costs of files, live connections and status webhooks.

The benchmark does not record these. Their calls are counted from the code, and their durations are assumed.
"""

from collections.abc import Iterator

from bellpull.costs import prices
from bellpull.costs.limits import DeploymentModel
from bellpull.costs.load import Load
from bellpull.costs.prices import a_month, total_price
from bellpull.costs.usage import Usage, measured
from bellpull.domain.people.connections import LONGEST_CONNECTION
from bellpull.domain.timing.spans import DAY, KEPT_FOR, MINUTE

_PING_EVERY = 5 * MINUTE  # as in the bell's socket.js
_READS_AFTER_A_HINT = 2  # the count and the list, each priced as a badge
_USUAL_STATUSES = ("queued", "sent", "delivered")
_BASE64 = 4 / 3

# The request for an upload address, and the job that deletes the file.
_FILE = Usage(
    write_units={"state": 5, "timers": 4},
    read_units={"state": 6},
    requests={"http_api": 1, "sqs": 6},
    invocations=3,
    gb_seconds=0.15,
)
# The request for a ticket, and the function's work when the socket opens and closes.
_CONNECTION = Usage(
    write_units={"people": 2, "state": 2},
    read_units={"people": 3, "state": 1},
    requests={"http_api": 1},
    invocations=3,
    gb_seconds=0.06,
)
_SOCKET_POST = Usage(read_units={"people": 1, "state": 1}, invocations=1, gb_seconds=0.025)
# In batches of ten, whose posts run in parallel and take 0.3 seconds.
_STATUS_POST = Usage(requests={"sqs": 0.3}, invocations=0.1, gb_seconds=0.015)


def feature_costs(deployment: DeploymentModel, load: Load, messages: float) -> dict[str, float]:
    """Returns dollars a month for each feature that the load uses. `messages` is a month's total."""
    statuses = (status for each in deployment.project.webhooks for status in each.statuses)
    posts = messages * sum(status in _USUAL_STATUSES for status in statuses)
    costs = {
        "attachments": sum(_attachments(load)),
        "live connections": sum(_live_connections(load)),
        "status webhooks": posts * total_price(_STATUS_POST),
    }
    return {name: dollars for name, dollars in costs.items() if dollars}


def attachment_fees(deployment: DeploymentModel, load: Load) -> dict[str, float]:
    """Returns what it costs a month to send the files' bytes, through the first provider that takes files."""
    sent_gb = a_month(load.files_a_day) * load.file_bytes * _BASE64 / prices.GB
    for channel, provider in deployment.providers.items():
        if sent_gb and deployment.shape.needs[channel].reads_files:
            return {f"files through {provider.type}": sent_gb * deployment.costs(channel).fee_per_gb}
    return {}


def _attachments(load: Load) -> Iterator[float]:
    """Each file is uploaded, listed when it is attached and when it is deleted, and read once."""
    yield a_month(load.files_a_day) * (total_price(_FILE) + 3 * prices.S3_PUT_OR_LIST + prices.S3_GET)
    yield load.files_a_day * KEPT_FOR / DAY * load.file_bytes / prices.GB * prices.S3_GB_MONTH


def _live_connections(load: Load) -> Iterator[float]:
    seconds, post = load.open_bells * prices.MONTH, total_price(_SOCKET_POST) + prices.SOCKET_MESSAGE
    yield seconds / MINUTE * prices.SOCKET_MINUTE
    yield seconds / LONGEST_CONNECTION * total_price(_CONNECTION)
    yield seconds / _PING_EVERY * (prices.SOCKET_MESSAGE + post)
    yield a_month(load.hints_a_day) * (post + _READS_AFTER_A_HINT * total_price(measured()["badge"]))
