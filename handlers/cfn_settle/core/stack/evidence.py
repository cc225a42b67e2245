"""The facts of a Deletion, from the history."""

from collections.abc import Callable, Collection, Iterable

from cfn_settle.core.arn import stack_name
from cfn_settle.core.request import Request
from cfn_settle.core.stack.deletion import Deletion
from cfn_settle.core.stack.history import Attempt, History
from cfn_settle.core.stack.records import Record
from cfn_settle.core.stack.targets import Target, last_attempts


def for_delete(history: History, target: Target, request: Request) -> Deletion:
    """What the stack has done besides, or since, sending this Delete."""
    current = _current(history, target)
    # The Delete of a failed Create's id comes after the retry that took its target over.
    in_use = current and (current.physical_id != request.physical_id or current in history.later)
    return Deletion(
        current_as=request.logical_id if in_use else "",
        seen_deleted=bool(history.own and history.own.succeeded),
        request_ended=history.ended,
        later_request=_later_request_may_want(history, target),
    )


def for_undo(history: History, target: Target, request: Request, changed_at: float) -> Deletion:
    """Whether the stack has taken up the target of a request that failed or was cancelled."""
    last = last_attempts(history, target).values()
    return Deletion(
        retained=any(each.outcome == "SKIPPED" for each in last),
        current_as=request.logical_id if _current(history, target) else "",
        awaits_cleanup=not all(each.deleted for each in last),
        seen_deleted=_deleted_after(history, target, max(changed_at, request.issued_at)),
        later_request=_later_request_may_want(history, target),
    )


def predates_operation(history: History, target: Target, created_at: float) -> bool:
    """Our tags outlive Retain, so they do not prove that this operation made the target."""
    began = history.operation.began
    before = (each for each in history.earlier if each.began < began and each.ended >= created_at)
    return any(map(target.concerns, before)) or created_at < min(began, history.complete_since)


def sibling(peers: Iterable[Record], target: Target, *, shared: bool) -> str:
    """A retained peer counts only if targets are shared: a native service is retained for ours."""
    for peer in peers:
        uses = peer.live or (shared and peer.status == "DELETE_SKIPPED")
        if uses and target.named_by(peer.physical_id):
            return peer.logical_id
    return ""


def other_stack(holders: dict[str, list[Record]], types: Collection[object], own: str) -> str:
    """The name of another stack that uses the target, from what each of its ids turned up."""
    for physical_id, records in holders.items():
        for record in records:
            unlisted = record.physical_id != physical_id
            uses = unlisted or (record.live and record.resource_type in types)
            if uses and record.stack_id != own:
                return stack_name(record.stack_id)
    return ""


def former_user(
    holders: dict[str, list[Record]], own_id: str, own: str, status_of: Callable[[str], str]
) -> str:
    """The name of a stack that may hide one which adopted the target.

    A stack that was rolled back, or whose delete failed, goes on listing its ids.
    """
    listing = (rows[0].stack_id for each, rows in holders.items() if rows and each != own_id)
    for stack_id in listing:
        status = stack_id != own and status_of(stack_id)
        if status and not status.endswith(("_IN_PROGRESS", "DELETE_COMPLETE")):
            return stack_name(stack_id)
    return ""


def _current(history: History, target: Target) -> Attempt | None:
    """The resource's latest Create or Update, if that left it with this target."""
    live = [each for each in history.recent if each.action == "Update" or each.applied]
    last = last_attempts(history, target).get(live[-1].physical_id) if live else None
    return live[-1] if last and not last.deleted else None


def _deleted_after(history: History, target: Target, changed_at: float) -> bool:
    """Whether a Delete removed the target after our last change. If it exists, it is another's."""
    own, retried = history.own, not all(each.deletes for each in history.later)
    # The Delete of a cancelled Create names no target, and goes by the last attempt's properties.
    by_properties = own is not None and own.action == "Create" and not retried
    # A resource that never had an id gets a DELETE_COMPLETE event, and no request.
    return any(
        by_properties or target.named_by(each.physical_id)
        for each in history.later
        if each.deleted and each.physical_id and each.began > changed_at
    )


def _later_request_may_want(history: History, target: Target) -> bool:
    """Any later request may take the target over, except a rollback to another target."""
    running = (each for each in history.later if each.running and not each.deletes)
    return any(target.wanted_by(each) or not each.operation.rolls_back for each in running)
