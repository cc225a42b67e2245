"""A rollout that is under way, in words."""

from cfn_settle.core.arn import name_in
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import feasibility, state

_HOLDING = {"AWAITING_ACTION", "IN_PROGRESS", "FAILED", "TIMED_OUT"}


def line(service: Json, deployment: Json, record: Json) -> str:
    """Such as "is IN_PROGRESS: 1 of 4 running." `deployment` may be a task set."""
    status = deployment.get("rolloutState") or deployment.get("stabilityStatus")
    if status in {None, "COMPLETED", "STEADY_STATE"}:
        status = "under way"
    stage = f" at {record['lifecycleStage']}" if record.get("lifecycleStage") else ""
    counts = f"{deployment.get('runningCount', 0)} of {service['desiredCount']} running"
    return " ".join([f"is {status}{stage}: {counts}.", *hooks(record)])


def hooks(record: Json) -> list[str]:
    """A sentence for each lifecycle hook that holds the deployment up, or has failed it."""
    stage = f" at {record['lifecycleStage']}" if record.get("lifecycleStage") else ""
    return [
        f"{hook.get('targetType', 'Lifecycle')} hook {hook.get('targetArn') or hook.get('hookId')} "
        f"is {hook['status']}{stage}."
        for hook in record.get("lifecycleHookDetails", [])
        if hook.get("status") in _HOLDING
    ]


def advice(record: Json) -> str:
    for hook in record.get("lifecycleHookDetails", []):
        if hook.get("status") == "AWAITING_ACTION":
            return (
                "Continue it with `aws ecs continue-service-deployment --service-deployment-arn "
                f"{record['serviceDeploymentArn']} --hook-id {hook.get('hookId')}`."
            )
    return "Read the hook function's log." if hooks(record) else ""


def serving(service: Json, deployment_id: str, record: Json) -> str:
    """Which revisions take traffic. `record` is that of the deployment `deployment_id`."""
    running = {each["id"]: each for each in state.listed(service) if each.get("runningCount")}
    shifted = record.get("lifecycleStage") in {"PRODUCTION_TRAFFIC_SHIFT", *state.TRAFFIC_MOVED}
    has_traffic = shifted and record.get("status") == "IN_PROGRESS"
    unfinished = running.get(deployment_id, {}).get("rolloutState") in {"IN_PROGRESS", "FAILED"}
    if feasibility.shifts_traffic(service) and unfinished and not has_traffic:
        del running[deployment_id]
    said = (
        f"{name_in(each['taskDefinition'])} ({each['runningCount']} running"
        + (", this deployment)" if each["id"] == deployment_id else ")")
        for each in running.values()
    )
    return f"Serving now: {', '.join(said) or 'nothing'}."
