"""Launch types and capacity providers, which UpdateService reaches only indirectly.

UpdateService takes no launch type. An empty strategy returns a service to the launch type that it
was created with, or, if it had none, to the cluster's default strategy.
"""

from collections.abc import Sequence

from cfn_settle.core.request import Json
from cfn_settle.ecs_service import settings, state
from cfn_settle.ecs_service.lookups import Deployment

LAUNCH_TYPE = "launchType"
STRATEGY = "capacityProviderStrategy"
NO_LAUNCH_TYPE = "none"
# A deployment that began this soon after the service was created is its first.
_FIRST_DEPLOYMENT = 5


def is_left_to_cluster(before: Json, after: Json) -> bool:
    """Whether an update drops the launch type or strategy, and gives neither in its place."""
    had, has = (each.get(LAUNCH_TYPE) or each.get(STRATEGY) for each in (before, after))
    can_use_default = settings.controller(after) == "ECS" and not settings.is_daemon(after)
    return bool(had) and not has and can_use_default


def spelled_out(before: Json, after: Json, default_strategy: list[Json] | None) -> Json:
    """`after`, with the capacity that CreateService would choose if it is left to the cluster."""
    if default_strategy is None or not is_left_to_cluster(before, after):
        return after
    return after | ({STRATEGY: default_strategy} if default_strategy else {LAUNCH_TYPE: "EC2"})


def first_launch_type(service: Json, deployments: Sequence[Deployment]) -> str | None:
    """The launch type that the service was created with, or None if ECS no longer shows that."""
    for each in (service, *(deployment.revision for deployment in deployments)):
        if each.get(LAUNCH_TYPE) and not each.get(STRATEGY):
            return str(each[LAUNCH_TYPE])
    for deployment in deployments:
        is_first = deployment.created_at < state.created(service) + _FIRST_DEPLOYMENT
        if is_first and deployment.revision.get(STRATEGY):
            return NO_LAUNCH_TYPE
    return None


def moved_elsewhere(wanted: Json, before: Json, answer: Json) -> str | None:
    """Why an update that emptied the strategy failed, if ECS moved the service somewhere else."""
    was, now = (_runs_on(each) for each in (before, answer))
    if LAUNCH_TYPE not in wanted or now in {was, wanted[LAUNCH_TYPE], ""}:
        return None
    return (
        f"ECS moved the service to {now}, not to launch type {wanted[LAUNCH_TYPE]}: it was not "
        "created with that one. Add LaunchType to ReplaceOnChange."
    )


def _runs_on(service: Json) -> str:
    providers = ", ".join(each["capacityProvider"] for each in service.get(STRATEGY, []))
    return f"capacity provider {providers}" if providers else service.get(LAUNCH_TYPE, "")
