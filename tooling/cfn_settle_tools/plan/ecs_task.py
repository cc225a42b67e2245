"""Plans Custom::EcsTask: whether it runs, by the handler's own rows, and what a run needs."""

import jmespath

from cfn_settle.core.decision import Decision
from cfn_settle.ecs_task import EcsTask
from cfn_settle.ecs_task.outcome import Containers
from cfn_settle.ecs_task.planning import Occasion, Verdict, whether_to_run
from cfn_settle_tools.plan import prerequisites
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import is_open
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
        # `cfn-settle check` does the same for a task definition that is in the template.
        container = self.new.get("Container", "")
        if "taskDefinitionArn" in definition and not is_open(container):
            Containers.of(definition, container)  # Raises the Failure that the handler would.

    def _decision(self) -> Decision[Verdict]:
        old = self.old if self.physical_id else None
        return whether_to_run(Occasion(old, self.new, retry=self.retry))
