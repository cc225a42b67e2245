"""What ECS holds, how a test sets that up, and the calls about clusters and task definitions."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from cfn_settle_tools.local_aws.base import Account, Call, Catalog, Json, Refused, Replica, last
from cfn_settle_tools.local_aws.ecs.definitions import Fate, TaskDefinition, family_of
from cfn_settle_tools.local_aws.ecs.service import Service
from cfn_settle_tools.local_aws.elb import Elb
from cfn_settle_tools.local_aws.iam import Iam
from cfn_settle_tools.local_aws.logs import Logs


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


class Store:
    def __init__(self, account: Account, iam: Iam, elb: Elb) -> None:
        self.account = account
        self.iam = iam
        self.elb = elb
        self.logs = Logs(account)
        self.replica = Replica(account)
        self.timing = Timing()
        self.services: dict[str, Service] = {}
        self.clusters = Catalog[bool](account)
        self.default_strategies: dict[str, list[Json]] = {}
        self.task_definitions = Catalog[TaskDefinition](account)
        self.registries = Catalog[bool](account)
        self.namespaces = Catalog[bool](account)
        self.capacity_providers = Catalog[bool](account)
        self.associated_at: dict[str, float] = {}
        self.linked_role_at = 0.0
        for provider in ("FARGATE", "FARGATE_SPOT"):
            self.add_capacity_provider(provider)

    def add_cluster(self, name: str, *, after: float = 0, default_provider: str = "") -> str:
        self.clusters.add(name, True, after)
        if default_provider:
            item = {"capacityProvider": default_provider, "weight": 1, "base": 0}
            self.default_strategies[name] = [item]
        return self.arn("cluster", name)

    def add_task_definition(
        self,
        name: str,
        fate: Fate = "runs",
        *,
        failures: int | Collection[int] | None = None,
        lasts: float = math.inf,
        **described: Any,
    ) -> str:
        """Its tasks meet `fate` for `lasts` seconds."""
        until = self.account.now + lasts
        definition = TaskDefinition(fate, failures, until=until, described=described)
        self.task_definitions.add(name, definition)
        return self.arn("task-definition", name)

    def add_capacity_provider(self, name: str, *, associated_after: float = 0) -> None:
        self.capacity_providers.add(name, True)
        self.associated_at[name] = self.account.now + associated_after

    def add_registry(self, name: str) -> str:
        arn = self.account.arn("servicediscovery", f"service/srv-{name}")
        self.registries.add(arn, True)
        return arn

    def arn(self, *path: str) -> str:
        return self.account.arn("ecs", "/".join(path))

    def cluster(self, params: Json) -> str:
        name = last(params.get("cluster", "default"))
        if not self.clusters.get(name):
            raise Refused("ClusterNotFoundException", "Cluster not found.")
        return name

    def service(self, params: Json, key: str = "service") -> Service:
        if service := self.services.get(f"{self.cluster(params)}/{last(params[key])}"):
            return service
        raise Refused("ServiceNotFoundException", "Service not found.")

    def task_definition(self, given: str) -> tuple[str, TaskDefinition]:
        arn, definition = self._look_up(given, "TaskDefinition not found.")
        if not definition.active:  # Even if the service runs it (aws/aws-cdk#33195).
            raise Refused("ClientException", "TaskDefinition is inactive")
        return arn, definition

    def describe_task_definition(self, call: Call) -> Json:
        refusal = "Unable to describe task definition."
        arn, definition = self._look_up(call.params["taskDefinition"], refusal)
        return {"taskDefinition": definition.describe(arn, self.account.region)}

    def describe_clusters(self, call: Call) -> Json:
        lookups = []
        for name in map(last, call.params.get("clusters") or ["default"]):
            arn = self.arn("cluster", name)
            cluster = {
                "clusterArn": arn,
                "clusterName": name,
                "status": "ACTIVE",
                "defaultCapacityProviderStrategy": self.default_strategies.get(name, []),
            }
            lookups.append((arn, cluster if self.clusters.get(name) else None))
        return batch("clusters", lookups)

    def _look_up(self, given: str, refusal: str) -> tuple[str, TaskDefinition]:
        """A family alone means its latest revision."""
        name = last(given)
        if ":" not in name:
            family = [each for each in self.task_definitions.names() if family_of(each) == name]
            name = max(family, key=lambda each: int(each.split(":")[1]), default=f"{name}:1")
        if definition := self.task_definitions.get(name):
            return self.arn("task-definition", name), definition
        raise Refused("ClientException", refusal)


def batch(key: str, lookups: Iterable[tuple[str, Json | None]]) -> Json:
    """The answer to a Describe call, from each ARN that was asked for and what it names."""
    answer: Json = {key: [], "failures": []}
    for arn, found in lookups:
        answer[key if found else "failures"].append(found or {"arn": arn, "reason": "MISSING"})
    return answer
