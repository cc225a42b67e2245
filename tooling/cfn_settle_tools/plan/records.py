"""Corrects a deployed template by the stack's own records, which know things that it does not."""

from typing import Any

from cfnlint.helpers import ensure_list

from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.account.stacks import Stack
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.evaluation import section

_UNDERSTOOD = ("AWS::Serverless-2016-10-31", "AWS::LanguageExtensions")


def is_planned(record: Record) -> bool:
    return record.resource_type in {*TYPES, EcsService.native_type}


def macros(template: Json) -> list[str]:
    named = [str(m) for m in ensure_list(template.get("Transform", [])) if m not in _UNDERSTOOD]
    return named + [name for name in ("Fn::Transform",) if name in section(template, "Resources")]


def with_unwritten(old: Json, new: Json, stack: Stack, types: dict[str, str]) -> Json:
    """Adds what the stack holds and neither template shows: the work of a macro that is now gone,
    or what an update that failed with rollback off has yet to remove."""
    held = {
        name: {"Type": types.get(name, record.resource_type)}
        for name, record in stack.resources().items()
        if (name in types or is_planned(record)) and name not in section(new, "Resources")
    }
    return old if macros(new) else {**old, "Resources": held | section(old, "Resources")}


def retyped(template: Json, stack: Stack, types: dict[str, str]) -> Json:
    """Gives the pack's name for a type to each resource that has the pack's token under another."""
    resources = dict(section(template, "Resources"))
    for name, type_name in types.items():
        if section(resources, name).get("Type") == stack.resources()[name].resource_type:
            resources[name] = {**resources[name], "Type": type_name}
    return {**template, "Resources": resources}


def conditions_on_record(old: Json, stack: Stack) -> dict[str, bool]:
    """A resource's Condition held if the stack has the resource."""
    resources = section(old, "Resources")
    conditions = {name: section(resources, name).get("Condition") for name in resources}
    known = conditions.items() if stack.matches_template else ()
    return {str(condition): name in stack.resources() for name, condition in known if condition}


def unmangled(old: Any, new: Any) -> Any:
    """GetTemplate and DescribeStacks return a question mark for each character beyond ASCII."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: unmangled(item, new.get(key)) for key, item in old.items()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(unmangled, old, new))
    mangled = isinstance(new, str) and old == new.encode("ascii", "replace").decode()
    return new if mangled else old
