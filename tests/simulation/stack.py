"""Sends requests in CloudFormation's order. It is no template engine: it takes plain values."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from cfn_settle_tools.local_aws.base import Json
from tests.simulation.ledger import Ledger
from tests.simulation.protocol import Answer, Exchange, stringified
from tests.simulation.records import Records, StackRecord
from tests.simulation.timeline import Timeline

STEP = 2.0
# A public event history has the second IN_PROGRESS 0.15 to 0.36 s before the end.
_INITIATED = 0.3
_MASKED = {"****": "****"}


@dataclass(frozen=True)
class Declared:
    """`retain` is both DeletionPolicy and UpdateReplacePolicy. `deletion_policy` is the first
    alone: Retain, or RetainExceptOnCreate."""

    type: str
    properties: Json
    retain: bool = False
    deletion_policy: str = ""


@dataclass(frozen=True)
class Deployed:
    """`broken`: its Create has yet to succeed. `failed`: its last request did not."""

    declared: Declared
    physical_id: str
    broken: bool = False
    failed: bool = False


@dataclass
class Operation:
    """One stack operation. `answer` is the first request's."""

    exchanges: list[Exchange] = field(default_factory=list)
    status: str = ""

    @property
    def answer(self) -> Answer:
        outcome = self.exchanges[0].outcome
        if outcome is None:
            raise LookupError("CloudFormation took no answer to the first request.")
        return outcome

    def sent(self, action: str) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.action == action]


class Stack(Ledger):
    """Where CloudFormation's behaviour is unconfirmed, an attribute picks the reading.

    `rolls_back_by_update`: a replacement is rolled back with an Update. More likely the new id
    is only deleted. `retries_by_update`: with rollback disabled, a resource whose Create failed is
    sent an Update, and not another Create. `parallel`: no resource depends on another.

    Other attributes are the user's choices. `on_failure` is CreateStack's, and StackSets use
    DELETE. `no_echo`: every resource refers to a NoEcho parameter. `transformed`: the template has
    a transform and is deployed without a change set, which logs the stack's IN_PROGRESS twice.
    """

    def __init__(
        self,
        record: StackRecord,
        records: Records,
        timeline: Timeline,
        send: Callable[[Json], Exchange],
        root: "Stack | None" = None,
    ) -> None:
        super().__init__(record, records, timeline)
        self.resources: dict[str, Deployed] = {}
        self.operations: list[Operation] = []
        self.rolls_back_by_update = False
        self.retries_by_update = False
        self.parallel = False
        self.on_failure = "ROLLBACK"
        self.no_echo = False
        self.transformed = False
        self._send = send
        self._root = root
        self._by_deleting = False
        # The resources as they were before each operation that failed with rollback disabled.
        self._not_cleaned_up: list[dict[str, Deployed]] = []

    def cancel(self, after: float = 0, *, by_deleting: bool = False) -> None:
        """Another resource fails, or someone cancels the update or deletes the stack."""
        self.record.cancel_at, self._by_deleting = self._timeline.time() + after, by_deleting
        self._timeline.spawn(lambda: None, after=after)  # Makes time stop there.

    def deploy(
        self,
        template: Mapping[str, Declared],
        *,
        then_fail: bool = False,
        rollback: bool = True,
        express: bool = False,
    ) -> Operation:
        """`then_fail` has some other resource fail after these have succeeded: in a nested stack,
        one of the root's. `express` is Express mode, which also turns rollback off."""
        fresh = self.record.status in {"REVIEW_IN_PROGRESS", "ROLLBACK_COMPLETE"}
        verb = "CREATE" if fresh else "UPDATE"
        before = dict(self.resources)
        (self._root or self).record.express = express
        self._begin(f"{verb}_IN_PROGRESS")
        if self.transformed:
            self._timeline.sleep(STEP)
            self._enter(f"{verb}_IN_PROGRESS")
        touched: list[str] = []

        def apply(name: str) -> bool:
            current, declared = before.get(name), template[name]
            unchanged = current and current.declared.properties == declared.properties
            if current and unchanged and not current.failed:
                self.resources[name] = Deployed(declared, current.physical_id)
                return True
            touched.append(name)
            return self._apply(name, declared)

        succeeded = self._each([partial(apply, name) for name in template])
        deleting = not succeeded and self._being_deleted()
        self.record.cancel_at = math.inf
        if deleting:
            self._enter("DELETE_IN_PROGRESS")
            return self._delete_all()
        if succeeded and not then_fail:
            self._enter(f"{verb}_COMPLETE_CLEANUP_IN_PROGRESS")
            self.resources = {name: self.resources[name] for name in template}
            self._clean_up(before)
            self._clean_up_after_failures(before)
            return self._end(f"{verb}_COMPLETE")
        if express or not rollback:
            self._not_cleaned_up.append(before)
            return self._end(f"{verb}_FAILED")
        if succeeded and fresh and self._root:
            # The root's rollback deletes a nested stack that had finished (inferred).
            self.enter("CREATE_COMPLETE")
            self._timeline.sleep(STEP)
            self._root.enter(f"{self.on_failure}_IN_PROGRESS")
            self.enter("DELETE_IN_PROGRESS")
            return self._delete_all()
        if fresh and self.on_failure == "DELETE":
            self._timeline.sleep(STEP / 2)
            self._enter("DELETE_IN_PROGRESS")
            return self._delete_all()
        return self._roll_back(before, touched, "ROLLBACK" if fresh else "UPDATE_ROLLBACK")

    def delete(self) -> Operation:
        self._begin("DELETE_IN_PROGRESS")
        return self._delete_all()

    def _delete_all(self) -> Operation:
        def remove(name: str) -> bool:
            if removed := self._remove(name, self.resources[name], current=True):
                del self.resources[name]
            return removed

        self._clean_up_after_failures(self.resources)
        self._move_padding("DELETE")
        deleted = self._each([partial(remove, name) for name in reversed(self.resources)])
        return self._end("DELETE_COMPLETE" if deleted else "DELETE_FAILED")

    def _each(self, steps: Sequence[Callable[[], bool]]) -> bool:
        """One after another until one fails, or all at once."""
        if not self.parallel:
            return all(step() for step in steps)
        results: list[bool] = []
        for step in steps:
            self._timeline.spawn(partial(lambda step: results.append(step()), step))
        self._timeline.wait(lambda: len(results) == len(steps), math.inf)
        return all(results)

    def _begin(self, status: str) -> None:
        self._timeline.sleep(STEP)
        self._enter(status)
        self.operations.append(Operation())

    def _end(self, status: str) -> Operation:
        self._enter(status)
        self.operations[-1].status = status
        return self.operations[-1]

    def _enter(self, status: str) -> None:
        if self._root:
            self._root.enter(status)
        self.enter(status)

    def _being_deleted(self) -> bool:
        creating = self.record.status == "CREATE_IN_PROGRESS"
        return creating and self._by_deleting and self._timeline.time() >= self.record.cancel_at

    def _apply(self, name: str, declared: Declared) -> bool:
        current = self.resources.get(name)
        event = {"ResourceProperties": stringified(declared.properties)}
        action, old_id = "Create", ""
        if current and (not current.broken or self.retries_by_update):
            action, old_id = "Update", current.physical_id
            event["OldResourceProperties"] = stringified(current.declared.properties)

        def note(status: str, physical_id: str, reason: str = "") -> None:
            details = {"ResourceProperties": self._shown(declared)}
            details |= {"ResourceStatusReason": reason} if reason else {}
            status = f"{action.upper()}_{status}"
            self.note(name, declared.type, status, physical_id, current=True, **details)

        note("IN_PROGRESS", old_id)
        answer = self._ask(action, name, declared.type, old_id, event)
        made_up = f"{self.name}-{name}-{len(self.record.events):012X}"
        physical_id = answer.physical_id if answer else old_id or made_up
        if answer:
            self._timeline.sleep(STEP - _INITIATED)
            if physical_id != old_id:
                note("IN_PROGRESS", physical_id, "Resource creation Initiated")
            self._timeline.sleep(_INITIATED)
        succeeded = bool(answer and answer.succeeded)
        broken = not succeeded and (current is None or current.broken)
        self.resources[name] = Deployed(declared, physical_id, broken, not succeeded)
        if succeeded:
            note("COMPLETE", physical_id)
        elif answer or not self._being_deleted():
            note("FAILED", physical_id, answer.reason if answer else "Resource creation cancelled")
        return succeeded

    def _shown(self, declared: Declared) -> str:
        return json.dumps(_MASKED if self.no_echo else stringified(declared.properties))

    def _roll_back(self, before: dict[str, Deployed], touched: list[str], verb: str) -> Operation:
        self._timeline.sleep(STEP / 2)
        self._enter(f"{verb}_IN_PROGRESS")
        made = dict(self.resources)
        for name in reversed(touched):
            old = before.get(name)
            if old is None or old.broken:
                continue
            if old.physical_id != made[name].physical_id and not self.rolls_back_by_update:
                self.resources[name] = old
                shown: Json = {"ResourceProperties": self._shown(old.declared)}
                self.note(name, old.declared.type, "UPDATE_COMPLETE", old.physical_id, **shown)
            elif not self._apply(name, old.declared):
                return self._end(f"{verb}_FAILED")
        if verb != "ROLLBACK":
            self._enter(f"{verb}_COMPLETE_CLEANUP_IN_PROGRESS")
        self.resources = {
            name: self.resources[name] if name in touched else before[name] for name in before
        }
        clean = self._clean_up(made) and self._clean_up(
            {n: before[n] for n in touched if n in before}
        )
        return self._end(f"{verb}_COMPLETE" if clean or verb != "ROLLBACK" else "ROLLBACK_FAILED")

    def _clean_up(self, earlier: dict[str, Deployed]) -> bool:
        failed: list[str] = []

        def clean_up(name: str) -> bool:
            deployed, kept = earlier[name], self.resources.get(name)
            obsolete = kept is None or kept.physical_id != deployed.physical_id
            if obsolete and not self._remove(name, deployed, current=kept is None):
                failed.append(name)
            if kept is None and self.record.status != "ROLLBACK_IN_PROGRESS":
                self.forget(name)
            return True

        self._each([partial(clean_up, name) for name in reversed(earlier)])
        return not failed

    def _clean_up_after_failures(self, latest: dict[str, Deployed]) -> None:
        """Delete the ids that such operations replaced."""
        done = {
            (name, each.physical_id) for name, each in [*latest.items(), *self.resources.items()]
        }
        while self._not_cleaned_up:
            for name, deployed in self._not_cleaned_up.pop().items():
                if (name, deployed.physical_id) not in done:
                    done.add((name, deployed.physical_id))
                    self._remove(name, deployed, current=False)

    def _remove(self, name: str, deployed: Deployed, *, current: bool) -> bool:
        declared, physical_id = deployed.declared, deployed.physical_id
        # OnFailure=DELETE is no rollback to CloudFormation, so it retains even what is new.
        new = "ROLLBACK" in self.record.status
        by_policy = {"Retain": True, "RetainExceptOnCreate": not new}.get(declared.deletion_policy)
        if declared.retain or (current and by_policy):
            self.note(name, declared.type, "DELETE_SKIPPED", physical_id, current=current)
            return True
        self._timeline.sleep(STEP / 4)
        self.note(name, declared.type, "DELETE_IN_PROGRESS", physical_id, current=current)
        event = {"ResourceProperties": stringified(declared.properties)}
        answer = self._ask("Delete", name, declared.type, physical_id, event)
        if answer:
            self._timeline.sleep(STEP)
        succeeded = bool(answer and answer.succeeded)
        status = "DELETE_COMPLETE" if succeeded else "DELETE_FAILED"
        why = {"ResourceStatusReason": answer.reason} if answer and not succeeded else {}
        self.note(name, declared.type, status, physical_id, current=current, **why)
        return succeeded

    def _ask(
        self, action: str, name: str, type_name: str, physical_id: str, event: Json
    ) -> Answer | None:
        event |= {"RequestType": action, "StackId": self.id, "LogicalResourceId": name}
        event |= {"ResourceType": type_name} | (
            {"PhysicalResourceId": physical_id} if physical_id else {}
        )
        exchange, timeline = self._send(event), self._timeline

        def cancelled() -> bool:
            forward = self.record.status in {"CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS"}
            return forward and timeline.time() >= self.record.cancel_at

        self.operations[-1].exchanges.append(exchange)
        timeline.wait(lambda: exchange.answers or cancelled(), exchange.timeout)
        exchange.cancelled = cancelled()
        if exchange.answers and not exchange.cancelled:
            exchange.outcome = exchange.answers[0]
        return exchange.outcome
