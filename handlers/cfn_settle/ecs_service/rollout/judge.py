"""Should a deployment that ECS has not given up on fail now?

The docstring of each condition is its row in docs/rollouts.md.
"""

from enum import Enum

from cfn_settle.core.clock import minutes
from cfn_settle.core.decision import Row, always
from cfn_settle.ecs_common.stops import BUDGETS, Kind
from cfn_settle.ecs_service.rollout.situation import Situation

# A deployment has been seen to take a minute to start its first task.
_FIRST_TASK = minutes(2)


class Ruling(Enum):
    WAIT = "wait"
    FAIL = "fail"
    CANNOT_HEAL = "fail: waiting cannot help"


def turned_off(it: Situation) -> bool:
    """`MaxFailedTasks` is 0"""
    return it.limits.failures == 0


def no_room(it: Situation) -> bool:
    """The percentages let ECS neither stop nor start a task: it says so, or 2 minutes pass"""
    full = sum(each["runningCount"] for each in it.others) >= it.wanted
    idle = not (it.ours["runningCount"] or it.ours.get("pendingCount"))
    return bool(it.percentages and full and idle and (it.no_room_event or it.age >= _FIRST_TASK))


def too_many_failed(it: Situation) -> bool:
    """The given `MaxFailedTasks` have failed, and after `FailureGracePeriod` it still is not up"""
    return "MaxFailedTasks" in it.limits.given and _over_the_limit(it, it.failed)


def tasks_unread(it: Situation) -> bool:
    """Its tasks have not been read: nothing is amiss, or ECS refuses the read"""
    return it.seen.tasks is None


def draining(it: Situation) -> bool:
    """An old task is draining"""
    return it.progress.draining


def first_start(it: Situation) -> bool:
    """A task that replaces no failed one is pending, or within the health check grace period"""
    return it.progress.first_start


def past_scale_up(it: Situation) -> bool:
    """ECS has had all the tasks up, and is shifting traffic or baking"""
    return it.progress.past_scale_up


def refused(it: Situation) -> bool:
    """No task starts for 90 seconds, for a reason that cannot heal"""
    found = it.progress.obstacle
    return bool(found and found.message.kind is Kind.PERMANENT and blocked(it))


def blocked(it: Situation) -> bool:
    """No task starts for 5 minutes (may heal) or 10 (no capacity), or `RetryTimeout` if longer"""
    found = it.progress.obstacle
    return bool(found and found.lasted >= max(BUDGETS[found.message.kind], it.limits.least_wait))


def grace_is_over(it: Situation) -> bool:
    """Only `FailureGracePeriod` is given and has passed; 5 starts failed, or the count if more"""
    alone = it.limits.given == {"FailureGracePeriod"}
    return alone and _over_the_limit(it, len(it.progress.failed_starts))


def cannot_heal(it: Situation) -> bool:
    """Starts fail for 90 seconds, for a reason that cannot heal"""
    return _keeps_failing(it, Kind.PERMANENT)


def does_not_heal(it: Situation) -> bool:
    """Starts fail for 5 minutes for a reason that may heal, more often than the desired count"""
    return _keeps_failing(it, Kind.TRANSIENT) and len(it.progress.failed_starts) > it.wanted


def keeps_exiting(it: Situation) -> bool:
    """Containers exit with code 0 soon after they start, for 10 minutes"""
    return _keeps_failing(it, Kind.CLEAN_EXIT)


def _keeps_failing(it: Situation, kind: Kind) -> bool:
    by_default = not it.limits.given and len(it.progress.failed_starts) > it.limits.tolerated
    return by_default and it.progress.failing_for(kind) >= BUDGETS[kind]


def _over_the_limit(it: Situation, failed: int) -> bool:
    grace_ends = it.goal.applied["since"] + it.limits.grace
    # Tasks that exit or fail health checks count as running, so "up" also means no new failure.
    pending = it.ours.get("pendingCount", 0) if it.progress.failures else 0
    short = it.ours["runningCount"] + pending < it.wanted
    failing = any(at >= grace_ends for at in it.progress.failures.values())
    return failed >= it.limits.failures and it.seen.now >= grace_ends and (short or failing)


_FAILED = "{failed_tasks} of {revision} failed"
_STALLED = "with no progress in {stalled_for}."

# fmt: off
ROWS: tuple[Row[Situation, Ruling], ...] = (
    Row("turned-off", turned_off, Ruling.WAIT, "{state}"),
    Row("no-room", no_room, Ruling.CANNOT_HEAL,
        "The deployment of {revision} cannot start. {percentages}"),
    Row("too-many-failed", too_many_failed, Ruling.FAIL, f"{_FAILED} (MaxFailedTasks)."),
    Row("tasks-unread", tasks_unread, Ruling.WAIT, "{state}"),
    Row("draining", draining, Ruling.WAIT, "{state} Old tasks are draining."),
    Row("first-start", first_start, Ruling.WAIT, "{state}"),
    Row("past-scale-up", past_scale_up, Ruling.WAIT, "{state}"),
    Row("refused", refused, Ruling.CANNOT_HEAL, "{obstacle}"),
    Row("blocked", blocked, Ruling.FAIL, "{obstacle} Gave up after {stalled_for}."),
    Row("grace-is-over", grace_is_over, Ruling.FAIL, f"{_FAILED} (FailureGracePeriod)."),
    Row("cannot-heal", cannot_heal, Ruling.CANNOT_HEAL, f"{_FAILED}, and waiting cannot help."),
    Row("does-not-heal", does_not_heal, Ruling.FAIL, f"{_FAILED}, {_STALLED}"),
    Row("keeps-exiting", keeps_exiting, Ruling.FAIL,
        f"{{failed_tasks}} of {{revision}} exited with code 0, {_STALLED}"),
    Row("under-way", always, Ruling.WAIT, "{state}"),
)
# fmt: on
