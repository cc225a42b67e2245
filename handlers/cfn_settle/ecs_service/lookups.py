"""What a few updates must know of ECS besides the service itself."""

from dataclasses import dataclass
from typing import NamedTuple

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_service import state
from cfn_settle.ecs_service.rollout import reads


class Deployment(NamedTuple):
    """A service deployment. `revision` holds its settings, and is empty if ECS does not say."""

    status: str
    reason: str
    created_at: float
    revision: Json


@dataclass(frozen=True)
class Lookups:
    """None stands for what was not read."""

    deployments: tuple[Deployment, ...] | None = None
    default_strategy: list[Json] | None = None


def deployments(read: Read, service: Json) -> tuple[Deployment, ...]:
    """The latest, newest first. ECS keeps them for 90 days."""
    records = reads.records(read, service)
    arns = list(dict.fromkeys(record["targetServiceRevisionArn"] for record in records))
    found = read("ecs", "DescribeServiceRevisions", serviceRevisionArns=arns) if arns else {}
    revisions = {each["serviceRevisionArn"]: each for each in found.get("serviceRevisions", [])}
    return tuple(
        Deployment(
            record["status"],
            record.get("statusReason", ""),
            state.created(record),
            revisions.get(record["targetServiceRevisionArn"], {}),
        )
        for record in records
    )


def default_strategy(read: Read, service: Json) -> list[Json]:
    """The default capacity provider strategy of the service's cluster."""
    found = read("ecs", "DescribeClusters", clusters=[name_in(service["clusterArn"])])
    cluster: Json = next(iter(found.get("clusters", [])), {})
    return list(cluster.get("defaultCapacityProviderStrategy", []))
