"""Who else uses a target: a resource of the same stack, or another stack."""

from collections.abc import Collection, Iterable

from cfn_settle.core.arn import stack_name
from cfn_settle.core.stack.deletion import Deletion
from cfn_settle.core.stack.reader import StackReader
from cfn_settle.core.stack.records import Record


def sibling(records: Iterable[Record], *, shared: bool) -> str:
    """Of the resources whose id names the target, one that still uses it.

    A retained one counts only if targets are shared: a native service is retained for ours.
    """
    using = (r for r in records if r.live or (shared and r.status == "DELETE_SKIPPED"))
    return next((record.logical_id for record in using), "")


def other_stacks(
    reader: StackReader,
    ids: Iterable[str],
    types: Collection[object],
    stack_id: str,
    own_id: str | None,
) -> Deletion:
    """A Deletion that says only which other stack has, or had, one of the target's `ids`.

    CloudFormation gives one stack for an id, and a stack that was rolled back, or whose delete
    failed, goes on listing its ids. So such a former user may hide a present one. That is asked
    of the ids other than the resource's `own_id`, if that is given.
    """
    found = Deletion()
    for physical_id in ids:
        for record in (each for each in reader.holders(physical_id) if each.stack_id != stack_id):
            unlisted = record.physical_id != physical_id
            if unlisted or (record.live and record.resource_type in types):
                return Deletion(other_stack=stack_name(record.stack_id))
            if own_id not in {None, physical_id} and _at_rest(reader.status(record.stack_id)):
                found = Deletion(former_user=stack_name(record.stack_id))
    return found


def _at_rest(status: str) -> bool:
    return bool(status) and not status.endswith(("_IN_PROGRESS", "DELETE_COMPLETE"))
