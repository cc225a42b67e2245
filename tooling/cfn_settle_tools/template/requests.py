"""Asks the handlers' own decisions what an Update or a Delete does, in one case of open values."""

import json
from typing import Any, NamedTuple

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
_NOT_WRITTEN_OUT = Verdict(
    Action.UNKNOWN, ("Properties",), "They are not written out in the template."
)
_NEW_TOKEN = Verdict(
    Action.REFUSED,
    ("ServiceToken",),
    "CloudFormation refuses a changed ServiceToken. Keep the old one. A new logical id alone "
    "would delete the target: retain it first.",
)


class Request(NamedTuple):
    """One resource in one case. `irrelevant` is what `irrelevant_properties` gives for it."""

    logical_id: str
    before: Before
    after: After
    irrelevant: Json

    def update(self, kind: type[Resource]) -> Verdict:
        old, new = self._properties(kind, self.before), self._properties(kind, self.after)
        if old is None or new is None:
            return _NOT_WRITTEN_OUT
        if self._moves_to_another_export():
            return _NEW_TOKEN
        if refusal := invalid(kind, new):
            return refusal
        _decide_what_is_kept(old, new, self.after)
        if old.get("ServiceToken") != new.get("ServiceToken"):
            return _NEW_TOKEN
        parsed = [pack.schema_of(kind).parse_lenient(each) for each in (old, new)]
        # As JSON, a Deferred is plain text, which `plan` needs to reduce an ARN to the name in it.
        plan = kind.plan(*json.loads(json.dumps(parsed)))
        return Verdict(Action(plan.effect.value), plan.because, plan.why)

    def delete(self) -> Verdict:
        kind = pack.kind_of(self.before.definition(self.logical_id))
        if self._is_retained_by(self.before) and self._is_retained_by(self.after):
            return _removal(*_may_delete(Deletion(retained=True)))
        if not kind:
            return _removal(Action.DELETED, _NATIVE_DELETE)
        reasons = self._reasons_to_release(kind)
        released = min(reasons) if all(reasons) else ""
        action, why = _may_delete(Deletion(released=released, sibling=self._sibling(kind)))
        if action is Action.DELETED and any(reasons):
            why += f", unless the account shows that {max(reasons)}"
        return _removal(action, why)

    def _properties(self, kind: type[Resource], side: Before) -> Json | None:
        """With this case's answers filled in. None if a function or a macro gives them."""
        properties = side.properties(self.logical_id, self.irrelevant)
        if not isinstance(properties, dict):
            return None
        _decide(kind, properties, side)
        return properties

    def _moves_to_another_export(self) -> bool:
        """Two exports could hold one ARN, but each of the pack's is a function of its own."""
        old, new = (
            side.value(
                section(side.written(self.logical_id), "ServiceToken").get("Fn::ImportValue")
            )
            for side in (self.before, self.after)
        )
        return bool(old and new) and same(old, new) is False

    def _is_retained_by(self, side: Before) -> bool:
        """When a Condition removes a resource, both templates have a policy for it. AWS does not
        say which one counts, so both are asked."""
        resource = side.definition(self.logical_id)
        policy = side.value(resource.get("DeletionPolicy")) or "Delete"
        return not resource or any(side.equal(policy, retaining) for retaining in pack.RETAINING)

    def _reasons_to_release(self, kind: type[Resource]) -> list[str]:
        """One for each physical id that the resource may have. Empty text is no reason."""
        properties = pack.schema_of(kind).parse_lenient(self._properties(kind, self.before) or {})
        known = self.before.version.refs.get(self.logical_id)
        ids = [known] if known else kind.physical_ids("") or [""]
        return [kind.why_released(physical_id, properties) for physical_id in ids]

    def _sibling(self, kind: type[Resource]) -> str:
        """Another resource with the same target, as after a change of logical id."""
        if not kind.shares_targets:
            return ""
        names = [name for name, member in pack.schema_of(kind).members.items() if member.replaces]
        for peer in pack.of_kind(self.after.template, kind):
            ours = [self.before.setting(self.logical_id, name) for name in names]
            theirs = [self.after.setting(peer, name) for name in names]
            if same(ours, theirs) and self.after.exists(peer):
                return peer
        return ""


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
    """The handler's refusal of the first property that its schema rejects."""
    if not (kind and isinstance(properties, dict)):
        return None
    _, problems = pack.schema_of(kind).inspect(properties)
    if not problems:
        return None
    return Verdict(Action.REFUSED, (str(problems[0].path[0]),), str(problems[0]))


def _may_delete(facts: Deletion) -> tuple[Action, str]:
    row, _, why = decide(MAY_DELETE, facts)
    return _DELETE_ACTIONS.get(row, Action.RELEASED), why


def _removal(action: Action, why: str) -> Verdict:
    return Verdict(Action.REMOVED, why=f"{action.capitalize()}: {why}.", removal=action)


def _decide(kind: type[Resource], properties: Json, side: Before) -> None:
    """Fill in this case's answers for the open values that the type's `plan` decides by."""
    for name, member in pack.schema_of(kind).members.items():
        only = lone_unknown(properties.get(name))
        if member.replaces and only and only.may_be_blank and side.equal(properties[name], ""):
            del properties[name]  # The handlers read a blank as missing.
    if kind is EcsService:
        _decide_settings(properties, side)
        _decide_extras(properties, side)


def _decide_settings(properties: Json, side: Before) -> None:
    for name, member, value in _DECIDING_MEMBERS:
        given = section(properties, name).get(member)
        if isinstance(given, Deferred) and side.equal(given, value):
            properties[name][member] = value
    # A role that the template makes, or whose name it builds, is not the service-linked one.
    role = lone_unknown(properties.get("Role"))
    if role and not role.identifies and side.equal(properties["Role"], _LINKED_ROLE):
        properties["Role"] = _LINKED_ROLE


def _decide_extras(properties: Json, side: Before) -> None:
    if isinstance(adopt := properties.get("AdoptExisting"), Deferred):
        properties["AdoptExisting"] = "true" if side.equal(adopt, "true") else "false"
    # An open ReplaceOnChange is tried as naming every property, and as naming none.
    chosen = properties.get("ReplaceOnChange")
    if sources_of(chosen) and side.ask(("names all", str(chosen)), sources_of(chosen)):
        properties["ReplaceOnChange"] = _NATIVE_PROPERTIES


def _decide_what_is_kept(old: Json, new: Json, side: Before) -> None:
    """A property that may or may not change is made equal in one case, and left in the other."""
    for name in old | new:
        was, becomes = old.get(name), new.get(name)
        if same(was, becomes) is None and side.ask(("keeps", name), _may_differ_by(was, becomes)):
            old[name] = new[name] = None if becomes is None else was


def _may_differ_by(old: Any, new: Any) -> frozenset[str]:
    """The open values for the report to name. Those in only one of the two say the most."""
    before, after = sources_of(old), sources_of(new)
    return (after - before) or (before - after) or after
