"""Turns what the two templates say of each resource into what the account will see."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.ecs_service import EcsService
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.ram_accepter import RamShareAccepter
from cfn_settle.ram_association import RamResourceAssociation
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.plan.declared import TASK_DEFINITION, Declared
from cfn_settle_tools.plan.ecs_service import ServicePlanner
from cfn_settle_tools.plan.installation import Installation
from cfn_settle_tools.plan.instance_profile import InstanceProfilePlanner
from cfn_settle_tools.plan.planner import Pending, Planner
from cfn_settle_tools.plan.prerequisites import maps
from cfn_settle_tools.plan.ram import AccepterPlanner, AssociationPlanner
from cfn_settle_tools.plan.result import Action, CannotTell, Edit, Outcome, ResourcePlan
from cfn_settle_tools.plan.update import Update
from cfn_settle_tools.plan.values import edits, readable
from cfn_settle_tools.template import pack, verdict
from cfn_settle_tools.template.comparison import Comparison
from cfn_settle_tools.template.pack import RETAINING
from cfn_settle_tools.template.values import sources_of
from cfn_settle_tools.template.verdict import Verdict

_PLANNERS: dict[type[Resource], type[Planner]] = {
    EcsService: ServicePlanner,
    InstanceProfileAssociation: InstanceProfilePlanner,
    RamShareAccepter: AccepterPlanner,
    RamResourceAssociation: AssociationPlanner,
}
_ACTIONS = {
    verdict.Action.ADDED: Action.CREATE,
    verdict.Action.NO_CHANGE: Action.NONE,
    verdict.Action.IN_PLACE: Action.IN_PLACE,
    verdict.Action.REPLACEMENT: Action.REPLACE,
    verdict.Action.REFUSED: Action.REFUSED,
    verdict.Action.UNKNOWN: Action.UNKNOWN,
    verdict.Action.DELETED: Action.DELETE,
    verdict.Action.RELEASED: Action.RELEASE,
    verdict.Action.RETAINED: Action.RETAIN,
}
# CloudFormation decides by these before any handler is asked.
_BEFORE_THE_HANDLER = {"Condition", "Properties", "ServiceToken", "Type"}


class Resources:
    def __init__(self, update: Update, comparison: Comparison, nested: dict[str, Pack]) -> None:
        context = update.context
        self._update = update
        self._plan = context.plan
        self._comparison = comparison
        self._records = update.stack.resources() if update.stack else {}
        self._declared = Declared(context.reader, comparison, context.plan.stack_name)
        self._installation = Installation(context, comparison, self._declared, nested)
        self._planners = {
            kind: planner(context, self._declared, self._installation)
            for kind, planner in _PLANNERS.items()
        }
        self._pending = [self._prepare(*each) for each in comparison.verdicts().items()]

    def plan(self) -> list[ResourcePlan]:
        for kind, planner in self._planners.items():
            with suppress(AwsError):  # Each resource reports it, when it reads its own.
                planner.load(
                    [each for each in self._pending if self._kind(each.logical_id) is kind]
                )
        planned = [
            self._one(each) for each in self._pending if each.physical_id or self._stays(each)
        ]
        self._installation.report()
        return planned

    def _prepare(self, logical_id: str, judged: Verdict) -> Pending:
        record, kind = self._records.get(logical_id), self._kind(logical_id)
        ours = record and (kind is None or kind.target_of(record.physical_id))
        physical_id = record.physical_id if record and ours and record.created else ""
        old, new = self._written(logical_id)
        if kind and judged.effect != verdict.Action.REMOVED and new:
            new, problems = pack.schema_of(kind).inspect(new)
            if problems and not physical_id:
                judged = Verdict(verdict.Action.REFUSED, ("Properties",), str(problems[0]))
            elif not physical_id and self._comparison.after.exists(logical_id) is True:
                judged = Verdict(verdict.Action.ADDED)  # Also where an earlier Create failed.
            new = {} if problems else new
        old = pack.schema_of(kind).parse_lenient(old) if kind and physical_id else {}
        stack_id = self._update.stack.id if self._update.stack else ""
        name = f"{self._update.prefix}{logical_id}"
        return Pending(name, stack_id, logical_id, physical_id, old, new, judged)

    def _one(self, resource: Pending) -> ResourcePlan:
        judged, kind = resource.verdict, self._kind(resource.logical_id)
        removed = judged.effect == verdict.Action.REMOVED
        outcome = Outcome(_ACTIONS[(removed and judged.removal) or judged.effect], judged.why)
        old, new = self._written(resource.logical_id)
        declared = self._declaration(resource.logical_id)
        sent = judged.effect != verdict.Action.NO_CHANGE or (old != new) or self._failed(resource)
        if kind in _PLANNERS and sent and outcome.action is not Action.RETAIN:
            self._installation.check(resource.name, kind.type_name, resource.logical_id, new)
            self._check_imports(resource)
            with self._plan.checking(resource.name, "Its target in the account"):
                outcome = self._live(self._planners[kind], resource, outcome) or outcome
                if outcome.action is not Action.REFUSED and (resource.new or removed):
                    self._planners[kind].check(resource, outcome)
        possible = (_ACTIONS[each] for each in judged.possible if each in _ACTIONS)
        return ResourcePlan(
            resource.name,
            str(declared.get("Type")),
            resource.physical_id,
            replace(outcome, reason=readable(outcome.reason)),
            (*edits(old, new), *self._images(resource)) if resource.physical_id and new else (),
            frozenset(possible if outcome.action is Action.UNKNOWN else ()),
        )

    def _check_imports(self, resource: Pending) -> None:
        """Every export that exists has been filled in, so one that is still open is missing."""
        context = self._update.context
        sources = sources_of([v for name, v in resource.new.items() if name != "ServiceToken"])
        for source in sorted(each for each in sources if each.startswith("export ")):
            with self._plan.checking(resource.name, f"The {source}"):
                context.stacks.all()
                if len(context.templates) > 1:
                    raise CannotTell("It does not exist yet. A nested stack may create it.")
                self._plan.fail(resource.name, f"There is no {source} in {context.reader.place}.")

    def _live(self, planner: Planner, resource: Pending, expected: Outcome) -> Outcome | None:
        if resource.verdict.effect == verdict.Action.REMOVED:
            return self._removal(planner, resource) if expected.action is Action.DELETE else None
        if resource.verdict.effect == verdict.Action.ADDED and resource.new:
            return planner.create(resource)
        decided = _BEFORE_THE_HANDLER & {*resource.verdict.because}
        if decided or not (resource.new and resource.physical_id):
            return None
        outcome = planner.update(resource) or expected
        return (
            self._replacement(planner, resource, outcome)
            if outcome.action is Action.REPLACE
            else outcome
        )

    def _replacement(self, planner: Planner, resource: Pending, outcome: Outcome) -> Outcome:
        """The new target is made first, and the old one goes in the stack's cleanup."""
        if (creation := planner.create(resource)).action is Action.REFUSED:
            return creation
        # With AdoptFrom, the old service's end is up to the native resource.
        native = pack.adopted_from(self._comparison.new.template, resource.logical_id)
        declared = self._comparison.new.resource(native or resource.logical_id)
        policy = declared.get("UpdateReplacePolicy")
        if self._comparison.after.value(policy) in RETAINING:
            old = "UpdateReplacePolicy keeps it."
        elif native:
            old = f"CloudFormation deletes it, with its tasks, as it replaces {native}."
        else:
            old = self._removal(planner, resource).reason
        because = " and ".join(resource.verdict.because)
        cause = outcome.reason or f"{because} changed."
        reason = " ".join(
            filter(None, (cause, "" if native else creation.reason, f"The old one: {old}"))
        )
        return replace(outcome, reason=reason)

    def _removal(self, planner: Planner, resource: Pending) -> Outcome:
        kind = self._kind(resource.logical_id)
        assert kind
        target = kind.target_of(resource.physical_id)
        for other in self._pending:
            alike = other is not resource and self._kind(other.logical_id) is kind
            if alike and kind.shares_targets and planner.target_for(other) == target:
                return Outcome(
                    Action.RELEASE, f"Resource {other.logical_id} still uses its target."
                )
        for name in pack.of_type(self._comparison.new.template, kind.native_type):
            if name in self._records and self._records[name].physical_id == target:
                return Outcome(Action.RELEASE, f"Resource {name} still uses its target.")
        return planner.remove(resource)

    def _images(self, resource: Pending) -> Iterator[Edit]:
        """A new revision has no number yet, so its images say more about it."""
        name = self._declared.find(TASK_DEFINITION, resource.new.get("TaskDefinition"))
        if name:
            old, new = (
                {
                    f"{name}.{container.get('Name')}.Image": container.get("Image")
                    for container in maps(properties.get("ContainerDefinitions"))
                }
                for properties in self._written(name)
            )
            yield from edits(old, new)

    def _written(self, logical_id: str) -> tuple[Json, Json]:
        """The evaluated properties in each template. Empty where there are none to be had."""

        def of(side: Any) -> Json:
            properties = side.properties(logical_id) if side.exists(logical_id) is not False else {}
            return properties if isinstance(properties, dict) else {}

        return of(self._comparison.before), of(self._comparison.after)

    def _stays(self, resource: Pending) -> bool:
        return self._comparison.after.exists(resource.logical_id) is not False

    def _failed(self, resource: Pending) -> bool:
        """With rollback off, the template on record is that of the update that failed."""
        record = self._records.get(resource.logical_id)
        return bool(record and record.status == "UPDATE_FAILED")

    def _declaration(self, logical_id: str) -> Json:
        comparison = self._comparison
        return comparison.new.resource(logical_id) or comparison.old.resource(logical_id)

    def _kind(self, logical_id: str) -> type[Resource] | None:
        return pack.kind_of(self._declaration(logical_id))
