"""What CloudFormation has on record of the region's stacks."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cfn_settle.core.errors import AwsError
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.template.pack import is_custom

STACK = "AWS::CloudFormation::Stack"
MASK = "****"
_ABSENT = "does not exist"
_SUCCESSES = {"CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "IMPORT_COMPLETE"}
_DROPPED = {"DELETE_COMPLETE", "DELETE_SKIPPED"}


@dataclass(frozen=True)
class StackResource:
    logical_id: str
    type: str
    physical_id: str
    status: str
    reason: str

    @classmethod
    def of(cls, row: Json) -> "StackResource":
        """From a resource's summary, or from one of its events."""
        physical_id = row.get("PhysicalResourceId", "")
        if row["ResourceType"] == "AWS::ECS::Service":
            physical_id = physical_id.partition("|")[0]  # It may be `<arn>|<cluster>`.
        return cls(
            row["LogicalResourceId"],
            row["ResourceType"],
            physical_id,
            row["ResourceStatus"],
            row.get("ResourceStatusReason", ""),
        )

    @property
    def is_custom(self) -> bool:
        return is_custom(self.type)

    @property
    def created(self) -> bool:
        return self.status not in {"CREATE_IN_PROGRESS", "CREATE_FAILED"}


class Stack:
    def __init__(self, reader: Reader, description: Json) -> None:
        self._reader = reader
        self._description = description
        self._resources: dict[str, StackResource] | None = None
        self.id: str = description["StackId"]
        self.name: str = description["StackName"]
        self.status: str = description["StackStatus"]

    @property
    def in_progress(self) -> bool:
        return self.status.endswith("_IN_PROGRESS") and self.status != "REVIEW_IN_PROGRESS"

    @property
    def matches_template(self) -> bool:
        """Whether its template and parameters are those that its resources last succeeded with."""
        return self.status in _SUCCESSES

    @property
    def parameters(self) -> dict[str, str]:
        """Without those that NoEcho masks."""
        rows = self._description.get("Parameters", [])
        values = {row["ParameterKey"]: row.get("ParameterValue", "") for row in rows}
        return {name: value for name, value in values.items() if value != MASK}

    @property
    def ssm_values(self) -> dict[str, str]:
        rows = self._description.get("Parameters", [])
        resolved = (row for row in rows if row.get("ResolvedValue", MASK) != MASK)
        return {row["ParameterKey"]: row["ResolvedValue"] for row in resolved}

    @property
    def outputs(self) -> dict[str, Json]:
        return {row["OutputKey"]: row for row in self._description.get("Outputs", [])}

    def resources(self) -> dict[str, StackResource]:
        if self._resources is None:
            rows = self._list("ListStackResources", "StackResourceSummaries")
            listed = map(StackResource.of, rows)
            self._resources = {r.logical_id: r for r in listed if r.status not in _DROPPED}
        return self._resources

    def events(self) -> Iterator[Json]:
        """Newest first. Pages are read as they are needed."""
        return self._list("DescribeStackEvents", "StackEvents")

    def recorded_properties(self, resources: list[StackResource]) -> dict[str, Json]:
        """What each resource last succeeded with, if its event says. Reads no further back."""
        wanted = {(each.logical_id, each.physical_id) for each in resources if each.created}
        found: dict[str, Json] = {}
        for event in self.events() if wanted else ():
            key = event["LogicalResourceId"], event.get("PhysicalResourceId", "")
            if key in wanted and event["ResourceStatus"] in _SUCCESSES:
                found[key[0]] = properties_in(event)
                wanted.remove(key)
                if not wanted:
                    break
        return found

    def template_body(self) -> str:
        """As it was submitted, before any transform."""
        body = self._reader.read(
            "cloudformation", "GetTemplate", StackName=self.id, TemplateStage="Original"
        )["TemplateBody"]
        # botocore parses a JSON template, and leaves a YAML one as text.
        return body if isinstance(body, str) else json.dumps(body)

    def _list(self, operation: str, key: str) -> Iterator[Json]:
        return self._reader.items("cloudformation", operation, key, StackName=self.id)


class Stacks:
    """A snapshot: each stack is described once."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._by_id: dict[str, Stack] = {}

    def find(self, name_or_id: str) -> Stack | None:
        """A deleted stack is found by its id only, and for 90 days."""
        if name_or_id in self._by_id:
            return self._by_id[name_or_id]
        found = self._reader.find(
            "cloudformation", "DescribeStacks", absent=_ABSENT, StackName=name_or_id
        )
        return self._keep(found["Stacks"][0]) if found else None

    def all(self) -> list[Stack]:
        if isinstance(self._listing, AwsError):
            raise self._listing
        return self._listing

    def with_nested(self, stack: Stack) -> list[Stack]:
        ids = (each.physical_id for each in stack.resources().values() if each.type == STACK)
        children = filter(None, map(self.find, filter(None, ids)))
        return [stack, *(each for child in children for each in self.with_nested(child))]

    def exports(self) -> dict[str, str]:
        outputs = (row for stack in self.all() for row in stack.outputs.values())
        return {row["ExportName"]: row["OutputValue"] for row in outputs if row.get("ExportName")}

    def holds(self, owner: Owner, physical_id: str) -> bool:
        """Whether the resource that a target's tags name still has it, or may be about to."""
        stack = self.find(owner.stack_id)
        record = stack.resources().get(owner.logical_id) if stack else None
        if stack is None or record is None or stack.status == "DELETE_COMPLETE":
            return False
        return record.physical_id == physical_id or not record.status.endswith("_COMPLETE")

    def holder_of(self, physical_id: str) -> str | None:
        """The id of a stack in which a resource of any type has this physical id."""
        found = self._reader.find(
            "cloudformation",
            "DescribeStackResources",
            absent=_ABSENT,
            PhysicalResourceId=physical_id,
        )
        rows = (found or {}).get("StackResources", [])
        # Only a stack's first 100 resources are listed, so the holder may not be among them.
        holders = [row for row in rows if row.get("PhysicalResourceId") == physical_id] or rows
        return next((r["StackId"] for r in holders if r["ResourceStatus"] not in _DROPPED), None)

    @cached_property
    def _listing(self) -> list[Stack] | AwsError:
        rows = self._reader.items("cloudformation", "DescribeStacks", "Stacks")
        try:
            return list(map(self._keep, rows))
        except AwsError as error:
            return error

    def _keep(self, description: Json) -> Stack:
        return self._by_id.setdefault(description["StackId"], Stack(self._reader, description))


def properties_in(event: Json) -> Json:
    """Empty if the event has none, or they are cut short."""
    try:
        properties = json.loads(event.get("ResourceProperties", ""))
    except ValueError:
        return {}
    return properties if isinstance(properties, dict) else {}
