"""Calls RunTask so that all deliveries of a request arrive at the same task.

Every delivery goes through the same client tokens in the same order, and leaves one only when it
is certain that this token can never run a container. ECS keeps a token for an hour after its task
has ended, and the core makes no change after ServiceTimeout, which is an hour at most.
"""

from itertools import count

from cfn_settle.core.errors import AwsError, Failure, NotYet
from cfn_settle.core.ownership import Owner
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Lag
from cfn_settle.core.run import Run
from cfn_settle.ecs_common import tags
from cfn_settle.ecs_common.findings import quote
from cfn_settle.ecs_common.stops import of_text
from cfn_settle.ecs_task import overrides, properties, rules, tasks
from cfn_settle.ecs_task.outcome import Containers


class Launcher:
    def __init__(self, run: Run, given: Json) -> None:
        definition = run.once("task-definition", lambda: _read_definition(run, given))
        self.containers = Containers.of(definition, given.get("Container", ""))
        self._run = run
        self._params = _params(run, given, definition, self.containers.main)
        self._needs_fargate = definition["requiresCompatibilities"] == ["FARGATE"]
        # What ECS has answered to the current token, in this invocation.
        self._unplaced: NotYet | None = None
        self._conflicts = 0

    def start(self) -> str:
        """The ARN of this attempt's task. Raises NotYet while ECS has no room for it."""
        return self._run.once(f"task-{self._attempt()}", self._run_task)

    def next_attempt(self) -> None:
        self._run.once(f"ran-nothing-{self._attempt()}", lambda: True)
        self._unplaced = None
        self._conflicts = 0

    def _attempt(self) -> int:
        """The number of the first attempt that is not known to have run nothing."""
        return next(number for number in count(1) if not self._run.recall(f"ran-nothing-{number}"))

    def _run_task(self) -> str:
        # ECS may or may not remember the token of a call that placed nothing. If it does not, a
        # new token would let another delivery place a second task with the old one. So the token
        # is kept, and `count: 1`, which ECS takes for another request, shows which is the case.
        again = {"count": 1} if self._unplaced else {}
        token = self._run.request.token("RunTask", str(self._attempt()))
        ecs = self._run.api("ecs").checking(self._rule_out_missing_launch_type)
        ecs = ecs.concealing(lambda text: overrides.masked(text, self._params))
        try:
            answer = ecs.change("RunTask", **self._params, **again, clientToken=token)
        except AwsError as error:
            if error.code != "ConflictException":
                raise
            return self._first_task(error)
        if answer.get("tasks"):
            return str(answer["tasks"][0]["taskArn"])
        self._unplaced = _no_capacity(answer.get("failures", []))
        raise self._unplaced

    def _first_task(self, conflict: AwsError) -> str:
        """ECS knows the token from a call with other parameters."""
        if arns := conflict.fields.get("resourceIds"):
            return str(arns[0])
        if (unplaced := self._unplaced) is None:
            raise conflict
        # One conflict with no task might be with a call that is still under way.
        self._conflicts += 1
        if self._conflicts > 1:
            self.next_attempt()
        raise unplaced

    def _rule_out_missing_launch_type(self, lag: Lag) -> None:
        if lag is rules.NO_INSTANCES and self._needs_fargate and "launchType" not in self._params:
            raise Failure(
                "The task definition is for Fargate, but ECS looked for EC2 instances. "
                "Set LaunchType: FARGATE."
            )


def _read_definition(run: Run, given: Json) -> Json:
    """Only what is needed: the rest holds environment values, and this goes into a hand-off."""
    found = run.read("ecs", "DescribeTaskDefinition", taskDefinition=given["TaskDefinition"])
    definition = found["taskDefinition"]
    return {
        "taskDefinitionArn": definition["taskDefinitionArn"],
        "requiresCompatibilities": definition.get("requiresCompatibilities", []),
        "containerDefinitions": [
            {key: each[key] for key in ("name", "essential", "restartPolicy") if key in each}
            for each in definition["containerDefinitions"]
        ],
    }


def _params(run: Run, given: Json, definition: Json, container: str) -> Json:
    request = run.request
    params = properties.settings(given)
    ours = Owner.of(request).tags() | {tasks.RUN_TAG: request.token()}
    params |= {
        # The revision whose containers were read, even if the template names only a family.
        "taskDefinition": definition["taskDefinitionArn"],
        "startedBy": tasks.started_by(request.stack_id, request.logical_id),
        "tags": tags.listed(tags.of_user(run.stack_tags(), tags.read(params)) | ours),
        "overrides": overrides.of(given, container),
    }
    return {key: value for key, value in params.items() if value not in ([], {})}


def _no_capacity(failures: list[Json]) -> NotYet:
    reasons = ", ".join(dict.fromkeys(each.get("reason", "") for each in failures))
    # A task that is placed later, and then finds no room, stops with these same words.
    advice = of_text(f"TaskFailedToStart: {reasons}").advice
    state = f"ECS could not place the task: {quote(reasons) or 'no reason given'}."
    return NotYet(rules.NO_CAPACITY, state, advice=advice or None)
