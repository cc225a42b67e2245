"""Gathers what the verdict needs, at about one AWS call a poll while all is well."""

from typing import Any, Protocol

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import feasibility, settings, state
from cfn_settle.ecs_service.rollout import limits, reads
from cfn_settle.ecs_service.rollout.facts import Evidence, Goal, record_of

# With the longest gap between two polls, a stopped deployment is still seen within a minute.
_RECORD_EVERY = {"Stable": 35, "Serving": 10}
TASKS_EVERY = 20


class Source(Protocol):
    """One service's reads. Only `describe` has to succeed."""

    def describe(self) -> Json | None: ...

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json: ...

    def log_failed_read(self, error: Exception) -> None: ...


class Gatherer:
    def __init__(self, service: Source, goal: Goal) -> None:
        self._service = service
        self._goal = goal
        self._live: Json = {}
        self._records: list[Json] = []
        self._tasks: dict[str, Json] = {}
        self._has_tasks = False
        self._records_at = goal.applied["since"]
        self._tasks_at = 0.0
        self._live_is_current = self._tasks_are_current = False

    def poll(self) -> Evidence:
        """Now and then the deployment's record takes the turn of the service."""
        every = _RECORD_EVERY.get(self._goal.wait_for)
        self._live_is_current = self._tasks_are_current = False
        if every and self._is_under_way() and clock.now() - self._records_at >= every:
            self._read_records()
            if self._is_under_way():
                return self._with_tasks()
        self._read_service()
        return self._with_tasks()

    def confirm(self, *, in_full: bool) -> Evidence:
        """For a verdict that would end the wait. It may not rest on an earlier poll's reads."""
        if not self._live_is_current:
            self._read_service()
        if in_full and self._is_followed():
            if not self._records and self._is_staged():
                self._read_records()
            if not self._tasks_are_current:
                self._read_tasks()
        return self._evidence()

    def _read_service(self) -> None:
        self._live, self._live_is_current = self._service.describe() or {}, True
        displaced = settings.primary(self._live) and not self._is_primary()
        if displaced and self._goal.wait_for != "Active" and self._goal.applied["deployment"]:
            self._read_records()

    def _is_primary(self) -> bool:
        return settings.primary(self._live).get("id") == self._goal.applied["deployment"]

    def _is_under_way(self) -> bool:
        status = record_of(self._records, self._goal.applied["deployment"]).get("status")
        unfinished = self._is_primary() and not state.is_finished(self._live)
        return unfinished and status in {None, "PENDING", "IN_PROGRESS"}

    def _is_staged(self) -> bool:
        hooks = settings.deployment_configuration(self._live)["lifecycleHooks"]
        return self._is_primary() and bool(hooks or feasibility.shifts_traffic(self._live))

    def _stage_is_due(self) -> bool:
        ours = record_of(self._records[:1], self._goal.applied["deployment"])
        return ours.get("status") == "IN_PROGRESS" and self._is_staged()

    def _read_records(self) -> None:
        """Only the full record has the stage, and only the list shows a successor."""
        read, was_due = self._service.read_once, self._stage_is_due()
        try:
            if was_due:
                self._records[0] = reads.in_full(read, self._records[0])
            if not self._stage_is_due():
                self._records = reads.records(read, self._live)
            if self._stage_is_due() and not was_due:
                self._records[0] = reads.in_full(read, self._records[0])
        except AwsError as error:
            self._service.log_failed_read(error)
        self._records_at = clock.now()

    def _with_tasks(self) -> Evidence:
        if self._is_followed() and self._tasks_due():
            self._read_tasks()
        return self._evidence()

    def _evidence(self) -> Evidence:
        tasks = list(self._tasks.values()) if self._has_tasks else None
        return Evidence(clock.now(), self._live, self._records, tasks, self._tasks_at)

    def _is_followed(self) -> bool:
        return self._goal.wait_for != "Active" and bool(state.current(self._live))

    def _tasks_due(self) -> bool:
        goal, live, ours = self._goal, self._live, state.current(self._live)
        allowed = limits.of(goal, live)
        if not allowed.failures or clock.now() - self._tasks_at < min(TASKS_EVERY, allowed.grace):
            return False
        started = reads.task_ids_in_events(live, goal.issued_at, state.STARTED)
        restarted = len(started) > live["desiredCount"]
        overdue = clock.now() - goal.applied["since"] >= min(allowed.grace, limits.GRACE)
        short = ours["runningCount"] < live["desiredCount"]
        eager = allowed.grace < TASKS_EVERY or goal.is_rollback
        return bool(ours.get("failedTasks") or restarted or (overdue and (short or eager)))

    def _read_tasks(self) -> None:
        # A task can have stopped before it shows a reason.
        final = {key: t for key, t in self._tasks.items() if "stoppedAt" in t and "stopCode" in t}
        try:
            ids = (each for each in (*self._task_ids(), *self._tasks) if each not in final)
            found = reads.tasks(self._service.read_once, self._live, ids)
            self._tasks = final | {name_in(task["taskArn"]): task for task in found}
            self._has_tasks = True
        except AwsError as error:
            self._service.log_failed_read(error)
            self._has_tasks = False
        self._tasks_at, self._tasks_are_current = clock.now(), True

    def _task_ids(self) -> list[str]:
        read, live = self._service.read_once, self._live
        try:
            return [*reads.task_ids(read, live, "RUNNING"), *reads.task_ids(read, live, "STOPPED")]
        except AwsError as error:
            if not error.denied:
                raise
            self._service.log_failed_read(error)
            return reads.task_ids_in_events(live, self._goal.issued_at)
