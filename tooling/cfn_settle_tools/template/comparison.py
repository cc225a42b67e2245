"""What an update does to each resource of the pack.

The handlers' `plan` needs values. Where the templates leave one open, it is asked once for each
possibility, and the answer is known only if all agree.
"""

from dataclasses import replace
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.template import pack, size
from cfn_settle_tools.template.cases import Case, explore
from cfn_settle_tools.template.loops import unroll
from cfn_settle_tools.template.move_order import is_spared, misstep, native_of
from cfn_settle_tools.template.references import dependencies_first, references
from cfn_settle_tools.template.replacement import Change, native_change
from cfn_settle_tools.template.requests import Request, invalid, irrelevant_properties
from cfn_settle_tools.template.values import same
from cfn_settle_tools.template.verdict import (
    HARMLESS,
    Action,
    CaseVerdict,
    Verdict,
    combine,
    incomplete,
)
from cfn_settle_tools.template.versions import After, Before, Version

_CHANGES = dict.fromkeys(HARMLESS, Change.MODIFIED) | {Action.REPLACEMENT: Change.REPLACED}

_NEW_TYPE = {
    (EcsService.native_type, EcsService.type_name): "Restore the native type and run `cfn-settle "
    "migrate adopt`, which moves the running service in two deploys.",
    (EcsService.type_name, EcsService.native_type): "Restore the custom type and run `cfn-settle "
    "migrate native --stage import`, which begins the way back.",
}


class Comparison:
    """Raises OpenLoop if a Fn::ForEach over an unknown list makes resources of the pack, and
    Unreadable if the parameters expand a template past the limit."""

    def __init__(self, old: Version, new: Version) -> None:
        size.check_functions(old.template, old.parameters)
        size.check_functions(new.template, {**old.parameters, **new.parameters})
        self.old = _unrolled(Before(old))
        # What becomes of a resource is not known until the loops are unrolled.
        self.new = _unrolled(After(new, Before(old), lambda _: Change.MAYBE_REPLACED))
        self._changes: dict[str, Change] = {}
        self._verdicts: dict[str, Verdict] = {}
        # These evaluate any part of their template. What stays open is a Deferred.
        self.before, self.after = self._sides(None)

    def verdicts(self) -> dict[str, Verdict]:
        """For each resource of the pack, and each native service that may leave the stack."""
        ours = [*pack.resources_in(self.new.template), *pack.resources_in(self.old.template)]
        verdicts = {name: self._verdict(name) for name, _, _ in ours}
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

    def declared(self, logical_id: str) -> Json:
        """The resource in the new template, or else in the old one."""
        return self.new.resource(logical_id) or self.old.resource(logical_id)

    def _sides(self, case: Case | None) -> tuple[Before, After]:
        before = Before(self.old, case)
        return before, After(self.new, before, self.change_of)

    def _references(self, logical_id: str) -> list[str]:
        return references(self.new.template, self.after.written(logical_id))

    def _properties(self, logical_id: str) -> tuple[Any, Any]:
        return self.before.properties(logical_id), self.after.properties(logical_id)

    def _stays(self, logical_id: str) -> bool:
        """Whether it has the same type in both templates, and exists under the same condition."""
        old, new = (
            (side.definition(logical_id).get("Type"), side.exists(logical_id))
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
        old, new = self._properties(logical_id)
        native = native_of(logical_id, self.before, self.after)
        if same(old, new) and self._stays(logical_id) and (not native or self._stays(native)):
            return combine([])
        if not self.new.resource(logical_id):
            new = old  # A Delete is sent the old properties.
        irrelevant = irrelevant_properties(pack.kind_of(self.declared(logical_id)), old, new)

        def in_case(case: Case) -> CaseVerdict | None:
            verdict = self._outcome(Request(logical_id, *self._sides(case), irrelevant))
            return (verdict, case.answers) if verdict else None

        cases, complete = explore(in_case)
        verdict = combine([each for each in cases if each])
        return verdict if complete else incomplete(verdict)

    def _outcome(self, request: Request) -> Verdict | None:
        """None where the resource exists neither before nor after."""
        logical_id, before, after, _ = request
        old, new = before.definition(logical_id), after.definition(logical_id)
        existed, exists = before.exists(logical_id), after.exists(logical_id)
        if not existed and not exists:
            return None
        if refusal := misstep(logical_id, before, after):
            return refusal
        # Only its Condition can add or remove a resource that both templates have.
        because = ("Condition",) if old and new else ()
        if not existed:
            refusal = invalid(pack.kind_of(new), self.after.properties(logical_id))
            return refusal or Verdict(Action.ADDED, because)
        if not exists and not is_spared(logical_id, before, after):
            return replace(request.delete(), because=because)
        if exists and old.get("Type") != new.get("Type"):
            return _changed_type(str(old.get("Type")), str(new.get("Type")))
        if kind := pack.kind_of(new):
            return request.update(kind)
        # A change set shows what happens to a native service that stays.
        return Verdict(Action.NO_CHANGE)


def _changed_type(old: str, new: str) -> Verdict:
    advice = _NEW_TYPE.get((old, new), "Restore the old type.")
    return Verdict(Action.REFUSED, ("Type",), f"CloudFormation refuses a changed Type. {advice}")


def _unrolled(side: Before) -> Version:
    return replace(side.version, template=unroll(side.template, side, {}))
