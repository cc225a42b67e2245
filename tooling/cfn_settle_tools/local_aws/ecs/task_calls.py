"""RunTask, StopTask, and the reads of tasks: those of services, and the one-off ones."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from copy import deepcopy
from typing import NamedTuple

from cfn_settle_tools.local_aws.base import Call, Json, Refused, last, only, page
from cfn_settle_tools.local_aws.ecs import checks
from cfn_settle_tools.local_aws.ecs.checks import invalid
from cfn_settle_tools.local_aws.ecs.definitions import EXITED, STOPS, TaskDefinition, family_of
from cfn_settle_tools.local_aws.ecs.one_off import OneOffTask, Script
from cfn_settle_tools.local_aws.ecs.store import Store, batch

_HOUR = 3600


class _Token(NamedTuple):
    params: Json
    used_at: float
    task: OneOffTask | None

    @property
    def expires_at(self) -> float:
        """After 24 hours, or an hour after the task has ended (the API reference)."""
        ended: float = self.task.state.get("stoppedAt", math.inf) if self.task else self.used_at
        return min(self.used_at + 24 * _HOUR, ended + _HOUR)


class Runs:
    """The one-off tasks, and how they behave."""

    # The seconds that a task takes before and after its containers.
    starting = 10.0
    stopping = 5.0
    # Unknown, so both readings are here: whether ECS remembers the token of a call that placed
    # nothing, and whether it lists stopped tasks.
    replays_failures = False
    lists_stopped = True
    # Until this time, no cluster has an EC2 instance.
    instances_at = 0.0

    def __init__(self) -> None:
        self.tasks: dict[str, OneOffTask] = {}
        self.tokens: dict[tuple[str, str], _Token] = {}
        self.tries: Counter[str] = Counter()
        self.scripts: dict[str, Script] = {}
        self.script_for: Callable[[Json], Script | None] = lambda _: None

    def script(self, task_definition: str, script: Script) -> None:
        """What tasks of `family:revision` do once they have started, unless `script_for` says."""
        self.scripts[task_definition] = script

    @property
    def ran(self) -> list[Json]:
        """The tasks whose containers have started, oldest first."""
        return [task.state for task in self.tasks.values() if task.ran]

    @property
    def unfinished(self) -> list[Json]:
        return [task.state for task in self.tasks.values() if "stoppedAt" not in task.state]


class TaskCalls(Store):
    runs: Runs

    def run_task(self, call: Call) -> Json:
        params, cluster = call.params, self.cluster(call.params)
        # The task definition and IAM are checked even for a token that ECS knows.
        arn, definition = self.task_definition(params["taskDefinition"])
        checks.settings(self, call, params)
        if params.get("tags"):
            self.account.authorize(call, "ecs:TagResource", self.arn("task", cluster, "*"))
        checks.run_task(params, definition.describe(arn, self.account.region))
        on_ec2 = (
            params.get("launchType", "EC2") == "EC2" and "capacityProviderStrategy" not in params
        )
        if on_ec2 and self.account.now < self.runs.instances_at:
            raise invalid("No Container Instances were found in your cluster.", "no instances")
        # A replay gives the first task as it is now, even STOPPED (token call 16).
        if task := self._once(cluster, params, lambda: self._place(params, arn, definition)):
            return {"tasks": [deepcopy(task.state)], "failures": []}
        call.lag = "no capacity"
        host = self.arn("container-instance", cluster, "0a1b")
        return {"tasks": [], "failures": [{"arn": host, "reason": "RESOURCE:MEMORY"}]}

    def stop_task(self, call: Call) -> Json:
        task = self.runs.tasks.get(last(call.params["task"]))
        if task is None or last(task.state["clusterArn"]) != self.cluster(call.params):
            raise invalid("The referenced task was not found.")
        task.interrupt("UserInitiated", call.params.get("reason", "Task stopped by user"))
        return {"task": deepcopy(task.state)}

    def list_tasks(self, call: Call) -> Json:
        params, status = call.params, call.params.get("desiredStatus", "RUNNING")
        tasks = self._of_service(params) if "serviceName" in params else self._of_no_service(params)
        # The order is that of the ids (call 125).
        arns = sorted(task["taskArn"] for task in tasks if task["desiredStatus"] == status)
        return page("taskArns", arns, params.get("nextToken"), 100)

    def describe_tasks(self, call: Call) -> Json:
        names = [last(given) for given in call.params["tasks"]]
        if not 0 < len(names) <= 100:
            raise invalid("Tasks cannot be empty, or longer than 100.")
        found = self._describe_one_off(call, [name for name in names if name in self.runs.tasks])
        for service in self.services.values():
            found |= only(service.tasks, *names)
        cluster = self.cluster(call.params)
        return batch(
            "tasks", ((self.arn("task", cluster, name), found.get(name)) for name in names)
        )

    def _describe_one_off(self, call: Call, names: list[str]) -> dict[str, Json]:
        found = self._read(call.params, names)
        for task in found.values():
            if "TAGS" not in call.params.get("include", []) or "stoppedAt" in task:
                task["tags"] = []
        if names - found.keys():  # A task that has just started can be MISSING (boto/boto3#842).
            call.lag = "new task not visible"
        return found

    def _of_service(self, params: Json) -> list[Json]:
        """A task is dropped once its deployment has drained (calls 104, 159)."""
        if "startedBy" in params:
            raise invalid("startedBy must be the only filter that you use.")
        service = self.service(params, "serviceName")
        listed = {deployment["id"] for deployment in service.deployments}
        return [task for task in service.tasks.values() if task["startedBy"] in listed]

    def _of_no_service(self, params: Json) -> list[Json]:
        if "startedBy" in params and params.keys() & {"family", "desiredStatus", "launchType"}:
            raise invalid("cannot specify startedBy with other arguments")  # aws-sdk-go-v2#1893.
        return [
            task
            for task in self._read(params, self.runs.tasks).values()
            if (task["desiredStatus"] == "RUNNING" or self.runs.lists_stopped)
            and params.get("startedBy") in {None, task.get("startedBy")}
            and params.get("family") in {None, family_of(task["taskDefinitionArn"])}
        ]

    def _read(self, params: Json, names: Collection[str]) -> dict[str, Json]:
        """A stopped task is kept for an hour, the least that ECS promises."""
        cluster = self.cluster(params)
        moment = self.replica.moment() if names else 0
        return {
            name: state
            for name in names
            if (state := self.replica.read(name, moment))
            and last(state["clusterArn"]) == cluster
            and state.get("stoppedAt", math.inf) + _HOUR > self.account.now
        }

    def _once(
        self, cluster: str, params: Json, place: Callable[[], OneOffTask | None]
    ) -> OneOffTask | None:
        key = (cluster, params.get("clientToken") or f"made-up-{self.account.serial()}")
        token = self.runs.tokens.get(key)
        if token is None or self.account.now >= token.expires_at:
            token = _Token(deepcopy(params), self.account.now, place())
            if token.task or self.runs.replays_failures:
                self.runs.tokens[key] = token
        elif token.params != params:  # Even `count: 1` for no count (token call 19).
            raise Refused(
                "ConflictException",
                "The RunTask request could not be processed due to conflicts.",
                fields={"resourceIds": [token.task.state["taskArn"]] if token.task else []},
            )
        return token.task

    def _place(self, params: Json, arn: str, definition: TaskDefinition) -> OneOffTask | None:
        runs, cluster = self.runs, self.cluster(params)
        runs.tries[arn] += 1
        fate = definition.fate_of(runs.tries[arn], self.account.now)
        if fate == "unplaceable":
            return None
        if fate == "role-not-assumable":
            raise Refused(
                "ClientException",
                f"ECS was unable to assume the role '{self.account.arn('iam', 'role/task')}' that "
                "was provided for this task. Please verify that the role being passed has the "
                "proper trust relationship and permissions.",
                lag="task role",
            )
        state = {
            "taskArn": self.arn("task", cluster, f"{self.account.serial():032x}"),
            "clusterArn": self.arn("cluster", cluster),
            "taskDefinitionArn": arn,
            "group": f"family:{family_of(arn)}",
        } | deepcopy(only(params, "startedBy", "overrides", "tags"))
        stop, script = STOPS.get(fate), Script()
        if stop and stop.code == EXITED[0]:  # What crashes in a service does so here too.
            ending = stop.container
            script = Script(5, ending["exitCode"], ending.get("reason", ""), definition.log)
        script = runs.script_for(state) or runs.scripts.get(last(arn), script)
        containers = definition.describe(arn, self.account.region)["containerDefinitions"]
        task = OneOffTask(self, state, containers, script, runs.stopping)
        runs.tasks[task.name] = task
        self.account.run(task.start(runs.starting, stop))
        return task
