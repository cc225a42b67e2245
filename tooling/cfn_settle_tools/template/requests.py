"""Asks the handlers' own decisions what an Update or a Delete does, in one case of open values."""

import json
from typing import Any

from cfn_settle.core.decision import decide
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack.deletion import MAY_DELETE, Deletion
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_service.planning import DECIDING
from cfn_settle.ecs_service.properties import EXTRAS
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.values import Deferred, lone_unknown, same, sources_of
from cfn_settle_tools.template.verdict import Action, Verdict
from cfn_settle_tools.template.versions import After, Before

_DELETE_ACTIONS = {"retained": Action.RETAINED, "ours": Action.DELETED}
# A type's `plan` takes an open value to be none of these, so each is tried as a case of its own.
_DECIDING_MEMBERS = (
    ("DeploymentController", "Type", "ECS"),
    ("ServiceConnectConfiguration", "Enabled", "false"),
)
_LINKED_ROLE = "AWSServiceRoleForECS"
_NATIVE_PROPERTIES = [name for name in pack.schema_of(EcsService).members if name not in EXTRAS]
_NATIVE_DELETE = (
    "CloudFormation stops its tasks and deletes the service. To keep it running, first deploy it "
    "with a DeletionPolicy that retains it, as `cfn-settle migrate adopt` does"
)
_NEW_TOKEN = Verdict(
    Action.REFUSED,
    ("ServiceToken",),
    "CloudFormation refuses a changed ServiceToken. Keep the old one. A new logical id alone "
    "would delete the target: retain it first.",
)


def irrelevant_properties(kind: type[Resource] | None, old: Any, new: Any) -> Json:
    """The properties that stay the same and decide nothing, so their conditions need no cases."""
    if not (kind and isinstance(old, dict) and isinstance(new, dict)):
        return {}
    return {
        name: new[name]
        for name, member in pack.schema_of(kind).members.items()
        if name in new and new[name] == old.get(name)
        if not member.replaces and name not in DECIDING
    }


def invalid(kind: type[Resource] | None, properties: Any) -> Verdict | None:
    if not (kind and isinstance(properties, dict)):
        return None
    first = next(iter(pack.schema_of(kind).inspect(properties)[1]), None)
    return first and Verdict(Action.REFUSED, (str(first.path[0]),), str(first))


def update(
    kind: type[Resource], logical_id: str, irrelevant: Json, before: Before, after: After
) -> Verdict:
    old, new = (side.properties(logical_id, irrelevant) for side in (before, after))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return Verdict(Action.UNKNOWN, ("Properties",), "They are not written out in the template.")
    _decide(kind, old, before)
    _decide(kind, new, after)
    if _moves_to_another_export(logical_id, before, after):
        return _NEW_TOKEN
    if refusal := invalid(kind, new):
        return refusal
    _decide_what_is_kept(old, new, after)
    if old.get("ServiceToken") != new.get("ServiceToken"):
        return _NEW_TOKEN
    parsed = [pack.schema_of(kind).parse_lenient(each) for each in (old, new)]
    # As JSON, a Deferred is plain text, which `plan` needs to reduce an ARN to the name in it.
    plan = kind.plan(*json.loads(json.dumps(parsed)))
    return Verdict(Action(plan.effect.value), plan.because, plan.why)


def delete(logical_id: str, irrelevant: Json, before: Before, after: After) -> Verdict:
    kind = pack.kind_of(before.definition(logical_id))
    retained = all(_retains(side, logical_id) for side in (before, after))
    reasons, sibling = [""], ""
    if kind and not retained:
        reasons = _reasons_to_release(kind, logical_id, irrelevant, before)
        sibling = _sibling(kind, logical_id, before, after)
    facts = Deletion(retained=retained, released=min(reasons), sibling=sibling)
    row, _, why = decide(MAY_DELETE, facts)
    action = _DELETE_ACTIONS.get(row, Action.RELEASED)
    if action is Action.DELETED and not kind:
        why = _NATIVE_DELETE
    elif action is Action.DELETED and any(reasons):
        why += f", unless the account shows that {max(reasons)}"
    return Verdict(Action.REMOVED, (), f"{action.capitalize()}: {why}.", action)


def _reasons_to_release(
    kind: type[Resource], logical_id: str, irrelevant: Json, before: Before
) -> list[str]:
    """One for each physical id that the resource may have. Empty text is no reason."""
    given = section(before.properties(logical_id, irrelevant))
    _decide(kind, given, before)
    properties = pack.schema_of(kind).parse_lenient(given)
    known = before.version.refs.get(logical_id)
    ids = [known] if known else kind.physical_ids("") or [""]
    return [kind.why_released(physical_id, properties) for physical_id in ids]


def _retains(side: Before, logical_id: str) -> bool:
    """When a Condition removes a resource, both templates have a policy for it. AWS does not say
    which one counts, so both are asked."""
    resource = side.definition(logical_id)
    policy = side.value(resource.get("DeletionPolicy")) or "Delete"
    return not resource or any(side.equal(policy, retaining) for retaining in pack.RETAINING)


def _sibling(kind: type[Resource], logical_id: str, before: Before, after: After) -> str:
    """Another resource with the same target, as after a change of logical id."""
    names = [name for name, member in pack.schema_of(kind).members.items() if member.replaces]
    for peer in pack.of_kind(after.template, kind) if kind.shares_targets else ():
        ours = [before.setting(logical_id, name) for name in names]
        if same(ours, [after.setting(peer, name) for name in names]) and after.exists(peer):
            return peer
    return ""


def _decide(kind: type[Resource], properties: Json, side: Before) -> None:
    """Fill in this case's answers for the open values that the type's `plan` decides by."""
    members = pack.schema_of(kind).members
    for name, member in members.items():
        only = lone_unknown(properties.get(name))
        if only and only.may_be_blank and member.replaces and side.equal(properties[name], ""):
            del properties[name]
    if kind is EcsService:
        _decide_for_a_service(properties, side)


def _decide_for_a_service(properties: Json, side: Before) -> None:
    if isinstance(adopt := properties.get("AdoptExisting"), Deferred):
        properties["AdoptExisting"] = "true" if side.equal(adopt, "true") else "false"
    for name, member, value in _DECIDING_MEMBERS:
        given = section(properties, name).get(member)
        if isinstance(given, Deferred) and side.equal(given, value):
            properties[name][member] = value
    # A role that the template makes, or whose name it builds, is not the service-linked one.
    role = lone_unknown(properties.get("Role"))
    if role and not role.identifies and side.equal(properties["Role"], _LINKED_ROLE):
        properties["Role"] = _LINKED_ROLE
    chosen = properties.get("ReplaceOnChange")
    if sources_of(chosen) and side.ask(("names all", str(chosen)), sources_of(chosen)):
        properties["ReplaceOnChange"] = _NATIVE_PROPERTIES


def _decide_what_is_kept(old: Json, new: Json, side: Before) -> None:
    """A property that may or may not change is made equal in one case, and left in the other."""
    for name in old | new:
        one, other = old.get(name), new.get(name)
        if same(one, other) is None:
            was, becomes = sources_of(one), sources_of(other)
            if side.ask(("keeps", name), becomes - was or was - becomes or becomes):
                old[name] = new[name] = None if None in (one, other) else one


def _moves_to_another_export(logical_id: str, *sides: Before) -> bool:
    """Two exports could hold one ARN, but each of the pack's is a function of its own."""
    exports = [
        side.value(section(side.written(logical_id), "ServiceToken").get("Fn::ImportValue"))
        for side in sides
    ]
    return all(exports) and same(*exports) is False
