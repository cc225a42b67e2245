"""A rollout that is under way, in words."""

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_common.findings import quote
from cfn_settle.ecs_service import state
from cfn_settle.ecs_service.rollout.progress import Progress
from cfn_settle.ecs_service.rollout.snapshot import Snapshot

_HOLDING = {"AWAITING_ACTION", "IN_PROGRESS", "FAILED", "TIMED_OUT"}


def summary(progress: Progress) -> str:
    """Such as "The deployment of web:2 is IN_PROGRESS: 1 of 4 running." """
    seen, deployment = progress.seen, progress.deployment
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
    said = (
        f"{name_in(each['taskDefinition'])} ({each['runningCount']} running"
        + (", this deployment)" if each is seen.ours else ")")
        for each in state.listed(seen.service)
        if each.get("runningCount") and (each is not seen.ours or seen.takes_traffic)
    )
    return f"Serving now: {', '.join(said) or 'nothing'}."


def _at_stage(record: Json) -> str:
    return f" at {record['lifecycleStage']}" if record.get("lifecycleStage") else ""
