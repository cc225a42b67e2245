"""Task definitions, and the ways in which their tasks fail."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cfn_settle_tools.local_aws.base import Json, last

Fate = Literal[
    "runs",
    "bad-image",
    "registry-unreachable",
    "missing-secret",
    "denied-secret",
    "bad-entry-point",
    "exits",
    "exits-cleanly",
    "out-of-memory",
    "unhealthy",
    "unplaceable",
    "no-host-provisioned",
    "role-not-assumable",
]


class Stop(NamedTuple):
    """`container` is how the container ended. It is empty for one that never ran."""

    code: str
    reason: str
    container: Json = {}


EXITED = ("EssentialContainerExited", "Essential container in task exited")
_NO_START = "TaskFailedToStart"
_NO_SECRET = (
    "ResourceInitializationError: unable to pull secrets or registry auth: execution resource "
    "retrieval failed: unable to retrieve secret from asm:"
)
STOPS: dict[Fate, Stop] = {
    "bad-image": Stop(
        _NO_START,
        "CannotPullContainerError: pull image manifest has been retried 1 time(s): "
        "failed to resolve ref docker.io/library/app:missing: not found",
    ),
    "missing-secret": Stop(
        _NO_START,
        f"{_NO_SECRET} ResourceNotFoundException: Secrets Manager can't find the specified secret.",
    ),
    "denied-secret": Stop(
        _NO_START,
        f"{_NO_SECRET} AccessDeniedException: User is not authorized to perform: "
        "secretsmanager:GetSecretValue",
    ),
    "registry-unreachable": Stop(
        _NO_START,
        "CannotPullContainerError: pull image manifest has been retried 5 time(s): failed to "
        "resolve ref docker.io/library/app:latest: failed to do request: dial tcp: i/o timeout",
    ),
    "bad-entry-point": Stop(
        _NO_START,
        "CannotStartContainerError: ResourceInitializationError: failed to create new container "
        'runtime task: exec: "serve": executable file not found in $PATH: unknown',
    ),
    "no-host-provisioned": Stop(_NO_START, "TaskFailedToStart: RESOURCE:MEMORY"),
    "exits": Stop(*EXITED, {"exitCode": 1}),
    "exits-cleanly": Stop(*EXITED, {"exitCode": 0}),
    "out-of-memory": Stop(
        *EXITED,
        {"exitCode": 137, "reason": "OutOfMemoryError: Container killed due to memory usage"},
    ),
    "unhealthy": Stop(
        "ServiceSchedulerInitiated", "Task failed ELB health checks", {"exitCode": 0}
    ),
}


@dataclass
class TaskDefinition:
    """Its tasks meet `fate` up to the time `until`.

    `failures` limits that to the first so many tasks of a deployment, or to those with the given
    ordinals. A task that is spared exits with code 0 once it has been healthy for `lifetime`.
    `log` is what a failing task writes. `described` overrides fields of DescribeTaskDefinition.
    """

    fate: Fate = "runs"
    failures: int | Collection[int] | None = None
    active: bool = True
    until: float = math.inf
    log: tuple[str, ...] = ("Starting on port 80", "Error: DATABASE_URL is not set")
    described: Json = field(default_factory=dict)
    lifetime: float = math.inf

    def fate_of(self, ordinal: int, now: float) -> Fate:
        chosen = range(1, self.failures + 1) if isinstance(self.failures, int) else self.failures
        return self.fate if now < self.until and (chosen is None or ordinal in chosen) else "runs"

    def describe(self, arn: str, region: str) -> Json:
        family, revision = last(arn).split(":")
        options = {
            "awslogs-group": f"/ecs/{family}",
            "awslogs-region": region,
            "awslogs-stream-prefix": "ecs",
        }
        container = {
            "name": "app",
            "image": "docker.io/library/app:latest",
            "essential": True,
            "logConfiguration": {"logDriver": "awslogs", "options": options},
        }
        return {
            "taskDefinitionArn": arn,
            "family": family,
            "revision": int(revision),
            "status": "ACTIVE" if self.active else "INACTIVE",
            "containerDefinitions": [container],
        } | self.described


def family_of(arn: str) -> str:
    return last(arn).split(":")[0]
