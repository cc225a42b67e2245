"""How is the rollout going: done, waiting or failed?"""

from dataclasses import replace

from cfn_settle.core.clock import minutes
from cfn_settle.core.decision import decide
from cfn_settle.ecs_common.findings import cause, fix, quote
from cfn_settle.ecs_common.shapes import property_name
from cfn_settle.ecs_service import drift, settings, state, tags
from cfn_settle.ecs_service.rollout import good_enough, judge, standing, wording
from cfn_settle.ecs_service.rollout.facts import Done, Evidence, Failed, Goal, Verdict, Waiting
from cfn_settle.ecs_service.rollout.good_enough import Answer, Unfinished
from cfn_settle.ecs_service.rollout.judge import Ruling
from cfn_settle.ecs_service.rollout.situation import Situation
from cfn_settle.ecs_service.rollout.standing import Deployment, Standing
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
    if steady and state.has_the_count(seen.service, task_set):
        return Done()
    return _unfinished(Situation.of(goal, seen, task_set, {}))


def _deployment(goal: Goal, seen: Evidence) -> Verdict:
    it = Deployment.of(goal, seen)
    decision = decide(standing.ROWS, it)
    match decision.verdict:
        case Standing.DONE:
            return Done()
        case Standing.NOT_VISIBLE:
            return Waiting(DEPLOYMENT_VISIBLE, decision.sentence)
        case Standing.RESTARTED:
            return Waiting(DEPLOYMENT_VISIBLE, decision.sentence, successor=it.primary)
        case Standing.UNDER_WAY:
            return _unfinished(Situation.of(goal, seen, it.ours, it.record))
    failed = Failed(decision.sentence, it.said)
    if goal.is_rollback and it.primary:  # What serves may still be what the rollback is after.
        return _unfinished(Situation.of(goal, seen, it.primary, {}), failed)
    return failed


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
    failed = Failed(decision.sentence, may_heal=decision.verdict is Ruling.FAIL)
    if decision.name == "no-room":
        why, _, advice = str(now.percentages).partition(". ")
        failed = replace(failed, detail=now.no_room_event)
    elif decision.name in {"refused", "blocked"} and (found := now.progress.obstacle):
        why, advice = quote(found.said) or "No event says why", found.message.advice
    else:
        return failed
    headline = f"ECS has started no task of {now.revision} in {now.stalled_for}."
    return replace(failed, headline=headline, findings=(cause(f"{why}."), fix(advice)))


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
