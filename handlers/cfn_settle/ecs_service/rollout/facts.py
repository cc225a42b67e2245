"""What the verdict on a rollout is drawn from, and what it can be."""

from dataclasses import dataclass, field

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Wait
from cfn_settle.ecs_service import settings
from cfn_settle.ecs_service.rollout.applied import Applied


@dataclass(frozen=True)
class Goal:
    """What we sent, and what the template says of the wait."""

    applied: Applied
    properties: Json
    issued_at: float

    @property
    def wait_for(self) -> str:
        chosen = self.applied.get("wait_for", self.properties["WaitFor"])
        return str(chosen) if self.applied["follow"] else "Active"

    @property
    def ignored(self) -> set[str]:
        return settings.named(self.properties, "IgnoreDrift")

    @property
    def is_new(self) -> bool:
        """Whether this request started the deployment."""
        return self.applied["deployed_at"] >= self.issued_at

    @property
    def label(self) -> str:
        return f"The deployment of {self.applied['task_definition']}"


@dataclass(frozen=True)
class Evidence:
    """`records` are the service deployments, newest first. `stopped` holds the stopped tasks of
    the deployment that is followed, and is None where they have not been read."""

    now: float
    service: Json
    records: list[Json] = field(default_factory=list)
    stopped: list[Json] | None = None

    def record_of(self, deployment_id: str) -> Json:
        return record_of(self.records, deployment_id)


@dataclass(frozen=True)
class Done:
    note: str = ""


@dataclass(frozen=True)
class Waiting:
    """`successor` is a later deployment that runs what we asked for, to be followed instead."""

    rule: Wait
    state: str
    advice: str | None = None
    more_time_helps: bool = False
    successor: Json | None = None


@dataclass(frozen=True)
class Failed:
    """`detail` is what ECS said."""

    cause: str
    detail: str = ""


Verdict = Done | Waiting | Failed


def record_of(records: list[Json], deployment_id: str) -> Json:
    """The number in `ecs-svc/<number>` ends the ARN of the revision that a record deploys."""
    number = name_in(deployment_id)
    return next(
        (r for r in records if name_in(r.get("targetServiceRevisionArn", "")) == number), {}
    )
