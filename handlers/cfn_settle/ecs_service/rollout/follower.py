"""Follows one change from poll to poll. The handlers and `supervise` both use it."""

from dataclasses import replace

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.findings import Finding
from cfn_settle.ecs_service import settings, state
from cfn_settle.ecs_service.rollout import verdict
from cfn_settle.ecs_service.rollout.diagnosis import Diagnosis
from cfn_settle.ecs_service.rollout.evidence import Gatherer, Source
from cfn_settle.ecs_service.rollout.facts import Done, Goal, Verdict, Waiting


class Follower:
    """Keeps what it has seen in `goal.applied`, which a hand-off carries."""

    def __init__(self, source: Source, goal: Goal) -> None:
        self.goal = goal
        self.live: Json = {}
        self._source = source
        self._gatherer = Gatherer(source, goal)

    def poll(self) -> Verdict:
        judged = verdict.of(self.goal, seen := self._gatherer.poll())
        if not isinstance(judged, Waiting) or judged.redeploy:
            judged = verdict.of(self.goal, seen := self._gatherer.confirm(in_full=judged != Done()))
        self.live = seen.service
        if isinstance(judged, Waiting):
            self._remember(judged)
        return judged

    def at_timeout(self) -> Verdict:
        return verdict.of(
            self.goal, replace(self._gatherer.confirm(in_full=True), out_of_time=True)
        )

    def findings(self, said: str, *, quotes_logs: bool) -> list[Finding]:
        goal, live = self.goal, self.live
        if goal.wait_for == "Active" or live.get("status") != "ACTIVE":
            return []
        under_ecs = settings.controller(live) == "ECS"
        return Diagnosis(
            self._source.read_once,
            live,
            goal.applied["deployment"] if under_ecs else state.current(live).get("id", ""),
            since=goal.issued_at,
            quotes_logs=quotes_logs,
            on_error=self._source.log_failed_read,
            known_tasks=tuple(goal.applied.get("failures", ())),
        ).findings(said)

    def turn_to(self, deployment: Json) -> None:
        """Follow a later deployment of the same change."""
        applied = self.goal.applied
        applied["deployment"] = deployment["id"]
        applied["deployed_at"] = state.created(deployment)
        applied["task_definition"] = name_in(deployment["taskDefinition"])
        applied["failures"] = {}
        applied.pop("progress", None)

    def _remember(self, waiting: Waiting) -> None:
        if waiting.marks:
            self.goal.applied["progress"] = waiting.marks
            self.goal.applied["failures"] = waiting.failures
        if waiting.successor:
            self.turn_to(waiting.successor)
