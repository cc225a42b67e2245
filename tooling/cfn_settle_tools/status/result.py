"""What `status` finds. `--format json` prints it as it is, so every key is public."""

from enum import StrEnum
from typing import TypedDict

CREATED, ADOPTED = "created", "adopted"
# The stages of a service in a move.
NATIVE, OURS = "native", "ours"
STAGES = NATIVE, ADOPTED, OURS


class State(StrEnum):
    IN_SYNC = "in sync"
    DRIFTED = "drifted"
    MISSING = "missing"
    ROLLING_OUT = "rolling out"
    FAILED = "failed"
    UNKNOWN = "unknown"
    # Of a target that no stack holds.
    RETAINED = "retained"
    ORPHANED = "orphaned"
    LEFT_RUNNING = "left running"


TROUBLE = {State.DRIFTED, State.MISSING, State.FAILED, State.ORPHANED, State.LEFT_RUNNING}


class Difference(TypedDict):
    Property: str
    Declared: str
    Live: str


class Resource(TypedDict):
    StackName: str
    LogicalId: str
    Type: str
    PhysicalId: str | None
    Pack: str | None
    Origin: str | None
    Stage: str | None
    State: State
    Drift: list[Difference]
    Details: list[str]


class NativeService(TypedDict):
    """One that no resource of ours has adopted."""

    StackName: str
    LogicalId: str
    PhysicalId: str
    Stage: str


class Leftover(TypedDict):
    """A target that no stack holds."""

    Target: str
    Type: str
    State: State
    Reason: str
    RemoveWith: list[str]


class Installation(TypedDict):
    """`UsedBy` is None unless every stack of the region was read."""

    StackName: str
    Version: str
    UsedBy: list[str] | None


class Status(TypedDict):
    Account: str
    Region: str
    Resources: list[Resource]
    NativeServices: list[NativeService]
    Leftovers: list[Leftover]
    Packs: list[Installation]
    NotChecked: list[str]


def states_in(status: Status) -> list[State]:
    return [each["State"] for each in status["Resources"] + status["Leftovers"]]


def users_of(pack: str | None, resources: list[Resource]) -> list[str]:
    return sorted({each["StackName"] for each in resources if each["Pack"] == pack})
