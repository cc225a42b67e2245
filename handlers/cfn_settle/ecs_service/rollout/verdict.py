"""How a rollout is going: done, waiting or failed."""

from enum import Enum
from typing import NamedTuple

from cfn_settle.core.rules import Wait
from cfn_settle.ecs_common.findings import Finding
from cfn_settle.ecs_service.rollout.progress import Progress


class Outcome(Enum):
    """What a row decides. The row's name and this value are its line in docs/rollouts.md."""

    SUCCEED = "succeed"
    WAIT = "wait"
    READ_AGAIN = "read again, for 5 minutes at most"
    FOLLOW = "follow the later deployment"
    REDEPLOY = "deploy it again"
    FAIL = "fail"
    CANNOT_HEAL = "fail: waiting cannot help"
    JUDGE_PROGRESS = "judge its progress"
    UNCHANGED = "as above"


class Done(NamedTuple):
    note: str = ""


class Waiting(NamedTuple):
    """With `successor`, a later deployment runs what we asked for. `redeploy` asks for one."""

    rule: Wait
    state: str
    advice: str | None = None
    more_time_helps: bool = False
    successor: bool = False
    redeploy: bool = False
    progress: Progress | None = None


class Failed(NamedTuple):
    """`detail` is what ECS said. `headline` and `findings`, if any, are `cause` in its parts."""

    cause: str
    detail: str = ""
    may_heal: bool = False
    headline: str = ""
    findings: tuple[Finding, ...] = ()


Verdict = Done | Waiting | Failed
