"""Plans Custom::RamShareAccepter and Custom::RamResourceAssociation against the live shares."""

from cfn_settle.core.arn import Arn
from cfn_settle.ram_association.association import SHARED
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template.verdict import HARMLESS, Action

_WRITES = {Action.ADDED, Action.REPLACEMENT, Action.DELETED}


class AccepterPlanner(Planner):
    def target(self) -> str | None:
        share = self.new.get("ResourceShareArn")
        return None if is_open(share) else share

    def create(self) -> Outcome | None:
        if (share := self.target()) is None:
            return None
        if Arn.parse(share).account == self.context.reader.account:
            why = "This account owns the share, so it has nothing to accept."
            return Outcome(Action.REFUSED, why)
        if self.context.targets.is_invited(share):
            return Outcome(Action.ADDED, "It accepts the pending invitation.")
        if self.context.targets.share(share, "OTHER-ACCOUNTS"):
            return Outcome(Action.ADOPTED, "This account is already a member.")
        return Outcome(Action.ADDED, "No invitation is pending. It fails unless one arrives.")

    def update(self) -> Outcome | None:
        again = self.create() if self.verdict.effect in HARMLESS else None
        if again is None or self.context.targets.share(str(self.target()), "OTHER-ACCOUNTS"):
            return None
        return again._replace(reason=f"This account is no longer a member. {again.reason}")

    def remove(self) -> Outcome:
        return Outcome(Action.DELETED, "This account exits the share.")

    def check(self, outcome: Outcome) -> None:
        if outcome.action in _WRITES:
            share = self.new.get("ResourceShareArn", self.physical_id)
            self.need("RamSenderAccountIds", Arn.parse(share).account or share)


class AssociationPlanner(Planner):
    def target(self) -> str | None:
        arns = [self.new.get(name) for name in ("ResourceShareArn", "ResourceArn")]
        return None if is_open(arns) or None in arns else "|".join(map(str, arns))

    def create(self) -> Outcome | None:
        if (target := self.target()) and self._is_shared(target):
            return Outcome(Action.ADOPTED, "The resource is already in the share.")
        return None

    def update(self) -> Outcome | None:
        if self.verdict.effect not in HARMLESS or self._is_shared(self.physical_id):
            return None
        return Outcome(Action.ADDED, "The resource was taken out of the share, and is put back.")

    def remove(self) -> Outcome:
        return Outcome(Action.DELETED, "The resource is taken out of the share.")

    def check(self, outcome: Outcome) -> None:
        if outcome.action not in _WRITES:
            return
        share = self.new.get("ResourceShareArn", self.physical_id.partition("|")[0])
        self.need("RamShareArns", share)
        if self.new and not is_open(share) and not self.context.targets.share(share, "SELF"):
            place = f"{self.context.reader.account}, {Arn.parse(share).region}"
            self.prerequisites.missing("Resource share", share, place)

    def _is_shared(self, target: str) -> bool:
        row = self.context.targets.association(*target.split("|")[:2])
        return bool(row and row["status"] in SHARED)
