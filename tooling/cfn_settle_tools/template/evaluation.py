"""Works out intrinsic functions as far as the template alone allows."""

import json
import re
from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple

from cfn_settle.core.properties import secret_references
from cfn_settle.core.request import Json
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.files import within_limit
from cfn_settle_tools.template.values import (
    Deferred,
    concatenate,
    derived,
    either,
    sources_of,
    unknown,
)

NO_VALUE = {"Ref": "AWS::NoValue"}
LOOP_VARIABLE = re.compile(r"[$&]\{(\w+)\}")
# A variable of Fn::Sub. In Fn::ForEach, the loop's variable may be part of its name.
SUB_VARIABLE = re.compile(r"\$\{\s*((?![!\s])(?:[$&]\{\w+\}|[^}])+?)\s*\}")
_DYNAMIC_REFERENCE = re.compile(r"\{\{resolve:.+?\}\}")
_MACROS = ("Fn::Transform", "Fn::ForEach")
_GIVE_TEXT = {"Fn::Base64", "Fn::ImportValue", "Fn::Join", "Fn::Sub", "Fn::ToJsonString"}


def section(node: Any, *path: Any) -> Json:
    """The map at a path of keys. What is malformed is cfn-lint's to report, and reads as empty."""
    for key in path:
        node = node.get(key) if isinstance(node, dict) and isinstance(key, str) else None
    return node if isinstance(node, dict) else {}


def call_in(node: Any) -> tuple[str, Any]:
    """The function that a node calls and its arguments, or an empty name."""
    if isinstance(node, dict) and len(node) == 1:
        [(name, arguments)] = node.items()
        if name == "Ref" or str(name).startswith("Fn::"):
            return name, arguments
    return "", None


class Loop(NamedTuple):
    variable: str
    collection: Any
    body: Json


def loop_in(key: Any, node: Any) -> Loop | None:
    match node:
        case [str(variable), collection, dict(body)] if str(key).startswith("Fn::ForEach::"):
            return Loop(variable, collection, body)
    return None


class Evaluator:
    """Gives what a handler would receive: every scalar a string, and None for AWS::NoValue.

    All but the given parameters is left open. A subclass that knows more overrides the methods
    from `holds` to `fetched`.
    """

    def __init__(self, template: Json, parameters: Mapping[str, str] | None = None) -> None:
        self.template = template
        self._parameters = parameters or {}

    def holds(self, condition: str) -> bool | Deferred:
        return unknown(f"condition {condition}")

    def parameter(self, name: str, declared: Json) -> Any:
        if name in self._parameters:
            return as_declared(self._parameters[name], declared)
        return unknown(f"parameter {name}", is_text=not is_list(declared))

    def resource(self, logical_id: str, attribute: str) -> Any:
        """What Fn::GetAtt gives, or with an empty attribute, Ref."""
        is_ours = str(self.definition(logical_id).get("Type")) in TYPES
        return unknown(f"{logical_id}.{attribute}", is_text=is_ours or not attribute)

    def pseudo_parameter(self, name: str) -> Any:
        return unknown(name, is_text=name != "AWS::NotificationARNs")

    def export(self, name: str) -> str:
        """An export cannot change while it is imported."""
        source = "an export" if isinstance(name, Deferred) else ""
        return unknown(f"export {name}", source, is_text=True)

    def fetched(self, what: str, expression: Any) -> Deferred:
        """A value that is fetched anew by every deployment."""
        return derived(what, expression, is_text=isinstance(expression, str))

    def definition(self, logical_id: str) -> Json:
        return section(self.template, "Resources", logical_id)

    def exists(self, logical_id: str) -> bool | Deferred:
        resource = self.definition(logical_id)
        condition = resource.get("Condition")
        return self.holds(str(condition)) if condition else bool(resource)

    def written(self, logical_id: str) -> Json:
        """A resource's properties, not yet evaluated."""
        return section(self.definition(logical_id), "Properties")

    def setting(self, logical_id: str, name: str) -> Any:
        """One property's value. The conditions of the other properties are not asked."""
        return self.value(self.written(logical_id).get(name))

    def value(self, node: Any) -> Any:
        match node:
            case dict() if any(str(key).startswith(_MACROS) for key in node):
                return self.fetched("a macro", [repr(node)])
            case dict() if call_in(node)[0]:
                return self._call(*call_in(node))
            case dict():
                members = ((str(key), self.value(item)) for key, item in node.items())
                return {key: item for key, item in members if item is not None}
            case list():
                return [item for item in map(self.value, node) if item is not None]
            case bool() | int() | float():
                return json.dumps(node)
            case None:
                return None
        return self._text(node.isoformat() if isinstance(node, date) else str(node))

    def _text(self, text: str) -> str:
        if not (found := _DYNAMIC_REFERENCE.search(text)):
            return text
        fetched = self.fetched(found[0], text)
        # A custom resource gets a secret's reference as written, so its schema has to see that.
        return concatenate([text, fetched]) if any(secret_references(text)) else fetched

    def _call(self, function: str, arguments: Any) -> Any:
        match function, arguments:
            case "Fn::If", [str(condition), then, otherwise]:
                holds = self.holds(condition)
                if isinstance(holds, bool):
                    return self.value(then if holds else otherwise)
                return either(holds, self.value(then), self.value(otherwise))
            case "Fn::Sub", str(text):
                return self._substitute(text, {})
            case "Fn::Sub", [str(text), dict(own)]:
                return self._substitute(text, own)
        return self._apply(function, self.value(arguments))

    def _apply(self, function: str, arguments: Any) -> Any:
        match function, arguments:
            case "Ref" | "Fn::GetAtt", str(name) if not sources_of(name):
                return self._named(name)
            case "Fn::GetAtt", [str(logical_id), str(attribute)] if not sources_of(arguments):
                return self._named(f"{logical_id}.{attribute}")
            case "Fn::Join", [str(glue), list(items)] if all(isinstance(i, str) for i in items):
                return self._join([piece for item in items for piece in (glue, item)][1:])
            case "Fn::Split", [str(glue), str(text)] if glue and not isinstance(text, Deferred):
                return text.split(glue)
            case "Fn::Select", [str(at), list(items)] if at.isdecimal() and int(at) < len(items):
                return items[int(at)]
            case "Fn::FindInMap", [str(name), str(top), str(second), *default]:
                return self._find_in_map([name, top, second], default)
            case "Fn::ImportValue", str(name):
                return self.export(name)
            case "Fn::GetStackOutput" | "Fn::GetAtt" | "Ref", _:
                return self.fetched(function, [arguments])
        return derived(function, arguments, is_text=function in _GIVE_TEXT)

    def _find_in_map(self, keys: list[str], default: list[Any]) -> Any:
        found = self._reachable(section(self.template, "Mappings"), keys)
        if not any(isinstance(value, Deferred) for value in (found, *keys)):
            if found is not None:
                return found
            if default:
                return default[0].get("DefaultValue") if isinstance(default[0], dict) else None
        return derived("Fn::FindInMap", [*keys[1:], *default, found])

    def _reachable(self, table: Any, keys: list[str]) -> Any:
        """The entries that a lookup may end in. An edit of any other entry is no change."""
        if not keys or (isinstance(table, dict) and "Fn::Transform" in table):
            return self.value(table)
        if not isinstance(table, dict):
            return None
        key, *rest = keys
        if isinstance(key, Deferred):
            return [key, {str(name): self._reachable(item, rest) for name, item in table.items()}]
        if key not in table:
            # YAML reads a key such as an account id as a number.
            table = {str(name): item for name, item in table.items()}
        return self._reachable(table.get(key), rest)

    def _named(self, name: str) -> Any:
        if name == "AWS::NoValue":
            return None
        if name.startswith("AWS::"):
            return self.pseudo_parameter(name)
        if declared := section(self.template, "Parameters", name):
            return self.parameter(name, declared)
        logical_id, _, attribute = name.partition(".")
        return self.resource(logical_id, attribute)

    def _substitute(self, text: str, own: Json) -> str:
        variables = {name: self.value(node) for name, node in own.items()}
        pieces = []
        # Literal text and the names of variables take turns.
        for index, piece in enumerate(SUB_VARIABLE.split(text)):
            if index % 2 == 0:
                pieces.append(piece.replace("${!", "${"))
            else:
                found = variables[piece] if piece in own else self._named(piece)
                pieces.append(found if isinstance(found, str) else derived("Fn::Sub", found))
        return self._join(pieces)

    def _join(self, pieces: list[str]) -> str:
        within_limit(sum(map(len, pieces)))
        return self._text(concatenate(pieces))


def is_list(declared: Json) -> bool:
    return "List" in str(declared.get("Type"))


def is_from_ssm(declared: Json) -> bool:
    return str(declared.get("Type")).startswith("AWS::SSM::Parameter::Value")


def is_no_echo(declared: Json) -> bool:
    return str(declared.get("NoEcho")).lower() == "true"


def as_declared(value: str, declared: Json) -> str | list[str]:
    """A parameter's value as Ref gives it."""
    if isinstance(value, Deferred) or not is_list(declared):
        return value
    return [item.strip() for item in value.split(",")]
