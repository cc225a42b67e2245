"""A deployment at one moment, as the rows of `judge` and `good_enough` see and word it."""

from dataclasses import dataclass

from cfn_settle.core import clock
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.findings import quote
from cfn_settle.ecs_service import feasibility, state
from cfn_settle.ecs_service.rollout import events, limits, progress, wording
from cfn_settle.ecs_service.rollout.facts import Evidence, Goal
from cfn_settle.ecs_service.rollout.limits import Limits
from cfn_settle.ecs_service.rollout.progress import Progress


@dataclass(frozen=True)
class Situation:
    """`ours` is the deployment that is followed, or the task set, and `record` its record."""

    goal: Goal
    seen: Evidence
    ours: Json
    record: Json
    progress: Progress
    limits: Limits

    @classmethod
    def of(cls, goal: Goal, seen: Evidence, ours: Json, record: Json) -> "Situation":
        measured = progress.measure(goal, seen, ours, record)
        return cls(goal, seen, ours, record, measured, limits.of(goal, seen.service))

    @property
    def wanted(self) -> int:
        return int(self.seen.service["desiredCount"])

    @property
    def age(self) -> float:
        return self.seen.now - self.goal.applied["since"]

    @property
    def others(self) -> list[Json]:
        return state.others(self.seen.service, self.ours)

    @property
    def failed(self) -> int:
        # failedTasks also counts failures to place, and misses tasks that start and exit.
        unread = self.seen.tasks is None and not self.progress.obstacle
        return len(self.progress.failures) or (self.ours.get("failedTasks", 0) if unread else 0)

    @property
    def no_room_event(self) -> str:
        said = state.events(self.seen.service, self.goal.issued_at, events.NO_ROOM.says)
        return said[0]["message"] if said else ""

    # The rest is for the rows' sentences.

    @property
    def revision(self) -> str:
        return self.goal.applied["task_definition"]

    @property
    def state(self) -> str:
        return f"{self.goal.label} {wording.line(self.seen.service, self.ours, self.record)}"

    @property
    def failed_tasks(self) -> str:
        return "1 task" if self.failed == 1 else f"{self.failed} tasks"

    @property
    def stalled_for(self) -> str:
        return clock.spell(self.seen.now - self.progress.marks["at"])

    @property
    def percentages(self) -> str | None:
        return feasibility.no_room(self.seen.service, self.wanted)

    @property
    def obstacle(self) -> str:
        if not (found := self.progress.obstacle):
            return ""
        said = f": {quote(found.said)}" if found.said else ""
        return f"ECS cannot start the tasks of {self.revision}{said}. {found.message.advice}"
