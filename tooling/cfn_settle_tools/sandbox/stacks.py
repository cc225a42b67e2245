"""Deploys and deletes a CloudFormation stack, and follows its events."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

Json = dict[str, Any]

_CAPABILITIES = ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"]
_POLL = 1.5


@dataclass(frozen=True)
class Outcome:
    status: str
    events: list[Json]
    outputs: dict[str, str]

    @property
    def succeeded(self) -> bool:
        done = self.status in {"CREATE_COMPLETE", "UPDATE_COMPLETE", "DELETE_COMPLETE"}
        # An update is complete even if its cleanup fails to delete what it replaced.
        return done and not self.failures

    @property
    def failures(self) -> list[str]:
        return [
            f"{event['LogicalResourceId']}: {event.get('ResourceStatusReason', '')}"
            for event in self.events
            if event["ResourceStatus"].endswith("_FAILED")
        ]


class Stack:
    """`on_events` is called at every poll, with the new events, oldest first."""

    def __init__(
        self, cloudformation: Any, name: str, on_events: Callable[[list[Json]], None]
    ) -> None:
        self.name = name
        self.parameters: dict[str, str] = {}
        self._cloudformation = cloudformation
        self._on_events = on_events
        self._id = ""
        self._seen: set[str] = set()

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

    def physical_ids(self) -> dict[str, str]:
        pages = self._cloudformation.get_paginator("list_stack_resources")
        rows = pages.paginate(StackName=self._id).search("StackResourceSummaries")
        return {row["LogicalResourceId"]: row.get("PhysicalResourceId", "") for row in rows}

    def delete(self) -> Outcome:
        self._cloudformation.delete_stack(StackName=self._id)
        return self.follow()

    def _arguments(self, parameters: Mapping[str, str]) -> Json:
        listed = [{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()]
        return {"StackName": self.name, "Parameters": listed, "Capabilities": _CAPABILITIES}

    def follow(self) -> Outcome:
        """Waits for the operation under way to end."""
        events: list[Json] = []
        while True:
            time.sleep(_POLL)
            # The status is read first, so that no event comes between the two reads unseen.
            [stack] = self._cloudformation.describe_stacks(StackName=self._id)["Stacks"]
            news = self._news()
            events += news
            self._on_events(news)
            if not stack["StackStatus"].endswith("_IN_PROGRESS"):
                outputs = {row["OutputKey"]: row["OutputValue"] for row in stack.get("Outputs", [])}
                return Outcome(stack["StackStatus"], events, outputs)

    def _news(self) -> list[Json]:
        pages = self._cloudformation.get_paginator("describe_stack_events")
        newest_first = pages.paginate(StackName=self._id).search("StackEvents")
        news = list(takewhile(lambda event: event["EventId"] not in self._seen, newest_first))
        self._seen |= {event["EventId"] for event in news}
        return news[::-1]


def _source(template: str | None) -> Json:
    if template is None:
        return {"UsePreviousTemplate": True}
    return {"TemplateURL" if template.startswith("https://") else "TemplateBody": template}
