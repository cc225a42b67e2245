"""A service and its tasks, with the counts and events that go with starting and stopping them."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable

from cfn_settle_tools.local_aws.base import Json, Replica, last
from cfn_settle_tools.local_aws.ecs.definitions import Stop


class Capacity:
    """`room` and `used` count tasks by cluster name. A draining task still holds its place."""

    def __init__(self) -> None:
        self.room: dict[str, float] = {}
        self.quota = math.inf
        self.used: Counter[str] = Counter()

    def free(self, cluster: str) -> float:
        on_hosts = self.room.get(cluster, math.inf) - self.used[cluster]
        return min(on_hosts, self.quota - self.used.total())


class Service:
    """`state` is in the shape of DescribeServices, with the write-only settings as well."""

    def __init__(self, state: Json, request: Json, replica: Replica, capacity: Capacity) -> None:
        self.state = state
        self.request = request
        self.capacity = capacity
        self.account = replica.account
        self.cluster = last(state["clusterArn"])
        self.key = f"{self.cluster}/{request['serviceName']}"
        # The launch type that it was created with.
        self.launch_type: str | None = None
        # Its service deployments, newest first.
        self.records: list[Json] = []
        self.revisions: dict[str, Json] = {}
        self.tasks: dict[str, Json] = {}
        # The tasks that have not finished stopping.
        self.placed: list[Json] = []
        # The deployment that ECS rolls back to. It may no longer be listed.
        self.last_completed: Json | None = None
        self.on_drained: Callable[[], None] = lambda: None
        self._replica = replica
        self._complaints: set[str] = set()

    @property
    def controller(self) -> str:
        return controller_of(self.state)

    @property
    def configuration(self) -> Json:
        return dict(self.state["deploymentConfiguration"])

    @property
    def deployments(self) -> list[Json]:
        """Or task sets, under CodeDeploy."""
        return [*self.state.get("deployments", []), *self.state.get("taskSets", [])]

    @property
    def primary(self) -> Json | None:
        return next(iter(self.deployments), None)

    @property
    def tags(self) -> dict[str, str]:
        return tags_of(self.state)

    @property
    def stopped(self) -> list[Json]:
        return [task for task in self.tasks.values() if task["desiredStatus"] == "STOPPED"]

    def placed_by(self, deployment: Json) -> list[Json]:
        return [task for task in self.placed if task["startedBy"] == deployment["id"]]

    def wanted_by(self, *deployments: Json) -> list[Json]:
        """Their tasks that ECS is not stopping."""
        tasks = (task for deployment in deployments for task in self.placed_by(deployment))
        return [task for task in tasks if task["desiredStatus"] == "RUNNING"]

    def record_of(self, deployment: Json) -> Json:
        number = last(deployment["id"])
        return next((r for r in self.records if last(r["targetServiceRevisionArn"]) == number), {})

    def publish(self, *, long_ago: bool = False) -> None:
        for count in ("runningCount", "pendingCount"):
            self.state[count] = sum(each[count] for each in self.deployments)
        self._replica.publish(self.key, self.state, long_ago=long_ago)

    def say(self, what: str) -> None:
        event = {
            "id": f"event-{self.account.serial()}",
            "createdAt": self.account.now,
            "message": f"(service {self.state['serviceName']}) {what}",
        }
        self.state["events"] = [event, *self.state["events"][:99]]

    def complain(self, what: str) -> None:
        # ECS omits a duplicate event until its cause is resolved (the developer guide).
        if what not in self._complaints:
            self._complaints.add(what)
            self.say(what)

    def start_tasks(self, deployment: Json, count: int) -> list[Json]:
        started = [self._new_task(deployment) for _ in range(count)]
        if started:
            self.placed += started
            self.capacity.used[self.cluster] += count
            self._complaints.clear()
            self.say(f"has started {count} tasks: {_listed(started)}.")
            self._count(deployment)
        return started

    def run_tasks(self, deployment: Json, tasks: list[Json]) -> None:
        for task in tasks:
            if task["lastStatus"] == "PENDING":
                task.update(lastStatus="RUNNING", startedAt=self.account.now)
        self._count(deployment)

    def stop_tasks(self, deployment: Json, tasks: list[Json], stop: Stop, drain: float = 0) -> None:
        """Unverified: whether runningCount includes a draining task. Here it does not."""
        for task in tasks:
            task.update(desiredStatus="STOPPED", lastStatus="DEACTIVATING")
            task.update(stoppingAt=self.account.now, stopCode=stop.code, stoppedReason=stop.reason)
            task["containers"][0] |= stop.container
        self._count(deployment)
        self._remove([task for task in tasks if not (drain and is_healthy(task))])

        def drained() -> None:
            self._remove(draining)
            self.on_drained()

        if draining := [task for task in tasks if drain and is_healthy(task)]:
            self.account.after(drain, drained)

    def retire(self, tasks: list[Json], drain: float = 0) -> None:
        """Routine stops are listed beside failures, with a health check's stop code (call 75)."""
        for deployment in self.deployments:
            if its := [task for task in tasks if task["startedBy"] == deployment["id"]]:
                self.say(f"has stopped {len(its)} running tasks: {_listed(its)}.")
                reason = f"Scaling activity initiated by (deployment {deployment['id']})"
                self.stop_tasks(deployment, its, Stop("ServiceSchedulerInitiated", reason), drain)

    def _new_task(self, deployment: Json) -> Json:
        name = hashlib.sha256(str(self.account.serial()).encode()).hexdigest()[:32]
        self.tasks[name] = {
            "taskArn": self.account.arn("ecs", f"task/{self.cluster}/{name}"),
            "clusterArn": self.state["clusterArn"],
            "taskDefinitionArn": deployment["taskDefinition"],
            "group": f"service:{self.state['serviceName']}",
            "startedBy": deployment["id"],
            "createdAt": self.account.now,
            "desiredStatus": "RUNNING",
            "lastStatus": "PENDING",
            "healthStatus": "UNKNOWN",
            "containers": [{"name": "app", "runtimeId": f"{name}-1"}],
        }
        return self.tasks[name]

    def _remove(self, tasks: list[Json]) -> None:
        for task in tasks:
            task.update(lastStatus="STOPPED", stoppedAt=self.account.now)
        self.placed = [task for task in self.placed if task["lastStatus"] != "STOPPED"]
        self.capacity.used[self.cluster] -= len(tasks)

    def _count(self, deployment: Json) -> None:
        statuses = [task["lastStatus"] for task in self.placed_by(deployment)]
        deployment["runningCount"] = statuses.count("RUNNING")
        deployment["pendingCount"] = statuses.count("PENDING")
        deployment["updatedAt"] = self.account.now


def is_healthy(task: Json) -> bool:
    return bool(task["healthStatus"] == "HEALTHY")


def controller_of(settings: Json) -> str:
    return str(settings.get("deploymentController", {}).get("type", "ECS"))


def is_classic(settings: Json) -> bool:
    return any("loadBalancerName" in each for each in settings.get("loadBalancers", []))


def tags_of(state: Json) -> dict[str, str]:
    return {tag["key"]: tag.get("value", "") for tag in state.get("tags", [])}


def _listed(tasks: list[Json]) -> str:
    return " ".join(f"(task {last(task['taskArn'])})" for task in tasks)
