"""Our tags on an instance, and giving the instance back as they say it was."""

from dataclasses import dataclass, replace
from typing import Self

from cfn_settle.core.errors import Failure, OutOfTime
from cfn_settle.core.ownership import PREFIX, Owner
from cfn_settle.core.resource import Holding
from cfn_settle.instance_profile.instance import Instance, Slot
from cfn_settle.instance_profile.profile import Profile, among, same_name
from cfn_settle.instance_profile.rules import PROFILE_EXISTS

_PROFILE = f"{PREFIX}profile"
_PREVIOUS = f"{PREFIX}previous-profile"
_ORIGINAL = f"{PREFIX}original-profile"


@dataclass(frozen=True)
class Claim:
    """Profiles by name, as an ARN can outgrow a tag.

    `original` is what was there before us, so a profile that is its own original was adopted.
    `previous` is the one that we are changing from, until the change is through.
    """

    owner: Owner
    profile: str
    original: str
    previous: str = ""

    @classmethod
    def read(cls, tags: dict[str, str]) -> Self | None:
        owner = Owner.read(tags)
        if owner is None or _PROFILE not in tags:
            return None
        return cls(owner, tags[_PROFILE], tags.get(_ORIGINAL, ""), tags.get(_PREVIOUS, ""))

    @property
    def ours(self) -> list[str]:
        return [name for name in (self.profile, self.previous) if name]

    @property
    def adopted(self) -> bool:
        """Whether Delete keeps the profile attached."""
        return all(same_name(name, self.original) for name in self.ours)

    def tags(self) -> dict[str, str]:
        names = {_PROFILE: self.profile, _ORIGINAL: self.original, _PREVIOUS: self.previous}
        return self.owner.tags() | names


class HeldSlot(Holding):
    def __init__(self, instance: Instance, claim: Claim, *, undo: bool) -> None:
        self.since = claim.owner.since
        self._undo = undo
        self._instance = instance
        self._run = instance.run
        self._claim = claim

    def give_up(self) -> None:
        if not self._gone():
            try:
                self._restore()
            except Failure:
                if not self._gone():
                    raise
        # The tags go last: until then they tell a repeat what is left to do.
        if not (self._undo and self._untagged()):
            self._instance.untag(self._claim.tags())

    def taken(self) -> bool:
        slot = self._instance.find()
        owner = slot and Owner.read(slot.tags)
        return bool(owner and owner.since > self._claim.owner.since)

    def leave_to(self, logical_id: str) -> None:
        claim, slot = self._claim, self._instance.find()
        held = slot.profile if slot and slot.profile else claim.profile
        self._instance.tag(Claim(replace(claim.owner, logical_id=logical_id), held, held).tags())

    def _gone(self) -> bool:
        slot = self._run.insist(self._instance.find)
        return slot is None or slot.terminated

    def _untagged(self) -> bool:
        """Once a Delete beside this undo has removed the tags, the next stack may set its own,
        and reads show them late."""
        slot = self._instance.find() if self._run.holds(self._instance.find) else None
        return slot is not None and Owner.read(slot.tags) is None

    def _restore(self) -> None:
        claim, instance = self._claim, self._instance
        attached = [name for name in claim.ours if not same_name(name, claim.original)]
        if claim.adopted:
            self._run.note(f"{claim.original} was on {instance.id} before, and stays attached.")
            return
        slot = instance.holding(attached) or self._run.until(instance.read)
        if not self._is_other(slot):
            if original := self._original():
                instance.attach(original, found=slot.profile, displacing=attached)
            elif slot.profile:
                slot = instance.detach(attached)
        if not self._is_other(slot):
            return
        fresher = Claim.read(slot.tags)
        if fresher and self._is_renewal(fresher.owner) and among(slot.profile, fresher.ours):
            self._claim = fresher  # The tags were first read as they stood before an Update.
            self._restore()
        else:
            self._run.note(f"Someone has since attached {slot.profile}, which stays attached.")

    def _is_renewal(self, owner: Owner) -> bool:
        """Whether it is this claim's owner, at a time between the claim and this request."""
        request = self._run.request
        in_between = self._claim.owner.since <= owner.since and not request.precedes(owner.since)
        return in_between and owner.sent(request)

    def _is_other(self, slot: Slot) -> bool:
        known = [*self._claim.ours, self._claim.original]
        unknown = bool(slot.profile) and not among(slot.profile, known)
        return unknown or self._instance.reattached(slot)

    def _original(self) -> Profile | None:
        name = self._claim.original
        try:
            return Profile.look_up(self._run, name, needs_role=False) if name else None
        except OutOfTime as error:
            if error.rule != PROFILE_EXISTS.name:
                raise
        self._run.note(f"{name} no longer exists, so it could not be put back.")
        return None
