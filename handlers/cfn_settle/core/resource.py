"""What a resource type supplies. The core does the protocol around it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import ClassVar, NamedTuple

from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.rules import Rule
from cfn_settle.core.run import Run
from cfn_settle.core.stack.event_log import around, since
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.target import Provenance as Provenance
from cfn_settle.core.stack.target import Target


class Effect(Enum):
    NONE = "no change"
    IN_PLACE = "in place"
    REPLACE = "replacement"
    REFUSED = "refused"
    UNKNOWN = "unknown until deploy"


class Plan(NamedTuple):
    """What a change of properties does, and which of them decide that."""

    effect: Effect
    because: tuple[str, ...] = ()
    why: str = ""


class Result(NamedTuple):
    physical_id: str
    attributes: dict[str, str]


class Cause(Enum):
    DELETE = "the resource was removed or replaced, or its stack deleted"
    ROLLBACK = "a rollback deletes a resource that had succeeded"
    FAILED_CREATE = "the Delete after a Create that failed or was cancelled"
    UNDO = "a Create or a replacement undoes its own work"


class Removal(NamedTuple):
    """A target that is to go, and the `cause`.

    `properties` holds only the valid ones. `physical_id` is empty if the target never had one.
    `whole_stack` says that the stack is being deleted, or its create rolled back.
    """

    target: str
    physical_id: str
    properties: Json
    undo: bool = False
    settled: bool = False
    rollback: bool = False
    whole_stack: bool = False

    @property
    def cause(self) -> Cause:
        if self.undo:
            return Cause.UNDO
        if not self.settled:
            return Cause.FAILED_CREATE
        return Cause.ROLLBACK if self.rollback else Cause.DELETE


class Holding(ABC):
    """A target that this resource created or adopted. The core decides whether it may go."""

    # When the request that last claimed the target was issued, and when the target was created.
    since: float | None = None
    created_at: float | None = None
    # False if no tag or physical id marks the target as ours, so that only its age can tell.
    marked: bool = True
    # A resource of the stack that has handed the target over, and so does not count as using it.
    predecessor: str = ""

    @abstractmethod
    def give_up(self) -> None:
        """Remove what was created, release what was adopted, and wait until that is so."""

    def taken(self) -> bool:
        """Whether another resource has claimed the target since it was found."""
        return False

    def leave_to(self, logical_id: str) -> str | None:
        """Another resource of the stack uses the target, and now holds it as adopted.

        May return a sentence for the reason, in place of the usual one.
        """
        return None


class Resource(ABC):
    """A *target* is the thing in AWS, named by a string. Several physical ids may name one."""

    type_name: ClassVar[str]
    attributes: ClassVar[Mapping[str, str]]
    rules: ClassVar[Sequence[Rule]]
    # Matches this type's physical ids. Its first group is the target.
    id_pattern: ClassVar[str]
    bulky_attribute: ClassVar[str] = ""
    native_type: ClassVar[str] = ""
    # Whether two resources of this type can use one target.
    shares_targets: ClassVar[bool] = True

    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    @abstractmethod
    def schema(cls) -> Schema: ...

    @classmethod
    def plan(cls, old: Json, new: Json) -> Plan:
        """What the templates alone say of an update."""
        members = cls.schema().members
        changed = tuple(name for name in members if old.get(name) != new.get(name))
        if replacing := tuple(name for name in changed if members[name].replaces):
            return Plan(Effect.REPLACE, replacing)
        return Plan(Effect.IN_PLACE if changed else Effect.NONE, changed)

    @classmethod
    def target_of(cls, physical_id: str) -> str | None:
        """None for an id that this type did not issue."""
        match = re.fullmatch(cls.id_pattern, physical_id, re.ASCII)
        return match[1] if match else None

    @classmethod
    def physical_ids(cls, target: str) -> tuple[str, ...]:
        """The ids under which another stack may use the target, which is then not deleted."""
        return ()

    @classmethod
    def why_released(cls, physical_id: str, properties: Json) -> str:
        """Why an ordinary Delete only lets go of the target, if the id and properties say so."""
        return ""

    def target_for(self, properties: Json) -> str | None:
        """What a Create with these properties acts on. None if they do not say."""
        parts = [properties.get(n) for n, each in self.schema().members.items() if each.replaces]
        return None if None in parts else "|".join(map(str, parts))

    def replacement(self, physical_id: str, old: Json, new: Json) -> str | None:
        """The target that must replace the current one, or None to update in place.

        The id decides, not `old`: in a rollback, `old` may never have existed.
        """
        target = self.target_for(new)
        return None if target == self.target_of(physical_id) else target

    @abstractmethod
    def create(self, target: str, properties: Json) -> Result:
        """Make or adopt the target. Safe to repeat, and to resume from any point."""

    def replace(self, physical_id: str, old: Json, target: str, new: Json) -> Result:
        """Make the target that replaces `physical_id`, which a later Delete removes."""
        return self.create(target, new)

    @abstractmethod
    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        """Change the target in place, keeping the id. `old` holds valid properties only."""

    @abstractmethod
    def find(self, removal: Removal) -> Holding | None:
        """What this resource holds of the target. None if that is gone or is not ours."""

    def in_history(self, target: str, history: History) -> Target:
        def target_for(given: Json) -> str | None:
            return self.target_for(self.schema().parse_lenient(given))

        return Target(target, history, self.target_of, target_for)

    def was_retained(self, target: str, claimed_at: float) -> bool:
        """Whether the stack has let go of a target since this resource claimed it."""
        history = self.run.barrier.history(since(claimed_at))
        return self.in_history(target, history).let_go_since(claimed_at)

    def left_by_failed_attempt(self, target: str, created_at: float) -> bool:
        """Whether an earlier Create or replacement of this resource made a target, and failed."""
        known = self.in_history(target, self.run.barrier.history(around(created_at)))
        return known.made_by_failed_attempt(created_at) and not known.let_go_since(created_at)

    def provenance(self, target: str, created_at: float) -> Provenance:
        """What the stack's events prove of a target that has lost our tags."""
        history = self.run.barrier.history(around(created_at))
        return self.in_history(target, history).provenance(created_at)
