"""What the model of ECS keeps: services, task definitions, and how long things take.

"Call N" in the comments of the ECS model is the entry with that sequence number in
testdata/aws/ecs/services.json of radkawar/stackd (9dc356f), a recording of real ECS.
"Roadmap N" is an issue of aws/containers-roadmap.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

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

ON_THE_DEPLOYMENT = (
    "serviceConnectConfiguration",
    "volumeConfigurations",
    "vpcLatticeConfigurations",
)
REVISION = (
    "taskDefinition",
    "networkConfiguration",
    "platformVersion",
    "loadBalancers",
    "serviceRegistries",
    "launchType",
    "capacityProviderStrategy",
    "gatewayConnectors",
    "monitoring",
    *ON_THE_DEPLOYMENT,
)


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


@dataclass
class Timing:
    """`rollout` is the whole of a healthy deployment that needs one batch of tasks.

    To that come the bake, and for each batch `pull` (PENDING), `warm_up` (RUNNING, and not yet
    healthy) and `deregistration` (an old task draining).
    """

    rollout: float = 30
    task_failure: float = 20
    rollback: float = 30
    pull: float = 0
    warm_up: float = 0
    deregistration: float = 0
    drain: float = 20
    purge: float = 3600
    # The length of a minute of bake time.
    minute: float = 60
    # The old deployment is seen promoted again on AWS; emulators give it a new id.
    rollback_mints_id: bool = False


@dataclass
class Service:
    """`state` is in the shape of DescribeServices, with the write-only settings as well.
    `records` are its service deployments, newest first."""

    state: Json
    request: Json = field(default_factory=dict)
    launch_type: str | None = None
    records: list[Json] = field(default_factory=list)
    revisions: dict[str, Json] = field(default_factory=dict)
    tasks: dict[str, Json] = field(default_factory=dict)
    # The tasks that have not finished stopping.
    placed: list[Json] = field(default_factory=list)
    complaints: set[str] = field(default_factory=set)
    # The deployment that ECS rolls back to. It may no longer be listed.
    last_completed: Json | None = None

    @property
    def cluster(self) -> str:
        return last(self.state["clusterArn"])

    @property
    def key(self) -> str:
        return f"{self.cluster}/{self.state['serviceName']}"

    @property
    def controller(self) -> str:
        return str(self.state.get("deploymentController", {}).get("type", "ECS"))

    @property
    def deployments(self) -> list[Json]:
        """Or task sets, under CodeDeploy."""
        return [*self.state.get("deployments", []), *self.state.get("taskSets", [])]

    @property
    def primary(self) -> Json | None:
        return next(iter(self.deployments), None)

    @property
    def tags(self) -> dict[str, str]:
        return {tag["key"]: tag.get("value", "") for tag in self.state["tags"]}

    @property
    def classic(self) -> bool:
        return any("loadBalancerName" in b for b in self.state["loadBalancers"])

    @property
    def configuration(self) -> Json:
        return dict(self.state["deploymentConfiguration"])

    @property
    def stopped(self) -> list[Json]:
        return [task for task in self.tasks.values() if task["desiredStatus"] == "STOPPED"]

    def placed_by(self, deployment: Json) -> list[Json]:
        return [task for task in self.placed if task["startedBy"] == deployment["id"]]

    def record_of(self, deployment: Json) -> Json:
        number = last(deployment["id"])
        return next((r for r in self.records if last(r["targetServiceRevisionArn"]) == number), {})
