"""An association that names the wrong resource, or that the template also makes natively."""

from collections.abc import Iterator
from typing import Any

from cfnlint.helpers import ensure_list
from cfnlint.template import Template

from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.ram_association import RamResourceAssociation
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint.branches import Branch, Finding, Rule, search
from cfn_settle_tools.template.values import Deferred


class RoleAsProfile(Rule):
    id = "E9507"
    shortdesc = "InstanceProfile is not a role"
    description = "EC2 attaches an instance profile, which holds the role"
    kind = InstanceProfileAssociation

    def in_branch(self, branch: Branch, logical_id: str) -> Iterator[Finding]:
        profile = branch.setting(logical_id, "InstanceProfile")
        role = branch.referent(profile, "AWS::IAM::Role")
        if role and not (profile == branch.resource(role, "") and _names_a_profile(branch, role)):
            given = f"the role {role}"
        elif isinstance(profile, Deferred) and ":role/" in profile:
            given = "a role's ARN"
        else:
            return
        message = (
            f"InstanceProfile is {given}, not an instance profile. "
            "Put the role in an AWS::IAM::InstanceProfile, and refer to that."
        )
        yield branch.finding(logical_id, "InstanceProfile", message)


def _names_a_profile(branch: Branch, role: str) -> bool:
    """A profile is often called after its role, as the console does."""
    names = branch.resource(role, ""), branch.setting(role, "RoleName")
    profiles = pack.of_type(branch.template, "AWS::IAM::InstanceProfile")
    given = (branch.setting(profile, "InstanceProfileName") for profile in profiles)
    return any(name and name in names for name in given)


class DuplicateAssociation(Rule):
    id = "E9508"
    shortdesc = "An association is not also made natively"
    description = "The instance sets no profile, and the share does not list the resource"

    def find(self, cfn: Template) -> list[Finding]:
        profiles = pack.of_kind(cfn.template, InstanceProfileAssociation)
        shared = pack.of_kind(cfn.template, RamResourceAssociation)
        return search(cfn, profiles, _second_profile) + search(cfn, shared, _shared_twice)


def _second_profile(branch: Branch, logical_id: str) -> Iterator[Finding]:
    instance = branch.referent(branch.setting(logical_id, "InstanceId"), "AWS::EC2::Instance")
    if branch.setting(instance, "IamInstanceProfile"):
        message = f"{instance} sets IamInstanceProfile itself. Remove that, or {logical_id}."
        yield branch.finding(logical_id, "InstanceId", message)
    launch_id = section(branch.setting(instance, "LaunchTemplate")).get("LaunchTemplateId")
    launch = branch.referent(launch_id, "AWS::EC2::LaunchTemplate")
    # A launch template's profile is set only at launch, so displacing it causes no drift.
    displaces = str(branch.setting(logical_id, "ReplaceExisting") or "false").lower() != "false"
    data = section(branch.setting(launch, "LaunchTemplateData"))
    if data.get("IamInstanceProfile") and not displaces:
        message = f"{instance} gets a profile from {launch}. Remove that, or set ReplaceExisting."
        yield branch.finding(logical_id, "InstanceId", message)


def _shared_twice(branch: Branch, logical_id: str) -> Iterator[Finding]:
    def identity(arn: Any) -> Any:
        """Ref and an Arn attribute are two spellings of one ARN."""
        return branch.referent(arn) or arn

    def pair(name: str) -> list[Any]:
        return [identity(branch.setting(name, key)) for key in ("ResourceShareArn", "ResourceArn")]

    share, resource = pair(logical_id)
    if not (isinstance(share, str) and resource):
        return
    listed = ensure_list(branch.setting(share, "ResourceArns"))
    is_native = branch.definition(share).get("Type") == "AWS::RAM::ResourceShare"
    if is_native and resource in map(identity, listed):
        message = f"{share} also lists this resource in ResourceArns. Remove it there."
        yield branch.finding(logical_id, "ResourceArn", message)
    for name in pack.of_type(branch.template, "AWS::RAM::ResourceAssociation"):
        if pair(name) == [share, resource] and branch.exists(name):
            message = f"{name} also puts this resource in this share. Remove one of the two."
            yield branch.finding(logical_id, "ResourceArn", message)
