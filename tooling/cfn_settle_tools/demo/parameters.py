"""A user's parameters and conditions, in a form that ministack reads as CloudFormation would."""

import json
import re
from collections.abc import Mapping
from typing import Any

from cfn_settle_tools.demo.placeholders import Placeholders
from cfn_settle_tools.local_aws.base import Account, Json
from cfn_settle_tools.template.evaluation import section
from cfn_settle_tools.template.references import maps_in
from cfn_settle_tools.template.versions import Before

_CONSTRAINTS = {"AllowedPattern", "MinLength", "MaxLength"}


def defaults(template: Json) -> dict[str, str]:
    """The default of an SSM-typed parameter is where to look, and not a value."""
    return {
        name: _text(spec["Default"])
        for name, spec in section(template, "Parameters").items()
        if "Default" in spec and not str(spec.get("Type")).startswith("AWS::SSM::")
    }


def placeholder(name: str, spec: Json, place: str, placeholders: Placeholders) -> str:
    kind = str(spec.get("Type"))
    if spec.get("AllowedValues") or kind in {"Number", "List<Number>"}:
        number = spec.get("MinValue", spec.get("MaxValue", 1))
        chosen = (spec.get("AllowedValues") or [number])[0]
        return placeholders.values.setdefault(name, _text(chosen))
    if typed := re.search(r"AWS::EC2::(\w+)::Id", kind):
        place = f" {typed[1]}Id"
    return placeholders.value(name, place, "," if "List" in kind else "")


def declaration(spec: Json, *, is_placeholder: bool) -> Json:
    """With a type that looks nothing up, and only the constraints that a real value must meet."""
    kind = str(spec.get("Type"))
    if "AWS::" in kind:
        return {"Type": "CommaDelimitedList" if "List" in kind else "String"}
    dropped = {"Default", *(_CONSTRAINTS if is_placeholder else ())}
    try:
        re.compile(str(spec.get("AllowedPattern", "")))
    except re.error:
        dropped.add("AllowedPattern")  # It is Java's dialect.
    return {key: _booleans_as_text(value) for key, value in spec.items() if key not in dropped}


def pseudo_parameters(account: Account, stack: str) -> dict[str, str]:
    return {
        "AWS::AccountId": account.number,
        "AWS::Partition": account.partition,
        "AWS::Region": account.region,
        "AWS::StackName": stack,
        "AWS::URLSuffix": "amazonaws.com",
    }


def decided_conditions(evaluator: Before) -> Json:
    """ministack misjudges a condition on a boolean, a mapping or a pseudo parameter."""
    decided = {}
    for name in section(evaluator.template, "Conditions"):
        if isinstance(holds := evaluator.holds(name), bool):
            decided[name] = {"Fn::Equals": ["true", _text(holds)]}
    return decided


def rules_on(template: Json, values: Mapping[str, str]) -> Json:
    """The rules that need only these values: no placeholder, and nothing of a real account."""
    return {
        name: _booleans_as_text(rule)
        for name, rule in section(template, "Rules").items()
        if all(str(call.get("Ref", "")) in {"", *values} for _, call in maps_in(rule))
        and not re.search("Fn::(RefAll|ValueOf)", str(rule))
    }


def _booleans_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _booleans_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_booleans_as_text(item) for item in value]
    return _text(value) if isinstance(value, bool) else value


def _text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)
