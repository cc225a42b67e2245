"""Turns what the two templates say of each resource into what the account will see."""

from collections.abc import Iterator
from contextlib import suppress

from cfn_settle.core.arn import stack_name
from cfn_settle.core.decision import decide
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack import deletion, previous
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
from cfn_settle_tools.plan.result import Edit, Outcome, ResourcePlan
from cfn_settle_tools.plan.update import Update
from cfn_settle_tools.plan.values import HIDDEN, edits, is_open, readable
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.move_order import misstep
from cfn_settle_tools.template.verdict import HARMLESS, Action, Verdict
from cfn_settle_tools.template.versions import Before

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
        self._planners = [self._planner(*each) for each in comparison.verdicts().items()]

    def plan(self) -> list[ResourcePlan]:
        with suppress(AwsError):  # Each resource reports it, when it reads its own target.
            self._context.targets.load(
                target for each in self._planners for target in (each.physical_id, each.target())
            )
        planned = [
            self._planned(each)
            for each in self._planners
            if each.physical_id or self._comparison.after.exists(each.logical_id) is not False
        ]
        self._installation.report()
        return planned

    def _planner(self, logical_id: str, verdict: Verdict) -> Planner:
        update, kind = self._update, self._kind(logical_id)
        record = update.held.get(logical_id)
        made = record and record.created and (kind is None or kind.target_of(record.physical_id))
        physical_id = record.physical_id if record and made else ""
        old, new, old_applied = self._requested(logical_id)
        if kind and new:
            requested = old != new or not physical_id or self._failed(logical_id)
            new, problems = pack.schema_of(kind).inspect(new)
            if problems and requested:
                verdict = Verdict(Action.REFUSED, ("Properties",), str(problems[0]))
            elif not physical_id and (record or verdict.effect is not Action.REFUSED):
                # After a Create that failed with rollback off, both templates have the resource.
                exists = self._comparison.after.exists(logical_id) is True
                verdict = Verdict(Action.ADDED) if exists else verdict
            new = {} if problems else new
        name = f"{update.prefix}{logical_id}"
        return _PLANNERS.get(kind, Planner)(
            self._context,
            self._installation,
            Prerequisites(self._context, self._declared, name),
            name,
            update.stack,
            logical_id,
            physical_id,
            pack.schema_of(kind).parse_lenient(old) if kind and physical_id else {},
            new,
            verdict,
            old_applied,
        )

    def _planned(self, planner: Planner) -> ResourcePlan:
        logical_id, verdict = planner.logical_id, planner.verdict
        removed = verdict.effect is Action.REMOVED
        outcome = Outcome((removed and verdict.removal) or verdict.effect, verdict.why)
        kind, (old, new, _) = self._kind(logical_id), self._requested(logical_id)
        requested = verdict.effect is not Action.NO_CHANGE or old != new or self._failed(logical_id)
        if kind and requested and outcome.action is not Action.RETAINED:
            self._installation.check(planner.name, kind.type_name, logical_id, new)
            planner.prerequisites.exports(planner.new)
            with self._context.plan.checking(planner.name, "Its target in the account"):
                outcome = self._in_the_account(kind, planner, outcome) or outcome
                if outcome.action is not Action.REFUSED and (planner.new or removed):
                    planner.check(outcome)
        elif planner.physical_id and not requested:
            with self._context.plan.checking(planner.name, "Its target in the account"):
                outcome = planner.untouched() or outcome
        secret = tuple(name for name in old | new if has_no_echo([old.get(name), new.get(name)]))
        outcome = outcome._replace(
            reason=readable(outcome.reason),
            overwritten=tuple(
                drift._replace(live=HIDDEN) if drift.path.startswith(secret) else drift
                for drift in outcome.overwritten
            ),
            possible=verdict.possible if outcome.action is Action.UNKNOWN else frozenset(),
        )
        changes = (*edits(old, new), *self._images(planner)) if planner.physical_id and new else ()
        declared_type = str(self._declaration(logical_id).get("Type"))
        return ResourcePlan(planner.name, declared_type, planner.physical_id, outcome, changes)

    def _in_the_account(
        self, kind: type[Resource], planner: Planner, expected: Outcome
    ) -> Outcome | None:
        verdict = planner.verdict
        if verdict.effect is Action.REMOVED:
            return self._removal(kind, planner) if expected.action is Action.DELETED else None
        if verdict.effect is Action.ADDED and planner.new:
            return planner.create()
        if _BEFORE_THE_HANDLER & {*verdict.because} or not (planner.new and planner.physical_id):
            return None
        if misstep(planner.logical_id, self._comparison.before, self._comparison.after):
            return None
        # After a replacement that failed, both templates name a target that the id does not.
        moved = planner.target() not in {None, kind.target_of(planner.physical_id)}
        if moved and kind.shares_targets and verdict.effect in HARMLESS:
            expected = Outcome(Action.REPLACEMENT, "The replacement that failed is tried again.")
            return self._replacement(kind, planner, expected)
        outcome = planner.update() or expected
        replaces = outcome.action is Action.REPLACEMENT
        return self._replacement(kind, planner, outcome) if replaces else outcome

    def _replacement(self, kind: type[Resource], planner: Planner, outcome: Outcome) -> Outcome:
        """The new target is made first, and the old one goes in the stack's cleanup."""
        creation = planner.create() or Outcome(Action.ADDED)
        if creation.action is Action.REFUSED:
            return creation
        # With AdoptFrom, the native resource decides what becomes of the old service.
        native = pack.adopted_from(self._comparison.new.template, planner.logical_id)
        declared = self._comparison.new.resource(native or planner.logical_id)
        if self._comparison.after.value(declared.get("UpdateReplacePolicy")) in pack.RETAINING:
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
        holders = map(self._context.stacks.holder_of, kind.physical_ids(target))
        others = (stack_name(each) for each in holders if each not in {None, planner.stack_id})
        facts = deletion.Deletion(
            released=kind.why_released(planner.physical_id, planner.old),
            sibling=next(self._siblings_using(kind, planner, target), ""),
            other_stack=next(others, ""),
        )
        decision = decide(deletion.MAY_DELETE, facts)
        if decision.verdict is deletion.Verdict.DELETE:
            return planner.remove() or Outcome(Action.DELETED)
        return Outcome(Action.RELEASED, f"The target stays: {decision.sentence}.")

    def _siblings_using(self, kind: type[Resource], planner: Planner, target: str) -> Iterator[str]:
        for other in self._planners if kind.shares_targets else ():
            if other is not planner and type(other) is type(planner) and other.target() == target:
                yield other.logical_id
        for name in pack.of_type(self._comparison.new.template, kind.native_type):
            if name in self._update.held and self._update.held[name].physical_id == target:
                yield name

    def _images(self, planner: Planner) -> Iterator[Edit]:
        """A new revision has no number yet, so its images say more about it."""
        if name := self._declared.find(TASK_DEFINITION, planner.new.get("TaskDefinition")):
            old, new = (
                {
                    f"{name}.{container.get('Name')}.Image": container.get("Image")
                    for container in maps(properties.get("ContainerDefinitions"))
                }
                for properties in self._written(name)
            )
            yield from edits(old, new)

    def _requested(self, logical_id: str) -> tuple[Json, Json, bool]:
        """The old and new properties that the handler goes by, and whether it knows the old."""
        (old, new), stack = self._written(logical_id), self._update.stack
        if not (stack and new and self._failed(logical_id)):
            return old, new, True
        applied, known = previous.old_properties(old, new, stack.history(logical_id))
        return applied | {name: old[name] for name in old if is_open(old[name])}, new, known

    def _failed(self, logical_id: str) -> bool:
        """With rollback off, the template on record is that of the update that failed."""
        record = self._update.held.get(logical_id)
        return record is not None and record.status == "UPDATE_FAILED"

    def _written(self, logical_id: str) -> tuple[Json, Json]:
        """The evaluated properties in each template. Empty where there are none to be had."""

        def of(side: Before) -> Json:
            properties = side.properties(logical_id) if side.exists(logical_id) is not False else {}
            return properties if isinstance(properties, dict) else {}

        return of(self._comparison.before), of(self._comparison.after)

    def _declaration(self, logical_id: str) -> Json:
        comparison = self._comparison
        return comparison.new.resource(logical_id) or comparison.old.resource(logical_id)

    def _kind(self, logical_id: str) -> type[Resource] | None:
        return pack.kind_of(self._declaration(logical_id))
