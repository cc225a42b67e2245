"""A service's settings in the API's spelling, ECS's defaults for them, and when two are equal."""

from typing import Any

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.core.schema import Unresolved
from cfn_settle.ecs_common import shapes
from cfn_settle.ecs_service import properties

CONFIGURATION = "deploymentConfiguration"
COUNT = "desiredCount"
LAUNCH_TYPE = "launchType"
NETWORK = "networkConfiguration"
REBALANCING = "availabilityZoneRebalancing"
STRATEGY = "capacityProviderStrategy"
TASK_DEFINITION = "taskDefinition"

IMMUTABLE = {*map(shapes.api_key, properties.IMMUTABLE)}
NOT_IN_UPDATE = {*IMMUTABLE, "tags", "forceNewDeployment"}
# What a service revision holds. Under another controller than ECS, these are that controller's.
REVISION = {
    "capacityProviderStrategy",
    "gatewayConnectors",
    "loadBalancers",
    "monitoring",
    "networkConfiguration",
    "platformVersion",
    "serviceConnectConfiguration",
    "serviceRegistries",
    "taskDefinition",
    "volumeConfigurations",
    "vpcLatticeConfigurations",
}
# A change of one of these starts a deployment.
DEPLOYING = {*REVISION, "deploymentController"}
ORDERED = {"placementStrategy"}

# What to send for a removed property, since UpdateService leaves an omitted one as it is.
# ECS gives no way to clear networkConfiguration.
CLEARED: Json = {
    "capacityProviderStrategy": [],
    "deploymentController": {"type": "ECS"},
    "enableECSManagedTags": False,
    "enableExecuteCommand": False,
    "gatewayConnectors": [],
    "healthCheckGracePeriodSeconds": 0,
    "loadBalancers": [],
    "monitoring": {"metricConfigurations": []},
    "placementConstraints": [],
    "placementStrategy": [],
    "platformVersion": "LATEST",
    "propagateTags": "NONE",
    "serviceConnectConfiguration": {"enabled": False},
    "serviceRegistries": [],
    "volumeConfigurations": [],
    "vpcLatticeConfigurations": [],
}
DEFAULTS = CLEARED | {
    "cluster": "default",
    "forceNewDeployment": {"enableForceNewDeployment": False},
    "schedulingStrategy": "REPLICA",
    "tags": [],
}

_DEPLOYMENT_DEFAULTS: Json = {
    "alarms": {"alarmNames": [], "enable": False, "rollback": False},
    "bakeTimeInMinutes": 0,
    "deploymentCircuitBreaker": {"enable": False, "rollback": False},
    "earlySuccessCriteria": {"enable": False},
    "lifecycleHooks": [],
    "maximumPercent": 200,
    "minimumHealthyPercent": 100,
    "strategy": "ROLLING",
}
_STRATEGY_DEFAULTS: Json = {
    "BLUE_GREEN": {"bakeTimeInMinutes": 15},
    "CANARY": {"bakeTimeInMinutes": 15, "canaryConfiguration": {}},
    "LINEAR": {"bakeTimeInMinutes": 15, "linearConfiguration": {}},
}
# What ECS fills in for an omitted member, by the name of the structure.
_MEMBER_DEFAULTS: Json = {
    "accessLogConfiguration": {"includeQueryParameters": "DISABLED"},
    "awsvpcConfiguration": {"assignPublicIp": "DISABLED"},
    "canaryConfiguration": {"canaryPercent": 5, "canaryBakeTimeInMinutes": 10},
    "capacityProviderStrategy": {"weight": 0, "base": 0},
    "deploymentCircuitBreaker": {
        "resetOnHealthyTask": True,
        "thresholdConfiguration": {"type": "BOUNDED_PERCENT", "value": 50},
    },
    "lifecycleHooks": {"targetType": "AWS_LAMBDA"},
    "linearConfiguration": {"stepPercent": 10, "stepBakeTimeInMinutes": 6},
    "managedEBSVolume": {"encrypted": True},
    "tagSpecifications": {"propagateTags": "NONE"},
}
_NAME_OR_ARN = {"cluster", "role", "roleArn", "capacityProvider", "kmsKeyId", "kmsKey"}
_FREE_FORM = {"options", "hookDetails"}


def of(parsed: Json) -> Json:
    given = shapes.to_api(parsed, properties.native())
    # The native type reads Role back as the service-linked role, which is what no Role means.
    return {key: value for key, value in given.items() if key != "role" or is_own_role(value)}


def is_own_role(role: str) -> bool:
    return bool(role) and not name_in(role).startswith("AWSServiceRoleForECS")


def named(parsed: Json, extra: str) -> set[str]:
    """The settings that `IgnoreDrift` or `ReplaceOnChange` names."""
    names = parsed.get(extra)
    return set(map(shapes.api_key, names)) if isinstance(names, list) else set()


def controller(settings: Json) -> str:
    """Reads a live service too. ECS may leave the field out when it is the controller."""
    chosen = settings.get("deploymentController")
    return str(chosen.get("type", "ECS") if isinstance(chosen, dict) else chosen or "ECS")


def is_daemon(settings: Json) -> bool:
    return settings.get("schedulingStrategy") == "DAEMON"


def fixed(settings: Json) -> set[str]:
    """What cannot change on a service. ECS changes its registrations in place only under its own
    controller and its service-linked role."""
    free = controller(settings) == "ECS" and "role" not in settings
    return IMMUTABLE | (set() if free else {"loadBalancers", "serviceRegistries"})


def primary(service: Json) -> Json:
    return next((d for d in service.get("deployments", []) if d["status"] == "PRIMARY"), {})


def value(settings: Json, key: str) -> Any:
    """What is given, or else ECS's default."""
    if key == REBALANCING:
        return settings.get(key, "ENABLED" if can_rebalance(settings) else "DISABLED")
    if key == CONFIGURATION:
        return deployment_configuration(settings) or settings[key]
    return settings.get(key, DEFAULTS.get(key))


def deployment_configuration(settings: Json) -> Json:
    """With ECS's default for each member that is left out. Empty if it is unresolved."""
    given = settings.get(CONFIGURATION, {})
    if not isinstance(given, dict):
        return {}
    defaults = _DEPLOYMENT_DEFAULTS | _STRATEGY_DEFAULTS.get(given.get("strategy", ""), {})
    if is_daemon(settings):
        defaults |= {"maximumPercent": 100, "minimumHealthyPercent": 0}
    return {name: _with_defaults(name, member) for name, member in (defaults | given).items()}


def canonical(key: str, given: Any) -> Any:
    """One form for all the spellings of a value."""
    match given:
        case _ if key in _FREE_FORM or isinstance(given, Unresolved):
            return given
        case dict():
            members = sorted(_with_defaults(key, given).items())
            spelt = ((name, canonical(name, member)) for name, member in members)
            return {name: member for name, member in spelt if member not in ([], {})}
        case list():
            items = [canonical(key, item) for item in given]
            return items if key in ORDERED else sorted(items, key=ascii)
        case str() if key in _NAME_OR_ARN or key == "taskDefinition":
            return name_in(given)
        case str() if key == "field":
            return "instanceid" if given == "host" else given.lower()
    return given


def same(key: str, one: Any, other: Any) -> bool:
    return bool(canonical(key, one) == canonical(key, other))


def changed(old: Json, new: Json) -> list[str]:
    """The settings that either one declares, and whose values differ."""
    return [key for key in old | new if not same(key, value(old, key), value(new, key))]


def for_create(new: Json) -> Json:
    params = {COUNT: 1} | {k: v for k, v in new.items() if k != "forceNewDeployment"}
    if is_daemon(new):
        del params[COUNT]
    return params


def roles(settings: Any) -> set[str]:
    """The roles that these settings pass to ECS, besides those of the task definition."""
    if isinstance(settings, list):
        return {role for item in settings for role in roles(item)}
    if not isinstance(settings, dict):
        return set()
    own = {settings[key] for key in ("role", "roleArn") if key in settings}
    return own | roles([member for key, member in settings.items() if key not in _FREE_FORM])


def _with_defaults(key: str, member: Any) -> Any:
    return _MEMBER_DEFAULTS.get(key, {}) | member if isinstance(member, dict) else member


def can_rebalance(settings: Json) -> bool:
    most = deployment_configuration(settings).get("maximumPercent")
    strategies = maps(settings.get("placementStrategy"))
    zones = "attribute:ecs.availability-zone"
    return not (
        is_daemon(settings)
        or controller(settings) != "ECS"
        or settings.get(LAUNCH_TYPE) == "EXTERNAL"
        or (isinstance(most, int) and most <= 100)
        or any("loadBalancerName" in each for each in maps(settings.get("loadBalancers")))
        or any(each.get("field") != zones for each in strategies[:1])
        or zones in str(settings.get("placementConstraints"))
    )


def maps(items: object) -> list[Json]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
