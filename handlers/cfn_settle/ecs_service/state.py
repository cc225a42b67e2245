"""What one read of a service says of its deployments and events."""

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import settings

STEADY = "has reached a steady state"
STARTED = "has started"
# The lifecycle stages in which the new revision takes all production traffic.
TRAFFIC_MOVED = {"POST_PRODUCTION_TRAFFIC_SHIFT", "BAKE_TIME", "CLEAN_UP"}


def current(service: Json) -> Json:
    """The PRIMARY deployment, or under another controller the PRIMARY task set."""
    if settings.controller(service) == "ECS":
        return settings.primary(service)
    return next((each for each in service.get("taskSets", []) if each["status"] == "PRIMARY"), {})


def listed(service: Json) -> list[Json]:
    """Its deployments, or under another controller its task sets."""
    return [*service.get("deployments", []), *service.get("taskSets", [])]


def others(service: Json, deployment: Json) -> list[Json]:
    return [each for each in listed(service) if each["id"] != deployment["id"]]


def created(thing: Json) -> float:
    return float(thing["createdAt"].timestamp())


def events(service: Json, since: float, saying: str = "") -> list[Json]:
    """Newest first."""
    recent = (event for event in service.get("events", []) if created(event) >= since)
    return sorted((e for e in recent if saying in e["message"]), key=created, reverse=True)


def last_said(service: Json, saying: str) -> float:
    return max(map(created, events(service, 0, saying)), default=0)


def has_the_count(service: Json, deployment: Json) -> bool:
    """A deployment's own count trails the service's, with the running count to match."""
    wanted = deployment.get("desiredCount", deployment.get("computedDesiredCount"))
    return bool(wanted == service["desiredCount"] <= deployment["runningCount"])


def deployed_since(service: Json, moment: float) -> bool:
    return any(created(each) >= moment for each in service.get("deployments", []))


def has_failed(service: Json) -> bool:
    """ECS starts no more tasks for such a deployment until a new one is forced."""
    return settings.primary(service).get("rolloutState") == "FAILED"


def has_been_steady(service: Json) -> bool:
    return (
        any(each.get("rolloutState") == "COMPLETED" for each in service.get("deployments", []))
        or current(service).get("stabilityStatus") == "STEADY_STATE"
        or bool(last_said(service, STEADY))
    )


def is_finished(service: Json) -> bool:
    """Whether the latest deployment got to its end, whatever the count has done since."""
    latest = current(service)
    if "stabilityStatus" in latest:
        return bool(latest["stabilityStatus"] == "STEADY_STATE")
    if "rolloutState" in latest:
        return bool(latest["rolloutState"] == "COMPLETED")
    alone = len(service.get("deployments", [])) <= 1
    return alone and last_said(service, STEADY) >= last_said(service, STARTED)


def is_going_back(service: Json) -> bool:
    """Whether ECS is replacing a later or a failed deployment with the PRIMARY one."""
    primary = settings.primary(service)
    return bool(primary) and any(
        created(each) > created(primary) or each.get("rolloutState") == "FAILED"
        for each in others(service, primary)
    )
