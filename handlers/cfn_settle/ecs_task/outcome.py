"""How is a task going: still running, done, failed, or never started and worth another try?"""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple, Self

from cfn_settle.core.arn import name_in
from cfn_settle.core.decision import Decision, Row, always, decide
from cfn_settle.core.errors import Failure
from cfn_settle.core.request import Json
from cfn_settle.ecs_common import stopped_task
from cfn_settle.ecs_common.findings import Finding, Label, cause, fix
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_common.stops import STOPPED_BY_ECS, UNKNOWN, Kind, of_stop
from cfn_settle.ecs_task.overrides import masked
from cfn_settle.ecs_task.tasks import has_stopped

# With these, ECS may have lost track of a container that did start.
_UNCERTAIN = ("ContainerRuntime", "CannotInspect", "CannotStartContainer", "InternalError")


class Verdict(Enum):
    WAITING = "waiting"
    DONE = "done"
    TRY_AGAIN = "tried again"
    FAILED = "failed"


class Containers(NamedTuple):
    """The container whose exit code counts, and the others whose end stops the task.

    `ended_first` is one of those others, if `main` was seen to run on after it had stopped.
    """

    main: str
    sidecars: list[str]
    ended_first: str = ""

    @classmethod
    def of(cls, definition: Json, named: str = "") -> Self:
        """Raises Failure unless `named`, the Container property, picks one essential container,
        which ECS does not restart."""
        defined = {each["name"]: each for each in definition["containerDefinitions"]}
        essential = [name for name in defined if defined[name].get("essential", True)]
        subject = f"Task definition {name_in(definition['taskDefinitionArn'])}"
        main = named or (essential[0] if len(essential) == 1 else "")
        if main not in essential:
            problem = _why_not_main(named, defined)
            raise Failure(f"{subject} {problem}. Set Container to {' or '.join(essential)}.")
        if defined[main].get("restartPolicy", {}).get("enabled"):
            raise Failure(
                f'{subject} has a RestartPolicy on "{main}", so ECS could run the command again '
                "when it ends. Give the task a task definition without one."
            )
        return cls(main, [name for name in essential if name != main])

    def stopped_before_main(self, task: Json) -> str:
        """A sidecar that this read shows stopped, while ECS stops the task and `main` runs."""
        status = {each["name"]: each.get("lastStatus") for each in task.get("containers", [])}
        if task.get("desiredStatus") != "STOPPED" or status.get(self.main) != "RUNNING":
            return ""
        return next((name for name in self.sidecars if status.get(name) == "STOPPED"), "")


def _why_not_main(named: str, defined: Json) -> str:
    if named in defined:
        return f'does not stop when "{named}" ends, as that container is not essential'
    return f'has no container "{named}"' if named else "has several essential containers"


class Facts:
    """One read of a task, in the terms of the rows below."""

    def __init__(self, task: Json, containers: Containers) -> None:
        self.task = task
        self.id = name_in(task["taskArn"])
        self.status = task.get("lastStatus")
        self.stop_code = task.get("stopCode")
        self.container, self.sidecars, self.ended_first = containers
        self.listed: list[Json] = task.get("containers", [])
        self.main: Json = {each["name"]: each for each in self.listed}.get(self.container, {})
        self.exit_code = self.main.get("exitCode")

    @property
    def has_details(self) -> bool:
        """ECS can show a task as STOPPED before it shows why."""
        return self.exit_code is not None and self.stop_code is not None

    @property
    def ran(self) -> bool:
        return "startedAt" in self.task or any("exitCode" in each for each in self.listed)

    @property
    def failed_sidecar(self) -> str:
        failed = (each["name"] for each in self.listed if _failed_by_itself(each))
        return next((name for name in failed if name in self.sidecars), "")

    def may_start_next_time(self) -> bool:
        """Only if it is certain that no container ran, and the cause is one that may heal."""
        if self.stop_code != "TaskFailedToStart" or self.ran:
            return False
        said = " ".join([self.task.get("stoppedReason", ""), *map(_reason, self.listed)])
        if any(fragment in said for fragment in _UNCERTAIN):
            return False
        stop = of_stop(self.task)
        return stop is not UNKNOWN and stop.kind in {Kind.TRANSIENT, Kind.CAPACITY}


# fmt: off
OUTCOMES: tuple[Row[Facts, Verdict], ...] = (
    Row("running", lambda f: not has_stopped(f.task), Verdict.WAITING,
        "Task {id} is {status}."),
    Row("may-start", Facts.may_start_next_time, Verdict.TRY_AGAIN,
        "The task did not start."),
    Row("failed-to-start", lambda f: f.stop_code == "TaskFailedToStart", Verdict.FAILED,
        "The task failed to start."),
    Row("stopped", lambda f: f.stop_code != "EssentialContainerExited", Verdict.FAILED,
        "The task was stopped from outside, so its work may be unfinished."),
    Row("no-exit-code", lambda f: f.exit_code is None, Verdict.FAILED,
        'Container "{container}" has no exit code, so it may not have run.'),
    Row("sidecar-ended-first", lambda f: f.ended_first, Verdict.FAILED,
        'Essential container "{ended_first}" ended first, so ECS stopped "{container}", whose '
        "work may be unfinished."),
    Row("exit-code", lambda f: f.exit_code != 0, Verdict.FAILED,
        'Container "{container}" ended with exit code {exit_code}.'),
    # The container exits 0 if only a child process was killed: aws/amazon-ecs-agent#2467.
    Row("out-of-memory", lambda f: "OutOfMemory" in _reason(f.main), Verdict.FAILED,
        'A process of container "{container}" was killed, so its work may be unfinished.'),
    Row("sidecar-failed", lambda f: f.failed_sidecar, Verdict.FAILED,
        'Essential container "{failed_sidecar}" failed, which may have stopped "{container}" '
        "early. If it always ends so when it is stopped, set Essential: false on it."),
    Row("done-beside-sidecar", lambda f: f.sidecars, Verdict.DONE,
        'Container "{container}" of task {id} ended with exit code 0. ECS does not record whether '
        "another essential container ended first and cut it short. To rule that out, exit "
        "non-zero on SIGTERM, or set Essential: false on the others."),
    Row("done", always, Verdict.DONE,
        'Container "{container}" of task {id} ended with exit code 0.'),
)
# fmt: on


def judge(task: Json, containers: Containers) -> Decision[Verdict]:
    return decide(OUTCOMES, Facts(task, containers))


def explain(task: Json, containers: Containers) -> Iterator[Finding]:
    """Why a task failed, and the fix."""
    facts = Facts(task, containers)
    decision = decide(OUTCOMES, facts)
    yield cause(decision.sentence)
    # A sidecar that ECS stopped is left out, and so is an exit code that the sentence has given.
    relevant = [each for each in facts.listed if each is facts.main or _failed_by_itself(each)]
    yield from _causes(task, relevant, containers.main if decision.name == "exit-code" else "")
    stop = of_stop(task | {"containers": relevant})
    if facts.stop_code == "SpotInterruption":
        yield fix("Run it on capacity that is not Spot.")
    elif stop.advice and stop.kind is not Kind.CLEAN_EXIT:
        yield fix(stop.advice)


def _causes(task: Json, containers: list[Json], omit_exit_code_of: str) -> Iterator[Finding]:
    """What ECS says of the task and of these containers, with Environment values masked."""
    shown = [each | {"reason": masked(_reason(each), task)} for each in containers]
    for each in shown:
        if each["name"] == omit_exit_code_of:
            del each["exitCode"]
    said = {"stoppedReason": masked(task.get("stoppedReason", "no reason given"), task)}
    findings = stopped_task.explain(task | said | {"containers": shown})
    return (finding for finding in findings if finding.label is Label.CAUSE)


def log(read: Read, task: Json, containers: Containers, *, quoted: bool) -> Iterator[Finding]:
    """The log of the container that failed. Either of its reads may raise AwsError."""
    facts = Facts(task, containers)
    culprit = containers.main
    if containers.ended_first:
        culprit = containers.ended_first
    elif facts.failed_sidecar and facts.exit_code in {0, *STOPPED_BY_ECS}:
        culprit = facts.failed_sidecar
    for each in stopped_task.log(read, task, quoted=quoted, container=culprit):
        yield each._replace(text=masked(each.text, task)) if each.label is Label.LOG_LINE else each


def _reason(container: Json) -> str:
    return str(container.get("reason", ""))


def _failed_by_itself(container: Json) -> bool:
    return bool(_reason(container)) or container.get("exitCode") not in {None, 0, *STOPPED_BY_ECS}
