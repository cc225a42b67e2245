"""The two resources of a moving service: how they are paired, and in what they must agree."""

import json
from contextlib import suppress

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
    native, custom = json.loads(json.dumps([native, custom]), object_hook=_with_details_parsed)
    names = (name for name in custom | native if name not in CUSTOM_ONLY)
    return [name for name in names if native.get(name) != custom.get(name)]


def _with_details_parsed(hook: Json) -> Json:
    """The native resource may keep as an object what the custom one has as JSON text."""
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        hook[HOOK_DETAILS] = Evaluator({}).value(json.loads(hook[HOOK_DETAILS]))
    return hook
