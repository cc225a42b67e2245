"""One invocation's work on a request: all that a resource needs of the core."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar, cast

from cfn_settle.core import clock
from cfn_settle.core.arn import Arn, stack_name
from cfn_settle.core.aws import Api, user_agent
from cfn_settle.core.aws.retrier import Retrier
from cfn_settle.core.errors import HandOff, NotYet, OutOfTime, WatchdogFired
from cfn_settle.core.request import Json, Request
from cfn_settle.core.rules import Pace, Rule, Wait
from cfn_settle.core.stack.barrier import Barrier
from cfn_settle.core.stack.event_log import since
from cfn_settle.core.stack.guard import Guard
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.reader import StackReader
from cfn_settle.core.stack.records import Record, Summary
from cfn_settle.core.telemetry import Telemetry

T = TypeVar("T")

STALE_READS = 10.0

_ABSENCE = Wait(name="confirming", advice="", pace=Pace(shortest=1, share=1 / 2, longest=3))


class Timetable:
    """Works back from ServiceTimeout and from the end of the invocation."""

    def __init__(self, request: Request, invocation_left: float) -> None:
        timeout = request.deadline - request.issued_at
        self.answer_by = request.deadline - min(15, timeout / 10)
        self.clean_up_by = self.answer_by - min(5, timeout / 20)
        self.work_until = self.clean_up_by - min(40, timeout / 8)
        invocation_ends = clock.now() + invocation_left
        self.hand_off_at = invocation_ends - min(90, invocation_left / 3)
        self.leave_by = invocation_ends - min(30, invocation_left / 10)


class Run:
    def __init__(
        self, request: Request, context: Any, type_name: str, rules: Sequence[Rule]
    ) -> None:
        self.request = request
        self.home = Arn.parse(context.invoked_function_arn)
        self.user_agent = user_agent(stack_name(request.stack_id), request.logical_id)
        self.timetable = Timetable(request, context.get_remaining_time_in_millis() / 1000)
        self.telemetry = Telemetry(request, type_name)
        self.retrier = Retrier(
            request, self.telemetry, self._pause, self.timetable.work_until, self.express
        )
        self.notes: list[str] = request.callback_context.setdefault("notes", [])
        self.watchdog_fired = False
        # In a retry whose events are masked, an Update's `old` may never have been applied.
        self.old_properties_unknown = False
        self._rules = rules
        self.stack = StackReader(self.api("cloudformation").read)
        self.barrier = Barrier(request, self.api("cloudformation"))
        self.guard = Guard(request, self.barrier, self.retrier)

    def api(self, service: str, region: str = "") -> Api:
        return Api(
            service=service,
            region=region or self.home.region,
            account=self.home.account,
            user_agent=self.user_agent,
            rules=self._rules,
            retrier=self.retrier,
            changing=self._changing,
        )

    def read(self, service: str, operation: str, /, **params: Any) -> Json:
        return self.api(service).read(operation, **params)

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json:
        return self.api(service).without_retries().read(operation, **params)

    def until(self, attempt: Callable[[], T]) -> T:
        return self.retrier.until(attempt)

    def insist(self, read: Callable[[], T | None], seconds: float = STALE_READS) -> T | None:
        """What `read` finds, or None once it has found nothing for `seconds`."""
        reads = 0

        def attempt() -> T:
            nonlocal reads
            found = read()
            reads += 1
            if found is None:
                raise NotYet(_ABSENCE, "Nothing found. Reading again, in case that was stale.")
            return found

        within = min(seconds, (self.retrier.deadline - clock.now()) / 3)
        try:
            return self.retrier.until(attempt, within=within)
        except OutOfTime as error:
            if error.rule != _ABSENCE.name or reads < 2:
                raise
            return None

    def holds(self, condition: Callable[[], object]) -> bool:
        """Whether `condition` stays true for longer than a stale read could make it seem."""
        return self.insist(lambda: None if condition() else "refuted") is None

    def pause(self, seconds: float) -> None:
        self._pause(min(seconds, (self.retrier.deadline - clock.now()) / 3))

    def once(self, step: str, work: Callable[[], T]) -> T:
        """Do a step, or after a hand-off recall its result, which must be JSON.

        A hand-off runs the request again from the top. Step names and results are part of its
        payload, so a release must go on reading those of the releases before it.
        """
        steps = self.request.callback_context.setdefault("steps", {})
        if step not in steps:
            steps[step] = work()
        return cast("T", steps[step])

    def recall(self, step: str) -> Any:
        """The result of a step that this delivery has done, or None."""
        return self.request.callback_context.get("steps", {}).get(step)

    def rolling_back(self) -> bool:
        """Whether this Update undoes an earlier one."""
        return self.request.action != "Create" and self.history.operation.rolls_back

    def failed_properties(self, start: float) -> list[Json]:
        """The properties of each attempt that has failed since `start`, unless they are masked."""
        attempts = self.barrier.history(since(start)).earlier
        failed = (each for each in attempts if not each.succeeded and each.ended >= start)
        return [each.properties for each in failed if each.properties]

    def other_resources(self, *, dropped: bool = False) -> list[Record] | None:
        """What else the stack holds, or has `dropped` too. None if IAM denies the read."""
        held = [each for each in self.barrier.other_resources() if dropped or not each.dropped]
        return None if self.barrier.denied else held

    def express(self) -> bool:
        """Whether the stack deploys in Express mode, where what we refer to may not be ready."""
        return self.request.action != "Delete" and self._express

    def stack_tags(self) -> dict[str, str]:
        return self._summary.tags if self._summary else {}

    @cached_property
    def _summary(self) -> Summary | None:
        return self.stack.summary(self.request.stack_id)

    @cached_property
    def _express(self) -> bool:
        """Express mode reaches nested stacks, and may show on the root alone."""
        own = self.barrier.reader.summary(self.request.stack_id)
        root = self.barrier.reader.summary(own.root_id) if own and own.root_id else None
        return any(summary.express for summary in (own, root) if summary)

    @cached_property
    def history(self) -> History:
        """The stack's events, as they were when they first showed this request."""
        return self.barrier.history()

    def claim_id(self, physical_id: str) -> None:
        """The target is ours from here on, so a failed Create tells its Delete about it."""
        self.request.callback_context["physical_id"] = physical_id

    def note(self, text: str) -> None:
        """Add a sentence to the response's reason."""
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def cleaning_up(self) -> Iterator[None]:
        """Use the time that is kept back for putting things right after a failure."""
        self.retrier.deadline = self.timetable.clean_up_by
        try:
            yield
        finally:
            self.retrier.deadline = self.timetable.work_until

    @contextmanager
    def _changing(self, operation: str) -> Iterator[None]:
        self.guard.before_change()
        self._end_if_due()
        if clock.now() >= self.timetable.answer_by:
            advice = self.request.timeout_advice
            raise OutOfTime(f"ServiceTimeout ran out before {operation}. {advice}".strip())
        self.telemetry.log("change", f"Calling {operation}.", operation=operation)
        yield
        self.guard.after_change()

    def _pause(self, seconds: float) -> None:
        seconds = max(min(seconds, self.timetable.hand_off_at - clock.now()), 0)
        self.telemetry.waited += seconds
        clock.sleep(seconds)
        self._end_if_due()
        self.guard.during_wait()

    def _end_if_due(self) -> None:
        if self.watchdog_fired:
            raise WatchdogFired
        if clock.now() >= self.timetable.hand_off_at - 0.01:
            raise HandOff
