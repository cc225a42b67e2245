"""What every contender is asked to do, and the state of AWS in which it is asked."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from cfn_settle_tools.local_aws import LocalAws
from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.local_aws.ecs import Fate, TaskDefinition, Timing
from cfn_settle_tools.local_aws.world import ECS_RATE_LIMITS

SERVICE = "Custom::EcsService"
PROFILE = "Custom::InstanceProfileAssociation"

# CloudFormation properties, by the name of the service or the id of the instance.
Template = dict[str, Json]
Action = Literal["Create", "Update", "Delete"]


@dataclass(frozen=True)
class Case:
    """One resource in the measured deployment. Times are in seconds.

    A service's tasks meet `fate` for `fate_lasts`, as in the model's TaskDefinition. With `spare`,
    it has a cluster to itself, with room for that many more tasks.
    `configuration` is its DeploymentConfiguration. `cause` is what a failure must mention.
    """

    rollout: float = 30
    listener_after: float = 0
    pull: float = 0
    warm_up: float = 0
    deregistration: float = 0
    count: int = 1
    spare: float = math.inf
    grace: int = 0
    lifetime: float = math.inf
    fate: Fate = "runs"
    failures: int | Collection[int] | None = None
    fate_lasts: float = math.inf
    load_balanced: bool = True
    configuration: Json = field(default_factory=dict)
    cause: str = ""

    def set_timing(self, timing: Timing) -> None:
        timing.rollout, timing.deregistration = self.rollout, self.deregistration
        timing.pull, timing.warm_up = self.pull, self.warm_up


@dataclass(frozen=True)
class Scenario:
    """One stack, with a resource for each case."""

    name: str
    cases: tuple[Case, ...]
    type: str = SERVICE
    action: Action = "Create"
    cluster: str = "main"
    profile: str = "app"
    rate_limited: bool = False

    def seed_account(self, aws: LocalAws) -> Template:
        """Put in AWS what the resources refer to, and declare them."""
        aws.rate_limited = self.rate_limited
        if self.type == PROFILE:
            aws.iam.add_profile("app")
            ids = [aws.ec2.add_instance().id for _ in self.cases]
            return {each: {"InstanceId": each, "InstanceProfile": self.profile} for each in ids}

        aws.ecs.add_cluster("main")
        cases = {f"web-{number:03d}": case for number, case in enumerate(self.cases)}
        return {name: self._seed_service(aws, name, case) for name, case in cases.items()}

    def begin(self, aws: LocalAws, template: Template) -> None:
        """The measured deployment starts. Whatever is late is counted from now."""
        for name, case in zip(template, self.cases, strict=True):
            until = aws.account.now + case.fate_lasts
            tasks = TaskDefinition(case.fate, case.failures, until=until, lifetime=case.lifetime)
            aws.ecs.task_definitions.add(f"{name}:2", tasks)
            if case.listener_after:
                aws.elb.add_target_group(name, attached_after=case.listener_after)

    def steps(self, template: Template) -> list[Template]:
        """The templates to deploy in turn. The last deployment is the one that is measured."""
        if self.action == "Update":
            return [{name: _earlier(given) for name, given in template.items()}, template]
        return [template, {}] if self.action == "Delete" else [template]

    @property
    def floor(self) -> float:
        """When the last rollout ends if CreateService's whole allowance is used, and no more."""
        burst, refill = next(v for k, v in ECS_RATE_LIMITS.items() if "CreateService" in k)
        queued = max(len(self.cases) - burst, 0)
        return max(case.listener_after + case.rollout for case in self.cases) + queued / refill

    def _seed_service(self, aws: LocalAws, name: str, case: Case) -> Json:
        aws.ecs.add_task_definition(f"{name}:1")
        aws.ecs.add_task_definition(f"{name}:2")
        group = aws.elb.add_target_group(name)
        balancer = {"TargetGroupArn": group, "ContainerName": "app", "ContainerPort": 80}
        cluster = self.cluster
        if case.spare < math.inf:
            aws.ecs.add_cluster(cluster := name)
            aws.ecs.scheduler.capacity.room[cluster] = case.count + case.spare
        properties = {
            "ServiceName": name,
            "Cluster": cluster,
            "TaskDefinition": f"{name}:2",
            "DesiredCount": case.count,
            "HealthCheckGracePeriodSeconds": case.grace,
            "LoadBalancers": [balancer] if case.load_balanced else [],
            "DeploymentConfiguration": case.configuration,
        }
        return {key: value for key, value in properties.items() if value}


def _earlier(properties: Json) -> Json:
    kept = {key: value for key, value in properties.items() if key != "DeploymentConfiguration"}
    return kept | {"TaskDefinition": f"{properties['ServiceName']}:1"}


def crowd(services: int) -> Scenario:
    return Scenario("crowd", (Case(listener_after=90),) * services, rate_limited=True)


# Steps of 4 s fall evenly across the peers' polling periods of 10 s and 15 s.
HEALTHY_ROLLOUTS = tuple(Case(rollout=seconds) for seconds in range(17, 110, 4))
INSTANT = Case(rollout=0)
