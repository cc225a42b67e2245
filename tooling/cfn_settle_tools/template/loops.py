"""Unrolls Fn::ForEach for a comparison.

cfn-lint's transform will not do: it fills in a lookup or a list with a parameter's likely value,
which is right for a linter and makes a comparison sure of what it cannot know.
"""

import re
from collections.abc import Mapping
from typing import Any

from cfnlint.decode.node import str_node

from cfn_settle.core.request import Json
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.evaluation import LOOP_VARIABLE, Evaluator, call_in, loop_in
from cfn_settle_tools.template.values import sources_of


class OpenLoop(Exception):
    """Which of the pack's resources there are depends on a value that is not known."""


def unroll(node: Any, evaluator: Evaluator, bound: Mapping[str, str]) -> Any:
    """`bound` holds the current item of each enclosing loop."""
    match call_in(node):
        case "Ref", str(name) if name in bound:
            return bound[name]
        case "Fn::Sub" | "Fn::GetAtt" as function, str(text):
            return {function: _fill(text, bound)}
        case "Fn::Sub" | "Fn::GetAtt" as function, [str(text), rest]:
            return {function: [_fill(text, bound), unroll(rest, evaluator, bound)]}
    if isinstance(node, list):
        return [unroll(item, evaluator, bound) for item in node]
    return _unroll_map(node, evaluator, bound) if isinstance(node, dict) else node


def _unroll_map(node: Json, evaluator: Evaluator, bound: Mapping[str, str]) -> Json:
    unrolled: Json = {}
    for key, value in node.items():
        if not (loop := loop_in(key, value)):
            filled = _fill(key, bound) if isinstance(key, str) else key
            unrolled[filled] = unroll(value, evaluator, bound)
            continue
        items = evaluator.value(unroll(loop.collection, evaluator, bound))
        if isinstance(items, list) and not sources_of(items):
            for item in items:
                unrolled |= unroll(loop.body, evaluator, {**bound, loop.variable: str(item)})
        elif any(type_name in repr(loop.body) for type_name in TYPES):
            raise OpenLoop(f"{key} depends on {'; '.join(sorted(sources_of(items)))}.")
        else:
            unrolled[key] = value
    return unrolled


def _fill(text: str, bound: Mapping[str, str]) -> str:
    def item(placeholder: re.Match[str]) -> str:
        sign, name = placeholder[0][0], placeholder[1]
        if name not in bound:
            return placeholder[0]
        return bound[name] if sign == "$" else re.sub("[^A-Za-z0-9]", "", bound[name])

    marks = (getattr(text, mark, None) for mark in ("start_mark", "end_mark"))
    filled: str = str_node(LOOP_VARIABLE.sub(item, text), *marks)
    return filled
