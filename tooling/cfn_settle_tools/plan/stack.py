"""Plans a stack: its nested stacks first, because its own resources may use their outputs."""

from dataclasses import replace

from cfn_settle_tools.account.packs import Pack, packs_in, version_in
from cfn_settle_tools.account.reader import CannotRun, Reader
from cfn_settle_tools.account.stacks import Stack, Stacks
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.plan import installation, nested
from cfn_settle_tools.plan.declared import Declared
from cfn_settle_tools.plan.deploy import Deploy, StackUpdate
from cfn_settle_tools.plan.resources import list_other_changes, plan_resources
from cfn_settle_tools.plan.result import StackPlan
from cfn_settle_tools.plan.settings import Settings
from cfn_settle_tools.plan.versions import macros, versions
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.loading import load
from cfn_settle_tools.template.loops import OpenLoop

_NOT_UPDATABLE = {
    "DELETE_FAILED": "Delete the stack first.",
    "ROLLBACK_COMPLETE": "Delete the stack first.",
    "ROLLBACK_FAILED": "Delete the stack first.",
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
    fix = "Wait for that to end." if stack.in_progress else _NOT_UPDATABLE.get(stack.status)
    if fix:
        plan.fail("", f"Stack {stack.name} is {stack.status}, and cannot be updated. {fix}")
    elif not stack.matches_template:
        why = f"The stack is {stack.status}, and CloudFormation has the template that failed."
        plan.skip("", "The values before the update", why)


def _plan_stack(update: StackUpdate) -> Comparison:
    deploy = update.deploy
    old, new = versions(update)
    declared = Declared(deploy.reader, deploy.plan.stack_name, Comparison(old, new))
    deploy.templates.append(declared)
    for macro in macros(new):
        deploy.plan.skip(update.name, f"What {macro} makes or changes", "Macros are not run.")
    for logical_id in nested.in_order(declared.comparison):
        child = nested.update_of(update, declared.comparison, logical_id)
        if child is None:
            continue
        if pack_version := version_in(child.template):
            _, after = versions(child)
            declared.packs[logical_id] = Pack(child.name, pack_version, after.parameters)
        else:
            outputs = nested.known_outputs(logical_id, _plan_stack(child))
            new = replace(new, refs={**new.refs, **outputs})
            declared = replace(declared, comparison=Comparison(old, new))
    plan_resources(update, declared)
    list_other_changes(update, declared.comparison)
    return declared.comparison
