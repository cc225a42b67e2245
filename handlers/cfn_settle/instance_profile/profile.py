"""An instance profile as IAM knows it. EC2 gives the same error for a typo and a new profile."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.errors import AwsError, NotYet, OutOfTime
from cfn_settle.core.request import Json
from cfn_settle.core.run import Run
from cfn_settle.instance_profile.rules import PROFILE_EXISTS, PROFILE_HAS_ROLE


def same_name(one: str, other: str) -> bool:
    """IAM's names are unique in an account whatever their case or path."""
    return name_in(one).lower() == name_in(other).lower()


def among(name: str, names: Collection[str]) -> bool:
    return bool(name) and any(same_name(name, other) for other in names)


@dataclass(frozen=True)
class Profile:
    """`given` is a name or an ARN. `id` and `role` are empty where IAM denied the read."""

    given: str
    id: str = ""
    role: str = ""
    trusts_ec2: bool = True

    @classmethod
    def look_up(cls, run: Run, given: str, *, needs_role: bool = True) -> "Profile":
        def read() -> "Profile":
            try:
                found = run.api("iam").read(
                    "GetInstanceProfile", InstanceProfileName=name_in(given)
                )
            except AwsError as error:
                if error.denied:
                    run.note(f"IAM denied reading {given}, so its role was not checked.")
                    return cls(given)
                if error.code == "NoSuchEntity":
                    state = f"IAM has no instance profile {name_in(given)}."
                    raise NotYet(PROFILE_EXISTS, state, error) from None
                raise
            profile = found["InstanceProfile"]
            if Arn.parse(given).service and given.lower() != profile["Arn"].lower():
                raise NotYet(PROFILE_EXISTS, f"IAM has {profile['Arn']}, not {given}.")
            if needs_role and not profile["Roles"]:
                raise NotYet(PROFILE_HAS_ROLE, f"Instance profile {name_in(given)} has no role.")
            role: Json = next(iter(profile["Roles"]), {})
            return cls(given, profile["InstanceProfileId"], role.get("Arn", ""), _trusts_ec2(role))

        return run.until(read)

    @classmethod
    def find(cls, run: Run, name: str) -> "Profile | None":
        """None if the profile has been deleted, which IAM allows while it is attached."""
        try:
            return cls.look_up(run, name, needs_role=False)
        except OutOfTime as error:
            if error.rule != PROFILE_EXISTS.name:
                raise
            return None

    @property
    def role_is_allowed(self) -> bool:
        """Whether the role is in the InstanceRoleArns parameter, as far as both are known."""
        patterns = os.environ.get("CFN_SETTLE_INSTANCE_ROLE_ARNS", "*").split(",")
        return not self.role or any(fnmatchcase(self.role, each.strip()) for each in patterns)

    @property
    def name(self) -> str:
        return name_in(self.given)

    @property
    def specification(self) -> Json:
        return {"Arn" if Arn.parse(self.given).service else "Name": self.given}

    def is_in(self, association: Json) -> bool:
        """A profile that was deleted and made again has its old name and a new id."""
        attached = association["IamInstanceProfile"]
        return same_name(attached["Arn"], self.given) and self.id in {
            "",
            attached.get("Id", self.id),
        }


def _trusts_ec2(role: Json) -> bool:
    """False only if the trust policy names neither EC2 nor a wildcard."""
    policy = json.dumps(role.get("AssumeRolePolicyDocument", "*"))
    return "ec2." in policy or "*" in policy
