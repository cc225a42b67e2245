"""Asks the handlers' own decisions what an Update or a Delete does, in one case of open values."""

from typing import Any

from cfn_settle.core.decision import decide
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.stack.deletion import MAY_DELETE, Deletion
from cfn_settle.ecs_service.planning import DECIDING
from cfn_settle.ecs_service.properties import EXTRAS
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import call_in, section
from cfn_settle_tools.template.values import Deferred, same, sources_of
from cfn_settle_tools.template.verdict import Action, Verdict
from cfn_settle_tools.template.versions import After, Before

_DELETE_ACTIONS = {"retained": Action.RETAINED, "ours": Action.DELETED}
# `plan` takes an open value for anything but these.
_DECIDING_MEMBERS = (
    ("DeploymentController", "Type", "ECS"),
    ("ServiceConnectConfiguration", "Enabled", "false"),
)
_LINKED_ROLE = "AWSServiceRoleForECS"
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
    """Those that neither change nor decide. Their conditions need not be tried."""
    if not (kind and isinstance(old, dict) and isinstance(new, dict)):
        return {}
    return {
        name: new[name]
        for name, member in pack.schema_of(kind).members.items()
        if name in new and new[name] == old.get(name)
        if not member.replaces and name not in DECIDING
    }


def invalid(kind: type[Resource], properties: Any) -> Verdict | None:
    problems = pack.schema_of(kind).inspect(properties)[1] if isinstance(properties, dict) else []
    return (
        Verdict(Action.REFUSED, (str(problems[0].path[0]),), str(problems[0])) if problems else None
    )


def update(
    kind: type[Resource], logical_id: str, irrelevant: Json, before: Before, after: After
) -> Verdict:
    old, new = (side.properties(logical_id, irrelevant) for side in (before, after))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return Verdict(Action.UNKNOWN, ("Properties",), "They are not written out in the template.")
    old, new = _decided(kind, old, before), _decided(kind, new, after)
    if _moves_to_another_export(logical_id, before, after):
        return _NEW_TOKEN
    if refusal := invalid(kind, new):
        return refusal
    for name in old | new:
        one, other = old.get(name), new.get(name)
        if same(one, other) is None and after.ask(("keeps", name), _what_differs(one, other)):
            old[name] = new[name] = None if None in (one, other) else one
    if old.get("ServiceToken") != new.get("ServiceToken"):
        return _NEW_TOKEN
    parse = pack.schema_of(kind).parse_lenient
    plan = kind.plan(_as_text(parse(old)), _as_text(parse(new)))
    return Verdict(Action(plan.effect.value), plan.because, plan.why)


def delete(logical_id: str, irrelevant: Json, before: Before, after: After) -> Verdict:
    kind = pack.kind_of(before.version.resource(logical_id))
    facts = Deletion(retained=all(_retains(side, logical_id) for side in (before, after)))
    reasons = [""]
    if kind and not facts.retained:
        reasons = _reasons_to_release(kind, logical_id, irrelevant, before)
        facts = facts._replace(
            released=min(reasons), sibling=_sibling(kind, logical_id, before, after)
        )
    row, _, why = decide(MAY_DELETE, facts)
    action = _DELETE_ACTIONS.get(row, Action.RELEASED)
    if action is Action.DELETED and not kind:
        why = _NATIVE_DELETE
    elif action is Action.DELETED and any(reasons):
        why += f", unless the account shows that {max(reasons)}"
    return Verdict(Action.REMOVED, (), f"{action.capitalize()}: {why}.", action)


def _retains(side: Before, logical_id: str) -> bool:
    """When a Condition removes a resource, both templates have a policy for it. AWS does not say
    which one counts, so both are asked."""
    resource = side.version.resource(logical_id)
    policy = side.value(resource.get("DeletionPolicy")) or "Delete"
    return not resource or any(side.equal(policy, retaining) for retaining in pack.RETAINING)


def _reasons_to_release(
    kind: type[Resource], logical_id: str, irrelevant: Json, before: Before
) -> list[str]:
    """One for each physical id that the resource may have. Empty text is no reason."""
    given = before.properties(logical_id, irrelevant)
    given = _decided(kind, given, before) if isinstance(given, dict) else {}
    properties = pack.schema_of(kind).parse_lenient(given)
    known = before.version.refs.get(logical_id)
    ids = [known] if known else kind.physical_ids("") or [""]
    return [kind.why_released(physical_id, properties) for physical_id in ids]


def _sibling(kind: type[Resource], logical_id: str, before: Before, after: After) -> str:
    """Another resource with the same target, as after a change of logical id."""
    names = [name for name, member in pack.schema_of(kind).members.items() if member.replaces]

    def target(side: Before, name: str) -> list[object]:
        written = section(side.version.resource(name), "Properties")
        return [side.value(written.get(key)) for key in names]

    peers = pack.of_kind(after.template, kind) if kind.shares_targets else []
    return next(
        (
            p
            for p in peers
            if same(target(before, logical_id), target(after, p)) and after.exists(p)
        ),
        "",
    )


def _decided(kind: type[Resource], properties: Json, side: Before) -> Json:
    """Settle the open values that `plan` does not just compare, but decides by."""
    settled, members = dict(properties), pack.schema_of(kind).members
    for name, value in properties.items():
        blankable = isinstance(value, Deferred) and value.only and value.only.may_be_blank
        if blankable and name in members and members[name].replaces and side.equal(value, ""):
            del settled[name]
    if isinstance(adopt := properties.get("AdoptExisting"), Deferred):
        settled["AdoptExisting"] = "true" if side.equal(adopt, "true") else "false"
    for name, member, value in _DECIDING_MEMBERS:
        given = section(properties, name).get(member)
        if isinstance(given, Deferred) and side.equal(given, value):
            settled[name] = properties[name] | {member: value}
    role = settled.get("Role")
    could_be_any = isinstance(role, Deferred) and role.only and not role.only.identifies
    if could_be_any and side.equal(role, _LINKED_ROLE):
        settled["Role"] = _LINKED_ROLE
    chosen = properties.get("ReplaceOnChange")
    if sources_of(chosen) and side.ask(("names all", str(chosen)), sources_of(chosen)):
        settled["ReplaceOnChange"] = [name for name in members if name not in EXTRAS]
    return settled


def _moves_to_another_export(logical_id: str, *sides: Before) -> bool:
    """Two exports could hold one ARN, but each of the pack's is a function of its own."""
    exports = []
    for side in sides:
        token = section(side.version.resource(logical_id), "Properties").get("ServiceToken")
        function, name = call_in(token)
        if function != "Fn::ImportValue":
            return False
        exports.append(side.value(name))
    return same(*exports) is False


def _what_differs(old: Any, new: Any) -> frozenset[str]:
    before, after = sources_of(old), sources_of(new)
    return after - before or before - after or after


def _as_text(value: Any) -> Any:
    """`plan` reduces an ARN to the name in it only if it takes the ARN for known text."""
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_text, value))
    return "".join(value) if isinstance(value, Deferred) else value
