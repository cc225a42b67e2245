"""Deletes a target, unless a stack still needs it. Delete and undo both come through here."""

import math
from dataclasses import replace
from functools import partial

from cfn_settle.core import clock
from cfn_settle.core.decision import Decision, decide
from cfn_settle.core.errors import AwsError, DeletionStopped, NotYet
from cfn_settle.core.resource import Holding, Removal, Resource, target_in_events
from cfn_settle.core.run import Run
from cfn_settle.core.stack import evidence
from cfn_settle.core.stack.barrier import STACK_BEHIND
from cfn_settle.core.stack.deletion import MAY_DELETE, Cause, Deletion, Verdict
from cfn_settle.core.stack.event_log import around, since
from cfn_settle.core.stack.history import History
from cfn_settle.core.stack.targets import made_by_failed_attempt


def delete_target(resource: Resource, removal: Removal) -> None:
    with resource.run.guard.checking(None):
        _Remover(resource, _with_cause(resource.run, removal)).remove()


def _with_cause(run: Run, removal: Removal) -> Removal:
    history = run.barrier.history()
    rollback = removal.settled and (
        history.operation.rolls_back or run.barrier.root_operation(history.operation).rolls_back
    )
    return replace(removal, rollback=rollback, whole_stack=history.latest.deletes_all)


class _Remover:
    def __init__(self, resource: Resource, removal: Removal) -> None:
        self._resource = resource
        self._run = resource.run
        self._request = resource.run.request
        self._barrier = resource.run.barrier
        self._removal = removal
        self._target = target_in_events(resource, removal.target)
        # Another delivery of this request may have answered with the target a moment ago.
        self._through = clock.now() if removal.undo else 0

    def remove(self) -> None:
        run, name = self._run, self._target.name
        # A later request may be taking the target over, so the target is read after that.
        run.until(lambda: _decide(self._by_requests(self._barrier.history())))
        if (holding := self._find()) is None:
            return
        users = self._users(holding)
        _, verdict, why = run.until(lambda: _decide(self._facts(holding, users)))
        try:
            with run.guard.checking(partial(self._require_unchanged, holding)):
                if verdict in {Verdict.DELETE, Verdict.RELEASE}:
                    holding.give_up()
                    return
                if verdict is Verdict.TRANSFER:
                    holding.leave_to(users.sibling)
            run.note(f"{name} was not deleted: {why}.")
        except DeletionStopped as stopped:
            run.note(f"Nothing more is done to {name}: {stopped}.")

    def _find(self) -> Holding | None:
        try:
            return self._resource.find(self._removal)
        except AwsError as error:
            if self._removal.physical_id or not error.denied:
                raise
            # Most likely the Create failed on this same denial, and its rollback must not.
            self._run.note(f"{self._target.name} was not looked for: {error}")
            return None

    def _users(self, holding: Holding) -> Deletion:
        """The other resources, of this stack or another, that have the target."""
        resource = self._resource
        types = {resource.type_name, resource.native_type, self._request.event.get("ResourceType")}
        peers = (
            record
            for record in self._barrier.other_resources()
            if record.resource_type in types and record.logical_id != holding.predecessor
        )
        ids = resource.physical_ids(self._target.name)
        holders = {each: self._barrier.reader.holders(each) for each in ids}
        own, removal = self._request.stack_id, self._removal
        # A failure's new target has had no time to be adopted, so no stack hides a user of it.
        hiding = holders if removal.cause is Cause.DELETE else {}
        return Deletion(
            sibling=evidence.sibling(peers, self._target, shared=resource.shares_targets),
            other_stack=evidence.other_stack(holders, types, own),
            former_user=evidence.former_user(hiding, removal.physical_id, own, self._status),
        )

    def _status(self, stack_id: str) -> str:
        summary = self._barrier.reader.summary(stack_id)
        return summary.status if summary else ""

    def _facts(self, holding: Holding, users: Deletion) -> Deletion:
        removal, target = self._removal, self._target
        claimed_at, created_at = holding.since or 0, self._created_at(holding)
        unmarked = not holding.marked and created_at < math.inf
        through = max(self._through, claimed_at)
        back_to = around(created_at) if unmarked else since(created_at)
        history = self._barrier.history(back_to, through=through, confirm=True)
        return self._by_requests(history)._replace(
            claimed_later=self._claimed_later(history, claimed_at),
            predates_operation=evidence.predates_operation(history, target, created_at),
            unproven=unmarked and not made_by_failed_attempt(history, target, created_at),
            sibling=users.sibling,
            other_stack=users.other_stack,
            former_user=users.former_user,
            denied="" if self._is_sole_owner() else history.denied,
            released=self._resource.why_released(removal.physical_id, removal.properties),
        )

    def _created_at(self, holding: Holding) -> float:
        """Infinite where its age is no reason to keep the target."""
        cause = self._removal.cause
        # A stack whose create is being rolled back has not retained anything yet.
        if cause is Cause.DELETE or (cause is Cause.ROLLBACK and self._removal.whole_stack):
            return math.inf
        created_at = holding.since if holding.created_at is None else holding.created_at
        return math.inf if created_at is None else created_at

    def _claimed_later(self, history: History, claimed_at: float) -> bool:
        if not self._request.precedes(claimed_at):
            return False
        # An untagged target dates from its creation, which a cancelled request's call can delay.
        return self._removal.undo or not made_by_failed_attempt(history, self._target, claimed_at)

    def _is_sole_owner(self) -> bool:
        return self._removal.cause is Cause.DELETE and not self._resource.shares_targets

    def _by_requests(self, history: History) -> Deletion:
        """The facts that can change while a deletion is under way."""
        if self._removal.undo:
            changed_at = self._run.guard.changed_at
            return evidence.for_undo(history, self._target, self._request, changed_at)
        return evidence.for_delete(history, self._target, self._request)

    def _require_unchanged(self, holding: Holding, history: History) -> None:
        _, verdict, why = _decide(self._by_requests(history))
        if verdict is Verdict.KEEP:
            raise DeletionStopped(why)
        if self._removal.undo and holding.taken():
            raise DeletionStopped("another resource has claimed it")


def _decide(facts: Deletion) -> Decision[Verdict]:
    decision = decide(MAY_DELETE, facts)
    if decision.verdict is Verdict.UNSURE:
        raise NotYet(STACK_BEHIND, f"{decision.sentence.capitalize()}.")
    return decision
