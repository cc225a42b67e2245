"""Compares settings with what DescribeServices shows."""

import json
from typing import Any, NamedTuple

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.core.schema import Unresolved
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import log_options, settings, tags

UNREADABLE = {"forceNewDeployment", "gatewayConnectors", "monitoring"}
_ON_THE_DEPLOYMENT = {
    "serviceConnectConfiguration",
    "volumeConfigurations",
    "vpcLatticeConfigurations",
}
# No recording of ECS shows how these members read back, so a missing one is not drift.
_MAY_BE_OMITTED = {"tls", "tagSpecifications", "timeoutConfiguration", "targetType", "hookDetails"}
_OMITTED_WHEN = (False, 0, "DISABLED", "NONE", "ROLLING")
_MAX_SHOWN = 200


class Drift(NamedTuple):
    """`path` is in the template's spelling, such as `DeploymentConfiguration.MaximumPercent`."""

    path: str
    declared: str
    live: str

    def __str__(self) -> str:
        return f"{self.path} is {self.live}, not {self.declared}"


def find(declared: Json, service: Json) -> list[Drift]:
    """Where the service differs from the properties that the template is in charge of."""
    given = settings.of(declared)
    ignored = settings.named(declared, "IgnoreDrift")
    found = describe({key: given[key] for key in drifted(given, service, ignored)}, service)
    return found + ([] if "tags" in ignored else of_tags(tags.read(given), service))


def drifted(given: Json, service: Json, ignored: set[str]) -> list[str]:
    """The differing settings that are ours to repair. The count belongs to autoscaling, and the
    revision to CodeDeploy or an external controller, if there is one."""
    theirs = {"desiredCount", *ignored}
    if "capacityProviderStrategy" in ignored:
        theirs.add("launchType")
    if settings.controller(given) != "ECS":
        theirs |= settings.DEPLOYING - {"deploymentController"}
    return [key for key in differing(given, service) if key not in theirs]


def differing(given: Json, service: Json) -> list[str]:
    """The settings that the service does not show, as far as it can show them."""
    return [
        key
        for key, value in given.items()
        if key not in UNREADABLE | {"tags"} and not _shows(key, value, live(service, key))
    ]


def allows(service: Json, given: Json, key: str) -> bool:
    """Whether nothing in the service contradicts this setting, or its absence."""
    value = settings.value(given, key)
    return value is None or not differing({key: value}, service)


def has_exactly(service: Json, given: Json, key: str) -> bool:
    if key in UNREADABLE or (key in _ON_THE_DEPLOYMENT and key not in settings.primary(service)):
        return False
    shown = settings.value(service, key) if key == "deploymentConfiguration" else live(service, key)
    return settings.same(key, settings.value(given, key), shown)


def revision_has(revision: Json, given: Json) -> bool:
    """Whether a service revision shows these settings."""
    return not differing(given, revision | {"deployments": [revision | {"status": "PRIMARY"}]})


def live(service: Json, key: str) -> Any:
    source = settings.primary(service) if key in _ON_THE_DEPLOYMENT else service
    field = {"role": "roleArn", "cluster": "clusterArn"}.get(key, key)
    return source.get(field, settings.DEFAULTS.get(key))


def describe(given: Json, service: Json) -> list[Drift]:
    """Each member of these settings that the service shows with another value."""
    keys = differing(given, service)
    return [each for key in keys for each in _members([key], given[key], live(service, key))]


def of_tags(wanted: dict[str, str], service: Json) -> list[Drift]:
    shown = tags.read(service)
    return [
        Drift(f"Tags.{key}", _text(key, value), _text(key, shown.get(key)))
        for key, value in wanted.items()
        if shown.get(key) != value and not any(isinstance(x, Unresolved) for x in (key, value))
    ]


def _members(path: list[str], wanted: Any, shown: Any) -> list[Drift]:
    key = path[-1]
    if _shows(key, wanted, shown):
        return []
    if key == log_options.KEY:
        return _options(".".join(map(property_name, path)), wanted, shown or {})
    if isinstance(wanted, dict) and isinstance(shown, dict):
        return [
            each
            for name, member in wanted.items()
            for each in _members([*path, name], member, shown.get(name))
        ]
    return [Drift(".".join(map(property_name, path)), _text(key, wanted), _text(key, shown))]


def _options(path: str, wanted: Json, shown: Json) -> list[Drift]:
    return [
        Drift(f"{path}.{name}", "the template's", "another value" if name in shown else "not set")
        for name, value in wanted.items()
        if not isinstance(value, Unresolved) and shown.get(name) != value
    ]


def _text(key: str, value: Any) -> str:
    if value is None:
        return "not set"
    if key == "taskDefinition":
        return name_in(value)
    value = log_options.masked(value)
    text = value if isinstance(value, str) and value else json.dumps(value, default=str)
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}…"


def _shows(key: str, wanted: Any, shown: Any) -> bool:
    """ECS fills in defaults and resolves names, so it may show more than was asked, not less."""
    if isinstance(wanted, Unresolved) or (shown is None and key in _MAY_BE_OMITTED):
        return True
    if key in {"hookDetails", "namespace"}:
        # ECS reserialises hookDetails, and shows a namespace as an ARN that does not hold its name.
        return shown is not None
    if key == log_options.KEY:
        return not _options("", wanted, shown or {})
    if isinstance(wanted, dict):
        shown = shown or {}
        for switch in ("enable", "enabled"):
            if wanted.get(switch) is False:
                return not shown.get(switch)
        return all(_shows(name, item, shown.get(name)) for name, item in wanted.items())
    if isinstance(wanted, list):
        return _shows_all(key, wanted, shown or [])
    if shown is None:
        return wanted in _OMITTED_WHEN or (key, wanted) == ("platformVersion", "LATEST")
    if key == "platformVersion" and wanted == "LATEST":
        return True
    if key == "taskDefinition" and ":" not in name_in(wanted):
        return bool(name_in(shown).split(":")[0] == name_in(wanted))
    return settings.same(key, wanted, shown)


def _shows_all(key: str, wanted: list[Any], shown: list[Any]) -> bool:
    if not wanted and key in {"securityGroups", "capacityProviderStrategy"}:
        return True  # The VPC's or the cluster's default stands in.
    if len(wanted) != len(shown):
        return False
    if key in settings.ORDERED:
        return all(_shows(key, *pair) for pair in zip(wanted, shown, strict=True))
    return all(any(_shows(key, item, candidate) for candidate in shown) for item in wanted)
