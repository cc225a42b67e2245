"""May this target be deleted?"""

from enum import Enum
from operator import attrgetter as fact
from typing import NamedTuple

from cfn_settle.core.decision import Row, always


class Cause(Enum):
    DELETE = "the resource was removed or replaced, or its stack deleted"
    ROLLBACK = "a rollback deletes a resource that had succeeded"
    FAILED_CREATE = "the Delete after a Create that failed or was cancelled"
    UNDO = "a Create or a replacement undoes its own work"


class Verdict(Enum):
    DELETE = "delete"
    RELEASE = "release"
    KEEP = "keep"
    TRANSFER = "transfer"
    UNSURE = "unsure"


class Deletion(NamedTuple):
    """All that the decision knows. By default nothing is in the way."""

    claimed_later: bool = False
    retained: bool = False
    current_as: str = ""
    awaits_cleanup: bool = False
    seen_deleted: bool = False
    request_ended: bool = False
    later_request: bool = False
    predates_operation: bool = False
    unproven: bool = False
    sibling: str = ""
    other_stack: str = ""
    former_user: str = ""
    denied: str = ""
    released: str = ""


MAY_DELETE: tuple[Row[Deletion, Verdict], ...] = (
    Row("newer", fact("claimed_later"), Verdict.KEEP, "it is newer than this request"),
    Row("retained", fact("retained"), Verdict.KEEP, "the template retains it"),
    Row(
        "current",
        fact("current_as"),
        Verdict.KEEP,
        "the stack records it as the current {current_as}",
    ),
    Row(
        "awaits-cleanup",
        fact("awaits_cleanup"),
        Verdict.KEEP,
        "CloudFormation has its id, and will delete or retain it",
    ),
    Row("deleted", fact("seen_deleted"), Verdict.KEEP, "CloudFormation has seen it deleted"),
    Row(
        "request-ended",
        fact("request_ended"),
        Verdict.KEEP,
        "CloudFormation no longer waits for this request",
    ),
    Row(
        "later-request",
        fact("later_request"),
        Verdict.UNSURE,
        "a later request is under way and may be using it",
    ),
    Row(
        "older", fact("predates_operation"), Verdict.KEEP, "it existed before this stack operation"
    ),
    Row("unproven", fact("unproven"), Verdict.KEEP, "it may not be ours"),
    Row("sibling", fact("sibling"), Verdict.TRANSFER, "resource {sibling} still uses it"),
    Row("other-stack", fact("other_stack"), Verdict.KEEP, "stack {other_stack} still uses it"),
    Row(
        "hidden",
        fact("former_user"),
        Verdict.KEEP,
        "another stack may use it, as CloudFormation names only stack {former_user}, which did",
    ),
    Row(
        "unreadable",
        fact("denied"),
        Verdict.KEEP,
        "the stack could not be read to see if it is in use ({denied})",
    ),
    Row("released", fact("released"), Verdict.RELEASE, "{released}"),
    Row("ours", always, Verdict.DELETE, "this resource created it"),
)
