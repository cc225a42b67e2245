"""Plans Custom::InstanceProfileAssociation against the live instance."""

from cfn_settle.core.arn import name_in
from cfn_settle.core.ownership import Owner
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.instance_profile.claim import Claim
from cfn_settle.instance_profile.instance import Slot
from cfn_settle.instance_profile.profile import among, same_name
from cfn_settle.instance_profile.resource import refusal
from cfn_settle_tools.plan.planner import Pending, Planner
from cfn_settle_tools.plan.result import Action, Outcome
from cfn_settle_tools.plan.values import is_open
from cfn_settle_tools.template.verdict import HARMLESS


class InstanceProfilePlanner(Planner):
    def load(self, resources: list[Pending]) -> None:
        ids = [each.physical_id for each in resources] + list(map(self.target_for, resources))
        self.targets.load_slots(filter(None, ids))

    def target_for(self, resource: Pending) -> str | None:
        instance_id = resource.new.get("InstanceId")
        return None if is_open(instance_id) else instance_id

    def create(self, resource: Pending) -> Outcome:
        instance_id = self.target_for(resource)
        slot = self.targets.slot(instance_id) if instance_id else None
        if not (instance_id and slot and slot.profile):
            return Outcome(Action.CREATE)
        if refused := self._refusal(resource, instance_id, slot):
            return refused
        if same_name(slot.profile, resource.new["InstanceProfile"]):
            return Outcome(Action.ADOPT, f"{instance_id} already has {slot.profile}.")
        return Outcome(Action.CREATE, f"It displaces {slot.profile}, which Delete puts back.")

    def update(self, resource: Pending) -> Outcome | None:
        slot = self.targets.slot(resource.physical_id)
        if slot is None or resource.verdict.effect not in HARMLESS:
            return None
        if refused := self._refusal(resource, resource.physical_id, slot):
            return refused
        old, new = (each.get("InstanceProfile", "") for each in (resource.old, resource.new))
        if is_open(old) or among(slot.profile, [old, new]):
            return None
        drift = Drift("InstanceProfile", name_in(new), slot.profile or "not set")
        return Outcome(Action.IN_PLACE, overwritten=(drift,))

    def remove(self, resource: Pending) -> Outcome:
        slot = self.targets.slot(resource.physical_id)
        claim = Claim.read(slot.tags) if slot else None
        if slot is None:
            return Outcome(Action.RELEASE, "The instance is already gone.")
        if claim is None or not resource.is_owner(claim.owner):
            return Outcome(Action.RELEASE, "The instance does not carry this resource's tags.")
        if claim.adopted:
            return Outcome(Action.RELEASE, f"{claim.original} was attached before, and stays.")
        if slot.profile and not among(slot.profile, claim.ours):
            return Outcome(Action.RELEASE, f"Someone has attached {slot.profile}, which stays.")
        restored = f", and {claim.original} is put back" if claim.original else ""
        return Outcome(Action.DELETE, f"{claim.profile} is detached{restored}.")

    def check(self, resource: Pending, outcome: Outcome) -> None:
        if not resource.new:
            return
        needed = self.prerequisites(resource)
        if (instance_id := self.target_for(resource)) and not self.targets.slot(instance_id):
            needed.missing("Instance", instance_id)
        roles = needed.roles_of_profile(resource.new["InstanceProfile"])
        switches = "InstanceProfile" in resource.verdict.because or outcome.overwritten
        if switches or outcome.action in {Action.CREATE, Action.REPLACE}:
            for role in roles:
                self.installation.need(resource.name, "InstanceRoleArns", role)

    def _refusal(self, resource: Pending, instance_id: str, slot: Slot) -> Outcome | None:
        claim, owner = Claim.read(slot.tags), Owner.read(slot.tags)
        mine = claim is not None and resource.is_owner(claim.owner)
        ours = claim.ours if claim and mine else [resource.old.get("InstanceProfile", "")]
        held = owner and not mine and self.context.stacks.holds(owner, instance_id)
        properties = resource.new | {"InstanceId": instance_id}
        why = refusal(properties, slot.profile, ours, owner if held else None)
        return Outcome(Action.REFUSED, why) if why else None
