"""A release from web:1 to web:9, as data: its service, its cluster, and what goes wrong."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.ecs import Fate, Service, TaskDefinition
from tests.simulation.protocol import Answer
from tests.simulation.stack import Declared, Stack


@dataclass(frozen=True)
class Release:
    """Times are in seconds, but for `bake`.

    `spare` is how many more tasks fit, on the hosts or with `at_quota` under the quota. The new
    tasks meet `fate` for `lasts`, and in an `outage` fresh copies of the old ones do too.
    `breaker` is whether the circuit breaker rolls back, and None for no breaker.
    """

    count: int = 2
    least: int = 100
    most: int = 200
    strategy: str = "ROLLING"
    bake: int = 0
    grace: int = 0
    breaker: bool | None = None
    pull: float = 0
    warm_up: float = 0
    drain: float = 0
    spare: float = math.inf
    at_quota: bool = False
    fate: Fate = "runs"
    lasts: float = math.inf
    failures: int | Collection[int] | None = None
    outage: bool = False
    lifetime: float = math.inf

    @property
    def before(self) -> dict[str, object]:
        """With no bake, so that the first deployment is quick."""
        return replace(self, bake=0).after | {"TaskDefinition": "web:1"}

    @property
    def after(self) -> dict[str, object]:
        return {
            "Cluster": "main",
            "TaskDefinition": "web:9",
            "DesiredCount": self.count,
            "HealthCheckGracePeriodSeconds": self.grace,
            "DeploymentConfiguration": self.configuration,
        }

    def begin(self, aws: LocalAws) -> None:
        """Once web:1 runs, and just before web:9 is deployed."""
        ecs, until = aws.ecs, aws.account.now + self.lasts
        vars(ecs.timing).update(pull=self.pull, warm_up=self.warm_up, deregistration=self.drain)
        new = TaskDefinition(self.fate, self.failures, until=until, lifetime=self.lifetime)
        ecs.task_definitions.add("web:9", new)
        if self.outage:
            ecs.task_definitions.add("web:1", TaskDefinition(self.fate, until=until))
        if self.at_quota:
            ecs.scheduler.capacity.quota = self.count + self.spare
        else:
            ecs.scheduler.capacity.room["main"] = self.count + self.spare

    @property
    def configuration(self) -> dict[str, object]:
        members: dict[str, object] = {
            "Strategy": self.strategy,
            "BakeTimeInMinutes": self.bake,
            "MinimumHealthyPercent": self.least,
            "MaximumPercent": self.most,
        }
        if self.breaker is not None:
            members["DeploymentCircuitBreaker"] = {"Enable": True, "Rollback": self.breaker}
        return members


def seed(aws: LocalAws) -> None:
    aws.ecs.add_cluster("main")
    aws.ecs.add_task_definition("web:1")


def play(
    aws: LocalAws, stack: Stack, release: Release, *, then_fail: bool = False, **extras: object
) -> tuple[Service, Answer]:
    """Returns the model's service, and the answer to the update."""

    def deploy(properties: dict[str, object], *, then_fail: bool = False) -> Answer:
        declared = Declared("Custom::EcsService", properties | extras)
        return stack.deploy({"It": declared}, then_fail=then_fail).answer

    seed(aws)
    found = aws.ecs.find(deploy(release.before).physical_id)
    release.begin(aws)
    return found, deploy(release.after, then_fail=then_fail)


# Each is slow or troubled, and ECS completes it.
HEALTHY = {
    "A database restarts for 3 min": Release(fate="exits", lasts=180),
    "A secret is denied for 50 s, and batches drain for 5 min": Release(
        count=4, most=150, drain=300, fate="denied-secret", lasts=50
    ),
    "Each of 6 tasks misses its health check once": Release(
        count=6, grace=110, fate="unhealthy", failures=6
    ),
    "The 1st and 13th of 20 tasks find no capacity": Release(
        count=20, most=125, warm_up=60, drain=180, fate="no-host-provisioned", failures=(1, 13)
    ),
    "Room for one more task, 5 min to warm up and 5 to drain": Release(
        spare=1, warm_up=300, drain=300
    ),
    "Workers exit 0 every 2 min, and old ones take 7 min to stop": Release(lifetime=120, drain=420),
    "Tasks recycle every 8 min, in a bake of 30 min under a breaker": Release(
        strategy="BLUE_GREEN", bake=30, breaker=True, lifetime=480
    ),
    "A bake of 55 min, after 5 min of starting and draining": Release(
        strategy="BLUE_GREEN", bake=55, pull=150, drain=150
    ),
    "A rolling deployment with a bake of 70 min": Release(bake=70),
}
