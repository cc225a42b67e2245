"""Writes what happens in a stack to its records and events."""

from cfn_settle_tools.local_aws.base import Json
from tests.simulation.records import OPERATION_STARTS, Records, StackRecord
from tests.simulation.timeline import Timeline


class Ledger:
    def __init__(self, record: StackRecord, records: Records, timeline: Timeline) -> None:
        self.id = record.id
        self.name = record.id.split("/")[1]
        self.record = record
        self._records = records
        self._timeline = timeline
        self._padding: list[str] = []
        self._operations = 0

    def enter(self, status: str) -> None:
        """The stack itself takes this status."""
        begins = status in OPERATION_STARTS or status.endswith("ROLLBACK_IN_PROGRESS")
        if begins and status != self.record.status:
            self._operations += 1  # A rollback has an OperationId of its own.
        self.record.status = status
        if status in OPERATION_STARTS:
            self.record.since = self._timeline.time()
        self.note(self.name, "AWS::CloudFormation::Stack", status, self.id, current=False)

    def note(
        self,
        name: str,
        type_name: str,
        status: str,
        physical_id: str,
        *,
        current: bool = True,
        **details: str,
    ) -> None:
        """An event. Unless it is about an earlier physical id, it is the resource's record too."""
        row = self._add_event(name, type_name, status, physical_id, details)
        if current:
            self.record.resources[name] = row
            self._publish()

    def forget(self, name: str) -> None:
        self.record.resources.pop(name, None)
        self._publish()

    def pad(self, count: int) -> None:
        """Add native resources, which only make the stack's lists long."""
        self._padding = [f"Queue{number}" for number in range(count)]
        self._move_padding("CREATE")

    def _move_padding(self, verb: str) -> None:
        for name in self._padding:
            for status in (f"{verb}_IN_PROGRESS", f"{verb}_COMPLETE"):
                row = self._add_event(name, "AWS::SQS::Queue", status, name.lower(), {})
                self.record.resources[name] = row
        self._publish()

    def _add_event(
        self, name: str, type_name: str, status: str, physical_id: str, details: dict[str, str]
    ) -> Json:
        row: Json = {"LogicalResourceId": name, "ResourceType": type_name, "ResourceStatus": status}
        row["Timestamp"] = self._timeline.time()
        if physical_id:
            row["PhysicalResourceId"] = physical_id
        ids = {
            "StackId": self.id,
            "EventId": f"{self.name}-{len(self.record.events)}",
            "OperationId": f"{self.name}-operation-{self._operations}",
        }
        self.record.events.append(row | ids | details)
        return row

    def _publish(self) -> None:
        self._records.replica.publish(self.id, self.record.resources)
