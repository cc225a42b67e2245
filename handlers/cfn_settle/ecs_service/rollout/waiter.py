"""Polls a rollout until its verdict is final, and explains a failure."""

import os
from dataclasses import replace
from typing import NoReturn

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import Failure, NotYet, OutOfTime
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Pace
from cfn_settle.ecs_service import settings, state
from cfn_settle.ecs_service.rollout import doom
from cfn_settle.ecs_service.rollout.applied import Applied
from cfn_settle.ecs_service.rollout.diagnosis import Diagnosis
from cfn_settle.ecs_service.rollout.evidence import TASKS_EVERY, Gatherer
from cfn_settle.ecs_service.rollout.facts import Done, Failed, Goal, Waiting
from cfn_settle.ecs_service.rollout.verdict import judge
from cfn_settle.ecs_service.rules import ROLLOUT
from cfn_settle.ecs_service.service import Service

# For those who ask, with a short FailureGracePeriod, to hear of the first stopped task.
_WATCHFUL = replace(ROLLOUT, pace=Pace(shortest=2.5, share=1 / 40, longest=5))


class Waiter:
    """Keeps its progress in the applied, which a hand-off carries."""

    def __init__(self, service: Service, applied: Applied, properties: Json) -> None:
        self._service = service
        self._applied = applied
        self._goal = Goal(applied, properties, service.run.request.issued_at)
        self._gatherer = Gatherer(service, self._goal)
        self._live: Json = {}

    def wait(self) -> None:
        try:
            self._service.run.until(self._poll)
        except OutOfTime as timeout:
            self._fail(timeout.cause, timeout.detail)

    def _poll(self) -> None:
        verdict = judge(self._goal, seen := self._gatherer.poll())
        if not isinstance(verdict, Waiting):
            verdict = judge(self._goal, seen := self._gatherer.confirm())
        self._live = seen.service
        self._applied["failures"] = doom.failures(self._goal, seen)
        match verdict:
            case Done(note) if note:
                self._service.run.note(note)
            case Failed(cause, detail):
                self._fail(cause, detail)
            case Waiting(rule, doing, advice, more_time_helps, successor):
                if successor:
                    self._follow(successor)
                if rule is ROLLOUT and doom.grace(self._goal, self._live) < TASKS_EVERY:
                    rule = _WATCHFUL
                raise NotYet(rule, doing, advice=advice, more_time_helps=more_time_helps or None)

    def _follow(self, successor: Json) -> None:
        self._applied["deployment"] = successor["id"]
        self._applied["deployed_at"] = state.created(successor)
        self._applied["task_definition"] = name_in(successor["taskDefinition"])
        self._applied["failures"] = {}

    def _fail(self, cause: str, detail: str) -> NoReturn:
        service, live = self._service, self._live
        if self._goal.wait_for == "Active" or live.get("status") != "ACTIVE":
            raise Failure(cause, detail) from None
        under_ecs = settings.controller(live) == "ECS"
        diagnosis = Diagnosis(
            service.read_once,
            live,
            self._applied["deployment"] if under_ecs else state.current(live).get("id", ""),
            since=self._goal.issued_at,
            quotes_logs=os.environ.get("CFN_SETTLE_QUOTE_LOGS") == "true",
            on_error=service.log_failed_read,
            known_tasks=tuple(self._applied.get("failures", ())),
        )
        raise Failure(" ".join([cause, *diagnosis.findings(said=cause + detail)]), detail) from None
