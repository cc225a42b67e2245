"""Wires the handlers to the local AWS, below botocore, and to CloudFormation's endpoint."""

import os
import random
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache, partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch
from urllib.parse import quote

import boto3
from botocore.awsrequest import AWSResponse
from greenlet import getcurrent

from cfn_settle.core import clock
from cfn_settle.core.aws import clients
from cfn_settle.core.protocol import response
from cfn_settle_tools.catalog import short_name
from cfn_settle_tools.local_aws import LocalAws, wire
from cfn_settle_tools.local_aws.base import Call, Json, Refused
from tests.simulation.direct import DirectClient, typed_result
from tests.simulation.functions import Functions
from tests.simulation.protocol import SIGNATURE, Exchange
from tests.simulation.records import Records, StackRecord
from tests.simulation.stack import Stack
from tests.simulation.timeline import Timeline, Timer

DUMMY_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}
LATENCY = 0.03
_BUCKET = "cloudformation-custom-resource-response-useast1.s3.amazonaws.com"

_running: list["Cloud"] = []
_real_client = clients.client


class Cloud:
    """Hooks run in the calling function's own activity, so they can sleep, raise or Crash.

    `put_status` gives the HTTP status of each PUT. `signs_date` off is an older ResponseURL.
    `providers` serve other types than ours, such as a native service.
    """

    def __init__(self, seed: int = 0, **where: str) -> None:
        self.timeline = Timeline()
        self.aws = LocalAws(self.timeline.time, **where)
        self.timeline.on_tick = self.aws.account.catch_up
        self.functions = Functions(self.timeline, self.aws.account)
        self.records = Records(self.aws.account)
        self.aws.services |= {"cloudformation": self.records, "lambda": self.functions}
        self.exchanges: dict[str, Exchange] = {}
        self.providers: dict[str, Callable[[Json], Exchange]] = {}
        self.violations: list[str] = []
        self.before_call: list[Callable[[Call], object]] = []
        self.after_call: list[Callable[[Call], object]] = []
        self.on_request: list[Callable[[Exchange], object]] = []
        self.put_status: Callable[[], int] = lambda: 200
        self.signs_date = True
        self.delivery_delay = 0.2
        self._seed = seed

    @contextmanager
    def running(self, *, through_botocore: bool = True) -> Iterator["Cloud"]:
        _session()  # It drops any client that was built before, and would call the real AWS.
        with ExitStack() as patches:
            if not through_botocore:
                direct = partial(DirectClient, self._perform, self.sleep)
                patches.enter_context(patch.object(clients, "client", direct))
            for patcher in (
                patch.object(clock, "time", self.timeline),
                patch.object(clock, "Timer", partial(Timer, self.timeline)),
                patch.object(response, "HTTPSConnection", partial(_Connection, self)),
                patch.object(clients, "session", _session),
                patch("botocore.endpoint.time", self.timeline),
                # Here every invocation shares one client. In Lambda each has its own quota.
                patch("botocore.retries.quota.RetryQuota.acquire", lambda *_: True),
            ):
                patches.enter_context(patcher)
            random.seed(self._seed)
            _running.append(self)
            patches.callback(_running.pop)
            patches.callback(self.timeline.abandon)
            yield self

    def stack(
        self, name: str = "app", tags: dict[str, str] | None = None, *, nested: bool = False
    ) -> Stack:
        account = self.aws.account
        stack_id = account.arn("cloudformation", f"stack/{name}/{self._uuid()}")
        record = StackRecord(stack_id, "REVIEW_IN_PROGRESS", account.now, tags or {})
        self.records.stacks[stack_id] = record
        root = self.stack(f"root-of-{name}") if nested else None
        record.root_id = root.id if root else ""
        return Stack(record, self.records, self.timeline, self.send, root)

    def send(self, event: Json) -> Exchange:
        if provider := self.providers.get(event["ResourceType"]):
            return provider(event)
        function = f"{short_name(event['ResourceType'])}Function"
        token, now, request_id = self.functions.arn(function), self.timeline.time(), self._uuid()
        key = quote(f"{event['StackId']}|{event['LogicalResourceId']}|{request_id}", safe="/")
        signed = f"X-Amz-Date={datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%SZ}&X-Amz-Expires=7200&"
        path = f"/{key}?{signed if self.signs_date else ''}X-Amz-Signature={SIGNATURE}"
        event = event | {"RequestId": request_id, "ServiceToken": token}
        event["ResponseURL"] = f"https://{_BUCKET}{path}"
        for name in ("ResourceProperties", "OldResourceProperties"):
            if isinstance(event.get(name), dict):
                event[name] = {"ServiceToken": token} | event[name]
        properties = event.get("ResourceProperties")
        timeout = str(properties.get("ServiceTimeout")) if isinstance(properties, dict) else ""
        seconds = int(timeout) if timeout.isdecimal() and 0 < int(timeout) <= 3600 else 3600
        exchange = self.exchanges[path] = Exchange(function, event, now, seconds)
        delay = self.delivery_delay
        for hook in self.on_request:
            hook(exchange)
        self.redeliver(exchange, after=delay)
        return exchange

    def redeliver(self, exchange: Exchange, *, after: float = 0) -> None:
        self.functions.deliver(exchange.function, exchange.event, after=after)

    def sleep(self, seconds: float) -> None:
        self.timeline.sleep(seconds)

    def settle(self) -> None:
        """Let every invocation that is running or queued come to its end."""
        self.timeline.finish()

    def serve(self, request: Any) -> AWSResponse:
        headers = {
            k.lower(): v.decode() if isinstance(v, bytes) else v for k, v in request.headers.items()
        }
        body = request.body.encode() if isinstance(request.body, str) else request.body or b""
        call = wire.decode(request.url, headers, body)
        call.user_agent = headers["user-agent"]
        with self._in_flight(call):
            reply = self.aws.respond(call)
        raw = SimpleNamespace(stream=lambda **_: [reply.body], read=lambda *_: reply.body)
        return AWSResponse(request.url, reply.status, reply.headers, raw)

    def _perform(self, call: Call) -> Json:
        with self._in_flight(call):
            try:
                return typed_result(call, self.aws.perform(call))
            except Refused as error:
                refusal = error
        raise refusal

    @contextmanager
    def _in_flight(self, call: Call) -> Iterator[None]:
        call.caller = getattr(getcurrent(), "owner", "")
        self.timeline.sleep(LATENCY / 2)
        for hook in list(self.before_call):
            hook(call)
        yield
        for hook in list(self.after_call):
            hook(call)
        self.timeline.sleep(LATENCY / 2)

    def _uuid(self) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, str(self.aws.account.serial())))


class _Connection:
    """Stands in for the HTTPS connection to the ResponseURL."""

    def __init__(self, cloud: Cloud, host: str, **_: object) -> None:
        self._cloud = cloud
        self._host = host
        self.status = 0

    def request(self, method: str, path: str, body: bytes, headers: dict[str, str]) -> None:
        cloud = self._cloud
        cloud.timeline.sleep(LATENCY)
        signed = (method, self._host) == ("PUT", _BUCKET) and path in cloud.exchanges
        self.status = cloud.put_status() if signed else 403
        if self.status == 200:
            cloud.violations += cloud.exchanges[path].receive(body, headers, cloud.timeline.time())

    def getresponse(self) -> "_Connection":
        return self

    def close(self) -> None:
        """There is no socket."""


@cache
def _session() -> Any:
    """Dummy credentials, and no request ever leaves the process."""
    clean = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    with patch.dict(os.environ, clean | DUMMY_ENVIRONMENT, clear=True):
        session = boto3.Session()
        session.get_credentials()
        session._session.full_config  # noqa: B018 (read now, while it is the dummy one)
    session.events.register("before-send", lambda request, **_: _running[-1].serve(request))
    _real_client.cache_clear()
    return session
