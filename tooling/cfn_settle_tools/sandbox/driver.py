"""Deploys and deletes a CloudFormation stack, and follows its events."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.stacks import Stack

_CAPABILITIES = ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"]
_POLL = 1.5


@dataclass(frozen=True)
class Outcome:
    status: str
    events: list[Record]
    outputs: dict[str, str]

    @property
    def succeeded(self) -> bool:
        done = self.status in {"CREATE_COMPLETE", "UPDATE_COMPLETE", "DELETE_COMPLETE"}
        # An update is complete even if its cleanup fails to delete what it replaced.
        return done and not self.failures

    @property
    def failures(self) -> list[str]:
        failed = (event for event in self.events if event.status.endswith("_FAILED"))
        return [f"{event.logical_id}: {event.reason}" for event in failed]

    @property
    def cause(self) -> str:
        """The first failure. A stack can also roll back with none, as for a bad output."""
        rollbacks = (e.reason for e in self.events if e.status.endswith("ROLLBACK_IN_PROGRESS"))
        return next(chain(self.failures, rollbacks), "")


class StackDriver:
    """`on_events` is called at every poll, with the new events, oldest first."""

    def __init__(
        self,
        cloudformation: Any,
        reader: Reader,
        name: str,
        on_events: Callable[[list[Record]], None],
    ) -> None:
        self.name = name
        self.parameters: dict[str, str] = {}
        self._cloudformation = cloudformation
        self._reader = reader
        self._on_events = on_events
        self._id = ""
        self._seen: set[Record] = set()

    def view(self) -> Stack:
        """The stack as it is now."""
        found = self._reader.read("cloudformation", "DescribeStacks", StackName=self._id)
        return Stack(self._reader, found["Stacks"][0])

    def create(self, template: str, parameters: Mapping[str, str] | None = None) -> Outcome:
        """`template` is a body, or the URL of one."""
        self.parameters = dict(parameters or {})
        created = self._cloudformation.create_stack(
            **self._arguments(self.parameters), **_source(template)
        )
        self._id = created["StackId"]
        return self.follow()

    def update(self, template: str | None = None, /, **changes: str) -> Outcome:
        """Change the template or some parameters. After a rollback they keep their old values."""
        self.begin_update(template, self.parameters | changes)
        outcome = self.follow()
        if outcome.status == "UPDATE_COMPLETE":
            self.parameters |= changes
        return outcome

    def begin_update(self, template: str | None, parameters: Mapping[str, str]) -> None:
        self._cloudformation.update_stack(**self._arguments(parameters), **_source(template))

    def delete(self) -> Outcome:
        self._cloudformation.delete_stack(StackName=self._id)
        return self.follow()

    def follow(self, *, quietly: bool = False) -> Outcome:
        """Waits for the operation under way to end. `quietly` does not call `on_events`."""
        events: list[Record] = []
        while True:
            time.sleep(_POLL)
            # The status is read before the events, so the events that ended it are among them.
            stack = self.view()
            news = list(takewhile(lambda event: event not in self._seen, stack.events()))
            self._seen.update(news)
            events += reversed(news)
            if not quietly:
                self._on_events(news[::-1])
            if not stack.in_progress:
                outputs = {name: row["OutputValue"] for name, row in stack.outputs.items()}
                return Outcome(stack.status, events, outputs)

    def _arguments(self, parameters: Mapping[str, str]) -> Json:
        listed = [{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()]
        return {"StackName": self.name, "Parameters": listed, "Capabilities": _CAPABILITIES}


def _source(template: str | None) -> Json:
    if template is None:
        return {"UsePreviousTemplate": True}
    return {"TemplateURL" if template.startswith("https://") else "TemplateBody": template}
