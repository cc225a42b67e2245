"""What a person would dig out of the console about a deployment that went wrong."""

from collections.abc import Iterable, Iterator

from cfn_settle.core.request import Json
from cfn_settle.ecs_common import stopped_task
from cfn_settle.ecs_common.findings import Finding, Label, cause, fix, quote
from cfn_settle.ecs_common.stopped_task import Read
from cfn_settle.ecs_common.stops import Kind, of_stop
from cfn_settle.ecs_service import state
from cfn_settle.ecs_service.rollout import events, reads, wording
from cfn_settle.ecs_service.rollout.snapshot import Snapshot

_TROUBLE = ("unable to", "failed to", "deployment failed")


def findings(
    source: reads.Source, seen: Snapshot, tasks: Iterable[Json], said: str, *, quotes_logs: bool
) -> list[Finding]:
    """The likeliest cause first, without the events that `said` quotes."""
    read = source.read_once
    # Each step is a generator, so it runs only in the loop below.
    health = _target_health(read, seen.service)
    if task := _last_failed(seen, tasks):
        log = stopped_task.log(read, task, quoted=quotes_logs)
        steps = [stopped_task.explain(task), health, _serving(seen), log]
    else:
        steps = [_hook_or_alarm(read, seen), health, _event(seen, said), _serving(seen)]
    found: list[Finding] = []
    for step in steps:
        try:
            found += step
        except Exception as error:  # Nothing here may hide the failure being explained.
            source.log_failed_read(error)
    return found


def _last_failed(seen: Snapshot, tasks: Iterable[Json]) -> Json:
    failed = (
        task
        for task in tasks
        if task.get("startedBy") == seen.ours.get("id", seen.applied["deployment"])
        and task.get("stopCode")
        and of_stop(task).kind not in {Kind.ROUTINE, Kind.CAPACITY}
        and state.created(task) >= seen.issued_at
    )
    # A task that has finished stopping has the exit code.
    return max(failed, key=lambda task: ("stoppedAt" in task, state.created(task)), default={})


def _hook_or_alarm(read: Read, seen: Snapshot) -> Iterator[Finding]:
    """The hook or the alarm that ended the deployment."""
    watched = seen.configuration["lifecycleHooks"] or seen.configuration["alarms"]["enable"]
    record = reads.in_full(read, seen.record) if watched and seen.record else {}
    if record.get("status") != "IN_PROGRESS":
        yield from map(cause, wording.hooks(record))
    if alarms := record.get("alarms", {}).get("triggeredAlarmNames"):
        yield cause(f"In alarm: {', '.join(alarms)}.")
    # With nothing to roll back to, statusReason says only that.
    why = record.get("rollback", {}).get("reason", "")
    if why not in record.get("statusReason", ""):
        yield cause(f"{quote(why)}.")


def _target_health(read: Read, service: Json) -> Iterator[Finding]:
    groups = (each.get("targetGroupArn") for each in service.get("loadBalancers", []))
    for arn in filter(None, groups):
        found = read("elbv2", "DescribeTargetHealth", TargetGroupArn=arn)
        for target in found.get("TargetHealthDescriptions", []):
            health = target["TargetHealth"]
            if health["State"] in {"unhealthy", "unused", "unavailable"}:
                said = quote(health.get("Description") or health.get("Reason", ""))
                yield cause(f"A target in {arn.split('/')[1]} is {health['State']}: {said}.")
                return


def _event(seen: Snapshot, said: str) -> Iterator[Finding]:
    """The latest event that tells of trouble."""
    for event in state.events(seen.service, seen.issued_at):
        text = quote(event["message"])
        obstacle = events.obstacle_in(event)
        if obstacle or any(sign in text for sign in _TROUBLE):
            if text not in said:
                yield cause(f"Event: {text}.")
                yield from [fix(obstacle.advice)] if obstacle else []
            return


def _serving(seen: Snapshot) -> Iterator[Finding]:
    yield Finding(Label.STATE, wording.serving(seen))
