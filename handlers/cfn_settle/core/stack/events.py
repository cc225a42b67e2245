"""What a stack's events say of a request, of the operation around it, and of a target."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, MAX_STACK_LAG, Json, Request
from cfn_settle.core.stack.reads import CLOCK_SKEW, DEPLOYING, Record
from cfn_settle.core.stack.snapshot import BEHIND, Snapshot, Unsure

# How long before its URL is signed a request's IN_PROGRESS may be stamped.
_EARLIEST_START = 5
# How long after a request has failed its call may land: it learns late, and a call takes time.
_IN_FLIGHT = MAX_STACK_LAG + 10
_SECOND_IN_PROGRESS = ("Resource creation Initiated", "Requested update require")
# Twenty calls. Beyond that, a target counts as someone else's.
_SEARCH_LIMIT = 2000


@dataclass(frozen=True)
class Target:
    """A target, and its type's way to find one in a physical id and in properties."""

    name: str
    of_id: Callable[[str], str | None]
    of_properties: Callable[[Json], str | None]

    def named_by(self, record: Record) -> bool:
        return self.of_id(record.physical_id) == self.name

    def concerns(self, event: Record) -> bool:
        """Retain also applies after a failed Create, whose id names no target."""
        unnamed = self.of_id(event.physical_id) is None
        return self.named_by(event) or (unnamed and event.status == "DELETE_SKIPPED")


@dataclass(frozen=True)
class Attempt:
    """One Create or Update. `end` may be a Delete's event: a deleted stack logs no failure."""

    start: Record
    end: Record | None

    def failed_around(self, moment: float) -> bool:
        if self.end and self.end.status.endswith("_COMPLETE"):
            return False
        return self.start.at <= moment <= (self.end.at if self.end else math.inf) + _IN_FLIGHT


def attempts(events: Iterable[Record]) -> Iterator[Attempt]:
    """Newest first, like the events. An attempt has a second IN_PROGRESS if it returns a new id."""
    start = end = None
    for event in events:
        if event.working:
            start = event
            continue
        if start:
            yield Attempt(start, end)
        start, end = None, event
    if start:
        yield Attempt(start, end)


def around(request: Request, stack: Snapshot) -> list[Record]:
    """The resource's events from the request's own on, newest first."""
    return list(stack.events(since=request.issued_at - _EARLIEST_START))


def reverses(event: Record, request: Request) -> bool:
    """Whether the event is of this Update's rollback, or of the Update that this one rolls back."""
    old, new = (request.event.get(k) for k in ("OldResourceProperties", "ResourceProperties"))
    return event.asks_for(old) and not event.asks_for(new)


def shown(request: Request, stack: Snapshot) -> bool:
    """Whether the events have reached the request, or no more can be expected of them."""
    return stack.caught_up or _has_begun(request, stack) or bool(stack.denied)


def _has_begun(request: Request, stack: Snapshot) -> bool:
    history = around(request, stack)
    if request.action == "Delete":
        deleting = (event for event in history if event.status == "DELETE_IN_PROGRESS")
        return any(event.physical_id == request.physical_id for event in deleting)
    return any(
        (attempt.end is None or attempt.end.at >= request.issued_at)
        and not attempt.start.reason.startswith(_SECOND_IN_PROGRESS)
        and not reverses(attempt.start, request)
        and not _may_be_predecessors(attempt.start, request, stack)
        for attempt in attempts(history)
    )


def _may_be_predecessors(start: Record, request: Request, stack: Snapshot) -> bool:
    """A retry has the properties of the attempt that failed, so only the time tells them apart."""
    return start.at < request.issued_at and not stack.events_have_reached(request.issued_at)


def latest_state(stack: Snapshot) -> Record | None:
    """What the record will say once it has caught up, unless the resource is being deleted."""
    return next((event for event in stack.events(0, _SEARCH_LIMIT) if event.live), None)


def is_rollback(stack_status: str) -> bool:
    return "ROLLBACK" in stack_status and stack_status.endswith("_IN_PROGRESS")


def recent_stack_status(request: Request, stack: Snapshot) -> str | Unsure:
    """Empty if it has not changed lately, so that DescribeStacks cannot be behind."""
    if not shown(request, stack):
        return BEHIND
    return next((e.status for e in stack.stack_events(request.issued_at - MAX_STACK_LAG)), "")


def operation_start(request: Request, stack: Snapshot) -> float | Unsure | None:
    """When the stack's last create or update before the request began."""
    if not shown(request, stack):
        return BEHIND
    starts = (event.at for event in stack.stack_events() if event.status in DEPLOYING)
    return next((at for at in starts if at <= request.issued_at + CLOCK_SKEW), None)


def former_id(request: Request, target: Target, stack: Snapshot) -> str | Unsure:
    """The id under which the stack still holds a target that it replaced and has not cleaned up."""
    if not shown(request, stack):
        return BEHIND
    cleaned_up = (e.at for e in stack.stack_events() if e.status.endswith("_COMPLETE"))
    last = next(filter(target.named_by, stack.events(since=next(cleaned_up, 0))), None)
    return last.physical_id if last and last.live else ""


def let_go(request: Request, stack: Snapshot, target: Target, since: float) -> bool | Unsure:
    """Whether the stack's last word on a target was to drop it. True if that cannot be read."""
    if not shown(request, stack):
        return BEHIND
    last = next(filter(target.concerns, stack.events(since)), None)
    return last.status.startswith("DELETE_") if last else bool(stack.denied)


def made_by_failed_attempt(stack: Snapshot, target: Target, created_at: float) -> bool:
    events = stack.events(created_at - MAX_SERVICE_TIMEOUT - _IN_FLIGHT, _SEARCH_LIMIT)
    return any(
        attempt.failed_around(created_at)
        and target.of_properties(attempt.start.given) in {target.name, None}
        for attempt in attempts(events)
    )


def leftover(request: Request, stack: Snapshot, target: Target, created_at: float) -> bool | Unsure:
    """Whether a failed attempt made the target, and the stack has not retained it."""
    if not shown(request, stack):
        return BEHIND
    if not made_by_failed_attempt(stack, target, created_at):
        return False
    return not let_go(request, stack, target, created_at)
