"""The tags that record what was on an instance, and the Delete that restores it from them."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

from cfn_settle.core.arn import stack_name
from cfn_settle.core.errors import Failure
from cfn_settle.core.ownership import PREFIX, Owner
from cfn_settle.core.request import Request
from cfn_settle.core.resource import Holding
from cfn_settle.instance_profile.instance import Instance, Slot
from cfn_settle.instance_profile.profile import Profile, among, same_name

_PROFILE = f"{PREFIX}profile"
_PREVIOUS = f"{PREFIX}previous-profile"
_ORIGINAL = f"{PREFIX}original-profile"
_USED_BY = f"{PREFIX}used-by:"


def user_tag(request: Request) -> str:
    """The key of the tag by which a resource says that it uses a profile which another stack
    attached. Both have the instance's id as their physical id, so CloudFormation cannot be asked.
    """
    resource = f"{request.stack_id}|{request.logical_id}"
    return _USED_BY + sha256(resource.encode()).hexdigest()[:16]


def used_by(request: Request, profile: str) -> dict[str, str]:
    """A tag's value holds 256 characters, and each of the two names may have 128."""
    return {user_tag(request): f"{profile} {stack_name(request.stack_id)}"[:256]}


def other_users(slot: Slot, own_tag: str = "") -> list[str]:
    """The stacks that use the profile which is attached now."""
    keys = (key for key in slot.tags if key.startswith(_USED_BY) and key != own_tag)
    uses = (slot.tags[key].partition(" ") for key in keys)
    return sorted(stack for profile, _, stack in uses if same_name(profile, slot.profile))


@dataclass(frozen=True)
class Claim:
    """Profiles are recorded by name, because an ARN can be too long for a tag's value.

    `original` was attached before this resource. If `profile` is the same, it was adopted.
    `previous` is the profile that an Update is replacing, until that Update has finished.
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


@dataclass
class SharedSlot(Holding):
    """Another stack attached the profile, so only this resource's tag is removed."""

    instance: Instance

    def give_up(self) -> None:
        self.instance.untag([user_tag(self.instance.run.request)])
        self.instance.run.note(
            f"Another stack attached the profile of {self.instance.id}, which stays."
        )

    def leave_to(self, logical_id: str) -> None:
        self.give_up()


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
        # The tags are removed last, so that a repeated Delete can still read them.
        if not (self._undo and self._untagged()):
            self._instance.untag([*self._claim.tags(), user_tag(self._run.request)])

    def taken(self) -> bool:
        slot = self._instance.find()
        owner = slot and Owner.read(slot.tags)
        return bool(owner and owner.since > self._claim.owner.since)

    def leave_to(self, logical_id: str) -> None:
        claim, slot = self._claim, self._instance.find()
        held = slot.profile if slot and slot.profile else claim.profile
        self._instance.tag(Claim(replace(claim.owner, logical_id=logical_id), held, held).tags())
        if slot and (own_tag := user_tag(self._run.request)) in slot.tags:
            self._instance.untag([own_tag])

    def _gone(self) -> bool:
        slot = self._run.insist(self._instance.find)
        return slot is None or slot.terminated

    def _untagged(self) -> bool:
        """Whether a Delete that overlaps this undo has already removed the tags. If so, another
        stack may have set its own, which DescribeInstances does not show yet."""
        slot = self._instance.find() if self._run.holds(self._instance.find) else None
        return slot is not None and Owner.read(slot.tags) is None

    def _restore(self) -> None:
        claim, instance = self._claim, self._instance
        attached = [name for name in claim.ours if not same_name(name, claim.original)]
        if claim.adopted:
            self._run.note(f"{claim.original} was on {instance.id} before, and stays attached.")
            return
        slot = instance.holding(attached) or self._run.until(instance.read)
        if users := other_users(slot, user_tag(self._run.request)):
            self._run.note(f"The profile stays on {instance.id}: stack {users[0]} still uses it.")
            if claim.original and not same_name(claim.original, slot.profile):
                self._run.note(f"So {claim.original} was not put back.")
            return
        if not self._is_other(slot):
            if original := self._original():
                instance.attach(original, found=slot.profile, displacing=attached)
            elif slot.profile:
                slot = instance.detach(attached)
        if not self._is_other(slot):
            return
        fresher = Claim.read(slot.tags)
        if fresher and self._is_renewal(fresher.owner) and among(slot.profile, fresher.ours):
            self._claim = fresher  # The first read of the tags was from before the last Update.
            self._restore()
        else:
            self._run.note(f"Someone has since attached {slot.profile}, which stays attached.")

    def _is_renewal(self, owner: Owner) -> bool:
        """Whether this resource wrote `owner` after the tags first read, and before this Delete."""
        request = self._run.request
        in_between = self._claim.owner.since <= owner.since and not request.precedes(owner.since)
        return in_between and owner.sent(request)

    def _is_other(self, slot: Slot) -> bool:
        known = [*self._claim.ours, self._claim.original]
        unknown = bool(slot.profile) and not among(slot.profile, known)
        return unknown or self._instance.reattached(slot)

    def _original(self) -> Profile | None:
        name = self._claim.original
        profile = Profile.find(self._run, name) if name else None
        if name and profile is None:
            self._run.note(f"{name} no longer exists, so it could not be put back.")
        return profile
