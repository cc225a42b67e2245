"""What CloudFormation has on record of the region's stacks."""

import json
from collections.abc import Iterator
from functools import cache, cached_property, partial

from cfn_settle.core.errors import AwsError
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.reader import StackReader
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.account.reader import CannotRun, Reader

STACK = "AWS::CloudFormation::Stack"
MASK = "****"
_SUCCESSES = {"CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE", "IMPORT_COMPLETE"}


def in_progress(status: str) -> bool:
    """A stack in REVIEW_IN_PROGRESS only holds a change set."""
    return status.endswith("_IN_PROGRESS") and status != "REVIEW_IN_PROGRESS"


def _with_arn(record: Record) -> Record:
    """A native service's physical id may be `<arn>|<cluster>`."""
    if record.resource_type != EcsService.native_type:
        return record
    return record._replace(physical_id=record.physical_id.partition("|")[0])


class Stack:
    """A snapshot: each page of its resources and events is read once."""

    def __init__(self, reader: Reader, description: Json) -> None:
        self._reader = reader
        self._description = description
        calls = StackReader(partial(reader.read, "cloudformation"))
        self._events = cache(calls.events)
        self._resources = cache(calls.resources)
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
        return self._unmasked("ParameterValue", default="")

    @property
    def ssm_values(self) -> dict[str, str]:
        """What CloudFormation read for the parameters of an SSM type."""
        return self._unmasked("ResolvedValue", default=MASK)

    @property
    def outputs(self) -> dict[str, Json]:
        return {row["OutputKey"]: row for row in self._description.get("Outputs", [])}

    def records(self) -> list[Record]:
        """With those of deleted resources, which a rolled-back or deleted stack still lists."""
        return list(map(_with_arn, self._resources(self.id)))

    def resources(self) -> dict[str, Record]:
        return {each.logical_id: each for each in self.records() if not each.dropped}

    def of_type(self, type_name: str) -> list[Record]:
        """Those that have a physical id."""
        records = self.resources().values()
        return [each for each in records if each.resource_type == type_name and each.physical_id]

    def events(self) -> Iterator[Record]:
        """Newest first. Pages are read as they are needed."""
        token = ""
        while True:
            page, token = self._events(self.id, token)
            yield from map(_with_arn, page)
            if not token:
                return

    def events_since_success(self, resources: list[Record]) -> list[Record]:
        """Back to the start of the operation in which each of these last succeeded."""
        wanted = {each.logical_id for each in resources if each.created}
        events = []
        for event in self.events() if wanted else ():
            events.append(event)
            ends_an_operation = event.of_stack and "IN_PROGRESS" not in event.status
            if ends_an_operation and not wanted:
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

    def _unmasked(self, key: str, default: str) -> dict[str, str]:
        rows = self._description.get("Parameters", [])
        values = {row["ParameterKey"]: row.get(key, default) for row in rows}
        return {name: value for name, value in values.items() if value != MASK}


class Stacks:
    """A snapshot: each stack is described once."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.calls = _HandlerCalls(self)
        self._by_id: dict[str, Stack] = {}

    def find(self, name_or_id: str) -> Stack | None:
        """A deleted stack is found by its id only, and for 90 days."""
        if name_or_id in self._by_id:
            return self._by_id[name_or_id]
        asked = {"StackName": name_or_id, "absent": "does not exist"}
        found = self.reader.find("cloudformation", "DescribeStacks", **asked)
        return self._keep(found["Stacks"][0]) if found else None

    def named(self, name: str) -> Stack:
        if stack := self.find(name):
            return stack
        raise CannotRun(f'Stack "{name}" does not exist in {self.reader.place}.')

    def all(self) -> list[Stack]:
        if isinstance(self._listing, AwsError):
            raise self._listing
        return self._listing

    def deleted(self) -> list[Stack]:
        """Those of the last 90 days, without their parameters and outputs."""
        asked = {"StackStatusFilter": ["DELETE_COMPLETE"]}
        rows = self.reader.items("cloudformation", "ListStacks", "StackSummaries", **asked)
        return [self._keep(row) for row in rows]

    def with_nested(self, stack: Stack) -> list[Stack]:
        children = filter(None, (self.find(each.physical_id) for each in stack.of_type(STACK)))
        return [stack, *(each for child in children for each in self.with_nested(child))]

    def record(self, owner: Owner) -> Record | None:
        """Of the resource that a target's tags name. None once it has left its stack."""
        return self.calls.record(*owner.resource)

    @cached_property
    def _listing(self) -> list[Stack] | AwsError:
        rows = self.reader.items("cloudformation", "DescribeStacks", "Stacks")
        try:
            return list(map(self._keep, rows))
        except AwsError as error:
            return error

    def _keep(self, description: Json) -> Stack:
        return self._by_id.setdefault(description["StackId"], Stack(self.reader, description))


class _HandlerCalls(StackReader):
    """The reads of CloudFormation that the handlers' code makes, with the user's credentials."""

    def __init__(self, stacks: Stacks) -> None:
        super().__init__(partial(stacks.reader.read, "cloudformation"))
        self._stacks = stacks

    def record(self, stack_id: str, logical_id: str) -> Record | None:
        """From the snapshot: the read-only policy does not grant DescribeStackResource."""
        stack = self._stacks.find(stack_id)
        if stack is None or stack.status == "DELETE_COMPLETE":
            return None
        return stack.resources().get(logical_id)
