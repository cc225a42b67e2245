"""Runs a request's task to its end: after any earlier one, and again only if nothing started."""

from collections.abc import Iterator

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError, Failure, NotYet, OutOfTime
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Wait
from cfn_settle.ecs_common import stopped_task, tags
from cfn_settle.ecs_common.findings import Finding, sentences
from cfn_settle.ecs_common.stops import Kind, of_stop
from cfn_settle.ecs_task import outcome, overrides, properties, rules, tasks
from cfn_settle.ecs_task.launcher import Launcher
from cfn_settle.ecs_task.outcome import Containers, Facts, Verdict
from cfn_settle.ecs_task.own_tasks import OwnTasks


class Runner:
    def __init__(self, own: OwnTasks, given: Json) -> None:
        self._run = own.run
        self._own = own
        self._given = given

    def run(self) -> None:
        run = self._run
        definition = run.once("task-definition", self._read_definition)
        containers = Containers.of(definition, self._given.get("Container", ""))
        needs_fargate = definition["requiresCompatibilities"] == ["FARGATE"]
        launcher = Launcher(run, self._params(definition, containers), needs_fargate=needs_fargate)
        for arn in run.once("earlier-tasks", self._earlier_tasks):
            self._wait(arn, rules.EARLIER_TASK, "This resource's earlier task")
        run.until(lambda: self._attempt(launcher, containers))

    def _read_definition(self) -> Json:
        """Only what is needed: the rest holds environment values, and this goes into a hand-off."""
        name = self._given["TaskDefinition"]
        found = self._own.read("ecs", "DescribeTaskDefinition", taskDefinition=name)
        definition = found["taskDefinition"]
        return {
            "taskDefinitionArn": definition["taskDefinitionArn"],
            "requiresCompatibilities": definition.get("requiresCompatibilities", []),
            "containerDefinitions": [
                {key: each[key] for key in ("name", "essential", "restartPolicy") if key in each}
                for each in definition["containerDefinitions"]
            ],
        }

    def _params(self, definition: Json, containers: Containers) -> Json:
        run, params = self._run, properties.settings(self._given)
        ours = Owner.of(run.request).tags() | {tasks.RUN_TAG: run.request.token()}
        all_tags = tags.of_user(run.stack_tags(), tags.read(params)) | ours
        overridden = overrides.of(self._given, containers.main)
        return params | {
            # The revision whose containers were read, even if the template names only a family.
            "taskDefinition": definition["taskDefinitionArn"],
            "startedBy": self._own.started_by,
            "tags": tags.listed(all_tags),
            **({"overrides": overridden} if overridden else {}),
        }

    def _earlier_tasks(self) -> list[str]:
        """Those that other requests left running. Another delivery's is found by its token."""

        def read() -> list[str] | None:
            mark = self._run.request.token()
            found = self._own.unfinished()
            return [t["taskArn"] for t in found if tags.read(t).get(tasks.RUN_TAG) != mark] or None

        return self._run.insist(read) or []

    def _attempt(self, launcher: Launcher, containers: Containers) -> None:
        task = self._end_of(self._start(launcher), containers)
        decision = outcome.judge(task, containers)
        if decision.verdict is Verdict.DONE:
            self._run.note(decision.sentence)
            return
        findings = list(outcome.explain(task, containers))
        if decision.verdict is Verdict.FAILED:
            raise Failure(" ".join(sentences([*findings, *self._log(task, containers)])))
        launcher.next_attempt()
        wait = rules.NO_CAPACITY if of_stop(task).kind is Kind.CAPACITY else rules.FAILED_START
        raise NotYet(wait, " ".join(sentences(findings)), advice="")

    def _start(self, launcher: Launcher) -> str:
        try:
            return launcher.start()
        except Failure:
            # A call whose answer was lost, or another delivery, may have started a task.
            self._own.name_those_running()
            raise

    def _end_of(self, arn: str, containers: Containers) -> Json:
        try:
            task = self._wait(arn, rules.TASK_RUNNING)
        except OutOfTime:
            if self._given["OnTimeout"] == "Stop":
                self._stop(arn)
            raise
        return self._confirmed(Facts(task, containers))

    def _confirmed(self, first: Facts) -> Json:
        """One read does not prove that a container never ran, or has no exit code."""
        reads = [first]

        def read_again() -> Json | None:
            task = tasks.describe_one(self._own.read, first.task["taskArn"])
            if tasks.has_stopped(task):
                reads.append(Facts(task, first.containers))
            return task if reads[-1].complete else None

        if not first.complete:
            self._run.insist(read_again)
        return max(reads, key=lambda facts: (facts.complete, facts.ran)).task

    def _wait(self, arn: str, wait: Wait, subject: str = "Task") -> Json:
        """However the request ends during the wait, its reason names the task."""
        self._run.note(tasks.left_running(arn))
        task = self._run.until(lambda: self._own.stopped(arn, wait, subject))
        self._run.notes.remove(tasks.left_running(arn))
        return task

    def _stop(self, arn: str) -> None:
        try:
            with self._run.cleaning_up():
                self._own.stop([arn], "ServiceTimeout ran out, and OnTimeout is Stop.")
        except Failure as failure:
            self._run.note(f"Stopping it failed: {failure}")
        else:
            self._run.notes.remove(tasks.left_running(arn))
            self._run.note(f"Task {name_in(arn)} is being stopped, as OnTimeout is Stop.")

    def _log(self, task: Json, containers: Containers) -> Iterator[Finding]:
        quoted = stopped_task.may_quote_logs()
        try:
            yield from outcome.log(self._own.read_once, task, containers, quoted=quoted)
        except AwsError as error:
            self._run.telemetry.log("diagnosis", f"The log was not read: {error}", "warning")
