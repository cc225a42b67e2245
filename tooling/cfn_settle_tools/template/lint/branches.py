"""Evaluates part of a template once for each way that its conditions can fall."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain, product
from typing import Any, TypeVar

from cfnlint.context.conditions.exceptions import Unsatisfiable
from cfnlint.template import Template

from cfn_settle.core.request import Json
from cfn_settle.core.schema import Path
from cfn_settle_tools.template import pack
from cfn_settle_tools.template.cases import Case, explore
from cfn_settle_tools.template.evaluation import Evaluator, call_in
from cfn_settle_tools.template.lint import Finding
from cfn_settle_tools.template.parameters import from_document
from cfn_settle_tools.template.values import Deferred
from cfn_settle_tools.template.versions import Before, Version

T = TypeVar("T")
Answers = frozenset[tuple[str, bool]]

_CASES_PER_RESOURCE = 64


class Branch(Evaluator):
    """Takes one side of each Fn::If, among those that can be taken together."""

    def __init__(self, given: Before, possible: Callable[[Answers], bool], case: Case) -> None:
        super().__init__(given.template)
        self._given, self._possible, self._case = given, possible, case

    def holds(self, condition: str) -> bool:
        answers = self._case.answers
        if condition in answers:
            return bool(answers[condition])
        known = self._given.holds(condition) if self._given.version.parameters else None
        if isinstance(known, bool):
            return self._case.choose(condition, [known])
        taken = frozenset(answers.items())
        sides = [side for side in (True, False) if self._possible(taken | {(condition, side)})]
        return self._case.choose(condition, sides or [True, False])

    def parameter(self, name: str, declared: Json) -> Any:
        value = self._given.parameter(name, declared)
        # A finding quotes values, so a NoEcho parameter stays unknown.
        secret = str(declared.get("NoEcho")).lower() == "true"
        return super().parameter(name, declared) if secret or isinstance(value, Deferred) else value

    def resource(self, logical_id: str, attribute: str) -> Any:
        native = pack.adopted_from(self.template, logical_id, self)
        return super().resource(native or logical_id, attribute)

    def definition(self, logical_id: str) -> Json:
        return self._given.version.resource(logical_id)

    def exists(self, logical_id: str) -> bool:
        condition = self.definition(logical_id).get("Condition")
        return self.holds(condition) if isinstance(condition, str) else True

    def written(self, logical_id: str) -> Json:
        """The properties, not yet evaluated."""
        _, written = self._into_branch(self.definition(logical_id).get("Properties"))
        return written if isinstance(written, dict) else {}

    def properties(self, logical_id: str, *names: str) -> Json:
        """All properties, or only those named, which spares trying the others' conditions."""
        written = self.written(logical_id)
        if names:
            written = {name: written[name] for name in names if name in written}
        evaluated = self.value(written)
        return evaluated if isinstance(evaluated, dict) else {}

    def referent(self, value: Any) -> str:
        """The logical id, if the value is a resource's Ref or attribute and nothing else."""
        only = value.only if isinstance(value, Deferred) else None
        logical_id = only.key.partition(".")[0] if only else ""
        return logical_id if self.definition(logical_id) else ""

    def finding(self, logical_id: str, name: str, message: str) -> Finding:
        """A finding at the property, or at `Properties` if the template does not have it."""
        source, _ = self.locate(self.definition(logical_id).get("Properties"), (name,))
        return Finding(("Resources", logical_id, "Properties", *source), message)

    def locate(self, node: Any, path: Path) -> tuple[Path, Path]:
        """For a path in the evaluated value: its path in the template, and the further steps into
        the branch taken if an Fn::If stands there."""
        source: Path = ()
        for step in path:
            branch, node = self._into_branch(node)
            source += branch
            if isinstance(node, list) and isinstance(step, int):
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


def search(
    cfn: Template, logical_ids: Iterable[str], find: Callable[[Branch, str], Iterable[T]]
) -> list[T]:
    """What `find` yields for each resource in the branches in which it exists, each once.

    The parameters are first left open, and then take each set of values that was given.
    """
    given = [from_document(each.parameters) for each in cfn.context.parameter_sets or ()]
    versions = [Before(Version(cfn.template, values)) for values in ({}, *given)]
    possible = cache(partial(_can_hold_together, cfn))

    def in_case(logical_id: str, version: Before, case: Case) -> list[T]:
        branch = Branch(version, possible, case)
        return list(find(branch, logical_id)) if branch.exists(logical_id) else []

    found: list[T] = []
    for logical_id, version in product(logical_ids, versions):
        cases, _ = explore(partial(in_case, logical_id, version), _CASES_PER_RESOURCE)
        found += chain.from_iterable(cases)
    return list(dict.fromkeys(found))


def _can_hold_together(cfn: Template, answers: Answers) -> bool:
    try:
        cfn.context.conditions.evolve(dict(answers))
    except Unsatisfiable:
        return False
    return True
