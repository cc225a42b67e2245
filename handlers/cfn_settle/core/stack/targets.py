"""What a resource's history says of one target."""

from collections.abc import Callable
from typing import NamedTuple

from cfn_settle.core.request import MAX_STACK_LAG, Json, carried_id
from cfn_settle.core.stack.history import Attempt, History
from cfn_settle.core.stack.target import Provenance


class Target(NamedTuple):
    """A target, and its type's way to find one in a physical id and in properties."""

    name: str
    of_id: Callable[[str], str | None]
    of_properties: Callable[[Json], str | None]

    def named_by(self, physical_id: str) -> bool:
        return self.of_id(physical_id) == self.name

    def carried_by(self, physical_id: str) -> bool:
        """Like `named_by`, but a failed Create's id counts for the id that it carries."""
        return self.named_by(carried_id(physical_id))

    def wanted_by(self, attempt: Attempt) -> bool:
        """True also if the attempt's properties are hidden, or name no target."""
        given = attempt.properties
        return given is None or self.of_properties(given) in {self.name, None}

    def concerns(self, attempt: Attempt) -> bool:
        """Retain also applies after a failed Create, whose id names no target."""
        if attempt.outcome == "SKIPPED" and self.of_id(attempt.physical_id) is None:
            return True
        return self.named_by(attempt.id_before) or self.named_by(attempt.physical_id)


def last_attempts(history: History, target: Target) -> dict[str, Attempt]:
    """For each id that the target has had since the stack was last COMPLETE, its last attempt."""
    return {
        physical_id: attempt
        for attempt in history.recent
        for physical_id in (attempt.id_before, attempt.physical_id)
        if target.carried_by(physical_id)
    }


def id_awaiting_cleanup(history: History, target: Target) -> str:
    """The id under which the stack still holds a target that it has replaced."""
    held = (each for each, last in last_attempts(history, target).items() if not last.deletes)
    return next(filter(target.named_by, held), "")


def let_go(history: History, target: Target, since: float) -> bool:
    """Whether the stack has retained or deleted the target since then. True if that is unknown."""
    concerned = [each for each in history.attempts if each.ended >= since and target.concerns(each)]
    return concerned[-1].deletes if concerned else not history.covers(since)


def made_by_failed_attempt(history: History, target: Target, created_at: float) -> bool:
    """A cancelled request goes on making calls until the events show it the cancellation."""
    return any(
        not (each.deletes or each.succeeded)
        and each.began <= created_at <= each.ended + MAX_STACK_LAG
        and target.wanted_by(each)
        for each in history.attempts
    )


def provenance(history: History, target: Target, created_at: float) -> Provenance:
    for each in history.attempts:
        if each.applied and each.ended >= created_at and target.named_by(each.physical_id):
            if each.began <= created_at:
                return Provenance.MADE
            # An update of only a policy logs the same events as any other, and sends no request.
            if each.id_before != each.physical_id:
                return Provenance.ADOPTED
    if history.covers(created_at) and not made_by_failed_attempt(history, target, created_at):
        return Provenance.LATER
    return Provenance.UNKNOWN
