"""Plans Custom::EcsTask: whether it runs, by the handler's own rows, and what a run needs."""

from cfn_settle.core.decision import Decision
from cfn_settle.core.errors import Failure
from cfn_settle.core.request import Json
from cfn_settle.ecs_task.outcome import Containers
from cfn_settle.ecs_task.planning import Occasion, Verdict, whether_to_run
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.prerequisites import maps
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template.verdict import HARMLESS, Action


class TaskPlanner(Planner):
    def create(self) -> Outcome:
        return Outcome(Action.ADDED, self._decision().sentence)

    def update(self) -> Outcome | None:
        if self.verdict.effect not in HARMLESS:
            return None
        decision = self._decision()
        if decision.verdict is not Verdict.RUN:
            return Outcome(Action.NO_CHANGE, decision.sentence)
        # The templates' verdict has tried each value that an open property may take.
        in_doubt = (
            Action.NO_CHANGE in self.verdict.possible and self.verdict.effect is Action.IN_PLACE
        )
        doubt = self.verdict.why if in_doubt and not self._is_retry() else ""
        return Outcome(Action.IN_PLACE, f"{decision.sentence} {doubt}".strip())

    def untouched(self) -> Outcome:
        return Outcome(Action.NO_CHANGE, whether_to_run(Occasion(self.new, self.new)).sentence)

    def check(self, outcome: Outcome) -> None:
        if not self.new or self._decision().verdict is not Verdict.RUN:
            return
        needed, given = self.prerequisites, self.new["TaskDefinition"]
        self.need("EcsClusterArns", self.new["Cluster"])
        needed.cluster(self.new["Cluster"])
        definition = needed.task_definition(given)
        needed.containers(definition)
        self.need("EcsTaskDefinitionArns", definition.get("taskDefinitionArn", given))
        volumes = maps(
            [v.get("ManagedEBSVolume") for v in maps(self.new.get("VolumeConfigurations"))]
        )
        roles = [definition.get("taskRoleArn"), definition.get("executionRoleArn")]
        for role in filter(None, (*roles, *(volume.get("RoleArn") for volume in volumes))):
            self.need("EcsRoleArns", role)
        # `check` does the same for a task definition that is in the template.
        if "taskDefinitionArn" in definition:
            self._check_container(definition)

    def _check_container(self, definition: Json) -> None:
        try:
            if not is_open(named := self.new.get("Container", "")):
                Containers.of(definition, named)
        except Failure as failure:
            self.context.plan.fail(self.name, str(failure))

    def _decision(self) -> Decision[Verdict]:
        old = self.old if self.physical_id else None
        return whether_to_run(Occasion(old, self.new, retry=self._is_retry()))

    def _is_retry(self) -> bool:
        record = self.stack.resources().get(self.logical_id) if self.stack else None
        return record is not None and record.status == "UPDATE_FAILED"
