"""A stack's deployed template and its new one, with all that the account can settle filled in."""

from dataclasses import replace
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle_tools.account import inventory, templates
from cfn_settle_tools.account.packs import packs_in
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.plan import ssm
from cfn_settle_tools.plan.deploy import StackUpdate
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import is_from_ssm, is_no_echo, section
from cfn_settle_tools.template.values import concatenate
from cfn_settle_tools.template.versions import Before, Version

PLANNED_TYPES = {*TYPES, "AWS::ECS::Service"}
_UNNAMED_CUSTOM_TYPE = "AWS::CloudFormation::CustomResource"


def versions(update: StackUpdate) -> tuple[Version, Version]:
    old = _deployed(update)
    # Each Fn::ForEach is unrolled first, so that what it makes is corrected like any other
    # resource. That also copies the templates, which the later steps edit in place.
    new = Comparison(old, _with_parameters(update, old)).new
    old = _unmangled_version(update, old, new)
    _correct_by_records(update, old, new)
    ssm.resolve_references(update, old, new)
    decided = _decided_by_no_echo(update, new)
    recorded = _conditions_on_record(update, old)
    recorded = {name: holds for name, holds in recorded.items() if name in decided}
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
    deploy = update.deploy
    if update.stack:
        return templates.deployed(deploy.stacks, update.stack)
    # CloudFormation makes up the name of a nested stack.
    return templates.undeployed(deploy.stacks, "" if update.is_nested else deploy.plan.stack_name)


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
    return Version(update.template, values, old.region, refs)


def _parameter(update: StackUpdate, old: Version, name: str, declared: Json) -> str | None:
    """`sam deploy` keeps a value that is not given. A nested stack takes the default."""
    if name in update.given:
        return update.given[name]
    if section(old.template, "Parameters", name) and not update.is_nested:
        return old.parameters.get(name)
    if "Default" in declared:
        return as_parameter(Before(old).value(declared["Default"]))
    update.deploy.plan.fail(update.name, f"Parameter {name} has no default, and is given no value.")
    return None


def _check_allowed(update: StackUpdate, name: str, value: str, declared: Json) -> None:
    match declared:
        case {"Type": "String", "AllowedValues": list(allowed)} if value not in allowed:
            choices = ", ".join(map(str, allowed))
            update.deploy.plan.fail(update.name, f"Parameter {name} must be one of {choices}.")


def _unmangled_version(update: StackUpdate, old: Version, new: Version) -> Version:
    """GetTemplate and DescribeStacks return a question mark for each character beyond ASCII."""
    template = _unmangled(old.template, new.template)
    if any(template[key] != old.template[key] for key in template.keys() - {"Description"}):
        why = "CloudFormation returns it as question marks."
        update.deploy.plan.skip(update.name, "Whether text beyond ASCII changed", why)
    return replace(old, template=template, parameters=_unmangled(old.parameters, update.given))


def _unmangled(old: Any, new: Any) -> Any:
    """`old`, with the text of `new` wherever the two differ only by those question marks."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _unmangled(item, new.get(key)) for key, item in old.items()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(_unmangled, old, new))
    mangled = isinstance(new, str) and old == new.encode("ascii", "replace").decode()
    return new if mangled else old


def _correct_by_records(update: StackUpdate, old: Version, new: Version) -> None:
    """Gives each resource the type that its provider serves, and adds those that neither template
    shows: the work of a macro that is now gone, or what a failed update has yet to remove."""
    for name, type_name in _served_types(update).items():
        written = old.resource(name), new.resource(name)
        for resource in written:
            if resource.get("Type") == update.held[name].resource_type:
                resource["Type"] = type_name
        if type_name in PLANNED_TYPES and not (any(written) or macros(new)):
            old.template.setdefault("Resources", {})[name] = {"Type": type_name}


def _served_types(update: StackUpdate) -> dict[str, str]:
    """CloudFormation routes a custom resource by its token. So a resource of the pack may have any
    type name, and another provider's may have one of the pack's names."""
    stacks = update.deploy.stacks
    types = {name: record.resource_type for name, record in update.held.items()}
    doubtful = [name for name, record in update.held.items() if _provider_is_in_doubt(record)]
    if update.stack and doubtful:
        with update.deploy.plan.checking("", "Whether other custom resources are the pack's"):
            ours = inventory.resources_in(stacks, [update.stack], packs_in(stacks.all()))
            types |= {name: _UNNAMED_CUSTOM_TYPE for name in doubtful if types[name] in TYPES}
            types |= {each.record.logical_id: each.kind.type_name for each in ours}
    return types


def _provider_is_in_doubt(record: Record) -> bool:
    if kind := TYPES.get(record.resource_type):
        # Only a request that failed leaves one of ours with an id that names no target.
        return record.status.endswith("_COMPLETE") and not kind.target_of(record.physical_id)
    return pack.is_custom(record.resource_type)


def _decided_by_no_echo(update: StackUpdate, new: Version) -> dict[str, bool]:
    """The conditions that a NoEcho value which is given decides."""
    masked = Before(new)
    unmasked = Before(replace(new, parameters={**new.parameters, **update.given}))
    names = (name for name in section(new.template, "Conditions") if is_open(masked.holds(name)))
    return {name: holds for name in names if isinstance(holds := unmasked.holds(name), bool)}


def _conditions_on_record(update: StackUpdate, old: Version) -> dict[str, bool]:
    """A deployed NoEcho value is masked, but a Condition held if the stack has its resource."""
    if not (update.stack and update.stack.matches_template):
        return {}
    resources = pack.all_resources(old.template).items()
    return {str(each.get("Condition")): name in update.held for name, each in resources}
