"""Follows the task of one Custom::EcsTask, with its handler's own verdict and explanation."""

from collections.abc import Callable, Iterator

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_common.findings import Finding
from cfn_settle.ecs_service import state
from cfn_settle.ecs_task import outcome, tasks
from cfn_settle.ecs_task.outcome import Containers, Verdict
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.watch.news import News


class TaskWatch:
    """One Create or Update of a resource. `record` is its latest event."""

    def __init__(
        self, reader: Reader, record: Record, on_error: Callable[[Exception], None]
    ) -> None:
        self.record = record
        self._began = record.at
        self._read = reader.read
        self._on_error = on_error
        self._given = record.given or {}
        self._task: Json = {}
        self._containers: Containers | None = None
        self._told = ""

    def progress(self, _: Targets) -> Iterator[News]:
        if containers := self._look():
            said = outcome.judge(self._task, containers).sentence
            if said != self._told and not self._has_failed(containers):
                self._told = said
                yield News(clock.now(), self.record.logical_id, said)

    def ending(self, targets: Targets) -> Iterator[News]:
        """A short task may have run between two polls."""
        return (each._replace(at=self.record.at) for each in self.progress(targets))

    def findings(self) -> tuple[Finding, ...] | None:
        """For a resource that has failed. None if its task is not why."""
        containers = self._containers
        if not (containers and tasks.has_stopped(self._task)):
            return None
        if outcome.judge(self._task, containers).verdict is Verdict.DONE:
            return None
        # The first finding is the sentence that the resource's reason begins with.
        _, *found = outcome.explain(self._task, containers)
        try:
            found.extend(outcome.log(self._read, self._task, containers, quoted=True))
        except AwsError as error:
            self._on_error(error)
        return tuple(found)

    def _has_failed(self, containers: Containers) -> bool:
        return outcome.judge(self._task, containers).verdict is Verdict.FAILED

    def _look(self) -> Containers | None:
        """Reads the latest task. None until there is one."""
        started_by = tasks.started_by(self.record.stack_id, self.record.logical_id)
        found = tasks.find(self._read, tasks.Place.of(self._given), started_by)
        if recent := [task for task in found if state.created(task) >= self._began]:
            self._task = recent[0]
        elif self._task:  # ECS may leave a stopped task out of its lists.
            self._task = tasks.describe_one(self._read, self._task["taskArn"]) or self._task
        if self._task and not self._containers:
            asked = {"taskDefinition": self._task["taskDefinitionArn"]}
            definition = self._read("ecs", "DescribeTaskDefinition", **asked)["taskDefinition"]
            self._containers = Containers.of(definition, self._given.get("Container", ""))
        return self._containers
