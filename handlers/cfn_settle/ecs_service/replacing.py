"""Which changes ECS cannot make on a running service, and what a replacement starts from."""

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import drift, settings, tags
from cfn_settle.ecs_service.change import Change
from cfn_settle.ecs_service.settings import COUNT, LAUNCH_TYPE, NETWORK, STRATEGY

_CONNECT = "serviceConnectConfiguration"


def causes(change: Change) -> list[str]:
    """The properties that replace the service. One that is gone is created again under its id."""
    if change.beside_native:
        return []
    keys = [] if change.gone else [key for key in candidates(change) if _replaces(change, key)]
    return [*moved(change), *map(property_name, keys)]


def moved(change: Change) -> list[str]:
    """Cluster and ServiceName, if they name another service. A name that is dropped stays."""
    before = change.before
    if change.arn:
        before = {"cluster": change.arn.split("/")[1], "serviceName": name_in(change.arn)}
    changed = settings.changed(before, change.after)
    keys = ("cluster", "serviceName") if "ServiceName" in change.new else ("cluster",)
    return [property_name(key) for key in keys if key in changed]


def candidates(change: Change) -> list[str]:
    """The settings that may replace a service whose cluster and name stay."""
    if change.beside_native:
        return []
    after = change.after
    fixed = settings.fixed(after)
    if LAUNCH_TYPE not in after:
        fixed.remove(LAUNCH_TYPE)  # It can give way to a capacity provider.
    # UpdateService can set a network configuration, but has no way to clear one.
    is_ours_to_clear = settings.controller(after) == "ECS" and NETWORK not in change.ignored
    if NETWORK not in after and is_ours_to_clear and not change.rollback:
        fixed.add(NETWORK)
    fixed = (fixed | chosen(change)) - {"cluster", "serviceName"}
    changed = change.changed + ([] if change.old_applied else change.drifted)
    return [key for key in dict.fromkeys(changed) if key in fixed]


def chosen(change: Change) -> set[str]:
    """The settings whose change the template wants made by replacement."""
    return settings.named(change.new, "ReplaceOnChange")


def _replaces(change: Change, key: str) -> bool:
    """Whether a candidate does. The service, where it is known, overrules the old template."""
    if key == LAUNCH_TYPE and key not in chosen(change):
        # If nothing shows which one the service was created with, that is tried and read back.
        declared = None if change.rollback else change.before.get(key)
        return (change.first_launch_type or declared) not in {None, change.after[key]}
    return not change.live or _lacks(change, change.live, key)


def _lacks(change: Change, service: Json, key: str) -> bool:
    """Whether the service is without the new value of a setting."""
    given = key in change.after
    has_old, has_new = (drift.allows(service, each, key) for each in (change.before, change.after))
    if key == "role":
        return not has_new if given else settings.is_own_role(service.get("roleArn", ""))
    if change.rollback:
        return has_old and not has_new
    if key == NETWORK and not given:
        return key in service
    # Where a read cannot tell the two values apart, the template decides.
    return not has_new or (has_old and key != "schedulingStrategy")


def shared_endpoints(change: Change) -> str:
    """The Service Connect names that both the old service and its replacement would have."""
    old = drift.live(change.live, _CONNECT) if change.live else change.before.get(_CONNECT)
    return ", ".join(sorted(_endpoints(old) & _endpoints(change.after.get(_CONNECT))))


def in_one_namespace(change: Change) -> bool:
    """Whether the templates show that. With none given, each cluster has its own default."""
    old, new = (_enabled(s.get(_CONNECT)).get("namespace") for s in (change.before, change.after))
    return bool(old == new) if old or new else "Cluster" not in moved(change)


def _enabled(connect: object) -> Json:
    return connect if isinstance(connect, dict) and connect.get("enabled") else {}


def _endpoints(connect: object) -> set[str]:
    endpoints = settings.maps(_enabled(connect).get("services"))
    return {each.get("discoveryName") or each["portName"] for each in endpoints}


def inherited(change: Change) -> set[str]:
    """The settings that a replacement takes from the old service: those that someone else also
    sets, unless the template changes them."""
    edited = {key for key in change.changed if key != COUNT or key in change.after}
    if LAUNCH_TYPE in edited:
        edited.add(STRATEGY)
    return {COUNT, *change.ignored} - drift.UNREADABLE - edited


def new_settings(change: Change, replaced: Json) -> Json:
    """What the replacement is created with."""
    given = dict(change.after)
    keys = inherited(change) - ({COUNT} if settings.is_daemon(replaced) else set())
    live = {key: drift.live(replaced, key) for key in keys}
    if "tags" in live:
        live["tags"] = [tag for tag in live["tags"] if tag["key"] in tags.read(given)]
    if live.get(STRATEGY):
        given.pop(LAUNCH_TYPE, None)
    return given | {key: value for key, value in live.items() if value is not None}
