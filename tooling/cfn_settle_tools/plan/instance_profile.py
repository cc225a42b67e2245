"""Plans Custom::InstanceProfileAssociation against the live instance."""

from cfnlint.helpers import ensure_list

from cfn_settle.core.arn import name_in
from cfn_settle.core.ownership import Owner
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.instance_profile.claim import Claim, other_users
from cfn_settle.instance_profile.instance import Slot
from cfn_settle.instance_profile.profile import among, same_name
from cfn_settle.instance_profile.resource import refusal
from cfn_settle_tools.plan import declared, prerequisites
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import is_open, known
from cfn_settle_tools.template.verdict import HARMLESS, Action


class InstanceProfilePlanner(Planner):
    def target(self) -> str | None:
        instance_id = self.new.get("InstanceId")
        return None if is_open(instance_id) else instance_id

    def on_create(self) -> Outcome:
        slot = self._slot(self.target())
        if not (slot and slot.profile):
            return Outcome(Action.ADDED)
        if refused := self._refusal(str(self.target()), slot):
            return refused
        if same_name(slot.profile, self.new["InstanceProfile"]):
            return Outcome(Action.ADOPTED, f"{self.target()} already has {slot.profile}.")
        return Outcome(Action.ADDED, f"It displaces {slot.profile}, which Delete puts back.")

    def on_update(self) -> Outcome:
        slot = self._slot(self.physical_id)
        if slot is None or self.verdict.effect not in HARMLESS:
            return self.expected
        if refused := self._refusal(self.physical_id, slot):
            return refused
        old, new = (each.get("InstanceProfile", "") for each in (self.old, self.new))
        if is_open(old) or same_name(slot.profile, new):
            return self.expected
        if same_name(slot.profile, old) or not self.old_applied:
            return self.expected if is_open(new) else Outcome(Action.IN_PLACE)
        drift = Drift("InstanceProfile", name_in(new), slot.profile or "not set")
        return Outcome(Action.IN_PLACE, overwritten=(drift,))

    def on_delete(self) -> Outcome:
        slot = self._slot(self.physical_id)
        claim = Claim.read(slot.tags) if slot else None
        if slot is None:
            return Outcome(Action.RELEASED, "The instance is already gone.")
        if claim is None or not self.is_owner(claim.owner):
            return Outcome(Action.RELEASED, "The instance does not carry this resource's tags.")
        if claim.adopted:
            return Outcome(Action.RELEASED, f"{claim.original} was attached before, and stays.")
        if users := other_users(slot):
            return Outcome(Action.RELEASED, f"The profile stays: stack {users[0]} still uses it.")
        if slot.profile and not among(slot.profile, claim.ours):
            return Outcome(Action.RELEASED, f"Someone has attached {slot.profile}, which stays.")
        restored = f", and {claim.original} is put back" if claim.original else ""
        return Outcome(Action.DELETED, f"{claim.profile} is detached{restored}.")

    def check(self, outcome: Outcome) -> None:
        slot = self._slot(self.target() if self.new else self.physical_id)
        if (instance_id := self.target()) and not slot:
            self.missing("Instance", instance_id)
        claim, found = Claim.read(slot.tags) if slot else None, slot.profile if slot else ""
        wanted = self.new.get("InstanceProfile", "")
        roles = self._roles_of_wanted(wanted) if wanted else []
        stays = same_name(found, wanted) or (is_open(wanted) and outcome.action is Action.NO_CHANGE)
        if wanted and not stays:
            # A profile is displaced only if it could be put back.
            self.need("InstanceRoleArns", *roles, *self._roles_of(found))
        elif claim and claim.original and outcome.action is Action.DELETED:
            self.need("InstanceRoleArns", *self._roles_of(claim.original))
        elif self.pack and not self.pack.listed("InstanceRoleArns"):
            # The function may not even tag an instance.
            self.need("InstanceRoleArns", *self._roles_of(found))

    def _roles_of_wanted(self, given: str) -> list[str]:
        with self.checking("The instance profile and its role"):
            properties = prerequisites.in_template(self, declared.PROFILE, given, name_in(given))
            if properties is not None:
                return list(ensure_list(properties.get("Roles", [])))
            if (roles := self._roles_in_iam(known(given))) is not None:
                return roles
            self.missing("Instance profile", name_in(given))
        return []

    def _roles_of(self, profile: str) -> list[str]:
        """Empty for a profile that has been deleted, which IAM allows while it is attached."""
        with self.checking(f"The role of instance profile {profile}"):
            return (self._roles_in_iam(profile) if profile else None) or []
        return []

    def _roles_in_iam(self, profile: str) -> list[str] | None:
        asked = {"InstanceProfileName": name_in(profile), "absent": "NoSuchEntity"}
        found = self.reader.find("iam", "GetInstanceProfile", **asked)
        return [role["Arn"] for role in found["InstanceProfile"]["Roles"]] if found else None

    def _slot(self, instance_id: str | None) -> Slot | None:
        return self.deploy.targets.slot(instance_id) if instance_id else None

    def _refusal(self, instance_id: str, slot: Slot) -> Outcome | None:
        claim, owner = Claim.read(slot.tags), Owner.read(slot.tags)
        mine = claim is not None and self.is_owner(claim.owner)
        ours = claim.ours if claim and mine else [self.old.get("InstanceProfile", "")]
        held = owner and not mine and self.deploy.stacks.holds(owner, instance_id)
        properties = self.new | {"InstanceId": instance_id}
        why = refusal(properties, slot.profile, ours, owner if held else None)
        return Outcome(Action.REFUSED, why) if why else None
