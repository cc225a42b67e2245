"""Is this Create or Update current? docs/lifecycle.md has the table."""

from enum import Enum

from cfn_settle.core.request import Request
from cfn_settle.core.stack import events
from cfn_settle.core.stack.reads import CLOCK_SKEW, LATEST_START, Record
from cfn_settle.core.stack.snapshot import BEHIND, Snapshot, Unsure

_NEW_FOR = 10
_RESPONSE_NOT_SHOWN = Unsure("The stack does not show the response yet.")


class Currency(Enum):
    CURRENT = "CloudFormation waits for it"
    COMPLETED = "it has been answered"
    CANCELLED = "it was cancelled"
    SUPERSEDED = "a later request has superseded it"
    ABSENT = "the stack has no such resource"


def currency(request: Request, stack: Snapshot) -> Currency | Unsure:
    record = stack.record
    if record and _plainly_later(record, request):
        return _after(record)
    if record and _is_new_create(request, stack.taken_at) and _starts_create(record, request):
        return Currency.CURRENT

    # Times are too coarse to tell an Update's record from its rollback's. Its events can.
    history = events.around(request, stack)
    if record and not record.working and all(record.at > event.at for event in history):
        history.insert(0, record)
    if _ended(request, history):
        return _after(history[0])
    if record is None and not stack.denied:
        if stack.summary and stack.summary.may_be_adding(request):
            # Until then, that may be an earlier operation, whose Create is yet to be undone.
            return Currency.CURRENT if events.shown(request, stack) else BEHIND
        if not stack.denied:
            return Currency.ABSENT if stack.caught_up else BEHIND
    # While reads lag, a request that waits to be shown cannot overtake the one before it.
    shown = events.shown(request, stack) and _record_agrees(request, stack, history)
    return Currency.CURRENT if shown else BEHIND


def has_ended(request: Request, stack: Snapshot) -> bool | Unsure:
    """For a request that has been responded to. False if the stack cannot be read."""
    verdict = currency(request, stack)
    if isinstance(verdict, Currency) and verdict is not Currency.CURRENT:
        return True
    return False if stack.denied else _RESPONSE_NOT_SHOWN


def ended_without(request: Request, physical_id: str, stack: Snapshot) -> bool | Unsure:
    """Whether CloudFormation ended the request, and never took the id that it responded with."""
    if stack.record and stack.record.physical_id == physical_id:
        return False
    history = events.around(request, stack)
    if stack.denied or any(event.physical_id == physical_id for event in history):
        return False
    return _ended(request, history) or _RESPONSE_NOT_SHOWN


def _record_agrees(request: Request, stack: Snapshot, history: list[Record]) -> bool:
    """Whether the record is level with the events, or no more can be expected of either."""
    record = stack.record
    if record is None or stack.denied:
        return True
    if history and abs(record.at - history[0].at) <= CLOCK_SKEW:
        return record.working or stack.caught_up
    return stack.taken_at >= max(record.at, request.issued_at) + request.lag_allowance


def _plainly_later(record: Record, request: Request) -> bool:
    if record.working:
        return record.at > request.issued_at + LATEST_START
    return record.newer_than(request)


def _is_new_create(request: Request, now: float) -> bool:
    """It needs less proof than other requests: nothing came after it, and it can undo its work."""
    return request.action == "Create" and now - request.issued_at < _NEW_FOR


def _starts_create(record: Record, request: Request) -> bool:
    in_time = 0 <= record.at - request.issued_at <= CLOCK_SKEW
    return in_time and record.status == "CREATE_IN_PROGRESS"


def _ended(request: Request, history: list[Record]) -> bool:
    if any(event.newer_than(request) and not event.working for event in history):
        return True
    # An end that is as old as the request, give or take, may be its predecessor's.
    return any(
        attempt.end
        and attempt.end.at >= request.issued_at
        and (
            attempt.start.at >= request.issued_at
            or attempt.start.asks_for(request.event.get("ResourceProperties"))
        )
        for attempt in events.attempts(history)
    )


def _after(latest: Record) -> Currency:
    if latest.working:
        return Currency.SUPERSEDED
    completed = latest.live and latest.status.endswith("_COMPLETE")
    return Currency.COMPLETED if completed else Currency.CANCELLED
