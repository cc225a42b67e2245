"""The tags that record what was on an instance, and what they allow. The commands ask here too."""

from hashlib import sha256
from typing import NamedTuple, Self

from cfn_settle.core.arn import stack_name
from cfn_settle.core.ownership import PREFIX, Owner
from cfn_settle.core.request import Json
from cfn_settle.instance_profile.instance import Slot
from cfn_settle.instance_profile.profile import among, same_name

_PROFILE = f"{PREFIX}profile"
_ORIGINAL = f"{PREFIX}original-profile"
_PREVIOUS = f"{PREFIX}previous-profile"
_USED_BY = f"{PREFIX}used-by:"


class Claim(NamedTuple):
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
        if owner is None or not tags.get(_PROFILE):
            return None
        return cls(owner, tags[_PROFILE], tags.get(_ORIGINAL, ""), tags.get(_PREVIOUS, ""))

    def tags(self) -> dict[str, str]:
        names = {_PROFILE: self.profile, _ORIGINAL: self.original, _PREVIOUS: self.previous}
        return self.owner.tags() | names

    @property
    def ours(self) -> list[str]:
        return [name for name in (self.profile, self.previous) if name]

    @property
    def attached(self) -> list[str]:
        """Those of ours that Delete takes off the instance."""
        return [name for name in self.ours if not same_name(name, self.original)]

    @property
    def adopted(self) -> bool:
        return not self.attached

    def changed_to(self, profile: str, found: str) -> Self:
        """The claim while `profile` replaces `found`, the one that is attached now."""
        if found and not among(found, self.ours):
            # Someone has attached `found` since, so that is now the one to put back.
            return self._replace(profile=profile, original=found, previous="")
        # After a crash between detach and attach, only the tag names the profile to put back.
        previous = found or self.previous
        if same_name(previous, profile):
            previous = ""
        return self._replace(profile=profile, previous=previous)

    def why_it_stays(self, slot: Slot) -> str:
        """Why Delete leaves the instance's profile alone. Empty if it goes back to `original`."""
        if self.adopted:
            return f"{self.original} was on {slot.id} before, and stays attached."
        if stack := _other_user(slot, self.owner):
            why = f"The profile stays on {slot.id}: stack {stack} still uses it."
            if self.original and not same_name(self.original, slot.profile):
                why += f" So {self.original} was not put back."
            return why
        unknown = slot.profile and not among(slot.profile, [*self.ours, self.original])
        if unknown or slot.reattached:
            return f"Someone has since attached {slot.profile}, which stays attached."
        return ""


def why_refused(
    slot: Slot, new: Json, before: str | None, own: Claim | None, holder: Owner | None
) -> str:
    """Why the profile of the `new` properties cannot be attached. Empty if it can.

    `before` is the old template's profile, `own` is this resource's claim, and `holder` is another
    resource that holds the instance's profile.
    """
    if same_name(slot.profile, new["InstanceProfile"]):
        return ""
    if holder:
        return (
            f"{holder} holds the profile of {slot.id}, and an instance has only one. "
            "Change the profile there, or remove that resource first."
        )
    ours = own.ours if own else [before or ""]
    if slot.profile and not among(slot.profile, ours) and not new["ReplaceExisting"]:
        return (
            f"{slot.id} already has the profile {slot.profile}. Set ReplaceExisting: true to "
            "displace it; it is put back when this resource is deleted."
        )
    return ""


def user_tag(user: Owner) -> str:
    """The key of the tag by which a resource says that it uses a profile which another stack
    attached. Both have the instance's id as their physical id, so CloudFormation cannot be asked.
    """
    return _USED_BY + sha256(f"{user.stack_id}|{user.logical_id}".encode()).hexdigest()[:16]


def used_by(user: Owner, profile: str) -> dict[str, str]:
    """A tag's value holds 256 characters, and each of the two names may have 128."""
    return {user_tag(user): f"{profile} {stack_name(user.stack_id)}"[:256]}


def _other_user(slot: Slot, us: Owner) -> str:
    """A stack whose tag says that it uses the profile which is attached now."""
    for key, value in sorted(slot.tags.items(), key=lambda tag: tag[1]):
        profile, _, stack = value.partition(" ")
        if key.startswith(_USED_BY) and key != user_tag(us) and same_name(profile, slot.profile):
            return stack
    return ""
