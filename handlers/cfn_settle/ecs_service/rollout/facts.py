"""What the verdict on a rollout is drawn from, and what it can be."""

from dataclasses import dataclass, field

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Wait
from cfn_settle.ecs_common.findings import Finding
from cfn_settle.ecs_service import settings
from cfn_settle.ecs_service.rollout.applied import Applied, Marks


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
    def is_rollback(self) -> bool:
        return self.applied.get("rollback", False)

    @property
    def label(self) -> str:
        return f"The deployment of {self.applied['task_definition']}"


@dataclass(frozen=True)
class Evidence:
    """`records` are the service deployments, newest first. `tasks` are those of every listed
    deployment as of `tasks_read_at`, and None where they have not been read."""

    now: float
    service: Json
    records: list[Json] = field(default_factory=list)
    tasks: list[Json] | None = None
    tasks_read_at: float = 0
    out_of_time: bool = False

    def record_of(self, deployment_id: str) -> Json:
        return record_of(self.records, deployment_id)


@dataclass(frozen=True)
class Done:
    note: str = ""


@dataclass(frozen=True)
class Waiting:
    """`successor` is a later deployment that runs what we asked for, to be followed instead.
    `redeploy` asks for such a deployment. `marks` and `failures` are for the next poll."""

    rule: Wait
    state: str
    advice: str | None = None
    more_time_helps: bool = False
    successor: Json | None = None
    redeploy: bool = False
    marks: Marks | None = None
    failures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Failed:
    """`detail` is what ECS said. `headline` and `findings`, if any, are `cause` in its parts."""

    cause: str
    detail: str = ""
    may_heal: bool = False
    headline: str = ""
    findings: tuple[Finding, ...] = ()


Verdict = Done | Waiting | Failed


def record_of(records: list[Json], deployment_id: str) -> Json:
    """The number in `ecs-svc/<number>` ends the ARN of the revision that a record deploys."""
    number = name_in(deployment_id)
    return next(
        (r for r in records if name_in(r.get("targetServiceRevisionArn", "")) == number), {}
    )
