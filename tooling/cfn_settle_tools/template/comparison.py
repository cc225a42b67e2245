"""What an update does to each resource of the pack.

The handlers' `plan` needs values. Where the templates leave one open, it is asked once for each
possibility, and the answer is known only if all agree.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.ecs_service import EcsService
from cfn_settle.ecs_service.properties import EXTRAS
from cfn_settle_tools.template import pack, size
from cfn_settle_tools.template.cases import Case, explore
from cfn_settle_tools.template.evaluation import call_in, section
from cfn_settle_tools.template.loops import unroll
from cfn_settle_tools.template.references import dependencies_first, references
from cfn_settle_tools.template.removal import removal
from cfn_settle_tools.template.replacement import Change, native_change
from cfn_settle_tools.template.values import Deferred, same, sources_of
from cfn_settle_tools.template.verdict import HARMLESS, Action, CaseVerdict, Verdict, combine
from cfn_settle_tools.template.versions import After, Before, Version

# Properties whose value, even if it stays the same, decides what a change of another one does.
_DECIDING = {"AdoptExisting", "AdoptFrom", "DeploymentController", "ReplaceOnChange"}
_CHANGES = dict.fromkeys(HARMLESS, Change.MODIFIED) | {Action.REPLACEMENT: Change.REPLACED}

_NEW_TOKEN = Verdict(
    Action.REFUSED,
    ("ServiceToken",),
    "CloudFormation refuses a changed ServiceToken. Keep the old one. A new logical id alone "
    "would delete the target: retain it first.",
)
_NEW_TYPE = {
    (EcsService.native_type, EcsService.type_name): "Restore the native type and run `cfn-settle "
    "migrate adopt`, which moves the running service in two deploys.",
    (EcsService.type_name, EcsService.native_type): "Retain the service and remove the resource, "
    "then import it with the template that `cfn-settle migrate native` prints.",
}


class Comparison:
    """Raises OpenLoop if a Fn::ForEach over an unknown list makes resources of the pack, and
    Unreadable if the parameters expand a template past the limit."""

    def __init__(self, old: Version, new: Version) -> None:
        self.old, self.new = _unrolled(old, new)
        self._changes: dict[str, Change] = {}
        self._verdicts: dict[str, Verdict] = {}
        # These evaluate any part of their template. What stays open is a Deferred.
        self.before, self.after = self._sides(None)

    def verdicts(self) -> dict[str, Verdict]:
        """For each resource of the pack, and each native service that may leave the stack."""
        ours = (pack.resources_in(version.template) for version in (self.new, self.old))
        verdicts = {name: self._verdict(name) for resources in ours for name, _, _ in resources}
        for name in pack.of_type(self.old.template, EcsService.native_type):
            if name not in verdicts and (verdict := self._verdict(name)).removal:
                verdicts[name] = verdict
        return verdicts

    def change_of(self, logical_id: str) -> Change:
        """What the update does to a resource of any type in the new template."""
        order = dependencies_first(logical_id, self._references, self._changes)
        # This value is read only where references form a cycle.
        self._changes |= dict.fromkeys(order, Change.MAYBE_REPLACED)
        for name in order:
            self._changes[name] = self._change(name)
        return self._changes[logical_id]

    def _sides(self, case: Case | None) -> tuple[Before, After]:
        before = Before(self.old, case)
        return before, After(self.new, before, self.change_of, case)

    def _references(self, logical_id: str) -> list[str]:
        return references(self.new.template, self.new.resource(logical_id).get("Properties"))

    def _properties(self, logical_id: str) -> tuple[Any, Any]:
        return self.before.properties(logical_id), self.after.properties(logical_id)

    def _stays(self, logical_id: str) -> bool:
        """Whether it has the same type in both templates, and exists under the same condition."""
        old, new = (
            (side.version.resource(logical_id).get("Type"), side.exists(logical_id))
            for side in (self.before, self.after)
        )
        return old == new

    def _change(self, logical_id: str) -> Change:
        resource = self.new.resource(logical_id)
        if resource and self.before.exists(logical_id) is False:
            return Change.NEW
        if not resource or not self._stays(logical_id):
            return Change.MAYBE_REPLACED
        old, new = self._properties(logical_id)
        if pack.kind_of(resource) and not same(old, new):
            return _CHANGES.get(self._verdict(logical_id).effect, Change.MAYBE_REPLACED)
        return native_change(str(resource.get("Type")), self.new.region, old, new)

    def _verdict(self, logical_id: str) -> Verdict:
        if logical_id not in self._verdicts:
            self._verdicts[logical_id] = self._try_each_case(logical_id)
        return self._verdicts[logical_id]

    def _try_each_case(self, logical_id: str) -> Verdict:
        if self._stays(logical_id) and same(*self._properties(logical_id)):
            return combine([])
        cases, complete = explore(partial(self._outcome, logical_id, self._irrelevant(logical_id)))
        verdict = combine([outcome for outcome in cases if outcome])
        if complete:
            return verdict
        verdict = replace(
            verdict,
            possible=verdict.possible | {Action.UNKNOWN, Action.REPLACEMENT, Action.REFUSED},
        )
        if verdict.effect == Action.UNKNOWN:
            return verdict
        why = f"Not all of its conditions' combinations were tried. Those tried: {verdict.effect}."
        return replace(
            verdict, effect=Action.UNKNOWN, why=f"{why} Give --old-parameters to narrow them."
        )

    def _irrelevant(self, logical_id: str) -> Json:
        """Properties that neither change nor decide. Their conditions need not be tried."""
        kind = pack.kind_of(self.new.resource(logical_id))
        old, new = self._properties(logical_id)
        if not (kind and isinstance(old, dict) and isinstance(new, dict)):
            return {}
        return {
            name: new[name]
            for name, member in pack.schema_of(kind).members.items()
            if name in new and new[name] == old.get(name)
            if not member.replaces and name not in _DECIDING
        }

    def _outcome(self, logical_id: str, irrelevant: Json, case: Case) -> CaseVerdict | None:
        """None where the resource exists neither before nor after."""
        before, after = self._sides(case)
        old, new = self.old.resource(logical_id), self.new.resource(logical_id)
        existed, exists = before.exists(logical_id), after.exists(logical_id)
        because = ("Condition",) if old and new else ()
        if not existed and not exists:
            return None
        if not existed:
            verdict = Verdict(Action.ADDED, because)
        elif not exists:
            verdict = replace(removal(logical_id, before, after), because=because)
        elif old.get("Type") != new.get("Type"):
            types = str(old.get("Type")), str(new.get("Type"))
            advice = _NEW_TYPE.get(types, "Restore the old type.")
            why = f"CloudFormation refuses a changed Type. {advice}"
            verdict = Verdict(Action.REFUSED, ("Type",), why)
        elif kind := pack.kind_of(new):
            verdict = _plan(kind, logical_id, irrelevant, before, after)
        else:
            verdict = Verdict(
                Action.NO_CHANGE
            )  # A change set shows what happens to a native service.
        return verdict, case.answers


def _unrolled(old: Version, new: Version) -> list[Version]:
    size.check_functions(old.template, old.parameters)
    size.check_functions(new.template, {**old.parameters, **new.parameters})
    before = Before(old)
    sides = before, After(new, before, lambda _: Change.MAYBE_REPLACED, None)
    return [replace(side.version, template=unroll(side.template, side, {})) for side in sides]


def _plan(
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
    schema = pack.schema_of(kind)
    wanted, problems = schema.inspect(new)
    if problems:
        return Verdict(Action.REFUSED, (str(problems[0].path[0]),), str(problems[0]))
    plan = kind.plan(_as_text(schema.parse_lenient(old)), _as_text(wanted))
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
