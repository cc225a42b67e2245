"""Plans Custom::RamShareAccepter and Custom::RamResourceAssociation against the live shares."""

from cfn_settle.core.arn import Arn
from cfn_settle.ram_accepter import RamShareAccepter
from cfn_settle.ram_accepter.resource import why_stay
from cfn_settle.ram_association.association import SHARED
from cfn_settle_tools.plan.planner import Pending, Planner
from cfn_settle_tools.plan.result import Action, Outcome
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template.verdict import HARMLESS


class AccepterPlanner(Planner):
    def target_for(self, resource: Pending) -> str | None:
        share = resource.new.get("ResourceShareArn")
        return None if is_open(share) else share

    def create(self, resource: Pending) -> Outcome:
        if (share := self.target_for(resource)) is None:
            return Outcome(Action.CREATE)
        if Arn.parse(share).account == self.context.reader.account:
            return Outcome(
                Action.REFUSED, "This account owns the share, so it has nothing to accept."
            )
        if self.targets.is_invited(share):
            return Outcome(Action.CREATE, "It accepts the pending invitation.")
        if self.targets.share(share, "OTHER-ACCOUNTS"):
            return Outcome(Action.ADOPT, "This account is already a member.")
        return Outcome(Action.CREATE, "No invitation is pending. It fails unless one arrives.")

    def update(self, resource: Pending) -> Outcome | None:
        share = RamShareAccepter.target_of(resource.physical_id) or ""
        if resource.verdict.effect not in HARMLESS or self.targets.share(share, "OTHER-ACCOUNTS"):
            return None
        again = self.create(resource)
        return Outcome(Action.CREATE, f"This account is no longer a member. {again.reason}")

    def remove(self, resource: Pending) -> Outcome:
        if why := why_stay(resource.physical_id, resource.old):
            return Outcome(Action.RELEASE, f"This account stays a member: {why}.")
        return Outcome(Action.DELETE, "This account exits the share.")

    def check(self, resource: Pending, outcome: Outcome) -> None:
        if outcome.action in {Action.CREATE, Action.REPLACE, Action.DELETE}:
            share = (resource.new or resource.old).get("ResourceShareArn", "")
            sender = Arn.parse(share).account or share
            self.installation.need(resource.name, "RamSenderAccountIds", sender)


class AssociationPlanner(Planner):
    def target_for(self, resource: Pending) -> str | None:
        arns = [resource.new.get(name) for name in ("ResourceShareArn", "ResourceArn")]
        return None if is_open(arns) or None in arns else "|".join(map(str, arns))

    def create(self, resource: Pending) -> Outcome:
        if (target := self.target_for(resource)) and self._is_shared(target):
            return Outcome(Action.ADOPT, "The resource is already in the share.")
        return Outcome(Action.CREATE)

    def update(self, resource: Pending) -> Outcome | None:
        if resource.verdict.effect not in HARMLESS or self._is_shared(resource.physical_id):
            return None
        return Outcome(Action.CREATE, "The resource was taken out of the share, and is put back.")

    def remove(self, resource: Pending) -> Outcome:
        if resource.physical_id.endswith("|adopted"):
            return Outcome(Action.RELEASE, "The resource was in the share before, and stays.")
        return Outcome(Action.DELETE, "The resource is taken out of the share.")

    def check(self, resource: Pending, outcome: Outcome) -> None:
        if outcome.action not in {Action.CREATE, Action.REPLACE, Action.DELETE}:
            return
        share = (resource.new or resource.old).get("ResourceShareArn", "")
        self.installation.need(resource.name, "RamShareArns", share)
        if resource.new and not is_open(share) and not self.targets.share(share, "SELF"):
            place = f"{self.context.reader.account}, {Arn.parse(share).region}"
            self.prerequisites(resource).missing("Resource share", share, place)

    def _is_shared(self, target: str) -> bool:
        row = self.targets.association(*target.split("|")[:2])
        return bool(row and row["status"] in SHARED)
