"""A resource's tasks as the handler sees them: those that have not stopped, and stopping them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Wait
from cfn_settle.core.run import Run
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_task import tasks
from cfn_settle.ecs_task.tasks import Place


@dataclass(frozen=True)
class OwnTasks:
    """`former` are the places of earlier requests, which may have named another cluster."""

    run: Run
    started_by: str
    place: Place
    former: Collection[Place] = ()

    def read(self, service: str, operation: str, /, **params: Any) -> Json:
        return self.run.api(service).read(operation, **params)

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json:
        """For an answer that can be done without."""
        return self.run.api(service).without_retries().read(operation, **params)

    def unfinished(self) -> list[Json]:
        found = {task["taskArn"]: task for task in self._find(self.read, self._places)}
        return [task for task in found.values() if not tasks.has_stopped(task)]

    def name_those_running(self) -> None:
        """For a request that leaves them alone, and must not fail or wait over them."""
        clusters = [Place(place.cluster) for place in self._places]
        try:
            for task in self._find(self.read_once, clusters):
                if task["desiredStatus"] == "RUNNING":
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

    @property
    def _places(self) -> list[Place]:
        return [self.place, *self.former]

    def _find(self, read: Read, places: list[Place]) -> Iterator[Json]:
        for place in dict.fromkeys(places):
            try:
                yield from tasks.find(read, place, self.started_by)
            except AwsError as error:
                # An earlier request may have failed for naming a cluster that is not allowed.
                if place.cluster == self.place.cluster or not error.denied:
                    raise
