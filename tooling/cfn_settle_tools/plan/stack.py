"""Plans a stack: its nested stacks first, because its own resources may use their outputs."""

from dataclasses import replace
from pathlib import Path

from cfn_settle.core.request import Json
from cfn_settle_tools.account.packs import Pack, packs_in, version_in
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.account.stacks import Stack, Stacks
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.account.templates import evaluated, template_of
from cfn_settle_tools.plan import installation
from cfn_settle_tools.plan.declared import Declared
from cfn_settle_tools.plan.deploy import Deploy, StackUpdate
from cfn_settle_tools.plan.resources import list_other_changes, plan_resources
from cfn_settle_tools.plan.result import Outcome, ResourcePlan, StackPlan
from cfn_settle_tools.plan.settings import Settings
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.plan.versions import PLANNED_TYPES, as_parameter, macros, versions
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.loading import load
from cfn_settle_tools.template.loops import OpenLoop
from cfn_settle_tools.template.references import dependencies_first, references
from cfn_settle_tools.template.replacement import NESTED_STACKS
from cfn_settle_tools.template.verdict import Action

_NOT_UPDATABLE = {
    "DELETE_FAILED": "Delete the stack first.",
    "ROLLBACK_COMPLETE": "Delete the stack first.",
    "ROLLBACK_FAILED": "Delete the stack first.",
    "UPDATE_ROLLBACK_FAILED": "Continue its rollback first.",
}


def plan_deploy(settings: Settings) -> StackPlan:
    template, reader = load(str(settings.template)), Reader(settings.profile, settings.region)
    if settings.account not in {"", reader.account}:
        raise CannotRun(
            f"Stack {settings.stack_name} is for account {settings.account}, and the credentials "
            f"are for {reader.account}. Give --profile."
        )
    stacks = Stacks(reader)
    stack = stacks.find(settings.stack_name)
    # A stack that only a change set has made has no template yet.
    if stack and stack.status in {"REVIEW_IN_PROGRESS", "DELETE_COMPLETE"}:
        stack = None
    plan = StackPlan(settings.stack_name, reader.account, reader.region, stack is not None)
    plan.notes += settings.notes([*map(str, section(template, "Parameters"))])
    if stack:
        _check_status(plan, stack)
    deploy = Deploy(reader, stacks, Targets(reader), plan)
    root = StackUpdate(deploy, stack, template, (settings.template,), settings.overrides)
    try:
        new = _plan_stack(root).new
    except OpenLoop as error:
        raise CannotRun(f"{error} Its resources cannot be planned.") from None
    plan.failures += deploy.bounds.failures()
    if stack and (version := version_in(template)):
        for installed in packs_in([stack]):
            installation.check_upgrade(deploy, installed, Pack(stack.name, version, new.parameters))
    return plan


def _check_status(plan: StackPlan, stack: Stack) -> None:
    if fix := "Wait for that to end." if stack.in_progress else _NOT_UPDATABLE.get(stack.status):
        plan.fail("", f"Stack {stack.name} is {stack.status}, and cannot be updated. {fix}")
    elif not stack.matches_template:
        why = f"The stack is {stack.status}, and CloudFormation has the template that failed."
        plan.skip("", "The values before the update", why)


def _plan_stack(update: StackUpdate) -> Comparison:
    deploy, (old, new) = update.deploy, versions(update)
    declared = Declared(deploy.reader, deploy.plan.stack_name, Comparison(old, new))
    deploy.templates.append(declared)
    for macro in macros(new):
        deploy.plan.skip(update.name, f"What {macro} makes or changes", "Macros are not run.")
    for logical_id in _nested_in_order(declared.comparison):
        with deploy.plan.checking(update.name_of(logical_id), "The nested stack"):
            if (child := _nested(update, declared.comparison, logical_id)) is None:
                continue
            if version := version_in(child.template):
                parameters = versions(child)[1].parameters
                declared.packs[logical_id] = Pack(child.name, version, parameters)
            else:
                new = replace(new, refs={**new.refs, **_outputs(logical_id, _plan_stack(child))})
                declared = replace(declared, comparison=Comparison(old, new))
    plan_resources(update, declared)
    list_other_changes(update, declared.comparison)
    return declared.comparison


def _outputs(logical_id: str, child: Comparison) -> dict[str, str]:
    """Those that are known, as Fn::Sub names them."""
    outputs = section(child.new.template, "Outputs")
    values = {name: child.after.value(section(outputs, name).get("Value")) for name in outputs}
    known = {k: v for k, v in values.items() if isinstance(v, str) and not is_open(v)}
    return {f"{logical_id}.Outputs.{name}": value for name, value in known.items()}


def _nested_in_order(comparison: Comparison) -> list[str]:
    old, new = comparison.old, comparison.new
    nested = pack.of_type(new.template, *NESTED_STACKS) | pack.of_type(old.template, *NESTED_STACKS)

    def needs(name: str) -> list[str]:
        """The empty name is the stack itself."""
        return references(new.template, new.resource(name).get("Properties")) if name else [*nested]

    return [name for name in dependencies_first("", needs) if name in nested]


def _nested(update: StackUpdate, comparison: Comparison, logical_id: str) -> StackUpdate | None:
    """None if there is nothing to plan, or it cannot be planned."""
    before, after, stack_id = comparison.before, comparison.after, update.id_of(logical_id)
    stack = update.deploy.stacks.find(stack_id) if stack_id else None
    child = StackUpdate(update.deploy, stack, {}, update.files, {}, update.name_of(logical_id))
    if (exists := after.exists(logical_id)) is False:
        policy = before.value(before.definition(logical_id).get("DeletionPolicy"))
        return child if stack and policy not in pack.RETAINING else None
    if exists is not True and not (stack and exists == before.exists(logical_id)):
        _give_up(child, "Its Condition is not known until the deploy.")
        return None
    old, new = evaluated(before, logical_id), evaluated(after, logical_id)
    # The CDK writes a URL in S3, and the local file's name in Metadata.
    source = section(after.definition(logical_id), "Metadata").get("aws:asset:path", _url(new))
    child = replace(child, given=_nested_parameters(stack, old, new))
    return _with_template(child, str(source), same_url=_url(old) == _url(new))


def _with_template(child: StackUpdate, source: str, *, same_url: bool) -> StackUpdate | None:
    if (path := (child.files[-1].parent / source).resolve()).is_file():
        if path in map(Path.resolve, child.files):
            raise CannotRun(f"{path} is nested in itself.")
        return replace(child, template=load(str(path)), files=(*child.files, path))
    if child.stack and same_url:
        return replace(child, template=template_of(child.stack))
    _give_up(child, "Its template is not a local file. Plan the source, before it is packaged.")
    return None


def _url(properties: Json) -> object:
    return properties.get("TemplateURL") or properties.get("Location")


def _nested_parameters(stack: Stack | None, old: Json, new: Json) -> dict[str, str]:
    """An open value that stays the same is on record with the nested stack."""
    given, recorded = section(new, "Parameters"), stack.parameters if stack else {}
    kept = {name for name in given if given[name] == section(old, "Parameters").get(name)}
    known = {name: recorded[name] for name in kept & {*recorded} if is_open(given[name])}
    return {name: as_parameter(value) for name, value in given.items()} | known


def _give_up(child: StackUpdate, why: str) -> None:
    """A nested stack that cannot be planned may lose anything that it holds."""
    plan, stacks = child.deploy.plan, child.deploy.stacks
    plan.skip(child.name, "The nested stack", why)
    outcome = Outcome(Action.UNKNOWN, f"Its nested stack is not planned. {why}")
    for stack in stacks.with_nested(child.stack) if child.stack else ():
        for name, record in stack.resources().items():
            if record.resource_type in PLANNED_TYPES:
                where = child.name_of(name), record.resource_type, record.physical_id
                plan.resources.append(ResourcePlan(*where, outcome, {Action.DELETED}))
