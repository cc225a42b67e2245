"""How a rule reads a template: once for each way that its conditions can fall."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain, product
from typing import Any, TypeVar

from cfnlint.context.conditions.exceptions import Unsatisfiable
from cfnlint.rules import CloudFormationLintRule, RuleMatch
from cfnlint.template import Template

from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.core.schema import Path
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.cases import Case, explore
from cfn_settle_tools.template.evaluation import Evaluator, call_in, is_no_echo, section
from cfn_settle_tools.template.parameters import from_document
from cfn_settle_tools.template.references import dependencies
from cfn_settle_tools.template.values import Deferred, lone_unknown
from cfn_settle_tools.template.versions import Before, Version
from cfn_settle_tools.text import printable

T = TypeVar("T")
# A place in the template, and a message.
Finding = tuple[Path, str]

_CASES_PER_RESOURCE = 64


class Rule(CloudFormationLintRule):
    """A rule has either a `kind` and `in_branch`, or a `find` of its own."""

    tags = ["cfn-settle"]
    kind: type[Resource]

    def match(self, cfn: Template) -> list[RuleMatch]:
        return [RuleMatch(list(path), printable(message)) for path, message in self.find(cfn)]

    def find(self, cfn: Template) -> Iterable[Finding]:
        return search(cfn, pack.of_kind(cfn.template, self.kind), self.in_branch)

    def in_branch(self, branch: "Branch", logical_id: str, /) -> Iterable[Finding]:
        """The mistakes of one resource of its kind, for one way that the conditions can fall."""
        raise NotImplementedError


def search(
    cfn: Template, logical_ids: Iterable[str], find: Callable[["Branch", str], Iterable[T]]
) -> list[T]:
    """What `find` yields for each resource in the branches in which it exists, each once.

    The parameters are first left open, and then take each set of values that was given.
    """
    given = [from_document(each.parameters) for each in cfn.context.parameter_sets or ()]
    versions = [Before(Version(cfn.template, values)) for values in ({}, *given)]

    @cache
    def possible(*answers: tuple[str, bool]) -> bool:
        """cfn-lint's solver also knows the AllowedValues and the Rules."""
        try:
            cfn.context.conditions.evolve(dict(answers))
        except Unsatisfiable:
            return False
        return True

    def in_case(logical_id: str, version: Before, case: Case) -> list[T]:
        branch = Branch(version, possible, case)
        return list(find(branch, logical_id)) if branch.exists(logical_id) else []

    found: list[T] = []
    for logical_id, version in product(logical_ids, versions):
        cases, _ = explore(partial(in_case, logical_id, version), _CASES_PER_RESOURCE)
        found += chain.from_iterable(cases)
    return list(dict.fromkeys(found))


class Branch(Evaluator):
    """Takes one side of each Fn::If, among those that can be taken together."""

    def __init__(self, given: Before, possible: Callable[..., bool], case: Case) -> None:
        super().__init__(given.template)
        self._given = given
        self._possible = possible
        self._case = case

    def holds(self, condition: str) -> bool:
        """The given parameters or the earlier answers may decide it. Otherwise both are tried."""
        known = self._given.holds(condition) if self._given.version.parameters else None
        answers = self._case.answers
        if isinstance(known, bool):
            answers[condition] = known
        elif condition not in answers:
            sides = [s for s in (True, False) if self._possible(*answers.items(), (condition, s))]
            if len(sides) == 1:
                answers[condition] = sides[0]
        return self._case.choose(condition)

    def parameter(self, name: str, declared: Json) -> Any:
        value = self._given.parameter(name, declared)
        # A finding quotes values, so a NoEcho parameter stays unknown.
        hidden = is_no_echo(declared) or isinstance(value, Deferred)
        return super().parameter(name, declared) if hidden else value

    def resource(self, logical_id: str, attribute: str) -> Any:
        native = pack.adopted_from(self.template, logical_id, self)
        return super().resource(native or logical_id, attribute)

    def written(self, logical_id: str) -> Json:
        return section(self._into_branch(self.definition(logical_id).get("Properties"))[1])

    def waits_for(self, logical_id: str) -> list[str]:
        return list(filter(self.exists, dependencies(self.template, logical_id, self)))

    def referent(self, value: Any, type_name: str = "") -> str:
        """The logical id, if the value is the Ref or an attribute of a resource of that type."""
        only = lone_unknown(value)
        logical_id = only.key.partition(".")[0] if only else ""
        resource = self.definition(logical_id)
        return logical_id if resource and type_name in ("", resource.get("Type")) else ""

    def finding(self, logical_id: str, name: str, message: str) -> Finding:
        """A finding at the property, or at `Properties` if the template does not have it."""
        return self.locate(logical_id, (name,))[0], message

    def locate(self, logical_id: str, path: Path) -> tuple[Path, Path]:
        """For a path in the evaluated properties: its path in the template, and the further steps
        into the branch taken if an Fn::If stands there."""
        node: Any = self.definition(logical_id).get("Properties")
        source: Path = ("Resources", logical_id, "Properties")
        for step in path:
            branch, node = self._into_branch(node)
            source += branch
            if isinstance(node, list) and isinstance(step, int):
                # An item that is AWS::NoValue has no index in the evaluated list.
                step = [i for i, item in enumerate(node) if self.value(item) is not None][step]
            elif not isinstance(node, dict) or step not in node:
                return source, ()
            source, node = (*source, step), node[step]
        return source, self._into_branch(node)[0]

    def _into_branch(self, node: Any) -> tuple[Path, Any]:
        match call_in(node):
            case "Fn::If", [str(condition), _, _] as arguments:
                side = 1 if self.holds(condition) else 2
                deeper, node = self._into_branch(arguments[side])
                return ("Fn::If", side, *deeper), node
        return (), node
