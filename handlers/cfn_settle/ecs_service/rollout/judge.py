"""The verdict on a rollout. ECS's own account of our deployment comes first."""

from cfn_settle.core.clock import minutes
from cfn_settle.core.decision import Row, always, first
from cfn_settle.core.run import STALE_READS
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import drift, feasibility, settings, state, tags
from cfn_settle.ecs_service.rollout import early_failure, unfinished
from cfn_settle.ecs_service.rollout.progress import STAYED_UP, Progress
from cfn_settle.ecs_service.rollout.snapshot import Snapshot
from cfn_settle.ecs_service.rollout.verdict import Done, Failed, Outcome, Verdict, Waiting
from cfn_settle.ecs_service.rules import DEPLOYMENT_VISIBLE, READ_BACK, ROLLOUT, SERVICE_VISIBLE

# No read is taken to be staler than this.
_SURELY_FRESH = minutes(2)


def judge(seen: Snapshot) -> Verdict:
    verdict = _judge_service(seen) or _judge_deployment(seen)
    if isinstance(verdict, Done) and (missing := _not_read_back(seen)):
        return Waiting(READ_BACK, f"The service does not show the new {', '.join(missing)}.")
    return verdict


def _judge_service(seen: Snapshot) -> Verdict | None:
    """None if the service is there, and its deployment is to be waited for."""
    service = seen.service
    if not service:
        return Waiting(SERVICE_VISIBLE, "ECS shows the service as MISSING.")
    name = service["serviceName"]
    # An earlier service of the same name has the same ARN, and only createdAt tells.
    later_by = state.created(service) - seen.applied["created_at"]
    if later_by < -0.5:
        return Waiting(SERVICE_VISIBLE, f"ECS shows an earlier {name}, as {service['status']}.")
    foreign = later_by > 0.5 and not tags.same_owner(tags.read(service), seen.applied["tags"])
    if service["status"] != "ACTIVE" or foreign:
        return Failed(f"{name} was deleted while it was being deployed.")
    # Under an external controller, nothing runs until someone else adds a task set.
    if seen.wait_for == "Active" or settings.controller(service) == "EXTERNAL":
        return Done()
    if settings.controller(service) != "ECS" and not seen.current:
        return Waiting(ROLLOUT, f"{seen.label} has no primary task set.", more_time_helps=True)
    return None


def _judge_deployment(seen: Snapshot) -> Verdict:
    row = first(ROWS, seen)
    match row.verdict:
        case Outcome.SUCCEED:
            return Done()
        case Outcome.READ_AGAIN | Outcome.FOLLOW:
            said = f"{seen.label} is not the service's current one."
            return Waiting(DEPLOYMENT_VISIBLE, said, successor=row.verdict is Outcome.FOLLOW)
        case Outcome.JUDGE_PROGRESS:
            progress = Progress(seen)
            return unfinished.judge(progress, early_failure.judge(progress))
    happened = row.sentence.format(differences=_differences(seen))
    failed = Failed(f"{seen.label} {happened}", _ecs_says(seen))
    if seen.is_rollback and seen.current:  # The old revision may be serving all the same.
        return unfinished.judge(Progress(seen), failed)
    return failed


def _not_read_back(seen: Snapshot) -> list[str]:
    missing = drift.differing(seen.applied["asked"], seen.service)
    # Autoscaling or a pipeline may have moved on from our value before we ever see it.
    updated = seen.current.get("updatedAt")
    changed_since = updated and updated.timestamp() > seen.applied["since"]
    if changed_since or seen.age > _SURELY_FRESH:
        theirs = {"desiredCount", *settings.named(seen.properties, "IgnoreDrift")}
        missing = [key for key in missing if key not in theirs]
    if not seen.applied["tags"].items() <= tags.read(seen.service).items():
        missing.append("tags")
    return [property_name(key) for key in missing]


def _ecs_says(seen: Snapshot) -> str:
    if seen.ours.get("rolloutState") == "FAILED":
        return str(seen.ours.get("rolloutStateReason", ""))
    return f"{seen.status}: {seen.record.get('statusReason', '')}" if seen.status else ""


def _differences(seen: Snapshot) -> str:
    expected = seen.applied.get("revision", {}) | seen.applied["asked"]
    drifted = drift.drifted(expected, seen.service, settings.named(seen.properties, "IgnoreDrift"))
    changes = drift.describe({key: expected[key] for key in drifted}, seen.service)
    return "; ".join(map(str, changes))


def _has_failed(seen: Snapshot) -> bool:
    return seen.ours.get("rolloutState") == "FAILED" or seen.status == "ROLLBACK_FAILED"


def _has_successor(seen: Snapshot) -> bool:
    if seen.is_primary or not seen.current:
        return False
    # An update can return to an older deployment, and a stale read show the one it ended.
    created = state.created(seen.current)
    fresh = created >= seen.applied["since"] or seen.age >= STALE_READS
    return fresh and created >= seen.applied["deployed_at"]


def _was_restarted(seen: Snapshot) -> bool:
    # With no record, a deployment that is no longer listed may have been rolled back.
    ended = seen.status in {"STOPPED", "STOP_REQUESTED", "SUCCESSFUL"}
    return _has_successor(seen) and (bool(seen.ours) or ended)


def _went_back(seen: Snapshot) -> bool:
    """Whether a deployment older than the one that we started is the current one."""
    if seen.is_primary or not seen.is_new:
        return False
    return not seen.current or state.created(seen.current) < seen.applied["deployed_at"]


def _was_stopped_and_went_back(seen: Snapshot) -> bool:
    # A later deployment leaves ours STOPPED too, and then ours is not the newest record.
    stopped = seen.status.startswith("STOP") and seen.record is seen.records[0]
    return stopped and _went_back(seen)


def _is_up(seen: Snapshot) -> bool:
    if not state.is_finished(seen.service):
        return False
    has_the_count = state.has_the_count(seen.service, seen.ours)
    if "stabilityStatus" in seen.ours:  # A task set.
        return has_the_count
    if "rolloutState" not in seen.ours:  # Behind a Classic Load Balancer.
        return has_the_count and _was_announced_steady(seen)
    if seen.is_new:  # Early success completes a deployment before all its tasks run.
        return has_the_count or bool(seen.configuration["earlySuccessCriteria"].get("enable"))
    # A change of count leaves COMPLETED as it is. A busy service may never be announced steady.
    quiet_for = min(seen.age, seen.now - state.last_said(seen.service, state.STARTED))
    proven = quiet_for > seen.health_grace + STAYED_UP
    return has_the_count and (proven or _was_announced_steady(seen))


def _was_announced_steady(seen: Snapshot) -> bool:
    """A task counts as running before any health check. The steady-state event comes after."""
    starts_tasks = seen.applied.get("starts", True) and seen.wanted
    return not starts_tasks or state.last_said(seen.service, state.STEADY) >= seen.issued_at


def _is_serving(seen: Snapshot) -> bool:
    asked = seen.wait_for == "Serving" and feasibility.shifts_traffic(seen.service)
    moved = seen.stage in state.TRAFFIC_MOVED
    return asked and moved and state.has_the_count(seen.service, seen.ours)


# Each sentence follows "The deployment of web:2".
# fmt: off
ROWS: tuple[Row[Snapshot, Outcome], ...] = (
    Row("ECS has failed it", _has_failed, Outcome.FAIL, "failed."),
    Row("ECS has rolled it back, even between two polls",
        lambda seen: seen.status.startswith("ROLLBACK"),
        Outcome.FAIL, "failed, and ECS rolled it back."),
    Row("A later deployment has other settings, and `IgnoreDrift` does not name them",
        lambda seen: _has_successor(seen) and _differences(seen),
        Outcome.FAIL, "was replaced by another: {differences}. "
        "Deploy again, or name the property in IgnoreDrift."),
    Row("A later deployment runs what we asked for", _was_restarted, Outcome.FOLLOW, ""),
    Row("Someone has stopped it, and an older deployment is the current one",
        _was_stopped_and_went_back, Outcome.FAIL, "was stopped."),
    Row("It is still listed, and an older deployment is the current one",
        lambda seen: seen.ours and _went_back(seen),
        Outcome.FAIL, "failed, and ECS is rolling it back."),
    Row("It is not the current one, as in a stale read",
        lambda seen: not seen.is_primary, Outcome.READ_AGAIN, ""),
    Row("It has completed, and the service's count is running", _is_up, Outcome.SUCCEED, ""),
    Row("With `WaitFor: Serving`: all production traffic has shifted to it",
        _is_serving, Outcome.SUCCEED, ""),
    Row("Someone has stopped it",
        lambda seen: seen.status.startswith("STOP"),
        Outcome.FAIL, "was stopped. ForceNewDeployment starts it again."),
    Row("Otherwise", always, Outcome.JUDGE_PROGRESS, ""),
)
# fmt: on
