"""A user's parameters and conditions, in a form that ministack reads as CloudFormation would."""

import json
import re
from collections.abc import Mapping
from typing import Any

from cfn_settle_tools.local_aws.base import Json
from cfn_settle_tools.template.evaluation import is_list, section
from cfn_settle_tools.template.references import references_in
from cfn_settle_tools.template.versions import Before

_CONSTRAINTS = {"AllowedPattern", "MinLength", "MaxLength"}


def plain(node: Any) -> Any:
    """A copy with booleans and dates as text. ministack would compare with "True"."""
    if isinstance(node, dict):
        return {str(plain(key)): plain(item) for key, item in node.items()}
    if isinstance(node, list):
        return list(map(plain, node))
    if isinstance(node, bool):
        return json.dumps(node)
    return node if isinstance(node, int | float | None) else str(node)


def defaults(template: Json) -> dict[str, str]:
    """The default of an SSM-typed parameter is where to look, and not a value."""
    return {
        name: str(plain(spec["Default"]))
        for name, spec in section(template, "Parameters").items()
        if "Default" in spec and not str(spec.get("Type")).startswith("AWS::SSM::")
    }


def declaration(spec: Json, *, is_placeholder: bool) -> Json:
    """With a type that looks nothing up, and only the constraints that a real value must meet."""
    if "AWS::" in str(spec.get("Type")):
        return {"Type": "CommaDelimitedList" if is_list(spec) else "String"}
    dropped = {"Default", *(_CONSTRAINTS if is_placeholder else ())}
    try:
        re.compile(str(spec.get("AllowedPattern", "")))
    except re.error:
        dropped.add("AllowedPattern")  # It is Java's dialect.
    return {key: value for key, value in spec.items() if key not in dropped}


def decided_conditions(evaluator: Before) -> Json:
    """ministack misjudges a condition on a mapping or a pseudo parameter."""
    return {
        name: {"Fn::Equals": ["true", plain(holds)]}
        for name in section(evaluator.template, "Conditions")
        if isinstance(holds := evaluator.holds(name), bool)
    }


def rules_on(template: Json, values: Mapping[str, str]) -> Json:
    """The rules that need only these values: no placeholder, and nothing of a real account."""
    return {
        name: rule
        for name, rule in section(template, "Rules").items()
        if all(found.logical_id in values for found in references_in(rule))
        and not re.search("Fn::(RefAll|ValueOf)", str(rule))
    }
