"""An instance profile as IAM knows it. EC2 gives the same error for a typo and a new profile."""

import json
import os
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

from cfn_settle.core.arn import name_in
from cfn_settle.core.errors import AwsError, Failure, NotYet, OutOfTime
from cfn_settle.core.request import Json
from cfn_settle.core.run import Run
from cfn_settle.instance_profile.rules import PROFILE_EXISTS, PROFILE_HAS_ROLE, TRUST


def same_name(one: str, other: str) -> bool:
    """IAM's names are unique in an account whatever their case or path."""
    return name_in(one).lower() == name_in(other).lower()


def among(name: str, names: Collection[str]) -> bool:
    return bool(name) and any(same_name(name, other) for other in names)


class Profile(NamedTuple):
    """`given` is a name or an ARN. `id` and `role` are empty where IAM denied the read."""

    given: str
    id: str = ""
    role: str = ""
    trusts_ec2: bool = True

    @classmethod
    def read(cls, run: Run, given: str, *, needs_role: bool = True) -> Self:
        """Raises NotYet until IAM has the profile."""
        name = name_in(given)
        try:
            found = run.api("iam").read("GetInstanceProfile", InstanceProfileName=name)
        except AwsError as error:
            if error.denied:
                run.note(f"IAM denied reading {given}, so its role was not checked.")
                return cls(given)
            if error.code == "NoSuchEntity":
                state = f"IAM has no instance profile {name}."
                raise NotYet(PROFILE_EXISTS, state, error) from None
            raise
        profile = found["InstanceProfile"]
        if given != name and given.lower() != profile["Arn"].lower():
            raise NotYet(PROFILE_EXISTS, f"IAM has {profile['Arn']}, not {given}.")
        if needs_role and not profile["Roles"]:
            raise NotYet(PROFILE_HAS_ROLE, f"Instance profile {name} has no role.")
        role: Json = next(iter(profile["Roles"]), {})
        # Only a trust policy that names neither EC2 nor a wildcard is certain to be wrong.
        policy = json.dumps(role.get("AssumeRolePolicyDocument", "*"))
        trusts_ec2 = "ec2." in policy or "*" in policy
        return cls(given, profile["InstanceProfileId"], role.get("Arn", ""), trusts_ec2)

    @classmethod
    def find(cls, run: Run, name: str) -> Self | None:
        """None if the profile has been deleted, which IAM allows while it is attached."""
        try:
            return run.until(lambda: cls.read(run, name, needs_role=False))
        except OutOfTime as error:
            if error.rule != PROFILE_EXISTS.name:
                raise
            return None

    @property
    def name(self) -> str:
        return name_in(self.given)

    @property
    def specification(self) -> Json:
        return {"Name" if self.given == self.name else "Arn": self.given}

    def is_in(self, association: Json) -> bool:
        """A profile that was deleted and made again has its old name and a new id."""
        attached = association["IamInstanceProfile"]
        same_id = self.id in {"", attached.get("Id", self.id)}
        return same_id and same_name(attached["Arn"], self.given)

    def require_allowed_role(self) -> None:
        """Against the InstanceRoleArns parameter, as far as that and the role are known."""
        patterns = os.environ.get("CFN_SETTLE_INSTANCE_ROLE_ARNS", "*").split(",")
        if self.role and not any(fnmatchcase(self.role, each.strip()) for each in patterns):
            raise Failure(
                f"cfn-settle may not pass {self.role}, the role of {self.name}. "
                "Widen the InstanceRoleArns parameter of the cfn-settle stack."
            )

    def require_trust(self, run: Run) -> None:
        """IAM is read again, as the trust policy may have been corrected since."""
        if not (self.trusts_ec2 or self.read(run, self.given).trusts_ec2):
            raise Failure(f"{self.name} is stuck in associating. {TRUST}")
