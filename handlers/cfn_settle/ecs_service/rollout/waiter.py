"""Polls a rollout until its verdict is final, and acts on it."""

from dataclasses import replace

from cfn_settle.core import clock
from cfn_settle.core.errors import Failure, NotYet, OutOfTime
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Pace
from cfn_settle.ecs_common.findings import sentences
from cfn_settle.ecs_common.stopped_task import may_quote_logs
from cfn_settle.ecs_service import drift, settings
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.rollout.follower import TASKS_EVERY, Follower
from cfn_settle.ecs_service.rollout.unfinished import SETTLING
from cfn_settle.ecs_service.rollout.verdict import Done, Failed, Verdict, Waiting
from cfn_settle.ecs_service.rules import ROLLOUT
from cfn_settle.ecs_service.service import Service

# For those who ask, with a short FailureGracePeriod, to hear of the first stopped task.
_FAST_ROLLOUT = replace(ROLLOUT, pace=Pace(shortest=2.5, share=1 / 40, longest=5))


def wait(service: Service, applied: Applied, properties: Json) -> None:
    run = service.run
    follower = Follower(service, applied, properties, run.request.issued_at)
    try:
        done = run.until(lambda: _poll(service, follower))
    except OutOfTime as timeout:
        last_polled = follower.seen.service
        last = follower.judge_in_full(out_of_time=True) if timeout.rule == ROLLOUT.name else None
        if not isinstance(last, Done):
            # The cause has the last poll's counts, and "Serving now" must not contradict them.
            follower.seen = follower.seen._replace(service=last_polled)
            raise _explained(follower, timeout.cause, timeout.detail) from None
        done = last
    if done.note:
        run.note(done.note)


def _poll(service: Service, follower: Follower) -> Done:
    verdict = service.run.until(lambda: _once_visible(follower))
    if isinstance(verdict, Waiting) and verdict.redeploy:
        if clock.now() + SETTLING < service.run.timetable.work_until:
            _redeploy(service, follower)
        else:
            verdict = follower.judge_in_full(out_of_time=True)
    if isinstance(verdict, Done):
        return verdict
    if isinstance(verdict, Failed):
        raise _explained(follower, verdict.cause, verdict.detail)
    raise NotYet(
        _FAST_ROLLOUT if follower.seen.failure_grace < TASKS_EVERY else ROLLOUT,
        verdict.state,
        advice=verdict.advice,
        more_time_helps=verdict.more_time_helps,
    )


def _once_visible(follower: Follower) -> Verdict:
    """A wait of its own, so that each spell of stale reads has the whole budget."""
    verdict = follower.poll()
    if isinstance(verdict, Waiting) and verdict.rule is not ROLLOUT:
        raise NotYet(verdict.rule, verdict.state)
    return verdict


def _redeploy(service: Service, follower: Follower) -> None:
    """Sends again any setting that the circuit breaker's own rollback has undone."""
    asked = follower.seen.applied["asked"]
    undone = drift.differing(asked, follower.seen.service)
    params = {key: asked[key] for key in undone if key in settings.DEPLOYING}
    answer = service.update(params | {"forceNewDeployment": True})
    follower.turn_to(settings.primary(answer))


def _explained(follower: Follower, cause: str, detail: str) -> Failure:
    found = follower.findings(cause + detail, quotes_logs=may_quote_logs())
    return Failure(" ".join([cause, *sentences(found)]), detail)
