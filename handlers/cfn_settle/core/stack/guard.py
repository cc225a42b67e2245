"""The loop that reads the stack and asks a decision: before each change, and during waits."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from cfn_settle.core import clock
from cfn_settle.core.aws.retrier import Retrier
from cfn_settle.core.errors import AwsError, NotYet, OutOfTime, RequestAbandoned
from cfn_settle.core.request import Request
from cfn_settle.core.stack.currency import Currency, currency
from cfn_settle.core.stack.reads import Record, Stack
from cfn_settle.core.stack.snapshot import STACK_BEHIND, Snapshot, Unsure, Watermark

T = TypeVar("T")
# Raises an Interruption if the work must stop.
Check = Callable[[Snapshot], Unsure | None]

POLL_INTERVAL = 30
# A snapshot is acted on for this long.
_FRESH = 1
# One reading is not enough to send no response, which would hang a stack that still waits.
_CONFIRM_FOR = 5


class Guard:
    def __init__(self, request: Request, stack: Stack, retrier: Retrier) -> None:
        self._request = request
        self._stack = stack
        self._retrier = retrier
        self._context = request.callback_context.setdefault("watch", {})
        self._check: Check | None = None if request.action == "Delete" else self._require_current
        self._snapshot: Snapshot | None = None
        self._watermark = Watermark(request)
        self._asking = False
        self._passed_at = self._polled_at = -math.inf
        self._passed_record: Record | None = None
        self._doubted_at = math.inf

    def ask(self, decide: Callable[[Snapshot], T | Unsure], within: float | None = None) -> T:
        """A decision's verdict. Throttling and Unsure are waited out."""
        last, self._snapshot = self._snapshot, None
        fresh = last if last and clock.now() - last.taken_at <= _FRESH else None
        return self._until_sure(decide, self._stack, fresh, within)

    @contextmanager
    def checking(self, check: Check | None) -> Iterator[None]:
        """Guard changes and waits with another check than that the request is current."""
        before, self._check, self._passed_at = self._check, check, -math.inf
        try:
            yield
        finally:
            self._check = before

    def before_change(self) -> None:
        if self._check is None or clock.now() - self._passed_at <= _FRESH:
            return
        self.ask(self._run_check)
        self._passed_at = self._polled_at = clock.now()

    def after_change(self) -> None:
        if self._check == self._require_current:
            self._context["changed_at"] = clock.now()

    @property
    def changed_at(self) -> float:
        """When the last call that may have made something returned, or 0."""
        return float(self._context.get("changed_at", 0))

    def during_wait(self) -> None:
        if not self._asking and clock.now() - self._polled_at >= POLL_INTERVAL:
            self.poll()

    def poll(self) -> None:
        """A check that no change depends on, so one call will do, and it may be throttled."""

        def check_if_changed(stack: Snapshot) -> Unsure | None:
            unchanged = stack.record is not None and stack.record == self._passed_record
            return None if unchanged else self._run_check(stack)

        try:
            if self._check is not None:
                self._until_sure(check_if_changed, self._stack.without_retries())
        except (AwsError, OutOfTime):
            pass
        finally:
            self._polled_at = clock.now()

    def _until_sure(
        self,
        decide: Callable[[Snapshot], T | Unsure],
        stack: Stack,
        at_hand: Snapshot | None = None,
        within: float | None = None,
    ) -> T:
        unused = [at_hand] if at_hand else []

        def attempt() -> T:
            snapshot = unused.pop() if unused else Snapshot(stack, self._request, self._watermark)
            verdict = decide(snapshot)
            # Throttled reads take long, so the record is the last thing to be read.
            while snapshot.expire_record(_FRESH):
                verdict = decide(snapshot)
            if isinstance(verdict, Unsure):
                raise NotYet(STACK_BEHIND, verdict.why)
            if stack is self._stack:
                self._snapshot = snapshot
            return verdict

        was_asking, self._asking = self._asking, True
        try:
            return self._retrier.until(attempt, within=within)
        finally:
            self._asking = was_asking

    def _run_check(self, stack: Snapshot) -> Unsure | None:
        unsure = self._check(stack) if self._check else None
        if unsure is None:
            self._passed_record = stack.record
        return unsure

    def _require_current(self, stack: Snapshot) -> Unsure | None:
        verdict = currency(self._request, stack)
        if isinstance(verdict, Unsure) or verdict is Currency.CURRENT:
            self._doubted_at = math.inf
            return verdict if isinstance(verdict, Unsure) else None
        self._doubted_at = min(self._doubted_at, clock.now())
        confirmed_at = min(self._doubted_at + _CONFIRM_FOR, self._retrier.deadline - 1)
        if verdict is not Currency.CANCELLED and clock.now() < confirmed_at:
            return Unsure(f"The stack says that {verdict.value}. Reading again, to be sure.")
        raise RequestAbandoned(
            verdict.value,
            answered=verdict is Currency.COMPLETED,
            undo=verdict is not Currency.ABSENT or self.changed_at > 0,
        )
