"""Properties that a handler would refuse, and attributes that it does not return."""

from collections.abc import Iterator
from typing import Any

from cfnlint.template import Template

from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.schema import ListOf, Path, Problem, Struct, Type, suggestion
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.lint.branches import Branch, Finding, Rule, search
from cfn_settle_tools.template.references import references_in
from cfn_settle_tools.template.values import Deferred, lone_unknown


class Properties(Rule):
    id = "E9501"
    shortdesc = "Properties of a cfn-settle resource are valid"
    description = "The handler accepts the properties, whichever way the conditions fall"

    def find(self, cfn: Template) -> list[Finding]:
        return [(path, str(problem)) for path, problem in mistakes(cfn)]


class Attributes(Rule):
    id = "E9502"
    shortdesc = "Attributes of a cfn-settle resource exist"
    description = "Fn::GetAtt and Fn::Sub name only attributes that the handler returns"

    def find(self, cfn: Template) -> Iterator[Finding]:
        for path, logical_id, kind, attribute in attribute_uses(cfn.template):
            if attribute not in kind.attributes:
                hint = suggestion(attribute, kind.attributes)
                hint = hint or f" It has {', '.join(kind.attributes) or 'none'}."
                yield path, f"{logical_id} has no attribute {attribute}.{hint}"


def attribute_uses(template: Json) -> Iterator[tuple[Path, str, type[Resource], str]]:
    kinds = {logical_id: kind for logical_id, _, kind in pack.resources_in(template)}
    for found in references_in(template):
        if found.attribute and (kind := kinds.get(found.logical_id)):
            yield (*found.call, found.function), found.logical_id, kind, found.attribute


def mistakes(cfn: Template) -> list[tuple[Path, Problem]]:
    ours = [logical_id for logical_id, _, _ in pack.resources_in(cfn.template)]
    found: dict[tuple[Path, str, str], tuple[Path, Problem]] = {}
    for source, side, problem in search(cfn, ours, _problems):
        key = source, missing(problem), problem.text
        path = (*source, *side)
        # A misspelt name whose value is an Fn::If turns up on both sides, and is one mistake.
        first_path, first = found.setdefault(key, (path, problem))
        if first_path != path:
            found[key] = source, first
    return list(found.values())


def missing(problem: Problem) -> str:
    """The name of the property, if the problem is that a map lacks it."""
    return str(problem.path[-1]) if problem.text.startswith("is required") else ""


def _problems(branch: Branch, logical_id: str) -> Iterator[tuple[Path, Path, Problem]]:
    resource = branch.definition(logical_id)
    kind = pack.kind_of(resource)
    given = branch.value(resource.get("Properties", {}))
    if not (kind and isinstance(given, dict)):
        return  # It is a macro's to fill in, or cfn-lint's to report.
    schema = pack.schema_of(kind)
    _, problems = schema.inspect(given)
    refused = {problem.path for problem in problems}
    misplaced = _misplaced_text(given, Struct(schema.members), ())
    for problem in (*problems, *(each for each in misplaced if each.path not in refused)):
        yield *branch.locate(logical_id, problem.path), problem


def _misplaced_text(value: Any, expected: Type, path: Path) -> Iterator[Problem]:
    """The schema lets any unresolved value pass, but some are sure to be strings."""
    match expected, value:
        case ListOf() | Struct(), Deferred() if not (only := lone_unknown(value)) or only.is_text:
            yield Problem(path, f"must be {expected.expects}, but this gives a string.")
        case ListOf(item), list():
            for index, element in enumerate(value):
                yield from _misplaced_text(element, item, (*path, index))
        case Struct(members), dict():
            for name in filter(members.__contains__, value):
                yield from _misplaced_text(value[name], members[name].type, (*path, name))
