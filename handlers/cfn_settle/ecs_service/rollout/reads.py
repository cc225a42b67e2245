"""The reads about a rollout, other than DescribeServices. Each raises AwsError."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common import stopped_task
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_service import state

_MAX_PAGES = 5
# Of the running tasks, and of the stopped ones. A page of ListTasks holds 100.
MOST_LISTED = 100 * _MAX_PAGES


class Source(Protocol):
    """One service's reads. Only `describe` has to succeed."""

    def describe(self) -> Json | None: ...

    def read_once(self, service: str, operation: str, /, **params: Any) -> Json: ...

    def log_failed_read(self, error: Exception) -> None: ...


def records(read: Read, service: Json) -> list[Json]:
    """The latest service deployments, newest first."""
    where = {"cluster": _cluster(service), "service": service["serviceName"]}
    page = read("ecs", "ListServiceDeployments", **where)
    return sorted(page.get("serviceDeployments", []), key=state.created, reverse=True)


def record_of(records: Iterable[Json], deployment_id: str) -> Json:
    """The number in `ecs-svc/<number>` ends the ARN of the revision that a record deploys."""
    suffix = f"/{name_in(deployment_id)}"
    return next((r for r in records if r.get("targetServiceRevisionArn", "").endswith(suffix)), {})


def in_full(read: Read, record: Json) -> Json:
    """With its stage, its hooks and the reason for its rollback."""
    arns = [record["serviceDeploymentArn"]]
    found = read("ecs", "DescribeServiceDeployments", serviceDeploymentArns=arns)
    for full in found.get("serviceDeployments", []):
        return {key: record[key] for key in ("targetServiceRevisionArn", "createdAt")} | dict(full)
    return record


def task_ids(read: Read, service: Json) -> Iterator[str]:
    """In no useful order. ECS stops listing a deployment's tasks once that has drained."""
    for status in ("RUNNING", "STOPPED"):
        # ListTasks allows no other filter beside startedBy, so the caller picks its deployment out.
        params = {"cluster": _cluster(service), "serviceName": service["serviceName"]}
        for _ in range(_MAX_PAGES):
            page = read("ecs", "ListTasks", desiredStatus=status, **params)
            yield from map(name_in, page.get("taskArns", []))
            if not page.get("nextToken"):
                break
            params["nextToken"] = page["nextToken"]


def task_ids_in_events(service: Json, since: float, saying: str = "") -> list[str]:
    """Newest first. These stay when ListTasks has dropped them."""
    said = (event["message"] for event in state.events(service, since, saying))
    return [found for message in said for found in re.findall(r"\(task ([\w-]+)\)", message)]


def tasks(read: Read, service: Json, ids: Iterable[str]) -> list[Json]:
    return stopped_task.describe(read, _cluster(service), ids)


def _cluster(service: Json) -> str:
    return name_in(service["clusterArn"])
