"""The calls that ministack answers with less than AWS does."""

from collections.abc import Callable
from functools import partial
from typing import Any
from xml.sax.saxutils import escape

from ministack.services.cloudformation import _stack_events, _stacks, handlers
from ministack.services.cloudformation.helpers import _error, _p, _xml

from .state import Json

_PAGE = 100


def install() -> None:
    actions = handlers._ACTION_HANDLERS
    actions["DescribeStackEvents"] = _describe_stack_events
    actions["DescribeStackResources"] = _describe_stack_resources
    for name in [name for name in actions if "ChangeSet" in name]:
        actions[name] = partial(_by_stack_name, actions[name])


def _by_stack_name(action: Callable[[Json], Any], params: Json) -> Any:
    """AWS takes a stack's id wherever it takes its name."""
    stack = handlers._resolve_stack(_p(params, "StackName"))
    return action(params | {"StackName": stack["StackName"]} if stack else params)


def _describe_stack_events(params: Json) -> Any:
    """With ResourceProperties, and pages that new events do not shift."""
    name = _p(params, "StackName")
    stack = handlers._resolve_stack(name)
    if not stack or (stack["StackStatus"] == "DELETE_COMPLETE" and name != stack["StackId"]):
        return _error("ValidationError", f"Stack [{name}] does not exist")
    events = _stack_events[stack["StackId"]]
    end = int(_p(params, "NextToken") or len(events))
    start = max(end - _PAGE, 0)
    members = "".join(f"<member>{_elements(event)}</member>" for event in events[start:end][::-1])
    page = f"<StackEvents>{members}</StackEvents>{_elements({'NextToken': start})}"
    result = f"<DescribeStackEventsResult>{page}</DescribeStackEventsResult>"
    return _xml(200, "DescribeStackEventsResponse", result)


def _describe_stack_resources(params: Json) -> Any:
    """Also finds the stack by the physical id of one of its resources."""
    if not (wanted := _p(params, "PhysicalResourceId")):
        return handlers._describe_stack_resources(params)
    for stack in _stacks.values():
        held = (record["PhysicalResourceId"] for record in stack.get("_resources", {}).values())
        if stack["StackStatus"] != "DELETE_COMPLETE" and wanted in held:
            return handlers._describe_stack_resources(params | {"StackName": stack["StackId"]})
    return _error("ValidationError", f"Stack for {wanted} does not exist")


def _elements(fields: Json) -> str:
    return "".join(f"<{k}>{escape(str(value))}</{k}>" for k, value in fields.items() if value)
