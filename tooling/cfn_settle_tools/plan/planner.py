"""What the handler will do with a request, given the live account. Each type has a subclass."""

from collections.abc import Iterator, Sequence

from cfn_settle.core.decision import decide
from cfn_settle.core.stack import deletion, users
from cfn_settle_tools.plan import installation, prerequisites
from cfn_settle_tools.plan.request import Request
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.move_order import misstep
from cfn_settle_tools.template.verdict import HARMLESS, Action

# CloudFormation decides by these before any handler is asked.
_BEFORE_THE_HANDLER = {"Condition", "Properties", "ServiceToken", "Type"}


class Planner(Request):
    @property
    def doubt(self) -> str:
        """Why an update in place may be no change: it depends on a value that is open."""
        in_doubt = self.verdict.effect is Action.IN_PLACE and self.verdict.possible >= HARMLESS
        return self.verdict.why if in_doubt else ""

    def target(self) -> str:
        """What a Create with the new properties acts on. Empty if that is not known yet."""
        return ""

    def on_create(self) -> Outcome:
        """Also asked of a replacement, which starts with a Create."""
        return Outcome(Action.ADDED)

    def on_update(self) -> Outcome:
        if self.verdict.effect not in HARMLESS:
            return self.expected
        # After a replacement that failed, both templates name a target that the id does not.
        if self.target() not in {"", self.kind.target_of(self.physical_id)}:
            return Outcome(Action.REPLACEMENT, "The replacement that failed is tried again.")
        return self.in_place()

    def in_place(self) -> Outcome:
        """For an Update that keeps its target."""
        return self.expected

    def on_delete(self) -> Outcome:
        """Asked once the core's rows allow it. Also of a replacement, which ends with a Delete."""
        return Outcome(Action.DELETED)

    def untouched(self) -> Outcome:
        """For a resource that gets no request."""
        return self.expected

    def check(self, outcome: Outcome) -> None:
        """Report what would make this outcome fail."""

    def outcome(self, peers: Sequence["Planner"]) -> Outcome:
        """`peers` are the stack's resources of the pack, this one among them."""
        outcome = self.expected
        with self.checking("Its target in the account"):
            if not self.is_sent:
                return self.untouched() if self.physical_id else outcome
            if outcome.action is Action.RETAINED:
                return outcome
            self.pack = installation.pack_of(self)
            prerequisites.exports(self)
            outcome = self._handled(peers)
            removed = self.verdict.effect is Action.REMOVED
            if outcome.action is not Action.REFUSED and (self.new or removed):
                self.check(outcome)
        return outcome

    def _handled(self, peers: Sequence["Planner"]) -> Outcome:
        if self.expected.action is Action.DELETED:
            return self._removal(peers)
        if self.verdict.effect is Action.ADDED and self.new:
            return self.on_create()
        if not (self.new and self.physical_id) or self._is_decided_by_templates():
            return self.expected
        outcome = self.on_update()
        if outcome.action is Action.REPLACEMENT:
            return self._replacement(outcome.reason, peers)
        return outcome

    def _is_decided_by_templates(self) -> bool:
        """Whether the verdict stands whatever the account holds."""
        comparison = self.declared.comparison
        out_of_order = misstep(self.logical_id, comparison.before, comparison.after)
        return bool(out_of_order or _BEFORE_THE_HANDLER.intersection(self.verdict.because))

    def _replacement(self, cause: str, peers: Sequence["Planner"]) -> Outcome:
        """The new target is made first, and the old one goes in the stack's cleanup."""
        creation = self.on_create()
        if creation.action is Action.REFUSED:
            return creation
        # With AdoptFrom, the native resource decides what becomes of the old service.
        after = self.declared.comparison.after
        native = pack.adopted_from(after.template, self.logical_id, after)
        policy = after.definition(native or self.logical_id).get("UpdateReplacePolicy")
        if after.value(policy) in pack.RETAINING:
            old = "UpdateReplacePolicy keeps it."
        elif native:
            old = f"CloudFormation deletes it, with its tasks, as it replaces {native}."
        else:
            old = self._removal(peers).reason
        cause = cause or f"{' and '.join(self.verdict.because)} changed."
        sentences = cause, "" if native else creation.reason, f"The old one: {old}"
        return Outcome(Action.REPLACEMENT, " ".join(filter(None, sentences)))

    def _removal(self, peers: Sequence["Planner"]) -> Outcome:
        kind = self.kind
        target = kind.target_of(self.physical_id) or ""
        elsewhere = users.other_stacks(
            self.deploy.stacks.calls,
            kind.physical_ids(target),
            {kind.type_name, kind.native_type, self.update.held[self.logical_id].resource_type},
            self.update.stack_id,
            self.physical_id,
        )
        facts = elsewhere._replace(
            released=kind.why_released(self.physical_id, self.old),
            sibling=next(self._siblings_using(target, peers), ""),
        )
        _, verdict, why = decide(deletion.MAY_DELETE, facts)
        if verdict is deletion.Verdict.DELETE:
            return self.on_delete()
        return Outcome(Action.RELEASED, f"The target stays: {why}.")

    def _siblings_using(self, target: str, peers: Sequence["Planner"]) -> Iterator[str]:
        if self.kind.shares_targets:
            others = (peer for peer in peers if peer is not self and peer.kind is self.kind)
            yield from (peer.logical_id for peer in others if peer.target() == target)
        natives = pack.of_type(self.declared.comparison.new.template, self.kind.native_type)
        yield from (name for name in natives if self.update.id_of(name) == target)
