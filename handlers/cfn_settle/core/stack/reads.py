"""What CloudFormation has on record."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from cfn_settle.core.aws import Api
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json, Request

# X-Amz-Date drops the fraction of a second, and two AWS clocks are being compared.
CLOCK_SKEW = 2
# Nothing says that a request's IN_PROGRESS is stamped before its URL is signed.
LATEST_START = 30
DEPLOYING = {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"}


@dataclass(frozen=True)
class Record:
    """A resource's status, or one of its events."""

    stack_id: str
    logical_id: str
    resource_type: str
    physical_id: str
    status: str
    at: float
    properties: str = ""
    reason: str = ""

    @property
    def live(self) -> bool:
        return not self.status.startswith("DELETE_") and self.status != "CREATE_FAILED"

    @property
    def dropped(self) -> bool:
        return self.status in {"DELETE_COMPLETE", "DELETE_SKIPPED"}

    @property
    def working(self) -> bool:
        return self.live and self.status.endswith("_IN_PROGRESS")

    @property
    def given(self) -> Json:
        """The properties in an event. NoEcho values may be masked, and long ones cut short."""
        try:
            return _without_token(json.loads(self.properties))
        except (ValueError, RecursionError):
            return {}

    def asks_for(self, properties: object) -> bool:
        return bool(self.given) and self.given == _without_token(properties)

    def newer_than(self, request: Request) -> bool:
        return self.at > request.issued_at + CLOCK_SKEW


@dataclass(frozen=True)
class Summary:
    status: str
    since: float
    tags: dict[str, str]
    root_id: str = ""

    @property
    def going_away(self) -> bool:
        """Every resource is being deleted. Neither status can be left over from an earlier time."""
        return self.status in {"DELETE_IN_PROGRESS", "ROLLBACK_IN_PROGRESS"}

    def may_be_adding(self, request: Request) -> bool:
        return self.status in DEPLOYING and self.since <= request.issued_at + LATEST_START


class Stack:
    def __init__(self, api: Api, request: Request) -> None:
        self._api = api
        self._request = request

    def without_retries(self) -> "Stack":
        return Stack(self._api.without_retries(), self._request)

    def record(self, stack_id: str = "", logical_id: str = "") -> Record | None:
        """The request's own resource, unless another is named."""
        found = self._read(
            "DescribeStackResource",
            StackName=stack_id or self._request.stack_id,
            LogicalResourceId=logical_id or self._request.logical_id,
        )
        return _record(found["StackResourceDetail"]) if found else None

    def summary(self, stack_id: str = "") -> Summary | None:
        found = self._read("DescribeStacks", StackName=stack_id or self._request.stack_id)
        if not found or not found["Stacks"]:
            return None
        stack = found["Stacks"][0]
        return Summary(
            status=stack["StackStatus"],
            since=(stack.get("LastUpdatedTime") or stack["CreationTime"]).timestamp(),
            tags={tag["Key"]: tag.get("Value", "") for tag in stack.get("Tags", [])},
            root_id=stack.get("RootId", ""),
        )

    def resources(self) -> Iterator[Record]:
        return self._list("ListStackResources", "StackResourceSummaries")

    def events(self) -> Iterator[Record]:
        """Newest first. A page is read when it is reached."""
        return self._list("DescribeStackEvents", "StackEvents")

    def manager_of(self, physical_id: str) -> str | None:
        """The stack, in this region, in which a resource other than ours has this id."""
        found = self._read("DescribeStackResources", PhysicalResourceId=physical_id)
        records = [_record(row) for row in (found or {}).get("StackResources", [])]
        ours = (self._request.stack_id, self._request.logical_id)
        # Only a stack's first 100 resources are listed, so ours may not be among them.
        holders = [record for record in records if record.physical_id == physical_id] or records
        for record in holders:
            if not record.dropped and (record.stack_id, record.logical_id) != ours:
                return record.stack_id
        return None

    def _read(self, operation: str, **params: str) -> Json | None:
        try:
            return self._api.read(operation, **params)
        except AwsError as error:
            if _absent(error):
                return None
            raise

    def _list(self, operation: str, key: str) -> Iterator[Record]:
        try:
            yield from map(
                _record, self._api.items(operation, key, StackName=self._request.stack_id)
            )
        except AwsError as error:
            if not _absent(error):
                raise


def _absent(error: AwsError) -> bool:
    return error.code == "ValidationError" and "does not exist" in error.message


def _without_token(properties: object) -> Json:
    named = properties if isinstance(properties, dict) else {}
    return {name: value for name, value in named.items() if name != "ServiceToken"}


def _record(row: Json) -> Record:
    stamp = row.get("LastUpdatedTimestamp") or row.get("Timestamp")
    return Record(
        stack_id=row.get("StackId", ""),
        logical_id=row.get("LogicalResourceId", ""),
        resource_type=row.get("ResourceType", ""),
        physical_id=row.get("PhysicalResourceId", ""),
        status=row.get("ResourceStatus", ""),
        at=stamp.timestamp() if stamp else 0,
        properties=row.get("ResourceProperties", ""),
        reason=row.get("ResourceStatusReason", ""),
    )
