"""May this target be deleted?"""

from enum import Enum
from typing import NamedTuple

from cfn_settle.core.decision import Row, always
from cfn_settle.core.stack.target import Target


class Verdict(Enum):
    DELETE = "delete"
    RELEASE = "release"
    KEEP = "keep"
    TRANSFER = "transfer"
    UNSURE = "unsure"


class Deletion(NamedTuple):
    """All that the decision knows. By default nothing is in the way."""

    # `check` and `plan` ask before there are any events, and leave this empty.
    target: Target = Target()
    # The request. For an undo, `changed_at` is when it last made anything.
    resource: str = ""
    physical_id: str = ""
    undo: bool = False
    changed_at: float = 0
    # The target. `created_at` is None where its age is no reason to keep it.
    later_claim_at: float | None = None
    created_at: float | None = None
    marked: bool = True
    # What the template, the type, other resources and IAM say.
    retained: bool = False
    released: str = ""
    sibling: str = ""
    other_stack: str = ""
    former_user: str = ""
    denied: str = ""

    def is_newer(self) -> bool:
        if self.later_claim_at is None:
            return False
        # An untagged target dates from its creation, which a cancelled request's call can delay.
        return self.undo or not self.target.made_by_failed_attempt(self.later_claim_at)

    def is_retained(self) -> bool:
        skipped = any(last.outcome == "SKIPPED" for last in self.target.last_attempts.values())
        return self.retained or (self.undo and skipped)

    def is_current(self) -> bool:
        if not (by := self.target.made_current_by):
            return False
        # The id that a Delete names does not count, unless the resource has had it again since.
        return self.undo or by.physical_id != self.physical_id or by in self.target.history.later

    def awaits_cleanup(self) -> bool:
        return self.undo and not all(last.deleted for last in self.target.last_attempts.values())

    def was_deleted(self) -> bool:
        """Once a Delete has removed it, what exists under its name is someone else's."""
        own = self.target.history.own
        return self._was_deleted_since_our_change() if self.undo else bool(own and own.succeeded)

    def _was_deleted_since_our_change(self) -> bool:
        own, later = self.target.history.own, self.target.history.later
        # The Delete of a cancelled Create names no target, and goes by its properties.
        by_properties = own and own.action == "Create" and all(each.deletes for each in later)
        # A resource that never had an id gets a DELETE_COMPLETE event, and no request.
        ids = [a.physical_id for a in later if a.deleted and a.began > self.changed_at]
        return any(by_properties or self.target.named_by(each) for each in ids if each)

    def request_ended(self) -> bool:
        return not self.undo and self.target.history.ended

    def is_wanted_later(self) -> bool:
        """Any later request may take the target over, except a rollback to another target."""
        running = (each for each in self.target.history.later if each.running and not each.deletes)
        return any(self.target.wanted_by(each) or not each.operation.rolls_back for each in running)

    def is_older(self) -> bool:
        """Our tags outlive Retain, so they do not prove that this operation made the target."""
        if self.created_at is None:
            return False
        history = self.target.history
        began = history.operation.began
        before = (a for a in history.earlier if a.began < began and a.ended >= self.created_at)
        unread = self.created_at < min(began, history.complete_since)
        return unread or any(map(self.target.concerns, before))

    def is_unproven(self) -> bool:
        if self.marked or self.created_at is None:
            return False
        return not self.target.made_by_failed_attempt(self.created_at)


DELETE, RELEASE, KEEP, TRANSFER, UNSURE = Verdict

MAY_DELETE: tuple[Row[Deletion, Verdict], ...] = (
    Row("newer", Deletion.is_newer, KEEP, "it is newer than this request"),
    Row("retained", Deletion.is_retained, KEEP, "the template retains it"),
    Row("current", Deletion.is_current, KEEP, "the stack records it as the current {resource}"),
    Row(
        "awaits-cleanup",
        Deletion.awaits_cleanup,
        KEEP,
        "CloudFormation has its id, and will delete or retain it",
    ),
    Row("deleted", Deletion.was_deleted, KEEP, "CloudFormation has seen it deleted"),
    Row(
        "request-ended",
        Deletion.request_ended,
        KEEP,
        "CloudFormation no longer waits for this request",
    ),
    Row(
        "later-request",
        Deletion.is_wanted_later,
        UNSURE,
        "a later request is under way and may be using it",
    ),
    Row("older", Deletion.is_older, KEEP, "it existed before this stack operation"),
    Row("unproven", Deletion.is_unproven, KEEP, "it may not be ours"),
    Row("sibling", lambda it: it.sibling, TRANSFER, "resource {sibling} still uses it"),
    Row("other-stack", lambda it: it.other_stack, KEEP, "stack {other_stack} still uses it"),
    Row(
        "hidden",
        lambda it: it.former_user,
        KEEP,
        "another stack may use it, as CloudFormation names only stack {former_user}, which did",
    ),
    Row(
        "unreadable",
        lambda it: it.denied,
        KEEP,
        "the stack could not be read to see if it is in use ({denied})",
    ),
    Row("released", lambda it: it.released, RELEASE, "{released}"),
    Row("ours", always, DELETE, "this resource created it"),
)
