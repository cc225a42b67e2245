"""What does this update do: nothing, a change in place, a replacement, or a refusal?"""

from dataclasses import dataclass, field

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.core.resource import Effect, Plan
from cfn_settle.ecs_common.shapes import api_key, property_name
from cfn_settle.ecs_service import drift, in_place, settings, tags
from cfn_settle.ecs_service.in_place import Update
from cfn_settle.ecs_service.properties import IMMUTABLE

SAME_NAME = (
    "The new service would need the name of the old one, which must keep running until the new "
    "one is up. Change ServiceName as well, or remove it to have a name generated."
)
ADOPTED = (
    "An adopted service is never replaced. Remove {} in an update of its own, "
    "then make this change."
)
ANOTHER_SERVICE = (
    "AdoptFrom names another service than this resource's own, which would be deleted. "
    "Adopt it with a new resource."
)


@dataclass(frozen=True)
class Decision(Plan):
    """`update` is what a change in place sends. It is empty unless the live service is known."""

    update: Update = field(default_factory=Update)


def decide(old: Json, new: Json, live: Json | None = None) -> Decision:
    """What the handler will do, for those who ask before a deploy."""
    replacing = replacement(old, new, live["serviceArn"] if live else None, live)
    if replacing:
        return Decision(replacing.effect, replacing.because, replacing.why)
    keys = [] if "AdoptFrom" in new else settings.changed(settings.of(old), settings.of(new))
    changed = tuple(property_name(key) for key in keys if key != "serviceName")
    if live is None:
        return Decision(Effect.IN_PLACE if changed else Effect.NONE, changed)
    timeout = new.get("ServiceTimeout")
    timeout = timeout if isinstance(timeout, int) else MAX_SERVICE_TIMEOUT
    update = in_place.decide(old, new, live, timeout=timeout)
    if update.refusal:
        return Decision(Effect.REFUSED, ("DeploymentConfiguration",), update.refusal)
    changed = changed or tuple(map(property_name, update.params))
    return Decision(Effect.IN_PLACE if changed else Effect.NONE, changed, update=update)


def replacement(
    old: Json, new: Json, arn: str | None, live: Json | None, *, rollback: bool = False
) -> Plan | None:
    """None for an update in place. The service's ARN and state, where known, overrule `old`:
    in a rollback, `old` may never have existed."""
    if "AdoptFrom" in new:
        return _following(old, new, arn)
    because = _moved(old, new, arn)
    candidates = replacement_candidates(old, new)
    if live is not None:
        because += (name for name in candidates if _lacks(live, name, old, new, rollback))
    elif arn is None:
        if because == ["ServiceName"] and "ServiceName" not in old and not candidates:
            return Plan(
                Effect.UNKNOWN, (*because,), "It is no change if this is the generated name."
            )
        because += (name for name in candidates if not _depends_on_service(name, old, new))
        if candidates and not because:
            why = "It replaces the service if that was created with another launch type."
            return Plan(Effect.UNKNOWN, ("LaunchType",), why)
    if not because:
        return None
    if old.get("AdoptExisting") or new.get("AdoptExisting") or "AdoptFrom" in old:
        extra = "AdoptFrom" if "AdoptFrom" in old else "AdoptExisting"
        return Plan(Effect.REFUSED, (*because,), ADOPTED.format(extra))
    if "ServiceName" in new and not {"ServiceName", "Cluster"} & {*because}:
        return Plan(Effect.REFUSED, (*because,), SAME_NAME)
    return Plan(Effect.REPLACE, (*because,))


def replacement_candidates(old: Json, new: Json) -> list[str]:
    """The changes that may replace a service whose cluster and name stay."""
    if "AdoptFrom" in new:
        return []
    after = settings.of(new)
    replacing = {*map(api_key, IMMUTABLE), *in_place.fixed_registrations(after)}
    replacing |= settings.named(new, "ReplaceOnChange")
    if "LaunchType" not in new and "launchType" not in settings.named(new, "ReplaceOnChange"):
        replacing.remove("launchType")  # It can give way to a capacity provider.
    changed = settings.changed(settings.of(old), after)
    return [property_name(key) for key in changed if key in replacing - {"cluster", "serviceName"}]


def inherited(old: Json, new: Json) -> set[str]:
    """The settings that a replacement takes from the old service: those that someone else also
    sets, unless the template changes them."""
    before, after = settings.of(old), settings.of(new)
    shared = {"desiredCount", *settings.named(new, "IgnoreDrift")} - drift.UNREADABLE
    edited = set(settings.changed(before, after))
    if "launchType" in edited:
        edited.add("capacityProviderStrategy")
    return shared - (edited if "desiredCount" in after else edited - {"desiredCount"})


def replacement_settings(old: Json, new: Json, replaced: Json | None) -> Json:
    given = settings.of(new)
    if replaced is None:
        return given
    keys = inherited(old, new) - ({"desiredCount"} if settings.is_daemon(replaced) else set())
    live = {key: drift.live(replaced, key) for key in keys}
    if "tags" in live:
        live["tags"] = [tag for tag in live["tags"] if tag["key"] in tags.read(given)]
    if live.get("capacityProviderStrategy"):
        given.pop("launchType", None)
    return given | {key: value for key, value in live.items() if value is not None}


def _following(old: Json, new: Json, arn: str | None) -> Plan | None:
    """The native resource is in charge, and when it is replaced this one follows."""
    if (arn or old.get("AdoptFrom", new["AdoptFrom"])) == new["AdoptFrom"]:
        return None
    if "AdoptFrom" in old:
        return Plan(Effect.REPLACE, ("AdoptFrom",))
    return Plan(Effect.REFUSED, ("AdoptFrom",), ANOTHER_SERVICE)


def _moved(old: Json, new: Json, arn: str | None) -> list[str]:
    if arn is not None:
        old = {"Cluster": arn.split("/")[1], "ServiceName": name_in(arn)}
    changed = settings.changed(settings.of(old), settings.of(new))
    # A name that is dropped stays.
    keys = ("cluster", "serviceName") if "ServiceName" in new else ("cluster",)
    return [property_name(key) for key in keys if key in changed]


def _depends_on_service(name: str, old: Json, new: Json) -> bool:
    chosen = "launchType" in settings.named(new, "ReplaceOnChange")
    return name == "LaunchType" and name not in old and not chosen


def _lacks(service: Json, name: str, old: Json, new: Json, rollback: bool) -> bool:
    """Whether the service is without the new value of a property."""
    key = api_key(name)
    if name == "LaunchType" and key not in settings.named(new, "ReplaceOnChange"):
        # On a capacity provider, a service hides the launch type that it would fall back to.
        hidden = new[name] if rollback else old.get(name, new[name])
        return bool(service.get(key, hidden) != new[name])
    if name == "Role":
        linked = "/aws-service-role/" in service.get("roleArn", "/aws-service-role/")
        return not drift.allows(service, settings.of(new), key) if name in new else not linked
    has_old, has_new = (drift.allows(service, settings.of(each), key) for each in (old, new))
    if rollback:
        return has_old and not has_new
    # Where a read cannot tell the two values apart, the template decides.
    return not has_new or (has_old and name != "SchedulingStrategy")
