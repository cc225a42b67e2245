"""JSON logs and metrics for one invocation."""

import logging
from collections import Counter

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from cfn_settle.core import clock
from cfn_settle.core.request import Request

NAMESPACE = "CfnSettle"

logger = Logger(service="cfn-settle")

# At DEBUG these log request bodies, and a hand-off's body holds the signed URL.
for _library in ("boto3", "botocore", "urllib3", "crhelper"):
    logging.getLogger(_library).setLevel(logging.WARNING)


class Telemetry:
    def __init__(self, request: Request, type_name: str) -> None:
        self._request = request
        self._type_name = type_name
        self._retries: Counter[str] = Counter()
        self.waited = 0.0

    def log(self, event: str, message: str, level: str = "info", **facts: object) -> None:
        request = self._request
        keys = {
            "event": event,
            "stack_id": request.stack_id,
            "logical_id": request.logical_id,
            "request_id": request.request_id,
            "action": request.action,
            "hop": request.hop,
            "elapsed": round(clock.now() - request.issued_at, 1),
        }
        # JSON allows a lone surrogate in a property, and UTF-8 does not.
        message = message.encode(errors="backslashreplace").decode()
        getattr(logger, level)("%s", message, extra=keys | facts, stacklevel=3)

    def retry(self, rule: str, message: str) -> None:
        self._retries[rule] += 1
        self.log("retry", message, rule=rule)

    def outcome(self, outcome: str, message: str, **facts: object) -> None:
        level = "error" if outcome == "Failed" else "info"
        self.log("outcome", message or outcome, level, outcome=outcome, **facts)
        self._emit({outcome: (MetricUnit.Count, 1), "Waited": (MetricUnit.Seconds, self.waited)})
        for rule, count in list(self._retries.items()):
            self._emit({"Retries": (MetricUnit.Count, count)}, Rule=rule)

    def _emit(self, values: dict[str, tuple[MetricUnit, float]], **dimensions: str) -> None:
        metrics = EphemeralMetrics(namespace=NAMESPACE, service="cfn-settle")
        for name, value in {"Type": self._type_name, **dimensions}.items():
            metrics.add_dimension(name, value)
        for name, (unit, amount) in values.items():
            metrics.add_metric(name, unit, amount)
        metrics.flush_metrics()
