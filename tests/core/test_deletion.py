"""May this target be deleted? The table of docs/lifecycle.md."""

import pytest

from cfn_settle.core.properties import Schema
from cfn_settle.core.protocol.deleting import Remover
from cfn_settle.core.resource import Holding, Removal, Resource
from cfn_settle.core.schema import Property, Text
from tests.core.stacks import (
    DENIED,
    ISSUED,
    MASKED,
    OLD,
    ROOT,
    Waits,
    it,
    root,
    running,
    sibling,
    stack,
)


class Thing(Resource, Holding):
    """It is its own holding, and notes what is done to it."""

    type_name, create, update = "Custom::It", None, None

    @classmethod
    def schema(cls):
        return Schema({"Target": Property(Text())})

    @classmethod
    def target_of(cls, physical_id):
        name, *origin = physical_id.split("|")
        return name if origin and name != "failed-create" else None

    @classmethod
    def physical_ids(cls, target):
        return (f"{target}|adopted",)

    def target_for(self, properties):
        return properties.get("Target")

    def find(self, removal):
        self.removal = removal
        return self

    def give_up(self):
        self.run.note("Delete")

    def leave_to(self, logical_id):
        self.run.note(f"Transfer to {logical_id}")


ID, OTHER_ID, MADE_UP = "web|created", "old|created", "app-It-X"
BEGAN, CLEANUP = stack("UPDATE_IN_PROGRESS", -60), stack("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", -1)
ROLLING_BACK = stack("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", -1)
MADE, DELETING = it("CREATE_COMPLETE", -20, ID), it("DELETE_IN_PROGRESS", 0, ID)
RETAINED = [
    it("CREATE_COMPLETE", -9000, ID),
    it("DELETE_SKIPPED", -8000, ID),
    stack("UPDATE_COMPLETE", -7999),
]
FAILED = [BEGAN, it("CREATE_IN_PROGRESS", -50), it("CREATE_FAILED", -20, MADE_UP)]
AFTER_FAILURE = [*FAILED, it("DELETE_IN_PROGRESS", 0, MADE_UP)]
ELSEWHERE = it("CREATE_COMPLETE", -99, "web|adopted")._replace(stack_id=ROOT)
REPLACING = [BEGAN, it("UPDATE_IN_PROGRESS", 0, OTHER_ID)]
CANCELLED = [*REPLACING, it("UPDATE_FAILED", 9, OTHER_ID)]
ROLLBACK_BEGUN = [*CANCELLED, stack("UPDATE_ROLLBACK_IN_PROGRESS", 9.5)]
CANCELLED_IN_PLACE = [BEGAN, it("UPDATE_IN_PROGRESS", -33, ID), it("UPDATE_FAILED", -2, ID)]


def verdict(action, physical_id, events, given, **cause):
    facts = {"created_at": -30} | given.get("target", {})
    facts |= {name: ISSUED + facts[name] for name in ("created_at", "since") if name in facts}
    reads = {name: value for name, value in given.items() if name != "target"}
    try:
        with running(action, physical_id, events, **reads) as run:
            thing = Thing(run)
            vars(thing).update(facts)
            Remover(thing, Removal("web", physical_id, {}, **cause)).remove()
    except Waits:
        return "Unsure"
    return " ".join(run.notes)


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
        "seen it deleted",
    ),
    "current under another id": (
        [BEGAN, DELETING],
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
        "Transfer to Other",
    ),
    "a sibling uses it, and the list is behind": (
        [sibling("CREATE_COMPLETE", "web|adopted"), CLEANUP, DELETING],
        {"siblings": [sibling("CREATE_IN_PROGRESS", "", at=-9)]},
        "Transfer to Other",
    ),
    "a sibling is being moved off it too": (
        [
            sibling("UPDATE_COMPLETE", "old|adopted"),
            CLEANUP,
            sibling("DELETE_SKIPPED", "other|adopted", at=-0.5),
            DELETING,
        ],
        {"siblings": [sibling("CREATE_COMPLETE", "web|adopted", at=-900)]},
        "Delete",
    ),
    "a sibling has handed it over": (
        [stack("DELETE_IN_PROGRESS", -1), DELETING],
        {"siblings": [sibling("CREATE_COMPLETE", ID)], "target": {"predecessor": "Other"}},
        "Delete",
    ),
    "another stack uses it": (
        [CLEANUP, DELETING],
        {"holders": [ELSEWHERE]},
        "stack root still uses it",
    ),
    "another stack is letting go of it": (
        [CLEANUP, DELETING],
        {"holders": [ELSEWHERE._replace(status="DELETE_IN_PROGRESS")]},
        "Delete",
    ),
    "other stacks cannot be looked for": ([DELETING], {"holders": DENIED}, "could not be read"),
    "the record is ahead of the events": (
        [DELETING],
        {"record": it("DELETE_COMPLETE", 9, ID), "at": 10},
        "seen it deleted",
    ),
    "the whole stack goes": (
        [stack("DELETE_IN_PROGRESS", -1), DELETING],
        {"siblings": [sibling("DELETE_IN_PROGRESS", "web|adopted")]},
        "Delete",
    ),
    "the whole stack goes, and a sibling is retained": (
        [stack("DELETE_IN_PROGRESS", -1), DELETING],
        {"siblings": [sibling("DELETE_SKIPPED", "web|adopted")]},
        "Transfer to Other",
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
    "of unknown age, with no tag": (
        AFTER_FAILURE,
        {"target": {"marked": False, "created_at": -ISSUED}},
        "may not be ours",
    ),
    "left by an earlier failure": (AFTER_FAILURE, {"target": {"created_at": -9010}}, "Delete"),
    "retained": ([*RETAINED, *AFTER_FAILURE], {"target": {"created_at": -9010}}, "existed before"),
    "retained after an earlier failure": (
        [it("DELETE_SKIPPED", -8000, "app-It-W"), *AFTER_FAILURE],
        {"target": {"created_at": -9010}},
        "existed before",
    ),
    "the record is behind": (AFTER_FAILURE, {"record": FAILED[-1]}, "Delete"),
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
        [*ROLLBACK_BEGUN, it("UPDATE_IN_PROGRESS", 10, OTHER_ID, OLD)],
        {},
        "Delete",
    ),
    "the same, with masked properties": (
        [*ROLLBACK_BEGUN, it("UPDATE_IN_PROGRESS", 10, OTHER_ID, MASKED)],
        {},
        "Unsure",
    ),
    "a return to the old properties, which name it too": (
        [*ROLLBACK_BEGUN, it("UPDATE_IN_PROGRESS", 10, OTHER_ID, OLD)],
        {"target": {"target_for": lambda _: "web"}},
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
        "retains it",
    ),
    "an earlier operation replaced it, and failed": (
        [it("UPDATE_IN_PROGRESS", -90, ID), it("UPDATE_COMPLETE", -80, OTHER_ID), *CANCELLED],
        {},
        "has its id",
    ),
    "the events may have yet to say so": (REPLACING, {"lag": 5}, "Unsure"),
    "it has been deleted since": (
        [*CANCELLED, it("DELETE_IN_PROGRESS", 10, ID), it("DELETE_COMPLETE", 11, ID)],
        {},
        "seen it deleted",
    ),
}


@pytest.mark.parametrize(("events", "given", "expected"), DELETES.values(), ids=DELETES)
def test_a_delete(events, given, expected):
    assert expected in verdict("Delete", ID, events, given, settled=True)


@pytest.mark.parametrize(("events", "given", "expected"), ROLLBACKS.values(), ids=ROLLBACKS)
def test_a_rollback(events, given, expected):
    assert expected in verdict("Delete", ID, events, given, settled=True)


@pytest.mark.parametrize(
    ("events", "given", "expected"), FAILED_CREATES.values(), ids=FAILED_CREATES
)
def test_the_delete_of_a_failed_create(events, given, expected):
    assert expected in verdict("Delete", MADE_UP, events, given)


@pytest.mark.parametrize(("events", "given", "expected"), UNDOS.values(), ids=UNDOS)
def test_an_undo(events, given, expected):
    given = {"target": {"created_at": 1}, "at": 12, "lag": 0} | given
    assert expected in verdict("Update", OTHER_ID, events, given, undo=True)


@pytest.mark.parametrize(
    ("physical_id", "expected"), [(MADE_UP, "seen it deleted"), ("", "Delete")]
)
def test_the_undo_of_a_cancelled_create_counts_only_a_delete_that_was_sent(physical_id, expected):
    events = [
        BEGAN,
        it("CREATE_IN_PROGRESS", 0),
        it("CREATE_FAILED", 5, physical_id),
        it("DELETE_COMPLETE", 9, physical_id),
    ]
    given = {"target": {"created_at": 1}, "at": 12, "lag": 0}
    assert expected in verdict("Create", "", events, given, undo=True)


CREATING, CREATED = stack("CREATE_IN_PROGRESS", -60), stack("CREATE_COMPLETE", -9)
GOING = stack("DELETE_IN_PROGRESS", -1)
ROOT_CREATING = root("CREATE_IN_PROGRESS", -99)
ROOT_GOING = root("DELETE_IN_PROGRESS", -2)
NESTED = [CREATING, CREATED, GOING]
# Whether it is a rollback, and whether the whole stack goes.
CAUSES = {
    "cleanup": ([CLEANUP], {}, (False, False)),
    "an update's rollback": ([ROLLING_BACK], {}, (True, False)),
    "the status is behind": ([ROLLING_BACK], {"status": "UPDATE_IN_PROGRESS"}, (True, False)),
    "only the status can be read": ([ROLLING_BACK], {"events": DENIED}, (True, False)),
    "a create's rollback": ([CREATING, stack("ROLLBACK_IN_PROGRESS", -1)], {}, (True, True)),
    "the stack is deleted": ([CREATING, CREATED, GOING], {}, (False, True)),
    "OnFailure=DELETE": ([CREATING, GOING], {}, (True, True)),
    "the same, tried again": (
        [CREATING, stack("DELETE_IN_PROGRESS", -9), stack("DELETE_FAILED", -5), GOING],
        {},
        (True, True),
    ),
    "deleted after its create and a retry failed, with rollback disabled": (
        [
            CREATING,
            stack("CREATE_FAILED", -50),
            stack("UPDATE_IN_PROGRESS", -40),
            stack("UPDATE_FAILED", -30),
            GOING,
        ],
        {},
        (True, True),
    ),
    "deleted after an update failed": (
        [CREATING, CREATED, stack("UPDATE_IN_PROGRESS", -8), stack("UPDATE_FAILED", -7), GOING],
        {},
        (False, True),
    ),
    "the root is deleted": (
        NESTED,
        {"root": [ROOT_CREATING, root("CREATE_COMPLETE", -8), ROOT_GOING]},
        (False, True),
    ),
    "the root rolls back": (
        NESTED,
        {"root": [ROOT_CREATING, root("ROLLBACK_IN_PROGRESS", -2)]},
        (True, True),
    ),
    "the root has OnFailure=DELETE": (NESTED, {"root": [ROOT_CREATING, ROOT_GOING]}, (True, True)),
}


@pytest.mark.parametrize(("events", "given", "expected"), CAUSES.values(), ids=CAUSES)
def test_why_a_delete_is_sent(events, given, expected):
    with running("Delete", ID, [*events, DELETING], **given) as run:
        thing = Thing(run)
        Remover(thing, Removal("web", ID, {}, settled=True)).remove()
    assert (thing.removal.rollback, thing.removal.whole_stack) == expected


def test_a_nested_stacks_delete_waits_for_its_root_to_say_why():
    given = {"root": [ROOT_CREATING]}
    assert verdict("Delete", ID, [*NESTED, DELETING], given, settled=True) == "Unsure"
