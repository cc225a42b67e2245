"""A stack's deployed template and its new one, with all that the account can settle filled in."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle_tools.account import inventory, templates
from cfn_settle_tools.account.packs import packs_in
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.plan import ssm
from cfn_settle_tools.plan.deploy import StackUpdate
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import is_from_ssm, is_no_echo, section
from cfn_settle_tools.template.values import concatenate
from cfn_settle_tools.template.versions import Before, Version

PLANNED_TYPES = {*TYPES, "AWS::ECS::Service"}


def versions(update: StackUpdate) -> tuple[Version, Version]:
    """Each has its own copy of its template, which the steps here correct in place."""
    old = _deployed(update)
    new = _with_parameters(update, old)
    _add_held_resources(update, old.template, new)
    ssm.resolve_references(update, old.template, new)
    decided = _decided_by_no_echo(update, new)
    recorded = {name: holds for name, holds in _on_record(update, old).items() if name in decided}
    return replace(old, conditions=recorded), replace(new, conditions=decided)


def macros(version: Version) -> list[str]:
    included = {"Fn::Transform"} & pack.all_resources(version.template).keys()
    return sorted(version.macros | included)


def as_parameter(value: Any) -> str:
    """An evaluated value as a stack takes it: a list is joined with commas."""
    if isinstance(value, list):
        return concatenate([piece for item in value for piece in (",", as_parameter(item))][1:])
    return value if isinstance(value, str) else ""


def _deployed(update: StackUpdate) -> Version:
    stacks, plan = update.deploy.stacks, update.deploy.plan
    if update.stack is None:
        return templates.undeployed(stacks, "" if update.name else plan.stack_name)
    deployed = templates.deployed(stacks, update.stack).version
    template = _unmangled(deployed.template, update.template)
    if template | {"Description": ""} != deployed.template | {"Description": ""}:
        why = "CloudFormation returns it as question marks."
        plan.skip(update.name, "Whether text beyond ASCII changed", why)
    parameters = _unmangled(deployed.parameters, update.given)
    return replace(deployed, template=template, parameters=parameters)


def _unmangled(old: Any, new: Any) -> Any:
    """GetTemplate and DescribeStacks return a question mark for each character beyond ASCII."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _unmangled(item, new.get(key)) for key, item in old.items()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(_unmangled, old, new))
    mangled = isinstance(new, str) and old == new.encode("ascii", "replace").decode()
    return new if mangled else old


def _with_parameters(update: StackUpdate, old: Version) -> Version:
    values = {}
    refs = {name: value for name, value in old.refs.items() if name.startswith("AWS::")}
    for name in section(update.template, "Parameters"):
        declared = section(update.template, "Parameters", name)
        if (value := _parameter(update, old, name, declared)) is None:
            continue
        if not is_open(value):
            _check_allowed(update, name, value, Before(old).value(declared))
            value = templates.no_echo(name, "new") if is_no_echo(declared) else value
        values[name] = value
        if is_from_ssm(declared) and (found := ssm.value_of(update.deploy, value)) is not None:
            refs[name] = found
    return Version(deepcopy(update.template), values, old.region, refs)


def _check_allowed(update: StackUpdate, name: str, value: str, declared: Json) -> None:
    match declared:
        case {"Type": "String", "AllowedValues": list(allowed)} if value not in allowed:
            choices = ", ".join(map(str, allowed))
            update.deploy.plan.fail(update.name, f"Parameter {name} must be one of {choices}.")


def _parameter(update: StackUpdate, old: Version, name: str, declared: Json) -> str | None:
    """`sam deploy` keeps a value that is not given. A nested stack takes the default."""
    if name in update.given:
        return update.given[name]
    if section(old.template, "Parameters", name) and not update.name:
        return old.parameters.get(name)
    if "Default" in declared:
        return as_parameter(Before(old).value(declared["Default"]))
    update.deploy.plan.fail(update.name, f"Parameter {name} has no default, and is given no value.")
    return None


def _add_held_resources(update: StackUpdate, old: Json, new: Version) -> None:
    """The stack may hold what neither template shows: the work of a macro that is now gone, or what
    an update that failed with rollback off has yet to remove."""
    resources, unwritten = section(old, "Resources"), {}
    for name, type_name in _planned_types(update).items():
        if not (new.resource(name) or macros(new)):
            unwritten[name] = {"Type": type_name}
        for resource in (section(resources, name), new.resource(name)):
            if resource.get("Type") == update.held[name].resource_type:
                resource["Type"] = type_name
    # These go first, so that a Fn::ForEach which makes one of them overrides it.
    old["Resources"] = unwritten | resources


def _planned_types(update: StackUpdate) -> dict[str, str]:
    """A resource that has the pack's token is of the pack's type, whatever that is called."""
    stacks = update.deploy.stacks
    types = {name: each.resource_type for name, each in update.held.items()}
    if update.stack and any(map(pack.is_custom, {*types.values()} - TYPES.keys())):
        with update.deploy.plan.checking("", "Whether other custom resources are the pack's"):
            found = inventory.resources_in(stacks, [update.stack], packs_in(stacks.all()))
            types |= {each.record.logical_id: each.kind.type_name for each in found}
    return {name: type_name for name, type_name in types.items() if type_name in PLANNED_TYPES}


def _decided_by_no_echo(update: StackUpdate, new: Version) -> dict[str, bool]:
    """The conditions that a NoEcho value which is given decides."""
    masked = Before(new)
    unmasked = Before(replace(new, parameters={**new.parameters, **update.given}))
    names = (name for name in section(new.template, "Conditions") if is_open(masked.holds(name)))
    return {name: holds for name in names if isinstance(holds := unmasked.holds(name), bool)}


def _on_record(update: StackUpdate, old: Version) -> dict[str, bool]:
    """A deployed NoEcho value is masked, but a Condition held if the stack has its resource."""
    complete = update.stack and update.stack.matches_template
    resources = pack.all_resources(old.template) if complete else {}
    return {str(each.get("Condition")): name in update.held for name, each in resources.items()}
