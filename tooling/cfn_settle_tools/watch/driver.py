"""Deploys a stack and follows it, for `selftest` and `demo`."""

import json
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Self

from cfn_settle.core import clock
from cfn_settle.core.errors import Failure
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.watch.operation import Operation
from cfn_settle_tools.watch.stack_events import StackEvents

# What a driver's Reader must allow.
STACK_CALLS = {
    "CreateStack",
    "DeleteStack",
    "DescribeStackEvents",
    "DescribeStacks",
    "UpdateStack",
}
_CAPABILITIES = ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"]

# A template, its text, its https:// URL, or None for the one that is deployed.
Template = Json | str | None


class StackDriver:
    """A method that changes the stack only begins the operation, and `wait` follows that.

    `wait` goes by the events, as the stack's status may still be an earlier operation's. Each
    poll calls `pause`, and then `on_events` with what is new.
    """

    longest_wait = math.inf

    def __init__(
        self,
        reader: Reader,
        name: str,
        pause: Callable[[], None],
        on_events: Callable[[list[Record]], None] = lambda _: None,
    ) -> None:
        self.name = name
        self.id = ""
        self.events: list[Record] = []
        self.operation = Operation()
        self._reader = reader
        self._pause = pause
        self._on_events = on_events
        self._is_deleting = False

    @property
    def status(self) -> str:
        return Operation(self.events).status

    def create(
        self, template: Template, parameters: Mapping[str, str] | None = None, **more: object
    ) -> Self:
        self.id = self.call("CreateStack", **arguments(template, parameters), **more)["StackId"]
        return self

    def update(
        self, template: Template, parameters: Mapping[str, str] | None = None, **more: object
    ) -> Self:
        return self.begin("UpdateStack", **arguments(template, parameters), **more)

    def delete(self) -> Self:
        self.begin("DeleteStack")
        self._is_deleting = True
        return self

    def begin(self, operation: str, **params: object) -> Self:
        self.call(operation, **params)
        self.operation = Operation()
        return self

    def wait(self, until: Callable[[], object] = lambda: False) -> Operation:
        """Until the operation has ended, or `until` is true."""
        began = clock.now()
        while not (self._has_ended() or until()):
            if (waited := clock.now() - began) > self.longest_wait:
                raise Failure(f"{self.name} is {self.status} after {clock.spell(waited)}.")
            self._pause()
            self.refresh()
        return self.operation

    def refresh(self) -> None:
        news = list(self._stack_events.read())
        self.events += news
        self.operation.events += news
        self._on_events(news)

    def outputs(self) -> dict[str, str]:
        [stack] = self.call("DescribeStacks")["Stacks"]
        return {row["OutputKey"]: row["OutputValue"] for row in stack.get("Outputs", [])}

    def call(self, operation: str, **params: object) -> Json:
        name = self.id or self.name
        return self._reader.read("cloudformation", operation, StackName=name, **params)

    def _has_ended(self) -> bool:
        """A create that a delete interrupts may still log its own end."""
        if self._is_deleting and not self.operation.status.startswith("DELETE_"):
            return False
        return self.operation.ended

    @cached_property
    def _stack_events(self) -> StackEvents:
        return StackEvents(self._reader, self.id, since=0)


def arguments(template: Template, parameters: Mapping[str, str] | None = None) -> Json:
    """Those that CreateStack, UpdateStack and CreateChangeSet have in common."""
    listed = [{"ParameterKey": k, "ParameterValue": v} for k, v in (parameters or {}).items()]
    common = {"Parameters": listed, "Capabilities": _CAPABILITIES}
    if template is None:
        return common | {"UsePreviousTemplate": True}
    text = template if isinstance(template, str) else json.dumps(template)
    return common | {"TemplateURL" if text.startswith("https://") else "TemplateBody": text}
