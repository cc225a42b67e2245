"""The pack's resources in a template, and the handlers' definitions of them."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache

from cfn_settle.core.properties import Schema
from cfn_settle.core.request import Json
from cfn_settle.core.resource import Resource
from cfn_settle.ecs_service import EcsService
from cfn_settle_tools.catalog import TYPES, short_name
from cfn_settle_tools.template.evaluation import NO_VALUE, Evaluator, call_in, section
from cfn_settle_tools.template.references import attributes_in, maps_in

STACK_NAME = "cfn-settle"
RETAINING = ("Retain", "RetainExceptOnCreate")
_BY_SHORT_NAME = {short_name(name).lower(): kind for name, kind in TYPES.items()}


def kind_of(resource: Json) -> type[Resource] | None:
    """CloudFormation routes a custom resource by its token, whatever its type is called."""
    type_name = str(resource.get("Type"))
    if type_name in TYPES or not is_custom(type_name):
        return TYPES.get(type_name)
    for token in token_names(resource, Evaluator({})):
        if (kind := named_like(token)) and (named_like(type_name) or STACK_NAME in token):
            return named_like(type_name) or kind
    return None


def is_custom(type_name: str) -> bool:
    return type_name.startswith("Custom::") or type_name == "AWS::CloudFormation::CustomResource"


def token_names(resource: Json, evaluator: Evaluator) -> Iterator[str]:
    """The exports, and nested stacks' outputs (`Outputs.Name`), that ServiceToken comes from."""
    token = section(resource, "Properties", "ServiceToken")
    for _, node in maps_in(token):
        if "Fn::ImportValue" in node:
            yield str(evaluator.value(node["Fn::ImportValue"]))
    yield from (name for _, name in attributes_in(token) if name.startswith("Outputs."))


def named_like(name: str) -> type[Resource] | None:
    """The type whose short name is the last word of `name`, or nearly so."""
    nearest = get_close_matches(last_word(name).lower(), _BY_SHORT_NAME, n=1, cutoff=0.85)
    return _BY_SHORT_NAME[nearest[0]] if nearest else None


def last_word(name: str) -> str:
    return re.split("[^A-Za-z0-9]", name)[-1]


def adopted_from(template: Json, logical_id: str, conditions: Evaluator | None = None) -> str:
    """The native service that AdoptFrom refers to. The two have the same id and attributes."""
    resource = section(template, "Resources", logical_id)
    native = adopt_from_ref(resource, conditions)
    is_native = section(template, "Resources", native).get("Type") == EcsService.native_type
    return native if is_native and kind_of(resource) is EcsService else ""


def adopt_from_ref(resource: Json, conditions: Evaluator | None = None) -> str:
    """The name in AdoptFrom's Ref. Under an Fn::If it counts only if `conditions` is sure to take
    that branch, or is not given."""
    node = section(resource, "Properties").get("AdoptFrom")
    match call_in(node):
        case "Fn::If", [str(name), then, otherwise] if NO_VALUE in (then, otherwise):
            wanted = otherwise == NO_VALUE
            if conditions is None or conditions.holds(name) is wanted:
                node = then if wanted else otherwise
    function, name = call_in(node)
    return name if function == "Ref" and isinstance(name, str) and node != NO_VALUE else ""


def all_resources(template: Json) -> dict[str, Json]:
    resources = section(template, "Resources")
    return {logical_id: section(resources, logical_id) for logical_id in resources}


def resources_in(template: Json) -> Iterator[tuple[str, Json, type[Resource]]]:
    for logical_id, resource in all_resources(template).items():
        if kind := kind_of(resource):
            yield logical_id, resource, kind


def of_kind(template: Json, kind: type[Resource]) -> list[str]:
    return [logical_id for logical_id, _, found in resources_in(template) if found is kind]


def of_type(template: Json, *type_names: str) -> dict[str, Json]:
    resources = all_resources(template).items()
    return {name: each for name, each in resources if each.get("Type") in type_names}


@cache
def schema_of(kind: type[Resource]) -> Schema:
    """Some types build theirs anew each time, and a check asks for every case."""
    return kind.schema()
