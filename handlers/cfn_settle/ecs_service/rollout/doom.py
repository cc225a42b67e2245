"""Whether a deployment that ECS has not given up on is hopeless."""

import math
from itertools import takewhile
from typing import NamedTuple

from cfn_settle.core import clock
from cfn_settle.core.request import Json
from cfn_settle.ecs_service import feasibility, settings, state
from cfn_settle.ecs_service.rollout import messages
from cfn_settle.ecs_service.rollout.facts import Done, Evidence, Failed, Goal, Verdict
from cfn_settle.ecs_service.rollout.messages import Kind, Message

_FEWEST_FAILURES = 5
_BREAKER_FIRST = clock.minutes(5)
# A deployment has been seen to take a minute to start its first task.
_FIRST_TASK = clock.minutes(2)


class Obstacle(NamedTuple):
    message: Message
    said: str
    lasted: float


def judge(goal: Goal, seen: Evidence, ours: Json) -> Verdict | None:
    """None while there is hope."""
    if goal.properties.get("MaxFailedTasks") == 0:
        return None
    return _no_room(goal, seen, ours) or _tasks_fail(goal, seen, ours) or _stalled(goal, seen, ours)


def limit(goal: Goal, service: Json) -> int:
    """How many failed tasks fail the rollout. Unless it is given, the breaker trips first."""
    if "MaxFailedTasks" in goal.properties:
        return int(goal.properties["MaxFailedTasks"])
    count, breaker = service["desiredCount"], _breaker(service)
    threshold = 0
    if breaker["enable"]:
        kind, value = (breaker["thresholdConfiguration"][key] for key in ("type", "value"))
        threshold = value if kind == "COUNT" else math.ceil(count * value / 100)
    return int(max(_FEWEST_FAILURES, count, threshold + 1))


def grace(goal: Goal, service: Json) -> float:
    seconds: float = goal.properties["FailureGracePeriod"]
    breaker_first = _breaker(service)["enable"] and "MaxFailedTasks" not in goal.properties
    return max(seconds, _BREAKER_FIRST) if breaker_first else seconds


def failures(goal: Goal, seen: Evidence) -> dict[str, float]:
    """When each failed task of this request stopped, by its ARN's last part."""
    found = {
        task["taskArn"].rsplit("/", 1)[-1]: _stopped_at(task)
        for task in seen.stopped or []
        if messages.of_stop(task).kind is Kind.FATAL and state.created(task) >= goal.issued_at
    }
    return found | goal.applied.get("failures", {})


def obstacle(goal: Goal, seen: Evidence, ours: Json) -> Obstacle | None:
    """What keeps ECS from starting the missing tasks, and for how long it has."""
    if ours.get("runningCount", 0) >= seen.service["desiredCount"]:
        return None
    if found := _waiting_for_a_host(goal, seen):
        return found
    return None if ours.get("pendingCount") else _not_placed(goal, seen, ours)


def _waiting_for_a_host(goal: Goal, seen: Evidence) -> Obstacle | None:
    """Such a task counts as pending until ECS stops it, and starts another."""
    stopped = (task for task in seen.stopped or [] if _stopped_at(task) >= goal.issued_at)
    newest_first = sorted(stopped, key=_stopped_at, reverse=True)
    waits = list(takewhile(lambda task: messages.of_stop(task).kind is Kind.LAG, newest_first))
    if not waits:
        return None
    lasted = _stopped_at(waits[0]) - max(state.created(waits[-1]), goal.applied["since"])
    return Obstacle(messages.of_stop(waits[0]), waits[0].get("stoppedReason", ""), lasted)


def _not_placed(goal: Goal, seen: Evidence, ours: Json) -> Obstacle | None:
    service, since = seen.service, goal.applied["since"]
    # A deployment that an earlier update left unfinished has had its event already.
    began = goal.issued_at if state.is_finished(service) else goal.applied["deployed_at"]
    last_start = state.last_said(service, state.STARTED)
    events = state.events(service, max(began, last_start))
    if trouble := [each for each in events if messages.of_event(each).kind is not Kind.NOISE]:
        lasted = seen.now - max(state.created(trouble[-1]), since)
        return Obstacle(messages.of_event(trouble[0]), trouble[0]["message"], lasted)
    no_task = seen.stopped is not None and not failures(goal, seen) and last_start < goal.issued_at
    if ours.get("failedTasks") and no_task:
        return Obstacle(messages.UNPLACED, "", seen.now - since)
    return None


def _no_room(goal: Goal, seen: Evidence, ours: Json) -> Verdict | None:
    service = seen.service
    why = feasibility.no_room(service, service["desiredCount"])
    others = [each for each in service.get("deployments", []) if each["id"] != ours["id"]]
    full = sum(each["runningCount"] for each in others) >= service["desiredCount"]
    if not (why and full) or ours["runningCount"] or ours.get("pendingCount"):
        return None
    said = state.events(service, goal.issued_at, messages.NO_ROOM.says)
    if not said and seen.now - goal.applied["since"] < _FIRST_TASK:
        return None
    running = {each["taskDefinition"] for each in others if each["runningCount"]}
    if goal.applied.get("rollback") and running == {ours["taskDefinition"]}:
        return Done(f"The tasks from before the update still run, and were not replaced. {why}")
    return Failed(f"{goal.label} cannot start. {why}", said[0]["message"] if said else "")


def _tasks_fail(goal: Goal, seen: Evidence, ours: Json) -> Verdict | None:
    service, stops = seen.service, failures(goal, seen).values()
    grace_ends = goal.applied["since"] + grace(goal, service)
    if seen.now < grace_ends:
        return None
    count, running = len(stops), ours["runningCount"]
    # Tasks that exit or fail health checks count as running, so "up" also means no new failure.
    down = running + ours.get("pendingCount", 0) < service["desiredCount"]
    down = down or any(at >= grace_ends for at in stops)
    # failedTasks also counts failures to place, and misses tasks that start and exit.
    if seen.stopped is None and not stops and not obstacle(goal, seen, ours):
        count, down = ours.get("failedTasks", 0), running < service["desiredCount"]
    if count < limit(goal, service) or not down:
        return None
    tasks = "1 task" if count == 1 else f"{count} tasks"
    return Failed(f"{tasks} of {goal.applied['task_definition']} failed (MaxFailedTasks).")


def _stalled(goal: Goal, seen: Evidence, ours: Json) -> Verdict | None:
    found = obstacle(goal, seen, ours)
    if found is None:
        return None
    message, waited = found.message, found.lasted
    # RetryTimeout only lengthens this: a short one is meant for refused calls.
    budget = max(message.budget, goal.properties.get("RetryTimeout", 0))
    if message.kind is Kind.LAG and waited < budget:
        return None
    said = f": {found.said.rstrip('. ')}" if found.said else ""
    cause = f"ECS cannot start the tasks of {goal.applied['task_definition']}{said}."
    gave_up = f" Gave up after {clock.spell(waited)}." if message.kind is Kind.LAG else ""
    return Failed(f"{cause} {message.advice}{gave_up}")


def _breaker(service: Json) -> Json:
    return dict(settings.deployment_configuration(service)["deploymentCircuitBreaker"])


def _stopped_at(task: Json) -> float:
    return float((task.get("stoppingAt") or task.get("stoppedAt") or task["createdAt"]).timestamp())
