"""Finds the template and the parameters of each nested stack."""

from dataclasses import replace
from pathlib import Path

from cfn_settle.core.request import Json
from cfn_settle_tools.account.reader import CannotRun
from cfn_settle_tools.account.stacks import Stack
from cfn_settle_tools.account.templates import evaluated, template_of
from cfn_settle_tools.plan.deploy import StackUpdate
from cfn_settle_tools.plan.result import Outcome, ResourcePlan
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.plan.versions import PLANNED_TYPES, as_parameter
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.loading import load
from cfn_settle_tools.template.references import dependencies_first, references
from cfn_settle_tools.template.replacement import NESTED_STACKS
from cfn_settle_tools.template.verdict import Action

_PARENT = ""


def in_order(comparison: Comparison) -> list[str]:
    """The nested stacks of both templates, each after those whose outputs it uses."""
    old, new = comparison.old, comparison.new
    nested = pack.of_type(new.template, *NESTED_STACKS) | pack.of_type(old.template, *NESTED_STACKS)

    def needs(name: str) -> list[str]:
        if name == _PARENT:
            return list(nested)
        return references(new.template, new.resource(name).get("Properties"))

    return [name for name in dependencies_first(_PARENT, needs) if name in nested]


def update_of(parent: StackUpdate, comparison: Comparison, logical_id: str) -> StackUpdate | None:
    """None if there is nothing to plan, or it cannot be planned."""
    before, after = comparison.before, comparison.after
    stack_id = parent.id_of(logical_id)
    stack = parent.deploy.stacks.find(stack_id) if stack_id else None
    # A stack that is removed is planned as an update to an empty template.
    child = StackUpdate(parent.deploy, stack, {}, parent.files, {}, parent.name_of(logical_id))
    exists = after.exists(logical_id)
    if exists is False:
        policy = before.value(before.definition(logical_id).get("DeletionPolicy"))
        return child if stack and policy not in pack.RETAINING else None
    stays = stack and exists == before.exists(logical_id)
    if exists is not True and not stays:
        _give_up(child, "Its Condition is not known until the deploy.")
        return None
    old, new = evaluated(before, logical_id), evaluated(after, logical_id)
    child = replace(child, given=_parameters(stack, old, new))
    # The CDK writes a URL in S3, and the local file's name in Metadata.
    source = section(after.definition(logical_id), "Metadata").get("aws:asset:path") or _url(new)
    return _with_template(child, str(source), same_url=_url(old) == _url(new))


def known_outputs(logical_id: str, child: Comparison) -> dict[str, str]:
    """By the names that Fn::Sub uses in the parent."""
    outputs = section(child.new.template, "Outputs")
    values = {name: child.after.value(section(outputs, name).get("Value")) for name in outputs}
    return {
        f"{logical_id}.Outputs.{name}": value
        for name, value in values.items()
        if isinstance(value, str) and not is_open(value)
    }


def _with_template(child: StackUpdate, source: str, *, same_url: bool) -> StackUpdate | None:
    path = (child.files[-1].parent / source).resolve()
    if path.is_file():
        if path in map(Path.resolve, child.files):
            raise CannotRun(f"{path} is nested in itself.")
        return replace(child, template=load(str(path)), files=(*child.files, path))
    if child.stack and same_url:
        return replace(child, template=template_of(child.stack))
    _give_up(child, "Its template is not a local file. Plan the source, before it is packaged.")
    return None


def _url(properties: Json) -> object:
    return properties.get("TemplateURL") or properties.get("Location")


def _parameters(stack: Stack | None, old: Json, new: Json) -> dict[str, str]:
    """An open value that stays the same is on record with the nested stack."""
    recorded = stack.parameters if stack else {}
    given = {}
    for name, value in section(new, "Parameters").items():
        stays_open = is_open(value) and value == section(old, "Parameters").get(name)
        given[name] = recorded[name] if stays_open and name in recorded else as_parameter(value)
    return given


def _give_up(child: StackUpdate, why: str) -> None:
    """A nested stack that cannot be planned may lose anything that it holds."""
    plan, stacks = child.deploy.plan, child.deploy.stacks
    plan.skip(child.name, "The nested stack", why)
    outcome = Outcome(Action.UNKNOWN, f"Its nested stack is not planned. {why}")
    for stack in stacks.with_nested(child.stack) if child.stack else ():
        for name, record in stack.resources().items():
            if record.resource_type in PLANNED_TYPES:
                resource = child.name_of(name), record.resource_type, record.physical_id
                plan.resources.append(ResourcePlan(*resource, outcome, {Action.DELETED}))
