"""Which changes ECS cannot make on a running service, and what a replacement starts from."""

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.shapes import api_key, property_name
from cfn_settle.ecs_service import capacity, drift, settings, tags
from cfn_settle.ecs_service.capacity import LAUNCH_TYPE
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.properties import IMMUTABLE

_NETWORK = "networkConfiguration"
_CONNECT = "serviceConnectConfiguration"


def causes(change: Change) -> list[str]:
    """The properties that replace the service. The service, where known, overrules `old`."""
    if change.live is not None:
        keys = [key for key in candidates(change) if _lacks(change, change.live, key)]
    elif change.arn is None:
        keys = [key for key in candidates(change) if not _depends_on_service(change, key)]
    else:
        keys = []  # The service is gone, and is created again under the same id.
    return [*moved(change), *map(property_name, keys)]


def moved(change: Change) -> list[str]:
    """Cluster and ServiceName, if they name another service. A name that is dropped stays."""
    before = change.before
    if change.arn is not None:
        before = {"cluster": change.arn.split("/")[1], "serviceName": name_in(change.arn)}
    changed = settings.changed(before, change.after)
    keys = ("cluster", "serviceName") if "ServiceName" in change.new else ("cluster",)
    return [property_name(key) for key in keys if key in changed]


def candidates(change: Change) -> list[str]:
    """The settings that may replace a service whose cluster and name stay."""
    if "AdoptFrom" in change.new:
        return []
    after = change.after
    fixed = {*map(api_key, IMMUTABLE), *fixed_registrations(after)} - {"cluster", "serviceName"}
    if LAUNCH_TYPE not in after:
        fixed.remove(LAUNCH_TYPE)  # It can give way to a capacity provider.
    # UpdateService can set a network configuration, but has no way to clear one.
    is_ours_to_clear = settings.controller(after) == "ECS" and _NETWORK not in change.ignored
    if _NETWORK not in after and is_ours_to_clear and not change.rollback:
        fixed.add(_NETWORK)
    fixed |= _chosen(change) - {"cluster", "serviceName"}
    changed = settings.changed(change.before, after)
    if not change.old_applied and change.live is not None:
        changed += drift.drifted(after, change.live, change.ignored)
    return [key for key in dict.fromkeys(changed) if key in fixed]


def fixed_registrations(after: Json) -> set[str]:
    """ECS changes these in place only under its own controller and its service-linked role."""
    free = settings.controller(after) == "ECS" and "role" not in after
    return set() if free else {"loadBalancers", "serviceRegistries"}


def shared_endpoints(change: Change) -> list[str]:
    """The Service Connect names that both the old service and its replacement would have."""
    old = drift.live(change.live, _CONNECT) if change.live else change.before.get(_CONNECT)
    return sorted(_endpoints(old) & _endpoints(change.after.get(_CONNECT)))


def in_one_namespace(change: Change) -> bool:
    """Whether the templates show that. With none given, each cluster has its own default."""
    old, new = (_connect(each.get(_CONNECT)) for each in (change.before, change.after))
    if "namespace" in old or "namespace" in new:
        return old.get("namespace") == new.get("namespace")
    return "Cluster" not in moved(change)


def inherited(change: Change) -> set[str]:
    """The settings that a replacement takes from the old service: those that someone else also
    sets, unless the template changes them."""
    shared = {"desiredCount", *change.ignored} - drift.UNREADABLE
    edited = set(change.edited)
    if LAUNCH_TYPE in edited:
        edited.add(capacity.STRATEGY)
    if "desiredCount" not in change.after:
        edited.discard("desiredCount")
    return shared - edited


def new_settings(change: Change) -> Json:
    """What the replacement is created with."""
    given, replaced = settings.of(change.new), change.live
    if replaced is None:
        return given
    keys = inherited(change) - ({"desiredCount"} if settings.is_daemon(replaced) else set())
    live = {key: drift.live(replaced, key) for key in keys}
    if "tags" in live:
        live["tags"] = [tag for tag in live["tags"] if tag["key"] in tags.read(given)]
    if live.get(capacity.STRATEGY):
        given.pop(LAUNCH_TYPE, None)
    return given | {key: value for key, value in live.items() if value is not None}


def _chosen(change: Change) -> set[str]:
    return settings.named(change.new, "ReplaceOnChange")


def _depends_on_service(change: Change, key: str) -> bool:
    return key == LAUNCH_TYPE and key not in change.before and key not in _chosen(change)


def _lacks(change: Change, service: Json, key: str) -> bool:
    """Whether the service is without the new value of a setting that it cannot be given."""
    if key == LAUNCH_TYPE and key not in _chosen(change):
        return bool(_first_launch_type(change, service) != change.after[key])
    if key == "role" and key not in change.after:
        return settings.is_own_role(service.get("roleArn", ""))
    if key == _NETWORK and key not in change.after and not change.rollback:
        return key in service
    has_old, has_new = (drift.allows(service, each, key) for each in (change.before, change.after))
    if key == "role":
        return not has_new
    if change.rollback:
        return has_old and not has_new
    # Where a read cannot tell the two values apart, the template decides.
    return not has_new or (has_old and key != "schedulingStrategy")


def _first_launch_type(change: Change, service: Json) -> str:
    """Where nothing shows it, the new one is assumed. The update then reads it back."""
    shown = capacity.first_launch_type(service, change.lookups.deployments or ())
    declared = None if change.rollback else change.before.get(LAUNCH_TYPE)
    return str(shown or declared or change.after[LAUNCH_TYPE])


def _connect(configuration: object) -> Json:
    return configuration if isinstance(configuration, dict) and configuration.get("enabled") else {}


def _endpoints(configuration: object) -> set[str]:
    endpoints = settings.maps(_connect(configuration).get("services"))
    return {each.get("discoveryName") or each["portName"] for each in endpoints}
