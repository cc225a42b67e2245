"""May a rollout that ECS has not completed succeed all the same, with a note?

The docstring of each condition is its row in docs/rollouts.md.
"""

import math
from dataclasses import dataclass
from enum import Enum

from cfn_settle.core.arn import name_in
from cfn_settle.core.clock import minutes
from cfn_settle.core.decision import Row, always
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stops import Kind, of_stop
from cfn_settle.ecs_service import state
from cfn_settle.ecs_service.rollout import wording
from cfn_settle.ecs_service.rollout.facts import Failed, Waiting
from cfn_settle.ecs_service.rollout.progress import STAYED_UP
from cfn_settle.ecs_service.rollout.situation import Situation

# Most rollbacks complete within this, which leaves the next update a steady service.
SETTLING = minutes(2)
_RECENT = minutes(10)


class Answer(Enum):
    SUCCEED = "succeed, with a note"
    REDEPLOY = "deploy it again"
    WAIT = "wait"
    AS_JUDGED = "as above"


@dataclass(frozen=True)
class Unfinished:
    situation: Situation
    verdict: Waiting | Failed

    @property
    def is_rollback(self) -> bool:
        """Not once someone else, or ECS, has put another task definition on the service."""
        goal, service = self.situation.goal, self.situation.seen.service
        return goal.is_rollback and name_in(service.get("taskDefinition", "")) == self.revision

    @property
    def is_final(self) -> bool:
        cannot_heal = isinstance(self.verdict, Failed) and not self.verdict.may_heal
        return cannot_heal or self.situation.seen.out_of_time

    @property
    def old_revision_tasks(self) -> int:
        """While there is time, a fresh copy has to outlast its health checks to count."""
        progress = self.situation.progress
        before = (each for each in self.situation.others if self.is_from_before(each))
        fresh = progress.staying_up if self.is_final else progress.proven
        return fresh + sum(int(each["runningCount"]) for each in before)

    def is_from_before(self, deployment: Json) -> bool:
        began = self.situation.goal.applied.get("undoes_since", math.inf)
        same = name_in(deployment["taskDefinition"]) == self.revision
        return same and state.created(deployment) < began

    @property
    def revision(self) -> str:
        return self.situation.revision

    @property
    def serving(self) -> str:
        now = self.situation
        return wording.serving(now.seen.service, now.ours["id"], now.record)

    @property
    def said(self) -> str:
        if isinstance(self.verdict, Failed):
            return self.verdict.cause
        return f"{self.verdict.state} {self.situation.obstacle}".strip()


def old_revision_alone(it: Unfinished) -> bool:
    """A rollback: only the old revision runs, at the wanted count, and ECS has had 2 minutes"""
    now = it.situation
    others = any(d["runningCount"] for d in now.others if not it.is_from_before(d))
    alone = it.old_revision_tasks >= now.wanted and not others and not now.progress.draining
    return it.is_rollback and alone and (it.is_final or now.age >= SETTLING)


def breaker_ended_the_rollback(it: Unfinished) -> bool:
    """A rollback: the circuit breaker failed it, in its first 2 minutes or for what may heal"""
    goal, seen = it.situation.goal, it.situation.seen
    ours = (t for t in seen.tasks or [] if t.get("startedBy") == goal.applied["deployment"])
    may_heal = all(of_stop(task).kind is not Kind.PERMANENT for task in ours)
    tripped = isinstance(it.verdict, Failed) and "circuit breaker" in it.verdict.detail
    worth_it = may_heal or it.situation.age < SETTLING
    return goal.is_rollback and tripped and worth_it and not seen.out_of_time


def rollback_may_heal(it: Unfinished) -> bool:
    """A rollback: there is time left, and whatever holds it up may heal"""
    return it.is_rollback and not it.is_final


def old_revision_serves(it: Unfinished) -> bool:
    """A rollback: some tasks of the old revision run"""
    return it.is_rollback and it.old_revision_tasks > 0


def rollback_progresses(it: Unfinished) -> bool:
    """A rollback, at `ServiceTimeout`: it made progress in the last 10 minutes, and none failed"""
    now, progress = it.situation.seen.now, it.situation.progress
    moving = now - progress.marks["at"] < _RECENT or progress.draining or progress.past_scale_up
    healthy = isinstance(it.verdict, Waiting) and not progress.in_trouble
    has_moved = progress.marks["at"] > it.situation.goal.applied["since"]
    return it.is_rollback and healthy and has_moved and moving


def only_the_bake_is_left(it: Unfinished) -> bool:
    """At `ServiceTimeout`: all traffic has moved, tasks stay up, and only the bake is left"""
    seen, progress = it.situation.seen, it.situation.progress
    failing = any(seen.now - task.stopped < STAYED_UP for task in progress.failed_starts)
    recovering = progress.lately_up and not (failing or progress.obstacle)
    up = progress.staying_up >= it.situation.wanted or recovering
    waiting = isinstance(it.verdict, Waiting) and not wording.hooks(it.situation.record)
    return seen.out_of_time and waiting and progress.traffic_moved and up


# fmt: off
ROWS: tuple[Row[Unfinished, Answer], ...] = (
    Row("old-revision-alone", old_revision_alone, Answer.SUCCEED,
        "{revision} alone serves, at the wanted count, so the rollback did not wait for ECS to "
        "finish. {said}"),
    Row("breaker-ended-the-rollback", breaker_ended_the_rollback, Answer.REDEPLOY,
        "{said} Deploying {revision} again."),
    Row("rollback-may-heal", rollback_may_heal, Answer.WAIT, ""),
    Row("old-revision-serves", old_revision_serves, Answer.SUCCEED,
        "The rollback has not finished, and succeeds because {revision} has tasks running. "
        "{said} {serving}"),
    Row("rollback-progresses", rollback_progresses, Answer.SUCCEED,
        "ServiceTimeout ran out while ECS was still rolling back. {said} {serving}"),
    Row("only-the-bake-is-left", only_the_bake_is_left, Answer.SUCCEED,
        "{revision} takes all traffic, and ServiceTimeout ran out during its bake. If ECS rolls "
        "it back now, the stack will not know: `cfn-settle status` shows it."),
    Row("unfinished", always, Answer.AS_JUDGED, ""),
)
# fmt: on
