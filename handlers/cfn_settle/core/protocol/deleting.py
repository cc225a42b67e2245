"""Deletes a target, unless a stack still needs it. Delete and undo both come through here."""

from functools import partial

from cfn_settle.core import clock
from cfn_settle.core.decision import Decision, always, decide
from cfn_settle.core.errors import AwsError, DeletionStopped, NotYet
from cfn_settle.core.resource import Cause, Holding, Removal, Resource
from cfn_settle.core.stack import users
from cfn_settle.core.stack.barrier import STACK_BEHIND
from cfn_settle.core.stack.deletion import MAY_DELETE, Deletion, Verdict
from cfn_settle.core.stack.event_log import around, since
from cfn_settle.core.stack.history import History


class Remover:
    def __init__(self, resource: Resource, removal: Removal) -> None:
        self._resource = resource
        self._run = resource.run
        self._request = resource.run.request
        self._barrier = resource.run.barrier
        self._removal = removal

    def remove(self) -> None:
        run, name = self._run, self._removal.target
        with run.guard.checking(None):
            self._read_cause()
            # Another delivery of this request may have answered with the target a moment ago.
            as_of = clock.now() if self._removal.undo else 0
            # This only waits out a later request, which may be taking the target over.
            run.until(lambda: self._decide(Deletion(), self._barrier.history()))
            if (holding := self._find()) is None:
                return
            facts = self._read_users(holding)
            _, verdict, why = run.until(lambda: self._judge(holding, facts, as_of))
        try:
            with run.guard.checking(partial(self._require_unchanged, holding)):
                if verdict in {Verdict.DELETE, Verdict.RELEASE}:
                    holding.give_up()
                    return
                said = holding.leave_to(facts.sibling) if verdict is Verdict.TRANSFER else None
            run.note(said or f"{name} was not deleted: {why}.")
        except DeletionStopped as stopped:
            run.note(f"Nothing more is done to {name}: {stopped}.")

    def _read_cause(self) -> None:
        history = self._barrier.history()
        operation = history.operation
        rollback = self._removal.settled and (
            operation.rolls_back or self._barrier.root_operation(operation).rolls_back
        )
        whole_stack = history.latest.deletes_all
        self._removal = self._removal._replace(rollback=rollback, whole_stack=whole_stack)

    def _find(self) -> Holding | None:
        try:
            return self._resource.find(self._removal)
        except AwsError as error:
            if self._removal.physical_id or not error.denied:
                raise
            # Most likely the Create failed on this same denial, and its rollback must not.
            self._run.note(f"{self._removal.target} was not looked for: {error}")
            return None

    def _read_users(self, holding: Holding) -> Deletion:
        resource, removal, reader = self._resource, self._removal, self._barrier.reader
        types = {resource.type_name, resource.native_type, self._request.event.get("ResourceType")}
        siblings = [
            record
            for record in self._barrier.other_resources()
            if record.resource_type in types and record.logical_id != holding.predecessor
            if resource.target_of(record.physical_id) == removal.target
        ]
        ids, stack_id = resource.physical_ids(removal.target), self._request.stack_id
        # A failure's new target has had no time to be adopted, so no stack hides a user of it.
        own_id = removal.physical_id if removal.cause is Cause.DELETE else None
        facts = users.other_stacks(reader, ids, types, stack_id, own_id)
        return facts._replace(sibling=users.sibling(siblings, shared=resource.shares_targets))

    def _judge(self, holding: Holding, facts: Deletion, as_of: float) -> Decision[Verdict]:
        removal, claimed_at = self._removal, holding.since or 0
        created_at = self._created_at(holding)
        sole_owner = removal.cause is Cause.DELETE and not self._resource.shares_targets
        reach = since if holding.marked else around
        back_to = always if created_at is None else reach(created_at)
        history = self._barrier.history(back_to, as_of=max(as_of, claimed_at), with_status=True)
        facts = facts._replace(
            later_claim_at=claimed_at if self._request.precedes(claimed_at) else None,
            created_at=created_at,
            marked=holding.marked,
            denied="" if sole_owner else history.denied,
            released=self._resource.why_released(removal.physical_id, removal.properties),
        )
        return self._decide(facts, history)

    def _created_at(self, holding: Holding) -> float | None:
        """None where the target's age is no reason to keep it."""
        removal = self._removal
        # A stack whose create is being rolled back has not retained anything yet.
        if removal.cause is Cause.DELETE or (removal.rollback and removal.whole_stack):
            return None
        return holding.since if holding.created_at is None else holding.created_at

    def _require_unchanged(self, holding: Holding, history: History) -> None:
        _, verdict, why = self._decide(Deletion(), history)
        if verdict is Verdict.KEEP:
            raise DeletionStopped(why)
        if self._removal.undo and holding.taken():
            raise DeletionStopped("another resource has claimed it")

    def _decide(self, facts: Deletion, history: History) -> Decision[Verdict]:
        facts = facts._replace(
            target=self._resource.in_history(self._removal.target, history),
            resource=self._request.logical_id,
            physical_id=self._request.physical_id,
            undo=self._removal.undo,
            changed_at=max(self._run.guard.changed_at, self._request.issued_at),
        )
        decision = decide(MAY_DELETE, facts)
        if decision.verdict is Verdict.UNSURE:
            raise NotYet(STACK_BEHIND, f"{decision.sentence.capitalize()}.")
        return decision
