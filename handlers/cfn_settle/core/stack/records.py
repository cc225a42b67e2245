"""CloudFormation's rows, as values."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from cfn_settle.core.request import Json

_STACK = "AWS::CloudFormation::Stack"


class Record(NamedTuple):
    """An event, or the current status of a resource."""

    stack_id: str
    logical_id: str
    resource_type: str
    physical_id: str
    status: str
    at: float
    properties: str = ""
    reason: str = ""

    @classmethod
    def of(cls, row: Json) -> "Record":
        stamp = row.get("LastUpdatedTimestamp") or row.get("Timestamp")
        return cls(
            stack_id=row.get("StackId", ""),
            logical_id=row.get("LogicalResourceId", ""),
            resource_type=row.get("ResourceType", ""),
            physical_id=row.get("PhysicalResourceId", ""),
            status=row.get("ResourceStatus", ""),
            at=stamp.timestamp() if stamp else 0,
            properties=row.get("ResourceProperties", ""),
            reason=row.get("ResourceStatusReason", ""),
        )

    @property
    def of_stack(self) -> bool:
        """A resource may have the stack's name as its logical id, and a custom one its id too."""
        return self.resource_type == _STACK and self.physical_id == self.stack_id != ""

    @property
    def live(self) -> bool:
        return not self.status.startswith("DELETE_") and self.status != "CREATE_FAILED"

    @property
    def dropped(self) -> bool:
        return self.status in {"DELETE_COMPLETE", "DELETE_SKIPPED"}

    def holds(self, physical_id: str) -> bool:
        """Whether this resource has the id, or may be about to."""
        settled_on_another = self.physical_id != physical_id and self.status.endswith("_COMPLETE")
        return not (self.dropped or settled_on_another)

    @property
    def created(self) -> bool:
        return self.status not in {"CREATE_IN_PROGRESS", "CREATE_FAILED"}

    @property
    def given(self) -> Json | None:
        """An event's properties. None if they were cut short, or if NoEcho masked them all."""
        return without_token(self._shown()) or None

    @property
    def token(self) -> str:
        return str(self._shown().get("ServiceToken", ""))

    def _shown(self) -> Json:
        try:
            shown = json.loads(self.properties)
        except (ValueError, RecursionError):
            return {}
        return shown if isinstance(shown, dict) and "****" not in shown else {}


class Summary(NamedTuple):
    """A stack, as DescribeStacks gives it."""

    status: str
    since: float
    tags: dict[str, str]
    root_id: str
    express: bool

    @classmethod
    def of(cls, row: Json) -> "Summary":
        return cls(
            status=row["StackStatus"],
            since=(row.get("LastUpdatedTime") or row["CreationTime"]).timestamp(),
            tags={tag["Key"]: tag.get("Value", "") for tag in row.get("Tags", [])},
            root_id=row.get("RootId", ""),
            express=row.get("DeploymentConfig", {}).get("Mode") == "EXPRESS",
        )

    def as_event(self, stack_id: str) -> Record:
        return Record(stack_id, "", _STACK, stack_id, self.status, self.since)


def without_token(properties: object) -> Json:
    named = properties if isinstance(properties, dict) else {}
    return {name: value for name, value in named.items() if name != "ServiceToken"}


def led_by_status(events: list[Record], status: Record | None) -> list[Record]:
    """The events, led by a resource's status if that is newer, or is missing from among them."""
    if status is None:
        return events
    own = [each for each in events if each.logical_id == status.logical_id and not each.of_stack]
    newer = all(event.at < status.at for event in own)
    shown = {(event.status, event.physical_id) for event in own}
    missing = (status.status, status.physical_id) not in shown
    return [status, *events] if newer or (missing and status.at >= events[-1].at) else events


def current_records(records: Iterable[Record]) -> list[Record]:
    """The latest of each resource. The cleanup of an id that was replaced does not count."""
    latest: dict[str, Record] = {}
    for record in sorted(records, key=lambda record: record.at):
        before = latest.get(record.logical_id, record)
        if before.physical_id == record.physical_id or not record.status.startswith("DELETE_"):
            latest[record.logical_id] = record
    return list(latest.values())
