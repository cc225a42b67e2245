"""Parameter values from the command line, and from the files that AWS's tools read and write."""

import json
import os
from collections.abc import Iterable
from typing import Any

from cfn_settle_tools.template.files import Unreadable
from cfn_settle_tools.template.loading import load_data

# None is a value that the stack keeps: it has UsePreviousValue, or NoEcho has masked it.
Values = dict[str, str | None]

_NO_ECHO = "****"
_SHAPES = (
    "It holds no parameters. Expected a list of ParameterKey and ParameterValue, a list of "
    "NAME=VALUE, a map of names to values, or describe-stacks output for one stack."
)


class BadParameters(Exception):
    pass


def from_arguments(arguments: Iterable[str]) -> dict[str, str]:
    return _known(read(arguments))


def from_document(document: Any) -> dict[str, str]:
    return _known(_values(document))


def read(arguments: Iterable[str]) -> Values:
    """Each is NAME=VALUE, or a file with or without `file://`. A later value wins."""
    values: Values = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if equals and not argument.startswith("file://"):
            values[name.strip()] = value
        elif argument.startswith("file://") or os.path.exists(argument):
            values |= _read_file(argument.removeprefix("file://"))
        else:
            raise BadParameters(f"a parameter is given as NAME=VALUE or a file, not {argument}.")
    return values


def _known(values: Values) -> dict[str, str]:
    return {name: value for name, value in values.items() if value is not None}


def _read_file(filename: str) -> Values:
    try:
        return _values(load_data(filename))
    except (Unreadable, BadParameters) as error:
        raise BadParameters(f"{filename}: {error.args[0]}") from None


def _values(document: Any) -> Values:
    match document:
        case {"Stacks": [dict(stack)]}:
            return _values(stack.get("Parameters", []))
        case {"Parameters": dict() | list() as inner} | {"parameters": dict() as inner}:
            return _values(inner)
        case dict():
            return {name: _text(value) for name, value in document.items()}
        case list():
            return {name: value for item in document for name, value in _entry(item).items()}
    raise BadParameters(_SHAPES)


def _entry(item: Any) -> Values:
    match item:
        case {"ParameterKey": str(name), "UsePreviousValue": True | "true"}:
            return {name: None}
        case {"ParameterKey": str(name), "ParameterValue": value}:
            return {name: None if value == _NO_ECHO else _text(value)}
        case str() if "=" in item:
            name, _, value = item.partition("=")
            return {name: value}
    raise BadParameters(_SHAPES)


def _text(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool() | int() | float():
            return json.dumps(value)
        case list():
            return ",".join(map(_text, value))
    raise BadParameters(_SHAPES)
