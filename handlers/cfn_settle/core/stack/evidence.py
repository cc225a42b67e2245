"""Other stacks."""

from collections.abc import Callable, Collection

from cfn_settle.core.arn import stack_name
from cfn_settle.core.stack.records import Record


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
