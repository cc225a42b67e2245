"""Is this Create or Update current?"""

from enum import Enum

from cfn_settle.core.decision import Row, always
from cfn_settle.core.stack.history import History


class Currency(Enum):
    CURRENT = "current"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    SUPERSEDED = "superseded"
    ABSENT = "absent"


def _in_progress(history: History) -> bool:
    return history.own is not None and history.own.running


def _superseded(history: History) -> bool:
    return any(later.running and not later.deletes for later in history.later)


def _answered(history: History) -> bool:
    return history.ended and (history.own or history.later[0]).succeeded


def _may_not_show_yet(history: History) -> bool:
    has_resource = bool(history.earlier) and not history.earlier[-1].deletes
    return has_resource or history.latest.status in {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"}


IS_CURRENT: tuple[Row[History, Currency], ...] = (
    Row("in-progress", _in_progress, Currency.CURRENT, "CloudFormation waits for it"),
    Row("superseded", _superseded, Currency.SUPERSEDED, "a later request has superseded it"),
    Row("answered", _answered, Currency.COMPLETED, "it has been answered"),
    Row("cancelled", lambda history: history.ended, Currency.CANCELLED, "it was cancelled"),
    Row("unreadable", lambda history: history.denied, Currency.CURRENT, "IAM denies a stack read"),
    Row(
        "not-shown",
        _may_not_show_yet,
        Currency.CURRENT,
        "no event shows it, but the stack is deploying or has the resource",
    ),
    Row("absent", always, Currency.ABSENT, "the stack has no such resource"),
)
