"""A resource's tasks that have not stopped: naming them, waiting for them and stopping them."""

from collections.abc import Callable, Iterable, Iterator

from cfn_settle.core.arn import name_in
from cfn_settle.core.decision import always
from cfn_settle.core.errors import AwsError, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding
from cfn_settle.core.rules import Wait
from cfn_settle.core.run import Run
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_task import rules, tasks
from cfn_settle.ecs_task.tasks import Place, has_stopped

OnPoll = Callable[[Json], None]


class OwnTasks(Holding):
    """`earlier` are the properties of earlier requests, which may have named another cluster."""

    def __init__(self, run: Run, started_by: str, given: Json, earlier: Iterable[Json]) -> None:
        self.run = run
        self._started_by = started_by
        self._places = [Place.of(each) for each in (given, *earlier)]

    def unfinished(self, keep: Callable[[Json], bool] = always) -> list[Json]:
        """Empty only if no read shows one, for longer than a stale read lasts."""

        def read() -> list[Json] | None:
            found = {task["taskArn"]: task for task in self._find(self.run.read, self._places)}
            return [task for task in found.values() if keep(task) and not has_stopped(task)] or None

        return self.run.insist(read) or []

    def name_those_running(self) -> None:
        """For a request that leaves them alone, and must not fail or wait over them."""
        clusters = [Place(place.cluster) for place in self._places]
        try:
            for task in self._find(self.run.read_once, clusters):
                if task["desiredStatus"] == "RUNNING":
                    self.run.note(tasks.left_running(task["taskArn"]))
        except AwsError as error:
            self.run.telemetry.log("diagnosis", f"Tasks were not listed: {error}", "warning")

    def give_up(self) -> None:
        """ECS refuses to delete a cluster that has a task, and EC2 its security group."""
        unfinished = self.unfinished()
        for task in unfinished:
            if task["desiredStatus"] != "STOPPED":
                self.stop(task["taskArn"], "Its stack is being deleted.")
                name = name_in(task["taskArn"])
                self.run.note(f"Task {name} was stopped, as its stack is being deleted.")
        for task in unfinished:
            self.wait(task["taskArn"], rules.TASK_STOPPING)

    def wait(
        self, arn: str, rule: Wait, subject: str = "Task", on_poll: OnPoll = lambda _: None
    ) -> Json:
        """The task, once it has stopped. `on_poll` is given each read before that."""

        def stopped() -> Json:
            task = tasks.describe_one(self.run.read, arn)
            if has_stopped(task):
                return task
            on_poll(task)
            state = f"{subject} {name_in(arn)} is {task.get('lastStatus', 'not visible yet')}."
            raise NotYet(rule, state, more_time_helps=True)

        return self.run.until(stopped)

    def stop(self, arn: str, reason: str) -> None:
        where = {"cluster": tasks.cluster_of(arn), "task": arn}
        self.run.api("ecs").change("StopTask", **where, reason=f"cfn-settle: {reason}")

    def _find(self, read: Read, places: list[Place]) -> Iterator[Json]:
        for place in dict.fromkeys(places):
            try:
                yield from tasks.find(read, place, self._started_by)
            except AwsError as error:
                # An earlier request may have failed for naming a cluster that is not allowed.
                if place.cluster == places[0].cluster or not error.denied:
                    raise
