"""How a profile is attached, adopted, changed and removed."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from cfn_settle.core.errors import Failure, NotYet
from cfn_settle.core.ownership import Owner
from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Cause, Holding, Removal, Resource, Result
from cfn_settle.core.schema import Boolean, Property, Text
from cfn_settle.instance_profile.claim import Claim, HeldSlot, SharedSlot, used_by, user_tag
from cfn_settle.instance_profile.instance import Instance, OtherProfileAttached, Slot
from cfn_settle.instance_profile.profile import Profile, among, same_name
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


def refusal(
    properties: Json, found: str, ours: Collection[str] = (), holder: Owner | None = None
) -> str:
    """Why the profile cannot be attached to an instance that has `found`. Empty if it can."""
    instance_id = properties["InstanceId"]
    if same_name(found, properties["InstanceProfile"]):
        return ""
    if holder:
        return (
            f"{holder} holds the profile of {instance_id}, and an instance has only one. "
            "Change the profile there, or remove that resource first."
        )
    if found and not among(found, ours) and not properties["ReplaceExisting"]:
        return (
            f"{instance_id} already has the profile {found}. Set ReplaceExisting: true to "
            "displace it; it is put back when this resource is deleted."
        )
    return ""


class InstanceProfileAssociation(Resource):
    """The physical id is the instance's: an association's own id changes with the profile."""

    type_name = "Custom::InstanceProfileAssociation"
    rules = RULES
    attributes = {
        "AssociationId": "The association's id, which changes with the profile.",
        "InstanceProfileArn": "The ARN of the attached profile.",
        "State": "`associated`, or `associating` on a stopped instance.",
    }

    @classmethod
    def schema(cls) -> Schema:
        return SCHEMA

    @classmethod
    def target_of(cls, physical_id: str) -> str | None:
        return physical_id if re.fullmatch(_INSTANCE_ID, physical_id) else None

    def target_for(self, properties: Json) -> str | None:
        return properties.get("InstanceId")

    def create(self, target: str, properties: Json) -> Result:
        return self._settle(Instance(self.run, target), properties, before=None)

    def update(self, physical_id: str, old: Json, new: Json) -> Result:
        return self._settle(Instance(self.run, physical_id), new, old.get("InstanceProfile", ""))

    def find(self, removal: Removal) -> Holding | None:
        instance = Instance(self.run, removal.target)
        claim = self.run.insist(lambda: self._our_claim(instance.find()))
        claimed = self.run.recall("claim")
        new_claim = Claim.read(claimed["tags"]) if claimed and claimed["tags"] else None
        if new_claim and claim is None:
            # A Delete removed the tags between this request's CreateTags and its Associate.
            slot = instance.find()
            claim = new_claim if slot and not Owner.read(slot.tags) else None
        elif new_claim and claim and claim.owner.since < new_claim.owner.since:
            claim = new_claim  # DescribeInstances still showed the earlier tags.
        if claim:
            return HeldSlot(instance, claim, undo=removal.cause is Cause.UNDO)
        slot = instance.find()
        return SharedSlot(instance) if slot and user_tag(self.run.request) in slot.tags else None

    def _settle(self, instance: Instance, new: Json, before: str | None) -> Result:
        """`before` is the old template's profile, and None when there is no old template."""
        self.run.until(instance.read)
        profile = Profile.look_up(self.run, new["InstanceProfile"])
        claim_slot = partial(self._claim_slot, instance, profile, new, before)
        claimed = self.run.once("claim", claim_slot)
        try:
            row = self._attach(
                instance, profile, claimed, claim_slot if new["ReplaceExisting"] else None
            )
        except Failure:
            self._put_back(instance, claimed["found"] or next(iter(claimed["ours"]), ""))
            raise
        claim = claimed["tags"] and Claim.read(claimed["tags"])
        if claim and claim.previous:
            instance.tag(replace(claim, previous="").tags())
        values = (row["AssociationId"], row["IamInstanceProfile"]["Arn"], row["State"])
        return Result(instance.id, dict(zip(self.attributes, values, strict=True)))

    def _attach(
        self, instance: Instance, profile: Profile, claimed: Json, again: Callable[[], Json] | None
    ) -> Json:
        """If someone attaches a profile meanwhile, `again` records it as the one to put back."""
        for _ in range(_MAX_DISPLACEMENTS):
            try:
                return instance.attach(
                    profile, found=claimed["found"], displacing=claimed["ours"], reversible=True
                )
            except OtherProfileAttached:
                if again is None:
                    raise
                claimed.update(again())
        raise Failure(f"{claimed['found']} turned up on {instance.id} again. {KEEPS_CHANGING}")

    def _claim_slot(
        self, instance: Instance, profile: Profile, new: Json, before: str | None
    ) -> Json:
        """Refuse if the instance's profile may not be changed. Otherwise write the tags."""
        slot = self._stable_read(instance, before)
        found, claim = slot.profile, self._our_claim(slot)
        ours = claim.ours if claim else [before or ""]
        holder = None if claim else self._other_owner(instance, slot)
        if why := refusal(new, found, ours, holder):
            raise Failure(why)
        if holder:
            if holder.stack_id != self.run.request.stack_id:
                instance.tag(used_by(self.run.request, found))
            return {"found": found, "ours": [], "tags": None}
        retained = claim and before is None and self._is_retained(instance, claim)
        if retained:
            claim = None  # A retained profile is adopted, so that no rollback detaches it.

        owner = Owner.of(self.run.request)
        if claim is None:
            new_claim = Claim(owner, profile.name, original=found)
        else:
            foreign = found and not among(found, ours)
            # After a crash between detach and attach, only the tag names the profile to put back.
            previous = "" if foreign else found or claim.previous
            new_claim = Claim(
                owner.renewing(claim.owner) if before is None else claim.owner,
                profile.name,
                original=found if foreign else claim.original,
                previous="" if same_name(previous, profile.name) else previous,
            )
        if new_claim != claim:
            instance.tag(new_claim.tags())
        self.run.claim_id(instance.id)
        if retained:
            # Wait until the new tags show. The next Update could not tell that the old are stale.
            self._stable_read(instance, None)
        return {"found": found, "ours": [new_claim.previous], "tags": new_claim.tags()}

    def _stable_read(self, instance: Instance, before: str | None) -> Slot:
        """A read that agrees with the old template is accepted. Any other may be stale, or show a
        duplicate delivery at work, so it must stay the same for longer than a stale read lasts."""

        def state_of(slot: Slot) -> tuple[str, Claim | None]:
            return slot.profile, Claim.read(slot.tags)

        def attempt() -> Slot:
            slot = instance.read()
            claim = self._our_claim(slot)
            if before is None:
                expected = not (Claim.read(slot.tags) or slot.profile)
            else:
                names = (slot.profile, claim.profile if claim else "")
                expected = all(name and same_name(name, before) for name in names)
            seen = state_of(slot)
            if expected or self.run.holds(lambda: state_of(self.run.until(instance.read)) == seen):
                return slot
            raise NotYet(SLOT_AT_REST, f"The profile or the tags of {instance.id} are changing.")

        return self.run.until(attempt)

    def _put_back(self, instance: Instance, name: str) -> None:
        """On a stopped instance, the attach can fail after the old profile has been detached."""
        if not name:
            return
        try:
            with self.run.cleaning_up():
                if self.run.insist(lambda: self._if_empty(instance)):
                    instance.attach(Profile(name), found="")
                    self.run.note(f"{name} was put back.")
        except Failure as failure:
            self.run.note(f"{name} could not be put back: {failure}")

    @staticmethod
    def _if_empty(instance: Instance) -> Slot | None:
        slot = instance.find()
        return slot if slot and not slot.terminated and not slot.association else None

    def _our_claim(self, slot: Slot | None) -> Claim | None:
        claim = Claim.read(slot.tags) if slot else None
        return claim if claim and claim.owner.sent(self.run.request) else None

    def _is_retained(self, instance: Instance, claim: Claim) -> bool:
        since = claim.owner.since
        return since < self.run.request.issued_at and self.was_retained(instance.id, since)

    def _other_owner(self, instance: Instance, slot: Slot) -> Owner | None:
        owner = Owner.read(slot.tags)
        return owner if owner and owner.still_holds(instance.id, self.run.stack) else None
