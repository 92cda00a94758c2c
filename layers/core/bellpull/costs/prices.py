"""List prices in dollars for us-east-1, with no free tier and no discount for volume."""

from bellpull.costs.usage import Usage
from bellpull.domain.timing.spans import DAY, KEPT_FOR

MILLION = 1_000_000
GB = 2**30
MONTH = 30 * DAY

WRITE_UNIT = 0.625 / MILLION
READ_UNIT = 0.125 / MILLION
TABLE_GB_MONTH = 0.25
RECOVERY_GB_MONTH = 0.20  # point-in-time recovery
SQS_REQUEST = 0.40 / MILLION
SQS_FIFO_REQUEST = 0.50 / MILLION
HTTP_API_REQUEST = 1.00 / MILLION
LAMBDA_REQUEST = 0.20 / MILLION
LAMBDA_GB_SECOND = 0.0000133  # on arm64
SNS_PUBLISH = 0.50 / MILLION
SNS_HTTP_DELIVERY = 0.60 / MILLION  # delivery to a queue is free
SCHEDULER_FIRING = 1.00 / MILLION
SOCKET_MESSAGE = 1.00 / MILLION
SOCKET_MINUTE = 0.25 / MILLION
S3_GB_MONTH = 0.023
S3_PUT_OR_LIST = 5.00 / MILLION
S3_GET = 0.40 / MILLION
LOG_GB = 0.50
METRIC_MONTH = 0.30
ALARM_MONTH = 0.10  # for each metric that it reads
COMPOSITE_ALARM_MONTH = 0.50
DASHBOARD_MONTH = 3.00
SECRET_MONTH = 0.40

STORAGE = "DynamoDB storage"


def a_month(a_day: float) -> float:
    return a_day * MONTH / DAY


def total_price(usage: Usage) -> float:
    return sum(price(usage).values())


def price(usage: Usage) -> dict[str, float]:
    """Dollars for one such piece of work, by service, provider fees aside.

    STORAGE is for keeping what it wrote, with its backup, as long as the log is kept.
    """
    requests = usage.requests.get
    return {
        "API Gateway": requests("http_api", 0) * HTTP_API_REQUEST,
        "Lambda": usage.invocations * LAMBDA_REQUEST + usage.gb_seconds * LAMBDA_GB_SECOND,
        "DynamoDB": sum(usage.write_units.values()) * WRITE_UNIT + sum(usage.read_units.values()) * READ_UNIT,
        STORAGE: usage.stored_bytes / GB * (TABLE_GB_MONTH + RECOVERY_GB_MONTH) * KEPT_FOR / MONTH,
        "SQS": requests("sqs", 0) * SQS_REQUEST + requests("sqs_fifo", 0) * SQS_FIFO_REQUEST,
        "SNS": requests("sns_publish", 0) * SNS_PUBLISH + requests("sns_http", 0) * SNS_HTTP_DELIVERY,
        "CloudWatch": usage.log_bytes / GB * LOG_GB,
    }
