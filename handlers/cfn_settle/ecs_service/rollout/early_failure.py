"""Should a deployment that ECS has not given up on fail now?"""

import math

from cfn_settle.core import clock
from cfn_settle.core.decision import Row, always, first
from cfn_settle.ecs_common.findings import cause, fix, quote
from cfn_settle.ecs_common.stops import BUDGETS, Kind
from cfn_settle.ecs_service import feasibility, state
from cfn_settle.ecs_service.rollout import events, wording
from cfn_settle.ecs_service.rollout.progress import Progress
from cfn_settle.ecs_service.rollout.snapshot import Snapshot
from cfn_settle.ecs_service.rollout.verdict import Failed, Outcome

# A deployment has been seen to take a minute to start its first task.
_FIRST_TASK = clock.minutes(2)
_FEWEST_FAILURES = 5
_DEFAULT_THRESHOLD = {"type": "BOUNDED_PERCENT", "value": 50}


def judge(it: Progress) -> Failed | None:
    row, seen = first(ROWS, it), it.seen
    if row.verdict is Outcome.WAIT:
        return None
    count, stalled_for = _failed_tasks(it), clock.spell(seen.now - it.marks["at"])
    percentages = feasibility.no_room(seen.service, seen.wanted) or ""
    sentence = row.sentence.format(
        revision=seen.revision,
        tasks=f"{count} {'task' if count == 1 else 'tasks'} of {seen.revision}",
        stalled_for=stalled_for,
        percentages=percentages,
        obstacle=wording.obstacle(it),
    )
    failed = Failed(sentence, may_heal=row.verdict is Outcome.FAIL)
    if row.condition is _no_room:
        why, _, advice = percentages.partition(". ")
        failed = failed._replace(detail=_no_room_event(seen))
    elif row.condition in (_refused, _blocked) and it.obstacle:
        why, advice = quote(it.obstacle.said) or "No event says why", it.obstacle.message.advice
    else:
        return failed
    headline = f"ECS has started no task of {seen.revision} in {stalled_for}."
    return failed._replace(headline=headline, findings=(cause(f"{why}."), fix(advice)))


def _no_room(it: Progress) -> bool:
    seen = it.seen
    idle = not (it.deployment["runningCount"] or it.deployment.get("pendingCount"))
    stuck = idle and it.old_tasks >= seen.wanted and feasibility.no_room(seen.service, seen.wanted)
    return bool(stuck and (_no_room_event(seen) or seen.age >= _FIRST_TASK))


def _no_room_event(seen: Snapshot) -> str:
    said = state.events(seen.service, seen.issued_at, events.NO_ROOM.says)
    return said[0]["message"] if said else ""


def _on_first_start(it: Progress) -> bool:
    first_failure = min((t.stopped for t in it.failed_starts(it.marks["at"])), default=math.inf)
    starting = (t for t in it.own if not t.stop and t.ran_for <= it.seen.health_grace)
    return any(task.launched < first_failure for task in starting)


def _blocked(it: Progress) -> bool:
    # RetryTimeout only lengthens a budget: a short one is meant for refused calls.
    found, least = it.obstacle, it.seen.properties.get("RetryTimeout", 0)
    return bool(found and found.lasted >= max(BUDGETS[found.message.kind], least))


def _refused(it: Progress) -> bool:
    return bool(it.obstacle and it.obstacle.message.kind is Kind.PERMANENT and _blocked(it))


def _keeps_failing(it: Progress, kind: Kind) -> bool:
    """Timed from the first failure to the launch of the last task that failed as well: a fault
    that is shorter cannot explain both, however slowly tasks start or are retried."""
    failed = [task for task in it.failed_since_progress if task.kind is kind]
    if not failed or _limits(it.seen) or len(it.failed_since_progress) <= _breaker_allows(it.seen):
        return False
    return max(t.launched for t in failed) - min(t.stopped for t in failed) >= BUDGETS[kind]


def _limits(seen: Snapshot) -> set[str]:
    """Those that the template gives. They are there to begin a rollback, so do not end one."""
    given = seen.properties.keys() & {"MaxFailedTasks", "FailureGracePeriod"}
    return set() if seen.is_rollback else given


def _breaker_allows(seen: Snapshot) -> int:
    """How many failed tasks a circuit breaker with a threshold of the user's own lets pass."""
    breaker = seen.configuration["deploymentCircuitBreaker"]
    threshold = breaker["thresholdConfiguration"]
    if not breaker["enable"] or threshold == _DEFAULT_THRESHOLD:
        return 0
    value: int = threshold["value"]
    return value if threshold["type"] == "COUNT" else math.ceil(seen.wanted * value / 100)


def _failed_tasks(it: Progress) -> int:
    # failedTasks also counts failures to place, and misses tasks that start and exit.
    unread = it.seen.tasks is None and not it.obstacle
    return len(it.failures) or (it.deployment.get("failedTasks", 0) if unread else 0)


def _over_the_limit(it: Progress, failed: int) -> bool:
    seen = it.seen
    usual = max(_FEWEST_FAILURES, seen.wanted, _breaker_allows(seen) + 1)
    limit: int = seen.properties.get("MaxFailedTasks", usual)
    grace_ends = seen.applied["since"] + seen.failure_grace
    # Tasks that exit or fail health checks count as running, so "up" also means no new failure.
    pending = it.deployment.get("pendingCount", 0) if it.failures else 0
    short = it.deployment["runningCount"] + pending < seen.wanted
    still_failing = any(at >= grace_ends for at in it.failures.values())
    return failed >= limit and seen.now >= grace_ends and (short or still_failing)


# fmt: off
ROWS: tuple[Row[Progress, Outcome], ...] = (
    Row("`MaxFailedTasks` is 0",
        lambda it: it.seen.properties.get("MaxFailedTasks") == 0, Outcome.WAIT, ""),
    Row("The percentages let ECS neither stop nor start a task: it says so, or 2 minutes pass",
        _no_room, Outcome.CANNOT_HEAL, "The deployment of {revision} cannot start. {percentages}"),
    Row("The given `MaxFailedTasks` have failed, and after `FailureGracePeriod` it still is not up",
        lambda it: "MaxFailedTasks" in _limits(it.seen) and _over_the_limit(it, _failed_tasks(it)),
        Outcome.FAIL, "{tasks} failed (MaxFailedTasks)."),
    Row("Its tasks have not been read: nothing is amiss, or ECS refuses the read",
        lambda it: it.seen.tasks is None, Outcome.WAIT, ""),
    Row("An old task is draining", lambda it: it.draining, Outcome.WAIT, ""),
    Row("A task that replaces no failed one is pending, or within the health check grace period",
        _on_first_start, Outcome.WAIT, ""),
    Row("ECS has had all the tasks up, and is shifting traffic or baking",
        lambda it: it.past_scale_up, Outcome.WAIT, ""),
    Row("No task starts for 90 seconds, for a reason that cannot heal",
        _refused, Outcome.CANNOT_HEAL, "{obstacle}"),
    Row("No task starts for 5 minutes (may heal) or 10 (no capacity), or `RetryTimeout` if longer",
        _blocked, Outcome.FAIL, "{obstacle} Gave up after {stalled_for}."),
    Row("Only `FailureGracePeriod` is given and has passed; 5 starts failed, or the count if more",
        lambda it: _limits(it.seen) == {"FailureGracePeriod"}
        and _over_the_limit(it, len(it.failed_since_progress)),
        Outcome.FAIL, "{tasks} failed (FailureGracePeriod)."),
    Row("Starts fail for 90 seconds, for a reason that cannot heal",
        lambda it: _keeps_failing(it, Kind.PERMANENT),
        Outcome.CANNOT_HEAL, "{tasks} failed, and waiting cannot help."),
    Row("Starts fail for 5 minutes for a reason that may heal, more often than the desired count",
        lambda it: _keeps_failing(it, Kind.TRANSIENT)
        and len(it.failed_since_progress) > it.seen.wanted,
        Outcome.FAIL, "{tasks} failed, with no progress in {stalled_for}."),
    Row("Containers exit with code 0 soon after they start, for 10 minutes",
        lambda it: _keeps_failing(it, Kind.CLEAN_EXIT),
        Outcome.FAIL, "{tasks} exited with code 0, with no progress in {stalled_for}."),
    Row("Otherwise", always, Outcome.WAIT, ""),
)
# fmt: on
