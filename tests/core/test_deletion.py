"""May this target be deleted? The table of docs/lifecycle.md."""

from dataclasses import replace
from functools import partial

import pytest

from cfn_settle.core.stack.deletion import Cause, Deletion, in_rollback, may_delete
from cfn_settle.core.stack.events import Target
from cfn_settle.core.stack.snapshot import BEHIND
from tests.core.stacks import DENIED, ISSUED, OLD, decide, it, request, sibling, stack


def target_of(physical_id):
    name, *origin = physical_id.split("|")
    return name if origin and name != "failed-create" else None


TARGET = Target("web", target_of, lambda properties: properties.get("Target"))
ID, OTHER_ID, MADE_UP = "web|created", "old|created", "app-It-X"
BEGAN, CLEANUP = stack("UPDATE_IN_PROGRESS", -60), stack("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", -1)
ROLLING_BACK = stack("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", -1)
MADE, DELETING = it("CREATE_COMPLETE", -20, ID), it("DELETE_IN_PROGRESS", 0, ID)
RETAINED = [it("CREATE_COMPLETE", -9000, ID), it("DELETE_SKIPPED", -8000, ID)]
FAILED = [BEGAN, it("CREATE_IN_PROGRESS", -50), it("CREATE_FAILED", -20, MADE_UP)]
AFTER_FAILURE = [*FAILED, it("DELETE_IN_PROGRESS", 0, MADE_UP)]
REPLACING = [BEGAN, it("UPDATE_IN_PROGRESS", 0, OTHER_ID)]
CANCELLED = [*REPLACING, it("UPDATE_FAILED", 9, OTHER_ID)]
CANCELLED_IN_PLACE = [BEGAN, it("UPDATE_IN_PROGRESS", -33, ID), it("UPDATE_FAILED", -2, ID)]


def verdict(asked, cause, events, given):
    facts = {"target": TARGET, "created_at": -30} | given.get("target", {})
    facts |= {name: ISSUED + facts[name] for name in ("created_at", "since") if name in facts}
    deletion = Deletion(asked, cause, peer_types=["Custom::It"], began_at=ISSUED + 10, **facts)
    reads = {name: value for name, value in given.items() if name != "target"}
    return repr(decide(partial(may_delete, deletion), asked, events, **reads))


DELETES = {
    "removed from the template": ([MADE, CLEANUP, DELETING], {}, "Delete"),
    "replaced": (
        [it("UPDATE_COMPLETE", -2, OTHER_ID), DELETING],
        {"record": it("UPDATE_COMPLETE", -2, OTHER_ID)},
        "Delete",
    ),
    "added back after Retain": (
        [*RETAINED, MADE, DELETING],
        {"target": {"created_at": -9010}},
        "Delete",
    ),
    "not shown yet": ([MADE], {}, "Unsure"),
    "never shown": ([MADE], {"at": 36}, "Delete"),
    "claimed since": ([DELETING], {"target": {"since": 5}, "at": 40}, "newer than this request"),
    "made since, by a cancelled Update": (
        [*CANCELLED_IN_PLACE, DELETING],
        {"target": {"since": 5}, "at": 40},
        "Delete",
    ),
    "the same, if the status is not stale": (
        [*CANCELLED_IN_PLACE, DELETING],
        {"target": {"since": 5}, "at": 39},
        "Unsure",
    ),
    "made since, after this Delete had ended": (
        [*CANCELLED_IN_PLACE, DELETING, it("DELETE_COMPLETE", 4, ID)],
        {"target": {"since": 5}, "at": 40},
        "newer than this request",
    ),
    "current under another id": (
        [DELETING],
        {"record": it("UPDATE_COMPLETE", -2, "web|adopted")},
        "the current It",
    ),
    "the same, in the events alone": (
        [it("UPDATE_COMPLETE", -2, "web|adopted"), DELETING],
        {"record": it("UPDATE_COMPLETE", -25, OTHER_ID)},
        "the current It",
    ),
    "made again since": ([DELETING, it("CREATE_COMPLETE", 90, ID)], {"at": 99}, "the current It"),
    "deleted already": (
        [DELETING, it("DELETE_COMPLETE", 9, ID)],
        {"record": None},
        "seen it deleted",
    ),
    "given up on": ([DELETING, it("DELETE_FAILED", 90, ID)], {"at": 99}, "no longer waits"),
    "a sibling uses it": (
        [CLEANUP, DELETING],
        {"siblings": [sibling("CREATE_COMPLETE", "web|adopted")]},
        "Transfer(heir='Other')",
    ),
    "a sibling reads as in progress": (
        [CLEANUP, DELETING],
        {"siblings": [sibling("CREATE_IN_PROGRESS", "")]},
        "Unsure",
    ),
    "the whole stack goes": (
        [stack("DELETE_IN_PROGRESS", -1), DELETING],
        {"siblings": [sibling("DELETE_IN_PROGRESS", "web|adopted")]},
        "Delete",
    ),
    "the whole stack goes, and a sibling is retained": (
        [stack("DELETE_IN_PROGRESS", -1), DELETING],
        {"siblings": [sibling("DELETE_SKIPPED", "web|adopted")]},
        "Transfer(heir='Other')",
    ),
    "a native service was retained for it": (
        [CLEANUP, DELETING],
        {
            "siblings": [sibling("DELETE_SKIPPED", "web|native")],
            "target": {"shares_targets": False},
        },
        "Delete",
    ),
    "denied": ([CLEANUP, DELETING], {"siblings": DENIED}, "could not be read"),
    "denied, but no one can share it": (
        [DELETING],
        {"siblings": DENIED, "target": {"shares_targets": False}},
        "Delete",
    ),
}
ROLLBACKS = {
    "made by this operation": ([BEGAN, MADE, ROLLING_BACK, DELETING], {}, "Delete"),
    "retained before it": (
        [*RETAINED, BEGAN, MADE, ROLLING_BACK, DELETING],
        {"target": {"created_at": -9010}},
        "existed before",
    ),
    "made anew after that": ([*RETAINED, BEGAN, MADE, ROLLING_BACK, DELETING], {}, "Delete"),
    "denied": (
        [ROLLING_BACK, DELETING],
        {"events": DENIED, "target": {"shares_targets": False}},
        "could not be read",
    ),
}
FAILED_CREATES = {
    "made by it": (AFTER_FAILURE, {}, "Delete"),
    "made by it, with no tag to say so": (AFTER_FAILURE, {"target": {"marked": False}}, "Delete"),
    "older, with no tag": (
        AFTER_FAILURE,
        {"target": {"marked": False, "created_at": -55}},
        "may not be ours",
    ),
    "left by an earlier failure": (AFTER_FAILURE, {"target": {"created_at": -9010}}, "Delete"),
    "retained": ([*RETAINED, *AFTER_FAILURE], {"target": {"created_at": -9010}}, "existed before"),
    "retained after an earlier failure": (
        [it("DELETE_SKIPPED", -8000, "app-It-W"), *AFTER_FAILURE],
        {"target": {"created_at": -9010}},
        "existed before",
    ),
    "the record is behind": (AFTER_FAILURE, {"record": FAILED[-1]}, "Unsure"),
    "a retry has taken it over": (
        AFTER_FAILURE,
        {"record": it("CREATE_COMPLETE", -2, ID)},
        "the current It",
    ),
}
UNDOS = {
    "the replacement failed": (REPLACING, {}, "Delete"),
    "it was cancelled": (CANCELLED, {}, "Delete"),
    "its rollback is under way": (
        [*CANCELLED, it("UPDATE_IN_PROGRESS", 10, OTHER_ID, OLD)],
        {},
        "Delete",
    ),
    "a return to the old properties, which name it too": (
        [*CANCELLED, it("UPDATE_IN_PROGRESS", 10, OTHER_ID, OLD)],
        {"target": {"target": replace(TARGET, of_properties=lambda _: "web")}},
        "Unsure",
    ),
    "another request is under way": (
        [*CANCELLED, it("UPDATE_IN_PROGRESS", 10, OTHER_ID)],
        {},
        "Unsure",
    ),
    "CloudFormation took it": ([*REPLACING, it("UPDATE_COMPLETE", 9, ID)], {}, "the current It"),
    "a failed Create's id carries it, and an Update has worked on it": (
        [*REPLACING, it("UPDATE_FAILED", 9, f"failed-create|0a1b2c3d|{ID}")],
        {},
        "the current It",
    ),
    "CloudFormation took it, and has retained it": (
        [*REPLACING, it("DELETE_SKIPPED", 9, ID)],
        {"record": None, "at": 11},
        "knows it",
    ),
    "an earlier operation replaced it, and failed": (
        [it("UPDATE_IN_PROGRESS", -90, ID), it("UPDATE_COMPLETE", -80, OTHER_ID), *CANCELLED],
        {},
        "knows it",
    ),
    "the events may have yet to say so": (REPLACING, {"record": None, "at": 11}, "Unsure"),
    "it has been deleted since": (
        [*CANCELLED, it("DELETE_IN_PROGRESS", 10, ID), it("DELETE_COMPLETE", 11, ID)],
        {},
        "seen it deleted",
    ),
}


@pytest.mark.parametrize(("events", "given", "expected"), DELETES.values(), ids=DELETES)
def test_a_delete(events, given, expected):
    assert expected in verdict(request("Delete", ID), Cause.DELETE, events, given)


@pytest.mark.parametrize(("events", "given", "expected"), ROLLBACKS.values(), ids=ROLLBACKS)
def test_a_rollback(events, given, expected):
    assert expected in verdict(request("Delete", ID), Cause.ROLLBACK, events, given)


@pytest.mark.parametrize(
    ("events", "given", "expected"), FAILED_CREATES.values(), ids=FAILED_CREATES
)
def test_the_delete_of_a_failed_create(events, given, expected):
    assert expected in verdict(request("Delete", MADE_UP), Cause.FAILED_CREATE, events, given)


@pytest.mark.parametrize(("events", "given", "expected"), UNDOS.values(), ids=UNDOS)
def test_an_undo(events, given, expected):
    given = {"target": {"created_at": 1}} | given
    assert expected in verdict(request("Update", OTHER_ID), Cause.UNDO, events, given)


@pytest.mark.parametrize(
    ("events", "given", "expected"),
    [
        ([CLEANUP, DELETING], {}, False),
        ([ROLLING_BACK, DELETING], {}, True),
        ([ROLLING_BACK, DELETING], {"status": "UPDATE_IN_PROGRESS"}, True),
        ([BEGAN, MADE], {}, BEHIND),
        ([DELETING], {"status": "DELETE_IN_PROGRESS"}, False),
        ([DELETING], {"status": "DELETE_IN_PROGRESS", "root": "DELETE_IN_PROGRESS"}, False),
        ([DELETING], {"status": "DELETE_IN_PROGRESS", "root": "ROLLBACK_IN_PROGRESS"}, True),
        ([DELETING], {"status": "DELETE_IN_PROGRESS", "root": "CREATE_IN_PROGRESS"}, BEHIND),
    ],
)
def test_whether_a_delete_is_part_of_a_rollback(events, given, expected):
    asked = request("Delete", ID)
    assert decide(partial(in_rollback, asked), asked, events, **given) == expected
