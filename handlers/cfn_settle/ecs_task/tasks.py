"""Finds a resource's tasks. It only reads, so the commands use it too."""

import re
import shlex
from collections.abc import Iterable
from functools import partial
from hashlib import sha256
from typing import NamedTuple, Self

from cfn_settle.core.arn import Arn, name_in, stack_name
from cfn_settle.core.aws import paged
from cfn_settle.core.errors import ignoring
from cfn_settle.core.ownership import PREFIX
from cfn_settle.core.request import Json
from cfn_settle.ecs_common import stopped_task
from cfn_settle.ecs_common.stopped_task import Read

# Its value names the request. The function's role may stop only tasks that have this tag.
RUN_TAG = f"{PREFIX}run"


class Place(NamedTuple):
    """Where a resource's tasks are. Without `family`, only those that still run are found."""

    cluster: str
    family: str = ""

    @classmethod
    def of(cls, properties: Json) -> Self:
        family = name_in(properties.get("TaskDefinition", "")).partition(":")[0]
        return cls(name_in(properties.get("Cluster", "default")), family)


def started_by(stack_id: str, logical_id: str) -> str:
    """The `startedBy` of a resource's tasks, and its physical id. ECS allows 128 characters."""
    names = (re.sub("[^A-Za-z0-9-]", "_", name[:48]) for name in (stack_name(stack_id), logical_id))
    digest = sha256(ascii((stack_id, logical_id)).encode()).hexdigest()
    return "/".join(["cfn-settle", *names, digest[:16]])


def find(read: Read, place: Place, started_by: str) -> list[Json]:
    """Newest first. ECS may leave out a task that has stopped."""
    # `startedBy` takes no other filter, and by itself omits a task that is being stopped.
    filters = [{"startedBy": started_by}]
    filters += [{"family": place.family, "desiredStatus": "STOPPED"}] if place.family else []
    with ignoring("ClusterNotFoundException"):
        list_tasks = partial(read, "ecs", "ListTasks", cluster=place.cluster)
        arns = [arn for each in filters for arn in paged(list_tasks, "taskArns", **each)]
        ours = (t for t in describe(read, place.cluster, arns) if t.get("startedBy") == started_by)
        return sorted(ours, key=lambda task: task["createdAt"], reverse=True)
    return []


def describe(read: Read, cluster: str, arns: Iterable[str]) -> list[Json]:
    """With their tags. One that has just started may be MISSING, and is left out."""
    return stopped_task.describe(partial(read, include=["TAGS"]), cluster, arns)


def describe_one(read: Read, arn: str) -> Json:
    """Empty if it is MISSING."""
    return next(iter(describe(read, cluster_of(arn), [arn])), {})


def has_stopped(task: Json) -> bool:
    return task.get("lastStatus") in {"STOPPED", "DELETED"}


def cluster_of(task_arn: str) -> str:
    """Only a long ARN names the cluster, and only a task with a long ARN can carry our tags."""
    return task_arn.split("/")[1]


def stop_arguments(task_arn: str) -> list[str]:
    return ["ecs", "stop-task", "--cluster", cluster_of(task_arn), "--task", name_in(task_arn)]


def left_running(task_arn: str) -> str:
    region = Arn.parse(task_arn).region
    command = shlex.join(["aws", *stop_arguments(task_arn), "--region", region])
    return f"Task {name_in(task_arn)} was left running. To stop it: `{command}`."
