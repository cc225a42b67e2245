"""One of selftest's stacks."""

from typing import Self

from cfn_settle.core import clock
from cfn_settle.core.errors import Failure
from cfn_settle_tools.selftest.account import Account
from cfn_settle_tools.watch.driver import StackDriver

PREFIX = "cfn-settle-selftest"
# Its value is the run's id.
TAG = PREFIX


class Stack(StackDriver):
    longest_wait = clock.minutes(45)

    def __init__(self, account: Account, name: str, stack_id: str = "") -> None:
        super().__init__(account, name, account.pause)
        self.account = account
        self.id = stack_id

    @property
    def ids(self) -> dict[str, str]:
        """Each resource's latest physical id."""
        made = (e for e in self.events if e.status in {"CREATE_COMPLETE", "UPDATE_COMPLETE"})
        return {event.logical_id: event.physical_id for event in made}

    def expect(self, status: str) -> Self:
        """Waits for the operation, which must end in this status."""
        operation = self.wait()
        why = " ".join(operation.failures[:3])
        if operation.status != status:
            raise Failure(f"The stack is {operation.status}, where {status} was expected.", why)
        if any(event.status == "DELETE_FAILED" for event in operation.events):
            raise Failure(f"The stack is {status}, but its cleanup failed.", why)
        return self

    def __str__(self) -> str:
        return f"Stack {self.name} in {self.account.place}"
