"""Polls one rollout, at about one AWS call a poll while all is well. The handlers, `status` and
`supervise` all use it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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
_MOST_NAMED = 100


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
            self._once_a_poll(self._read_records)
            skips_service = self._is_under_way()
        if not skips_service:
            self._once_a_poll(self._read_service)
        if self._tasks_are_due():
            self._once_a_poll(self._read_tasks)

        verdict = self._judge()
        # A success with no note rests on the service alone. Any other end needs every read.
        if verdict == Done() and not skips_service:
            return verdict
        if not isinstance(verdict, Waiting) or verdict.redeploy:
            verdict = self.judge_in_full()
        if isinstance(verdict, Waiting):
            self._remember(verdict)
        return verdict

    def judge_in_full(self, *, out_of_time: bool = False) -> Verdict:
        """Reads all that the last poll left out. No final verdict rests on an earlier poll."""
        self._once_a_poll(self._read_service)
        if self._is_followed():
            self._once_a_poll(self._read_records, self._read_tasks)
        return self._judge(out_of_time=out_of_time)

    def findings(self, said: str, *, quotes_logs: bool) -> list[Finding]:
        """Why the rollout is in trouble, without the events that `said` quotes."""
        if self.seen.wait_for == "Active" or self.seen.service.get("status") != "ACTIVE":
            return []
        # The events and earlier polls name tasks even where ListTasks drops them, or is refused.
        last_failures = list(self.seen.applied.get("failures", ()))[-_MOST_NAMED:]
        named: list[Json] = []
        with self._optional(Exception):  # Nothing here may hide the failure being explained.
            self._once_a_poll(self._read_records, self._read_tasks)
            named = self._describe([*self.seen.started_tasks[:_MOST_NAMED], *last_failures])
        tasks = [*self._tasks.values(), *named]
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

    def _remember(self, waiting: Waiting) -> None:
        if waiting.successor:
            self.turn_to(self.seen.current)
        if waiting.progress:
            self.seen.applied["progress"] = waiting.progress.marks
            self.seen.applied["failures"] = waiting.progress.failures

    def _once_a_poll(self, *parts: Callable[[], None]) -> None:
        for read in parts:
            if read not in self._read_in_this_poll:
                read()
                self._read_in_this_poll.add(read)

    @contextmanager
    def _optional(self, errors: type[Exception] = AwsError) -> Iterator[None]:
        """For reads whose failure is only logged."""
        try:
            yield
        except errors as error:
            self._source.log_failed_read(error)

    # The service.

    def _is_followed(self) -> bool:
        return self.seen.wait_for != "Active" and bool(self.seen.current)

    def _read_service(self) -> None:
        self.seen = self.seen._replace(service=self._source.describe() or {})
        if self._is_followed() and not self.seen.is_primary:
            self._once_a_poll(self._read_records)

    # The deployment records.

    def _is_under_way(self) -> bool:
        seen = self.seen
        if not self._has_records() or not seen.is_primary or state.is_finished(seen.service):
            return False
        return seen.status in {"", "PENDING", "IN_PROGRESS"}

    def _has_records(self) -> bool:
        return settings.controller(self.seen.service) == "ECS"

    def _records_are_due(self) -> bool:
        every = _RECORDS_EVERY.get(self.seen.wait_for, math.inf)
        return clock.now() - self._records_read_at >= every and self._is_under_way()

    def _is_in_a_stage(self) -> bool:
        seen = self.seen
        staged = seen.configuration["lifecycleHooks"] or feasibility.shifts_traffic(seen.service)
        return bool(staged) and seen.is_primary and seen.status == "IN_PROGRESS"

    def _read_records(self) -> None:
        """Only the full record has the stage, and only the list shows a successor."""
        with self._optional():
            self._read_stage()
            if self._has_records() and not self._is_in_a_stage():
                listed = reads.records(self._source.read_once, self.seen.service)
                self.seen = self.seen._replace(records=listed)
                self._read_stage()
        self._records_read_at = clock.now()

    def _read_stage(self) -> None:
        if self._is_in_a_stage():
            ours = reads.in_full(self._source.read_once, self.seen.record)
            self.seen = self.seen._replace(records=[ours, *self.seen.records[1:]])

    # The tasks.

    def _tasks_are_due(self) -> bool:
        seen = self.seen
        if not self._is_followed() or seen.never_fails_early:
            return False
        if clock.now() - seen.tasks_read_at < min(TASKS_EVERY, seen.failure_grace):
            return False
        # failedTasks misses a task that starts and exits, but ECS announces its replacement.
        if seen.current.get("failedTasks") or len(seen.started_tasks) > seen.wanted:
            return True
        if clock.now() - seen.applied["since"] < min(seen.failure_grace, USUAL_FAILURE_GRACE):
            return False
        short = seen.current["runningCount"] < seen.wanted
        return short or seen.is_rollback or seen.failure_grace < TASKS_EVERY

    def _read_tasks(self) -> None:
        tasks = None
        with self._optional():
            found = self._describe([*self._list_tasks(), *self._tasks])
            self._tasks = self._stopped_tasks() | {name_in(task["taskArn"]): task for task in found}
            tasks = list(self._tasks.values())
        self.seen = self.seen._replace(tasks=tasks, tasks_read_at=clock.now())

    def _list_tasks(self) -> list[str]:
        """A throttled list is asked for again at a later poll. For a denied one, the events do."""
        try:
            return list(reads.task_ids(self._source.read_once, self.seen.service))
        except AwsError as error:
            if not error.denied:
                raise
            self._source.log_failed_read(error)
            return reads.task_ids_in_events(self.seen.service, self.seen.issued_at)

    def _describe(self, ids: list[str]) -> list[Json]:
        """Leaves out the tasks that can no longer change."""
        stopped = self._stopped_tasks()
        unsettled = (each for each in ids if each not in stopped)
        return reads.tasks(self._source.read_once, self.seen.service, unsettled)

    def _stopped_tasks(self) -> dict[str, Json]:
        # A task can have stopped before it shows a reason.
        return {key: t for key, t in self._tasks.items() if "stoppedAt" in t and "stopCode" in t}
