"""The last word on a rollout that ECS has not completed. It may yet succeed, with a note."""

import math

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


class Unfinished:
    """`failed` is the verdict so far, ECS's or `early_failure`'s. None stands for waiting."""

    def __init__(self, progress: Progress, failed: Failed | None) -> None:
        self.seen, self.progress, self.failed = progress.seen, progress, failed
        self.is_final = self.seen.out_of_time or bool(failed and not failed.may_heal)
        # Not once someone else, or ECS, has put another task definition on the service.
        live = name_in(self.seen.service.get("taskDefinition", ""))
        self.is_rollback = self.seen.is_rollback and live == self.seen.revision


def judge(progress: Progress, failed: Failed | None) -> Verdict:
    seen = progress.seen
    row = first(ROWS, Unfinished(progress, failed))
    summary = wording.summary(progress)
    with_obstacle = f"{summary} {wording.obstacle(progress)}".strip()
    if row.verdict in (Outcome.SUCCEED, Outcome.REDEPLOY):
        said, serving = failed.cause if failed else with_obstacle, wording.serving(seen)
        sentence = row.sentence.format(revision=seen.revision, said=said, serving=serving)
        if row.verdict is Outcome.SUCCEED:
            return Done(sentence)
        return Waiting(ROLLOUT, sentence, advice="", redeploy=True)
    if failed and row.verdict is Outcome.UNCHANGED:
        return failed
    return Waiting(
        ROLLOUT,
        with_obstacle if failed else summary,
        advice=wording.hook_advice(seen.record) or ("" if progress.in_trouble else None),
        more_time_helps=not (progress.in_trouble or wording.hooks(seen.record)),
        progress=progress,
    )


def _survivors(seen: Snapshot) -> int:
    """The tasks of the old revision that ran before the stack operation, and still do."""
    began = seen.applied.get("undoes_since", math.inf)
    same = (each for each in seen.others if name_in(each["taskDefinition"]) == seen.revision)
    return sum(each["runningCount"] for each in same if state.created(each) < began)


def _old_revision_tasks(it: Unfinished) -> int:
    """While there is time, a fresh copy has to outlast its health checks to count."""
    proven = sum(task.proven and not task.stop for task in it.progress.up)
    return _survivors(it.seen) + (it.progress.staying_up if it.is_final else proven)


def _old_revision_alone(it: Unfinished) -> bool:
    if not it.is_rollback or it.progress.draining or it.progress.old_tasks > _survivors(it.seen):
        return False
    return _old_revision_tasks(it) >= it.seen.wanted and (it.is_final or it.seen.age >= SETTLING)


def _breaker_ended_the_rollback(it: Unfinished) -> bool:
    seen = it.seen
    if not (seen.is_rollback and it.failed and "circuit breaker" in it.failed.detail):
        return False
    kinds = {t.kind for t in it.progress.tasks if t.deployment == seen.applied["deployment"]}
    return not seen.out_of_time and (Kind.PERMANENT not in kinds or seen.age < SETTLING)


def _is_progressing(it: Unfinished) -> bool:
    progress, last = it.progress, it.progress.marks["at"]
    lately = it.seen.now - last < _RECENT or progress.draining or progress.past_scale_up
    return lately and last > it.seen.applied["since"] and not it.failed


def _only_the_bake_is_left(it: Unfinished) -> bool:
    seen, progress = it.seen, it.progress
    baking = progress.stage in state.TRAFFIC_MOVED and not wording.hooks(seen.record)
    return baking and not it.failed and _stays_up(progress)


def _stays_up(progress: Progress) -> bool:
    """All tasks do, or one did so lately that its replacement may still be starting."""
    seen = progress.seen
    lately_up = any(seen.now - t.stopped < seen.health_grace + STAYED_UP for t in progress.up)
    failing = any(seen.now - task.stopped < STAYED_UP for task in progress.failed_since_progress)
    recovering = lately_up and not (failing or progress.obstacle)
    return progress.staying_up >= seen.wanted or recovering


# fmt: off
ROWS: tuple[Row[Unfinished, Outcome], ...] = (
    Row("A rollback: only the old revision runs, at the wanted count, and ECS has had 2 minutes",
        _old_revision_alone, Outcome.SUCCEED,
        "{revision} alone serves, at the wanted count, so the rollback did not wait for ECS to "
        "finish. {said}"),
    Row("A rollback: the circuit breaker failed it, in its first 2 minutes or for what may heal",
        _breaker_ended_the_rollback, Outcome.REDEPLOY, "{said} Deploying {revision} again."),
    Row("A rollback: there is time left, and whatever holds it up may heal",
        lambda it: it.is_rollback and not it.is_final, Outcome.WAIT, ""),
    Row("A rollback: some tasks of the old revision run",
        lambda it: it.is_rollback and _old_revision_tasks(it), Outcome.SUCCEED,
        "The rollback has not finished, and succeeds because {revision} has tasks running. "
        "{said} {serving}"),
    Row("A rollback, at `ServiceTimeout`: it made progress in the last 10 minutes, and none failed",
        lambda it: it.is_rollback and _is_progressing(it) and not it.progress.in_trouble,
        Outcome.SUCCEED,
        "ServiceTimeout ran out while ECS was still rolling back. {said} {serving}"),
    Row("At `ServiceTimeout`: all traffic has moved, tasks stay up, and only the bake is left",
        lambda it: it.seen.out_of_time and _only_the_bake_is_left(it), Outcome.SUCCEED,
        "{revision} takes all traffic, and ServiceTimeout ran out during its bake. If ECS rolls "
        "it back now, the stack will not know: `cfn-settle status` shows it."),
    Row("Otherwise", always, Outcome.UNCHANGED, ""),
)
# fmt: on
