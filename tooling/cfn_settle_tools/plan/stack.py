"""Plans a stack: its nested stacks first, because its own resources may use their outputs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cfn_settle.core.schema import suggestion
from cfn_settle_tools.account import inventory
from cfn_settle_tools.account.packs import Pack, packs_in, version_in
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.account.stacks import STACK, Stack, Stacks
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.plan import records
from cfn_settle_tools.plan.declared import Declared
from cfn_settle_tools.plan.installation import is_enabled
from cfn_settle_tools.plan.resources import Resources
from cfn_settle_tools.plan.result import CannotTell, Finding, Outcome, ResourcePlan, StackPlan
from cfn_settle_tools.plan.settings import Settings
from cfn_settle_tools.plan.update import Context, Update, as_parameter
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.loading import load
from cfn_settle_tools.template.pack import RETAINING
from cfn_settle_tools.template.references import dependencies_first, references
from cfn_settle_tools.template.values import same
from cfn_settle_tools.template.verdict import Action

_NESTED = (STACK, "AWS::Serverless::Application")
_DELETE_IT = "Delete the stack first."
_NOT_UPDATABLE = {
    "DELETE_FAILED": _DELETE_IT,
    "ROLLBACK_COMPLETE": _DELETE_IT,
    "ROLLBACK_FAILED": _DELETE_IT,
    "UPDATE_ROLLBACK_FAILED": "Continue its rollback first.",
}


def plan_deploy(settings: Settings) -> StackPlan:
    template = load(str(settings.template))
    reader = Reader(settings.profile, settings.region)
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
    if settings.config:
        plan.notes.append(f"Settings were read from {settings.config}.")
    declared = [*map(str, section(template, "Parameters"))]
    for name in sorted(settings.overrides.keys() - declared):
        hint = suggestion(name, declared)
        plan.notes.append(f"The template has no parameter {name}, so it is ignored.{hint}")
    if stack and (stack.in_progress or stack.status in _NOT_UPDATABLE):
        fix = _NOT_UPDATABLE.get(stack.status, "Wait for that to end.")
        plan.fail("", f"Stack {stack.name} is {stack.status}, and cannot be updated. {fix}")
    elif stack and not stack.matches_template:
        why = f"The stack is {stack.status}, and CloudFormation has the template that failed."
        plan.not_checked.append(Finding("", f"The values before the update. {why}"))
    context = Context(reader, stacks, Targets(reader), plan)
    update = Update(context, stack, template, (settings.template,), settings.overrides)
    _plan_stack(update)
    if stack and version_in(template):
        _check_users(update, stack)
    return plan


def _plan_stack(update: Update) -> Comparison:
    outputs: dict[str, str] = {}
    packs: dict[str, Pack] = {}
    comparison, plan = update.compare(outputs), update.context.plan
    update.context.templates.append(Declared(update.context.reader, comparison, plan.stack_name))
    for macro in records.macros(update.template):
        text = f"What {macro} makes or changes. Macros are not run."
        plan.not_checked.append(Finding(update.subject, text))
    for logical_id in _nested_in_order(comparison):
        with plan.checking(f"{update.prefix}{logical_id}", "The nested stack"):
            try:
                child = _nested_update(update, comparison, logical_id)
            except CannotTell as error:
                plan.resources += _unplanned(update, logical_id, str(error))
                raise
            if child is None:
                continue
            if version := version_in(child.template):
                packs[logical_id] = Pack(child.subject, version, child.new.parameters)
            else:
                outputs |= _outputs(logical_id, _plan_stack(child))
                comparison = update.compare(outputs)
    plan.resources += Resources(update, comparison, packs).plan()
    plan.not_judged |= {f"{update.prefix}{name}": how for name, how in _other_changes(comparison)}
    return comparison


def _other_changes(comparison: Comparison) -> Iterator[tuple[str, str]]:
    sides, judged = (comparison.before, comparison.after), comparison.verdicts()
    old, new = (section(side.template, "Resources") for side in sides)
    for name in new | old:
        existed, exists = (side.exists(name) for side in sides)
        declared = comparison.new.resource(name) or comparison.old.resource(name)
        if name in judged or declared.get("Type") in (None, *_NESTED) or not (existed or exists):
            continue
        if not (existed and exists):
            yield name, "added" if exists else "removed"
        elif not (unchanged := same(*([s.exists(name), s.properties(name)] for s in sides))):
            yield name, "may change" if unchanged is None else "changed"


def _nested_in_order(comparison: Comparison) -> list[str]:
    old, new = (pack.of_type(side.template, *_NESTED) for side in (comparison.old, comparison.new))

    def needs(name: str) -> list[str]:
        return references(comparison.new.template, comparison.new.resource(name).get("Properties"))

    order: list[str] = []
    for name in new | old:
        order += dependencies_first(name, needs, order)
    return [name for name in order if name in new | old]


def _nested_update(update: Update, comparison: Comparison, logical_id: str) -> Update | None:
    """None if the nested stack neither exists afterwards nor is deleted."""
    stack = _deployed_child(update, logical_id)
    child = Update(update.context, stack, {}, update.files, {}, f"{update.prefix}{logical_id}/")
    exists = comparison.after.exists(logical_id)
    if exists is False:
        policy = comparison.before.value(comparison.old.resource(logical_id).get("DeletionPolicy"))
        return child if stack and policy not in RETAINING else None
    unchanged = stack and exists == comparison.before.exists(logical_id)
    if exists is not True and not unchanged:
        raise CannotTell("Its Condition is not known until the deploy.")
    old, new = (side.properties(logical_id) for side in (comparison.before, comparison.after))
    before, after = section(old, "Parameters"), section(new, "Parameters")
    # An open value that stays the same is on record with the nested stack.
    kept = {name for name in after if is_open(after[name]) and after[name] == before.get(name)}
    given = {name: as_parameter(value) for name, value in after.items()}
    given |= {
        name: value for name, value in (stack.parameters if stack else {}).items() if name in kept
    }
    metadata = section(comparison.new.resource(logical_id), "Metadata")
    location = str(metadata.get("aws:asset:path") or _location(new))
    if (path := (update.files[-1].parent / location).resolve()).is_file():
        if path in map(Path.resolve, update.files):
            raise CannotRun(f"{path} is nested in itself.")
        return replace(child, template=load(str(path)), files=(*update.files, path), given=given)
    if stack and _location(old) == _location(new):
        return replace(child, template=child.old.template, given=given)
    raise CannotTell("Its template is not a local file. Plan the source, before it is packaged.")


def _location(properties: object) -> object:
    named = properties if isinstance(properties, dict) else {}
    return named.get("TemplateURL") or named.get("Location")


def _outputs(logical_id: str, child: Comparison) -> dict[str, str]:
    declared = section(child.new.template, "Outputs")
    values = {name: child.after.value(section(declared, name).get("Value")) for name in declared}
    known = {k: v for k, v in values.items() if isinstance(v, str) and not is_open(v)}
    return {f"{logical_id}.Outputs.{name}": value for name, value in known.items()}


def _unplanned(update: Update, logical_id: str, why: str) -> Iterator[ResourcePlan]:
    """A nested stack that cannot be planned may lose anything that it holds."""
    reason = f"Its nested stack is not planned. {why}"
    outcome = Outcome(Action.UNKNOWN, reason, possible=frozenset({Action.DELETED}))
    child = _deployed_child(update, logical_id)
    for stack in update.context.stacks.with_nested(child) if child else ():
        for each in filter(records.is_planned, stack.resources().values()):
            name = f"{update.prefix}{logical_id}/{each.logical_id}"
            yield ResourcePlan(name, each.resource_type, each.physical_id, outcome)


def _deployed_child(update: Update, logical_id: str) -> Stack | None:
    record = update.held.get(logical_id)
    return update.context.stacks.find(record.physical_id) if record and record.created else None


def _check_users(update: Update, stack: Stack) -> None:
    """The template is the pack's own. A resource whose function is gone cannot be deleted."""
    context = update.context
    upgraded = Pack(stack.name, version_in(update.template), update.new.parameters)
    for installed in packs_in([stack]):
        context.plan.notes.append(
            f"This is the pack itself: version {installed.version} now, {upgraded.version} after."
        )
        going = [kind for kind in installed.tokens.values() if not is_enabled(upgraded, kind)]
        if not going:
            continue
        with context.plan.checking("", "Who uses the types that are switched off"):
            everything = context.stacks.all()
            found = inventory.take(context.reader, context.stacks, everything, packs_in(everything))
            for kind in going:
                users = [
                    str(each)
                    for each in found
                    if each.kind is TYPES[kind] and each.pack in (installed, None)
                ]
                if users:
                    context.plan.fail(
                        "",
                        f"Enable{short_name(kind)} is false, and {', '.join(users)} would lose "
                        "the function. Remove those resources first.",
                    )
