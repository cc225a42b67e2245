"""The two resources of a moving service: how they are paired, and in what they must agree."""

import json
from contextlib import suppress
from typing import Any

from cfn_settle.core.properties import COMMON
from cfn_settle.core.request import Json
from cfn_settle.ecs_service.properties import EXTRAS
from cfn_settle_tools.template.evaluation import Evaluator

# What `migrate adopt` adds to the native resource's logical id.
SUFFIX = "Settled"
CUSTOM_ONLY = frozenset({*COMMON, *EXTRAS})
# It deploys the native type only.
BLUE_GREEN_TRANSFORM = "AWS::CodeDeployBlueGreen"
HOOK_DETAILS = "HookDetails"


def native_id(logical_id: str, moved_from: object) -> str:
    """The native resource that a service was moved from. A template from before there was
    MovedFrom shows it only by the logical id."""
    if isinstance(moved_from, str):
        return moved_from
    return logical_id.removesuffix(SUFFIX) if logical_id.endswith(SUFFIX) else ""


def differences(native: Json, custom: Json) -> list[str]:
    """The names of the evaluated properties that differ."""
    names = (name for name in custom | native if name not in CUSTOM_ONLY)
    return [n for n in names if _hooks_parsed(native.get(n)) != _hooks_parsed(custom.get(n))]


def _hooks_parsed(value: Any, name: str = "") -> Any:
    """The native resource may keep as an object what the custom one has as JSON text."""
    if name == HOOK_DETAILS and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return Evaluator({}).value(json.loads(value))
    if isinstance(value, dict):
        return {key: _hooks_parsed(item, key) for key, item in value.items()}
    return list(map(_hooks_parsed, value)) if isinstance(value, list) else value
