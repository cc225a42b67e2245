"""One operation on a stack, by its events."""

from collections.abc import Iterable
from itertools import chain

from cfn_settle.core import clock
from cfn_settle.core.stack.records import Record


class Operation:
    """A create, update, import or delete with its rollback, or a rollback that is started by hand.

    `events` are oldest first, and include the stack's own.
    """

    def __init__(self, events: Iterable[Record] = ()) -> None:
        self.events = list(events)

    @property
    def status(self) -> str:
        """The stack's. Empty until its first event shows."""
        return next((event.status for event in reversed(self.events) if event.of_stack), "")

    @property
    def action(self) -> str:
        first = next((event.status for event in self.events if event.of_stack), "")
        return "ROLLBACK" if "ROLLBACK" in first else first.partition("_")[0]

    @property
    def ended(self) -> bool:
        return self.status.endswith(("_COMPLETE", "_FAILED"))

    @property
    def succeeded(self) -> bool:
        """An update succeeds even if its cleanup fails to delete something. See `failures`."""
        return self.status.endswith(f"{self.action}_COMPLETE")

    @property
    def failures(self) -> list[str]:
        failed = (event for event in self.events if event.status.endswith("_FAILED"))
        return [f"{event.logical_id}: {event.reason}" for event in failed]

    @property
    def cause(self) -> str:
        """The first failure. A stack can also roll back with none, as for a bad output."""
        rollbacks = (e.reason for e in self.events if e.status.endswith("ROLLBACK_IN_PROGRESS"))
        return next(chain(self.failures, rollbacks), "")

    def of(self, logical_id: str, status: str = "") -> list[Record]:
        """A resource's events whose status ends in `status`."""
        return [e for e in self.events if e.logical_id == logical_id and e.status.endswith(status)]

    def reason(self, logical_id: str) -> str:
        """Why a resource failed."""
        return " ".join(event.reason for event in self.of(logical_id, "_FAILED"))

    def result(self, stack_name: str, article: str = "The") -> str:
        subject = f"{article} {self.action.lower()} of {stack_name}"
        if not self.ended:
            return f"{subject} has not ended: it was last seen {self.status}."
        times = [event.at for event in self.events if event.of_stack]
        outcome = "succeeded" if self.succeeded else "failed"
        return f"{subject} {outcome}: {self.status} after {clock.spell(times[-1] - times[0])}."
