"""The Lambda handler: crhelper dispatches, and this subclass responds or hands off."""

import json
import math
from collections.abc import Callable
from threading import Lock
from typing import Any

from crhelper import CfnResource
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_chain, wait_fixed

from cfn_settle.core import aws, clock
from cfn_settle.core.errors import AwsError, HandOff, RequestAbandoned, WatchdogFired
from cfn_settle.core.protocol.lifecycle import Lifecycle
from cfn_settle.core.protocol.response import PUT_PAUSES, PUT_TIMEOUT, Response, Undelivered, put
from cfn_settle.core.request import Json, Request
from cfn_settle.core.resource import Resource
from cfn_settle.core.run import Run

# Lambda drops a chain of invocations after 16. An hour takes five.
MAX_HOPS = 14


class Invocation(CfnResource):
    """Serves one invocation, so nothing carries over on a warm function.

    It overrides private methods, which is why crhelper's version is pinned.
    """

    def __init__(self, kind: type[Resource], request: Request, context: Any) -> None:
        # crhelper's constructor would build three clients and take over the root logger.
        self._timer: Any = None
        self._init_failed = None
        self._request = request
        self._context = context
        self._run = Run(request, context, kind.type_name, kind.rules)
        self._lifecycle = Lifecycle(kind(self._run))
        self._ending: Callable[[], None] = lambda: None
        self._response_lock = Lock()
        self._concluded = False
        self._response: Response | None = None
        self._undelivered: Exception | None = None
        self.create(lambda *_: self._perform(self._lifecycle.create))
        self.update(lambda *_: self._perform(self._lifecycle.update))
        self.delete(lambda *_: self._perform(self._lifecycle.delete))

    def serve(self) -> None:
        request = self._request
        self._run.telemetry.log("request", f"{request.action} of {request.logical_id}.")
        if request.action in {"Create", "Update", "Delete"}:
            # crhelper logs its event and obeys CrHelper* keys, so it gets the bare envelope.
            keys = ("RequestType", "StackId", "RequestId", "LogicalResourceId")
            envelope = {key: request.event[key] for key in keys}
            self(envelope | {"ResponseURL": "", "PhysicalResourceId": "unused"}, self._context)
        else:
            self._conclude(lambda: self._fail("RequestType must be Create, Update or Delete."))
        # Wait for the watchdog thread to finish sending.
        while not self._concluded:
            clock.sleep(0.1)
        if self._undelivered:
            # Raising makes Lambda deliver the event again, and then tell the last resort.
            raise self._undelivered
        if self._response:
            try:
                self._lifecycle.after_response(self._response)
            except HandOff:
                self._invoke_self()

    def _perform(self, action: Callable[[], Response]) -> None:
        try:
            response = action()
            self._ending = lambda: self._respond(response)
        except WatchdogFired:
            pass
        except HandOff:
            self._ending = self._hand_off
        except Exception as error:
            reason = self._lifecycle.explain(error)
            if isinstance(error, RequestAbandoned) and error.answered:
                self._ending = lambda: self._run.telemetry.outcome("LeftBehind", reason)
            else:
                self._ending = lambda: self._fail(reason)

    # crhelper's seams

    def _log_setup(self, event: Json, context: Any) -> None:
        """Powertools does the logging."""

    def _poll_enabled(self) -> bool:
        return False

    def _wait_for_cwlogs(self) -> None:
        """No pause before answering a Delete: the log group is not the deleted stack's."""

    def _set_timeout(self) -> None:
        timetable = self._run.timetable
        due = min(timetable.answer_by, timetable.leave_by)
        # A request that arrives too late still reads the stack, to see whether to respond.
        if timetable.answer_by <= clock.now():
            due = timetable.leave_by
        self._timer = clock.alarm(due - clock.now(), self._timeout)

    def _timeout(self) -> None:
        self._run.watchdog_fired = True
        if clock.now() < self._run.timetable.work_until:
            self._conclude(self._hand_off)
        else:
            reason = "A call to AWS hung until ServiceTimeout. Deploy again."
            self._conclude(lambda: self._fail(reason))

    def _send(self, status: str | None = None, reason: str = "") -> None:
        self._conclude((lambda: self._fail(reason)) if status else self._ending)

    # The endings, of which an invocation has exactly one

    def _conclude(self, ending: Callable[[], None]) -> None:
        if not self._response_lock.acquire(blocking=False):
            return
        try:
            ending()
        except Exception as error:
            self._undelivered = error
        finally:
            self._concluded = True

    def _hand_off(self) -> None:
        if self._request.hop >= MAX_HOPS:
            return self._abort(
                f"The wait outlasted {MAX_HOPS + 1} invocations, near Lambda's limit for a chain. "
                "Restore the function's timeout of 900 s."
            )
        try:
            self._invoke_self()
        except AwsError as error:
            if error.transient:
                raise  # Lambda delivers this invocation's event again.
            return self._abort(
                "The wait outlasted one invocation, and the function could not invoke itself to "
                f"go on. Check its permissions, and deploy again. {error.detail}"
            )
        return self._run.telemetry.outcome("HandedOff", "The wait goes on in a new invocation.")

    def _invoke_self(self) -> None:
        run, payload = self._run, json.dumps(self._request.handed_off())
        function = self._context.invoked_function_arn
        params = {"FunctionName": function, "InvocationType": "Event", "Payload": payload}
        self._persist(
            lambda: aws.send("lambda", run.home.region, "Invoke", params, agent=run.user_agent),
            attempts=math.inf,
        )

    def _abort(self, reason: str) -> None:
        self._lifecycle.abort()
        self._fail(reason)

    def _fail(self, reason: str) -> None:
        reason = " ".join([reason, *self._run.notes])
        log_group, region = self._context.log_group_name, self._run.home.region
        self._respond(Response.failed(self._request, reason, log_group, region))

    def _respond(self, response: Response) -> None:
        outcome = "Succeeded" if response.status == "SUCCESS" else "Failed"
        self._run.telemetry.outcome(outcome, response.reason, physical_id=response.physical_id)
        body = response.encode(self._request)
        self._persist(lambda: put(self._request.url, body), attempts=len(PUT_PAUSES) + 1)
        self._response = response

    def _persist(self, send: Callable[[], object], attempts: float) -> None:
        def spent(call: RetryCallState) -> bool:
            left = self._context.get_remaining_time_in_millis() / 1000
            return call.attempt_number >= attempts or left < call.upcoming_sleep + 2 * PUT_TIMEOUT

        Retrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, AwsError | Undelivered) and error.transient
            ),
            stop=spent,
            wait=wait_chain(*map(wait_fixed, PUT_PAUSES)),
            sleep=clock.sleep,
            reraise=True,
        )(send)
