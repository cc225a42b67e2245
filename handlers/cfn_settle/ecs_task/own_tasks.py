"""A resource's tasks as the handler sees them: those that have not stopped, and stopping them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Wait
from cfn_settle.core.run import Run
from cfn_settle.ecs_task import tasks
from cfn_settle.ecs_task.tasks import Place


@dataclass(frozen=True)
class OwnTasks:
    """An update that changes Cluster or the family has two `places`."""

    run: Run
    started_by: str
    places: Collection[Place]

    def read(self, service: str, operation: str, /, **params: Any) -> Json:
        return self.run.api(service).read(operation, **params)

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json:
        """For an answer that can be done without."""
        return self.run.api(service).without_retries().read(operation, **params)

    def unfinished(self) -> list[Json]:
        found = (t for at in self.places for t in tasks.find(self.read, at, self.started_by))
        return [task for task in found if not tasks.has_stopped(task)]

    def name_those_running(self) -> None:
        """For a request that leaves them alone, and must not fail or wait over them."""
        try:
            for place in self.places:
                for task in tasks.find(self.read_once, place._replace(family=""), self.started_by):
                    self.run.note(tasks.left_running(task["taskArn"]))
        except AwsError as error:
            self.run.telemetry.log("diagnosis", f"Tasks were not listed: {error}", "warning")

    def stopped(self, arn: str, wait: Wait, subject: str = "Task") -> Json:
        """The task, once it has stopped. Raises NotYet until then."""
        task = tasks.describe_one(self.read, arn)
        if not tasks.has_stopped(task):
            state = f"{subject} {name_in(arn)} is {task.get('lastStatus', 'not visible yet')}."
            raise NotYet(wait, state, more_time_helps=True)
        return task

    def stop(self, arns: Iterable[str], reason: str) -> None:
        for arn in arns:
            where = {"cluster": tasks.cluster_of(arn), "task": arn}
            self.run.api("ecs").change("StopTask", **where, reason=f"cfn-settle: {reason}")
