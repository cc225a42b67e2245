"""A stack's events, grouped into its operations and one resource's attempts in them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cfn_settle.core.request import MAX_STACK_LAG, Json
from cfn_settle.core.stack.records import Record

_STARTS = {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "DELETE_IN_PROGRESS", "IMPORT_IN_PROGRESS"}


class Operation(NamedTuple):
    """A stack's create, update or delete, with its rollback and cleanup, as far as it had got.

    `follows` is the stack's status before it. `first_began` is earlier than `began` after failures
    with rollback disabled: it dates the first operation since the stack was last COMPLETE.
    `never_complete` says that there has been no such time since its create began.
    """

    status: str = ""
    began: float = 0
    first_began: float = 0
    follows: str = ""
    never_complete: bool = False

    def after(self, event: Record) -> "Operation":
        # A transform that runs without a change set logs the operation's start a second time.
        if event.status not in _STARTS or event.status == self.status:
            return self._replace(status=event.status)
        if self.status.endswith("_COMPLETE"):
            return Operation(event.status, event.at, event.at, self.status)
        never_complete = self.never_complete or event.status == "CREATE_IN_PROGRESS"
        return Operation(event.status, event.at, self.first_began, self.status, never_complete)

    @property
    def rolls_back(self) -> bool:
        """With OnFailure=DELETE, as in StackSets, a failed create never says ROLLBACK."""
        if self.status == "DELETE_IN_PROGRESS":
            return self.never_complete
        return "ROLLBACK" in self.status and self.status.endswith("_IN_PROGRESS")

    @property
    def deletes_all(self) -> bool:
        return self.status.startswith(("DELETE_", "ROLLBACK_"))


class Attempt(NamedTuple):
    """One Create, Update or Delete of a resource. `properties` is None if its events hide them."""

    action: str
    operation: Operation
    began: float
    ended: float
    outcome: str
    id_before: str
    physical_id: str
    properties: Json | None

    @property
    def running(self) -> bool:
        return self.outcome == "IN_PROGRESS"

    @property
    def succeeded(self) -> bool:
        return self.outcome == "COMPLETE"

    @property
    def deletes(self) -> bool:
        return self.action == "Delete"

    @property
    def applied(self) -> bool:
        return self.succeeded and not self.deletes

    @property
    def deleted(self) -> bool:
        return self.succeeded and self.deletes

    def was_at_work(self, moment: float) -> bool:
        """A cancelled request goes on making calls until the events show it the cancellation."""
        return self.began <= moment <= self.ended + MAX_STACK_LAG


class History(NamedTuple):
    """One resource's attempts, oldest first: the request's `own`, and those around it.

    `latest` is where the stack stands now. No event is missing from `complete_since` on. `denied`
    is what IAM said, if it refused a read of the stack.
    """

    latest: Operation = Operation()
    earlier: tuple[Attempt, ...] = ()
    own: Attempt | None = None
    later: tuple[Attempt, ...] = ()
    complete_since: float = 0
    denied: str = ""

    @classmethod
    def of(cls, events: Sequence[Record], stack_id: str, logical_id: str) -> "History":
        """`events` are newest first. Every attempt counts as earlier than the next request."""
        operation, attempts = Operation(), list[Attempt]()
        for event in reversed(events):
            if event.status and event.of_stack and event.stack_id == stack_id:
                operation = operation.after(event)
            elif event.status and event.logical_id == logical_id:
                _add(attempts, event, operation)
        return cls(operation, tuple(attempts))

    def split(self, own: Attempt | None, moment: float) -> "History":
        """Around a request's own attempt or, if the events do not show that, around its date."""
        attempts = self.attempts
        index = attempts.index(own) if own else sum(each.began < moment for each in attempts)
        later = attempts[index + 1 :] if own else attempts[index:]
        return self._replace(earlier=attempts[:index], own=own, later=later)

    def covers(self, moment: float) -> bool:
        return not self.denied and self.complete_since <= moment

    @property
    def operation(self) -> Operation:
        """The operation that sent the request, as it stood then."""
        return self.own.operation if self.own else self.latest

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        return self.earlier + self.from_request

    @property
    def from_request(self) -> tuple[Attempt, ...]:
        return (self.own, *self.later) if self.own else self.later

    @property
    def recent(self) -> list[Attempt]:
        """The attempts since the stack was last COMPLETE before the request."""
        return [each for each in self.attempts if each.began >= self.operation.first_began]

    @property
    def ended(self) -> bool:
        """Whether CloudFormation has stopped waiting for the request."""
        return not self.own.running if self.own else bool(self.later)

    @property
    def retrying(self) -> bool:
        """Whether the resource's last Create or Update failed, and was not rolled back."""
        if self.operation.rolls_back or self.operation.status.endswith("_COMPLETE"):
            return False
        ended = [each for each in self.earlier if not (each.deletes or each.running)]
        return bool(ended) and not ended[-1].succeeded and ended[-1] in self.recent

    @property
    def last_applied(self) -> Json | None:
        """The properties that the resource last succeeded with. None if the events hide them."""
        applied = [each for each in self.earlier if each.applied]
        return applied[-1].properties if applied else None


def _add(attempts: list[Attempt], event: Record, operation: Operation) -> None:
    """Carry an attempt on with this event, or start one. Several ids can be deleted at once."""
    verb, _, outcome = event.status.partition("_")
    action, physical_id = verb.capitalize(), event.physical_id
    ended = math.inf if outcome == "IN_PROGRESS" else event.at
    for index, each in enumerate(attempts):
        if not each.running:
            continue
        same = each.action == action and (each.physical_id == physical_id or not each.deletes)
        if same and (outcome != "IN_PROGRESS" or each.operation == operation):
            attempts[index] = each._replace(physical_id=physical_id, outcome=outcome, ended=ended)
            return
        if not each.deletes:
            # A cancelled attempt may log no failure, as when its stack is deleted.
            attempts[index] = each._replace(outcome="FAILED", ended=event.at)
    attempts.append(
        Attempt(action, operation, event.at, ended, outcome, physical_id, physical_id, event.given)
    )
