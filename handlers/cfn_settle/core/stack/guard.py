"""Checks the stack before each change, and during waits."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cfn_settle.core import clock
from cfn_settle.core.aws.retrier import Retrier
from cfn_settle.core.decision import decide
from cfn_settle.core.errors import AwsError, NotYet, OutOfTime, RequestAbandoned
from cfn_settle.core.request import Request
from cfn_settle.core.stack.barrier import Barrier
from cfn_settle.core.stack.currency import IS_CURRENT, Currency
from cfn_settle.core.stack.history import History

# Raises an Interruption if the work must stop, and NotYet if it must wait.
Check = Callable[[History], None]

POLL_INTERVAL = 30


class Guard:
    def __init__(self, request: Request, barrier: Barrier, retrier: Retrier) -> None:
        self._barrier = barrier
        self._retrier = retrier
        self._carried = request.callback_context.setdefault("watch", {})
        self._check: Check | None = None if request.action == "Delete" else self._require_current
        self._checked_at = -math.inf

    @contextmanager
    def checking(self, check: Check | None) -> Iterator[None]:
        """Guard changes and waits with another check than that the request is current."""
        before, self._check = self._check, check
        try:
            yield
        finally:
            self._check = before

    def before_change(self) -> None:
        if check := self._check:
            self._retrier.until(lambda: check(self._barrier.history()))
            self._checked_at = clock.now()

    def after_change(self) -> None:
        if self._check == self._require_current:
            self._carried["changed_at"] = clock.now()

    @property
    def changed_at(self) -> float:
        """When the last call that may have made something returned, or 0."""
        return float(self._carried.get("changed_at", 0))

    def during_wait(self) -> None:
        if not self._barrier.waiting and clock.now() - self._checked_at >= POLL_INTERVAL:
            self.poll()

    def poll(self) -> None:
        """No change depends on this check, so a throttled read is not tried again."""
        self._checked_at = clock.now()
        with suppress(AwsError, NotYet, OutOfTime):
            if self._check:
                self._check(self._barrier.poll())

    def _require_current(self, history: History) -> None:
        _, verdict, why = decide(IS_CURRENT, history)
        if verdict is not Currency.CURRENT:
            raise RequestAbandoned(
                why,
                answered=verdict is Currency.COMPLETED,
                undo=verdict is not Currency.ABSENT or self.changed_at > 0,
            )
