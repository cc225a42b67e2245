"""How a stack operation ended, in a sentence."""

from cfn_settle.core import clock
from cfn_settle_tools.watch.stack_events import Operation


def of(stack_name: str, operation: Operation, *, later: bool = False) -> str:
    subject = f"{'A later' if later else 'The'} {operation.action.lower()} of {stack_name}"
    if operation.in_progress:
        return f"{subject} has not ended: it was last seen {operation.status}."
    ended = "succeeded" if operation.succeeded else "failed"
    took = clock.spell(operation.at - operation.began)
    return f"{subject} {ended}: {operation.status} after {took}."
