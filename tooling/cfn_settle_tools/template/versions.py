"""Two templates of one stack, evaluated so that equal results are sure to be equal values."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cfnlint.helpers import ensure_list

from cfn_settle.core.request import Json
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.cases import Case, Question
from cfn_settle_tools.template.evaluation import Evaluator, as_declared, is_from_ssm, section
from cfn_settle_tools.template.references import dependencies_first, maps_in
from cfn_settle_tools.template.replacement import (
    NESTED_STACKS,
    Change,
    has_known_ids,
    is_identifier,
)
from cfn_settle_tools.template.values import Deferred, Unknown, derived, same, sources_of, unknown

# The pack's functions are never replaced, so a nested pack's tokens outlast any upgrade.
_TOKEN_OUTPUTS = {f"Outputs.{short_name(name)}" for name in TYPES}
_UNVERSIONED_REFERENCE = re.compile(r"\{\{resolve:(?!ssm:[^:}]+:\d+\}\})")
_KNOWN_TRANSFORMS = {"AWS::Serverless-2016-10-31", "AWS::LanguageExtensions"}


@dataclass(frozen=True)
class Version:
    """A template, and the values that are known for it.

    `refs` holds real values under the names that Fn::Sub uses: `AWS::Region`, a logical id,
    `Web.Name`, or a parameter that is read from SSM. The new version inherits the deployed one's
    `refs` and `exports` wherever the update keeps them.
    """

    template: Json
    parameters: Mapping[str, str] = field(default_factory=dict)
    region: str = "us-east-1"
    refs: Mapping[str, Any] = field(default_factory=dict)
    exports: Mapping[str, str] = field(default_factory=dict)
    conditions: Mapping[str, bool] = field(default_factory=dict)

    def resource(self, logical_id: str) -> Json:
        return section(self.template, "Resources", logical_id)

    @property
    def macros(self) -> set[str]:
        """The transforms that may do anything to the template."""
        return set(map(str, ensure_list(self.template.get("Transform", [])))) - _KNOWN_TRANSFORMS


class Before(Evaluator):
    """The deployed template. A condition that its values leave open is decided by `case`, or
    without one is a Deferred."""

    def __init__(self, version: Version, case: Case | None = None) -> None:
        super().__init__(version.template)
        self.version = version
        self._case = case
        self._conditions: dict[str, bool | Deferred | None] = {**version.conditions}

    def properties(self, logical_id: str, evaluated: Json | None = None) -> Any:
        """The properties in `evaluated` are taken as given, so their conditions add no case."""
        written = self.definition(logical_id).get("Properties") or {}
        if not evaluated:
            return self.value(written)
        rest = {name: node for name, node in written.items() if name not in evaluated}
        return self.value(rest) | evaluated

    def holds(self, condition: str) -> bool | Deferred:
        declared = section(self.template, "Conditions")
        order = dependencies_first(
            condition, lambda name: _conditions_in(declared.get(name)), self._conditions
        )
        # None marks a condition as being evaluated, so that a cycle among conditions ends.
        self._conditions |= dict.fromkeys(order)
        for name in order:
            self._conditions[name] = self._test(declared.get(name))
        result = self._conditions[condition]
        return self._test(None) if result is None else result

    def equal(self, one: Any, other: Any) -> bool | Deferred:
        """Fn::Equals. Where the values do not show it, the case is asked."""
        if (known := same(one, other)) is not None:
            return known
        if not isinstance(one, Deferred):
            one, other = other, one
        if self._case is None:
            return derived("Fn::Equals", [one, other])
        sources = sources_of([one, other])
        if isinstance(other, Deferred):
            return self.ask(("matches", str(one), str(other)), sources)
        for asked, answer in self._case.answers.items():
            # If this case has the value equal to one constant, it equals no other constant.
            if answer and asked.key[:2] == ("is", one):
                return bool(asked.key[2] == other)
        return self.ask(("is", str(one), str(other)), sources)

    def ask(self, key: tuple[str, ...], sources: frozenset[str]) -> bool:
        assert self._case is not None
        return self._case.choose(Question(key, sources))

    def _test(self, node: Any) -> bool | Deferred:
        match node:
            case bool():
                return node
            case {"Condition": str(name)}:
                return self.holds(name)
            case {"Fn::Equals": [one, other]}:
                return self.equal(self.value(one), self.value(other))
            case {"Fn::Not": [inner]}:
                result = self._test(inner)
                return not result if isinstance(result, bool) else derived("Fn::Not", result)
            case {"Fn::And": list(members)}:
                return self._test_each("Fn::And", members, decisive=False)
            case {"Fn::Or": list(members)}:
                return self._test_each("Fn::Or", members, decisive=True)
        return self.equal(self.fetched("a condition that cannot be read", [repr(node)]), "true")

    def _test_each(self, function: str, members: list[Any], decisive: bool) -> bool | Deferred:
        """One member with the `decisive` result settles it, even if the others are open."""
        results = [self._test(member) for member in members]
        if decisive in results:
            return decisive
        undecided = [result for result in results if isinstance(result, Deferred)]
        return derived(function, undecided) if undecided else not decisive

    def parameter(self, name: str, declared: Json) -> Any:
        from_ssm = is_from_ssm(declared)
        given = (self.version.refs if from_ssm else self.version.parameters).get(name)
        if given is not None:
            return as_declared(given, declared)
        if from_ssm:
            return self.fetched(f"parameter {name}, which is read from SSM", [name])
        return self._not_given(name, declared)

    def _not_given(self, name: str, declared: Json, remark: str = "") -> Any:
        source = f"parameter {name}{remark}"
        blank = "" in (declared.get("Default"), *ensure_list(declared.get("AllowedValues")))
        return Deferred(Unknown(source, frozenset({source}), may_be_blank=blank))

    def pseudo_parameter(self, name: str) -> Any:
        return self.version.refs.get(name, super().pseudo_parameter(name))

    def export(self, name: str) -> str:
        return self.version.exports.get(name, super().export(name))

    def fetched(self, what: str, expression: Any) -> Deferred:
        """The two versions get different unknowns, unless a reference names a version in SSM."""
        pinned = isinstance(expression, str) and not _UNVERSIONED_REFERENCE.search(expression)
        deployment = "" if pinned else type(self).__name__
        return unknown(json.dumps([expression, deployment]), what)

    def resource(self, logical_id: str, attribute: str) -> Any:
        known = self.version.refs.get(f"{logical_id}.{attribute}" if attribute else logical_id)
        if known is not None:
            return known
        if native := pack.adopted_from(self.template, logical_id, self):
            return self.resource(native, attribute)
        return self._open_reference(logical_id, attribute)

    def _open_reference(self, logical_id: str, attribute: str) -> Any:
        return Deferred(self._reference(logical_id, attribute, logical_id))

    def _reference(self, logical_id: str, attribute: str, source: str) -> Unknown:
        kind = str(self.definition(logical_id).get("Type"))
        unique = is_identifier(kind, self.version.region, attribute) and has_known_ids(kind)
        identifies = (kind, source) if unique else None
        return Unknown(f"{attribute} of {source}", frozenset({source}), identifies=identifies)


class After(Before):
    """The new template. Where the update cannot change a value, the result is `before`'s."""

    def __init__(
        self, version: Version, before: Before, change_of: Callable[[str], Change]
    ) -> None:
        super().__init__(version, before._case)
        self._before = before
        self._change_of = change_of

    def pseudo_parameter(self, name: str) -> Any:
        return self.version.refs.get(name, self._before.pseudo_parameter(name))

    def export(self, name: str) -> str:
        return self.version.exports.get(name, self._before.export(name))

    def _not_given(self, name: str, declared: Json, remark: str = "") -> Any:
        earlier = section(self._before.template, "Parameters", name)
        if not earlier:
            return super()._not_given(name, declared, ", which is new")
        # Some tools keep a stack's value when none is given, and others take the default.
        for key in ("Default", "Type"):
            if self.value(earlier.get(key)) != self.value(declared.get(key)):
                return super()._not_given(name, declared, f", whose {key.lower()} changes")
        return self._before.parameter(name, earlier)

    def _open_reference(self, logical_id: str, attribute: str) -> Any:
        kind = str(self.definition(logical_id).get("Type"))
        change = self._change_of(logical_id)
        if kind in NESTED_STACKS and attribute and change is not Change.NEW:
            if attribute not in _TOKEN_OUTPUTS:
                return self.fetched(f"nested stack {logical_id}", [logical_id, attribute])
            change = Change.NONE
        lasts = is_identifier(kind, self.version.region, attribute)
        if change is Change.NONE or (change is Change.MODIFIED and lasts):
            return self._before.resource(logical_id, attribute)
        return self._changed_reference(logical_id, attribute, change)

    def _changed_reference(self, logical_id: str, attribute: str, change: Change) -> Deferred:
        new = self._reference(logical_id, attribute, f"{logical_id}, which {change.value}")
        if change not in {Change.REPLACED, Change.NEW}:
            return Deferred(replace(new, identifies=None))
        old = self._before.resource(logical_id, attribute)
        known = new.identifies and not sources_of(old)
        return Deferred(replace(new, replaces=old if known else None))


def _conditions_in(node: Any) -> list[str]:
    names = (inner.get("Condition") for _, inner in maps_in(node))
    return [name for name in names if isinstance(name, str)]
