"""The last word on a rollout that ECS has not completed. It may yet succeed, with a note."""

import math
from typing import NamedTuple

from cfn_settle.core.arn import name_in
from cfn_settle.core.clock import minutes
from cfn_settle.core.decision import Row, always, first
from cfn_settle.ecs_common.stops import Kind
from cfn_settle.ecs_service import state
from cfn_settle.ecs_service.rollout import wording
from cfn_settle.ecs_service.rollout.progress import STAYED_UP, Progress
from cfn_settle.ecs_service.rollout.snapshot import Snapshot
from cfn_settle.ecs_service.rollout.verdict import Done, Failed, Outcome, Verdict, Waiting
from cfn_settle.ecs_service.rules import ROLLOUT

# Most rollbacks complete within this, which leaves the next update a steady service.
SETTLING = minutes(2)
_RECENT = minutes(10)


class Unfinished(NamedTuple):
    """`failed` is the verdict so far, ECS's or `early_failure`'s. None stands for waiting."""

    seen: Snapshot
    progress: Progress
    failed: Failed | None

    @property
    def is_final(self) -> bool:
        """Whether time has run out, or waiting cannot help."""
        return self.seen.out_of_time or bool(self.failed and not self.failed.may_heal)

    @property
    def is_rolling_back(self) -> bool:
        """Not once someone else, or ECS, has put another task definition on the service."""
        live = name_in(self.seen.service.get("taskDefinition", ""))
        return self.seen.is_rollback and live == self.seen.revision


def judge(progress: Progress, failed: Failed | None) -> Verdict:
    seen = progress.seen
    row = first(ROWS, Unfinished(seen, progress, failed))
    summary = wording.summary(progress)
    with_obstacle = f"{summary} {wording.obstacle(progress)}".strip()
    said = failed.cause if failed else with_obstacle
    if row.verdict is Outcome.SUCCEED:
        serving = wording.serving(seen)
        return Done(row.sentence.format(revision=seen.revision, said=said, serving=serving))
    if row.verdict is Outcome.REDEPLOY:
        sentence = row.sentence.format(revision=seen.revision, said=said)
        return Waiting(ROLLOUT, sentence, advice="", redeploy=True)
    if row.verdict is Outcome.UNCHANGED and failed:
        return failed
    # None leaves the rule's advice, to stop waiting. That is no fix for a rollout in trouble.
    usual_advice = "" if progress.in_trouble else None
    return Waiting(
        ROLLOUT,
        with_obstacle if failed else summary,
        advice=wording.hook_advice(seen.record) or usual_advice,
        more_time_helps=not (progress.in_trouble or wording.hooks(seen.record)),
        progress=progress,
    )


def _original_tasks(seen: Snapshot) -> int:
    """The tasks of the old revision that ran before the stack operation, and still do."""
    began = seen.applied.get("undoes_since", math.inf)
    same = (each for each in seen.others if name_in(each["taskDefinition"]) == seen.revision)
    return sum(each["runningCount"] for each in same if state.created(each) < began)


def _old_revision_tasks(rollout: Unfinished) -> int:
    """While there is time, a fresh copy has to outlast its health checks to count."""
    seen, progress, _ = rollout
    proven = sum(task.proven and not task.stop for task in progress.stayed_up)
    return _original_tasks(seen) + (progress.staying_up if rollout.is_final else proven)


def _old_revision_runs_alone(rollout: Unfinished) -> bool:
    seen, progress, _ = rollout
    if not rollout.is_rolling_back:
        return False
    if progress.draining or progress.old_tasks > _original_tasks(seen):
        return False
    waited = rollout.is_final or seen.age >= SETTLING
    return waited and _old_revision_tasks(rollout) >= seen.wanted


def _breaker_ended_the_rollback(rollout: Unfinished) -> bool:
    seen, progress, failed = rollout
    tripped = failed and "circuit breaker" in failed.detail
    if not (seen.is_rollback and tripped) or seen.out_of_time:
        return False
    ours = (task for task in progress.all_tasks if task.started_by == seen.applied["deployment"])
    return seen.age < SETTLING or all(task.kind is not Kind.PERMANENT for task in ours)


def _rollback_is_progressing(rollout: Unfinished) -> bool:
    seen, progress, failed = rollout
    if not rollout.is_rolling_back or failed or progress.in_trouble:
        return False
    last_progress = progress.marks["at"]
    has_moved = last_progress > seen.applied["since"]
    ecs_is_waiting = progress.draining or progress.past_scale_up
    return has_moved and (ecs_is_waiting or seen.now - last_progress < _RECENT)


def _only_the_bake_is_left(rollout: Unfinished) -> bool:
    seen, progress, failed = rollout
    if not seen.out_of_time or failed or wording.hooks(seen.record):
        return False
    tasks_are_up = progress.staying_up >= seen.wanted or _is_replacing_a_good_task(progress)
    return progress.stage in state.TRAFFIC_MOVED and tasks_are_up


def _is_replacing_a_good_task(progress: Progress) -> bool:
    """A task stays up, or did so lately that its replacement may still be starting."""
    seen = progress.seen
    if progress.obstacle:
        return False
    if any(seen.now - task.stopping_at < STAYED_UP for task in progress.failed_starts):
        return False
    time_to_start = seen.health_grace + STAYED_UP
    return any(seen.now - task.stopping_at < time_to_start for task in progress.stayed_up)


# fmt: off
ROWS: tuple[Row[Unfinished, Outcome], ...] = (
    Row("A rollback: only the old revision runs, at the wanted count, and ECS has had 2 minutes",
        _old_revision_runs_alone, Outcome.SUCCEED,
        "{revision} alone serves, at the wanted count, so the rollback did not wait for ECS to "
        "finish. {said}"),
    Row("A rollback: the circuit breaker failed it, in its first 2 minutes or for what may heal",
        _breaker_ended_the_rollback, Outcome.REDEPLOY, "{said} Deploying {revision} again."),
    Row("A rollback: there is time left, and whatever holds it up may heal",
        lambda rollout: rollout.is_rolling_back and not rollout.is_final, Outcome.WAIT, ""),
    Row("A rollback: some tasks of the old revision run",
        lambda rollout: rollout.is_rolling_back and _old_revision_tasks(rollout), Outcome.SUCCEED,
        "The rollback has not finished, and succeeds because {revision} has tasks running. "
        "{said} {serving}"),
    Row("A rollback, at `ServiceTimeout`: it made progress in the last 10 minutes, and none failed",
        _rollback_is_progressing, Outcome.SUCCEED,
        "ServiceTimeout ran out while ECS was still rolling back. {said} {serving}"),
    Row("At `ServiceTimeout`: all traffic has moved, tasks stay up, and only the bake is left",
        _only_the_bake_is_left, Outcome.SUCCEED,
        "{revision} takes all traffic, and ServiceTimeout ran out during its bake. If ECS rolls "
        "it back now, the stack will not know: `cfn-settle status` shows it."),
    Row("Otherwise", always, Outcome.UNCHANGED, ""),
)
# fmt: on
