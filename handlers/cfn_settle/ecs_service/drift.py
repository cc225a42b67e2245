"""Compares settings with what ECS shows of a service, or of one of its revisions."""

import json
from collections.abc import Iterator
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
    given, ignored = settings.of(declared), settings.named(declared, "IgnoreDrift")
    found = describe(given, service, {*drifted(given, service, ignored)})
    return [*found, *(() if "tags" in ignored else of_tags(tags.read(given), service))]


def drifted(given: Json, service: Json, ignored: set[str]) -> list[str]:
    """The differing settings that are ours to repair. The count belongs to autoscaling, and the
    revision to CodeDeploy or an external controller, if there is one."""
    theirs = {settings.COUNT, *ignored}
    if settings.STRATEGY in ignored:
        theirs.add(settings.LAUNCH_TYPE)
    if settings.controller(given) != "ECS":
        theirs |= settings.REVISION
    return [key for key in differing(given, service) if key not in theirs]


def differing(given: Json, service: Json) -> list[str]:
    """The settings that the service does not show, as far as it can show them."""
    readable = (key for key in given if key not in {*UNREADABLE, "tags"})
    return [key for key in readable if not _shows(key, given[key], live(service, key))]


def allows(service: Json, given: Json, key: str) -> bool:
    """Whether nothing in the service contradicts this setting, or its absence."""
    value = settings.value(given, key)
    return value is None or not differing({key: value}, service)


def has_exactly(service: Json, given: Json, key: str) -> bool:
    if key in UNREADABLE or (key in _ON_THE_DEPLOYMENT and key not in settings.primary(service)):
        return False
    shown = settings.value(service, key) if key == settings.CONFIGURATION else live(service, key)
    return settings.same(key, settings.value(given, key), shown)


def live(service: Json, key: str) -> Any:
    source = (key in _ON_THE_DEPLOYMENT and settings.primary(service)) or service
    field = {"role": "roleArn", "cluster": "clusterArn"}.get(key, key)
    return source.get(field, settings.DEFAULTS.get(key))


def describe(given: Json, service: Json, only: set[str] | None = None) -> tuple[Drift, ...]:
    """Each member of these settings, or of `only` some, that the service shows otherwise."""
    keys = differing({key: given[key] for key in given if only is None or key in only}, service)
    return tuple(each for key in keys for each in _members([key], given[key], live(service, key)))


def of_tags(wanted: dict[str, str], service: Json) -> tuple[Drift, ...]:
    shown = tags.read(service)
    return tuple(
        Drift(f"Tags.{key}", _text(key, value), _text(key, shown.get(key)))
        for key, value in wanted.items()
        if shown.get(key) != value and not any(isinstance(x, Unresolved) for x in (key, value))
    )


def _members(path: list[str], wanted: Any, shown: Any) -> Iterator[Drift]:
    key, where = path[-1], ".".join(map(property_name, path))
    if _shows(key, wanted, shown):
        return
    if key == log_options.KEY:
        for name in _other_options(wanted, shown):
            found = "another value" if name in (shown or {}) else "not set"
            yield Drift(f"{where}.{name}", "the template's", found)
    elif isinstance(wanted, dict) and isinstance(shown, dict):
        for name, member in wanted.items():
            yield from _members([*path, name], member, shown.get(name))
    else:
        yield Drift(where, _text(key, wanted), _text(key, shown))


def _text(key: str, value: Any) -> str:
    if value is None:
        return "not set"
    value = name_in(value) if key == "taskDefinition" else log_options.masked(value)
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
        return not _other_options(wanted, shown)
    if isinstance(wanted, dict):
        return _shows_members(wanted, shown or {})
    if isinstance(wanted, list):
        return _shows_items(key, wanted, shown or [])
    return _shows_scalar(key, wanted, shown)


def _other_options(wanted: Json, shown: Json | None) -> list[str]:
    known = (name for name in wanted if not isinstance(wanted[name], Unresolved))
    return [name for name in known if (shown or {}).get(name) != wanted[name]]


def _shows_members(wanted: Json, shown: Json) -> bool:
    for switch in ("enable", "enabled"):
        if wanted.get(switch) is False:
            return not shown.get(switch)
    return all(_shows(name, item, shown.get(name)) for name, item in wanted.items())


def _shows_items(key: str, wanted: list[Any], shown: list[Any]) -> bool:
    if not wanted and key in {"securityGroups", settings.STRATEGY}:
        return True  # The VPC's or the cluster's default stands in.
    if len(wanted) != len(shown):
        return False
    if key in settings.ORDERED:
        return all(_shows(key, *pair) for pair in zip(wanted, shown, strict=True))
    return all(any(_shows(key, item, candidate) for candidate in shown) for item in wanted)


def _shows_scalar(key: str, wanted: Any, shown: Any) -> bool:
    if (key, wanted) == ("platformVersion", "LATEST"):
        return True
    if shown is None:
        return wanted in _OMITTED_WHEN
    if key == "taskDefinition" and ":" not in name_in(wanted):
        shown = name_in(shown).split(":")[0]  # A family stands for any of its revisions.
    return settings.same(key, wanted, shown)
