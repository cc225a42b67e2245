"""Polls one rollout, at about one AWS call a poll while all is well. The handlers, `status` and
`supervise` all use it."""

from collections.abc import Callable

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.findings import Finding
from cfn_settle.ecs_service import feasibility, settings, state
from cfn_settle.ecs_service.rollout import diagnosis, reads
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.rollout.judge import judge
from cfn_settle.ecs_service.rollout.snapshot import USUAL_FAILURE_GRACE, Snapshot
from cfn_settle.ecs_service.rollout.verdict import Done, Verdict, Waiting

# With the longest gap between two polls, a stopped deployment is still seen within a minute.
_RECORDS_EVERY = {"Stable": 35, "Serving": 10}
TASKS_EVERY = 20


class Follower:
    """Notes its progress in `applied`, which a hand-off carries."""

    def __init__(
        self, source: reads.Source, applied: Applied, properties: Json, issued_at: float
    ) -> None:
        self.seen = Snapshot(applied, properties, issued_at)
        self._source = source
        self._tasks: dict[str, Json] = {}
        self._records_read_at = applied["since"]
        self._read_in_this_poll: set[Callable[[], None]] = set()

    def poll(self) -> Verdict:
        self._read_in_this_poll.clear()
        # Now and then the records take the service's turn, unless they show that something ended.
        skips_service = False
        if self._records_are_due():
            self._read(self._read_records)
            skips_service = self._is_under_way()
        if not skips_service:
            self._read(self._read_service)
        if self._tasks_are_due():
            self._read(self._read_tasks)
        verdict = self._judge()
        goes_on = isinstance(verdict, Waiting) and not verdict.redeploy
        # A plain success rests on the service alone. Any other end needs every read.
        if not goes_on and (verdict != Done() or skips_service):
            verdict = self.judge_in_full()
        self._remember(verdict)
        return verdict

    def judge_in_full(self, *, out_of_time: bool = False) -> Verdict:
        """Reads all that the last poll left out. No final verdict rests on an earlier poll."""
        self._read(self._read_service)
        if self._is_followed():
            self._read(self._read_records, self._read_tasks)
        return self._judge(out_of_time=out_of_time)

    def findings(self, said: str, *, quotes_logs: bool) -> list[Finding]:
        """Why the rollout is in trouble, without the events that `said` quotes."""
        if self.seen.wait_for == "Active" or self.seen.service.get("status") != "ACTIVE":
            return []
        self._read(self._read_records, self._read_tasks)
        tasks = self._tasks.values()
        return diagnosis.findings(self._source, self.seen, tasks, said, quotes_logs=quotes_logs)

    def turn_to(self, deployment: Json) -> None:
        """Follow a later deployment of the same change."""
        applied = self.seen.applied
        applied["deployment"] = deployment["id"]
        applied["deployed_at"] = state.created(deployment)
        applied["task_definition"] = name_in(deployment["taskDefinition"])
        applied["failures"] = {}
        applied.pop("progress", None)

    def _judge(self, *, out_of_time: bool = False) -> Verdict:
        self.seen = self.seen._replace(now=clock.now(), out_of_time=out_of_time)
        return judge(self.seen)

    def _remember(self, verdict: Verdict) -> None:
        if isinstance(verdict, Waiting) and verdict.successor:
            self.turn_to(self.seen.current)
        if isinstance(verdict, Waiting) and verdict.progress:
            self.seen.applied["progress"] = verdict.progress.marks
            self.seen.applied["failures"] = verdict.progress.failures

    def _read(self, *parts: Callable[[], None]) -> None:
        for read in parts:
            if read not in self._read_in_this_poll:
                read()
                self._read_in_this_poll.add(read)

    def _is_followed(self) -> bool:
        return self.seen.wait_for != "Active" and bool(self.seen.current)

    def _read_service(self) -> None:
        self.seen = self.seen._replace(service=self._source.describe() or {})
        if self._is_followed() and not self.seen.is_primary:
            self._read(self._read_records)

    def _is_under_way(self) -> bool:
        seen = self.seen
        unfinished = seen.is_primary and not state.is_finished(seen.service)
        has_record = settings.controller(seen.service) == "ECS"
        return unfinished and has_record and seen.status in {"", "PENDING", "IN_PROGRESS"}

    def _records_are_due(self) -> bool:
        every = _RECORDS_EVERY.get(self.seen.wait_for)
        return bool(every and clock.now() - self._records_read_at >= every and self._is_under_way())

    def _is_in_a_stage(self) -> bool:
        seen = self.seen
        staged = seen.configuration["lifecycleHooks"] or feasibility.shifts_traffic(seen.service)
        return bool(staged) and seen.is_primary and seen.status == "IN_PROGRESS"

    def _read_records(self) -> None:
        """Only the full record has the stage, and only the list shows a successor."""
        try:
            self._read_stage()
            if not self._is_in_a_stage() and settings.controller(self.seen.service) == "ECS":
                listed = reads.records(self._source.read_once, self.seen.service)
                self.seen = self.seen._replace(records=listed)
                self._read_stage()
        except AwsError as error:
            self._source.log_failed_read(error)
        self._records_read_at = clock.now()

    def _read_stage(self) -> None:
        if self._is_in_a_stage():
            ours = reads.in_full(self._source.read_once, self.seen.record)
            self.seen = self.seen._replace(records=[ours, *self.seen.records[1:]])

    def _tasks_are_due(self) -> bool:
        seen, grace = self.seen, self.seen.failure_grace
        if not self._is_followed() or seen.properties.get("MaxFailedTasks") == 0:
            return False
        if clock.now() - seen.tasks_read_at < min(TASKS_EVERY, grace):
            return False
        if seen.current.get("failedTasks") or len(seen.started_tasks) > seen.wanted:
            return True
        overdue = clock.now() - seen.applied["since"] >= min(grace, USUAL_FAILURE_GRACE)
        short = seen.current["runningCount"] < seen.wanted
        return overdue and (short or grace < TASKS_EVERY or seen.is_rollback)

    def _read_tasks(self) -> None:
        # A task can have stopped before it shows a reason.
        final = {key: t for key, t in self._tasks.items() if "stoppedAt" in t and "stopCode" in t}
        try:
            ids = (each for each in self._task_ids() if each not in final)
            found = reads.tasks(self._source.read_once, self.seen.service, ids)
            self._tasks = final | {name_in(task["taskArn"]): task for task in found}
            tasks = list(self._tasks.values())
        except AwsError as error:
            self._source.log_failed_read(error)
            tasks = None
        self.seen = self.seen._replace(tasks=tasks, tasks_read_at=clock.now())

    def _task_ids(self) -> list[str]:
        """The service's events and earlier polls still name the tasks that ListTasks drops."""
        seen = self.seen
        in_events = reads.task_ids_in_events(seen.service, seen.issued_at)
        known = [*self._tasks, *in_events, *list(seen.applied.get("failures", ()))[-100:]]
        try:
            return [*reads.task_ids(self._source.read_once, seen.service), *known]
        except AwsError as error:
            if not error.denied:
                raise
            self._source.log_failed_read(error)
            return known
