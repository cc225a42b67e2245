"""How is the rollout going: done, waiting or failed?"""

from cfn_settle.core.clock import minutes
from cfn_settle.core.decision import decide
from cfn_settle.core.request import Json
from cfn_settle.core.run import STALE_READS
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import drift, feasibility, settings, state, tags
from cfn_settle.ecs_service.rollout import good_enough, judge, wording
from cfn_settle.ecs_service.rollout.facts import Done, Evidence, Failed, Goal, Verdict, Waiting
from cfn_settle.ecs_service.rollout.good_enough import Answer, Unfinished
from cfn_settle.ecs_service.rollout.judge import Ruling
from cfn_settle.ecs_service.rollout.progress import STAYED_UP
from cfn_settle.ecs_service.rollout.situation import Situation
from cfn_settle.ecs_service.rules import DEPLOYMENT_VISIBLE, READ_BACK, ROLLOUT, SERVICE_VISIBLE

# No read is taken to be staler than this.
_SURELY_FRESH = minutes(2)


def of(goal: Goal, seen: Evidence) -> Verdict:
    if verdict := _existence(goal, seen):
        return verdict
    verdict = Done() if goal.wait_for == "Active" else _rollout(goal, seen)
    if isinstance(verdict, Done) and (missing := _not_read_back(goal, seen)):
        return Waiting(READ_BACK, f"The service does not show the new {', '.join(missing)}.")
    return verdict


def _existence(goal: Goal, seen: Evidence) -> Verdict | None:
    service, applied = seen.service, goal.applied
    if not service:
        return Waiting(SERVICE_VISIBLE, "ECS shows the service as MISSING.")
    # An earlier service of the same name has the same ARN, and only createdAt tells.
    name, age = service["serviceName"], state.created(service) - applied["created_at"]
    if age < -0.5:
        return Waiting(SERVICE_VISIBLE, f"ECS shows an earlier {name}, as {service['status']}.")
    foreign = age > 0.5 and not tags.same_owner(tags.read(service), applied["tags"])
    if service["status"] != "ACTIVE" or foreign:
        return Failed(f"{name} was deleted while it was being deployed.")
    return None


def _not_read_back(goal: Goal, seen: Evidence) -> list[str]:
    applied, service = goal.applied, seen.service
    missing = drift.differing(applied["asked"], service)
    # Autoscaling or a pipeline may have moved on from our value before we ever see it.
    updated = state.current(service).get("updatedAt")
    fresh = bool(updated and updated.timestamp() > applied["since"])
    if fresh or seen.now - applied["since"] > _SURELY_FRESH:
        missing = [key for key in missing if key not in {"desiredCount", *goal.ignored}]
    if not applied["tags"].items() <= tags.read(service).items():
        missing.append("tags")
    return [property_name(key) for key in missing]


def _rollout(goal: Goal, seen: Evidence) -> Verdict:
    match settings.controller(seen.service):
        case "ECS":
            return _deployment(goal, seen)
        case "EXTERNAL":  # Nothing runs until someone else adds a task set.
            return Done()
    if not (task_set := state.current(seen.service)):
        return Waiting(ROLLOUT, f"{goal.label} has no primary task set.", more_time_helps=True)
    steady = task_set.get("stabilityStatus") == "STEADY_STATE"
    if steady and _has_the_count(seen.service, task_set):
        return Done()
    return _unfinished(Situation.of(goal, seen, task_set, {}))


def _deployment(goal: Goal, seen: Evidence) -> Verdict:
    applied, service = goal.applied, seen.service
    ours: Json = {d["id"]: d for d in service.get("deployments", [])}.get(applied["deployment"], {})
    record = seen.record_of(applied["deployment"])
    # When ECS returns to an earlier deployment, that one's record is only history.
    if ours.get("status") == "PRIMARY" and record and record is not seen.records[0]:
        record = {}
    if ended := _ended_by_ecs(goal, seen, ours, record):
        # What serves after that may still be what a rollback is after.
        primary = settings.primary(service)
        if isinstance(ended, Failed) and goal.is_rollback and primary:
            return _unfinished(Situation.of(goal, seen, primary, {}), ended)
        return ended
    if _is_up(goal, seen, ours) or _is_serving(goal, service, ours, record):
        return Done()
    stopped = None
    if record.get("status", "").startswith("STOP"):
        cause = f"{goal.label} was stopped. ForceNewDeployment starts it again."
        stopped = Failed(cause, _status(record))
    return _unfinished(Situation.of(goal, seen, ours, record), stopped)


def _ended_by_ecs(goal: Goal, seen: Evidence, ours: Json, record: Json) -> Verdict | None:
    status, said = record.get("status", ""), _status(record)
    if ours.get("rolloutState") == "FAILED":
        return Failed(f"{goal.label} failed.", ours.get("rolloutStateReason", ""))
    if status == "ROLLBACK_FAILED":
        return Failed(f"{goal.label} failed.", said)
    if status.startswith("ROLLBACK"):
        return Failed(f"{goal.label} failed, and ECS rolled it back.", said)
    return None if ours.get("status") == "PRIMARY" else _displaced(goal, seen, ours, status, said)


def _status(record: Json) -> str:
    return f"{record['status']}: {record.get('statusReason', '')}" if record else ""


def _displaced(goal: Goal, seen: Evidence, ours: Json, status: str, said: str) -> Verdict:
    """A stale read, a finished rollback and someone else's deployment look alike."""
    applied, primary = goal.applied, settings.primary(seen.service)
    unclear = f"{goal.label} is not the service's current one."
    if primary and state.created(primary) >= applied["deployed_at"]:
        # An update can return to an older deployment, and a stale read show the one it ended.
        if max(state.created(primary), seen.now - STALE_READS) < applied["since"]:
            return Waiting(DEPLOYMENT_VISIBLE, unclear)
        expected = applied.get("revision", {}) | applied["asked"]
        if theirs := drift.drifted(expected, seen.service, goal.ignored):
            found = drift.describe({key: expected[key] for key in theirs}, seen.service)
            cause = f"{goal.label} was replaced by another: {'; '.join(map(str, found))}."
            return Failed(f"{cause} Deploy again, or name the property in IgnoreDrift.", said)
        # With no record, a deployment that is no longer listed may have been rolled back.
        if ours or status in {"STOPPED", "STOP_REQUESTED", "SUCCESSFUL"}:
            return Waiting(DEPLOYMENT_VISIBLE, unclear, successor=primary)
    elif goal.is_new and status.startswith("STOP") and not _superseded(goal, seen):
        return Failed(f"{goal.label} was stopped.", said)
    elif goal.is_new and ours:
        return Failed(f"{goal.label} failed, and ECS is rolling it back.")
    return Waiting(DEPLOYMENT_VISIBLE, unclear)


def _superseded(goal: Goal, seen: Evidence) -> bool:
    return seen.record_of(goal.applied["deployment"]) is not seen.records[0]


def _is_up(goal: Goal, seen: Evidence, ours: Json) -> bool:
    service = seen.service
    # A task counts as running before any health check. The steady-state event comes after.
    starts = goal.applied.get("starts", True) and service["desiredCount"]
    steady = not starts or state.last_said(service, state.STEADY) >= goal.issued_at
    if "rolloutState" not in ours:  # Behind a Classic Load Balancer.
        return steady and state.is_finished(service) and _has_the_count(service, ours)
    if ours["rolloutState"] != "COMPLETED":
        return False
    if goal.is_new:  # Early success completes a deployment before all its tasks run.
        early = settings.deployment_configuration(service)["earlySuccessCriteria"].get("enable")
        return bool(early) or _has_the_count(service, ours)
    # A change of count leaves COMPLETED as it is. A busy service may never be announced steady.
    unchanged_for = seen.now - max(goal.applied["since"], state.last_said(service, state.STARTED))
    proven = unchanged_for > STAYED_UP + service.get("healthCheckGracePeriodSeconds", 0)
    return (steady or proven) and _has_the_count(service, ours)


def _has_the_count(service: Json, ours: Json) -> bool:
    """A deployment's own count trails the service's, with the running count to match."""
    wanted = ours.get("desiredCount", ours.get("computedDesiredCount"))
    return bool(wanted == service["desiredCount"] <= ours["runningCount"])


def _is_serving(goal: Goal, service: Json, ours: Json, record: Json) -> bool:
    moved = (
        record.get("status") == "IN_PROGRESS"
        and record.get("lifecycleStage") in state.TRAFFIC_MOVED
    )
    asked = goal.wait_for == "Serving" and feasibility.shifts_traffic(service)
    return asked and moved and _has_the_count(service, ours)


def _unfinished(now: Situation, failed: Failed | None = None) -> Verdict:
    """`failed` is ECS's own verdict, if it has given one."""
    judged = failed or _judged(now)
    decision = decide(good_enough.ROWS, Unfinished(now, judged))
    if decision.verdict is Answer.SUCCEED:
        return Done(decision.sentence)
    if decision.verdict is Answer.REDEPLOY:
        return Waiting(ROLLOUT, decision.sentence, advice="", redeploy=True)
    if decision.verdict is Answer.WAIT and isinstance(judged, Failed):
        return _waiting(now, f"{now.state} {now.obstacle}".strip())
    return judged


def _judged(now: Situation) -> Waiting | Failed:
    decision = decide(judge.ROWS, now)
    if decision.verdict is Ruling.WAIT:
        return _waiting(now, decision.sentence)
    detail = now.no_room_event if decision.name == "no-room" else ""
    return Failed(decision.sentence, detail, may_heal=decision.verdict is Ruling.FAIL)


def _waiting(now: Situation, sentence: str) -> Waiting:
    progress = now.progress
    return Waiting(
        ROLLOUT,
        sentence,
        advice=wording.advice(now.record) or ("" if progress.in_trouble else None),
        more_time_helps=not (progress.in_trouble or wording.hooks(now.record)),
        marks=progress.marks,
        failures=progress.failures,
    )
