"""A service's ARN, and the name that is generated when the template gives none.

Later requests find the service by the generated name, so the way to compute it must never change.
This module therefore has its own defaults and spellings, and does not use those of `settings`.
"""

import hashlib
import json
import re
from typing import Any

from cfn_settle.core.arn import Arn, name_in
from cfn_settle.core.ownership import stack_name
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.shapes import api_key, to_api
from cfn_settle.ecs_service import properties, settings

_DEFAULTS: Json = {
    "capacityProviderStrategy": [],
    "cluster": "default",
    "deploymentController": {"type": "ECS"},
    "enableECSManagedTags": False,
    "enableExecuteCommand": False,
    "gatewayConnectors": [],
    "healthCheckGracePeriodSeconds": 0,
    "loadBalancers": [],
    "monitoring": {},
    "placementConstraints": [],
    "placementStrategy": [],
    "platformVersion": "LATEST",
    "propagateTags": "NONE",
    "schedulingStrategy": "REPLICA",
    "serviceConnectConfiguration": {},
    "serviceRegistries": [],
    "volumeConfigurations": [],
    "vpcLatticeConfigurations": [],
}
_ALWAYS = ("Cluster", "ServiceName", "Role", "SchedulingStrategy", "LaunchType")
_BY_NAME = {"cluster", "role", "roleArn", "capacityProvider", "kmsKeyId", "kmsKey"}
_BLANKS: tuple[object, ...] = (None, False, "", [], {}, "DISABLED", "NONE", "ROLLING")


def service_arn(home: Arn, stack_id: str, logical_id: str, new: Json, salt: str = "") -> str:
    """The service that a Create with these properties acts on."""
    if "AdoptFrom" in new:
        return str(new["AdoptFrom"])
    name = new.get("ServiceName") or _generated_name(stack_id, logical_id, new, salt)
    cluster = name_in(new.get("Cluster", "default"))
    return f"arn:{home.partition}:ecs:{home.region}:{home.account}:service/{cluster}/{name}"


def _generated_name(stack_id: str, logical_id: str, new: Json, salt: str) -> str:
    given = to_api(new, properties.native())
    names = [*_ALWAYS, *new.get("ReplaceOnChange", [])]
    if settings.controller(given) != "ECS" or "Role" in new:
        names += ["LoadBalancers", "ServiceRegistries"]
    values = {name: _value(given, api_key(name)) for name in names}
    seed = json.dumps([stack_id, logical_id, values, salt], sort_keys=True)
    stem = re.sub(r"[^A-Za-z0-9_-]", "", f"{stack_name(stack_id)}-{logical_id}")
    return f"{stem[:200]}-{hashlib.sha256(seed.encode()).hexdigest()[:12]}"


def _value(given: Json, key: str) -> Any:
    value = given.get(key, _DEFAULTS.get(key))
    if key == "deploymentConfiguration":
        most, least = (100, 0) if settings.is_daemon(given) else (200, 100)
        defaults = {"bakeTimeInMinutes": 0, "maximumPercent": most, "minimumHealthyPercent": least}
        value = defaults | (value or {})
    return _spelt(key, value)


def _spelt(key: str, value: Any) -> Any:
    match value:
        case _ if key in {"options", "hookDetails"}:
            return value
        case dict():
            members = ((name, _spelt(name, item)) for name, item in sorted(value.items()))
            return {name: item for name, item in members if not _blank(item)}
        case list():
            items = [_spelt(key, item) for item in value]
            return items if key == "placementStrategy" else sorted(items, key=ascii)
        case str() if key in _BY_NAME or key == "taskDefinition":
            return name_in(value)
        case str() if key == "field":
            return "instanceid" if value == "host" else value.lower()
    return value


def _blank(value: Any) -> bool:
    return any(type(value) is type(blank) and value == blank for blank in _BLANKS)
