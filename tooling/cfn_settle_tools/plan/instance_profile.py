"""Plans Custom::InstanceProfileAssociation against the live instance."""

from cfnlint.helpers import ensure_list

from cfn_settle.core.arn import name_in
from cfn_settle.core.ownership import Owner
from cfn_settle.ecs_service.drift import Drift
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.instance_profile.claim import Claim, why_refused
from cfn_settle.instance_profile.instance import Slot
from cfn_settle.instance_profile.profile import same_name
from cfn_settle_tools.plan import declared, prerequisites
from cfn_settle_tools.plan.planner import Planner
from cfn_settle_tools.plan.result import Outcome
from cfn_settle_tools.plan.values import if_known, is_open, known
from cfn_settle_tools.template.verdict import Action


class ProfilePlanner(Planner):
    kind = InstanceProfileAssociation

    def target(self) -> str:
        return if_known(self.new.get("InstanceId"))

    def on_create(self) -> Outcome:
        slot = self.targets.slot(self.target())
        if slot and (why := self._why_refused(slot, before=None)):
            return Outcome(Action.REFUSED, why)
        if not (slot and slot.profile):
            return Outcome(Action.ADDED)
        if same_name(slot.profile, self.new["InstanceProfile"]):
            return Outcome(Action.ADOPTED, f"{slot.id} already has {slot.profile}.")
        return Outcome(Action.ADDED, f"It displaces {slot.profile}, which Delete puts back.")

    def in_place(self) -> Outcome:
        old, new = self.old.get("InstanceProfile", ""), self.new["InstanceProfile"]
        slot = self.targets.slot(self.physical_id)
        if slot is None or same_name(slot.profile, new):
            return self.expected
        if why := self._why_refused(slot, before=old):
            return Outcome(Action.REFUSED, why)
        old_is_known = self.old_applied and not is_open(old)
        if old_is_known and not same_name(slot.profile, old):
            drift = Drift("InstanceProfile", name_in(new), slot.profile or "not set")
            return Outcome(Action.IN_PLACE, overwritten=(drift,))
        return self.expected if is_open([old, new]) else Outcome(Action.IN_PLACE)

    def on_delete(self) -> Outcome:
        if (slot := self.targets.slot(self.physical_id)) is None:
            return Outcome(Action.RELEASED, "The instance is already gone.")
        if (claim := self._claim(slot)) is None:
            return Outcome(Action.RELEASED, "The instance does not carry this resource's tags.")
        if why := claim.why_it_stays(slot):
            return Outcome(Action.RELEASED, why)
        if same_name(slot.profile, claim.original):
            return Outcome(Action.RELEASED, f"Someone has already taken {claim.profile} off.")
        restored = f", and {claim.original} is put back" if claim.original else ""
        return Outcome(Action.DELETED, f"{claim.profile} is detached{restored}.")

    def check(self, outcome: Outcome) -> None:
        """The handler leaves iam:PassRole to IAM, so it has no list of the roles that it passes."""
        slot = self.targets.slot(self.target() if self.new else self.physical_id)
        if self.target() and not slot:
            self.missing("Instance", self.target())
        found = slot.profile if slot else ""
        if self.new:
            roles = self._roles_to_attach(found, outcome)
        else:
            roles = self._roles_to_restore(slot, outcome)
        # With no role allowed, the function may not even tag an instance.
        if not roles and self.pack and not self.pack.listed("InstanceRoleArns"):
            roles = self._roles(found)
        self.need("InstanceRoleArns", *roles)

    def _roles_to_attach(self, found: str, outcome: Outcome) -> list[str]:
        """With that of the profile which is displaced, as it could not be put back otherwise."""
        wanted = self.new["InstanceProfile"]
        roles = self._wanted_roles(wanted)
        stays = same_name(found, wanted) or (is_open(wanted) and outcome.action is Action.NO_CHANGE)
        return [] if stays else roles + self._roles(found)

    def _roles_to_restore(self, slot: Slot | None, outcome: Outcome) -> list[str]:
        claim = self._claim(slot) if slot and outcome.action is Action.DELETED else None
        return self._roles(claim.original) if claim else []

    def _claim(self, slot: Slot) -> Claim | None:
        claim = Claim.read(slot.tags)
        return claim if claim and self.is_owner(claim.owner) else None

    def _why_refused(self, slot: Slot, before: str | None) -> str:
        claim = self._claim(slot)
        owner = None if claim else Owner.read(slot.tags)
        holder = owner if owner and owner.still_holds(slot.id, self.deploy.stacks.calls) else None
        return why_refused(slot, self.new, before, claim, holder)

    def _wanted_roles(self, given: str) -> list[str]:
        with self.checking("The instance profile and its role"):
            properties = prerequisites.in_template(self, declared.PROFILE, given, name_in(given))
            if properties is not None:
                return list(ensure_list(properties.get("Roles", [])))
            return self._roles(known(given), required=True)
        return []

    def _roles(self, profile: str, *, required: bool = False) -> list[str]:
        """A profile that is attached need not exist: IAM allows it to be deleted."""
        asked = {"InstanceProfileName": name_in(profile), "absent": "NoSuchEntity"}
        with self.checking(f"The role of instance profile {profile}"):
            if profile and (found := self.reader.find("iam", "GetInstanceProfile", **asked)):
                return [role["Arn"] for role in found["InstanceProfile"]["Roles"]]
            if required:
                self.missing("Instance profile", name_in(profile))
        return []
