"""Why ECS stops a task, whether waiting can help, and the fix.

The first row that matches decides. A stop that matches none may heal.
"""

from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from cfn_settle.core.clock import minutes
from cfn_settle.core.request import Json


class Kind(Enum):
    ROUTINE = "no failure"
    PERMANENT = "cannot heal"
    TRANSIENT = "may heal"
    CAPACITY = "no capacity"
    CLEAN_EXIT = "exit code 0"


# For how many seconds each kind of trouble must go on before it counts as a failure.
BUDGETS = {
    Kind.PERMANENT: 90.0,
    Kind.TRANSIENT: minutes(5),
    Kind.CAPACITY: minutes(10),
    Kind.CLEAN_EXIT: minutes(10),
}


class Message(NamedTuple):
    """`says` is a fragment of ECS's text. Fragments joined by " … " must all occur."""

    says: str
    kind: Kind
    advice: str = ""

    def matches(self, text: str) -> bool:
        return all(fragment in text for fragment in self.says.split(" … "))


def messages(kind: Kind, advice_by_text: dict[str, str]) -> list[Message]:
    return [Message(says, kind, advice) for says, advice in advice_by_text.items()]


ADD_CAPACITY = "Add capacity that fits the task, or ask for less."
ADD_INSTANCES = "Add instances to the cluster."
ADD_ZONES = "Add subnets in other zones, or deploy later."
RAISE_QUOTA = "Raise the quota, or run fewer tasks."
CHECK_AGENT = "Check the ECS agent on the instances."
CHECK_ROLE = "Check that the role exists, and that it trusts ECS."
_IMAGE = "Check the image name and tag."
_PLATFORM = "Build the image for the task's CPU architecture."
_ENTRY_POINT = "Check the container's entry point and command."
_EXITED = "Essential container in task exited"

UNKNOWN = Message("", Kind.TRANSIENT)
CLEAN_EXIT = Message(
    _EXITED, Kind.CLEAN_EXIT, "A service's container must keep running. Check its command."
)

# Matched against the stop code, the stopped reason and the containers' reasons.
# fmt: off
STOPS = (
    *messages(Kind.ROUTINE, {
        "UserInitiated": "",
        "SpotInterruption": "",
        "TerminationNotice": "",
        "InfrastructureHealth": "",
        "Scaling activity initiated by": "",
        "Availability Zone rebalancing": "",
    }),
    *messages(Kind.CAPACITY, {
        "TaskFailedToStart: RESOURCE:": ADD_CAPACITY,
        "TaskFailedToStart: ATTRIBUTE": "Add instances with the attributes that the task needs.",
        "placement constraint unsatisfied": "Check PlacementConstraints against the instances.",
        "TaskFailedToStart: AGENT": CHECK_AGENT,
        "NO ACTIVE INSTANCES": ADD_INSTANCES,
        "EMPTY CAPACITY PROVIDER": "Check that the capacity provider can scale out.",
        "Capacity is unavailable at this time": ADD_ZONES,
        "reached the limit on the number of": RAISE_QUOTA,
    }),
    *messages(Kind.PERMANENT, {
        "CannotPullContainerError … not found": _IMAGE,
        "CannotPullContainerError … manifest unknown": _IMAGE,
        "CannotPullContainerError … invalid reference format": _IMAGE,
        "CannotPullContainerError … matching platform": _PLATFORM,
        "exec format error": _PLATFORM,
        "executable file not found": _ENTRY_POINT,
        "exec: … no such file or directory": _ENTRY_POINT,
        "exec: … permission denied": _ENTRY_POINT,
        "OutOfMemory": "Give the container more memory.",
    }),
    *messages(Kind.TRANSIENT, {
        "no space left on device": "Give the task more storage, or use a smaller image.",
        "CannotPullContainerError":
            "Check the image name, and that tasks can reach the registry and may pull from it.",
        "unable to pull secrets": "Check the secret's ARN, the execution role and the routes.",
        "failed to validate logger args": "Check the log group and the execution role.",
        "ResourceInitializationError": "Check the execution role, and the subnets' routes.",
        "unable to assume": CHECK_ROLE,
        "failed ELB health checks":
            "Check the health check's path and port, and HealthCheckGracePeriodSeconds.",
        "failed container health checks": "Check the container's HealthCheck and StartPeriod.",
        "CannotStartContainerError": _ENTRY_POINT,
        "CannotCreateVolumeError": "Check the task's volumes.",
        "EBS volume": "Check VolumeConfigurations, its role and its KMS key.",
        "ContainerRuntime": "",
        "CannotInspectContainerError": "",
        "InternalError": "",
        "network interface": "Check that the subnets have free addresses.",
        _EXITED: "Read the container's log.",
    }),
    # A task that fails its health checks has this stop code too, so it comes last.
    Message("ServiceSchedulerInitiated", Kind.ROUTINE),
)
# fmt: on

# When one container ends, ECS stops the others with SIGKILL (137) or SIGTERM (143).
STOPPED_BY_ECS = {137, 143}


@lru_cache(maxsize=256)  # A crash loop repeats one text, which is looked up at every poll.
def of_text(said: str) -> Message:
    return next((row for row in STOPS if row.matches(said)), UNKNOWN)


def of_stop(task: Json) -> Message:
    containers = task.get("containers", [])
    reasons = (container.get("reason", "") for container in containers)
    row = of_text(" ".join([task.get("stopCode", ""), task.get("stoppedReason", ""), *reasons]))
    own_exits = {container.get("exitCode") for container in containers} - {None, *STOPPED_BY_ECS}
    return CLEAN_EXIT if row.says == _EXITED and own_exits == {0} else row
