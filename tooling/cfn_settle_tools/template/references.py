"""What refers to what in a template. A chain may be 500 long, so nothing recurses along one."""

import re
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from cfn_settle.core.request import Json
from cfn_settle.core.schema import Path
from cfn_settle_tools.template.evaluation import (
    LOOP_VARIABLE,
    NO_VALUE,
    SUB_VARIABLE,
    Evaluator,
    call_in,
    loop_in,
    section,
)

_ANY = "[A-Za-z0-9]*"


class Reference(NamedTuple):
    """`call` is the path of the function, and `text` that of the string which holds the name.

    If `computed`, `logical_id` is a pattern for what the name may come to.
    """

    function: str
    call: Path
    text: Path
    logical_id: str
    attribute: str = ""
    computed: bool = False
    # The variables of its Fn::Sub and of the enclosing loops, which hide resources of their names.
    variables: frozenset[str] = frozenset()

    def may_name(self, logical_id: str) -> bool:
        if self.computed:
            return bool(re.fullmatch(self.logical_id, logical_id))
        return self.logical_id == logical_id


def references_in(node: Any, conditions: Evaluator | None = None) -> Iterator[Reference]:
    """Each name in a Ref, Fn::GetAtt or Fn::Sub, and in a whole template those in DependsOn too.

    Both branches of an Fn::If count, unless `conditions` decides it.
    """
    return _Search(conditions, {}).within(node, ())


def attributes_in(node: Any) -> Iterator[tuple[str, str]]:
    """The logical ids and attributes that Fn::GetAtt and Fn::Sub name."""
    return ((found.logical_id, found.attribute) for found in references_in(node) if found.attribute)


def references(template: Json, node: Any, conditions: Evaluator | None = None) -> list[str]:
    """The resources that `node` refers to."""
    names = (found.logical_id for found in references_in(node, conditions))
    return [name for name in names if name in section(template, "Resources")]


def dependencies(template: Json, logical_id: str, conditions: Evaluator | None = None) -> list[str]:
    """The resources that one waits for: by DependsOn, or because it refers to them."""
    resource = section(template, "Resources", logical_id)
    return references(template, {"Resources": {logical_id: resource}}, conditions)


def dependencies_first(
    start: str, needs: Callable[[str], Iterable[str]], done: Container[str] = ()
) -> list[str]:
    """`start` and all that it needs, each after its own needs unless they form a cycle."""
    if start in done:
        return []
    order = []
    seen = {start}
    path = [(start, iter(needs(start)))]
    while path:
        name, remaining = path[-1]
        needed = next((n for n in remaining if n not in seen and n not in done), None)
        if needed is None:
            order.append(name)
            path.pop()
        else:
            seen.add(needed)
            path.append((needed, iter(needs(needed))))
    return order


def shortest_path(start: str, goal: str, needs: Callable[[str], Iterable[str]]) -> list[str]:
    """From `start` to `goal`, both included. Empty if there is none."""
    paths = {start: [start]}
    pending = deque([start])
    while pending and goal not in paths:
        name = pending.popleft()
        for needed in needs(name):
            if needed not in paths:
                paths[needed] = [*paths[name], needed]
                pending.append(needed)
    return paths.get(goal, [])


def maps_in(node: Any, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    if isinstance(node, dict):
        yield path, node
    for step, child in children(node):
        yield from maps_in(child, (*path, step))


def branches(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """What a value may be, through any Fn::If."""
    match call_in(value):
        case "Fn::If", [_, _, _] as arguments:
            for side in (1, 2):
                yield from branches(arguments[side], (*path, "Fn::If", side))
        case _ if value not in (None, NO_VALUE):
            yield path, value


def children(node: Any) -> Iterable[tuple[str | int, Any]]:
    if isinstance(node, dict):
        return node.items()
    return enumerate(node) if isinstance(node, list) else ()


class _Search(NamedTuple):
    conditions: Evaluator | None
    # Each enclosing Fn::ForEach's variable, with a pattern for its values.
    loops: Mapping[str, str]

    def within(self, node: Any, path: Path) -> Iterator[Reference]:
        function, arguments = call_in(node)
        at = (*path, function)
        inner = children(node)
        match function, arguments:
            case "Fn::If", [str(condition), _, _]:
                path, inner = at, [(side, arguments[side]) for side in self._sides(condition)]
            case "Fn::Sub", str(text):
                yield from self._in_sub(text, (), path, at)
            case "Fn::Sub", [str(text), dict(own)]:
                yield from self._in_sub(text, own, path, (*at, 0))
                path, inner = (*at, 1), own.items()  # A variable may be called Ref.
            case "Fn::GetAtt", [name, attribute, *_]:
                named = self._named(name, function, path, (*at, 0))
                yield named._replace(attribute=attribute) if isinstance(attribute, str) else named
            case "Ref" | "Fn::GetAtt", name if str(name) not in self.loops:
                yield self._named(name, function, path, at)
        for step, child in inner:
            yield from self._member(child, (*path, step))

    def _sides(self, condition: str) -> tuple[int, ...]:
        """The positions, among the arguments of an Fn::If, of the branches that may be taken."""
        holds = self.conditions.holds(condition) if self.conditions else None
        if isinstance(holds, bool):
            return (1,) if holds else (2,)
        return (1, 2)

    def _member(self, node: Any, path: Path) -> Iterator[Reference]:
        # Between Resources and a resource's own keys are its id, and two steps for each loop.
        is_depends_on = path[0] == "Resources" and path[2 + 2 * len(self.loops) :] == ("DependsOn",)
        if loop := loop_in(path[-1], node):
            yield from self.within(loop.collection, (*path, 1))
            loops = {**self.loops, loop.variable: _one_of(loop.collection)}
            yield from self._replace(loops=loops).within(loop.body, (*path, 2))
        elif not is_depends_on:
            yield from self.within(node, path)
        elif isinstance(node, list):
            for index, name in enumerate(node):
                yield self._named(name, "DependsOn", (*path, index), (*path, index))
        else:
            yield self._named(node, "DependsOn", path, path)

    def _in_sub(self, text: str, own: Iterable[str], call: Path, at: Path) -> Iterator[Reference]:
        variables = frozenset([*own, *self.loops])
        for name in SUB_VARIABLE.findall(text):
            if name not in variables and (self.loops or not LOOP_VARIABLE.search(name)):
                yield self._named(name, "Fn::Sub", call, at)._replace(variables=variables)

    def _named(self, name: Any, function: str, call: Path, text: Path) -> Reference:
        match name:
            case str() if not LOOP_VARIABLE.search(name):
                logical_id, _, attribute = name.partition(".")
                return Reference(function, call, text, logical_id, attribute)
            case {"Ref": str(variable)}:
                pattern = self.loops.get(variable, _ANY)
            case str(written) | {"Fn::Sub": str(written)}:
                # Literal text and the names of loop variables take turns.
                pieces = LOOP_VARIABLE.split(written.partition(".")[0])
                pattern = "".join(
                    self.loops.get(piece, _ANY) if index % 2 else re.escape(piece)
                    for index, piece in enumerate(pieces)
                )
            case _:
                pattern = _ANY if isinstance(name, dict) else ""
        return Reference(function, call, text, pattern, computed=True)


def _one_of(collection: Any) -> str:
    """A pattern for what a loop's items add to a logical id."""
    if not isinstance(collection, list) or any(isinstance(item, dict) for item in collection):
        return _ANY
    return f"(?:{'|'.join(re.sub('[^A-Za-z0-9]', '', str(item)) for item in collection)})"
