"""Judges a service's latest deployment as the handler would, had it started that deployment."""

from contextlib import suppress
from typing import Any

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.ecs_common.findings import sentences
from cfn_settle.ecs_service import feasibility, log_options, settings, state
from cfn_settle.ecs_service.rollout import applied, reads, verdict
from cfn_settle.ecs_service.rollout.diagnosis import Diagnosis
from cfn_settle.ecs_service.rollout.facts import Done, Evidence, Failed, Goal, Verdict, Waiting
from cfn_settle_tools.account.reader import Reader

# How far back to look, at least, when a finished deployment is short of tasks.
_RECENT = clock.minutes(15)


class Rollout:
    def __init__(self, reader: Reader, service: Json, properties: Json) -> None:
        self._reader = reader
        self._hidden = log_options.values_in(service)
        self._service = log_options.concealed_in(service, self._hidden)
        self._properties = properties
        self._deployment = state.current(service)
        self._finished = state.is_finished(service)
        began = state.created(self._deployment or service)
        if state.is_going_back(service):
            began = max(map(state.created, service["deployments"]))
        self._since = max(began, _short_since(service)) if self._finished else began

    def judge(self) -> Verdict:
        """A service that is at rest costs no call."""
        service = self._service
        at_rest = self._finished and service["runningCount"] >= service["desiredCount"]
        if at_rest or not self._deployment:
            return Done()
        asked = {"desiredCount": service["desiredCount"]}
        sent = applied.of(service, asked, {}, self._since, follow=True)
        goal = Goal(sent, self._properties | {"WaitFor": "Stable"}, self._since)
        judged = verdict.of(
            goal, Evidence(clock.now(), service, self._records(), self._tasks(), clock.now())
        )
        age = clock.now() - self._since
        usual = MAX_SERVICE_TIMEOUT + clock.minutes(feasibility.minutes_until("Stable", service))
        if isinstance(judged, Waiting) and age > usual:
            return Failed(f"Stuck for {clock.spell(age)}. {judged.state}", judged.advice or "")
        return judged

    def diagnosis(self, said: str) -> list[str]:
        errors: list[Exception] = []
        deployment_id = self._deployment.get("id", "")
        diagnosis = Diagnosis(
            self._read, self._service, deployment_id, self._since, True, errors.append
        )
        found = sentences(diagnosis.findings(said))
        causes = (error.cause for error in errors if isinstance(error, AwsError))
        return [*found, *(f"Not checked: {cause}" for cause in dict.fromkeys(causes))]

    def _read(self, service: str, operation: str, /, **params: Any) -> Json:
        answer = self._reader.read(service, operation, **params)
        return dict(log_options.concealed_in(answer, self._hidden))

    def _records(self) -> list[Json]:
        records: list[Json] = []
        with suppress(AwsError):
            if settings.controller(self._service) == "ECS":
                records = reads.records(self._read, self._service)
            if records and records[0]["status"] == "IN_PROGRESS":
                records[0] = reads.in_full(self._read, records[0])
        return records

    def _tasks(self) -> list[Json] | None:
        read, service = self._read, self._service
        with suppress(AwsError):
            ids = [
                *reads.task_ids(read, service, "RUNNING"),
                *reads.task_ids(read, service, "STOPPED"),
            ]
            return reads.tasks(read, service, ids)
        return None


def _short_since(service: Json) -> float:
    """The first thing that ECS has said since the service was last steady."""
    steady = state.last_said(service, state.STEADY)
    later = (at for event in state.events(service, steady) if (at := state.created(event)) > steady)
    return min([clock.now() - _RECENT, *later])
