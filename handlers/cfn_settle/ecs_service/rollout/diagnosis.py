"""What a person would dig out of the console about a deployment that went wrong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from cfn_settle.core.request import Json
from cfn_settle.ecs_common import stopped_task
from cfn_settle.ecs_common.findings import Finding, Label, cause, fix, quote
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_common.stops import Kind, of_stop
from cfn_settle.ecs_service import feasibility, settings, state
from cfn_settle.ecs_service.rollout import events, reads, wording
from cfn_settle.ecs_service.rollout.facts import record_of

_TROUBLE = ("unable to", "failed to", "deployment failed")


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

    def findings(self, said: str = "") -> list[Finding]:
        """The likeliest cause first, without the events that `said` quotes."""
        steps = [self._stopped_task, self._ending, self._target_health, lambda: self._event(said)]
        found: list[Finding] = []
        for step in (*steps, self._serving, self._log):
            try:
                found.extend(step())
            except Exception as error:  # Nothing here may hide the failure being explained.
                self.on_error(error)
        return found

    @cached_property
    def _task(self) -> Json:
        """The last task that failed. One that has finished stopping has the exit code."""
        started = reads.task_ids_in_events(self.service, self.since, state.STARTED)
        failed: list[Json] = []
        try:
            failed = self._failed([*started[:100], *self.known_tasks[-100:]]) or self._failed(
                reads.task_ids(self.read, self.service, "STOPPED")
            )
        except Exception as error:
            self.on_error(error)
        return max(failed, key=lambda t: ("stoppedAt" in t, state.created(t)), default={})

    @cached_property
    def _record(self) -> Json:
        try:
            record = record_of(reads.records(self.read, self.service), self.deployment_id)
            return record and reads.in_full(self.read, record)
        except Exception as error:
            self.on_error(error)
            return {}

    def _failed(self, ids: list[str]) -> list[Json]:
        return [
            task
            for task in reads.tasks(self.read, self.service, ids)
            if task.get("startedBy") == self.deployment_id
            and task.get("stopCode")
            and of_stop(task).kind not in {Kind.ROUTINE, Kind.CAPACITY}
            and state.created(task) >= self.since
        ]

    def _stopped_task(self) -> Iterator[Finding]:
        if self._task:
            yield from stopped_task.explain(self._task)

    def _ending(self) -> Iterator[Finding]:
        """The hook or the alarm that ended the deployment."""
        members = settings.deployment_configuration(self.service)
        if self._task or not (members["lifecycleHooks"] or members["alarms"]["enable"]):
            return
        record = self._record
        if record.get("status") != "IN_PROGRESS":
            yield from map(cause, wording.hooks(record))
        if alarms := record.get("alarms", {}).get("triggeredAlarmNames"):
            yield cause(f"In alarm: {', '.join(alarms)}.")
        # With nothing to roll back to, statusReason says only that.
        why = record.get("rollback", {}).get("reason", "")
        if why not in record.get("statusReason", ""):
            yield cause(f"{quote(why)}.")

    def _target_health(self) -> Iterator[Finding]:
        groups = (each.get("targetGroupArn") for each in self.service.get("loadBalancers", []))
        for arn in filter(None, groups):
            found = self.read("elbv2", "DescribeTargetHealth", TargetGroupArn=arn)
            for target in found.get("TargetHealthDescriptions", []):
                health = target["TargetHealth"]
                if health["State"] in {"unhealthy", "unused", "unavailable"}:
                    said = quote(health.get("Description") or health.get("Reason", ""))
                    yield cause(f"A target in {arn.split('/')[1]} is {health['State']}: {said}.")
                    return

    def _event(self, said: str) -> Iterator[Finding]:
        for event in [] if self._task else state.events(self.service, self.since):
            text, row = quote(event["message"]), events.obstacle_in(event)
            if row or any(sign in text for sign in _TROUBLE):
                if text not in said:
                    yield cause(f"Event: {text}.")
                    yield from [fix(row.advice)] if row else []
                return

    def _serving(self) -> Iterator[Finding]:
        record = self._record if feasibility.shifts_traffic(self.service) else {}
        yield Finding(Label.STATE, wording.serving(self.service, self.deployment_id, record))

    def _log(self) -> Iterator[Finding]:
        if self._task:
            yield from stopped_task.log(self.read, self._task, quoted=self.quotes_logs)
