"""Adds each resource of one stack to the plan."""

from collections.abc import Iterator
from contextlib import suppress

import jmespath

from cfn_settle.core.errors import AwsError
from cfn_settle_tools.account.templates import has_no_echo
from cfn_settle_tools.plan.declared import TASK_DEFINITION, Declared, written
from cfn_settle_tools.plan.deploy import StackUpdate
from cfn_settle_tools.plan.ecs_service import ServicePlanner
from cfn_settle_tools.plan.ecs_task import TaskPlanner
from cfn_settle_tools.plan.instance_profile import InstanceProfilePlanner
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.ram import AccepterPlanner, AssociationPlanner
from cfn_settle_tools.plan.request import Request
from cfn_settle_tools.plan.result import Outcome, ResourcePlan
from cfn_settle_tools.plan.values import HIDDEN, Edit, edits, readable
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.replacement import NESTED_STACKS
from cfn_settle_tools.template.values import same
from cfn_settle_tools.template.verdict import Action

_IMAGES = "ContainerDefinitions[].[Name, Image]"
_PLANNERS: dict[str, type[Request]] = {
    "Custom::EcsService": ServicePlanner,
    "Custom::EcsTask": TaskPlanner,
    "Custom::InstanceProfileAssociation": InstanceProfilePlanner,
    "Custom::RamShareAccepter": AccepterPlanner,
    "Custom::RamResourceAssociation": AssociationPlanner,
}


def plan_resources(update: StackUpdate, declared: Declared) -> None:
    comparison, plan, requests = declared.comparison, update.deploy.plan, []
    for name, verdict in comparison.verdicts().items():
        kind = pack.kind_of(comparison.new.resource(name) or comparison.old.resource(name))
        planner = _PLANNERS[kind.type_name] if kind else Request
        requests.append(planner(update, declared, name, verdict))
    ours = [each for each in requests if isinstance(each, Planner)]
    with suppress(AwsError):  # Each resource reports it, when it reads its own target.
        update.deploy.targets.load(t for each in ours for t in (each.physical_id, each.target()))
    for each in requests:
        if each.physical_id or comparison.after.exists(each.logical_id) is not False:
            outcome = each.outcome(ours) if isinstance(each, Planner) else each.expected
            plan.resources.append(_entry(each, outcome))
    plan.not_judged |= {update.name_of(name): how for name, how in _other_changes(comparison)}


def _entry(request: Request, outcome: Outcome) -> ResourcePlan:
    old, new = request.before, request.after
    secret = tuple(name for name in old | new if has_no_echo([old.get(name), new.get(name)]))
    outcome = outcome._replace(
        reason=readable(outcome.reason),
        overwritten=tuple(
            drift._replace(live=HIDDEN) if drift.path.startswith(secret) else drift
            for drift in outcome.overwritten
        ),
        possible=request.verdict.possible if outcome.action is Action.UNKNOWN else frozenset(),
    )
    changes = (*edits(old, new), *_images(request)) if request.physical_id and new else ()
    type_name = str(request.definition.get("Type"))
    return ResourcePlan(request.name, type_name, request.physical_id, outcome, changes)


def _images(request: Request) -> Iterator[Edit]:
    """A new revision has no number yet, so its images say more about it."""
    comparison = request.declared.comparison
    if name := request.declared.find(TASK_DEFINITION, request.after.get("TaskDefinition")):
        old, new = (
            {f"{name}.{container}.Image": image for container, image in listed or ()}
            for side in (comparison.before, comparison.after)
            for listed in [jmespath.search(_IMAGES, written(side, name))]
        )
        yield from edits(old, new)


def _other_changes(comparison: Comparison) -> Iterator[tuple[str, str]]:
    sides, judged = (comparison.before, comparison.after), comparison.verdicts()
    old, new = (section(side.template, "Resources") for side in sides)
    for name in new | old:
        existed, exists = (side.exists(name) for side in sides)
        kind = (section(new, name) or section(old, name)).get("Type")
        if name in judged or kind in (None, *NESTED_STACKS) or not (existed or exists):
            continue
        if not (existed and exists):
            yield name, "added" if exists else "removed"
        elif not (unchanged := same(*([s.exists(name), s.properties(name)] for s in sides))):
            yield name, "may change" if unchanged is None else "changed"
