"""Is this request current? The table of docs/lifecycle.md."""

from functools import partial

import pytest

from cfn_settle.core.stack.currency import Currency, currency, ended_without
from cfn_settle.core.stack.snapshot import BEHIND, Unsure
from tests.core.stacks import DENIED, OLD, decide, it, request, stack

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
        {"also_at": 1, "at": 4},
        CURRENT,
    ),
    "stamped late": ([EARLIER, it("UPDATE_IN_PROGRESS", 9)], {"at": 10}, CURRENT),
    "masked": ([it("UPDATE_IN_PROGRESS", 0.3, properties={"Target": "****"})], {}, CURRENT),
    "not shown yet": ([EARLIER], {}, BEHIND),
    "only in the record": ([EARLIER], {"record": STARTED}, BEHIND),
    "only in the events": ([EARLIER, STARTED], {"record": EARLIER}, BEHIND),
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
    "cancelled at once": ([STARTED, FAILED_AT_ONCE], {}, CANCELLED),
    "cancelled, says the record": ([STARTED], {"record": FAILED_AT_ONCE}, CANCELLED),
    "cancelled, say the events": ([STARTED, FAILED_AT_ONCE], {"record": STARTED}, CANCELLED),
    "rolled back at once": ([STARTED, FAILED_AT_ONCE, ROLLBACK], {"at": 2}, SUPERSEDED),
    "a record ahead of the events": (
        [STARTED],
        {"record": it("UPDATE_IN_PROGRESS", 9), "at": 10},
        BEHIND,
    ),
    "a much later request": ([], {"record": it("UPDATE_IN_PROGRESS", 90), "at": 99}, SUPERSEDED),
    "denied": ([], {"record": DENIED, "events": DENIED, "status": DENIED}, CURRENT),
    "denied the record": ([STARTED, FAILED_AT_ONCE], {"record": DENIED}, CANCELLED),
}
CREATING = it("CREATE_IN_PROGRESS", 0.3)
DEPLOYING = stack("CREATE_IN_PROGRESS", -9)
CREATES = {
    "in progress": ([CREATING], {}, CURRENT),
    "new, and in the record alone": ([], {"record": CREATING}, CURRENT),
    "new, and the record may be an earlier attempt's": (
        [],
        {"record": it("CREATE_IN_PROGRESS", -1)},
        BEHIND,
    ),
    "not listed while the stack deploys": ([DEPLOYING, CREATING], {"record": None}, CURRENT),
    "not listed in what may be an earlier operation": ([DEPLOYING], {}, BEHIND),
    "never shown while the stack deploys": ([DEPLOYING], {"at": 36}, CURRENT),
    "not listed in a stack at rest": ([], {}, BEHIND),
    "still not listed": ([], {"at": 36}, ABSENT),
    "not listed in a later operation": ([stack("UPDATE_IN_PROGRESS", 90)], {"at": 99}, ABSENT),
    "the stack is deleted": ([CREATING, it("DELETE_IN_PROGRESS", 9)], {"at": 10}, CANCELLED),
    "old, and cancelled in the events alone": (
        [CREATING, it("CREATE_FAILED", 9)],
        {"record": CREATING, "at": 20},
        CANCELLED,
    ),
    "removed since": (
        [CREATING, it("CREATE_COMPLETE", 9), it("DELETE_SKIPPED", 20)],
        {"record": None},
        CANCELLED,
    ),
}
TAKEN, MADE_UP = it("CREATE_FAILED", 9, "responded"), it("CREATE_FAILED", 9, "made-up")
RETRY = it("CREATE_IN_PROGRESS", 15)
RESPONSES = {
    "taken": ([CREATING, TAKEN], {}, False),
    "taken, says the record": ([CREATING], {"record": TAKEN}, False),
    "taken, and retried since": ([CREATING, TAKEN, RETRY], {}, False),
    "cancelled": ([CREATING, MADE_UP], {}, True),
    "the stack is deleted": ([CREATING, it("DELETE_IN_PROGRESS", 9, "made-up")], {}, True),
    "not shown yet": ([CREATING], {}, Unsure),
    "retried, says the record alone": ([CREATING], {"record": RETRY}, Unsure),
    "denied": ([], {"record": MADE_UP, "events": DENIED}, False),
}


@pytest.mark.parametrize(("events", "given", "verdict"), UPDATES.values(), ids=UPDATES)
def test_an_update(events, given, verdict):
    asked = request("Update")
    assert decide(partial(currency, asked), asked, events, **given) == verdict


@pytest.mark.parametrize(("events", "given", "verdict"), CREATES.values(), ids=CREATES)
def test_a_create(events, given, verdict):
    asked = request("Create")
    assert decide(partial(currency, asked), asked, events, **given) == verdict


@pytest.mark.parametrize(("events", "given", "expected"), RESPONSES.values(), ids=RESPONSES)
def test_whether_a_create_ended_without_its_id(events, given, expected):
    asked = request("Create")
    verdict = decide(partial(ended_without, asked, "responded"), asked, events, at=20, **given)
    assert (Unsure if isinstance(verdict, Unsure) else verdict) is expected
