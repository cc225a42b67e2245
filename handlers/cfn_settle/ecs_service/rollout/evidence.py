"""Gathers what the verdict needs, at about one AWS call a poll while all is well."""

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import feasibility, settings, state
from cfn_settle.ecs_service.rollout import doom, reads
from cfn_settle.ecs_service.rollout.facts import Evidence, Goal, record_of
from cfn_settle.ecs_service.service import Service

# With the longest gap between two polls, a stopped deployment is still seen within a minute.
_RECORD_EVERY = {"Stable": 35, "Serving": 10}
TASKS_EVERY = 20


class Gatherer:
    def __init__(self, service: Service, goal: Goal) -> None:
        self._service = service
        self._goal = goal
        self._live: Json = {}
        self._records: list[Json] = []
        self._tasks: dict[str, Json] | None = None
        self._records_at = goal.applied["since"]
        self._tasks_at = 0.0
        self._live_is_current = False

    def poll(self) -> Evidence:
        """Now and then the deployment's record takes the turn of the service."""
        every = _RECORD_EVERY.get(self._goal.wait_for)
        self._live_is_current = False
        if every and self._is_under_way() and clock.now() - self._records_at >= every:
            self._read_records()
            if self._is_under_way():
                return self._with_tasks()
        self._read_service()
        return self._with_tasks()

    def confirm(self) -> Evidence:
        """For a verdict that would end the wait. It may not rest on an earlier poll's service."""
        if not self._live_is_current:
            self._read_service()
        return self._with_tasks()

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

    def _read_records(self) -> None:
        read, live = self._service.read_once, self._live
        hooks = settings.deployment_configuration(live)["lifecycleHooks"]
        staged = self._is_primary() and (hooks or feasibility.shifts_traffic(live))
        ours = record_of(self._records[:1], self._goal.applied["deployment"])
        try:
            if staged and ours.get("status") == "IN_PROGRESS":
                self._records[0] = reads.in_full(read, ours)
            # Only the list says whether a record that has ended has a successor.
            if not (staged and ours and self._records[0]["status"] == "IN_PROGRESS"):
                self._records = reads.records(read, live)
        except AwsError as error:
            self._service.log_failed_read(error)
        self._records_at = clock.now()

    def _with_tasks(self) -> Evidence:
        ours = state.current(self._live)
        if ours and self._tasks_due(ours):
            self._read_tasks()
        stopped = None
        if self._tasks is not None:
            stopped = [t for t in self._tasks.values() if t.get("startedBy") == ours.get("id")]
        return Evidence(clock.now(), self._live, self._records, stopped)

    def _tasks_due(self, ours: Json) -> bool:
        goal, live = self._goal, self._live
        if goal.wait_for == "Active" or not doom.limit(goal, live):
            return False
        grace = doom.grace(goal, live)
        if clock.now() - self._tasks_at < min(TASKS_EVERY, grace):
            return False
        restarted = len(reads.started_task_ids(live, goal.issued_at)) > live["desiredCount"]
        overdue = clock.now() - goal.applied["since"] >= grace
        short = ours["runningCount"] < live["desiredCount"]
        hasty = grace < TASKS_EVERY
        return bool(ours.get("failedTasks") or restarted or (overdue and (short or hasty)))

    def _read_tasks(self) -> None:
        read, known = self._service.read_once, self._tasks or {}
        try:
            ids = (each for each in reads.stopped_task_ids(read, self._live) if each not in known)
            found = reads.tasks(read, self._live, ids)
            # A task can be listed as stopping before it has a reason.
            self._tasks = known | {name_in(t["taskArn"]): t for t in found if t.get("stopCode")}
        except AwsError as error:
            self._service.log_failed_read(error)
        self._tasks_at = clock.now()
