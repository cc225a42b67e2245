"""Follows the task of one Custom::EcsTask, with its handler's own verdict and explanation."""

from cfn_settle.core import clock
from cfn_settle.core.request import Json
from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_common.findings import Finding
from cfn_settle.ecs_service import state
from cfn_settle.ecs_task import outcome, tasks
from cfn_settle.ecs_task.outcome import Containers, Verdict
from cfn_settle_tools.account.reader import Reader
from cfn_settle_tools.account.targets import Targets
from cfn_settle_tools.watch.news import Feed, News


class TaskWatch:
    """One Create or Update of a resource, from its `first` event on."""

    def __init__(self, reader: Reader, feed: Feed, first: Record) -> None:
        self.latest = first
        self._read = reader.read
        self._feed = feed
        self._first = first
        self._task: Json = {}
        self._containers: Containers | None = None

    def poll(self, _: Targets) -> None:
        self._show_task(clock.now())

    def end(self) -> None:
        """A short task may have run between two polls."""
        self._show_task(self.latest.at)

    def findings(self) -> tuple[Finding, ...] | None:
        """For a resource that has failed. None if its task is not why."""
        task, containers = self._task, self._containers
        not_failed = Verdict.WAITING, Verdict.DONE
        if not containers or outcome.judge(task, containers).verdict in not_failed:
            return None
        # The first finding is the sentence that the resource's reason begins with.
        _, *found = outcome.explain(task, containers)
        with self._feed.reporting_failed_reads():
            found.extend(outcome.log(self._read, task, containers, quoted=True))
        return tuple(found)

    def _show_task(self, now: float) -> None:
        first = self._first
        given = first.given or {}
        started_by = tasks.started_by(first.stack_id, first.logical_id)
        found = tasks.find(self._read, tasks.Place.of(given), started_by)
        if found and state.created(found[0]) >= first.at:
            self._task = found[0]
        elif self._task:  # ECS may leave a stopped task out of its lists.
            self._task = tasks.describe_one(self._read, self._task["taskArn"]) or self._task
        else:
            return
        if not self._containers:
            asked = {"taskDefinition": self._task["taskDefinitionArn"]}
            definition = self._read("ecs", "DescribeTaskDefinition", **asked)["taskDefinition"]
            self._containers = Containers.of(definition, given.get("Container", ""))
        judged = outcome.judge(self._task, self._containers)
        if judged.verdict is not Verdict.FAILED:  # The resource's own failure will say that.
            news = News(now, first.logical_id, judged.sentence)
            self._feed.once((self._task["taskArn"], judged.sentence), news)
