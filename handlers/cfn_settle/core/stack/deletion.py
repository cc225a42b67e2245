"""May this target be deleted? docs/lifecycle.md has the table."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum

from cfn_settle.core.request import Request, carried_id
from cfn_settle.core.stack import events
from cfn_settle.core.stack.events import Target
from cfn_settle.core.stack.reads import LATEST_START, Record
from cfn_settle.core.stack.snapshot import BEHIND, Snapshot, Unsure


class Cause(Enum):
    DELETE = "the resource was removed or replaced, or its stack deleted"
    ROLLBACK = "a rollback deletes a resource that had succeeded"
    FAILED_CREATE = "the Delete after a Create that failed or was cancelled"
    UNDO = "a Create or a replacement undoes its own work"


@dataclass(frozen=True)
class Deletion:
    """All that the decision knows besides the stack.

    `began_at` is when this deletion began, and `changed_at` when the request last changed
    anything. See `Holding` for the last three.
    """

    request: Request
    cause: Cause
    target: Target
    peer_types: Collection[str] = ()
    has_native_type: bool = False
    shares_targets: bool = True
    began_at: float = 0
    changed_at: float = 0
    since: float | None = None
    created_at: float | None = None
    marked: bool = True


@dataclass(frozen=True)
class Delete:
    pass


@dataclass(frozen=True)
class Keep:
    why: str


@dataclass(frozen=True)
class Transfer:
    heir: str


Verdict = Delete | Keep | Transfer | Unsure

_CLEANUP = "_CLEANUP_IN_PROGRESS"
_ONE_PAGE = 100
_SEEN_DELETED = Keep("CloudFormation has seen it deleted")
_LATER_REQUEST = "a later request is under way and may be using it"


def may_delete(deletion: Deletion, stack: Snapshot) -> Verdict:
    for rule in (_by_claim, _by_later_requests, _by_age, _by_siblings, _by_denial):
        if verdict := rule(deletion, stack):
            return verdict
    return Delete()


def may_go_on(deletion: Deletion, stack: Snapshot) -> Delete | Keep | Unsure:
    """The part of `may_delete` that can change while a deletion is under way."""
    return _by_later_requests(deletion, stack) or Delete()


def in_rollback(request: Request, stack: Snapshot) -> bool | Unsure:
    """Whether a Delete is part of a rollback, of its own stack or of the root."""
    summary = stack.summary
    status = summary.status if summary else ""
    # A cleanup's status may be an earlier operation's, unless the record has caught up.
    cleaning_up = status.endswith(_CLEANUP) and _being_deleted(request, stack.record)
    if not (cleaning_up or (summary and summary.going_away)):
        recent = events.recent_stack_status(request, stack)
        if isinstance(recent, Unsure):
            return recent
        status = recent or status
    if status != "DELETE_IN_PROGRESS" or stack.root is None:
        return events.is_rollback(status)
    # A root's rollback deletes a nested stack that had finished, and only the root says why.
    root = stack.root.status
    deleting = stack.root.going_away or root.endswith(_CLEANUP)
    return events.is_rollback(root) if deleting or stack.caught_up else BEHIND


def _by_claim(deletion: Deletion, stack: Snapshot) -> Keep | Unsure | None:
    request, since = deletion.request, deletion.since
    if since is None or not request.precedes(since):
        return None
    # A target without tags dates from the call that made it, and a cancelled request's may be late.
    if deletion.cause is not Cause.UNDO and _being_deleted(request, stack.record):
        if stack.taken_at < since + request.lag_allowance:
            return Unsure("The stack may have moved on from this request.")
        if events.made_by_failed_attempt(stack, deletion.target, since):
            return None
    return Keep("it is newer than this request")


def _by_later_requests(deletion: Deletion, stack: Snapshot) -> Keep | Unsure | None:
    rule = _undo_overtaken if deletion.cause is Cause.UNDO else _delete_overtaken
    return rule(deletion, stack)


def _delete_overtaken(deletion: Deletion, stack: Snapshot) -> Keep | Unsure | None:
    request, record = deletion.request, stack.record
    if _being_deleted(request, record):
        return None
    same_id = record is not None and record.physical_id == request.physical_id
    if record and _uses(record, deletion.target) and (not same_id or record.newer_than(request)):
        kept = record.live or record.status == "DELETE_SKIPPED"
        if kept or not (same_id or record.dropped):
            return _current(record)
    if record and same_id and record.dropped and record.at >= request.issued_at:
        return _SEEN_DELETED
    # CloudFormation deletes after its creates have ended, so such a record is behind.
    behind = record and (_creating(record) or (same_id and record.live))
    if behind and not stack.caught_up:
        return BEHIND

    # The record is the current id's, so only the events tell of one that was replaced.
    ours = [e for e in events.around(request, stack) if e.physical_id == request.physical_id]
    if any(e.status == "DELETE_COMPLETE" and e.at >= request.issued_at for e in ours):
        return _SEEN_DELETED
    if any(e.status == "DELETE_FAILED" and e.newer_than(request) for e in ours):
        return Keep("CloudFormation no longer waits for this request")
    if record and record.working and record.newer_than(request):
        return Keep(_LATER_REQUEST)
    if not events.shown(request, stack):
        return BEHIND
    latest = events.latest_state(stack)
    if latest and latest.status.endswith("_COMPLETE") and _uses(latest, deletion.target):
        return None if latest.physical_id == request.physical_id else _current(latest)
    return None


def _undo_overtaken(deletion: Deletion, stack: Snapshot) -> Keep | Unsure | None:
    request, target, record = deletion.request, deletion.target, stack.record
    if record and record.at < request.issued_at and not (record.working or stack.caught_up):
        return BEHIND
    if record and _uses(record, target) and record.status != "DELETE_COMPLETE":
        return _current(record)
    began = events.operation_start(request, stack)
    if isinstance(began, Unsure):
        return began
    history = list(stack.events(since=began or request.issued_at))
    if _events_trail_record(deletion, stack, history):
        return Unsure("The stack's events are behind its records.")
    if _known(deletion, stack, history):
        return Keep("CloudFormation knows it, and deletes or retains it in its own time")
    if _deleted_since_last_change(deletion, history):
        return _SEEN_DELETED
    if _later_request_may_want_it(deletion, history):
        # If that request has no use for the target, nothing else will ever remove it.
        return Unsure(f"{_LATER_REQUEST.capitalize()}.")
    return None


def _known(deletion: Deletion, stack: Snapshot, history: list[Record]) -> bool:
    """It may have been replaced since and retained, or be what a rollback returns to. With
    rollback disabled, an earlier operation may have replaced it and not cleaned up."""
    if last := next(filter(deletion.target.named_by, history), None):
        return last.status != "DELETE_COMPLETE"
    return bool(events.former_id(deletion.request, deletion.target, stack))


def _events_trail_record(deletion: Deletion, stack: Snapshot, history: list[Record]) -> bool:
    """What they have yet to show may be that CloudFormation took the target, and retained it."""
    record, latest = stack.record, next(iter(history), None)
    if record is None:
        level, changed_by = latest and latest.dropped, deletion.began_at
    else:
        level, changed_by = latest and record.at <= latest.at + 1, record.at
    overdue = stack.taken_at >= changed_by + deletion.request.lag_allowance
    return not (level or overdue or stack.denied)


def _deleted_since_last_change(deletion: Deletion, history: list[Record]) -> bool:
    """From then on any stack may make it again. An earlier Delete may have missed that change."""
    target, after = deletion.target, max(deletion.changed_at, deletion.request.issued_at)
    # The Delete of a cancelled Create names no target, and goes by the last attempt's properties.
    last_attempt = deletion.request.action == "Create" and len(list(events.attempts(history))) < 2
    names = {target.name, None} if last_attempt else {target.name}
    deleted = {event.physical_id for event in history if event.status == "DELETE_COMPLETE"}
    return any(
        event.status == "DELETE_IN_PROGRESS"
        and event.at > after
        and event.physical_id in deleted
        and target.of_id(event.physical_id) in names
        for event in history
    )


def _later_request_may_want_it(deletion: Deletion, history: list[Record]) -> bool:
    request, target, latest = deletion.request, deletion.target, next(iter(history), None)
    if latest is None or not latest.working:
        return False
    if events.reverses(latest, request) and target.of_properties(latest.given) != target.name:
        return False
    return any(not event.working and event.at >= request.issued_at for event in history)


def _by_age(deletion: Deletion, stack: Snapshot) -> Keep | Unsure | None:
    """Tags outlive Retain, so they do not prove that this operation made the target."""
    request, target = deletion.request, deletion.target
    created_at = deletion.since if deletion.created_at is None else deletion.created_at
    if deletion.cause is Cause.DELETE or created_at is None:
        return None
    if deletion.cause is Cause.ROLLBACK and stack.summary and stack.summary.going_away:
        return None  # The stack is new, so it has retained nothing.
    began = events.operation_start(request, stack)
    if isinstance(began, Unsure):
        return began
    earlier = (e for e in stack.events(since=created_at) if e.at < (began or request.issued_at))
    if any(map(target.concerns, earlier)):
        return Keep("it existed before this stack operation")
    if not (deletion.marked or events.made_by_failed_attempt(stack, target, created_at)):
        return Keep("it may not be ours")
    return None


def _by_siblings(deletion: Deletion, stack: Snapshot) -> Transfer | Unsure | None:
    # When the whole stack goes, all its Deletes ask at once, and only Retain can leave an heir.
    all_going = not deletion.has_native_type and stack.summary and stack.summary.going_away
    siblings = stack.siblings(_ONE_PAGE if all_going else None)
    peers = [record for record in siblings if record.resource_type in deletion.peer_types]
    for peer in filter(deletion.target.named_by, peers):
        if peer.live or (peer.status == "DELETE_SKIPPED" and deletion.shares_targets):
            return Transfer(peer.logical_id)
    may_lag = deletion.shares_targets and deletion.cause is not Cause.UNDO and not stack.caught_up
    return BEHIND if may_lag and any(peer.working for peer in peers) else None


def _by_denial(deletion: Deletion, stack: Snapshot) -> Keep | None:
    sole_owner = deletion.cause is Cause.DELETE and not deletion.shares_targets
    if stack.denied is None or sole_owner:
        return None
    return Keep(f"the stack could not be read to see if it is in use ({stack.denied.detail})")


def _uses(record: Record, target: Target) -> bool:
    """An Update works on what a failed Create's id carries. The first release kept that id."""
    physical_id = carried_id(record.physical_id) if record.live else record.physical_id
    return target.of_id(physical_id) == target.name


def _being_deleted(request: Request, record: Record | None) -> bool:
    if record is None or record.at > request.issued_at + LATEST_START:
        return False
    return (record.status, record.physical_id) == ("DELETE_IN_PROGRESS", request.physical_id)


def _creating(record: Record) -> bool:
    return record.working or record.status == "CREATE_FAILED"


def _current(record: Record) -> Keep:
    return Keep(f"the stack records it as the current {record.logical_id}")
