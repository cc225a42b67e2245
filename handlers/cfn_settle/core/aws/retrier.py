"""Every retry and every waiter."""

import math
import random
from collections.abc import Callable
from typing import TypeVar, cast

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from cfn_settle.core import clock
from cfn_settle.core.errors import NotYet, OutOfTime
from cfn_settle.core.request import Request
from cfn_settle.core.rules import LIKELY_TYPO, OTHER_RESOURCE, Pace, Wait
from cfn_settle.core.telemetry import Telemetry

T = TypeVar("T")

JITTER = 0.4
SLOWDOWN = 3.0
MAX_SLOWDOWN = 16.0
RECOVERY = 0.9
# The slowest pace under throttling. Any slower, and the last resources leave the rate limit unused.
SLOWEST = Pace(shortest=15, share=1 / 10, longest=60)


class Retrier:
    def __init__(
        self,
        request: Request,
        telemetry: Telemetry,
        pause: Callable[[float], None],
        deadline: float,
        express: Callable[[], bool],
    ) -> None:
        self.deadline = deadline
        self.retry_timeout: float | None = None
        self._began: dict[str, float] = request.callback_context.setdefault("waits", {})
        self._request = request
        self._telemetry = telemetry
        self._pause = pause
        self._express = express
        self._slowdowns: dict[str, float] = {}
        self._slowdown = 1.0

    def until(self, attempt: Callable[[], T], *, within: float | None = None) -> T:
        """Repeat `attempt` while it raises NotYet, for `within` or else its rule's budget."""
        # A rule's budget spans hand-offs. The short windows of `within` start afresh.
        began = self._began if within is None else {}
        states: dict[str, str] = {}

        def waited(rule: Wait) -> float:
            return clock.now() - began.setdefault(rule.name, clock.now())

        def left(rule: Wait) -> float:
            budget = self._budget(rule, within, waited(rule))
            return min(budget - waited(rule), self.deadline - clock.now())

        def gap(call: RetryCallState) -> float:
            rule = _not_yet(call).rule
            return min(left(rule), self._gap(rule.pace, waited(rule)))

        def report(call: RetryCallState) -> None:
            seen = _not_yet(call)
            if seen.error:
                self._telemetry.retry(seen.rule.name, str(seen))
            elif states.get(seen.rule.name) != str(seen):
                self._telemetry.log("state", str(seen), rule=seen.rule.name)
            states[seen.rule.name] = str(seen)

        def give_up(call: RetryCallState) -> None:
            seen = _not_yet(call)
            failure = self._out_of_time(seen, waited(seen.rule))
            for name in {*states, seen.rule.name}:
                began.pop(name, None)
            raise failure

        retrying = Retrying(
            retry=retry_if_exception_type(NotYet),
            stop=lambda call: left(_not_yet(call).rule) < 0.01,
            wait=gap,
            before_sleep=report,
            sleep=self._pause,
            retry_error_callback=give_up,
        )
        result = retrying(attempt)
        for name in states:
            took = clock.now() - began.pop(name, clock.now())
            message = f"{name} was over after {clock.spell(took)}."
            self._telemetry.log("settled", message, rule=name, waited=round(took, 1))
        return result

    def note_call(self, operation: str, *, strained: bool) -> None:
        """Many resources share one rate limit, so each yields when AWS pushes back.

        Limits are per operation: a throttled CreateService is no reason to poll its rollout slowly.
        """
        before = self._slowdowns.get(operation, 1)
        after = before * (SLOWDOWN if strained else RECOVERY)
        self._slowdowns[operation] = self._slowdown = min(max(after, 1), MAX_SLOWDOWN)

    def _budget(self, rule: Wait, within: float | None, waited: float) -> float:
        budget = rule.budget if within is None else within
        if budget is None:
            return math.inf
        if within is None and self.retry_timeout is not None:
            return self.retry_timeout
        # Express mode completes a native resource before it is ready, so its name is no typo.
        spent = budget == LIKELY_TYPO and waited > budget - 0.01
        return OTHER_RESOURCE if spent and self._express() else budget

    def _gap(self, pace: Pace, waited: float) -> float:
        gap = min(pace.gap(waited) * self._slowdown, SLOWEST.gap(waited))
        return gap * random.uniform(1 - JITTER, 1 + JITTER)

    def _out_of_time(self, seen: NotYet, waited: float) -> OutOfTime:
        limit = "ServiceTimeout" if clock.now() >= self.deadline - 0.01 else "RetryTimeout"
        sentences = [seen.state, seen.advice, f"Gave up after {clock.spell(waited)} ({limit})."]
        if limit == "ServiceTimeout" and seen.more_time_helps:
            sentences.append(self._request.timeout_advice)
        cause = " ".join(filter(None, sentences))
        return OutOfTime(cause, seen.error.detail if seen.error else "", seen.rule.name)


def _not_yet(call: RetryCallState) -> NotYet:
    return cast("NotYet", call.outcome and call.outcome.exception())
