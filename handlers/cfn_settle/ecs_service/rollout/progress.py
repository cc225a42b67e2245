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
from cfn_settle.ecs_service.rollout import events, reads
from cfn_settle.ecs_service.rollout.applied import Marks
from cfn_settle.ecs_service.rollout.snapshot import Snapshot

# A task that runs this long beyond the health check grace period has passed its health checks.
STAYED_UP = minutes(5)
# A task that exits with code 0 after this long is a worker that has done its share.
_WORKED = minutes(1)

_SCALING_UP = {"", "RECONCILE_SERVICE", "PRE_SCALE_UP", "SCALE_UP"}


class Task:
    """One of DescribeTasks' tasks. A time that has yet to come is infinite."""

    def __init__(self, task: Json, seen: Snapshot) -> None:
        def at(*keys: str) -> float:
            return next((task[key].timestamp() for key in keys if key in task), math.inf)

        self.id = name_in(task["taskArn"])
        self.started_by = task.get("startedBy")
        self.stopped_reason: str = task.get("stoppedReason", "")
        # None until ECS has begun to stop the task, and has said why.
        self.stop = of_stop(task) if task.get("stopCode") else None
        self.kind = self.stop.kind if self.stop else None
        self.failed = self.kind not in (None, Kind.ROUTINE)

        self.created_at = at("createdAt")
        self.started_at = at("startedAt")
        self.stopping_at = at("stoppingAt", "stoppedAt", "createdAt") if self.stop else math.inf
        self.stopped_at = at("stoppedAt")
        self.ran_for = max(min(self.stopping_at, seen.tasks_read_at) - self.started_at, 0)
        # A proven task has run for so long that its end, whatever the reason, is no failed start.
        enough = _WORKED if self.kind is Kind.CLEAN_EXIT else seen.health_grace + STAYED_UP
        self.proven = self.ran_for >= enough


class Obstacle(NamedTuple):
    """What keeps ECS from starting tasks, and for how many seconds it has without progress."""

    message: Message
    said: str
    lasted: float


class Progress:
    """Of the PRIMARY deployment or task set."""

    def __init__(self, seen: Snapshot) -> None:
        self.seen = seen
        self.deployment = seen.current
        self.all_tasks = [Task(task, seen) for task in seen.tasks or []]
        own = [task for task in self.all_tasks if task.started_by == self.deployment["id"]]
        # A task that stopped before the request says nothing of this rollout.
        self.tasks = [task for task in own if task.stopping_at >= seen.issued_at]
        self._failed = [task for task in own if task.failed and task.created_at >= seen.issued_at]
        self.stayed_up = self._stayed_up()
        self.marks = self._marks()
        self.obstacle = self._obstacle()

    @property
    def staying_up(self) -> int:
        """How many tasks are up now."""
        if self.seen.tasks is None:
            return int(self.deployment["runningCount"])
        return sum(not task.stop for task in self.stayed_up)

    @property
    def stopped_early(self) -> list[Task]:
        """The tasks that have failed since the last progress, before they were proven."""
        return [t for t in self._failed if not t.proven and t.stopping_at > self.marks["at"]]

    @property
    def failed_starts(self) -> list[Task]:
        """The same, but for those that found no capacity, which is an `obstacle`."""
        return [task for task in self.stopped_early if task.kind is not Kind.CAPACITY]

    @property
    def failures(self) -> dict[str, float]:
        """What MaxFailedTasks counts: when each task failed, however long it had run."""
        shown = {t.id: t.stopping_at for t in self._failed if t.kind is not Kind.CAPACITY}
        return shown | self.seen.applied.get("failures", {})

    @property
    def in_trouble(self) -> bool:
        return bool(self.failed_starts or self.obstacle)

    @property
    def _replaced(self) -> list[Task]:
        """The old tasks that ECS has stopped, or is stopping."""
        old = (task for task in self.all_tasks if task.started_by != self.deployment["id"])
        return [task for task in old if task.kind is Kind.ROUTINE]

    @property
    def draining(self) -> bool:
        return any(task.stopped_at == math.inf for task in self._replaced)

    @property
    def old_tasks(self) -> int:
        return sum(each["runningCount"] for each in self.seen.others)

    @property
    def stage(self) -> str:
        return "BAKE_TIME" if self._is_in_a_rolling_bake() else self.marks["stage"]

    @property
    def past_scale_up(self) -> bool:
        """ECS has had every task healthy, and is shifting traffic or baking."""
        return self.stage not in _SCALING_UP

    def _stayed_up(self) -> list[Task]:
        """The tasks that stay up, or did. One that runs must clearly outlive the failed starts."""
        grace = self.seen.health_grace
        longest = max((task.ran_for for task in self._failed if not task.proven), default=0)
        enough = min(max(2 * longest, grace), grace + STAYED_UP)
        return [t for t in self.tasks if (t.proven if t.failed else t.ran_for > enough)]

    def _marks(self) -> Marks:
        """Counts and stages carry no time, so they are compared with the previous poll's."""
        seen = self.seen
        first = Marks(at=seen.applied["since"], old=self.old_tasks, wanted=seen.wanted, stage="")
        before = seen.applied.get("progress", first)
        stage = seen.stage or before["stage"]
        moved = self.old_tasks < before["old"] or before["stage"] not in {"", stage}
        _, most_up_at = _peak(self.stayed_up)
        # ECS stops listing a drained deployment's tasks, so the end of a drain may never be seen.
        drained_at = (min(task.stopped_at, seen.tasks_read_at) for task in self._replaced)
        return Marks(
            at=seen.now if moved else max(before["at"], most_up_at, *drained_at),
            old=min(self.old_tasks, before["old"]),
            wanted=min(seen.wanted, before["wanted"] or seen.wanted),
            stage=stage,
        )

    def _is_in_a_rolling_bake(self) -> bool:
        """A rolling deployment may show no stage. It bakes once its tasks have replaced the old."""
        service = self.seen.service
        if feasibility.shifts_traffic(service) or not feasibility.bakes(service):
            return False
        if self.old_tasks or state.is_finished(service):
            return False
        # Against the lowest count seen, as autoscaling may raise it during the bake.
        return self._most_up() >= self.marks["wanted"] and self._passes_health_checks()

    def _most_up(self) -> int:
        """The most tasks that have stayed up at once."""
        seen = self.seen
        if seen.tasks is not None:
            most_up, _ = _peak(self.stayed_up)
            # If a full list of tasks stays up, so do those of a larger service that it leaves out.
            believed = self.deployment["runningCount"] if most_up >= reads.MOST_LISTED else 0
            return max(most_up, believed)
        # By the events alone: each task is its first try, and has had time to fail its checks.
        none_replaced = len(seen.started_tasks) <= seen.wanted
        last_start = max(state.last_said(seen.service, state.STARTED), seen.issued_at)
        proven = seen.now - last_start > seen.health_grace + STAYED_UP
        return self.staying_up if none_replaced and proven else 0

    def _passes_health_checks(self) -> bool:
        """Slow health checks can take longer than STAYED_UP to stop a task that never passes."""
        if not any("health checks" in task.stopped_reason for task in self.tasks):
            return True
        return any(task.ran_for > self.seen.health_grace + 3 * STAYED_UP for task in self.tasks)

    def _obstacle(self) -> Obstacle | None:
        if self.draining or self.deployment["runningCount"] >= self.seen.wanted:
            return None
        # Until a new task has passed its health checks, ECS keeps the old one that is in the way.
        starts = (t.started_at for t in self.tasks if not t.stop and t.started_at < math.inf)
        since = max(self.marks["at"], max(starts, default=0) + self.seen.health_grace)
        return self._obstacle_in_tasks(since) or self._obstacle_in_events(since)

    def _obstacle_in_tasks(self, since: float) -> Obstacle | None:
        """A task that waits for a host counts as pending until ECS stops it, and starts another."""
        last = max(self.stopped_early, key=lambda task: task.stopping_at, default=None)
        if not (last and last.stop and last.kind is Kind.CAPACITY):
            return None
        began = min(task.created_at for task in self.stopped_early if task.kind is Kind.CAPACITY)
        return Obstacle(last.stop, last.stopped_reason, last.stopping_at - max(began, since))

    def _obstacle_in_events(self, since: float) -> Obstacle | None:
        seen = self.seen
        if self.deployment.get("pendingCount"):
            return None
        last_start = state.last_said(seen.service, state.STARTED)
        # ECS does not repeat an event, but failedTasks counts each failure to place a task.
        unexplained = self.deployment.get("failedTasks") and not self.stopped_early
        is_repeat = unexplained and last_start < seen.issued_at
        # A deployment that an earlier update left unfinished has had its event already.
        began = seen.issued_at if state.is_finished(seen.service) else seen.applied["deployed_at"]
        found = events.obstacles(seen.service, last_start if is_repeat else max(began, last_start))
        if not found:
            return Obstacle(events.OMITTED, "", seen.now - since) if is_repeat else None
        message, newest = found[0]
        _, oldest = found[-1]
        return Obstacle(message, newest["message"], seen.now - max(state.created(oldest), since))


def _peak(tasks: list[Task]) -> tuple[int, float]:
    """The most of these tasks that ran at once, and when that was first so."""
    changes = [(t.started_at, 1) for t in tasks] + [(t.stopping_at, -1) for t in tasks]
    count = 0
    peak = (0, 0.0)
    for moment, change in sorted(changes):
        count += change
        if count > peak[0]:
            peak = (count, moment)
    return peak
