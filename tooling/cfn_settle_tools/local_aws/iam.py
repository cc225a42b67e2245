"""Roles and instance profiles, and how long other services take to learn of them."""

from dataclasses import dataclass

from cfn_settle_tools.local_aws.base import Account, Call, Catalog, Json, Refused, last


@dataclass
class Role:
    assumable_at: float = 0


@dataclass
class InstanceProfile:
    """`identity_at` is when EC2's second form of lag ends."""

    arn: str
    id: str
    role: str
    trusts: str = "ec2.amazonaws.com"
    role_at: float = 0
    known_to_ec2_at: float = 0
    identity_at: float = 0


class Iam:
    def __init__(self, account: Account) -> None:
        self.roles: Catalog[Role] = Catalog(account)
        self.profiles: Catalog[InstanceProfile] = Catalog(account)
        self._account = account

    def add_role(self, name: str, *, assumable_after: float = 0) -> str:
        self.roles.add(name, Role(self._account.now + assumable_after))
        return self._account.arn("iam", f"role/{name}")

    def add_profile(
        self,
        name: str,
        *,
        path: str = "/",
        role: str = "",
        trusts: str = "ec2.amazonaws.com",
        iam_lag: float = 0,
        ec2_lag: float = 0,
        identity_lag: float = 0,
        role_after: float = 0,
    ) -> InstanceProfile:
        account = self._account
        profile = InstanceProfile(
            arn=account.arn("iam", f"instance-profile{path}{name}"),
            id=f"AIPA{account.serial():017d}",
            role=role or account.arn("iam", f"role/{name}-role"),
            trusts=trusts,
            role_at=account.now + role_after,
            known_to_ec2_at=account.now + ec2_lag,
            identity_at=account.now + identity_lag,
        )
        return self.profiles.add(name.lower(), profile, after=iam_lag)

    def is_assumable(self, name: str) -> bool:
        role = self.roles.get(name)
        return role is not None and role.assumable_at <= self._account.now

    def get_instance_profile(self, call: Call) -> Json:
        name = call.params["InstanceProfileName"]
        profile = self.profiles.get(name.lower())
        if profile is None:
            raise Refused("NoSuchEntity", f"Instance Profile {name} cannot be found.", 404)
        has_role = profile.role_at <= self._account.now
        return {
            "InstanceProfile": {
                "InstanceProfileName": last(profile.arn),
                "InstanceProfileId": profile.id,
                "Arn": profile.arn,
                "Roles": [_role(profile.role, profile.trusts)] if has_role else [],
            }
        }

    def get_role(self, call: Call) -> Json:
        name = call.params["RoleName"]
        if self.roles.get(name) is None:
            raise Refused("NoSuchEntity", f"The role with name {name} cannot be found.", 404)
        return {"Role": _role(self._account.arn("iam", f"role/{name}"), "ecs.amazonaws.com")}


def _role(arn: str, trusts: str) -> Json:
    statement = {"Effect": "Allow", "Principal": {"Service": trusts}, "Action": "sts:AssumeRole"}
    return {
        "RoleName": last(arn),
        "Arn": arn,
        "AssumeRolePolicyDocument": {"Version": "2012-10-17", "Statement": [statement]},
    }
