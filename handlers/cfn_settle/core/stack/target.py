"""What a resource's history says of one target."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from cfn_settle.core.request import Json, carried_id
from cfn_settle.core.stack.history import Attempt, History


class Provenance(Enum):
    MADE = "it was created during a successful attempt of this resource"
    ADOPTED = "it existed when this resource took its id"
    LATER = "it was created since, by someone else"
    UNKNOWN = "the stack's events do not say"


class Target(NamedTuple):
    """`of_id` and `of_properties` are its type's way to tell which target those name."""

    name: str = ""
    history: History = History()
    of_id: Callable[[str], str | None] = lambda _: None
    of_properties: Callable[[Json], str | None] = lambda _: None

    def named_by(self, physical_id: str) -> bool:
        return self.of_id(physical_id) == self.name

    def wanted_by(self, attempt: Attempt) -> bool:
        """True also if the attempt's properties are hidden, or name no target."""
        given = attempt.properties
        return given is None or self.of_properties(given) in {self.name, None}

    def concerns(self, attempt: Attempt) -> bool:
        """Retain also applies after a failed Create, whose id names no target."""
        if attempt.outcome == "SKIPPED" and self.of_id(attempt.physical_id) is None:
            return True
        return self.named_by(attempt.id_before) or self.named_by(attempt.physical_id)

    @property
    def last_attempts(self) -> dict[str, Attempt]:
        """For each id that it has had since the stack was last COMPLETE, that id's last attempt."""
        return {
            physical_id: attempt
            for attempt in self.history.recent
            for physical_id in (attempt.id_before, attempt.physical_id)
            if self.named_by(carried_id(physical_id))
        }

    @property
    def made_current_by(self) -> Attempt | None:
        """The resource's latest Create or Update, if that left it with this target."""
        live = [each for each in self.history.recent if each.action == "Update" or each.applied]
        last = self.last_attempts.get(live[-1].physical_id) if live else None
        return live[-1] if last and not last.deleted else None

    @property
    def id_awaiting_cleanup(self) -> str:
        """The id under which the stack still holds a target that it has replaced."""
        held = (each for each, last in self.last_attempts.items() if not last.deletes)
        return next(filter(self.named_by, held), "")

    def let_go_since(self, moment: float) -> bool:
        """Whether the stack has retained or deleted it since then. True if that is unknown."""
        since = [a for a in self.history.attempts if a.ended >= moment and self.concerns(a)]
        return since[-1].deletes if since else not self.history.covers(moment)

    def made_by_failed_attempt(self, created_at: float) -> bool:
        failed = (each for each in self.history.attempts if not (each.deletes or each.succeeded))
        return any(each.was_at_work(created_at) and self.wanted_by(each) for each in failed)

    def provenance(self, created_at: float) -> Provenance:
        for each in self.history.attempts:
            if each.applied and each.ended >= created_at and self.named_by(each.physical_id):
                if each.began <= created_at:
                    return Provenance.MADE
                # An update of only a policy is logged like any other, and sends no request.
                if each.id_before != each.physical_id:
                    return Provenance.ADOPTED
        if self.history.covers(created_at) and not self.made_by_failed_attempt(created_at):
            return Provenance.LATER
        return Provenance.UNKNOWN
