"""Is this request current? The table of docs/lifecycle.md."""

import pytest

from cfn_settle.core.decision import decide
from cfn_settle.core.stack.currency import IS_CURRENT, Currency
from tests.core.stacks import DENIED, MASKED, OLD, Waits, it, running, stack

BEHIND = "the barrier waits"
CURRENT, COMPLETED, CANCELLED, SUPERSEDED, ABSENT = Currency
EARLIER = it("CREATE_COMPLETE", -600, properties=OLD)
STARTED = it("UPDATE_IN_PROGRESS", 0.3)
FAILED_AT_ONCE = it("UPDATE_FAILED", 0.6)
ROLLBACK = it("UPDATE_IN_PROGRESS", 1.6, properties=OLD)

UPDATES = {
    "in progress": ([EARLIER, STARTED], {}, CURRENT),
    "stamped early, or an earlier attempt": ([EARLIER, it("UPDATE_IN_PROGRESS", -3)], {}, BEHIND),
    "stamped early, and no end has followed": (
        [EARLIER, it("UPDATE_IN_PROGRESS", -3)],
        {"lag": 4, "at": 4},
        CURRENT,
    ),
    "stamped late": ([EARLIER, it("UPDATE_IN_PROGRESS", 9)], {"at": 10}, CURRENT),
    "masked": ([it("UPDATE_IN_PROGRESS", 0.3, properties=MASKED)], {}, CURRENT),
    "not shown yet": ([EARLIER], {}, BEHIND),
    "only in the record": ([EARLIER], {"record": STARTED}, BEHIND),
    "only in the events": ([EARLIER, STARTED], {"record": EARLIER}, CURRENT),
    "never shown": ([EARLIER], {"at": 36}, CURRENT),
    "a rollback that sees what it rolls back": (
        [it("UPDATE_IN_PROGRESS", -1, properties=OLD)],
        {},
        BEHIND,
    ),
    "a rollback just after the failure": (
        [it("UPDATE_IN_PROGRESS", -4, properties=OLD), it("UPDATE_FAILED", 0.1), STARTED],
        {},
        CURRENT,
    ),
    "completed": ([STARTED, it("UPDATE_COMPLETE", 40)], {"at": 60}, COMPLETED),
    "cancelled": ([STARTED, it("UPDATE_FAILED", 40)], {"at": 60}, CANCELLED),
    "cancelled at once": ([STARTED, FAILED_AT_ONCE], {"at": 2, "lag": 0}, CANCELLED),
    "or that was an earlier attempt": ([STARTED, FAILED_AT_ONCE], {}, BEHIND),
    "a masked rollback just after the failure": (
        [it("UPDATE_IN_PROGRESS", -4, properties=MASKED), it("UPDATE_FAILED", 0.1), STARTED],
        {},
        CURRENT,
    ),
    "rolled back at once": ([STARTED, FAILED_AT_ONCE, ROLLBACK], {"at": 2}, SUPERSEDED),
    "rolled back with no failure logged": (
        [
            STARTED,
            stack("UPDATE_ROLLBACK_IN_PROGRESS", 8),
            it("UPDATE_IN_PROGRESS", 9, properties=OLD),
        ],
        {"at": 10},
        SUPERSEDED,
    ),
    "a much later request": ([], {"record": it("UPDATE_IN_PROGRESS", 90), "at": 99}, SUPERSEDED),
    "denied": ([], {"record": DENIED, "events": DENIED, "status": DENIED}, CURRENT),
    "denied the events": ([], {"events": DENIED, "record": FAILED_AT_ONCE}, CANCELLED),
}
CREATING = it("CREATE_IN_PROGRESS", 0.3)
DEPLOYING = stack("CREATE_IN_PROGRESS", -9)
CREATES = {
    "in progress": ([CREATING], {}, CURRENT),
    "in the record alone": ([], {"record": CREATING}, BEHIND),
    "in the record alone for too long": ([], {"record": CREATING, "at": 36}, CURRENT),
    "not listed while the stack deploys": ([DEPLOYING, CREATING], {"record": None}, CURRENT),
    "not listed in what may be an earlier operation": ([DEPLOYING], {}, BEHIND),
    "never shown while the stack deploys": ([DEPLOYING], {"at": 36}, CURRENT),
    "not listed in a stack at rest": ([], {}, BEHIND),
    "still not listed": ([], {"at": 36}, ABSENT),
    "not listed in a later operation": (
        [CREATING, it("CREATE_FAILED", 9), stack("UPDATE_IN_PROGRESS", 90)],
        {"record": None, "at": 99},
        CANCELLED,
    ),
    "the stack is deleted": ([CREATING, it("DELETE_IN_PROGRESS", 9)], {"at": 10}, CANCELLED),
    "old, and cancelled in the events alone": (
        [CREATING, it("CREATE_FAILED", 9)],
        {"record": CREATING, "at": 20},
        CANCELLED,
    ),
    "removed since": (
        [CREATING, it("CREATE_COMPLETE", 9), it("DELETE_SKIPPED", 20)],
        {"record": None},
        COMPLETED,
    ),
}


def verdict(action, events, given):
    try:
        with running(action, "", events, **given) as run:
            return decide(IS_CURRENT, run.barrier.history()).verdict
    except Waits:
        return BEHIND


@pytest.mark.parametrize(("events", "given", "expected"), UPDATES.values(), ids=UPDATES)
def test_an_update(events, given, expected):
    assert verdict("Update", events, given) == expected


@pytest.mark.parametrize(("events", "given", "expected"), CREATES.values(), ids=CREATES)
def test_a_create(events, given, expected):
    assert verdict("Create", events, given) == expected
