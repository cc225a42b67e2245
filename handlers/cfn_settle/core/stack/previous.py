"""What an Update starts from, where OldResourceProperties and the physical id do not say."""

from cfn_settle.core.request import Json, Request
from cfn_settle.core.stack import events
from cfn_settle.core.stack.currency import currency
from cfn_settle.core.stack.snapshot import Snapshot, Unsure

# NoEcho values and dynamic references, as events may show them.
_HIDDEN = ("****", "{{resolve:")


def id_before_operation(request: Request, stack: Snapshot) -> str | Unsure:
    """It differs from the request's when this Update rolls a replacement back."""
    began = events.operation_start(request, stack)
    if began is None or isinstance(began, Unsure):
        return began or ""
    return next((event.physical_id for event in reversed(list(stack.events(began)))), "")


def possibly_applied(request: Request, stack: Snapshot) -> list[Json] | Unsure:
    """With rollback disabled, the old properties may be those of an update that failed.

    Then this gives the properties of each attempt back to the last that succeeded, newest first.
    """
    # Events that lag may show the failed update's start, which looks like this one's.
    if isinstance(verdict := currency(request, stack), Unsure):
        return verdict
    began = events.operation_start(request, stack)
    if began is None or isinstance(began, Unsure):
        return began or []
    previous = next((event for event in stack.stack_events() if event.at < began), None)
    if previous is None or previous.status != "UPDATE_FAILED":
        return []
    found = []
    for attempt in events.attempts(stack.events(since=0)):
        if attempt.end and attempt.end.at < began:
            found.append(attempt.start.given)
            if attempt.end.status.endswith("_COMPLETE"):
                break
    return found if len(found) > 1 else []


def old_properties(old: Json, new: Json, attempts: list[Json]) -> tuple[Json, bool]:
    """`old`, with an earlier value wherever that differs from one that only looks unchanged.

    Also returns whether the attempts could be read in full.
    """
    result, readable = dict(old), all(attempts)
    for name in {name for given in (new, *attempts) for name in given} - {"ServiceToken"}:
        if old.get(name) != new.get(name):
            continue
        values = [given.get(name) for given in attempts if given]
        if any(mark in str(values) for mark in _HIDDEN):
            readable = False
            continue
        earlier = next((value for value in values if value != new.get(name)), new.get(name))
        result[name] = earlier
    return {name: value for name, value in result.items() if value is not None}, readable
