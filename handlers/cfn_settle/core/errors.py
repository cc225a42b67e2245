"""The ways in which work on a request ends early."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cfn_settle.core.rules import Wait


class Failure(Exception):
    """The request fails. `cause` gives the cause and the fix; `detail` is what AWS said."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause} {detail}".strip())
        self.cause = cause
        self.detail = detail


class OutOfTime(Failure):
    """ServiceTimeout ran out, or the budget of the rule named."""

    def __init__(self, cause: str, detail: str = "", rule: str = "") -> None:
        super().__init__(cause, detail)
        self.rule = rule


class AwsError(Failure):
    """An AWS call failed. Unless it is caught, it fails the request.

    `fields` holds the error's other members, such as a ConflictException's `resourceIds`.
    """

    def __init__(
        self,
        operation: str,
        code: str,
        message: str,
        *,
        transient: bool = False,
        fields: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(f"AWS refused {operation}.", f"{code}: {message}")
        self.operation = operation
        self.code = code
        self.message = message
        self.transient = transient
        self.fields = fields or {}

    @property
    def denied(self) -> bool:
        return self.code in {"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}

    def advise(self, cause: str) -> None:
        self.cause = cause
        self.args = (f"{cause} {self.detail}",)


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except AwsError as error:
        if error.code not in codes:
            raise


class NotYet(Exception):
    """Raised by an attempt, to be tried again under `rule`. `state` is what it saw.

    `advice` replaces the rule's. `more_time_helps` says whether to advise a higher ServiceTimeout,
    should that end the wait. By default it does when the rule still had budget left.
    """

    def __init__(
        self,
        rule: "Wait",
        state: str = "",
        error: AwsError | None = None,
        *,
        advice: str | None = None,
        more_time_helps: bool | None = None,
    ) -> None:
        super().__init__(state or (error.detail if error else rule.name))
        self.rule = rule
        self.state = state
        self.error = error
        self.advice = rule.advice if advice is None else advice
        self.more_time_helps = (
            rule.budget is not None if more_time_helps is None else more_time_helps
        )


class Interruption(Exception):
    """Stops the work from outside. Resources never catch it."""


class HandOff(Interruption):
    """The invocation is about to end, and the wait is not over."""


class WatchdogFired(Interruption):
    """The watchdog has answered or handed off, so this thread must do nothing more."""


class RequestAbandoned(Interruption):
    """CloudFormation no longer waits for this request."""

    def __init__(self, why: str, *, answered: bool = False, undo: bool = True) -> None:
        super().__init__(f"CloudFormation no longer waits for this request: {why}.")
        self.answered = answered
        self.undo = undo


class DeletionStopped(Interruption):
    """The stack has moved on in the middle of a deletion."""
