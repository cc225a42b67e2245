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


def judge(progress: Progress) -> Failed | None:
    """None unless the rollout should fail now."""
    row = first(ROWS, progress)
    if row.verdict is Outcome.WAIT:
        return None
    seen = progress.seen
    count = _failed_tasks(progress)
    stalled_for = clock.spell(seen.now - progress.marks["at"])
    percentages = feasibility.no_room(seen.service, seen.wanted) or ""
    sentence = row.sentence.format(
        revision=seen.revision,
        tasks=f"{count} {'task' if count == 1 else 'tasks'} of {seen.revision}",
        stalled_for=stalled_for,
        percentages=percentages,
        obstacle=wording.obstacle(progress),
    )
    failed = Failed(sentence, may_heal=row.verdict is Outcome.FAIL)

    # Where no task starts, there is none to diagnose, so the verdict brings its own findings.
    if row.condition is _percentages_leave_no_room:
        why, _, advice = percentages.partition(". ")
        failed = failed._replace(detail=_no_room_event(seen))
    elif row.condition in (_is_blocked, _is_blocked_for_good) and progress.obstacle:
        why = quote(progress.obstacle.said) or "No event says why"
        advice = progress.obstacle.message.advice
    else:
        return failed
    headline = f"ECS has started no task of {seen.revision} in {stalled_for}."
    return failed._replace(headline=headline, findings=(cause(f"{why}."), fix(advice)))


# No task starts.


def _percentages_leave_no_room(progress: Progress) -> bool:
    seen = progress.seen
    has_tasks = progress.deployment["runningCount"] or progress.deployment.get("pendingCount")
    if has_tasks or progress.old_tasks < seen.wanted:
        return False
    confirmed = bool(_no_room_event(seen)) or seen.age >= _FIRST_TASK
    return confirmed and bool(feasibility.no_room(seen.service, seen.wanted))


def _no_room_event(seen: Snapshot) -> str:
    said = state.events(seen.service, seen.issued_at, events.NO_ROOM.says)
    return said[0]["message"] if said else ""


def _is_blocked(progress: Progress) -> bool:
    if not (obstacle := progress.obstacle):
        return False
    # RetryTimeout only lengthens a budget: a short one is meant for refused calls.
    retry_timeout: float = progress.seen.properties.get("RetryTimeout", 0)
    return obstacle.lasted >= max(BUDGETS[obstacle.message.kind], retry_timeout)


def _is_blocked_for_good(progress: Progress) -> bool:
    kind = progress.obstacle.message.kind if progress.obstacle else None
    return kind is Kind.PERMANENT and _is_blocked(progress)


# Tasks start, and fail.


def _a_first_try_is_starting(progress: Progress) -> bool:
    first_failure = min((task.stopping_at for task in progress.stopped_early), default=math.inf)
    grace = progress.seen.health_grace
    starting = (task for task in progress.tasks if not task.stop and task.ran_for <= grace)
    return any(task.created_at < first_failure for task in starting)


def _keeps_failing(progress: Progress, kind: Kind) -> bool:
    """Timed from the first failure to the launch of the last task that failed as well: a fault
    that is shorter cannot explain both, however slowly tasks start or are retried."""
    seen = progress.seen
    if _given_limits(seen) or len(progress.failed_starts) <= _breaker_allows(seen):
        return False
    failed = [task for task in progress.failed_starts if task.kind is kind]
    first_failure = min((task.stopping_at for task in failed), default=math.inf)
    return any(task.created_at - first_failure >= BUDGETS[kind] for task in failed)


def _does_not_heal(progress: Progress) -> bool:
    tried_again = len(progress.failed_starts) > progress.seen.wanted
    return tried_again and _keeps_failing(progress, Kind.TRANSIENT)


def _breaker_allows(seen: Snapshot) -> int:
    """How many failed tasks a circuit breaker with a threshold of the user's own lets pass."""
    breaker = seen.configuration["deploymentCircuitBreaker"]
    threshold = breaker["thresholdConfiguration"]
    if not breaker["enable"] or threshold == _DEFAULT_THRESHOLD:
        return 0
    value: int = threshold["value"]
    return value if threshold["type"] == "COUNT" else math.ceil(seen.wanted * value / 100)


# The template's own limits.


def _given_limits(seen: Snapshot) -> set[str]:
    """The limits are there to begin a rollback, so they do not end one."""
    given = seen.properties.keys() & {"MaxFailedTasks", "FailureGracePeriod"}
    return set() if seen.is_rollback else given


def _reached_max_failed_tasks(progress: Progress) -> bool:
    if "MaxFailedTasks" not in _given_limits(progress.seen):
        return False
    limit: int = progress.seen.properties["MaxFailedTasks"]
    return _failed_tasks(progress) >= limit and _is_not_up_in_time(progress)


def _outlasted_the_grace_period(progress: Progress) -> bool:
    seen = progress.seen
    if _given_limits(seen) != {"FailureGracePeriod"}:
        return False
    limit = max(_FEWEST_FAILURES, seen.wanted, _breaker_allows(seen) + 1)
    return len(progress.failed_starts) >= limit and _is_not_up_in_time(progress)


def _failed_tasks(progress: Progress) -> int:
    if progress.failures or progress.obstacle or progress.seen.tasks is not None:
        return len(progress.failures)
    # A last resort: failedTasks also counts failures to place, and misses tasks that exit.
    return int(progress.deployment.get("failedTasks", 0))


def _is_not_up_in_time(progress: Progress) -> bool:
    seen = progress.seen
    grace_ends = seen.applied["since"] + seen.failure_grace
    pending = progress.deployment.get("pendingCount", 0) if progress.failures else 0
    short = progress.deployment["runningCount"] + pending < seen.wanted
    # Tasks that exit or fail health checks count as running, so "up" also means no new failure.
    still_failing = any(at >= grace_ends for at in progress.failures.values())
    return seen.now >= grace_ends and (short or still_failing)


# fmt: off
ROWS: tuple[Row[Progress, Outcome], ...] = (
    Row("`MaxFailedTasks` is 0",
        lambda progress: progress.seen.never_fails_early, Outcome.WAIT, ""),
    Row("The percentages let ECS neither stop nor start a task: it says so, or 2 minutes pass",
        _percentages_leave_no_room,
        Outcome.CANNOT_HEAL, "The deployment of {revision} cannot start. {percentages}"),
    Row("The given `MaxFailedTasks` have failed, and after `FailureGracePeriod` it still is not up",
        _reached_max_failed_tasks, Outcome.FAIL, "{tasks} failed (MaxFailedTasks)."),
    Row("Its tasks have not been read: nothing is amiss, or ECS refuses the read",
        lambda progress: progress.seen.tasks is None, Outcome.WAIT, ""),
    Row("An old task is draining",
        lambda progress: progress.draining, Outcome.WAIT, ""),
    Row("A task that replaces no failed one is pending, or within the health check grace period",
        _a_first_try_is_starting, Outcome.WAIT, ""),
    Row("ECS has had all the tasks up, and is shifting traffic or baking",
        lambda progress: progress.past_scale_up, Outcome.WAIT, ""),
    Row("No task starts for 90 seconds, for a reason that cannot heal",
        _is_blocked_for_good, Outcome.CANNOT_HEAL, "{obstacle}"),
    Row("No task starts for 5 minutes (may heal) or 10 (no capacity), or `RetryTimeout` if longer",
        _is_blocked, Outcome.FAIL, "{obstacle} Gave up after {stalled_for}."),
    Row("Only `FailureGracePeriod` is given and has passed; 5 starts failed, or the count if more",
        _outlasted_the_grace_period, Outcome.FAIL, "{tasks} failed (FailureGracePeriod)."),
    Row("Starts fail for 90 seconds, for a reason that cannot heal",
        lambda progress: _keeps_failing(progress, Kind.PERMANENT),
        Outcome.CANNOT_HEAL, "{tasks} failed, and waiting cannot help."),
    Row("Starts fail for 5 minutes for a reason that may heal, more often than the desired count",
        _does_not_heal, Outcome.FAIL, "{tasks} failed, with no progress in {stalled_for}."),
    Row("Containers exit with code 0 soon after they start, for 10 minutes",
        lambda progress: _keeps_failing(progress, Kind.CLEAN_EXIT),
        Outcome.FAIL, "{tasks} exited with code 0, with no progress in {stalled_for}."),
    Row("Otherwise", always, Outcome.WAIT, ""),
)
# fmt: on
