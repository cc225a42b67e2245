"""Polls a rollout until its verdict is final, and explains a failure."""

from dataclasses import replace
from typing import NoReturn

from cfn_settle.core import clock
from cfn_settle.core.errors import Failure, NotYet, OutOfTime
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Pace
from cfn_settle.ecs_common.findings import sentences
from cfn_settle.ecs_common.stopped_task import may_quote_logs
from cfn_settle.ecs_service import drift, settings
from cfn_settle.ecs_service.rollout import limits
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.rollout.evidence import TASKS_EVERY
from cfn_settle.ecs_service.rollout.facts import Done, Failed, Goal, Verdict, Waiting
from cfn_settle.ecs_service.rollout.follower import Follower
from cfn_settle.ecs_service.rollout.good_enough import SETTLING
from cfn_settle.ecs_service.rules import ROLLOUT
from cfn_settle.ecs_service.service import Service

# For those who ask, with a short FailureGracePeriod, to hear of the first stopped task.
_WATCHFUL = replace(ROLLOUT, pace=Pace(shortest=2.5, share=1 / 40, longest=5))


class Waiter:
    def __init__(self, service: Service, applied: Applied, properties: Json) -> None:
        self._service = service
        self._run = service.run
        self._follower = Follower(service, Goal(applied, properties, self._run.request.issued_at))

    def wait(self) -> None:
        try:
            done = self._run.until(self._poll)
        except OutOfTime as timeout:
            last = self._follower.at_timeout() if timeout.rule == ROLLOUT.name else None
            if not isinstance(last, Done):
                self._fail(timeout.cause, timeout.detail)
            done = last
        if done.note:
            self._run.note(done.note)

    def _poll(self) -> Done:
        follower, judged = self._follower, self._run.until(self._once_visible)
        if isinstance(judged, Waiting) and judged.redeploy and not self._has_time_to_redeploy():
            judged = follower.at_timeout()
        if isinstance(judged, Done):
            return judged
        if isinstance(judged, Failed):
            self._fail(judged.cause, judged.detail)
        if judged.redeploy:
            self._redeploy()
        hasty = limits.of(follower.goal, follower.live).grace < TASKS_EVERY
        raise NotYet(
            _WATCHFUL if hasty else ROLLOUT,
            judged.state,
            advice=judged.advice,
            more_time_helps=judged.more_time_helps or None,
        )

    def _once_visible(self) -> Verdict:
        """A wait of its own, so that each spell of stale reads has the whole budget."""
        judged = self._follower.poll()
        if isinstance(judged, Waiting) and judged.rule is not ROLLOUT:
            raise NotYet(judged.rule, judged.state)
        return judged

    def _has_time_to_redeploy(self) -> bool:
        return clock.now() + SETTLING < self._run.timetable.work_until

    def _redeploy(self) -> None:
        asked, live = self._follower.goal.applied["asked"], self._follower.live
        params = {
            key: asked[key] for key in drift.differing(asked, live) if key in settings.DEPLOYING
        }
        answer = self._service.update(params | {"forceNewDeployment": True})
        self._follower.turn_to(settings.primary(answer))

    def _fail(self, cause: str, detail: str) -> NoReturn:
        found = self._follower.findings(cause + detail, quotes_logs=may_quote_logs())
        raise Failure(" ".join([cause, *sentences(found)]), detail) from None
