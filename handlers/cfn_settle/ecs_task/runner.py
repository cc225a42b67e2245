"""Runs a request's task to its end: after any earlier one, and again only if nothing started."""

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError, Failure, NotYet, OutOfTime
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Wait
from cfn_settle.core.run import STALE_READS
from cfn_settle.ecs_common.findings import sentences
from cfn_settle.ecs_common.stopped_task import may_quote_logs
from cfn_settle.ecs_common.stops import Kind, of_stop
from cfn_settle.ecs_task import outcome, rules, tasks
from cfn_settle.ecs_task.launcher import Launcher
from cfn_settle.ecs_task.outcome import Facts, Verdict
from cfn_settle.ecs_task.own_tasks import OwnTasks


class Runner:
    def __init__(self, own: OwnTasks, given: Json) -> None:
        self._run, self._own, self._given = own.run, own, given
        self._launcher = Launcher(own.run, given)
        self._containers = self._launcher.containers

    def run(self) -> None:
        def earlier() -> list[str]:
            # The task of another delivery of this request is found by its client token.
            found = self._own.unfinished(except_run=self._run.request.token())
            return [task["taskArn"] for task in found]

        for arn in self._run.once("earlier-tasks", earlier):
            self._wait(arn, rules.EARLIER_TASK, "This resource's earlier task")
        self._run.until(self._attempt)

    def _attempt(self) -> None:
        run, task = self._run, self._confirmed(self._run_to_end())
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
            return self._wait(arn, rules.TASK_RUNNING)
        except OutOfTime:
            if self._given["OnTimeout"] == "Stop":
                self._stop(arn)
            raise

    def _wait(self, arn: str, rule: Wait, subject: str = "Task") -> Json:
        """However the request ends during the wait, its reason names the task."""
        self._run.note(tasks.left_running(arn))
        task = self._own.wait(arn, rule, subject, self._record_order)
        self._run.notes.remove(tasks.left_running(arn))
        return task

    def _record_order(self, task: Json) -> None:
        """A stopped task does not say which container ended first, so the polls must show it.
        One poll cannot: the main container's status in it may be older than the sidecar's."""
        if sidecar := self._containers.stopped_before_main(task):
            first_seen = self._run.once(f"sidecar-stopped-{task['taskArn']}", clock.now)
            if clock.now() - first_seen > STALE_READS:
                self._run.once(f"ended-first-{task['taskArn']}", lambda: sidecar)

    def _confirmed(self, task: Json) -> Json:
        """One read does not prove that a container never ran, or has no exit code."""
        reads = [Facts(task, self._containers)]

        def still_incomplete() -> bool:
            if tasks.has_stopped(again := tasks.describe_one(self._run.read, task["taskArn"])):
                reads.append(Facts(again, self._containers))
            return not reads[-1].complete

        if not reads[0].complete:
            self._run.holds(still_incomplete)
        return max(reads, key=lambda facts: (facts.complete, facts.ran)).task

    def _stop(self, arn: str) -> None:
        try:
            with self._run.cleaning_up():
                self._own.stop(arn, "ServiceTimeout ran out, and OnTimeout is Stop.")
        except Failure as failure:
            self._run.note(f"Stopping it failed: {failure}")
        else:
            self._run.notes.remove(tasks.left_running(arn))
            self._run.note(f"Task {name_in(arn)} is being stopped, as OnTimeout is Stop.")
