"""How a profile is attached, adopted and changed, and which claim a Delete acts on."""

from typing import TypedDict

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import Failure, NotYet
from cfn_settle.core.ownership import Owner
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Holding, Removal, Resource, Result
from cfn_settle.core.schema import Boolean, Property, Text
from cfn_settle.instance_profile.claim import Claim, used_by, user_tag, why_refused
from cfn_settle.instance_profile.deleting import HeldSlot, SharedSlot
from cfn_settle.instance_profile.instance import Instance, OtherProfileAttached, Slot
from cfn_settle.instance_profile.profile import Profile, same_name
from cfn_settle.instance_profile.rules import KEEPS_CHANGING, RULES, SLOT_AT_REST

_INSTANCE_ID = "i-[0-9a-f]{8,17}"
_PROFILE = r"(arn:[\w-]+:iam::\d{12}:instance-profile/([!-~]*/)?)?[\w+=,.@-]{1,128}"
_MAX_DISPLACEMENTS = 3

SCHEMA = Schema(
    {
        "InstanceId": Property(
            Text(_INSTANCE_ID, "an instance id such as i-0123456789abcdef0"),
            "A running or stopped instance.",
            required=True,
            replaces=True,
        ),
        "InstanceProfile": Property(
            Text(_PROFILE, "the name or ARN of an instance profile (a role's ARN will not do)"),
            "The profile's name or ARN.",
            required=True,
        ),
        "ReplaceExisting": Property(
            Boolean(),
            "`false`: another profile on the instance is an error. "
            "`true`: it is displaced, and put back on Delete.",
            default=False,
        ),
    }
)


class _Claimed(TypedDict):
    """The result of the step "claim", which a hand-off carries from one release to the next."""

    found: str  # The profile that was attached then.
    ours: list[str]  # The profile that an Update is replacing, or "".
    tags: dict[str, str] | None  # None if another resource holds the profile.


class InstanceProfileAssociation(Resource):
    """The physical id is the instance's: an association's own id changes with the profile."""

    type_name = "Custom::InstanceProfileAssociation"
    id_pattern = f"({_INSTANCE_ID})"
    rules = RULES
    attributes = {
        "AssociationId": "The association's id, which changes with the profile.",
        "InstanceProfileArn": "The ARN of the attached profile.",
        "State": "`associated`, or `associating` on a stopped instance.",
    }

    @classmethod
    def schema(cls) -> Schema:
        return SCHEMA

    def create(self, target: str, properties: Json) -> Result:
        return self._settle(Instance(self.run, target), properties, before=None)

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        return self._settle(Instance(self.run, physical_id), new, old.get("InstanceProfile", ""))

    def find(self, removal: Removal) -> Holding | None:
        instance = Instance(self.run, removal.target)
        written = _claim_in(self.run.recall("claim"))
        claim = self.run.insist(lambda: self._expected_claim(instance, removal))
        if claim is None and (slot := instance.find()):
            # Tags of ours that name another profile have lasted too long to be stale. If there
            # are none, a Delete may have removed them between our CreateTags and our Associate.
            claim = self._our_claim(slot) if Owner.read(slot.tags) else written
            if claim is None and user_tag(Owner.of(self.run.request)) in slot.tags:
                return SharedSlot(instance)
        if claim and written and claim.owner.since < written.owner.since:
            claim = written  # DescribeInstances still showed the earlier tags.
        return HeldSlot(instance, claim, undo=removal.undo) if claim else None

    def _settle(self, instance: Instance, new: Json, before: str | None) -> Result:
        """`before` is the old template's profile, and None when there is no old template."""
        run = self.run
        run.until(instance.read)
        profile = run.until(lambda: Profile.read(run, new["InstanceProfile"]))
        claimed = run.once("claim", lambda: self._write_claim(instance, new, before))
        try:
            row = self._attach(instance, profile, new, before)
        except Failure:
            if name := claimed["found"] or next(iter(claimed["ours"]), ""):
                self._put_back(instance, name)
            raise
        if (claim := _claim_in(claimed)) and claim.previous:
            instance.tag(claim._replace(previous="").tags())
        values = (row["AssociationId"], row["IamInstanceProfile"]["Arn"], row["State"])
        return Result(instance.id, dict(zip(self.attributes, values, strict=True)))

    def _attach(self, instance: Instance, profile: Profile, new: Json, before: str | None) -> Json:
        """A profile that someone attaches meanwhile is treated like one that was there first."""
        claimed: _Claimed = self.run.recall("claim")
        for _ in range(_MAX_DISPLACEMENTS):
            found, ours = claimed["found"], claimed["ours"]
            try:
                return instance.attach(profile, found=found, ours=ours, reversible=True)
            except OtherProfileAttached:
                if not new["ReplaceExisting"]:
                    raise
                claimed.update(self._write_claim(instance, new, before))
        raise Failure(f"{claimed['found']} turned up on {instance.id} again. {KEEPS_CHANGING}")

    def _write_claim(self, instance: Instance, new: Json, before: str | None) -> _Claimed:
        """Refuse if the instance's profile may not be changed. Otherwise write the tags."""
        run = self.run
        us = Owner.of(run.request)
        slot = run.until(lambda: self._stable_read(instance, before))
        recorded = self._our_claim(slot)
        holder = self._other_holder(slot)
        if why := why_refused(slot, new, before, recorded, holder):
            raise Failure(why)
        if holder:
            if holder.stack_id != us.stack_id:
                instance.tag(used_by(us, slot.profile))
            return {"found": slot.profile, "ours": [], "tags": None}

        # A retained profile is adopted, so that no rollback detaches it.
        retained = before is None and self._is_retained(slot)
        claim = Claim(us, name_in(new["InstanceProfile"]), original=slot.profile)
        if recorded and not retained:
            owner = us.renewing(recorded.owner) if before is None else recorded.owner
            claim = recorded.changed_to(claim.profile, slot.profile)._replace(owner=owner)
        if claim != recorded:
            instance.tag(claim.tags())
        run.claim_id(slot.id)
        if retained:
            # Wait until the new tags show. The next Update could not tell that the old are stale.
            run.until(lambda: self._stable_read(instance, None))
        return {"found": slot.profile, "ours": [claim.previous], "tags": claim.tags()}

    def _stable_read(self, instance: Instance, before: str | None) -> Slot:
        """A read that agrees with the old template is accepted. Any other may be stale, or show a
        duplicate delivery at work, so it must stay the same for longer than a stale read lasts."""
        slot = instance.read()
        if before is None:
            expected = not slot.profile and Claim.read(slot.tags) is None
        elif claim := self._our_claim(slot):
            expected = same_name(claim.profile, before) and same_name(slot.profile, before)
        else:
            expected = False

        def unchanged() -> bool:
            again = self.run.until(instance.read)
            return again.profile == slot.profile and Claim.read(again.tags) == Claim.read(slot.tags)

        if expected or self.run.holds(unchanged):
            return slot
        raise NotYet(SLOT_AT_REST, f"The profile or the tags of {instance.id} are changing.")

    def _put_back(self, instance: Instance, name: str) -> None:
        """On a stopped instance, the attach can fail after the old profile has been detached."""

        def empty() -> Slot | None:
            slot = instance.find()
            return slot if slot and not (slot.terminated or slot.profile) else None

        try:
            with self.run.cleaning_up():
                if self.run.insist(empty):
                    instance.attach(Profile(name), found="")
                    self.run.note(f"{name} was put back.")
        except Failure as failure:
            self.run.note(f"{name} could not be put back: {failure}")

    def _our_claim(self, slot: Slot | None) -> Claim | None:
        claim = Claim.read(slot.tags) if slot else None
        return claim if claim and claim.owner.sent(self.run.request) else None

    def _expected_claim(self, instance: Instance, removal: Removal) -> Claim | None:
        """Our claim, if it is for the profile that a Delete names. One for another profile may
        be a read from before the last Update."""
        claim = self._our_claim(instance.find())
        declared = removal.properties.get("InstanceProfile", "")
        return claim if claim and (removal.undo or same_name(claim.profile, declared)) else None

    def _other_holder(self, slot: Slot) -> Owner | None:
        owner = None if self._our_claim(slot) else Owner.read(slot.tags)
        return owner if owner and owner.still_holds(slot.id, self.run.stack) else None

    def _is_retained(self, slot: Slot) -> bool:
        claim = self._our_claim(slot)
        if claim is None or claim.owner.since >= self.run.request.issued_at:
            return False
        return self.was_retained(slot.id, claim.owner.since)


def _claim_in(claimed: _Claimed | None) -> Claim | None:
    return Claim.read(claimed["tags"]) if claimed and claimed["tags"] else None
