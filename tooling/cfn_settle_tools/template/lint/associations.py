"""An association that names the wrong resource, or that the template also makes natively."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from cfnlint.helpers import ensure_list
from cfnlint.template import Template

from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.ram_association import RamResourceAssociation
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.lint import Finding
from cfn_settle_tools.template.lint.branches import Branch, search
from cfn_settle_tools.template.values import Deferred


def roles_as_profiles(cfn: Template) -> list[Finding]:
    return search(cfn, pack.of_kind(cfn.template, InstanceProfileAssociation), _role_as_profile)


def duplicates(cfn: Template) -> list[Finding]:
    native = list(pack.of_type(cfn.template, "AWS::RAM::ResourceAssociation"))
    profiles = pack.of_kind(cfn.template, InstanceProfileAssociation)
    shared = pack.of_kind(cfn.template, RamResourceAssociation)
    return search(cfn, profiles, _native_profile) + search(cfn, shared, partial(_shared, native))


def _role_as_profile(branch: Branch, logical_id: str) -> Iterator[Finding]:
    profile = branch.properties(logical_id, "InstanceProfile").get("InstanceProfile")
    role = _referent(branch, profile, "AWS::IAM::Role")
    if role and not _names_a_profile_too(branch, role, profile):
        given = f"the role {role}"
    elif isinstance(profile, Deferred) and ":role/" in profile:
        given = "a role's ARN"
    else:
        return
    yield branch.finding(
        logical_id,
        "InstanceProfile",
        f"InstanceProfile is {given}, not an instance profile. "
        "Put the role in an AWS::IAM::InstanceProfile, and refer to that.",
    )


def _names_a_profile_too(branch: Branch, role: str, given: Any) -> bool:
    """A profile is often called after its role, as the console does."""
    if given != branch.resource(role, ""):
        return False
    names = [given, *branch.properties(role, "RoleName").values()]
    profiles = pack.of_type(branch.template, "AWS::IAM::InstanceProfile")
    return any(
        name in names
        for profile in profiles
        for name in branch.properties(profile, "InstanceProfileName").values()
    )


def _native_profile(branch: Branch, logical_id: str) -> Iterator[Finding]:
    ours = branch.properties(logical_id, "InstanceId", "ReplaceExisting")
    instance = _referent(branch, ours.get("InstanceId"), "AWS::EC2::Instance")
    native = branch.properties(instance, "IamInstanceProfile", "LaunchTemplate")
    if native.get("IamInstanceProfile"):
        message = f"{instance} sets IamInstanceProfile itself. Remove that, or {logical_id}."
        yield branch.finding(logical_id, "InstanceId", message)
    launch_id = section(native, "LaunchTemplate").get("LaunchTemplateId")
    launch = _referent(branch, launch_id, "AWS::EC2::LaunchTemplate")
    data = section(branch.properties(launch, "LaunchTemplateData"), "LaunchTemplateData")
    # A launch template's profile is set only at launch, so displacing it causes no drift.
    displaces = str(ours.get("ReplaceExisting", "false")).lower() != "false"
    if data.get("IamInstanceProfile") and not displaces:
        message = f"{instance} gets a profile from {launch}. Remove that, or set ReplaceExisting."
        yield branch.finding(logical_id, "InstanceId", message)


def _shared(native_associations: list[str], branch: Branch, logical_id: str) -> Iterator[Finding]:
    def identity(arn: Any) -> Any:
        """Ref and an Arn attribute are two spellings of one ARN."""
        return branch.referent(arn) or arn

    def pair(name: str) -> list[Any]:
        properties = branch.properties(name, "ResourceShareArn", "ResourceArn")
        return [identity(properties.get(key)) for key in ("ResourceShareArn", "ResourceArn")]

    share, resource = pair(logical_id)
    if not (isinstance(share, str) and resource):
        return
    if branch.definition(share).get("Type") == "AWS::RAM::ResourceShare":
        listed = ensure_list(branch.properties(share, "ResourceArns").get("ResourceArns"))
        if resource in map(identity, listed):
            message = f"{share} also lists this resource in ResourceArns. Remove it there."
            yield branch.finding(logical_id, "ResourceArn", message)
    for name in native_associations:
        if pair(name) == [share, resource] and branch.exists(name):
            message = f"{name} also puts this resource in this share. Remove one of the two."
            yield branch.finding(logical_id, "ResourceArn", message)


def _referent(branch: Branch, value: Any, type_name: str) -> str:
    logical_id = branch.referent(value)
    return logical_id if branch.definition(logical_id).get("Type") == type_name else ""
