"""A boto3 client's stand-in that skips HTTP, signing and parsing, for long simulations."""

import random
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any

from botocore import xform_name
from botocore.exceptions import ClientError
from botocore.validate import validate_parameters

from cfn_settle_tools.local_aws import wire
from cfn_settle_tools.local_aws.base import Call, Json, Refused

_ATTEMPTS = 3
_THROTTLED = {"Throttling", "ThrottlingException", "RequestLimitExceeded"}


class DirectClient:
    def __init__(
        self,
        perform: Callable[[Call], Json],
        sleep: Callable[[float], None],
        service: str,
        region: str,
    ) -> None:
        self._perform = perform
        self._sleep = sleep
        self._service = {"elbv2": "elasticloadbalancing"}.get(service, service)
        self._region = region

    def __getattr__(self, method: str) -> Callable[..., Json]:
        return partial(self._call, _operation(self._service, method))

    def _call(self, operation: Any, /, **params: Any) -> Json:
        """With the backoff of botocore's standard retry mode."""
        validate_parameters(params, operation.input_shape)
        retries = 0
        while True:
            metadata: Json = {"RetryAttempts": retries}
            call = Call(self._service, operation.name, _typed(None, params), self._region)
            try:
                return self._perform(call) | {"ResponseMetadata": metadata}
            except Refused as error:
                transient = error.code in _THROTTLED or error.status == 429 or error.status >= 500
                if not transient or retries + 1 == _ATTEMPTS:
                    said = {"Code": error.code, "Message": error.message}
                    metadata["HTTPStatusCode"] = error.status
                    fields = getattr(error, "fields", {})
                    response = {"Error": said, "ResponseMetadata": metadata, **fields}
                    raise ClientError(response, operation.name) from None
            self._sleep(random.random() * 2**retries)
            retries += 1


def typed_result(call: Call, result: Json) -> Json:
    typed: Json = _typed(_operation(call.service, xform_name(call.operation)).output_shape, result)
    return typed


@cache
def _operation(service: str, method: str) -> Any:
    model = wire.model_of(service)
    return model.operation_model(next(n for n in model.operation_names if xform_name(n) == method))


def _typed(shape: Any, value: Any) -> Any:
    """A copy, with datetimes where the shape has timestamps."""
    if isinstance(value, dict):
        members = getattr(shape, "members", {})
        return {
            key: item if isinstance(item, str) else _typed(members.get(key), item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_typed(shape and shape.member, item) for item in value]
    if shape is not None and shape.type_name == "timestamp":
        return datetime.fromtimestamp(value, UTC)
    return value
