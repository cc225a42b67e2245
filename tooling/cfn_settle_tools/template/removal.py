"""What happens to a target when its resource leaves the stack."""

from cfn_settle.ecs_service import EcsService
from cfn_settle.instance_profile import InstanceProfileAssociation
from cfn_settle.ram_accepter import RamShareAccepter
from cfn_settle.ram_association import RamResourceAssociation
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.values import Deferred, same
from cfn_settle_tools.template.verdict import Action, Verdict
from cfn_settle_tools.template.versions import After, Before

# Only the account knows whether a resource of the last three types adopted its target.
_ON_DELETE = {
    EcsService.native_type: "CloudFormation stops its tasks and deletes the service. To keep it "
    "running, first deploy it with DeletionPolicy: Retain, as `cfn-settle migrate adopt` does.",
    EcsService.type_name: "its tasks are stopped and the service is deleted.",
    InstanceProfileAssociation.type_name: "the profile is detached, unless it was attached "
    "before this resource was created. A profile that it displaced is put back.",
    RamShareAccepter.type_name: "the account exits the share, unless it had joined before this "
    "resource was created.",
    RamResourceAssociation.type_name: "the resource is taken out of the share, unless it was "
    "shared before this resource was created.",
}


def removal(logical_id: str, before: Before, after: After) -> Verdict:
    resource = before.version.resource(logical_id)
    kind = pack.kind_of(resource)
    if all(_retains(side, logical_id) for side in (before, after)):
        outcome, why = Action.RETAINED, "its DeletionPolicy keeps the target."
    elif kind is EcsService and _is_adopted(before, logical_id):
        outcome, why = Action.RELEASED, "the service keeps running, without the cfn-settle tags."
    elif other := _same_target(logical_id, before, after):
        outcome, why = Action.RELEASED, f"the target stays, because {other} uses it."
    else:
        type_name = kind.type_name if kind else str(resource.get("Type"))
        outcome, why = Action.DELETED, _ON_DELETE.get(type_name, "CloudFormation deletes it.")
    return Verdict(Action.REMOVED, (), f"{outcome.capitalize()}: {why}", outcome)


def _retains(side: Before, logical_id: str) -> bool:
    """When a Condition removes a resource, both templates have a policy for it. AWS does not say
    which one counts, so both are asked."""
    resource = side.version.resource(logical_id)
    policy = side.value(resource.get("DeletionPolicy")) or "Delete"
    return not resource or any(side.equal(policy, retaining) for retaining in pack.RETAINING)


def _is_adopted(before: Before, logical_id: str) -> bool:
    written = section(before.version.resource(logical_id), "Properties")
    source, adopt = (before.value(written.get(name)) for name in ("AdoptFrom", "AdoptExisting"))
    adopts = adopt if isinstance(adopt, Deferred) else str(adopt).strip().lower()
    return bool(source or before.equal(adopts, "true"))


def _same_target(logical_id: str, before: Before, after: After) -> str:
    """Another resource with the same target, as after a change of logical id."""
    kind = pack.kind_of(before.version.resource(logical_id))
    if not (kind and kind.shares_targets):
        return ""
    names = [name for name, member in pack.schema_of(kind).members.items() if member.replaces]

    def target(side: Before, name: str) -> list[object]:
        written = section(side.version.resource(name), "Properties")
        return [side.value(written.get(key)) for key in names]

    old = target(before, logical_id)
    peers = pack.of_kind(after.template, kind)
    return next((p for p in peers if same(old, target(after, p)) and after.exists(p)), "")
