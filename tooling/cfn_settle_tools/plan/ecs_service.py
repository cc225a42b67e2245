"""Plans Custom::EcsService against the live service, by the handler's own rows."""

from dataclasses import replace
from functools import cached_property

import jmespath

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.target import Target
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import (
    EcsService,
    creating,
    deleting,
    in_place,
    naming,
    planning,
    settings,
    state,
    tags,
)
from cfn_settle.ecs_service.change import Change, looked_up
from cfn_settle.ecs_service.properties import native
from cfn_settle_tools.account.targets import cluster_of
from cfn_settle_tools.plan import prerequisites
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import CannotTell, is_open
from cfn_settle_tools.template.verdict import HARMLESS, Action

_REFUSED_WHATEVER_CHANGES = {"adoption-unfinished", "not-ours", "second-service"}
_TARGET_GROUPS = "LoadBalancers[].[TargetGroupArn, AdvancedConfiguration.AlternateTargetGroupArn][]"
_FATES = {deleting.Fate.DELETE: Action.DELETED, deleting.Fate.FAIL: Action.REFUSED}


class ServicePlanner(Planner):
    def target(self) -> str | None:
        """Only of a service that the template names. A generated name is never taken."""
        if not self.new.keys() & {"ServiceName", "AdoptFrom"}:
            return None
        home = Arn.parse(self.reader.arn("cloudformation", ""))
        arn = naming.service_arn(home, self.stack_id, self.logical_id, self.new)
        return None if is_open(arn) else arn

    def on_create(self) -> Outcome:
        if not deleting.adopts(self.new):
            return self._creation(self.target())
        with self.checking("Whether the service can be adopted"):
            if self.target() is None:
                raise CannotTell("Its ARN is not known until the deploy.")
            return self._creation(self.target())
        return Outcome(Action.ADOPTED, "Only its tags change.", restarts=False)

    def on_update(self) -> Outcome:
        verdict, decision = self.verdict, self._decision
        action, update = Action(decision.effect.value), decision.update
        if decision.row in _REFUSED_WHATEVER_CHANGES:
            return Outcome(action, decision.why)
        deciding = () if verdict.effect in HARMLESS else verdict.because
        deciding += () if action in HARMLESS else decision.because
        if any(is_open([self.old.get(name), self.new.get(name)]) for name in deciding):
            return self.expected  # The templates' verdict has tried each value that it may take.
        if decision.row == "adopt-again":
            return self._creation(self.physical_id)
        if decision.row == "deleted":
            return Outcome(Action.ADDED, decision.why)
        if action not in HARMLESS:
            return Outcome(action, decision.why or f"{' and '.join(decision.because)} changed.")
        doubt = verdict.why if verdict.effect in HARMLESS else ""
        reason = " ".join(filter(None, (self._who_is_in_charge(), *update.remarks, doubt)))
        if action is Action.NO_CHANGE:
            return Outcome(action, self._rolled_back() or reason)
        restarts = None if Action.NO_CHANGE in verdict.possible and doubt else update.restarts
        return Outcome(action, reason, restarts, update.overwritten)

    def on_delete(self) -> Outcome:
        name, live = name_in(self.physical_id), self.deploy.targets.service(self.physical_id)
        if live is None or self.stack is None:
            return Outcome(Action.RELEASED, f"{name} is already gone.")
        leaving = deleting.Leaving(self.old, live, self._is_ours(live))
        if not leaving.ours:
            history = History.of(list(self.stack.events()), self.stack.id, self.logical_id)
            target = Target(self.physical_id, history, EcsService.target_of)
            shown = target.provenance(state.created(live))
            leaving = replace(leaving, provenance=shown, applied=not history.retrying)
        _, fate, why = deleting.decide(leaving)
        if fate is deleting.Fate.DELETE:
            why = f"Service {name} is deleted (tasks running: {live['runningCount']}). {why}"
        return Outcome(_FATES.get(fate, Action.RELEASED), why.strip())

    def untouched(self) -> Outcome:
        return Outcome(Action.NO_CHANGE, self._rolled_back())

    def check(self, outcome: Outcome) -> None:
        if not self.new:
            self.need("EcsClusterArns", cluster_of(self.physical_id))
            return
        prerequisites.cluster(self, self.new.get("Cluster", "default"))
        sent = self._sent(outcome)
        for arn in jmespath.search(_TARGET_GROUPS, sent) or ():
            prerequisites.target_group(self, arn)
        # A deploy that takes a service over passes no role, but the next release will.
        takes_over = outcome.action is Action.ADOPTED or "AdoptFrom" in self.old
        passed = self.new if takes_over and "AdoptFrom" not in self.new else sent
        self.need("EcsRoleArns", *sorted(settings.roles(settings.of(passed))))
        if given := passed.get("TaskDefinition"):
            prerequisites.task_definition(self, given, starts_tasks="TaskDefinition" in sent)

    def _rolled_back(self) -> str:
        live = self.deploy.targets.service(self.physical_id)
        return " ".join(self.deploy.targets.rolled_back(live, self.new)) if live else ""

    def _creation(self, arn: str | None) -> Outcome:
        live = self.deploy.targets.service(arn) if arn else None
        known = {name: value for name, value in self.new.items() if not is_open(value)}
        creation = creating.Creation(
            known,
            arn or "",
            self.stack_id,
            live,
            self._is_ours(live),
            self._manager(arn, live) if arn and live else None,
            holds_native=bool(self._native_service()),
        )
        _, step, why = creating.decide(creation)
        if step is creating.Step.RESUME and live:
            update = in_place.decide_resume(self.new, live)
            return Outcome(Action.ADDED, why, update.restarts, update.overwritten)
        if step is not creating.Step.ADOPT:
            return Outcome(Action.REFUSED if step is creating.Step.REFUSE else Action.ADDED, why)
        unknown = sorted((self.new.keys() - known.keys()) & native().members.keys())
        if unknown and not creation.beside_native:
            raise CannotTell(f"Only the deploy can compare {', '.join(unknown)} with it.")
        return Outcome(Action.ADOPTED, why, restarts=False)

    def _manager(self, arn: str, live: Json) -> str | None:
        """The id of a stack in which another resource has the service."""
        owner, stacks = Owner.read(tags.read(live)), self.deploy.stacks
        if owner and not self.is_owner(owner) and stacks.holds(owner, arn):
            return owner.stack_id
        return stacks.calls.manager_of(arn, besides=(self.stack_id, self.logical_id))

    @cached_property
    def _decision(self) -> planning.Decision:
        arn, live = self.physical_id, self.deploy.targets.service(self.physical_id)
        # An open value that stays the same can be read from the service's ARN.
        in_arn = {"Cluster": cluster_of(arn), "ServiceName": name_in(arn), "AdoptFrom": arn}
        kept = {name for name, value in self.new.items() if value == self.old.get(name)}
        filled = {name: in_arn[name] for name in kept & {*in_arn} if is_open(self.new[name])}
        old, new, ours = self.old | filled, self.new | filled, self._is_ours(live)
        change = Change(old, new, arn, live, ours, old_applied=self.old_applied)
        if ("AdoptFrom" in old or not self.old_applied) and "AdoptFrom" not in new:
            change = self._with_stack(change)
        return planning.plan(looked_up(change, self.reader.read))

    def _with_stack(self, change: Change) -> Change:
        """For the update that finishes a move: what earlier ones left with rollback off."""
        native_arn = self._native_service()
        if not (native_arn and self.stack and self.stack.status.endswith("_FAILED")):
            return change
        second = native_arn != change.arn and self.deploy.targets.service(native_arn)
        return replace(
            change,
            second_service=name_in(native_arn) if second else "",
            adoption_unfinished=native_arn == change.arn,
        )

    def _native_service(self) -> str:
        """The ARN of the stack's native service that MovedFrom names, if it has one."""
        natives = self.stack.of_type(EcsService.native_type) if self.stack else []
        named = (each for each in natives if each.logical_id == self.new.get("MovedFrom"))
        return next((each.physical_id for each in named if each.created), "")

    def _sent(self, outcome: Outcome) -> Json:
        """The properties that reach ECS."""
        if outcome.action in {Action.ADDED, Action.REPLACEMENT, Action.UNKNOWN}:
            return self.new
        params = self._decision.update.params if outcome.action is Action.IN_PLACE else {}
        return {name: self.new[name] for name in map(property_name, params) if name in self.new}

    def _who_is_in_charge(self) -> str:
        if deleting.adopts(self.old) and not deleting.adopts(self.new):
            return "The service becomes this resource's own: Delete will delete it."
        return "The native resource is in charge of the service." if "AdoptFrom" in self.new else ""

    def _is_ours(self, live: Json | None) -> bool:
        return self.is_owner(Owner.read(tags.read(live or {})))
