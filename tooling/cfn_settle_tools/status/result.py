"""What `status` finds."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from cfn_settle.core.stack.records import Record
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_service.drift import Drift
from cfn_settle_tools.account.inventory import Deployed
from cfn_settle_tools.account.packs import Pack
from cfn_settle_tools.account.stacks import Stack

CREATED, ADOPTED = "created", "adopted"
RETAINED, ORPHANED, LEFT_RUNNING = "retained", "orphaned", "left running"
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


TROUBLE = {State.DRIFTED, State.MISSING, State.FAILED}


@dataclass(frozen=True)
class Health:
    """`origin` is empty where the target does not say. `details` are sentences."""

    state: State
    origin: str = ""
    drift: tuple[Drift, ...] = ()
    details: tuple[str, ...] = ()


class Leftover(NamedTuple):
    """A target that no stack holds. `commands` would remove it."""

    target: str
    type: str
    mark: str
    reason: str
    commands: tuple[str, ...]


@dataclass
class Status:
    """`whole_region` says that every stack was read, so that a pack's users are all known.

    `native_services` are those that no resource of ours has adopted.
    """

    account: str
    region: str
    whole_region: bool
    resources: list[tuple[Deployed, Health]] = field(default_factory=list)
    native_services: list[tuple[Stack, Record]] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
    packs: list[Pack] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)

    @property
    def in_trouble(self) -> bool:
        orphans = any(each.mark != RETAINED for each in self.leftovers)
        return orphans or any(health.state in TROUBLE for _, health in self.resources)

    def users(self, pack: Pack | None) -> list[Deployed]:
        return [each for each, _ in self.resources if each.pack == pack]


def stage_of(resource: Deployed) -> str | None:
    """A service is adopted for as long as a native resource of its stack has it too."""
    if resource.kind is not EcsService or not resource.target:
        return None
    natives = (each.physical_id for each in resource.stack.of_type(EcsService.native_type))
    adopts = resource.target in natives or "AdoptFrom" in (resource.properties or {})
    return ADOPTED if adopts else OURS


def compared(
    resource: Deployed, origin: str, drift: list[Drift], unknown: list[str] | None = None
) -> Health:
    """For a target that is there. `unknown` names the properties that could not be compared."""
    details = []
    if resource.properties is None:
        details.append("Its stack events hide its properties, so there is nothing to compare.")
    elif unknown:
        details.append(f"Not compared, as the stack hides their values: {', '.join(unknown)}.")
    state = State.DRIFTED if drift else State.UNKNOWN if details else State.IN_SYNC
    return Health(state, origin, tuple(drift), tuple(details))
