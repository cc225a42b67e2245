"""Command, Environment, Cpu and Memory, which reach the container exactly as they are written.

A command or an environment value may be secret, so no problem quotes one.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from cfn_settle.core.request import Json
from cfn_settle.core.schema import ListOf, Path, Problem, Property, Struct, Text, Type, Unresolved

MAX_CHARACTERS = 8192
MASK = "****"
# A shorter value, such as 1, is masked only where it is a word of its own.
_DISTINCTIVE = 4


class _Unquoted(Type):
    """Unlike other types, it keeps a blank value, and does not show a wrong one."""

    def parse(self, value: object, path: Path, problems: list[Problem]) -> Any:
        if isinstance(value, Unresolved):
            return value
        parsed = self.convert(value, path, problems)
        if parsed is None:
            problems.append(Problem(path, f"must be {self.expects}."))
        return parsed


class _Verbatim(_Unquoted):
    expects = "a string"

    def convert(self, value: object, path: Path, problems: list[Problem]) -> Any:
        text = Text().convert(value, path, problems)
        return value if text is not None and isinstance(value, str) else text


class _Command(_Unquoted, ListOf):
    expects = "a list of the program and its arguments"


class _Environment(_Unquoted, ListOf):
    expects = "a list of Name and Value"


class _Variable(_Unquoted, Struct):
    expects = "a map of Name and Value"

    def convert(self, value: object, path: Path, problems: list[Problem]) -> Any:
        # An unknown key is not named either, as `NAME=value:` would be one.
        if not isinstance(value, dict) or value.keys() - self.members.keys():
            return None
        text = "" if value.get("Value") is None else value["Value"]
        parsed = super().convert({"Name": value.get("Name")}, path, problems) or {}
        return parsed | {"Value": _Verbatim().parse(text, (*path, "Value"), problems)}


class _Name(_Unquoted, Text):
    expects = 'a name with no "=" in it'


COMMAND = _Command(_Verbatim())
ENVIRONMENT = _Environment(
    _Variable({"Name": Property(_Name("[^=]+"), required=True), "Value": Property(_Verbatim())})
)


def of(properties: Json, container: str) -> Json:
    """RunTask's `overrides`."""
    variables = [
        {"name": v["Name"], "value": v["Value"]} for v in properties.get("Environment", [])
    ]
    own = _given({"command": command(properties), "environment": variables})
    return _given(
        {
            "containerOverrides": [{"name": container} | own] if own else [],
            "cpu": properties.get("Cpu"),
            "memory": properties.get("Memory"),
        }
    )


def command(properties: Json) -> Any:
    """A CommaDelimitedList parameter that is left blank arrives as [""]."""
    return None if properties.get("Command") == [""] else properties.get("Command")


def review(properties: Json) -> Iterator[Problem]:
    listed = properties.get("Environment")
    variables = listed if isinstance(listed, list) else []
    names = [each["Name"] if isinstance(each, dict) else each for each in variables]
    sizes = {name: _size(properties.get(name)) for name in ("Command", "Environment")}
    if sum(sizes.values()) > MAX_CHARACTERS:
        yield Problem(
            (max(sizes, key=sizes.__getitem__),),
            f"is too long. ECS takes {MAX_CHARACTERS:,} characters of Command and Environment "
            "together. Put the rest in the task definition or the image.",
        )
        return
    for index, name in enumerate(names):
        if name in names[:index] and not isinstance(name, Unresolved):
            yield Problem(("Environment", index, "Name"), f'repeats "{name}". Give it once.')


def masked(text: str, task: Json) -> str:
    """Text that a container or ECS wrote, without the Environment values of a task or a call."""
    containers = task.get("overrides", {}).get("containerOverrides", [])
    values = (v.get("value", "") for each in containers for v in each.get("environment", []))
    # A log holds a value of several lines one line at a time.
    lines = {line.strip() for value in values for line in value.splitlines()} - {""}
    patterns = [
        re.escape(line) if len(line) >= _DISTINCTIVE else rf"(?<!\w){re.escape(line)}(?!\w)"
        for line in sorted(lines, key=len, reverse=True)
    ]
    return re.sub("|".join(patterns), MASK, text) if patterns else text


def _given(members: Json) -> Json:
    return {key: value for key, value in members.items() if value}


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":"))) if value else 0
