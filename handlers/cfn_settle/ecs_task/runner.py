"""Runs a request's task to its end: after any earlier one, and again only if nothing started."""

from collections.abc import Iterator
from contextlib import contextmanager

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError, Failure, NotYet, OutOfTime
from cfn_settle.core.request import Json
from cfn_settle.core.run import STALE_READS
from cfn_settle.ecs_common import tags
from cfn_settle.ecs_common.findings import sentences
from cfn_settle.ecs_common.stopped_task import may_quote_logs
from cfn_settle.ecs_common.stops import Kind, of_stop
from cfn_settle.ecs_task import outcome, rules, tasks
from cfn_settle.ecs_task.launcher import Launcher
from cfn_settle.ecs_task.outcome import Facts, Verdict
from cfn_settle.ecs_task.own_tasks import OwnTasks


class Runner:
    def __init__(self, own: OwnTasks, given: Json) -> None:
        self._run = own.run
        self._own = own
        self._stop_on_timeout = given["OnTimeout"] == "Stop"
        self._launcher = Launcher(own.run, given)
        self._containers = self._launcher.containers

    def run(self) -> None:
        for arn in self._run.once("earlier-tasks", self._earlier_tasks):
            with self._named_if_interrupted(arn):
                self._own.wait(arn, rules.EARLIER_TASK, "This resource's earlier task")
        self._run.until(self._attempt)

    def _earlier_tasks(self) -> list[str]:
        """The task of another delivery of this request is left out: its client token finds it."""
        this_run = self._run.request.token()
        found = self._own.unfinished(lambda task: tags.read(task).get(tasks.RUN_TAG) != this_run)
        return [task["taskArn"] for task in found]

    def _attempt(self) -> None:
        run = self._run
        task = self._with_details(self._run_to_end())
        ended_first = run.recall(f"ended-first-{task['taskArn']}") or ""
        containers = self._containers._replace(ended_first=ended_first)
        _, verdict, sentence = outcome.judge(task, containers)
        if verdict is Verdict.DONE:
            run.note(sentence)
            return
        findings = list(outcome.explain(task, containers))
        if verdict is Verdict.TRY_AGAIN:
            self._launcher.next_attempt()
            wait = rules.NO_CAPACITY if of_stop(task).kind is Kind.CAPACITY else rules.FAILED_START
            raise NotYet(wait, " ".join(sentences(findings)), advice="")
        try:
            # If reading the lines fails, the command that reads them has been added already.
            findings += outcome.log(run.read_once, task, containers, quoted=may_quote_logs())
        except AwsError as error:
            run.telemetry.log("diagnosis", f"The log was not read: {error}", "warning")
        raise Failure(" ".join(sentences(findings)))

    def _run_to_end(self) -> Json:
        try:
            arn = self._launcher.start()
        except Failure:
            # A call whose answer was lost, or another delivery, may have started a task.
            self._own.name_those_running()
            raise
        try:
            with self._named_if_interrupted(arn):
                return self._own.wait(arn, rules.TASK_RUNNING, on_poll=self._record_order)
        except OutOfTime:
            if self._stop_on_timeout:
                self._stop(arn)
            raise

    @contextmanager
    def _named_if_interrupted(self, arn: str) -> Iterator[None]:
        """However the request ends during a wait, its reason names the task."""
        self._run.note(tasks.left_running(arn))
        yield
        self._run.notes.remove(tasks.left_running(arn))

    def _record_order(self, task: Json) -> None:
        """A stopped task does not say which container ended first, so the polls must show it.
        One poll cannot: the main container's status in it may be older than the sidecar's."""
        if sidecar := self._containers.stopped_before_main(task):
            first_seen = self._run.once(f"sidecar-stopped-{task['taskArn']}", clock.now)
            if clock.now() - first_seen > STALE_READS:
                self._run.once(f"ended-first-{task['taskArn']}", lambda: sidecar)

    def _with_details(self, task: Json) -> Json:
        """One read does not prove that a container never ran, or has no exit code."""
        reads = [Facts(task, self._containers)]

        def lacks_details() -> bool:
            again = tasks.describe_one(self._run.read, task["taskArn"])
            if tasks.has_stopped(again):
                reads.append(Facts(again, self._containers))
            return not reads[-1].has_details

        if not reads[0].has_details:
            self._run.holds(lacks_details)
        return max(reads, key=lambda facts: (facts.has_details, facts.ran)).task

    def _stop(self, arn: str) -> None:
        try:
            with self._run.cleaning_up():
                self._own.stop(arn, "ServiceTimeout ran out, and OnTimeout is Stop.")
        except Failure as failure:
            self._run.note(f"Stopping it failed: {failure}")
        else:
            self._run.notes.remove(tasks.left_running(arn))
            self._run.note(f"Task {name_in(arn)} is being stopped, as OnTimeout is Stop.")
