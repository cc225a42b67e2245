"""Starting and stopping a service's tasks, with the counts and events that go with that."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from cfn_settle_tools.local_aws.base import Account, Json, Replica, last
from cfn_settle_tools.local_aws.ecs_placement import NO_HOST, Capacity
from cfn_settle_tools.local_aws.ecs_state import Service, TaskDefinition
from cfn_settle_tools.local_aws.elb import Elb
from cfn_settle_tools.local_aws.logs import Logs


class Stop(NamedTuple):
    code: str
    reason: str
    container: Json
    runs_first: bool = False


_EXITED = ("EssentialContainerExited", "Essential container in task exited")
STOPS = {
    "bad-image": Stop(
        "TaskFailedToStart",
        "CannotPullContainerError: pull image manifest has been retried 1 time(s): "
        "failed to resolve ref docker.io/library/app:missing: not found",
        {},
    ),
    "missing-secret": Stop(
        "TaskFailedToStart",
        "ResourceInitializationError: unable to pull secrets or registry auth: execution resource "
        "retrieval failed: unable to retrieve secret from asm: ResourceNotFoundException: "
        "Secrets Manager can't find the specified secret.",
        {},
    ),
    "denied-secret": Stop(
        "TaskFailedToStart",
        "ResourceInitializationError: unable to pull secrets or registry auth: execution resource "
        "retrieval failed: unable to retrieve secret from asm: AccessDeniedException: User is not "
        "authorized to perform: secretsmanager:GetSecretValue",
        {},
    ),
    "registry-unreachable": Stop(
        "TaskFailedToStart",
        "CannotPullContainerError: pull image manifest has been retried 5 time(s): failed to "
        "resolve ref docker.io/library/app:latest: failed to do request: dial tcp: i/o timeout",
        {},
    ),
    "bad-entry-point": Stop(
        "TaskFailedToStart",
        "CannotStartContainerError: ResourceInitializationError: failed to create new container "
        'runtime task: exec: "serve": executable file not found in $PATH: unknown',
        {},
    ),
    "no-host-provisioned": Stop("TaskFailedToStart", "TaskFailedToStart: RESOURCE:MEMORY", {}),
    "exits": Stop(*_EXITED, {"exitCode": 1}, runs_first=True),
    "exits-cleanly": Stop(*_EXITED, {"exitCode": 0}, runs_first=True),
    "out-of-memory": Stop(
        *_EXITED,
        {"exitCode": 137, "reason": "OutOfMemoryError: Container killed due to memory usage"},
        runs_first=True,
    ),
    "unhealthy": Stop(
        "ServiceSchedulerInitiated", "Task failed ELB health checks", {"exitCode": 0}, True
    ),
}
# With these, ECS makes no task at all.
REFUSALS = {
    "unplaceable": NO_HOST,
    "role-not-assumable": "failed to launch a task with (error ECS was unable to assume the role "
    "'role/task' that was provided for this task. Please verify that the role being passed has "
    "the proper trust relationship and permissions).",
}


def describe(arn: str, definition: TaskDefinition, region: str) -> Json:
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
        "status": "ACTIVE" if definition.active else "INACTIVE",
        "containerDefinitions": [container],
    } | definition.described


class Tasks:
    """`on_drained` is told when a service's draining tasks have stopped."""

    def __init__(self, account: Account, elb: Elb, logs: Logs, replica: Replica) -> None:
        self.account = account
        self.capacity = Capacity()
        self.on_drained: Callable[[Service], None] = lambda _: None
        self._elb = elb
        self._logs = logs
        self._replica = replica

    def publish(self, service: Service, *, long_ago: bool = False) -> None:
        for count in ("runningCount", "pendingCount"):
            service.state[count] = sum(each[count] for each in service.deployments)
        self._replica.publish(service.key, service.state, long_ago=long_ago)

    def say(self, service: Service, what: str) -> None:
        event = {
            "id": f"event-{self.account.serial()}",
            "createdAt": self.account.now,
            "message": f"(service {service.state['serviceName']}) {what}",
        }
        service.state["events"] = [event, *service.state["events"][:99]]

    def complain(self, service: Service, what: str) -> None:
        # ECS omits a duplicate event until its cause is resolved (the developer guide).
        if what not in service.complaints:
            service.complaints.add(what)
            self.say(service, what)

    def of(self, service: Service, deployment: Json) -> list[Json]:
        """Those that ECS is not stopping."""
        return [t for t in service.placed_by(deployment) if t["desiredStatus"] == "RUNNING"]

    def start(self, service: Service, deployment: Json, count: int) -> list[Json]:
        started = []
        for _ in range(count):
            name = hashlib.sha256(str(self.account.serial()).encode()).hexdigest()[:32]
            service.tasks[name] = task = {
                "taskArn": self.account.arn("ecs", f"task/{service.cluster}/{name}"),
                "clusterArn": service.state["clusterArn"],
                "taskDefinitionArn": deployment["taskDefinition"],
                "group": f"service:{service.state['serviceName']}",
                "startedBy": deployment["id"],
                "createdAt": self.account.now,
                "desiredStatus": "RUNNING",
                "lastStatus": "PENDING",
                "containers": [{"name": "app", "runtimeId": f"{name}-1"}],
            }
            started.append(task)
        service.placed += started
        self.capacity.used[service.cluster] += count
        service.complaints.clear()
        self.say(service, f"has started {count} tasks: {_listed(started)}.")
        self._count(service, deployment)
        return started

    def run(self, service: Service, deployment: Json, tasks: list[Json]) -> None:
        for task in tasks:
            if task["lastStatus"] == "PENDING":
                task.update(lastStatus="RUNNING", startedAt=self.account.now)
        self._count(service, deployment)

    def fail(
        self, service: Service, deployment: Json, tasks: list[Json], fate: str, log: tuple[str, ...]
    ) -> None:
        stop = STOPS[fate]
        self._begin_stopping(service, deployment, tasks, stop)
        self._finish_stopping(service, tasks)
        family = last(deployment["taskDefinition"]).split(":")[0]
        for task in tasks if stop.runs_first else []:
            self._logs.write(f"/ecs/{family}", f"ecs/app/{last(task['taskArn'])}", *log)
        for balancer in service.state["loadBalancers"] if fate == "unhealthy" else []:
            if group := self._elb.target_groups.get(balancer.get("targetGroupArn", "")):
                group.unhealthy = True

    def retire(
        self, service: Service, deployment: Json, tasks: list[Json], drain: float = 0
    ) -> None:
        """Routine stops are listed beside failures, with a health check's stop code (call 75).

        Unverified: whether runningCount includes a draining task. Here it does not.
        """
        if not tasks:
            return
        reason = f"Scaling activity initiated by (deployment {deployment['id']})"
        stop = Stop("ServiceSchedulerInitiated", reason, {})
        self._begin_stopping(service, deployment, tasks, stop)
        self.say(service, f"has stopped {len(tasks)} running tasks: {_listed(tasks)}.")
        draining = [task for task in tasks if drain and task.get("healthStatus") == "HEALTHY"]
        self._finish_stopping(service, [task for task in tasks if task not in draining])

        def drained() -> None:
            self._finish_stopping(service, draining)
            self.on_drained(service)

        if draining:
            self.account.after(drain, drained)

    def _begin_stopping(
        self, service: Service, deployment: Json, tasks: list[Json], stop: Stop
    ) -> None:
        for task in tasks:
            task.update(desiredStatus="STOPPED", lastStatus="DEACTIVATING")
            task.update(stoppingAt=self.account.now, stopCode=stop.code, stoppedReason=stop.reason)
            task["containers"][0] |= stop.container
        self._count(service, deployment)

    def _finish_stopping(self, service: Service, tasks: list[Json]) -> None:
        for task in tasks:
            task.update(lastStatus="STOPPED", stoppedAt=self.account.now)
        service.placed = [task for task in service.placed if task["lastStatus"] != "STOPPED"]
        self.capacity.used[service.cluster] -= len(tasks)

    def _count(self, service: Service, deployment: Json) -> None:
        statuses = [task["lastStatus"] for task in self.of(service, deployment)]
        deployment["runningCount"] = statuses.count("RUNNING")
        deployment["pendingCount"] = statuses.count("PENDING")
        deployment["updatedAt"] = self.account.now


def _listed(tasks: list[Json]) -> str:
    return " ".join(f"(task {last(task['taskArn'])})" for task in tasks)
