"""Calls RunTask so that all deliveries of a request arrive at the same task.

Every delivery goes through the same client tokens in the same order, and leaves one only when it
is certain that this token can never run a container. ECS keeps a token for an hour after its task
has ended, and the core makes no change after ServiceTimeout, which is an hour at most.
"""

from itertools import count

from cfn_settle.core.errors import AwsError, Failure, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Lag
from cfn_settle.core.run import Run
from cfn_settle.ecs_common.findings import quote
from cfn_settle.ecs_common.stops import of_text
from cfn_settle.ecs_task import rules
from cfn_settle.ecs_task.overrides import masked


class Launcher:
    """`needs_fargate` says that the task definition runs nowhere else."""

    def __init__(self, run: Run, params: Json, *, needs_fargate: bool) -> None:
        self._run = run
        self._params = params
        self._needs_fargate = needs_fargate
        # What ECS has answered to the current token, in this invocation.
        self._unplaced: NotYet | None = None
        self._conflicts = 0

    @property
    def attempt(self) -> int:
        return next(number for number in count(1) if not self._run.recall(f"ran-nothing-{number}"))

    def start(self) -> str:
        """The ARN of this attempt's task. Raises NotYet while ECS has no room for it."""
        return self._run.once(f"task-{self.attempt}", self._run_task)

    def next_attempt(self) -> None:
        self._run.once(f"ran-nothing-{self.attempt}", lambda: True)
        self._unplaced, self._conflicts = None, 0

    def _run_task(self) -> str:
        # ECS may or may not remember the token of a call that placed nothing. If it does not, a
        # new token would let another delivery place a second task with the old one. So the token
        # is kept, and `count: 1`, which ECS takes for another request, shows which is the case.
        again = {"count": 1} if self._unplaced else {}
        token = self._run.request.token("RunTask", str(self.attempt))
        ecs = self._run.api("ecs").checking(self._rule_out_missing_launch_type)
        ecs = ecs.concealing(lambda text: masked(text, self._params))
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


def _no_capacity(failures: list[Json]) -> NotYet:
    reasons = ", ".join(dict.fromkeys(each.get("reason", "") for each in failures))
    # A task that is placed later, and then finds no room, stops with these same words.
    advice = of_text(f"TaskFailedToStart: {reasons}").advice
    state = f"ECS could not place the task: {quote(reasons) or 'no reason given'}."
    return NotYet(rules.NO_CAPACITY, state, advice=advice or None)
