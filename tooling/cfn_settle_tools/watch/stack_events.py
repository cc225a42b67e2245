"""Reads what is new in the events of a stack and of its nested stacks."""

from collections.abc import Iterator

from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import STACK, in_progress


class StackEvents:
    """Without `since`, the first read gives the events of the operation under way, if any."""

    def __init__(self, reader: Reader, stack_id: str, since: float | None = None) -> None:
        self.stack_id = stack_id
        self._reader = reader
        self._since = since
        # A nested stack's events from before this stack's latest status are of other operations.
        self._status_since = since or 0
        self._seen: set[str] = set()
        self._nested: dict[str, StackEvents] = {}
        # The nested stacks that are still to be read, with their status in this one.
        self._unfinished: dict[str, str] = {}

    def read(self) -> Iterator[Record]:
        """Each event once, and a stack's oldest first. A read that raises loses none."""
        for record in self._unseen():
            if record.of_stack:
                self._status_since = record.at
            elif record.resource_type == STACK and (nested := record.physical_id):
                events = StackEvents(self._reader, nested, self._status_since)
                self._nested.setdefault(nested, events)
                self._unfinished[nested] = record.status
            yield record
        for nested, status in list(self._unfinished.items()):
            yield from (record for record in self._nested[nested].read() if not record.of_stack)
            if not in_progress(status):
                del self._unfinished[nested]

    def _unseen(self) -> list[Record]:
        """Pages come newest first, and are read back to the first event that is not news."""
        found: dict[str, Record] = {}
        asked = "cloudformation", "DescribeStackEvents", "StackEvents"
        for row in self._reader.items(*asked, StackName=self.stack_id):
            record = Record.of(row)._replace(stack_id=self.stack_id)
            if row["EventId"] in self._seen or record.at < (self._since or 0):
                break
            if not record.status:  # ResourceStatus is optional, and a hook has its own status.
                continue
            if self._since is None and record.of_stack and not in_progress(record.status):
                self._seen.add(row["EventId"])
                self._since = record.at
                break
            found[row["EventId"]] = record
        self._seen.update(found)
        self._since = self._since or 0
        return list(reversed(found.values()))
