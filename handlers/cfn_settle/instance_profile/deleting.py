"""Delete: returns the instance to what its tags say was there, and removes the tags."""

from cfn_settle.core.errors import Failure
from cfn_settle.core.ownership import Owner
from cfn_settle.core.resource import Holding
from cfn_settle.instance_profile.claim import Claim, user_tag
from cfn_settle.instance_profile.instance import Instance, Slot
from cfn_settle.instance_profile.profile import Profile, among


class SharedSlot(Holding):
    """Another stack attached the profile, so only this resource's tag is removed."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance

    def give_up(self) -> None:
        run = self._instance.run
        self._instance.untag(user_tag(Owner.of(run.request)))
        run.note(f"Another stack attached the profile of {self._instance.id}, which stays.")

    def leave_to(self, logical_id: str) -> None:
        self.give_up()


class HeldSlot(Holding):
    """This resource attached or adopted the profile."""

    def __init__(self, instance: Instance, claim: Claim, *, undo: bool) -> None:
        self._instance = instance
        self._run = instance.run
        self._claim = claim
        self._undo = undo
        self.since = claim.owner.since

    def give_up(self) -> None:
        if slot := self._live():
            try:
                self._restore(slot)
            except Failure:
                # An instance that was terminated meanwhile needs nothing restored.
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
        owner = self._claim.owner
        slot = self._instance.find()
        profile = slot.profile if slot and slot.profile else self._claim.profile
        adopted = Claim(owner._replace(logical_id=logical_id), profile, original=profile)
        self._instance.tag(adopted.tags())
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

    def _restore(self, slot: Slot) -> None:
        claim, instance = self._claim, self._instance
        if not claim.adopted:
            slot = instance.holding(claim.attached) or self._run.until(instance.read)
        if not claim.why_it_stays(slot):
            if original := self._original():
                instance.attach(original, found=slot.profile, ours=claim.attached)
                return
            if slot.profile:
                slot = instance.detach(claim.attached)
        # Asked again, as `detach` may have found another profile in place of ours.
        if why := claim.why_it_stays(slot):
            if later := self._later_claim(slot):
                self._claim = later
                self._restore(slot)
            else:
                self._run.note(why)

    def _original(self) -> Profile | None:
        name = self._claim.original
        profile = Profile.find(self._run, name) if name else None
        if name and profile is None:
            self._run.note(f"{name} no longer exists, so it could not be put back.")
        return profile

    def _later_claim(self, slot: Slot) -> Claim | None:
        """The first read of the tags may be from before this resource's last Update."""
        request = self._run.request
        claim = Claim.read(slot.tags)
        if claim is None or claim == self._claim or not claim.owner.sent(request):
            return None
        since = claim.owner.since
        in_between = self._claim.owner.since <= since and not request.precedes(since)
        return claim if in_between and among(slot.profile, claim.ours) else None
