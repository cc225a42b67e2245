"""What an update does to a resource that one of ours refers to, by the registry's schema."""

import re
from enum import Enum
from typing import Any

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER, ResourceNotFoundError

from cfn_settle.core.request import Json
from cfn_settle_tools.catalog import TYPES
from cfn_settle_tools.template.values import same

NESTED_STACKS = ("AWS::CloudFormation::Stack", "AWS::Serverless::Application")


class Change(Enum):
    NONE = "is not changed"
    MODIFIED = "is modified"
    MAYBE_REPLACED = "may be replaced"
    REPLACED = "is replaced"
    NEW = "is new"


def native_change(kind: str, region: str, old: Any, new: Any) -> Change:
    if same(old, new):
        return Change.NONE
    schema = _schema(kind, region)
    if not (schema and has_known_ids(kind) and isinstance(old, dict) and isinstance(new, dict)):
        return Change.MAYBE_REPLACED
    create_only, conditional = (
        {same(_at(old, path), _at(new, path)) for path in _paths(schema, listing)}
        for listing in ("createOnlyProperties", "conditionalCreateOnlyProperties")
    )
    if False in create_only:
        return Change.REPLACED
    return Change.MODIFIED if create_only | conditional <= {True} else Change.MAYBE_REPLACED


def is_identifier(kind: str, region: str, attribute: str) -> bool:
    """Whether the attribute lasts as long as the resource. Ref is the empty attribute."""
    own = {"", "Arn", f"{kind.rpartition('::')[2]}Arn"}
    primary = _paths(_schema(kind, region), "primaryIdentifier")
    return attribute in own or (kind.startswith("AWS::") and [attribute] in primary)


def has_known_ids(kind: str) -> bool:
    """Custom resources choose their own ids, and SAM's types and modules stand for others."""
    opaque = "Custom::|AWS::Serverless::|AWS::CloudFormation::CustomResource|.*::MODULE$"
    return kind in TYPES or not re.match(opaque, kind)


def _schema(kind: str, region: str) -> Json:
    try:
        return dict(PROVIDER_SCHEMA_MANAGER.get_resource_schema(region, kind).schema)
    except ResourceNotFoundError:
        return {}


def _paths(schema: Json, listing: str) -> list[list[str]]:
    return [pointer.split("/")[2:] for pointer in schema.get(listing, [])]


def _at(value: Any, path: list[str]) -> Any:
    if path and isinstance(value, list):
        return [_at(item, path[1:]) for item in value]
    return _at(value.get(path[0]), path[1:]) if path and isinstance(value, dict) else value
