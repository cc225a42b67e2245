"""One of selftest's stacks. It is followed by its events: its status may be an earlier one's."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile

from cfn_settle.core import clock
from cfn_settle.core.request import Json
from cfn_settle_tools.selftest.account import Account

PREFIX = "cfn-settle-selftest"
# Its value is the run's id.
TAG = PREFIX
_LONGEST_WAIT = clock.minutes(45)


class Unexpected(Exception):
    """A step did not end as it should. The message says what was seen."""


@dataclass
class Operation:
    """`status` is empty until it has ended. Its rollback is part of it."""

    status: str = ""
    events: list[Json] = field(default_factory=list)

    def of(self, logical_id: str, status: str = "") -> list[Json]:
        own = (event for event in self.events if event["LogicalResourceId"] == logical_id)
        return [event for event in own if event["ResourceStatus"].endswith(status)]

    def reason(self, logical_id: str, status: str = "_FAILED") -> str:
        reasons = (event.get("ResourceStatusReason") for event in self.of(logical_id, status))
        return " ".join(filter(None, reasons))

    @property
    def failures(self) -> list[str]:
        return [
            f"{event['LogicalResourceId']}: {event.get('ResourceStatusReason', '')}"
            for event in self.events
            if event["ResourceStatus"].endswith("_FAILED")
        ]

    def expect(self, status: str) -> "Operation":
        """An update or a rollback is COMPLETE even if its cleanup failed, so that counts too."""
        undeleted = any(event["ResourceStatus"] == "DELETE_FAILED" for event in self.events)
        if self.status != status or undeleted:
            ended = f"The stack is {self.status}, where {status} was expected."
            raise Unexpected(" ".join([ended, *self.failures[:3]]))
        return self


class Stack:
    """A method that changes it only begins the operation, and `wait` follows that.

    `ids` has each resource's latest physical id, and `types` its type.
    """

    def __init__(self, account: Account, name: str, stack_id: str = "") -> None:
        self.account = account
        self.name = name
        self.id = stack_id
        self.ids: dict[str, str] = {}
        self.types: dict[str, str] = {}
        self.status = ""
        self.operation = Operation()
        self._seen: set[str] = set()
        self._awaited = ""

    def create(self, template: Json, tags: dict[str, str]) -> "Stack":
        self.id = self._begin("CreateStack", **_body(template), Tags=_listed(tags))["StackId"]
        return self

    def update(self, template: Json, tags: dict[str, str] | None = None) -> "Stack":
        self._begin("UpdateStack", **_body(template), **{"Tags": _listed(tags)} if tags else {})
        return self

    def cancel(self) -> None:
        self.call("CancelUpdateStack")

    def delete(self) -> "Stack":
        self._begin("DeleteStack")
        self._awaited = "DELETE_"  # A create that this interrupts may still log its own end.
        return self

    def import_resource(self, template: Json, resource: Json) -> Operation:
        """Its status is the change set's reason, if CloudFormation refuses that."""
        named = {"ChangeSetName": "import"}
        asked = _body(template) | {"ChangeSetType": "IMPORT", "ResourcesToImport": [resource]}
        self.call("CreateChangeSet", **named, **asked)
        give_up_at = clock.now() + _LONGEST_WAIT
        while (found := self.call("DescribeChangeSet", **named))["Status"] != "CREATE_COMPLETE":
            if found["Status"] == "FAILED" or clock.now() > give_up_at:
                return Operation(f"{found['Status']}: {found.get('StatusReason', '')}")
            self.account.pause()
        self._begin("ExecuteChangeSet", **named)
        return self.wait()

    def wait(self, until: Callable[[], object] = lambda: False) -> Operation:
        """Until the operation has ended, or `until` is true."""
        give_up_at = clock.now() + _LONGEST_WAIT
        while not (self.operation.status or until()):
            if clock.now() > give_up_at:
                raise Unexpected(
                    f"{self.name} is {self.status} after {clock.spell(_LONGEST_WAIT)}."
                )
            self.account.pause()
            self.refresh()
        return self.operation

    def refresh(self) -> None:
        events = self.account.items(
            "cloudformation", "DescribeStackEvents", "StackEvents", StackName=self.id
        )
        news = list(takewhile(lambda event: event["EventId"] not in self._seen, events))
        for event in reversed(news):
            self._seen.add(event["EventId"])
            status, logical_id = event["ResourceStatus"], event["LogicalResourceId"]
            if logical_id == self.name:
                self.status = status
                ended = status.startswith(self._awaited) and not status.endswith("_IN_PROGRESS")
                self.operation.status = status if ended else ""
                continue
            self.operation.events.append(event)
            if status in {"CREATE_COMPLETE", "UPDATE_COMPLETE"}:
                self.ids[logical_id] = event["PhysicalResourceId"]
                self.types[logical_id] = event["ResourceType"]

    def call(self, operation: str, **params: object) -> Json:
        name = self.id or self.name
        return self.account.call("cloudformation", operation, StackName=name, **params)

    def _begin(self, operation: str, **params: object) -> Json:
        answer = self.call(operation, **params)
        self.operation = Operation()
        return answer


def _body(template: Json) -> Json:
    return {"TemplateBody": json.dumps(template), "Capabilities": ["CAPABILITY_NAMED_IAM"]}


def _listed(tags: dict[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]
