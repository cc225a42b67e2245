"""Why ECS stops a task, whether waiting can help, and the fix.

The first row that matches decides. A stop that matches none may heal.
"""

from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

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


@dataclass(frozen=True)
class Message:
    """`says` is a fragment of ECS's text. Fragments joined by " … " must all occur."""

    says: str
    kind: Kind
    advice: str = ""

    def matches(self, text: str) -> bool:
        return all(fragment in text for fragment in self.says.split(" … "))


ADD_CAPACITY = "Add capacity that fits the task, or ask for less."
ADD_INSTANCES = "Add instances to the cluster."
ADD_ZONES = "Add subnets in other zones, or deploy later."
RAISE_QUOTA = "Raise the quota, or run fewer tasks."
CHECK_AGENT = "Check the ECS agent on the instances."
CHECK_ROLE = "Check that the role exists, and that it trusts ECS."
_IMAGE = "Check the image name and tag."
_PLATFORM = "Build the image for the task's CPU architecture."
_ENTRY_POINT = "Check the container's entry point and command."
_HEALTH = "Check the health check's path and port, and HealthCheckGracePeriodSeconds."
_EXITED = "Essential container in task exited"

UNKNOWN = Message("", Kind.TRANSIENT)
CLEAN_EXIT = Message(
    _EXITED, Kind.CLEAN_EXIT, "A service's container must keep running. Check its command."
)

# Matched against the stop code, the stopped reason and the containers' reasons.
# fmt: off
STOPS = (
    Message("UserInitiated", Kind.ROUTINE),
    Message("SpotInterruption", Kind.ROUTINE),
    Message("TerminationNotice", Kind.ROUTINE),
    Message("InfrastructureHealth", Kind.ROUTINE),
    Message("Scaling activity initiated by", Kind.ROUTINE),
    Message("Availability Zone rebalancing", Kind.ROUTINE),

    Message("TaskFailedToStart: RESOURCE:", Kind.CAPACITY, ADD_CAPACITY),
    Message("TaskFailedToStart: ATTRIBUTE", Kind.CAPACITY,
            "Add instances with the attributes that the task needs."),
    Message("placement constraint unsatisfied", Kind.CAPACITY,
            "Check PlacementConstraints against the instances."),
    Message("TaskFailedToStart: AGENT", Kind.CAPACITY, CHECK_AGENT),
    Message("NO ACTIVE INSTANCES", Kind.CAPACITY, ADD_INSTANCES),
    Message("EMPTY CAPACITY PROVIDER", Kind.CAPACITY,
            "Check that the capacity provider can scale out."),
    Message("Capacity is unavailable at this time", Kind.CAPACITY, ADD_ZONES),
    Message("reached the limit on the number of", Kind.CAPACITY, RAISE_QUOTA),

    Message("CannotPullContainerError … not found", Kind.PERMANENT, _IMAGE),
    Message("CannotPullContainerError … manifest unknown", Kind.PERMANENT, _IMAGE),
    Message("CannotPullContainerError … invalid reference format", Kind.PERMANENT, _IMAGE),
    Message("CannotPullContainerError … matching platform", Kind.PERMANENT, _PLATFORM),
    Message("exec format error", Kind.PERMANENT, _PLATFORM),
    Message("executable file not found", Kind.PERMANENT, _ENTRY_POINT),
    Message("exec: … no such file or directory", Kind.PERMANENT, _ENTRY_POINT),
    Message("exec: … permission denied", Kind.PERMANENT, _ENTRY_POINT),
    Message("OutOfMemory", Kind.PERMANENT, "Give the container more memory."),

    Message("no space left on device", Kind.TRANSIENT,
            "Give the task more storage, or use a smaller image."),
    Message("CannotPullContainerError", Kind.TRANSIENT,
            "Check the image name, and that tasks can reach the registry and may pull from it."),
    Message("unable to pull secrets", Kind.TRANSIENT,
            "Check the secret's ARN, the execution role and the routes."),
    Message("failed to validate logger args", Kind.TRANSIENT,
            "Check the log group and the execution role."),
    Message("ResourceInitializationError", Kind.TRANSIENT,
            "Check the execution role, and the subnets' routes."),
    Message("unable to assume", Kind.TRANSIENT, CHECK_ROLE),
    Message("failed ELB health checks", Kind.TRANSIENT, _HEALTH),
    Message("failed container health checks", Kind.TRANSIENT,
            "Check the container's HealthCheck and StartPeriod."),
    Message("CannotStartContainerError", Kind.TRANSIENT, _ENTRY_POINT),
    Message("CannotCreateVolumeError", Kind.TRANSIENT, "Check the task's volumes."),
    Message("EBS volume", Kind.TRANSIENT, "Check VolumeConfigurations, its role and its KMS key."),
    Message("ContainerRuntime", Kind.TRANSIENT),
    Message("CannotInspectContainerError", Kind.TRANSIENT),
    Message("InternalError", Kind.TRANSIENT),
    Message("network interface", Kind.TRANSIENT, "Check that the subnets have free addresses."),
    Message(_EXITED, Kind.TRANSIENT, "Read the container's log."),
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
