"""Reads what is new in the events of a stack and of its nested stacks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import STACK, in_progress

_STARTS = {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "DELETE_IN_PROGRESS", "IMPORT_IN_PROGRESS"}


@dataclass(frozen=True)
class Operation:
    """A create, update, import or delete, with its rollback, or a rollback that is started by
    hand. `at` dates its `status`."""

    action: str
    began: float
    status: str
    at: float

    @classmethod
    def begun_by(cls, event: Record) -> Self | None:
        by_hand = event.status.endswith("ROLLBACK_IN_PROGRESS")
        if not (by_hand or event.status in _STARTS):
            return None
        action = "ROLLBACK" if by_hand else event.status.partition("_")[0]
        return cls(action, event.at, event.status, event.at)

    def after(self, event: Record) -> Self:
        return replace(self, status=event.status, at=event.at)

    @property
    def in_progress(self) -> bool:
        return in_progress(self.status)

    @property
    def succeeded(self) -> bool:
        return self.status.endswith(f"{self.action}_COMPLETE")


class StackEvents:
    """Without `since`, the first read gives the events of the operation under way, if any."""

    def __init__(self, reader: Reader, stack_id: str, since: float | None = None) -> None:
        self.stack_id = stack_id
        self._reader = reader
        self._since = since
        self._began = since or 0
        self._seen: set[str] = set()
        self._nested: dict[str, StackEvents] = {}
        # The nested stacks that are still to be read, with their status in this one.
        self._unfinished: dict[str, str] = {}

    def read(self) -> Iterator[Record]:
        """Each event once, and a stack's oldest first. A read that raises loses none."""
        for record in self._unseen():
            if record.of_stack:
                if record.status in _STARTS or not self._began:
                    self._began = record.at
            elif record.resource_type == STACK and record.physical_id:
                self._unfinished[record.physical_id] = record.status
            yield record
        for stack_id, status in list(self._unfinished.items()):
            first = StackEvents(self._reader, stack_id, self._began)
            events = self._nested.setdefault(stack_id, first).read()
            yield from (record for record in events if not record.of_stack)
            if not in_progress(status):
                del self._unfinished[stack_id]

    def _unseen(self) -> list[Record]:
        found: dict[str, Record] = {}
        since, asked = self._since, ("cloudformation", "DescribeStackEvents", "StackEvents")
        for row in self._reader.items(*asked, StackName=self.stack_id):
            record = Record.of(row)._replace(stack_id=self.stack_id)
            if row["EventId"] in self._seen or record.at < (since or 0):
                break
            if since is None and self._ends_an_operation(record):
                self._seen.add(row["EventId"])
                since = record.at
                break
            found[row["EventId"]] = record
        self._seen.update(found)
        self._since = since or 0
        return list(reversed(found.values()))

    def _ends_an_operation(self, record: Record) -> bool:
        return record.of_stack and not in_progress(record.status)
