"""Reads a request's properties: strictly to act on them, leniently to look back or to delete."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from cfn_settle.core.errors import Failure
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.core.schema import Integer, Path, Problem, Property, Struct, Text

# A whole template is at most 1 MB, and the deepest native ECS property nests 9 levels.
MAX_CHARACTERS = 500_000
MAX_VALUES = 20_000
MAX_DEPTH = 32
_PROBLEMS_SHOWN = 5
_SECRET_REFERENCE = re.compile(r"\{\{resolve:(secretsmanager|ssm-secure):")

COMMON = {
    "ServiceToken": Property(Text(), "The function's ARN, which the cfn-settle stack exports."),
    "ServiceTimeout": Property(
        Integer(1, MAX_SERVICE_TIMEOUT),
        "Seconds that CloudFormation waits for an answer: 3600 unless given.",
    ),
    "RetryTimeout": Property(
        Integer(0, MAX_SERVICE_TIMEOUT), "Seconds. Replaces the budget of each targeted retry."
    ),
}


class Schema(NamedTuple):
    """`review` checks what no single type can. It sees valid properties only.

    `unfit` sees them as they arrived, and refuses what CloudFormation garbles on the way to a
    custom resource. Like a secret's reference, that never fails a rollback.
    """

    members: Mapping[str, Property]
    review: Callable[[Json], Iterable[Problem]] = lambda _: ()
    unfit: Callable[[Json], Iterable[Problem]] = lambda _: ()

    def inspect(self, raw: object, *, deployed: bool = False) -> tuple[Json, list[Problem]]:
        """The properties that are valid, and what is wrong with the rest.

        `deployed` properties are those that a rollback returns to. What is unfit in them has
        already reached AWS, and refusing it now would wedge the stack.
        """
        if not isinstance(raw, dict):
            return {}, [Problem((), "must be a map.")]
        oversized, found = list(_oversized(raw)), list[Problem]()
        modest = _without(raw, oversized)
        parsed = Struct({**self.members, **COMMON}).convert(modest, (), found) or {}
        valid = _without(parsed, oversized + found)
        unfit = [] if deployed else [*secret_references(modest), *self.unfit(modest)]
        problems = unfit + oversized
        reported = {problem.path for problem in problems}
        problems += (problem for problem in found if problem.path not in reported)
        return valid, problems or list(self.review(valid))

    def parse(self, raw: object, *, deployed: bool = False) -> Json:
        parsed, problems = self.inspect(raw, deployed=deployed)
        if problems:
            more = len(problems) - _PROBLEMS_SHOWN
            listed = " ".join(map(str, problems[:_PROBLEMS_SHOWN]))
            raise Failure(listed + (f" There are {more} more problems." if more > 0 else ""))
        return parsed

    def parse_lenient(self, raw: object) -> Json:
        """The valid ones only. Invalid properties come back in the Delete or the rollback."""
        return self.inspect(raw)[0]


def secret_references(value: object, path: Path = ()) -> Iterator[Problem]:
    """CloudFormation hands these dynamic references to a custom resource as their own text."""
    if isinstance(value, str) and (found := _SECRET_REFERENCE.search(value)):
        yield Problem(
            path,
            f"holds a {found[1]} dynamic reference, which CloudFormation does not resolve for a "
            "custom resource. Pass the secret's ARN where AWS takes one, or use a parameter or an "
            "ssm reference for a value that is not secret.",
        )
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from secret_references(item, (*path, key))


def _without(properties: Json, problems: list[Problem]) -> Json:
    broken = {problem.path[0] for problem in problems}
    return {name: value for name, value in properties.items() if name not in broken}


def _oversized(raw: Json) -> Iterable[Problem]:
    for name, whole in raw.items():
        characters, values, pending = 0, 0, [(whole, 1)]
        while pending:
            value, depth = pending.pop()
            values += 1
            if isinstance(value, str):
                characters += len(value)
            elif isinstance(value, dict | list):
                children = [*value, *value.values()] if isinstance(value, dict) else value
                pending += ((child, depth + 1) for child in children)
            if characters > MAX_CHARACTERS or values > MAX_VALUES or depth > MAX_DEPTH:
                yield Problem(
                    (name,),
                    f"is too large. A property may hold {MAX_CHARACTERS:,} characters "
                    f"in {MAX_VALUES:,} values, nested {MAX_DEPTH} deep.",
                )
                break
