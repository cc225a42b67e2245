"""Waits for a listener to reach a target group.

ECS allows an account five writes a second, for all of its stacks. So while the target group has no
load balancer, DescribeTargetGroups is polled, and the refused write is seldom repeated.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from cfn_settle.core import clock
from cfn_settle.core.errors import AwsError, NotYet, OutOfTime
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Pace
from cfn_settle.core.run import Run
from cfn_settle.ecs_service.rules import TARGET_GROUP_UNATTACHED

_POLLING = replace(TARGET_GROUP_UNATTACHED, pace=Pace(shortest=2, share=1 / 15, longest=10))
# ECS has the last word, in case DescribeTargetGroups lags behind it.
_WRITE_EVERY = 60


def once_attached(run: Run, write: Callable[[], Json]) -> Json:
    """The answer to `write`. A NotYet of any other rule goes to the caller's own wait."""
    refusal: NotYet | None = None
    refused_at = 0.0

    def attempt() -> Json | NotYet:
        nonlocal refusal, refused_at
        if refusal and clock.now() < refused_at + _WRITE_EVERY and _is_unattached(run, refusal):
            raise NotYet(_POLLING, "The target group has no load balancer.", advice=refusal.advice)
        try:
            return write()
        except NotYet as error:
            if error.rule is not TARGET_GROUP_UNATTACHED:
                return error
            refusal, refused_at = error, clock.now()
        rule = _POLLING if _is_unattached(run, refusal) else TARGET_GROUP_UNATTACHED
        raise NotYet(rule, error=refusal.error, advice=refusal.advice)

    try:
        answer = run.until(attempt)
    except OutOfTime as timeout:
        detail = timeout.detail or str(refusal or "")
        raise OutOfTime(timeout.cause, detail, timeout.rule) from None
    if isinstance(answer, NotYet):
        raise answer
    return answer


def _is_unattached(run: Run, refusal: NotYet) -> bool:
    """False if the target group that ECS named cannot be read."""
    if not (arns := re.findall(r"arn:\S+:targetgroup/[\w/-]+", str(refusal))):
        return False
    try:
        found = run.api("elbv2").read("DescribeTargetGroups", TargetGroupArns=arns)
    except AwsError:
        return False
    return not all(group.get("LoadBalancerArns") for group in found["TargetGroups"])
