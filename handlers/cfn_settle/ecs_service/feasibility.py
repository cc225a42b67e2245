"""Deployment settings under which a rollout cannot finish, or cannot finish in time.

Each function takes settings in the API's spelling, or a live service. An unresolved value is
never held against a template.
"""

import math

from cfn_settle.core.request import MAX_SERVICE_TIMEOUT, Json
from cfn_settle.ecs_service import settings

# Starting the tasks and answering take at least this long, on top of the bake and the steps.
_OVERHEAD = 60


def no_room(given: Json, count: object) -> str | None:
    """Why ECS can neither stop nor start one of `count` tasks, and the percentages that work."""
    members = _members(given)
    least, most = members.get("minimumHealthyPercent"), members.get("maximumPercent")
    if not (isinstance(count, int) and isinstance(least, int) and isinstance(most, int)):
        return None
    if (members["strategy"], settings.value(given, "schedulingStrategy")) != ("ROLLING", "REPLICA"):
        return None
    # ECS rounds the minimum up and the maximum down.
    if not count or math.ceil(count * least / 100) < count or count * most // 100 > count:
        return None
    return (
        f"With {count} {'task' if count == 1 else 'tasks'}, MinimumHealthyPercent {least} and "
        f"MaximumPercent {most}, ECS can neither stop a task nor start one. Set MaximumPercent "
        f"to {math.ceil(100 * (count + 1) / count)} or more, or MinimumHealthyPercent to "
        f"{100 * (count - 1) // count}{' or less' if count > 1 else ''}."
    )


def shifts_traffic(given: Json) -> bool:
    return _members(given).get("strategy") in {"BLUE_GREEN", "LINEAR", "CANARY"}


def bakes(given: Json) -> bool:
    """Any strategy may. Alarms add a bake whose length ECS chooses."""
    members = _members(given)
    alarms = members.get("alarms")
    watched = isinstance(alarms, dict) and alarms.get("enable") is True
    return watched or _number(members, "bakeTimeInMinutes") > 0


def minutes_until(wait_for: object, given: Json) -> int:
    """How long ECS's own timers hold a deployment back from `Serving` or `Stable`."""
    members = _members(given) if wait_for in {"Serving", "Stable"} else {}
    steps = 0
    if members.get("strategy") == "CANARY":
        steps = int(_number(members["canaryConfiguration"], "canaryBakeTimeInMinutes"))
    if members.get("strategy") == "LINEAR":
        linear = members["linearConfiguration"]
        # No step bake follows the step that reaches 100%.
        pauses = math.ceil(100 / (_number(linear, "stepPercent") or 100)) - 1
        steps = pauses * int(_number(linear, "stepBakeTimeInMinutes"))
    return steps + (int(_number(members, "bakeTimeInMinutes")) if wait_for == "Stable" else 0)


def fits(wait_for: object, given: Json, timeout: float) -> bool:
    return minutes_until(wait_for, given) * 60 < timeout - min(_OVERHEAD, timeout / 4)


def too_slow(wait_for: object, given: Json, timeout: float) -> str | None:
    """Why a deployment cannot move all traffic within `timeout` seconds, and the fix."""
    if wait_for not in {"Serving", "Stable"} or fits("Serving", given, timeout):
        return None
    longer = ", or raise ServiceTimeout" if fits("Serving", given, MAX_SERVICE_TIMEOUT) else ""
    return (
        f"The traffic steps of DeploymentConfiguration take {minutes_until('Serving', given)} min, "
        f"and ServiceTimeout is {timeout:.0f} s. Set WaitFor: Active{longer}."
    )


def long_bake(wait_for: object, given: Json, timeout: float) -> str | None:
    """What becomes of an update whose bake outlasts `timeout` seconds."""
    if fits(wait_for, given, timeout) or too_slow(wait_for, given, timeout):
        return None
    sooner = " Set WaitFor: Serving to succeed sooner." if shifts_traffic(given) else ""
    return (
        f"The bake time and traffic steps of DeploymentConfiguration take "
        f"{minutes_until(wait_for, given)} min, and ServiceTimeout is {timeout:.0f} s. An update "
        f"waits until then, and succeeds with a note.{sooner}"
    )


def _members(given: Json) -> Json:
    """The deployment configuration's members, which only ECS's own controller goes by."""
    return settings.deployment_configuration(given) if settings.controller(given) == "ECS" else {}


def _number(members: object, key: str) -> float:
    value = members.get(key) if isinstance(members, dict) else None
    return value if isinstance(value, int | float) else 0
