"""boto3's clients, and one call through them."""

import json
import os
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import boto3
import botocore.session
from botocore import exceptions, loaders, xform_name
from botocore.config import Config
from botocore.model import ServiceModel

from cfn_settle import __version__
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json

# At worst a call takes about 45 s, which fits in the time kept back for a hand-off.
_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 3},
    connect_timeout=3,
    read_timeout=10,
    user_agent_extra=f"cfn-settle/{__version__}",
)
_THROTTLED = {"Throttling", "ThrottlingException", "RequestLimitExceeded", "RequestThrottled"}
_LOST = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)
# A client outlives a request, so what names the request is added to each call.
_REQUEST_AGENT = ContextVar("request_agent", default="")


class _FileLoader(loaders.JSONFileLoader):  # type: ignore[misc]
    """botocore's own builds OrderedDicts, which more than doubles the time for endpoints.json."""

    def load_file(self, file_path: str) -> Any:
        path = Path(f"{file_path}.json")
        return json.loads(path.read_bytes()) if path.is_file() else super().load_file(file_path)


@cache
def _loader() -> Any:
    """Reads the service models. Unlike a session, it needs no valid AWS profile."""
    loader = loaders.create_loader(os.environ.get("AWS_DATA_PATH"))
    loader.file_loader = _FileLoader()
    return loader


@cache
def session() -> Any:
    core = botocore.session.get_session()
    core.register_component("data_loader", _loader())
    return boto3.Session(botocore_session=core)


@cache
def client(service: str, region: str) -> Any:
    """Built on first use: loading a service's model is most of a cold start."""
    made = session().client(service, region_name=region, config=_CONFIG)
    made.meta.events.register_last("request-created", _name_the_request)
    return made


def user_agent(stack_name: str, logical_id: str) -> str:
    """What lets CloudTrail tell one resource's calls from another's."""
    names = (re.sub(r"[^A-Za-z0-9-]", "_", name[:255]) for name in (stack_name, logical_id))
    return "stack/{} logical-id/{}".format(*names)


def _name_the_request(request: Any, **_: object) -> None:
    # Setting a header adds it, as Powertools has done, and only the last one is sent.
    agent = request.headers.get_all("User-Agent")[-1]
    request.headers["User-Agent"] = f"{agent} {_REQUEST_AGENT.get()}".strip()


def input_shape(service: str, operation: str) -> Any:
    model = ServiceModel(_loader().load_service_model(service, "service-2"), service)
    return model.operation_model(operation).input_shape


def send(
    service: str,
    region: str,
    operation: str,
    params: Json,
    note_strain: Callable[[str, bool], None] = lambda *_: None,
    agent: str = "",
) -> Json:
    """One call, with boto3's own retries and none of ours.

    `note_strain` hears whether AWS pushed back, even if one of those retries got through.
    """
    _REQUEST_AGENT.set(agent)
    try:
        response: Json = getattr(client(service, region), xform_name(operation))(**params)
    except exceptions.ClientError as error:
        code, message = (error.response["Error"].get(key) or "" for key in ("Code", "Message"))
        status = error.response["ResponseMetadata"].get("HTTPStatusCode", 0)
        transient = code in _THROTTLED or status == 429 or status >= 500
        note_strain(operation, transient or _retried(error.response))
        fields = {k: v for k, v in error.response.items() if k not in {"Error", "ResponseMetadata"}}
        raise AwsError(operation, code, message, transient=transient, fields=fields) from None
    except exceptions.BotoCoreError as error:
        lost = isinstance(error, _LOST)
        note_strain(operation, lost)
        raise AwsError(operation, type(error).__name__, str(error), transient=lost) from None
    note_strain(operation, _retried(response))
    return response


def _retried(response: Json) -> bool:
    return bool(response["ResponseMetadata"].get("RetryAttempts"))
