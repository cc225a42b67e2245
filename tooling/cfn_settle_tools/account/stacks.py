"""What CloudFormation has on record of the region's stacks."""

import json
from collections.abc import Iterator
from functools import cache, cached_property

from cfn_settle.core.errors import AwsError
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.account.reader import Reader

STACK = "AWS::CloudFormation::Stack"
MASK = "****"
_ABSENT = "does not exist"
_SUCCESSES = {"CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "IMPORT_COMPLETE"}


def in_progress(status: str) -> bool:
    """A stack in REVIEW_IN_PROGRESS only holds a change set."""
    return status.endswith("_IN_PROGRESS") and status != "REVIEW_IN_PROGRESS"


def _record(row: Json) -> Record:
    """A native service's physical id may be `<arn>|<cluster>`. This gives the ARN."""
    record = Record.of(row)
    if record.resource_type != EcsService.native_type:
        return record
    return record._replace(physical_id=record.physical_id.partition("|")[0])


class Stack:
    """A snapshot: each page of its resources and events is read once."""

    def __init__(self, reader: Reader, description: Json) -> None:
        self._reader = reader
        self._description = description
        self._page = cache(self._read_page)
        self.id: str = description["StackId"]
        self.name: str = description["StackName"]
        self.status: str = description["StackStatus"]

    @property
    def in_progress(self) -> bool:
        return in_progress(self.status)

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

    def records(self) -> list[Record]:
        """With those of deleted resources, which a rolled-back or deleted stack still lists."""
        return list(self._listed("ListStackResources", "StackResourceSummaries"))

    def resources(self) -> dict[str, Record]:
        return {each.logical_id: each for each in self.records() if not each.dropped}

    def of_type(self, type_name: str) -> list[Record]:
        """Those that have a physical id."""
        records = self.resources().values()
        return [each for each in records if each.resource_type == type_name and each.physical_id]

    def events(self) -> Iterator[Record]:
        """Newest first. Pages are read as they are needed."""
        return self._listed("DescribeStackEvents", "StackEvents")

    def events_since_success(self, resources: list[Record]) -> list[Record]:
        """Back to the start of the operation in which each of these last succeeded."""
        wanted, events = {each.logical_id for each in resources if each.created}, []
        for event in self.events() if wanted else ():
            events.append(event)
            if event.of_stack and not (wanted or "IN_PROGRESS" in event.status):
                break
            if event.status in _SUCCESSES:
                wanted.discard(event.logical_id)
        return events

    def history(self, logical_id: str) -> History:
        events = self.events_since_success([self.resources()[logical_id]])
        return History.of(events, self.id, logical_id)

    def template_body(self) -> str:
        """As it was submitted, before any transform."""
        body = self._reader.read(
            "cloudformation", "GetTemplate", StackName=self.id, TemplateStage="Original"
        )["TemplateBody"]
        # botocore parses a JSON template, and leaves a YAML one as text.
        return body if isinstance(body, str) else json.dumps(body)

    def _listed(self, operation: str, key: str) -> Iterator[Record]:
        token = None
        while token != "":
            records, token = self._page(operation, key, token)
            yield from records

    def _read_page(self, operation: str, key: str, token: str | None) -> tuple[list[Record], str]:
        asked = {"StackName": self.id} | ({"NextToken": token} if token else {})
        page = self._reader.read("cloudformation", operation, **asked)
        return list(map(_record, page.get(key, []))), page.get("NextToken") or ""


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

    def deleted(self) -> list[Stack]:
        """Those of the last 90 days, without their parameters and outputs."""
        asked = {"StackStatusFilter": ["DELETE_COMPLETE"]}
        rows = self._reader.items("cloudformation", "ListStacks", "StackSummaries", **asked)
        return [self._keep(row) for row in rows]

    def with_nested(self, stack: Stack) -> list[Stack]:
        children = filter(None, (self.find(each.physical_id) for each in stack.of_type(STACK)))
        return [stack, *(each for child in children for each in self.with_nested(child))]

    def exports(self) -> dict[str, str]:
        outputs = (row for stack in self.all() for row in stack.outputs.values())
        return {row["ExportName"]: row["OutputValue"] for row in outputs if row.get("ExportName")}

    def record(self, owner: Owner) -> Record | None:
        """Of the resource that a target's tags name. None once it has left its stack."""
        stack = self.find(owner.stack_id)
        if stack is None or stack.status == "DELETE_COMPLETE":
            return None
        return stack.resources().get(owner.logical_id)

    def holds(self, owner: Owner, physical_id: str) -> bool:
        """Whether that resource still has the target, or may be about to."""
        if (record := self.record(owner)) is None:
            return False
        return record.physical_id == physical_id or not record.status.endswith("_COMPLETE")

    def status(self, stack_id: str) -> str:
        stack = self.find(stack_id)
        return stack.status if stack else ""

    def holders(self, physical_id: str) -> list[Record]:
        """The resources that have this id, in one stack of this region: AWS gives no more."""
        found = self._reader.find(
            "cloudformation",
            "DescribeStackResources",
            absent=_ABSENT,
            PhysicalResourceId=physical_id,
        )
        records = list(map(Record.of, (found or {}).get("StackResources", [])))
        # Only a stack's first 100 resources are listed, so the holder may not be among them.
        return [each for each in records if each.physical_id == physical_id] or records

    @cached_property
    def _listing(self) -> list[Stack] | AwsError:
        rows = self._reader.items("cloudformation", "DescribeStacks", "Stacks")
        try:
            return list(map(self._keep, rows))
        except AwsError as error:
            return error

    def _keep(self, description: Json) -> Stack:
        return self._by_id.setdefault(description["StackId"], Stack(self._reader, description))
