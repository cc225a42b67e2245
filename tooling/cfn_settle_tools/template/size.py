"""Measures what a file expands to, before anything expands it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml
from cfnlint.decode.cfn_yaml import FastLoader

from cfn_settle.core.request import Json
from cfn_settle_tools.template.evaluation import Evaluator, call_in, loop_in, section
from cfn_settle_tools.template.files import MAX_SIZE, Unreadable, within_limit
from cfn_settle_tools.template.references import children

# What any key or value counts as, at least. cfn-lint's own limit of 250,000 then comes second.
_SMALLEST = MAX_SIZE // 250_000
_MAX_DEPTH = 100


def check_aliases(text: str) -> None:
    """PyYAML copies what a merge key names, so this has to come before loading."""
    size = 0
    anchors: dict[str | None, int] = {}  # The size of what each anchor stands for.
    # For each open map or list: its anchor, and the size where it began.
    enclosing: list[tuple[str | None, int]] = []
    with suppress(yaml.YAMLError):  # The loader reports it.
        for event in yaml.parse(text, FastLoader):
            match event:
                case yaml.AliasEvent():
                    size += anchors.get(event.anchor, 0)
                case yaml.ScalarEvent():
                    anchors[event.anchor] = max(len(event.value), _SMALLEST)
                    size += anchors[event.anchor]
                case yaml.CollectionStartEvent():
                    enclosing.append((event.anchor, size))
                    anchors[event.anchor] = MAX_SIZE  # An alias within its own anchor never ends.
                    size += _SMALLEST
                case yaml.CollectionEndEvent():
                    anchor, start = enclosing.pop()
                    anchors[anchor] = size - start
            line = event.start_mark.line + 1 if event.start_mark else 1
            within_limit(size, line)
            if len(enclosing) > _MAX_DEPTH:
                raise Unreadable(f"The file is nested more than {_MAX_DEPTH} levels deep.", line)


def check_functions(template: Json, parameters: Mapping[str, str]) -> None:
    """A parameter that is not given counts with its default."""
    defaults = {
        name: str(declared["Default"])
        for name, declared in section(template, "Parameters").items()
        if "Default" in section(declared)
    }
    _expanded_size(template, Evaluator(template, {**defaults, **parameters}))


def _expanded_size(node: Any, evaluator: Evaluator) -> int:
    if call_in(node)[0] in {"Fn::Sub", "Fn::Join"}:
        return max(len(evaluator.value(node)), _SMALLEST)
    if not isinstance(node, dict | list):
        return max(len(str(node)), _SMALLEST)
    total = _SMALLEST
    for key, item in children(node):
        size = _expanded_size(item, evaluator)
        if loop := loop_in(key, item):
            items = evaluator.value(loop.collection)
            # cfn-lint makes up two items for a list that it does not know.
            size *= len(items) if isinstance(items, list) else 2
        total = within_limit(total + size)
    return total
