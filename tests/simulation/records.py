"""What CloudFormation's read calls say of the stacks."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field

from cfn_settle_tools.local_aws.base import Account, Call, Json, Refused, Replica

OPERATION_STARTS = {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "DELETE_IN_PROGRESS"}
_PAGE = 100


@dataclass
class StackRecord:
    """`cancel_at` is when the create or update under way stops waiting for its resources."""

    id: str
    status: str
    since: float
    tags: dict[str, str] = field(default_factory=dict)
    resources: dict[str, Json] = field(default_factory=dict)
    events: list[Json] = field(default_factory=list)
    root_id: str = ""
    express: bool = False
    cancel_at: float = math.inf


class Records:
    """`replica` delays the status of stacks and resources, and `events_lag` their events.

    AWS publishes no bound on either. A lag may be a function, for reads that jump back and forth.
    """

    def __init__(self, account: Account) -> None:
        self.stacks: dict[str, StackRecord] = {}
        self.replica = Replica(account)
        self.events_lag: float | Callable[[], float] = 0
        self._account = account

    def describe_stacks(self, call: Call) -> Json:
        stack = self._stack(call)
        tags = [{"Key": key, "Value": value} for key, value in stack.tags.items()]
        status, since = _status_at(stack, self.replica.moment())
        row: Json = {"StackId": stack.id, "StackStatus": status, "Tags": tags}
        row |= {"RootId": stack.root_id, "ParentId": stack.root_id} if stack.root_id else {}
        if stack.express:
            row["DeploymentConfig"] = {"Mode": "EXPRESS", "DisableRollback": True}
        return {"Stacks": [row | {"CreationTime": since, "LastUpdatedTime": since}]}

    def describe_stack_resource(self, call: Call) -> Json:
        stack, logical_id = self._stack(call), call.params["LogicalResourceId"]
        row = self._seen(call).get(logical_id)
        if row is None:
            message = f"Resource {logical_id} does not exist for stack {stack.id}"
            raise Refused("ValidationError", message)
        return {
            "StackResourceDetail": _stamped(row, "LastUpdatedTimestamp") | {"StackId": stack.id}
        }

    def list_stack_resources(self, call: Call) -> Json:
        rows = [_stamped(row, "LastUpdatedTimestamp") for row in self._seen(call).values()]
        return _page(call, "StackResourceSummaries", rows)

    def describe_stack_events(self, call: Call) -> Json:
        lag = self.events_lag() if callable(self.events_lag) else self.events_lag
        events, moment = self._stack(call).events, self._account.now - lag
        shown = bisect_right(events, moment, key=lambda event: event["Timestamp"])
        # A token counts from the oldest event, so that new ones do not shift the pages.
        end = int(call.params.get("NextToken", shown))
        start = max(end - _PAGE, 0)
        more = {"NextToken": str(start)} if start else {}
        return {"StackEvents": events[start:end][::-1]} | more

    def describe_stack_resources(self, call: Call) -> Json:
        """By physical id, it gives one stack however many have that id: here, the oldest."""
        physical_id, moment = call.params["PhysicalResourceId"], self.replica.moment()
        for stack in self.stacks.values():
            seen = self.replica.read(stack.id, moment) or {}
            rows = [row | {"StackId": stack.id} for row in seen.values()]
            holds = any(row.get("PhysicalResourceId") == physical_id for row in rows)
            if holds and stack.status != "DELETE_COMPLETE":
                return {"StackResources": rows[:_PAGE]}
        raise Refused("ValidationError", f"Stack for {physical_id} does not exist")

    def cancel_update_stack(self, call: Call) -> Json:
        stack = self._stack(call)
        if stack.status != "UPDATE_IN_PROGRESS":
            message = "CancelUpdateStack cannot be called from current stack status"
            raise Refused("ValidationError", message)
        stack.cancel_at = self._account.now
        return {}

    def _seen(self, call: Call) -> Json:
        return self.replica.read(self._stack(call).id, self.replica.moment()) or {}

    def _stack(self, call: Call) -> StackRecord:
        name = call.params["StackName"]
        if name not in self.stacks:
            raise Refused("ValidationError", f"Stack with id {name} does not exist")
        return self.stacks[name]


def _status_at(stack: StackRecord, moment: float) -> tuple[str, float]:
    own = [event for event in stack.events if event.get("PhysicalResourceId") == stack.id]
    if not own or own[-1]["Timestamp"] <= moment:
        return stack.status, stack.since
    status, since = "REVIEW_IN_PROGRESS", moment
    for event in own:
        if event["Timestamp"] <= moment:
            status = event["ResourceStatus"]
            since = event["Timestamp"] if status in OPERATION_STARTS else since
    return status, since


def _stamped(row: Json, name: str) -> Json:
    return {name if key == "Timestamp" else key: value for key, value in row.items()}


def _page(call: Call, key: str, rows: list[Json]) -> Json:
    start = int(call.params.get("NextToken", 0))
    more = {"NextToken": str(start + _PAGE)} if start + _PAGE < len(rows) else {}
    return {key: rows[start : start + _PAGE]} | more
