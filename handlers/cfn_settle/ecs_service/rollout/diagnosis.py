"""What a person would dig out of the console about a deployment that went wrong."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_service import settings, state
from cfn_settle.ecs_service.rollout import messages, progress, reads
from cfn_settle.ecs_service.rollout.facts import record_of
from cfn_settle.ecs_service.rollout.messages import Kind

_MAX_QUOTE = 500
_LOG_LINES = 10
# These leave room in a response of 4,096 bytes for the rest of the reason.
_LINE_BYTES = 300
_LOG_BYTES = 1200
_TROUBLE = ("unable to", "failed to", "deployment failed")


class LogStream(NamedTuple):
    group: str
    name: str
    region: str

    @property
    def command(self) -> str:
        where = ("--log-group-name", self.group, "--log-stream-name", self.name)
        return shlex.join(["aws", "logs", "get-log-events", *where, "--region", self.region])


@dataclass(frozen=True)
class Diagnosis:
    """`deployment_id` may be a task set's. Only what happened from `since` on is considered."""

    read: Read
    service: Json
    deployment_id: str
    since: float
    quotes_logs: bool
    on_error: Callable[[Exception], None]
    known_tasks: tuple[str, ...] = ()

    def findings(self, said: str = "") -> list[str]:
        """Sentences, the likeliest cause first, without the events that `said` quotes."""
        steps = [self._stopped_task, self._record, self._target_health, lambda: self._event(said)]
        found: list[str] = []
        for step in (*steps, self._serving, self._log):
            try:
                found.extend(step())
            except Exception as error:  # Nothing here may hide the failure being explained.
                self.on_error(error)
        return found

    @cached_property
    def _task(self) -> Json:
        """The last task that failed. One that has finished stopping has the exit code."""
        ids = [*reads.started_task_ids(self.service, self.since)[:100], *self.known_tasks[-100:]]
        failed: list[Json] = []
        try:
            failed = self._failed(ids) or self._failed(
                reads.stopped_task_ids(self.read, self.service)
            )
        except Exception as error:
            self.on_error(error)
        return max(failed, key=lambda t: ("stoppedAt" in t, state.created(t)), default={})

    def _failed(self, ids: list[str]) -> list[Json]:
        return [
            task
            for task in reads.tasks(self.read, self.service, ids)
            if task.get("startedBy") == self.deployment_id
            and task.get("stopCode")
            and messages.of_stop(task).kind is Kind.FATAL
            and state.created(task) >= self.since
        ]

    def _stopped_task(self) -> Iterator[str]:
        if not (task := self._task):
            return
        stopped = task.get("stoppedReason", "no reason given")
        yield f"Task {name_in(task['taskArn'])} stopped: {_quote(stopped)}."
        for container in task.get("containers", []):
            code, reason = container.get("exitCode"), container.get("reason", "")
            facts = [
                f"exit code {code}" if code else "",
                "" if reason in stopped else _quote(reason),
            ]
            if any(facts):
                yield f'Container "{container.get("name")}": {", ".join(filter(None, facts))}.'
        if advice := messages.of_stop(task).advice:
            yield advice

    def _record(self) -> Iterator[str]:
        members = settings.deployment_configuration(self.service)
        if self._task or not (members["lifecycleHooks"] or members["alarms"]["enable"]):
            return
        if record := record_of(reads.records(self.read, self.service), self.deployment_id):
            record = reads.in_full(self.read, record)
            if record["status"] != "IN_PROGRESS":
                yield from progress.hooks(record)
            if alarms := record.get("alarms", {}).get("triggeredAlarmNames"):
                yield f"In alarm: {', '.join(alarms)}."
            # With nothing to roll back to, statusReason says only that.
            why = record.get("rollback", {}).get("reason", "")
            if why not in record.get("statusReason", ""):
                yield f"{_quote(why)}."

    def _target_health(self) -> Iterator[str]:
        groups = (each.get("targetGroupArn") for each in self.service.get("loadBalancers", []))
        for arn in filter(None, groups):
            found = self.read("elbv2", "DescribeTargetHealth", TargetGroupArn=arn)
            for target in found.get("TargetHealthDescriptions", []):
                health = target["TargetHealth"]
                if health["State"] in {"unhealthy", "unused", "unavailable"}:
                    said = _quote(health.get("Description") or health.get("Reason", ""))
                    yield f"A target in {arn.split('/')[1]} is {health['State']}: {said}."
                    return

    def _event(self, said: str) -> Iterator[str]:
        for event in [] if self._task else state.events(self.service, self.since):
            text, row = _quote(event["message"]), messages.of_event(event)
            if row.kind is not Kind.NOISE or any(sign in text for sign in _TROUBLE):
                if text not in said:
                    yield f"Event: {text}. {row.advice}".strip()
                return

    def _serving(self) -> Iterator[str]:
        serving = [
            f"{name_in(each['taskDefinition'])} ({each['runningCount']} running"
            + (", this deployment)" if each["id"] == self.deployment_id else ")")
            for each in self.service.get("deployments", []) + self.service.get("taskSets", [])
            if each.get("runningCount")
        ]
        yield f"Serving now: {', '.join(serving) or 'nothing'}."

    def _log(self) -> Iterator[str]:
        # A task that never started has written nothing.
        ran = self._task and self._task["stopCode"] != "TaskFailedToStart"
        stream = self._stream() if ran else None
        if stream is None:
            return
        yield f"Container log: `{stream.command}`."
        if self.quotes_logs and stream.region == Arn.parse(self.service["clusterArn"]).region:
            where = {"logGroupName": stream.group, "logStreamName": stream.name}
            page = self.read("logs", "GetLogEvents", limit=_LOG_LINES, **where)
            if lines := _last_lines([event["message"] for event in page.get("events", [])]):
                yield f"It ends: {lines}."

    def _stream(self) -> LogStream | None:
        task = self._task
        found = self.read("ecs", "DescribeTaskDefinition", taskDefinition=task["taskDefinitionArn"])
        defined = {each["name"]: each for each in found["taskDefinition"]["containerDefinitions"]}

        def suspicion(container: Json) -> tuple[bool, ...]:
            # When one container ends, ECS stops the others with SIGTERM (143) or SIGKILL (137).
            own_exit = container.get("exitCode") not in {None, 0, 137, 143}
            essential = defined.get(container["name"], {}).get("essential", True)
            unhealthy = container.get("healthStatus") == "UNHEALTHY"
            return bool(container.get("reason")), unhealthy, own_exit and essential, essential

        for container in sorted(task.get("containers", []), key=suspicion, reverse=True)[:1]:
            logging = defined.get(container["name"], {}).get("logConfiguration", {})
            options = logging.get("options", {})
            name = container.get("runtimeId")
            if prefix := options.get("awslogs-stream-prefix"):
                name = f"{prefix}/{container['name']}/{name_in(task['taskArn'])}"
            if logging.get("logDriver") == "awslogs" and name:
                return LogStream(options["awslogs-group"], name, options["awslogs-region"])
        return None


def _last_lines(lines: list[str]) -> str:
    """Quoted and escaped, and cut from the front to fit."""
    kept: list[str] = []
    for line in reversed(lines):
        quoted = ascii(line.rstrip())
        quoted = quoted if len(quoted) <= _LINE_BYTES else f"{quoted[:_LINE_BYTES]}...'"
        if sum(map(len, kept)) + len(quoted) > _LOG_BYTES:
            break
        kept.insert(0, quoted)
    return " | ".join(kept)


def _quote(text: str) -> str:
    return text[:_MAX_QUOTE].rstrip(". ")
