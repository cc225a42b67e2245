"""Measures a deployment: when it last got nearer its end, and what has gone wrong since.

Progress is more of its tasks staying up than ever before, an old task going, or a later stage.
"""

import math
from typing import NamedTuple

from cfn_settle.core.arn import name_in
from cfn_settle.core.clock import minutes
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stops import Kind, Message, of_stop
from cfn_settle.ecs_service import feasibility, state
from cfn_settle.ecs_service.rollout import events
from cfn_settle.ecs_service.rollout.applied import Marks
from cfn_settle.ecs_service.rollout.snapshot import Snapshot

# A task that runs this long beyond the health check grace period has passed its health checks.
STAYED_UP = minutes(5)
# A task that exits with code 0 after this long is a worker that has done its share.
_WORKED = minutes(1)

_SCALING_UP = {"", "RECONCILE_SERVICE", "PRE_SCALE_UP", "SCALE_UP"}


class Task:
    """A moment that has yet to come is infinite."""

    def __init__(self, task: Json, seen: Snapshot) -> None:
        def at(*keys: str) -> float:
            return next((task[key].timestamp() for key in keys if key in task), math.inf)

        self.id, self.deployment = name_in(task["taskArn"]), task.get("startedBy")
        self.launched, self.started, self.gone = at("createdAt"), at("startedAt"), at("stoppedAt")
        # A task counts as stopped once ECS has begun to stop it, and has said why.
        self.stop = of_stop(task) if task.get("stopCode") else None
        self.stopped = at("stoppingAt", "stoppedAt", "createdAt") if self.stop else math.inf
        self.said: str = task.get("stoppedReason", "")
        self.kind = self.stop.kind if self.stop else None
        self.failed = self.kind not in (None, Kind.ROUTINE)
        self.ran_for = max(min(self.stopped, seen.tasks_read_at) - self.started, 0)
        # The end of a proven task is no failed start.
        enough = _WORKED if self.kind is Kind.CLEAN_EXIT else seen.health_grace + STAYED_UP
        self.proven = self.ran_for >= enough


class Obstacle(NamedTuple):
    """What keeps ECS from starting tasks, and for how many seconds it has without progress."""

    message: Message
    said: str
    lasted: float


class Progress:
    """Of the PRIMARY deployment or task set, whose tasks are `own`."""

    def __init__(self, seen: Snapshot) -> None:
        self.seen, self.deployment = seen, seen.current
        self.tasks = [Task(task, seen) for task in seen.tasks or []]
        own = (task for task in self.tasks if task.deployment == self.deployment["id"])
        self.own = [task for task in own if task.stopped >= seen.issued_at]
        self.up = self._up()
        self.marks = self._marks()
        self.obstacle = None if self.draining else self._obstacle()

    # Tasks that stay up.

    def _up(self) -> list[Task]:
        """The tasks that stay up, or did. One that runs must clearly outlive the failed starts."""
        grace = self.seen.health_grace
        longest = max((task.ran_for for task in self.failed_starts()), default=0)
        proof = min(max(2 * longest, grace), grace + STAYED_UP)
        return [t for t in self.own if (t.proven if t.failed else t.ran_for > proof)]

    @property
    def staying_up(self) -> int:
        if self.seen.tasks is None:
            return int(self.deployment["runningCount"])
        return sum(not task.stop for task in self.up)

    # Tasks that fail.

    @property
    def _failed(self) -> list[Task]:
        return [t for t in self.own if t.failed and t.launched >= self.seen.issued_at]

    def failed_starts(self, since: float = 0) -> list[Task]:
        return [task for task in self._failed if task.stopped > since and not task.proven]

    @property
    def failed_since_progress(self) -> list[Task]:
        """Failed starts, other than for a lack of capacity, which is an `obstacle`."""
        return [t for t in self.failed_starts(self.marks["at"]) if t.kind is not Kind.CAPACITY]

    @property
    def failures(self) -> dict[str, float]:
        """What MaxFailedTasks counts: when each task failed, however long it had run."""
        stopped = {t.id: t.stopped for t in self._failed if t.kind is not Kind.CAPACITY}
        return stopped | self.seen.applied.get("failures", {})

    @property
    def in_trouble(self) -> bool:
        return bool(self.failed_since_progress or self.obstacle)

    # Old tasks, and stages.

    @property
    def _retired(self) -> list[Task]:
        old = (task for task in self.tasks if task.deployment != self.deployment["id"])
        return [task for task in old if task.kind is Kind.ROUTINE]

    @property
    def draining(self) -> bool:
        return any(task.gone == math.inf for task in self._retired)

    @property
    def old_tasks(self) -> int:
        return sum(each["runningCount"] for each in self.seen.others)

    @property
    def stage(self) -> str:
        """A rolling deployment may show no stage. It bakes once its tasks have replaced the old."""
        service = self.seen.service
        rolling_bake = feasibility.bakes(service) and not feasibility.shifts_traffic(service)
        if rolling_bake and not (self.old_tasks or state.is_finished(service)) and self._all_up():
            return "BAKE_TIME"
        return self.marks["stage"]

    @property
    def past_scale_up(self) -> bool:
        """ECS has had every task healthy, and is shifting traffic or baking."""
        return self.stage not in _SCALING_UP

    def _all_up(self) -> bool:
        """At some time, and at the lowest count seen: autoscaling may raise it during the bake."""
        seen = self.seen
        most_up, _ = _peak(self.up)
        if seen.tasks is None:
            # By the events alone: each task is its first try, and has had time to fail its checks.
            quiet_for = seen.now - max(state.last_said(seen.service, state.STARTED), seen.issued_at)
            if len(seen.started_tasks) <= seen.wanted and quiet_for > seen.health_grace + STAYED_UP:
                most_up = self.staying_up
        return most_up >= self.marks["wanted"] and self.passes_checks

    @property
    def passes_checks(self) -> bool:
        """Slow health checks can take longer than STAYED_UP to stop a task that never passes."""
        doubted = any("health checks" in task.said for task in self.own)
        proof = self.seen.health_grace + 3 * STAYED_UP
        return not doubted or any(task.ran_for > proof for task in self.own)

    def _marks(self) -> Marks:
        """Counts and stages carry no time, so they are compared with the previous poll's."""
        seen, old = self.seen, self.old_tasks
        first = Marks(at=seen.applied["since"], old=old, wanted=seen.wanted, stage="")
        before = seen.applied.get("progress", first)
        stage = seen.stage or before["stage"]
        moved = old < before["old"] or before["stage"] not in {"", stage}
        _, most_up_at = _peak(self.up)
        # ECS stops listing a drained deployment's tasks, so the end of a drain may never be seen.
        drained_at = (min(task.gone, seen.tasks_read_at) for task in self._retired)
        return Marks(
            at=seen.now if moved else max(before["at"], most_up_at, *drained_at),
            old=min(old, before["old"]),
            wanted=min(seen.wanted, before["wanted"] or seen.wanted),
            stage=stage,
        )

    # Tasks that do not start.

    def _obstacle(self) -> Obstacle | None:
        if self.deployment["runningCount"] >= self.seen.wanted:
            return None
        # Until a new task has passed its health checks, ECS keeps the old one that is in the way.
        started = (t.started for t in self.own if not t.stop and t.started < math.inf)
        since = max(self.marks["at"], max(started, default=0) + self.seen.health_grace)
        failed = self.failed_starts(self.marks["at"])
        return _no_host(failed, since) or self._in_events(since, any_failed=bool(failed))

    def _in_events(self, since: float, *, any_failed: bool) -> Obstacle | None:
        seen, service = self.seen, self.seen.service
        if self.deployment.get("pendingCount"):
            return None
        # ECS omits an event that it has already given, but counts the failure to place a task.
        last_start = state.last_said(service, state.STARTED)
        omitted = self.deployment.get("failedTasks") and not any_failed
        repeated = omitted and last_start < seen.issued_at
        # A deployment that an earlier update left unfinished has had its event already.
        began = seen.issued_at if state.is_finished(service) else seen.applied["deployed_at"]
        if found := events.obstacles(service, last_start if repeated else max(began, last_start)):
            (message, latest), (_, first) = found[0], found[-1]
            return Obstacle(message, latest["message"], seen.now - max(state.created(first), since))
        return Obstacle(events.OMITTED, "", seen.now - since) if repeated else None


def _no_host(failed: list[Task], since: float) -> Obstacle | None:
    """A task that waits for a host counts as pending until ECS stops it, and starts another."""
    latest = max(failed, key=lambda task: task.stopped, default=None)
    if not (latest and latest.stop and latest.kind is Kind.CAPACITY):
        return None
    began = min(task.launched for task in failed if task.kind is Kind.CAPACITY)
    return Obstacle(latest.stop, latest.said, latest.stopped - max(began, since))


def _peak(tasks: list[Task]) -> tuple[int, float]:
    """The most of these tasks that ran at once, and when that was first so."""
    changes = sorted([*((t.started, 1) for t in tasks), *((t.stopped, -1) for t in tasks)])
    count, peak = 0, (0, 0.0)
    for moment, change in changes:
        count += change
        if count > peak[0]:
            peak = (count, moment)
    return peak
