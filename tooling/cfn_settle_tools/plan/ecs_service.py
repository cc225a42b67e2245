"""Plans Custom::EcsService against the live service, by the handler's own rows."""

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
    deployments,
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
    kind = EcsService

    def target(self) -> str:
        """Only of a service that the template names. A generated name is never taken."""
        if not self.new.keys() & {"ServiceName", "AdoptFrom"}:
            return ""
        home = Arn.parse(self.reader.arn("cloudformation", ""))
        arn = naming.service_arn(home, self.update.stack_id, self.logical_id, self.new)
        return "" if is_open(arn) else arn

    def on_create(self) -> Outcome:
        arn = self.target()
        if not deleting.adopts(self.new):
            return self._creation(arn)
        with self.checking("Whether the service can be adopted"):
            if not arn:
                raise CannotTell("Its ARN is not known until the deploy.")
            return self._creation(arn)
        return Outcome(Action.ADOPTED, "Only its tags change.", restarts=False)

    def on_update(self) -> Outcome:
        decision = self._decision
        if decision.row not in _REFUSED_WHATEVER_CHANGES and self._is_decided_by_open_values():
            return self.expected  # The templates' verdict has tried each value that they may take.
        if decision.row == "adopt-again":
            return self._creation(self.physical_id)
        action = Action.ADDED if decision.row == "deleted" else Action(decision.effect.value)
        if action in HARMLESS:
            return self._same_service(action, decision.update)
        return Outcome(action, decision.why or f"{' and '.join(decision.because)} changed.")

    def on_delete(self) -> Outcome:
        name = name_in(self.physical_id)
        live = self.targets.service(self.physical_id)
        if live is None:
            return Outcome(Action.RELEASED, f"{name} is already gone.")
        leaving = deleting.Leaving(self.old, live, self._is_ours(live))
        # Only a service that lacks our tags is judged by the stack's events.
        if not leaving.ours and (stack := self.update.stack):
            history = History.of(list(stack.events()), stack.id, self.logical_id)
            target = Target(self.physical_id, history, self.kind.target_of)
            provenance = target.provenance(state.created(live))
            leaving = leaving._replace(applied=not history.retrying, provenance=provenance)
        _, fate, why = deleting.decide(leaving)
        if fate is deleting.Fate.DELETE:
            why = f"Service {name} is deleted (tasks running: {live['runningCount']}). {why}"
        return Outcome(_FATES.get(fate, Action.RELEASED), why.strip())

    def untouched(self) -> Outcome:
        live = self.targets.service(self.physical_id)
        why = deployments.rolled_back(self.reader.read, self.new, live) if live else ()
        return Outcome(Action.NO_CHANGE, " ".join(why))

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

    def _creation(self, arn: str) -> Outcome:
        live = self.targets.service(arn)
        known = {name: value for name, value in self.new.items() if not is_open(value)}
        creation = creating.Creation(
            known,
            arn,
            self.update.stack_id,
            live,
            ours=self._is_ours(live),
            manager=self._manager(arn, live) if live else None,
            holds_native=bool(self._native_service()),
        )
        _, step, why = creating.decide(creation)
        if step is creating.Step.RESUME:
            update = in_place.resume(Change(self.new, self.new, live=live or {}))
            return Outcome(Action.ADDED, why, update.restarts, update.overwritten)
        if step is not creating.Step.ADOPT:
            return Outcome(Action.REFUSED if step is creating.Step.REFUSE else Action.ADDED, why)
        unknown = sorted((self.new.keys() - known.keys()) & native().members.keys())
        if unknown and "AdoptFrom" not in known:
            raise CannotTell(f"Only the deploy can compare {', '.join(unknown)} with it.")
        return Outcome(Action.ADOPTED, why, restarts=False)

    def _manager(self, arn: str, live: Json) -> str | None:
        us = self.update.stack_id, self.logical_id
        siblings = [each for name, each in self.update.held.items() if name != self.logical_id]
        return creating.manager(arn, live, us, self.deploy.stacks.calls, lambda: siblings)

    @cached_property
    def _decision(self) -> planning.Decision:
        arn, stack = self.physical_id, self.update.stack
        live = self.targets.service(arn)
        # An open value that stays the same can be read from the service's ARN.
        in_arn = {"Cluster": cluster_of(arn), "ServiceName": name_in(arn), "AdoptFrom": arn}
        kept = {name for name, value in self.new.items() if value == self.old.get(name)}
        filled = {name: in_arn[name] for name in kept & {*in_arn} if is_open(self.new[name])}
        native_arn = self._native_service()
        change = Change(
            self.old | filled,
            self.new | filled,
            arn,
            live or {},
            self._is_ours(live),
            old_applied=self.old_applied,
            native=native_arn,
            native_runs=bool(self.targets.service(native_arn)),
            follows_failure=bool(stack and stack.status.endswith("_FAILED")),
        )
        return planning.plan(looked_up(change, self.reader.read))

    def _is_decided_by_open_values(self) -> bool:
        """Whether an open property is a cause of a replacement or a refusal."""
        causes: list[str] = []
        for answer in (self.verdict, self._decision):
            if Action(answer.effect.value) not in HARMLESS:
                causes += answer.because
        return any(is_open([self.old.get(name), self.new.get(name)]) for name in causes)

    def _same_service(self, action: Action, update: in_place.Update) -> Outcome:
        said = [*update.remarks, self.doubt]
        if "AdoptFrom" in self.new:
            said.insert(0, "The native resource is in charge of the service.")
        elif deleting.adopts(self.old) and not deleting.adopts(self.new):
            said.insert(0, "The service becomes this resource's own: Delete will delete it.")
        reason = " ".join(filter(None, said))
        if action is Action.NO_CHANGE:
            return Outcome(action, self.untouched().reason or reason)
        return Outcome(action, reason, None if self.doubt else update.restarts, update.overwritten)

    def _native_service(self) -> str:
        """The ARN of the stack's native service that MovedFrom names, if it has one."""
        name = self.new.get("MovedFrom", "")
        record = self.update.held.get(name)
        is_native = record and record.resource_type == self.kind.native_type
        return self.update.id_of(name) if is_native else ""

    def _sent(self, outcome: Outcome) -> Json:
        """The properties that reach ECS."""
        if outcome.action in {Action.ADDED, Action.REPLACEMENT, Action.UNKNOWN}:
            return self.new
        params = self._decision.update.params if outcome.action is Action.IN_PLACE else {}
        return {name: self.new[name] for name in map(property_name, params) if name in self.new}

    def _is_ours(self, live: Json | None) -> bool:
        return self.is_owner(Owner.read(tags.read(live or {})))
