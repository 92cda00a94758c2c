"""Logs and metrics. Logs name ids and reasons: never an address, a token or a message's text."""

import json
import threading
import traceback
from collections import defaultdict
from logging import LogRecord
from typing import IO, Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.logging.formatter import RESERVED_LOG_ATTRS, LambdaPowertoolsFormatter
from aws_lambda_powertools.metrics import EphemeralMetrics

from bellpull.topology import NAMESPACE, Metric

_RECORDS_OWN = frozenset(RESERVED_LOG_ATTRS)


class _ShortLines(LambdaPowertoolsFormatter):
    """Writes only what it is given. CloudWatch adds the time and the function, and charges by the byte."""

    def format(self, record: LogRecord) -> str:
        given = {
            key: value for key, value in vars(record).items() if key not in _RECORDS_OWN and value is not None
        }
        return self.serialize({"level": record.levelname, "message": record.msg, **given})


class Telemetry:
    def __init__(self, service: str, stream: IO[str] | None = None) -> None:
        self._service = service
        self._stream = stream
        self.log = Logger(service=service, stream=stream, logger_formatter=_ShortLines())
        self._values: defaultdict[tuple[tuple[str, str], ...], dict[Metric, list[float]]] = defaultdict(dict)
        self._adding = threading.Lock()

    def add(self, metric: Metric, value: float = 1, **dimensions: str) -> None:
        key = tuple((name, dimensions[name]) for name in metric.dimensions)
        with self._adding:
            values = self._values[key].setdefault(metric, [])
            if metric.unit == "Count" and values:
                values[0] += value
            else:
                values.append(round(value, 3))

    def flush(self) -> None:
        """Prints the metrics in embedded metric format, one line for each set of dimensions."""
        with self._adding:
            gathered, self._values = self._values, defaultdict(dict)
        for dimensions, values_by_metric in gathered.items():
            metrics = EphemeralMetrics(service=self._service, namespace=NAMESPACE)
            for name, value in dimensions:
                metrics.add_dimension(name, value)
            for metric, values in values_by_metric.items():
                # A line holds under 100 values for each metric. Even sampling keeps the percentiles.
                for each in sorted(values, reverse=True)[:: len(values) // 99 + 1]:
                    metrics.add_metric(metric.name, metric.unit, each)
            print(json.dumps(metrics.serialize_metric_set(), separators=(",", ":")), file=self._stream)

    def caught(self, what: str, error: BaseException, **ids: Any) -> None:
        """Logs an error's type and stack. Its message is left out, because it may hold personal data."""
        frames = traceback.extract_tb(error.__traceback__)
        reply = getattr(error, "response", None)
        self.log.error(
            what,
            error=type(error).__name__,
            aws_code=reply.get("Error", {}).get("Code") if isinstance(reply, dict) else None,
            trace=[f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
            **ids,
        )
