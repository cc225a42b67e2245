"""Plans Custom::EcsTask: whether it runs, by the handler's own rows, and what a run needs."""

import jmespath

from cfn_settle.core.decision import Decision
from cfn_settle.core.request import Json
from cfn_settle.ecs_task import EcsTask
from cfn_settle.ecs_task.outcome import Containers
from cfn_settle.ecs_task.planning import Occasion, Verdict, whether_to_run
from cfn_settle_tools.plan import prerequisites
from cfn_settle_tools.plan.declared import TASK_DEFINITION
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template.lint.task import known_containers
from cfn_settle_tools.template.verdict import Action


class TaskPlanner(Planner):
    kind = EcsTask

    def on_create(self) -> Outcome:
        return Outcome(Action.ADDED, self._decision().sentence)

    def in_place(self) -> Outcome:
        _, verdict, why = self._decision()
        if verdict is not Verdict.RUN:
            return Outcome(Action.NO_CHANGE, why)
        return Outcome(Action.IN_PLACE, why if self.retry else f"{why} {self.doubt}".strip())

    def untouched(self) -> Outcome:
        return Outcome(Action.NO_CHANGE, self._decision().sentence)

    def check(self, outcome: Outcome) -> None:
        if not self.new or self._decision().verdict is not Verdict.RUN:
            return
        given = self.new["TaskDefinition"]
        prerequisites.cluster(self, self.new["Cluster"])
        definition = prerequisites.task_definition(self, given)
        self.need("EcsTaskDefinitionArns", definition.get("taskDefinitionArn", given))
        roles = jmespath.search("VolumeConfigurations[].ManagedEBSVolume.RoleArn", self.new)
        self.need("EcsRoleArns", *roles or ())
        if name := self.declared.find(TASK_DEFINITION, given):
            written = self.declared.properties(name).get("ContainerDefinitions")
            containers = known_containers(written)
            definition = {"taskDefinitionArn": name, "containerDefinitions": containers}
        self._check_container(definition)

    def _check_container(self, definition: Json) -> None:
        named = self.new.get("Container", "")
        is_known = "taskDefinitionArn" in definition and definition["containerDefinitions"]
        if is_known and not is_open(named):
            Containers.of(definition, named)  # Raises the Failure that the handler would.

    def _decision(self) -> Decision[Verdict]:
        old = self.old if self.physical_id else None
        return whether_to_run(Occasion(old, self.new, retry=self.retry))
