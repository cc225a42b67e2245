"""Reads and changes the one profile association that an instance can have."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from cfn_settle.core import clock
from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError, Failure, NotYet
from cfn_settle.core.request import Json
from cfn_settle.core.run import STALE_READS, Run
from cfn_settle.instance_profile import rules
from cfn_settle.instance_profile.profile import Profile, among, same_name

_TRUST_GRACE = 60
# An association that is unlisted for this long was detached or replaced by someone.
_VANISHED = 30


class OtherProfileAttached(Failure):
    """Someone attached a profile while ours was on its way, as Systems Manager does."""


@dataclass(frozen=True)
class Slot:
    """An instance's state, tags and association. `leaving`: a profile is being disassociated."""

    state: str
    tags: dict[str, str]
    association: Json | None
    leaving: bool

    @classmethod
    def of(cls, instance: Json, associations: list[Json]) -> Self:
        # During a replace the old row is listed too, in either order.
        current = [row for row in associations if row["State"] in {"associating", "associated"}]
        current.sort(key=lambda row: row["State"] != "associating")
        leaving = any(row["State"] == "disassociating" for row in associations)
        return cls(
            state=instance["State"]["Name"],
            tags={tag["Key"]: tag.get("Value", "") for tag in instance.get("Tags", [])},
            association=current[0] if current else None,
            # The two Describe calls lag separately. Both must show that no profile is attached.
            leaving=leaving or (not current and "IamInstanceProfile" in instance),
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
        self._made: list[str] = run.once("associations", list)

    def find(self) -> Slot | None:
        try:
            found = self._ec2.read("DescribeInstances", InstanceIds=[self.id])["Reservations"]
        except AwsError as error:
            if error.code in {"InvalidInstanceID.NotFound", "InvalidInstanceID.Malformed"}:
                return None
            raise
        if not found:
            return None
        instance = found[0]["Instances"][0]
        rows = list(
            self._ec2.items(
                "DescribeIamInstanceProfileAssociations",
                "IamInstanceProfileAssociations",
                Filters=[{"Name": "instance-id", "Values": [self.id]}],
            )
        )
        return Slot.of(instance, rows)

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
        if slot.leaving and not slot.association:
            raise NotYet(rules.DISASSOCIATION, f"A profile is still leaving {self.id}.")
        return slot

    def tag(self, tags: dict[str, str]) -> None:
        listed = [{"Key": key, "Value": value} for key, value in tags.items()]
        self._ec2.change("CreateTags", Resources=[self.id], Tags=listed)

    def untag(self, keys: Collection[str]) -> None:
        self._ec2.change("DeleteTags", Resources=[self.id], Tags=[{"Key": key} for key in keys])

    def attach(
        self,
        profile: Profile,
        *,
        found: str,
        displacing: Collection[str] = (),
        reversible: bool = False,
    ) -> Json:
        """Attach `profile` and wait for its association. Only `found`, the profile last seen on
        the instance, and `displacing` may be displaced: if `reversible`, only once it is proven
        that they could be put back."""
        began, made, made_at = clock.now(), "", 0.0
        known = [found, profile.name, *displacing]

        def step() -> Json:
            nonlocal made, made_at
            slot = self.read()
            row, waited = slot.association, clock.now() - began
            overdue = made and clock.now() - made_at > _VANISHED
            if row and profile.is_in(row):
                # An association that this request did not make may be a stale read of an old one.
                expected = row["AssociationId"] == made if made else same_name(found, profile.name)
                # A stopped instance may keep the row `associating` until it starts.
                done = row["State"] == "associated" or slot.state == "stopped"
                if done and (expected or waited > STALE_READS):
                    return row
                if waited > _TRUST_GRACE and not self._trusted(profile):
                    raise Failure(f"{profile.name} is stuck in associating. {rules.TRUST}")
            elif row and (overdue or not among(slot.profile, known)):
                state = f"{slot.profile} turned up on {self.id} instead of {profile.name}."
                if self.run.holds(lambda: self.run.until(self.read).association == row):
                    raise OtherProfileAttached(f"{state} {rules.OTHER_PROFILE}")
                raise NotYet(rules.SLOT_CONTESTED, state)
            elif not made or overdue:
                if reversible and row and not same_name(slot.profile, profile.name):
                    self._require_restorable(slot.profile)
                made, made_at = self._switch(slot, profile), clock.now()
                self._made.append(made)
            raise NotYet(rules.ASSOCIATION, f"{profile.name} is associating with {self.id}.")

        return self.run.until(step)

    def holding(self, names: Collection[str]) -> Slot | None:
        """None if no read shows one of these profiles, for longer than a stale read lasts."""

        def read() -> Slot | None:
            slot = self.run.until(self.read)
            return slot if among(slot.profile, names) and not self.reattached(slot) else None

        return self.run.insist(read)

    def reattached(self, slot: Slot) -> bool:
        """Whether someone has replaced the association that this request made. The tags may
        be stale, so the association's id is compared."""
        row = slot.association
        return bool(self._made and row and row["AssociationId"] not in self._made)

    def detach(self, names: Collection[str]) -> Slot:
        """Detach whichever of `names` is attached, and read the instance again."""

        def ask() -> str | None:
            slot = self.holding(names)
            if slot is None or slot.association is None:
                return None
            self._disassociate(slot.association)
            return str(slot.association["AssociationId"])

        def gone() -> Slot:
            slot = self.read()
            if slot.association and slot.association["AssociationId"] == association_id:
                raise NotYet(rules.DISASSOCIATION, f"{slot.profile} is leaving {self.id}.")
            return slot

        association_id = self.run.until(ask)
        return self.run.until(gone)

    def _switch(self, slot: Slot, profile: Profile) -> str:
        row = slot.association
        # Replace needs a running instance and the state `associated`. It does nothing for a
        # profile that was made again under the same name.
        replaceable = slot.state == "running" and not same_name(slot.profile, profile.name)
        if row and replaceable and row["State"] == "associated":
            answer = self._ec2.change(
                "ReplaceIamInstanceProfileAssociation",
                AssociationId=row["AssociationId"],
                IamInstanceProfile=profile.specification,
            )
            return str(answer["IamInstanceProfileAssociation"]["AssociationId"])
        if row:
            self._require_attachable(profile)
            self._disassociate(row)
        return self._associate(profile)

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
        if not profile.role_is_allowed:
            raise Failure(
                f"cfn-settle may not pass {profile.role}, the role of {profile.name}. "
                "Widen the InstanceRoleArns parameter of the cfn-settle stack."
            )
        try:
            self._made.append(self._associate(profile))
        except NotYet as refusal:
            if refusal.rule is rules.SLOT_TAKEN:
                return
            raise
        raise NotYet(rules.ASSOCIATION, f"{self.id} had no profile, and now has {profile.name}.")

    def _associate(self, profile: Profile) -> str:
        answer = self._ec2.change(
            "AssociateIamInstanceProfile",
            InstanceId=self.id,
            IamInstanceProfile=profile.specification,
        )
        return str(answer["IamInstanceProfileAssociation"]["AssociationId"])

    def _disassociate(self, row: Json) -> None:
        self._ec2.change("DisassociateIamInstanceProfile", AssociationId=row["AssociationId"])

    def _trusted(self, profile: Profile) -> bool:
        return profile.trusts_ec2 or Profile.look_up(self.run, profile.given).trusts_ec2
