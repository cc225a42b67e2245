"""RunTask, StopTask, and the reads of the one-off tasks that RunTask starts.

"Call N" here is the entry with that sequence number in testdata/aws/ecs/task_tokens.json of
radkawar/stackd (9dc356f), a recording of real ECS.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

from cfn_settle_tools.local_aws import ecs_tasks
from cfn_settle_tools.local_aws.base import Account, Call, Json, Refused, Replica, last
from cfn_settle_tools.local_aws.ecs_checks import Surroundings, invalid
from cfn_settle_tools.local_aws.ecs_run_task import OneOffTask, Script
from cfn_settle_tools.local_aws.ecs_state import TaskDefinition
from cfn_settle_tools.local_aws.logs import Logs

_HOUR = 3600
_PAGE = 100


@dataclass
class _Token:
    params: Json
    used_at: float
    task: OneOffTask | None


class Runs:
    """`starting` and `stopping` are the seconds that a task takes before and after its containers.

    Two things are unknown, so both readings are here: whether ECS remembers the token of a call
    that placed nothing (`replays_failures`), and whether it lists stopped tasks (`lists_stopped`).
    Until the time `instances_at`, no cluster has an EC2 instance.
    """

    def __init__(self, account: Account, ecs: Surroundings, logs: Logs, replica: Replica) -> None:
        self.tasks: dict[str, OneOffTask] = {}
        self.starting = 10.0
        self.stopping = 5.0
        self.replays_failures = False
        self.lists_stopped = True
        self.instances_at = 0.0
        self.script_for: Callable[[Json], Script | None] = lambda _: None
        self._account = account
        self._ecs = ecs
        self._logs = logs
        self._replica = replica
        self._scripts: dict[str, Script] = {}
        self._tokens: dict[tuple[str, str], _Token] = {}
        self._tries: Counter[str] = Counter()

    def script(self, task_definition: str, script: Script) -> None:
        """What tasks of `family:revision` do once they have started, unless `script_for` says."""
        self._scripts[task_definition] = script

    @property
    def ran(self) -> list[Json]:
        """The tasks whose containers have started, oldest first."""
        return [task.state for task in self.tasks.values() if task.ran]

    @property
    def unfinished(self) -> list[Json]:
        return [task.state for task in self.tasks.values() if "stoppedAt" not in task.state]

    def run_task(self, call: Call) -> Json:
        params, cluster = call.params, self._ecs.cluster(call.params)
        # The task definition and IAM are checked even for a token that ECS knows.
        arn, definition = self._ecs.task_definition(params["taskDefinition"])
        self._ecs.check(call, params)
        if params.get("tags"):
            self._account.authorize(call, "ecs:TagResource", self._task_arn(cluster, "*"))
        described = ecs_tasks.describe(arn, definition, self._account.region)
        _check(params, described)
        on_ec2 = (
            params.get("launchType", "EC2") == "EC2" and "capacityProviderStrategy" not in params
        )
        if on_ec2 and self._account.now < self.instances_at:
            raise invalid("No Container Instances were found in your cluster.", "no instances")

        key = (cluster, params.get("clientToken") or f"made-up-{self._account.serial()}")
        token = self._tokens.get(key)
        if token is None or self._expired(token):
            task = self._place(cluster, params, definition, described)
            token = _Token(deepcopy(params), self._account.now, task)
            if task or self.replays_failures:
                self._tokens[key] = token
        elif token.params != params:  # Even `count: 1` for no count (call 19).
            raise Refused(
                "ConflictException",
                "The RunTask request could not be processed due to conflicts.",
                fields={"resourceIds": [token.task.state["taskArn"]] if token.task else []},
            )
        if token.task is None:
            call.lag = "no capacity"
            host = self._account.arn("ecs", f"container-instance/{cluster}/0a1b")
            return {"tasks": [], "failures": [{"arn": host, "reason": "RESOURCE:MEMORY"}]}
        # A replay gives the first task as it is now, even STOPPED (call 16).
        return {"tasks": [deepcopy(token.task.state)], "failures": []}

    def stop_task(self, call: Call) -> Json:
        task = self.tasks.get(last(call.params["task"]))
        if task is None or last(task.state["clusterArn"]) != self._ecs.cluster(call.params):
            raise invalid("The referenced task was not found.")
        task.interrupt("UserInitiated", call.params.get("reason", "Task stopped by user"))
        return {"task": deepcopy(task.state)}

    def list_tasks(self, call: Call) -> Json:
        params = call.params
        if "startedBy" in params and params.keys() & {"family", "desiredStatus", "launchType"}:
            raise invalid("cannot specify startedBy with other arguments")  # aws-sdk-go-v2#1893.
        status = params.get("desiredStatus", "RUNNING")
        arns = sorted(
            task["taskArn"]
            for task in self._read(params, list(self.tasks))
            if task["desiredStatus"] == status
            and (status == "RUNNING" or self.lists_stopped)
            and params.get("startedBy") in {None, task.get("startedBy")}
            and params.get("family") in {None, last(task["taskDefinitionArn"]).split(":")[0]}
        )
        at = int(params.get("nextToken", 0))
        more = {"nextToken": str(at + _PAGE)} if len(arns) > at + _PAGE else {}
        return {"taskArns": arns[at : at + _PAGE]} | more

    def describe_tasks(self, call: Call, of_services: list[Json]) -> Json:
        """`of_services` are those of the tasks asked for that belong to a service."""
        names = [last(given) for given in call.params["tasks"]]
        ours = self._read(call.params, [name for name in names if name in self.tasks])
        for task in ours:
            if "TAGS" not in call.params.get("include", []) or "stoppedAt" in task:
                task["tags"] = []
        found = {last(task["taskArn"]) for task in ours + of_services}
        # A task that has just started can be MISSING (boto/boto3#842).
        missing = [name for name in names if name not in found]
        if self.tasks.keys() & missing:
            call.lag = "new task not visible"
        cluster = last(call.params.get("cluster", "default"))
        failures = [{"arn": self._task_arn(cluster, name), "reason": "MISSING"} for name in missing]
        return {"tasks": of_services + ours, "failures": failures}

    def _read(self, params: Json, names: list[str]) -> list[Json]:
        """A stopped task is kept for an hour, the least that ECS promises."""
        cluster = self._ecs.cluster(params)
        moment = self._replica.moment() if names else 0
        states = (self._replica.read(f"task:{name}", moment) for name in names)
        return [
            state
            for state in filter(None, states)
            if last(state["clusterArn"]) == cluster
            and state.get("stoppedAt", math.inf) + _HOUR > self._account.now
        ]

    def _expired(self, token: _Token) -> bool:
        """After 24 hours, or an hour after the task has ended (the API reference)."""
        ended = token.task.state.get("stoppedAt", math.inf) if token.task else token.used_at
        return self._account.now >= min(token.used_at + 24 * _HOUR, ended + _HOUR)

    def _place(
        self, cluster: str, params: Json, definition: TaskDefinition, described: Json
    ) -> OneOffTask | None:
        arn = described["taskDefinitionArn"]
        self._tries[arn] += 1
        fate = definition.fate_of(self._tries[arn], self._account.now)
        if fate == "unplaceable":
            return None
        if fate == "role-not-assumable":
            raise Refused(
                "ClientException",
                f"ECS was unable to assume the role '{self._account.arn('iam', 'role/task')}' that "
                "was provided for this task. Please verify that the role being passed has the "
                "proper trust relationship and permissions.",
                lag="task role",
            )
        name = f"{self._account.serial():032x}"
        state = {
            "taskArn": self._task_arn(cluster, name),
            "clusterArn": self._account.arn("ecs", f"cluster/{cluster}"),
            "taskDefinitionArn": arn,
            "group": f"family:{described['family']}",
        } | deepcopy({k: params[k] for k in ("startedBy", "overrides", "tags") if k in params})
        script = self.script_for(state) or self._scripts.get(last(arn))
        task = self.tasks[name] = OneOffTask(
            self._account,
            self._logs,
            lambda state: self._replica.publish(f"task:{name}", state),
            state,
            described["containerDefinitions"],
            script or Script.of(fate, definition.log),
            self.stopping,
        )
        task.start(self.starting, fate)
        return task

    def _task_arn(self, cluster: str, name: str) -> str:
        return self._account.arn("ecs", f"task/{cluster}/{name}")


def _check(params: Json, definition: Json) -> None:
    overrides = params.get("overrides", {})
    names = {container["name"] for container in definition["containerDefinitions"]}
    for override in overrides.get("containerOverrides", []):
        if override.get("name") not in names:
            raise invalid(
                f"Override for container named {override.get('name')} is not a container in the "
                "TaskDefinition."
            )
    if len(json.dumps(overrides, separators=(",", ":"))) > 8192:
        raise invalid("Container Overrides length must be at most 8192")
    if not re.fullmatch("[!-~]{0,64}", params.get("clientToken", "")):
        raise invalid("clientToken must be at most 64 printable characters.")
    if not re.fullmatch("[A-Za-z0-9/_-]{0,128}", params.get("startedBy", "")):
        raise invalid("startedBy must be at most 128 letters, numbers, hyphens and slashes.")
    if len(params.get("tags", [])) > 50:
        raise invalid("A resource can have at most 50 tags.")
    if definition.get("networkMode") == "awsvpc" and "networkConfiguration" not in params:
        raise invalid("Network Configuration must be provided when networkMode 'awsvpc' is used.")
    if "launchType" in params and params.get("capacityProviderStrategy"):
        raise invalid(
            "Specifying both a launch type and capacity provider strategy is not supported."
        )
