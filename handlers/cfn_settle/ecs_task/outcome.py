"""How is a task going: still running, done, failed, or never started and worth another try?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
    """The container whose exit code counts, and all those whose end stops the task."""

    main: str
    essential: Sequence[str]

    @classmethod
    def of(cls, definition: Json, named: str = "") -> Self:
        """Raises Failure unless `named`, the Container property, picks one essential container,
        which ECS does not restart."""
        defined = {each["name"]: each for each in definition["containerDefinitions"]}
        essential = [name for name in defined if defined[name].get("essential", True)]
        subject = f"Task definition {name_in(definition.get('taskDefinitionArn', ''))}".strip()
        main = named or (essential[0] if len(essential) == 1 else "")
        if main not in essential:
            problem = "has several essential containers"
            if named in defined:
                problem = f'does not stop when "{named}" ends, as that container is not essential'
            elif named:
                problem = f'has no container "{named}"'
            raise Failure(f"{subject} {problem}. Set Container to {' or '.join(essential)}.")
        if defined[main].get("restartPolicy", {}).get("enabled"):
            raise Failure(
                f'{subject} has a RestartPolicy on "{main}", so ECS could run the command again '
                "when it ends. Give the task a task definition without one."
            )
        return cls(main, essential)


@dataclass(frozen=True)
class Facts:
    task: Json
    containers: Containers

    @property
    def id(self) -> str:
        return name_in(self.task["taskArn"])

    @property
    def status(self) -> str:
        return str(self.task.get("lastStatus"))

    @property
    def container(self) -> str:
        return self.containers.main

    @property
    def exit_code(self) -> int | None:
        found = (each.get("exitCode") for each in self.listed if each["name"] == self.container)
        return next(found, None)

    @property
    def out_of_memory(self) -> bool:
        """Only a child process may have been killed: aws/amazon-ecs-agent#2467."""
        return any("OutOfMemory" in _reason(c) for c in self.listed if c["name"] == self.container)

    @property
    def listed(self) -> list[Json]:
        return list(self.task.get("containers", []))

    @property
    def complete(self) -> bool:
        return "stopCode" in self.task and self.exit_code is not None

    @property
    def ran(self) -> bool:
        return "startedAt" in self.task or any("exitCode" in each for each in self.listed)

    @property
    def failed_to_start(self) -> bool:
        return self.task.get("stopCode") == "TaskFailedToStart"

    @property
    def stopped_from_outside(self) -> bool:
        return self.task.get("stopCode") != "EssentialContainerExited"

    @property
    def may_start_next_time(self) -> bool:
        """Only if it is certain that no container ran, and the cause is one that may heal."""
        said = " ".join([self.task.get("stoppedReason", ""), *map(_reason, self.listed)])
        row = of_stop(self.task)
        known = row is not UNKNOWN and not any(fragment in said for fragment in _UNCERTAIN)
        heals = row.kind in {Kind.TRANSIENT, Kind.CAPACITY}
        return self.failed_to_start and not self.ran and known and heals

    @property
    def failed_sidecar(self) -> str:
        """ECS does not say which essential container ended first, and stopped the others."""
        failed = (each["name"] for each in self.listed if _failed_by_itself(each))
        others = set(self.containers.essential) - {self.container}
        return next((name for name in failed if name in others), "")


# fmt: off
OUTCOMES: tuple[Row[Facts, Verdict], ...] = (
    Row("running", lambda f: not has_stopped(f.task), Verdict.WAITING,
        "Task {id} is {status}."),
    Row("may-start", lambda f: f.may_start_next_time, Verdict.TRY_AGAIN,
        "The task did not start."),
    Row("failed-to-start", lambda f: f.failed_to_start, Verdict.FAILED,
        "The task failed to start."),
    Row("stopped", lambda f: f.stopped_from_outside, Verdict.FAILED,
        "The task was stopped from outside, so its work may be unfinished."),
    Row("no-exit-code", lambda f: f.exit_code is None, Verdict.FAILED,
        'Container "{container}" has no exit code, so it may not have run.'),
    Row("exit-code", lambda f: f.exit_code != 0, Verdict.FAILED,
        'Container "{container}" ended with exit code {exit_code}.'),
    Row("out-of-memory", lambda f: f.out_of_memory, Verdict.FAILED,
        'A process of container "{container}" was killed, so its work may be unfinished.'),
    Row("sidecar-failed", lambda f: f.failed_sidecar, Verdict.FAILED,
        'Essential container "{failed_sidecar}" failed, which may have stopped "{container}" '
        "early. If it always ends so when it is stopped, set Essential: false on it."),
    Row("done", always, Verdict.DONE,
        'Container "{container}" of task {id} ended with exit code 0.'),
)
# fmt: on


def judge(task: Json, containers: Containers) -> Decision[Verdict]:
    return decide(OUTCOMES, Facts(task, containers))


def explain(task: Json, containers: Containers) -> Iterator[Finding]:
    """Why a task failed, and the fix."""
    facts, decision = Facts(task, containers), judge(task, containers)
    yield cause(decision.sentence)
    # A sidecar that ECS stopped is no news, and neither is an exit code that has just been given.
    told = [c for c in facts.listed if c["name"] == containers.main or _failed_by_itself(c)]
    shown = [each | {"reason": masked(_reason(each), task)} for each in told]
    for each in shown:
        if each["name"] == containers.main and decision.name == "exit-code":
            del each["exitCode"]
    said = {"stoppedReason": masked(task.get("stoppedReason", "no reason given"), task)}
    findings = stopped_task.explain(task | said | {"containers": shown})
    yield from (finding for finding in findings if finding.label is Label.CAUSE)
    row = of_stop(task | {"containers": told})
    if task.get("stopCode") == "SpotInterruption":
        yield fix("Run it on capacity that is not Spot.")
    elif row.advice and row.kind is not Kind.CLEAN_EXIT:
        yield fix(row.advice)


def log(read: Read, task: Json, containers: Containers, *, quoted: bool) -> Iterator[Finding]:
    """The log of the container that failed. Either of its reads may raise AwsError."""
    facts = Facts(task, containers)
    culprit = facts.failed_sidecar if facts.exit_code in {0, *STOPPED_BY_ECS} else ""
    for each in stopped_task.log(read, task, quoted=quoted, container=culprit or containers.main):
        yield each._replace(text=masked(each.text, task)) if each.label is Label.LOG_LINE else each


def _reason(container: Json) -> str:
    return str(container.get("reason", ""))


def _failed_by_itself(container: Json) -> bool:
    return bool(_reason(container)) or container.get("exitCode") not in {None, 0, *STOPPED_BY_ECS}
