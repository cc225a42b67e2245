"""Delete: returns the instance to what its tags say was there, and removes the tags."""

from dataclasses import replace

from cfn_settle.core.errors import Failure
from cfn_settle.core.ownership import Owner
from cfn_settle.core.resource import Holding
from cfn_settle.instance_profile.claim import Claim, user_tag
from cfn_settle.instance_profile.instance import Instance, Slot
from cfn_settle.instance_profile.profile import Profile, among


class SharedSlot(Holding):
    """Another stack attached the profile, so only this resource's tag is removed."""

    def __init__(self, instance: Instance) -> None:
        self._instance, self._run = instance, instance.run

    def give_up(self) -> None:
        self._instance.untag(user_tag(Owner.of(self._run.request)))
        self._run.note(f"Another stack attached the profile of {self._instance.id}, which stays.")

    def leave_to(self, logical_id: str) -> None:
        self.give_up()


class HeldSlot(Holding):
    def __init__(self, instance: Instance, claim: Claim, *, undo: bool) -> None:
        self._instance, self._run = instance, instance.run
        self._claim, self._undo = claim, undo
        self.since = claim.owner.since

    def give_up(self) -> None:
        if slot := self._live():
            try:
                self._restore(self._claim, slot)
            except Failure:
                if self._live():
                    raise
        # The tags are removed last, so that a repeated Delete can still read them.
        if not (self._undo and self._untagged()):
            self._instance.untag(*self._claim.tags(), user_tag(self._claim.owner))

    def taken(self) -> bool:
        slot = self._instance.find()
        owner = slot and Owner.read(slot.tags)
        return bool(owner and owner.since > self._claim.owner.since)

    def leave_to(self, logical_id: str) -> None:
        owner, slot = self._claim.owner, self._instance.find()
        held = (slot and slot.profile) or self._claim.profile
        self._instance.tag(Claim(replace(owner, logical_id=logical_id), held, held).tags())
        if slot and user_tag(owner) in slot.tags:
            self._instance.untag(user_tag(owner))

    def _live(self) -> Slot | None:
        slot = self._run.insist(self._instance.find)
        return slot if slot and not slot.terminated else None

    def _untagged(self) -> bool:
        """Whether a Delete that overlaps this undo has already removed the tags. If so, another
        stack may have set its own, which DescribeInstances does not show yet."""
        slot = self._instance.find() if self._run.holds(self._instance.find) else None
        return slot is not None and Owner.read(slot.tags) is None

    def _restore(self, claim: Claim, slot: Slot) -> None:
        instance, run = self._instance, self._run
        if claim.attached:
            slot = instance.holding(claim.attached) or run.until(instance.read)
        if not claim.why_it_stays(slot):
            if claim.original and (original := Profile.find(run, claim.original)):
                instance.attach(original, slot.profile, *claim.attached)
                return
            if claim.original:
                run.note(f"{claim.original} no longer exists, so it could not be put back.")
            if slot.profile:
                slot = instance.detach(claim.attached)
        if why := claim.why_it_stays(slot):
            if renewed := self._renewal(claim, slot):
                self._restore(renewed, slot)
            else:
                run.note(why)

    def _renewal(self, claim: Claim, slot: Slot) -> Claim | None:
        """The claim that an Update of this resource wrote after `claim`, if the slot shows one."""
        request, fresh = self._run.request, Claim.read(slot.tags)
        if not fresh or fresh == claim or not among(slot.profile, fresh.ours):
            return None
        between = claim.owner.since <= fresh.owner.since and not request.precedes(fresh.owner.since)
        return fresh if between and fresh.owner.sent(request) else None
