"""Adds each resource of one stack to the plan."""

from collections.abc import Iterator
from contextlib import suppress

import jmespath

from cfn_settle.core.errors import AwsError
from cfn_settle_tools.account.templates import evaluated, has_no_echo
from cfn_settle_tools.plan.declared import TASK_DEFINITION, Declared
from cfn_settle_tools.plan.deploy import StackUpdate
from cfn_settle_tools.plan.ecs_service import ServicePlanner
from cfn_settle_tools.plan.ecs_task import TaskPlanner
from cfn_settle_tools.plan.instance_profile import ProfilePlanner
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.ram import AccepterPlanner, AssociationPlanner
from cfn_settle_tools.plan.request import Request
from cfn_settle_tools.plan.result import Outcome, ResourcePlan
from cfn_settle_tools.plan.values import HIDDEN, Edit, edits
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.replacement import NESTED_STACKS
from cfn_settle_tools.template.values import same
from cfn_settle_tools.template.versions import Before

_PLANNERS = {
    each.kind.type_name: each
    for each in (ServicePlanner, TaskPlanner, ProfilePlanner, AccepterPlanner, AssociationPlanner)
}


def plan_resources(update: StackUpdate, declared: Declared) -> None:
    planners: list[Planner] = []
    natives: list[ResourcePlan] = []
    for name, verdict in declared.comparison.verdicts().items():
        if kind := pack.kind_of(declared.comparison.declared(name)):
            planner = _PLANNERS[kind.type_name](update, declared, name, verdict)
            if planner.physical_id or declared.comparison.after.exists(name) is not False:
                planners.append(planner)
        elif physical_id := update.id_of(name):
            resource = update.name_of(name), update.held[name].resource_type, physical_id
            natives.append(ResourcePlan(*resource, Outcome.of(verdict), verdict.possible))
    targets = [target for each in planners for target in (each.physical_id, each.target())]
    with suppress(AwsError):  # Each resource reports it, when it reads its own target.
        update.deploy.targets.load(targets)
    ours = [_entry(planner, planner.outcome(planners)) for planner in planners]
    update.deploy.plan.resources += ours + natives


def _entry(request: Request, outcome: Outcome) -> ResourcePlan:
    old, new = request.before, request.after
    secret = tuple(name for name in old | new if has_no_echo([old.get(name), new.get(name)]))
    overwritten = (
        drift._replace(live=HIDDEN) if drift.path.startswith(secret) else drift
        for drift in outcome.overwritten
    )
    return ResourcePlan(
        request.name,
        request.declared.comparison.declared(request.logical_id)["Type"],
        request.physical_id,
        outcome._replace(overwritten=tuple(overwritten)),
        request.verdict.possible,
        (*edits(old, new), *_image_edits(request)) if request.physical_id and new else (),
    )


def _image_edits(request: Request) -> Iterator[Edit]:
    """A new revision has no number yet, so its images say more about it."""
    comparison = request.declared.comparison
    if name := request.declared.find(TASK_DEFINITION, request.after.get("TaskDefinition")):
        yield from edits(_images(comparison.before, name), _images(comparison.after, name), name)


def _images(side: Before, logical_id: str) -> dict[str, object]:
    listed = jmespath.search("ContainerDefinitions[].[Name, Image]", evaluated(side, logical_id))
    return {f"{container}.Image": image for container, image in listed or ()}


def list_other_changes(update: StackUpdate, comparison: Comparison) -> None:
    judged = comparison.verdicts()
    old, new = comparison.old.template, comparison.new.template
    for name in pack.all_resources(new) | pack.all_resources(old):
        if name in judged or comparison.declared(name).get("Type") in (None, *NESTED_STACKS):
            continue
        if change := _change(name, comparison.before, comparison.after):
            update.deploy.plan.not_judged[update.name_of(name)] = change


def _change(name: str, before: Before, after: Before) -> str:
    existed, exists = before.exists(name), after.exists(name)
    if not existed:
        return "added" if exists else ""
    if not exists:
        return "removed"
    unchanged = same([existed, before.properties(name)], [exists, after.properties(name)])
    return {True: "", False: "changed", None: "may change"}[unchanged]
