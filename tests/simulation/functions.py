"""Lambda's asynchronous invocation: timeouts, retries, the chain limit and the destination."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from greenlet import GreenletExit, getcurrent

from cfn_settle.core import last_resort
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.local_aws.base import Account, Call, Json, Refused
from tests.simulation.timeline import Timeline

CHAIN_LIMIT = 16
_RETRY_AFTER = (60, 120)
_MAX_PAYLOAD = 1024 * 1024


class Crash(BaseException):
    """The process dies on the spot."""


@dataclass
class Context:
    invoked_function_arn: str
    log_group_name: str
    get_remaining_time_in_millis: Callable[[], int]


@dataclass
class Invocation:
    function: str
    event: Json
    started: float
    ended: float | None = None
    error: str = ""


class Functions:
    def __init__(self, timeline: Timeline, account: Account) -> None:
        self.timeout = 900.0
        self.invocations: list[Invocation] = []
        self.handlers: dict[str, Callable[[Json, Any], None]] = {
            f"{short_name(name)}Function": import_module(kind.__module__.rpartition(".")[0]).handler
            for name, kind in TYPES.items()
        } | {"LastResortFunction": last_resort.handler}
        self._timeline = timeline
        self._account = account
        self._chains: dict[str, int] = {}

    def arn(self, function: str) -> str:
        return self._account.arn("lambda", f"function:cfn-settle-{function}")

    def invoke(self, call: Call) -> Json:
        function = call.params["FunctionName"].rpartition("cfn-settle-")[2]
        if function != call.caller or call.params["InvocationType"] != "Event":
            raise Refused("AccessDeniedException", "Only a function's own ARN is granted.", 403)
        if len(call.params["Payload"]) > _MAX_PAYLOAD:
            raise Refused("RequestTooLargeException", "The payload is over 1 MB.", 413)
        event = json.loads(call.params["Payload"])
        depth = self._chains[event["RequestId"]] = self._chains.get(event["RequestId"], 1) + 1
        if depth <= CHAIN_LIMIT:
            self.deliver(function, event, after=0.1)
        return {}

    def deliver(self, function: str, event: Json, *, after: float = 0, attempt: int = 0) -> None:
        payload = json.dumps(event)
        self._timeline.spawn(
            lambda: self._run(function, payload, attempt), after=after, owner=function
        )

    def _run(self, function: str, payload: str, attempt: int) -> None:
        timeline = self._timeline
        invocation = Invocation(function, json.loads(payload), timeline.time())
        self.invocations.append(invocation)
        end = timeline.time() + self.timeout
        context = Context(
            self.arn(function),
            f"/cfn-settle/{function}",
            lambda: int((end - timeline.time()) * 1000),
        )
        running = getcurrent()

        def time_out() -> None:
            invocation.error = "Sandbox.Timedout"
            timeline.kill(running)

        reaper = timeline.spawn(time_out, after=self.timeout)
        try:
            self.handlers[function](json.loads(payload), context)
        except GreenletExit:
            pass
        except (Crash, Exception) as error:
            invocation.error = type(error).__name__
        if not reaper:
            timeline.kill(reaper)
        invocation.ended = timeline.time()
        if invocation.error and attempt < len(_RETRY_AFTER):
            self.deliver(
                function, invocation.event, after=_RETRY_AFTER[attempt], attempt=attempt + 1
            )
        elif invocation.error and function != "LastResortFunction":
            record = {
                "requestContext": {
                    "functionArn": f"{self.arn(function)}:$LATEST",
                    "condition": "RetriesExhausted",
                },
                "requestPayload": invocation.event,
                "responsePayload": {"errorType": invocation.error},
            }
            self._tell_destination(function, record)

    def _tell_destination(self, function: str, record: Json) -> None:
        """Lambda does it with the function's own role, and drops the record if that is denied."""
        params = {"FunctionName": self.arn("LastResortFunction")}
        call = Call("lambda", "Invoke", params, self._account.region, caller=function)
        with suppress(Refused):
            self._account.authorize(call, call.action)
            self.deliver("LastResortFunction", record)
