"""Measures a deployment: when it last got nearer its end, and what has gone wrong since.

Progress is more of its tasks staying up than ever before, an old task going, or a later stage.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cfn_settle.core.arn import name_in
from cfn_settle.core.clock import minutes
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stops import Kind, Message, of_stop
from cfn_settle.ecs_service import feasibility, state
from cfn_settle.ecs_service.rollout import events, reads
from cfn_settle.ecs_service.rollout.applied import Marks
from cfn_settle.ecs_service.rollout.facts import Evidence, Goal

# A task that runs this long beyond the health check grace period has passed its health checks.
STAYED_UP = minutes(5)
# A task that exits with code 0 after this long is a worker that has done its share.
WORKED = minutes(1)

_SCALING_UP = {"", "RECONCILE_SERVICE", "PRE_SCALE_UP", "SCALE_UP"}


class Task(NamedTuple):
    """`stop` is None, and `stopped` infinite, until ECS has begun to stop it and said why.
    `gone` is when it finished stopping."""

    id: str
    deployment: str
    launched: float
    started: float
    stopped: float
    stop: Message | None
    said: str
    gone: float | None

    @classmethod
    def of(cls, task: Json) -> "Task":
        def at(key: str) -> float | None:
            return task[key].timestamp() if key in task else None

        stop, launched = of_stop(task) if task.get("stopCode") else None, state.created(task)
        return cls(
            id=name_in(task["taskArn"]),
            deployment=task.get("startedBy", ""),
            launched=launched,
            started=at("startedAt") or math.inf,
            stopped=(at("stoppingAt") or at("stoppedAt") or launched) if stop else math.inf,
            stop=stop,
            said=task.get("stoppedReason", ""),
            gone=at("stoppedAt"),
        )

    @property
    def kind(self) -> Kind | None:
        return self.stop.kind if self.stop else None

    def ran_for(self, now: float) -> float:
        return max(min(self.stopped, now) - self.started, 0)


class Obstacle(NamedTuple):
    """What keeps ECS from starting tasks, and for how many seconds it has without progress."""

    message: Message
    said: str
    lasted: float


@dataclass(frozen=True)
class Progress:
    marks: Marks
    # When each task that this request started failed, by its id, however long it had run.
    failures: dict[str, float]
    # These two begin afresh at each progress.
    failed_starts: tuple[Task, ...]
    obstacle: Obstacle | None
    staying_up: int
    # Those that have also run for long enough to have passed their health checks.
    proven: int
    # A task is staying up, or stopped so lately that its replacement may still be starting.
    lately_up: bool
    draining: bool
    first_start: bool
    # ECS has had every task healthy, and is shifting traffic or baking.
    past_scale_up: bool
    traffic_moved: bool

    @property
    def in_trouble(self) -> bool:
        return bool(self.failed_starts or self.obstacle)

    def failing_for(self, kind: Kind) -> float:
        """From the first failure to the launch of the last task that failed as well.

        A fault that is shorter cannot explain both, however slowly tasks start or are retried.
        """
        failed = [task for task in self.failed_starts if task.kind is kind]
        return max(t.launched for t in failed) - min(t.stopped for t in failed) if failed else 0


def measure(goal: Goal, seen: Evidence, ours: Json, record: Json) -> Progress:
    service, now = seen.service, seen.tasks_read_at
    grace = service.get("healthCheckGracePeriodSeconds", 0)
    tasks = [Task.of(task) for task in seen.tasks or []]
    own = [t for t in tasks if t.deployment == ours["id"] and t.stopped >= goal.issued_at]
    retired = [t for t in tasks if t.deployment != ours["id"] and t.kind is Kind.ROUTINE]
    stopped = [t for t in own if t.kind not in {None, Kind.ROUTINE}]
    failed = [t for t in stopped if t.launched >= goal.issued_at and not _stayed_up(t, grace)]

    # A running task is staying up once it has clearly outlived those that failed.
    longest = max((task.ran_for(now) for task in failed), default=0)
    proof = min(max(2 * longest, grace), grace + STAYED_UP)
    up = [t for t in own if t.kind in {None, Kind.ROUTINE} and t.ran_for(now) > proof]
    up += [task for task in stopped if _stayed_up(task, grace)]
    running = [task for task in up if not task.stop]
    most_up, most_up_at = _peak(up)
    if seen.tasks is None and _none_replaced(goal, seen, grace):
        most_up = ours["runningCount"]

    old = sum(each["runningCount"] for each in state.others(service, ours))
    stage = record.get("lifecycleStage", "")
    # ECS stops listing a drained deployment's tasks, so the end of a drain may never be seen.
    moments = [most_up_at, *(task.gone or now for task in retired)]
    marks = _advanced(goal, seen, max(moments), old, stage)
    since = [task for task in failed if task.stopped > marks["at"]]
    first_failure = min((task.stopped for task in since), default=math.inf)
    starting = (task for task in own if not task.stop and task.ran_for(now) <= grace)
    # Until a new task has passed its health checks, ECS keeps the old one that is in the way.
    checked_at = (t.started + grace for t in own if not t.stop and t.started < math.inf)
    not_before = max([marks["at"], *checked_at])
    draining = any(task.gone is None for task in retired)

    # Autoscaling may raise the count during the bake.
    replaced_all = not old and most_up >= marks["wanted"]
    baking = _rolling_bake_is_next(service) and replaced_all and _pass_checks(own, now, grace)
    return Progress(
        marks=marks,
        failures=dict(_failures(goal, stopped)) | goal.applied.get("failures", {}),
        failed_starts=tuple(task for task in since if task.kind is not Kind.CAPACITY),
        obstacle=None if draining else _obstacle(goal, seen, ours, since, not_before),
        staying_up=ours["runningCount"] if seen.tasks is None else len(running),
        proven=sum(task.ran_for(now) >= grace + STAYED_UP for task in running),
        lately_up=any(now - task.stopped < grace + STAYED_UP for task in up),
        draining=draining,
        first_start=any(task.launched < first_failure for task in starting),
        past_scale_up=baking or marks["stage"] not in _SCALING_UP,
        traffic_moved=baking or marks["stage"] in state.TRAFFIC_MOVED,
    )


def _rolling_bake_is_next(service: Json) -> bool:
    """A rolling deployment may show no stage. It bakes once its tasks have replaced the old."""
    rolling = not feasibility.shifts_traffic(service)
    return rolling and feasibility.bakes(service) and not state.is_finished(service)


def _none_replaced(goal: Goal, seen: Evidence, grace: float) -> bool:
    """By the events alone: every task is its first try, and has had time to fail its checks."""
    started = reads.task_ids_in_events(seen.service, goal.issued_at, state.STARTED)
    quiet_for = seen.now - max(state.last_said(seen.service, state.STARTED), goal.issued_at)
    return len(started) <= seen.service["desiredCount"] and quiet_for > grace + STAYED_UP


def _pass_checks(own: list[Task], now: float, grace: float) -> bool:
    """Slow health checks can take longer than STAYED_UP to stop a task that never passed one."""
    doubted = any("health checks" in task.said for task in own)
    return not doubted or any(task.ran_for(now) > grace + 3 * STAYED_UP for task in own)


def _stayed_up(task: Task, grace: float) -> bool:
    enough = WORKED if task.kind is Kind.CLEAN_EXIT else grace + STAYED_UP
    return task.ran_for(task.stopped) >= enough


def _failures(goal: Goal, stopped: list[Task]) -> Iterator[tuple[str, float]]:
    for task in stopped:
        if task.launched >= goal.issued_at and task.kind is not Kind.CAPACITY:
            yield task.id, task.stopped


def _peak(tasks: list[Task]) -> tuple[int, float]:
    """The most of these tasks that ran at once, and when that was first so."""
    changes = sorted([*((t.started, 1) for t in tasks), *((t.stopped, -1) for t in tasks)])
    count, peak = 0, (0, 0.0)
    for moment, change in changes:
        count += change
        if count > peak[0]:
            peak = (count, moment)
    return peak


def _advanced(goal: Goal, seen: Evidence, latest: float, old: int, stage: str) -> Marks:
    """Counts and stages carry no time, so they are compared with the previous poll's."""
    wanted = seen.service["desiredCount"]
    first = Marks(at=goal.applied["since"], old=old, wanted=wanted, stage="")
    before = goal.applied.get("progress", first)
    stage = stage or before["stage"]
    moved = old < before["old"] or before["stage"] not in {"", stage}
    return Marks(
        at=seen.now if moved else max(before["at"], latest),
        old=min(old, before["old"]),
        wanted=min(wanted, before["wanted"] or wanted),
        stage=stage,
    )


def _obstacle(
    goal: Goal, seen: Evidence, ours: Json, failed: list[Task], not_before: float
) -> Obstacle | None:
    service = seen.service
    if ours["runningCount"] >= service["desiredCount"]:
        return None
    # A task that waits for a host counts as pending until ECS stops it, and starts another.
    latest = max(failed, key=lambda task: task.stopped, default=None)
    if latest and latest.stop and latest.kind is Kind.CAPACITY:
        began = min(task.launched for task in failed if task.kind is Kind.CAPACITY)
        return Obstacle(latest.stop, latest.said, latest.stopped - max(began, not_before))
    if ours.get("pendingCount"):
        return None
    # ECS omits an event that it has already given, but counts the failure to place a task.
    last_start = state.last_said(service, state.STARTED)
    repeated = bool(ours.get("failedTasks")) and not failed and last_start < goal.issued_at
    # A deployment that an earlier update left unfinished has had its event already.
    began = goal.issued_at if state.is_finished(service) else goal.applied["deployed_at"]
    said = state.events(service, last_start if repeated else max(began, last_start))
    if found := [(row, event) for event in said if (row := events.obstacle_in(event))]:
        (row, event), (_, first) = found[0], found[-1]
        return Obstacle(row, event["message"], seen.now - max(state.created(first), not_before))
    return Obstacle(events.OMITTED, "", seen.now - not_before) if repeated else None
