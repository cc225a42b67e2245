"""Plans Custom::RamShareAccepter and Custom::RamResourceAssociation against the live shares."""

from cfn_settle.core.arn import Arn
from cfn_settle.ram_accepter import RamShareAccepter
from cfn_settle.ram_accepter.share import pending, why_refused
from cfn_settle.ram_association import RamResourceAssociation
from cfn_settle.ram_association.association import SHARED
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import if_known, is_open
from cfn_settle_tools.template.verdict import Action

_WRITES = {Action.ADDED, Action.REPLACEMENT, Action.DELETED}


class AccepterPlanner(Planner):
    kind = RamShareAccepter

    def target(self) -> str:
        return if_known(self.new.get("ResourceShareArn"))

    def on_create(self) -> Outcome:
        if not (share := self.target()):
            return Outcome(Action.ADDED)
        if why := why_refused(share, self.reader.account):
            return Outcome(Action.REFUSED, why)
        member = self.targets.share(share)
        if pending(self.targets.invitations(share), member):
            return Outcome(Action.ADDED, "It accepts the pending invitation.")
        if member:
            return Outcome(Action.ADOPTED, "This account is already a member.")
        return Outcome(Action.ADDED, "No invitation is pending. It fails unless one arrives.")

    def in_place(self) -> Outcome:
        if not self.target() or self.targets.share(self.target()):
            return self.expected
        again = self.on_create()
        return again._replace(reason=f"This account is no longer a member. {again.reason}")

    def on_delete(self) -> Outcome:
        return Outcome(Action.DELETED, "This account exits the share.")

    def check(self, outcome: Outcome) -> None:
        if outcome.action in _WRITES:
            share = self.new.get("ResourceShareArn", self.physical_id)
            self.need("RamSenderAccountIds", Arn.parse(share).account or share)


class AssociationPlanner(Planner):
    kind = RamResourceAssociation

    def target(self) -> str:
        arns = [if_known(self.new.get(name)) for name in ("ResourceShareArn", "ResourceArn")]
        return "|".join(arns) if all(arns) else ""

    def on_create(self) -> Outcome:
        if (target := self.target()) and self._is_shared(target):
            return Outcome(Action.ADOPTED, "The resource is already in the share.")
        return Outcome(Action.ADDED)

    def in_place(self) -> Outcome:
        if self._is_shared(self.physical_id):
            return self.expected
        return Outcome(Action.ADDED, "The resource was taken out of the share, and is put back.")

    def on_delete(self) -> Outcome:
        return Outcome(Action.DELETED, "The resource is taken out of the share.")

    def check(self, outcome: Outcome) -> None:
        if outcome.action not in _WRITES:
            return
        share = self.new.get("ResourceShareArn", self.physical_id.partition("|")[0])
        self.need("RamShareArns", share)
        if self.new and not is_open(share) and not self.targets.share(share, "SELF"):
            place = f"{self.reader.account}, {Arn.parse(share).region}"
            self.missing("Resource share", share, place)

    def _is_shared(self, target: str) -> bool:
        row = self.targets.association(*target.split("|")[:2])
        return bool(row and row["status"] in SHARED)
