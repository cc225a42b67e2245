"""Turns what the two templates say of each resource into what the account will see."""

from collections.abc import Iterator
from contextlib import suppress

from cfn_settle.core.decision import decide
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack import deletion, evidence
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_task import EcsTask
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.ram_accepter import RamShareAccepter
from cfn_settle.ram_association import RamResourceAssociation
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.account.templates import has_no_echo
from cfn_settle_tools.plan.declared import TASK_DEFINITION, Declared
from cfn_settle_tools.plan.ecs_service import ServicePlanner
from cfn_settle_tools.plan.ecs_task import TaskPlanner
from cfn_settle_tools.plan.installation import Installation
from cfn_settle_tools.plan.instance_profile import InstanceProfilePlanner
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.prerequisites import Prerequisites, maps
from cfn_settle_tools.plan.ram import AccepterPlanner, AssociationPlanner
from cfn_settle_tools.plan.request import Request, request_for, written
from cfn_settle_tools.plan.result import Edit, Outcome, ResourcePlan
from cfn_settle_tools.plan.update import Update
from cfn_settle_tools.plan.values import HIDDEN, edits, readable
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.move_order import misstep
from cfn_settle_tools.template.verdict import HARMLESS, Action

_PLANNERS: dict[type[Resource] | None, type[Planner]] = {
    EcsService: ServicePlanner,
    EcsTask: TaskPlanner,
    InstanceProfileAssociation: InstanceProfilePlanner,
    RamShareAccepter: AccepterPlanner,
    RamResourceAssociation: AssociationPlanner,
}
# CloudFormation decides by these before any handler is asked.
_BEFORE_THE_HANDLER = {"Condition", "Properties", "ServiceToken", "Type"}


class Resources:
    """`nested` holds the packs that the template itself deploys, by logical id."""

    def __init__(self, update: Update, comparison: Comparison, nested: dict[str, Pack]) -> None:
        self._update = update
        self._context = update.context
        self._comparison = comparison
        self._declared = Declared(update.context.reader, comparison, update.context.plan.stack_name)
        self._installation = Installation(update.context, comparison, self._declared, nested)
        verdicts = comparison.verdicts().items()
        self._requests = [request_for(update, comparison, *each) for each in verdicts]
        self._planners = {each.logical_id: self._planner(each) for each in self._requests}

    def plan(self) -> list[ResourcePlan]:
        ids = (t for each in self._planners.values() for t in (each.physical_id, each.target()))
        with suppress(AwsError):  # Each resource reports it, when it reads its own target.
            self._context.targets.load(ids)
        planned = [
            self._planned(each, self._planners[each.logical_id])
            for each in self._requests
            if each.physical_id or self._comparison.after.exists(each.logical_id) is not False
        ]
        self._installation.report()
        return planned

    def _planner(self, request: Request) -> Planner:
        old, new = (
            pack.schema_of(request.kind).parse_lenient(each) if request.kind and each else {}
            for each in (request.old if request.physical_id else {}, request.new)
        )
        name = f"{self._update.prefix}{request.logical_id}"
        return _PLANNERS.get(request.kind, Planner)(
            self._context,
            self._installation,
            Prerequisites(self._context, self._declared, name),
            name,
            self._update.stack,
            request.logical_id,
            request.physical_id,
            old,
            {} if "Properties" in request.verdict.because else new,
            request.verdict,
            request.old_applied,
        )

    def _planned(self, request: Request, planner: Planner) -> ResourcePlan:
        verdict, old, new = request.verdict, request.old, request.new
        removal = verdict.removal if verdict.effect is Action.REMOVED else None
        outcome = Outcome(removal or verdict.effect, verdict.why)
        with self._context.plan.checking(planner.name, "Its target in the account"):
            if not request.is_sent:
                outcome = (planner.untouched() if request.physical_id else None) or outcome
            elif request.kind and removal is not Action.RETAINED:
                self._installation.check(
                    planner.name, request.kind.type_name, request.logical_id, new
                )
                planner.prerequisites.exports(planner.new)
                outcome = self._in_the_account(request.kind, planner, outcome) or outcome
                if outcome.action is not Action.REFUSED and (planner.new or removal):
                    planner.check(outcome)
        secret = tuple(name for name in old | new if has_no_echo([old.get(name), new.get(name)]))
        outcome = outcome._replace(
            reason=readable(outcome.reason),
            overwritten=tuple(
                drift._replace(live=HIDDEN) if drift.path.startswith(secret) else drift
                for drift in outcome.overwritten
            ),
            possible=verdict.possible if outcome.action is Action.UNKNOWN else frozenset(),
        )
        changes = (*edits(old, new), *self._images(new)) if request.physical_id and new else ()
        return ResourcePlan(planner.name, request.type_name, request.physical_id, outcome, changes)

    def _in_the_account(
        self, kind: type[Resource], planner: Planner, expected: Outcome
    ) -> Outcome | None:
        verdict, comparison = planner.verdict, self._comparison
        if verdict.effect is Action.REMOVED:
            return self._removal(kind, planner) if expected.action is Action.DELETED else None
        if verdict.effect is Action.ADDED and planner.new:
            return planner.create()
        decided = _BEFORE_THE_HANDLER & {*verdict.because}
        out_of_order = misstep(planner.logical_id, comparison.before, comparison.after)
        if decided or out_of_order or not (planner.new and planner.physical_id):
            return None
        # After a replacement that failed, both templates name a target that the id does not.
        moved = planner.target() not in {None, kind.target_of(planner.physical_id)}
        if moved and kind.shares_targets and verdict.effect in HARMLESS:
            outcome = Outcome(Action.REPLACEMENT, "The replacement that failed is tried again.")
        else:
            outcome = planner.update() or expected
        replaces = outcome.action is Action.REPLACEMENT
        return self._replacement(kind, planner, outcome) if replaces else outcome

    def _replacement(self, kind: type[Resource], planner: Planner, outcome: Outcome) -> Outcome:
        """The new target is made first, and the old one goes in the stack's cleanup."""
        creation = planner.create() or Outcome(Action.ADDED)
        if creation.action is Action.REFUSED:
            return creation
        # With AdoptFrom, the native resource decides what becomes of the old service.
        after = self._comparison.after
        native = pack.adopted_from(after.template, planner.logical_id, after)
        declared = after.version.resource(native or planner.logical_id)
        if after.value(declared.get("UpdateReplacePolicy")) in pack.RETAINING:
            old = "UpdateReplacePolicy keeps it."
        elif native:
            old = f"CloudFormation deletes it, with its tasks, as it replaces {native}."
        else:
            old = self._removal(kind, planner).reason
        cause = outcome.reason or f"{' and '.join(planner.verdict.because)} changed."
        sentences = cause, "" if native else creation.reason, f"The old one: {old}"
        return outcome._replace(reason=" ".join(filter(None, sentences)))

    def _removal(self, kind: type[Resource], planner: Planner) -> Outcome:
        target = kind.target_of(planner.physical_id) or ""
        stacks, own = self._context.stacks, planner.stack_id
        holders = {each: stacks.holders(each) for each in kind.physical_ids(target)}
        types = {
            kind.type_name,
            kind.native_type,
            self._update.held[planner.logical_id].resource_type,
        }
        facts = deletion.Deletion(
            released=kind.why_released(planner.physical_id, planner.old),
            sibling=next(self._siblings_using(kind, planner, target), ""),
            other_stack=evidence.other_stack(holders, types, own),
            former_user=evidence.former_user(holders, planner.physical_id, own, stacks.status),
        )
        decision = decide(deletion.MAY_DELETE, facts)
        if decision.verdict is deletion.Verdict.DELETE:
            return planner.remove() or Outcome(Action.DELETED)
        return Outcome(Action.RELEASED, f"The target stays: {decision.sentence}.")

    def _siblings_using(self, kind: type[Resource], planner: Planner, target: str) -> Iterator[str]:
        for name, other in self._planners.items() if kind.shares_targets else ():
            if other is not planner and type(other) is type(planner) and other.target() == target:
                yield name
        for name in pack.of_type(self._comparison.new.template, kind.native_type):
            if name in self._update.held and self._update.held[name].physical_id == target:
                yield name

    def _images(self, new: Json) -> Iterator[Edit]:
        """A new revision has no number yet, so its images say more about it."""
        if name := self._declared.find(TASK_DEFINITION, new.get("TaskDefinition")):
            before, after = (
                {
                    f"{name}.{container.get('Name')}.Image": container.get("Image")
                    for container in maps(written(side, name).get("ContainerDefinitions"))
                }
                for side in (self._comparison.before, self._comparison.after)
            )
            yield from edits(before, after)
