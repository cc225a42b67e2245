"""botocore's model of an ECS call, as CloudFormation properties and back."""

from typing import Any

from cfn_settle.core import schema
from cfn_settle.core.request import Json

# Every other name differs only in the case of its first letter.
_IRREGULAR = {"placementStrategy": "PlacementStrategies"}
_IRREGULAR_API = {name: key for key, name in _IRREGULAR.items()}

CLUSTER = schema.Text(
    r"(arn:[\w-]+:ecs:[\w-]+:\d{12}:cluster/)?[\w-]{1,255}", "a cluster's name or ARN"
)


def property_name(key: str) -> str:
    return _IRREGULAR.get(key) or key[0].upper() + key[1:]


def api_key(name: str) -> str:
    return _IRREGULAR_API.get(name) or name[0].lower() + name[1:]


def members_of(shape: Any) -> dict[str, schema.Property]:
    return {
        property_name(key): schema.Property(_type(member), required=key in shape.required_members)
        for key, member in shape.members.items()
    }


def _type(shape: Any) -> schema.Type:
    match shape.type_name:
        case "structure":
            return schema.Document() if shape.is_document_type else schema.Struct(members_of(shape))
        case "list":
            return schema.ListOf(_type(shape.member))
        case "string":
            return schema.Choice(tuple(shape.enum)) if shape.enum else schema.Text()
        case "integer":
            bounds = shape.metadata
            return schema.Integer(bounds.get("min", 0), bounds.get("max", schema.Integer.most))
    plain = {"map": schema.StringMap(), "double": schema.Number(), "boolean": schema.Boolean()}
    return plain[shape.type_name]


def to_api(value: Any, kind: schema.Type) -> Any:
    """Rename the keys of structures, and leave those of free-form maps as they are."""
    if isinstance(kind, schema.Struct) and isinstance(value, dict):
        renamed: Json = {
            api_key(name): to_api(item, kind.members[name].type)
            for name, item in value.items()
            if name in kind.members
        }
        return renamed
    if isinstance(kind, schema.ListOf) and isinstance(value, list):
        return [to_api(item, kind.item) for item in value]
    return value
