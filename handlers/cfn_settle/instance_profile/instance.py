"""Reads and changes the one profile association that an instance can have."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple, NoReturn, Self

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import Failure, NotYet, ignoring
from cfn_settle.core.request import Json
from cfn_settle.core.run import STALE_READS, Run
from cfn_settle.instance_profile import rules
from cfn_settle.instance_profile.profile import Profile, among, same_name

_TRUST_GRACE = 60
# An association that is unlisted for this long was detached or replaced by someone.
_VANISHED = 30


class OtherProfileAttached(Failure):
    """Someone attached a profile while ours was on its way, as Systems Manager does."""


class Slot(NamedTuple):
    """An instance, and its association if it has one.

    `leaving`: its last profile is still being disassociated.
    `reattached`: someone has replaced the association that this request made.
    """

    id: str
    state: str
    tags: dict[str, str]
    association: Json | None
    leaving: bool
    reattached: bool

    @classmethod
    def of(cls, instance: Json, associations: list[Json], made: Collection[str] = ()) -> Self:
        # During a replace the old row is listed too, in either order.
        by_state = {row["State"]: row for row in associations}
        row = by_state.get("associating") or by_state.get("associated")
        return cls(
            id=instance["InstanceId"],
            state=instance["State"]["Name"],
            tags={tag["Key"]: tag.get("Value", "") for tag in instance.get("Tags", [])},
            association=row,
            # The two Describe calls lag separately. Both must show that no profile is attached.
            leaving=not row and ("disassociating" in by_state or "IamInstanceProfile" in instance),
            reattached=bool(made and row and row["AssociationId"] not in made),
        )

    @property
    def terminated(self) -> bool:
        return self.state in {"shutting-down", "terminated"}

    @property
    def profile(self) -> str:
        return name_in(self.association["IamInstanceProfile"]["Arn"]) if self.association else ""


class Instance:
    def __init__(self, run: Run, instance_id: str) -> None:
        self.id = instance_id
        self.run = run
        self._ec2 = run.api("ec2")
        # The ids of the associations that this request has made.
        self._made: list[str] = run.once("associations", list)

    def find(self) -> Slot | None:
        with ignoring("InvalidInstanceID.NotFound", "InvalidInstanceID.Malformed"):
            if found := self._ec2.read("DescribeInstances", InstanceIds=[self.id])["Reservations"]:
                rows = self._ec2.items(
                    "DescribeIamInstanceProfileAssociations",
                    "IamInstanceProfileAssociations",
                    Filters=[{"Name": "instance-id", "Values": [self.id]}],
                )
                return Slot.of(found[0]["Instances"][0], list(rows), self._made)
        return None

    def read(self) -> Slot:
        """Raises NotYet until EC2 can change the instance's profile."""
        slot = self.find()
        if slot is None:
            home = self.run.home
            state = f"Instance {self.id} does not exist in {home.account}, {home.region}."
            raise NotYet(rules.INSTANCE_EXISTS, state)
        if slot.terminated:
            raise Failure(f"Instance {self.id} is {slot.state}. Set InstanceId to a live one.")
        if slot.state not in {"running", "stopped"}:
            raise NotYet(rules.INSTANCE_AT_REST, f"Instance {self.id} is {slot.state}.")
        if slot.leaving:
            raise NotYet(rules.DISASSOCIATION, f"A profile is still leaving {self.id}.")
        return slot

    def holding(self, names: Collection[str]) -> Slot | None:
        """None if no read shows one of these profiles, for longer than a stale read lasts."""

        def read() -> Slot | None:
            slot = self.run.until(self.read)
            return slot if among(slot.profile, names) and not slot.reattached else None

        return self.run.insist(read)

    def tag(self, tags: dict[str, str]) -> None:
        listed = [{"Key": key, "Value": value} for key, value in tags.items()]
        self._ec2.change("CreateTags", Resources=[self.id], Tags=listed)

    def untag(self, *keys: str) -> None:
        self._ec2.change("DeleteTags", Resources=[self.id], Tags=[{"Key": key} for key in keys])

    def attach(
        self, profile: Profile, *, found: str, ours: Collection[str] = (), reversible: bool = False
    ) -> Json:
        """Attach `profile` and wait for its association. Only `found`, the profile last seen on
        the instance, and `ours` may be displaced: if `reversible`, only once it is proven that
        they could be put back."""
        began = clock.now()
        # The id of the association that this call has made, and when.
        made = ""
        made_at = math.inf

        def is_final(slot: Slot, row: Json) -> bool:
            # An association that this request did not make may be a stale read of an old one.
            expected = row["AssociationId"] == made if made else same_name(found, profile.name)
            # A stopped instance may keep the row `associating` until it starts.
            done = row["State"] == "associated" or slot.state == "stopped"
            return done and (expected or clock.now() - began > STALE_READS)

        def step() -> Json:
            nonlocal made, made_at
            slot = self.read()
            row = slot.association
            vanished = clock.now() - made_at > _VANISHED
            if row and profile.is_in(row):
                if is_final(slot, row):
                    return row
                if clock.now() - began > _TRUST_GRACE:
                    profile.require_trust(self.run)
            elif row and (vanished or not among(slot.profile, [found, profile.name, *ours])):
                self._report_other_profile(slot, profile)
            elif vanished or not made:
                made = self._switch(slot, profile, reversible=reversible)
                made_at = clock.now()
            raise NotYet(rules.ASSOCIATION, f"{profile.name} is associating with {self.id}.")

        return self.run.until(step)

    def detach(self, names: Collection[str]) -> Slot:
        """Detach whichever of `names` is attached, and read the instance again."""

        def ask() -> str | None:
            slot = self.holding(names)
            return self._disassociate(slot.association) if slot and slot.association else None

        def gone() -> Slot:
            slot = self.read()
            if slot.association and slot.association["AssociationId"] == detached:
                raise NotYet(rules.DISASSOCIATION, f"{slot.profile} is leaving {self.id}.")
            return slot

        detached = self.run.until(ask)
        return self.run.until(gone)

    def _report_other_profile(self, slot: Slot, wanted: Profile) -> NoReturn:
        state = f"{slot.profile} turned up on {self.id} instead of {wanted.name}."
        if self.run.holds(lambda: self.run.until(self.read).association == slot.association):
            raise OtherProfileAttached(f"{state} {rules.OTHER_PROFILE}")
        raise NotYet(rules.SLOT_CONTESTED, state)

    def _switch(self, slot: Slot, profile: Profile, *, reversible: bool) -> str:
        """Replace where EC2 can, or else detach and attach. Returns the new association's id."""
        row = slot.association
        # Replace does nothing for a profile that was made again under the same name.
        if row and not same_name(slot.profile, profile.name):
            if reversible:
                self._require_restorable(slot.profile)
            if slot.state == "running" and row["State"] == "associated":
                replace = "ReplaceIamInstanceProfileAssociation"
                return self._associate(replace, profile, AssociationId=row["AssociationId"])
        if row:
            self._require_attachable(profile)
            self._disassociate(row)
        return self._associate("AssociateIamInstanceProfile", profile, InstanceId=self.id)

    def _require_restorable(self, name: str) -> None:
        try:
            if attached := Profile.find(self.run, name):
                self._require_attachable(attached)
        except Failure:
            self.run.note(f"{name} stays on {self.id}, because it could not be put back.")
            raise

    def _require_attachable(self, profile: Profile) -> None:
        """Detaching needs no iam:PassRole and attaching does, and neither call has a DryRun.

        So Associate is tried while the other profile is still there: "existing association" means
        that nothing else is wrong. EC2 may say that before it asks IAM, so the role is also
        compared with InstanceRoleArns.
        """
        profile.require_allowed_role()
        try:
            self._associate("AssociateIamInstanceProfile", profile, InstanceId=self.id)
        except NotYet as refusal:
            if refusal.rule is rules.SLOT_TAKEN:
                return
            raise
        raise NotYet(rules.ASSOCIATION, f"{self.id} had no profile, and now has {profile.name}.")

    def _associate(self, operation: str, profile: Profile, **where: Any) -> str:
        answer = self._ec2.change(operation, **where, IamInstanceProfile=profile.specification)
        self._made.append(answer["IamInstanceProfileAssociation"]["AssociationId"])
        return self._made[-1]

    def _disassociate(self, row: Json) -> str:
        self._ec2.change("DisassociateIamInstanceProfile", AssociationId=row["AssociationId"])
        return str(row["AssociationId"])
