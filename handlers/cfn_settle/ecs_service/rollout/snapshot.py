"""All that a verdict is drawn from: what we sent, and what ECS showed at one poll."""

from collections.abc import Sequence
from typing import NamedTuple

from cfn_settle.core.clock import minutes
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import settings, state
from cfn_settle.ecs_service.rollout import reads
from cfn_settle.ecs_service.rollout.applied import Applied

USUAL_FAILURE_GRACE = minutes(2)
# A circuit breaker gets this long to fail the deployment before we do.
_BREAKER_FIRST = minutes(5)


class Snapshot(NamedTuple):
    """`records` are what ListServiceDeployments lists, newest first. `tasks` are those of every
    deployment as of `tasks_read_at`, and None where they have not been read."""

    applied: Applied
    properties: Json
    issued_at: float
    now: float = 0
    service: Json = {}
    records: Sequence[Json] = ()
    tasks: list[Json] | None = None
    tasks_read_at: float = 0
    out_of_time: bool = False

    # What we sent.

    @property
    def wait_for(self) -> str:
        chosen = self.applied.get("wait_for", self.properties["WaitFor"])
        return str(chosen) if self.applied["follow"] else "Active"

    @property
    def is_new(self) -> bool:
        """Whether this request started the deployment."""
        return self.applied["deployed_at"] >= self.issued_at

    @property
    def is_rollback(self) -> bool:
        return self.applied.get("rollback", False)

    @property
    def revision(self) -> str:
        return self.applied["task_definition"]

    @property
    def label(self) -> str:
        return f"The deployment of {self.revision}"

    @property
    def age(self) -> float:
        """Seconds since ECS answered our call."""
        return self.now - self.applied["since"]

    @property
    def never_fails_early(self) -> bool:
        return self.properties.get("MaxFailedTasks") == 0

    @property
    def failure_grace(self) -> float:
        """FailureGracePeriod or its default, lengthened for a circuit breaker."""
        grace: float = self.properties.get("FailureGracePeriod", USUAL_FAILURE_GRACE)
        guarded = self.configuration["deploymentCircuitBreaker"]["enable"]
        if guarded and "MaxFailedTasks" not in self.properties:
            return max(grace, _BREAKER_FIRST)
        return grace

    # What ECS shows.

    @property
    def wanted(self) -> int:
        return int(self.service["desiredCount"])

    @property
    def health_grace(self) -> int:
        return int(self.service.get("healthCheckGracePeriodSeconds", 0))

    @property
    def configuration(self) -> Json:
        return settings.deployment_configuration(self.service)

    @property
    def current(self) -> Json:
        return state.current(self.service)

    @property
    def others(self) -> list[Json]:
        return state.others(self.service, self.current)

    @property
    def ours(self) -> Json:
        """Our deployment, if it is listed. Under another controller, the PRIMARY task set."""
        if settings.controller(self.service) != "ECS":
            return self.current
        listed = state.listed(self.service)
        return next((each for each in listed if each["id"] == self.applied["deployment"]), {})

    @property
    def is_primary(self) -> bool:
        return self.ours.get("status") == "PRIMARY"

    @property
    def record(self) -> Json:
        """Our deployment's record. If ECS has returned to ours, its old record no longer holds."""
        records = self.records[:1] if self.is_primary else self.records
        return reads.record_of(records, self.applied["deployment"])

    @property
    def status(self) -> str:
        return str(self.record.get("status", ""))

    @property
    def stage(self) -> str:
        """Only a full record has the stage, and keeps it after the deployment has ended."""
        return str(self.record.get("lifecycleStage", "")) if self.status == "IN_PROGRESS" else ""

    @property
    def started_tasks(self) -> list[str]:
        """The ids of the tasks that ECS has announced since the request, newest first."""
        return reads.task_ids_in_events(self.service, self.issued_at, state.STARTED)
