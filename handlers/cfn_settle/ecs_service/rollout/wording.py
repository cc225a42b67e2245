"""A rollout that is under way, in words."""

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.findings import quote
from cfn_settle.ecs_service import feasibility, state
from cfn_settle.ecs_service.rollout.progress import Progress
from cfn_settle.ecs_service.rollout.snapshot import Snapshot

_HOLDING = {"AWAITING_ACTION", "IN_PROGRESS", "FAILED", "TIMED_OUT"}


def summary(progress: Progress) -> str:
    """Such as "The deployment of web:2 is IN_PROGRESS: 1 of 4 running." """
    seen = progress.seen
    deployment = progress.deployment
    status = deployment.get("rolloutState") or deployment.get("stabilityStatus")
    if status in {None, "COMPLETED", "STEADY_STATE"}:
        status = "under way"
    counts = f"{deployment['runningCount']} of {seen.wanted} running"
    said = [f"{seen.label} is {status}{_at_stage(seen.record)}: {counts}.", *hooks(seen.record)]
    return " ".join([*said, "Old tasks are draining."] if progress.draining else said)


def obstacle(progress: Progress) -> str:
    if not (found := progress.obstacle):
        return ""
    said = f": {quote(found.said)}" if found.said else ""
    return f"ECS cannot start the tasks of {progress.seen.revision}{said}. {found.message.advice}"


def hooks(record: Json) -> list[str]:
    """A sentence for each lifecycle hook that holds the deployment up, or has failed it."""
    return [
        f"{hook.get('targetType', 'Lifecycle')} hook {hook.get('targetArn') or hook.get('hookId')} "
        f"is {hook['status']}{_at_stage(record)}."
        for hook in record.get("lifecycleHookDetails", [])
        if hook.get("status") in _HOLDING
    ]


def hook_advice(record: Json) -> str:
    for hook in record.get("lifecycleHookDetails", []):
        if hook.get("status") == "AWAITING_ACTION":
            return (
                "Continue it with `aws ecs continue-service-deployment --service-deployment-arn "
                f"{record['serviceDeploymentArn']} --hook-id {hook.get('hookId')}`."
            )
    return "Read the hook function's log." if hooks(record) else ""


def serving(seen: Snapshot) -> str:
    """Which revisions take production traffic."""
    said = []
    for each in state.listed(seen.service):
        is_ours = each is seen.ours
        if each.get("runningCount") and not (is_ours and _awaits_traffic(seen)):
            count = f"{each['runningCount']} running{', this deployment' if is_ours else ''}"
            said.append(f"{name_in(each['taskDefinition'])} ({count})")
    return f"Serving now: {', '.join(said) or 'nothing'}."


def _awaits_traffic(seen: Snapshot) -> bool:
    """Under blue/green, linear or canary, new tasks run before any traffic is shifted to them."""
    unfinished = seen.ours.get("rolloutState") in {"IN_PROGRESS", "FAILED"}
    shifted = seen.stage in {"PRODUCTION_TRAFFIC_SHIFT", *state.TRAFFIC_MOVED}
    return feasibility.shifts_traffic(seen.service) and unfinished and not shifted


def _at_stage(record: Json) -> str:
    return f" at {record['lifecycleStage']}" if record.get("lifecycleStage") else ""
