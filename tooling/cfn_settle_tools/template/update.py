"""Asks a type's own `plan` what an Update does, in one case of the values that are open."""

from typing import Any

from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.ecs_service.properties import EXTRAS
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.evaluation import call_in, section
from cfn_settle_tools.template.values import Deferred, same, sources_of
from cfn_settle_tools.template.verdict import Action, Verdict
from cfn_settle_tools.template.versions import After, Before

# Properties whose value, even if it stays the same, decides what a change of another one does.
_DECIDING = {
    "AdoptExisting",
    "AdoptFrom",
    "DeploymentController",
    "ReplaceOnChange",
    "CapacityProviderStrategy",
    "ServiceConnectConfiguration",
}
_NEW_TOKEN = Verdict(
    Action.REFUSED,
    ("ServiceToken",),
    "CloudFormation refuses a changed ServiceToken. Keep the old one. A new logical id alone "
    "would delete the target: retain it first.",
)


def irrelevant_properties(kind: type[Resource], old: Any, new: Any) -> Json:
    """Those that neither change nor decide. Their conditions need not be tried."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return {}
    return {
        name: new[name]
        for name, member in pack.schema_of(kind).members.items()
        if name in new and new[name] == old.get(name)
        if not member.replaces and name not in _DECIDING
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
    for name in old | new:
        one, other = old.get(name), new.get(name)
        if same(one, other) is None and after.ask(("keeps", name), _what_differs(one, other)):
            old[name] = new[name] = None if None in (one, other) else one
    if old.get("ServiceToken") != new.get("ServiceToken"):
        return _NEW_TOKEN
    if refusal := invalid(kind, new):
        return refusal
    parse = pack.schema_of(kind).parse_lenient
    plan = kind.plan(_as_text(parse(old)), _as_text(parse(new)))
    return Verdict(Action(plan.effect.value), plan.because, plan.why)


def _decided(kind: type[Resource], properties: Json, side: Before) -> Json:
    """Settle the open values that `plan` does not just compare, but decides by."""
    settled, members = dict(properties), pack.schema_of(kind).members
    for name, value in properties.items():
        blankable = isinstance(value, Deferred) and value.only and value.only.may_be_blank
        if blankable and name in members and members[name].replaces and side.equal(value, ""):
            del settled[name]
    if isinstance(adopt := properties.get("AdoptExisting"), Deferred):
        settled["AdoptExisting"] = "true" if side.equal(adopt, "true") else "false"
    controller = section(properties, "DeploymentController").get("Type")
    if isinstance(controller, Deferred) and side.equal(controller, "ECS"):
        settled["DeploymentController"] = {"Type": "ECS"}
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
