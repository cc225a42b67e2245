"""The orders of deploys that a pipeline makes by accident, one at a time."""

import pytest

from tests.ecs_service.support import out_of_band
from tests.move.machine import Move
from tests.move.native import native_service
from tests.move.templates import migrated, text_of
from tests.support import changes, service

named = pytest.mark.parametrize("name", ["", "web"])


def through(cloud, *stages, **world):
    move = Move(cloud, **world)
    for stage in stages:
        assert move.deploy(stage).status in {"CREATE_COMPLETE", "UPDATE_COMPLETE"}
        move.check()
    return move


def last_reason(operation):
    return next(each.outcome.reason for each in operation.exchanges if not each.outcome.succeeded)


@pytest.mark.parametrize(
    "stages",
    [
        ("adopt", "finish"),
        ("per-stack-adopt", "per-stack-finish", "finish"),
        ("adopt", "native", "adopt", "finish"),
        ("released-adopt", "released-finish"),
        ("released-adopt", "finish-of-released"),
        ("released-adopt", "adopt", "released-finish", "finish"),
    ],
)
def test_the_move_changes_only_tags_and_ends_with_a_service_of_ours(cloud, aws, stages):
    move = through(cloud, "native", *stages)
    assert {c.operation for c in aws.calls if c.caller and c.changes} <= {
        "TagResource",
        "UntagResource",
    }
    assert move.serving.tags["cfn-settle:origin"] == "created"
    assert list(move.stack.resources) == ["WebSettled"]
    move.delete()
    assert aws.ecs.active() == []


@named
@pytest.mark.parametrize("stage", ["finish", "per-stack-finish", "finish-of-released"])
def test_a_stack_that_skipped_the_first_deploy_is_refused_the_second(cloud, aws, name, stage):
    move, mark = through(cloud, "native", name=name), len(aws.calls)
    operation = move.deploy(stage)
    assert operation.answer.reason.startswith("This stack still holds the native service Web")
    assert "Deploy the template of `cfn-settle migrate adopt`" in operation.answer.reason
    assert operation.status == "UPDATE_ROLLBACK_COMPLETE"
    assert changes(aws, mark) == []


def test_a_stack_that_cannot_be_read_is_refused_too(cloud, aws):
    move, mark = through(cloud, "native"), len(aws.calls)
    aws.deny("cloudformation:ListStackResources")
    assert "may still hold the native service Web" in move.deploy("finish").answer.reason
    assert changes(aws, mark) == []


def test_a_new_stack_takes_the_finished_template(cloud):
    assert through(cloud, "finish").serving.tags["cfn-settle:origin"] == "created"


@pytest.mark.parametrize("adopting", [None, True])
def test_without_moved_from_the_stacks_own_native_service_is_not_taken(cloud, aws, adopting):
    move = Move(cloud)
    move.stack.deploy({"Web": native_service(ServiceName="web")})
    cloud.records.describe_stack_resources = lambda _: {"StackResources": []}
    operation = move.stack.deploy({"It": service(ServiceName="web", AdoptExisting=adopting)})
    assert operation.answer.reason.startswith(
        "Stack app still manages web under another logical id"
    )
    assert "cfn-settle migrate adopt" in operation.answer.reason
    assert aws.ecs.find(move.stack.resources["Web"].physical_id).tags == {}


@named
@pytest.mark.parametrize("stage", ["adopt", "per-stack-adopt"])
def test_reverting_the_second_deploy_rolls_back_and_leaves_one_service(cloud, aws, name, stage):
    move = through(cloud, "native", "adopt", "finish", name=name)
    operation = move.deploy(stage)
    assert operation.status == "UPDATE_ROLLBACK_COMPLETE"
    assert ("not idempotent" if name else "migrate finish") in last_reason(operation)
    assert aws.ecs.active() == [move.serving.state["serviceArn"]]


def test_with_rollback_disabled_that_second_service_must_go_first(cloud, aws):
    move = through(cloud, "native", "adopt", "finish")
    move.deploy("adopt", rollback=False)
    second = move.stack.resources["Web"]
    assert "AdoptFrom names another service" in last_reason(move.deploy("adopt", rollback=False))
    assert "gave Web a second service" in last_reason(move.deploy("finish", rollback=False))
    out_of_band(aws, second, "DeleteService", force=True)
    assert move.deploy("finish").status == "UPDATE_COMPLETE"
    move.check()


@pytest.mark.parametrize(("done", "failed"), [((), "adopt"), (("adopt",), "native")])
def test_the_second_deploy_is_refused_while_the_native_policy_is_in_doubt(cloud, done, failed):
    move = through(cloud, "native", *done)
    move.deploy(failed, "another-fails", rollback=False)
    for _ in range(2):
        assert "Web may not be retained" in last_reason(move.deploy("finish", rollback=False))
    assert move.deploy("adopt").status == "UPDATE_COMPLETE"
    assert move.deploy("finish").status == "UPDATE_COMPLETE"
    move.check()


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("on_failure", ["ROLLBACK", "DELETE"])
def test_a_new_stack_that_rolls_back_leaves_no_service(cloud, aws, on_failure, nested):
    move = Move(cloud, on_failure=on_failure, nested=nested)
    move.deploy("adopt", "another-fails")
    assert [call.operation for call in aws.calls if call.changes].count("DeleteService") == 1
    assert not any(call.operation == "DeleteService" and not call.caller for call in aws.calls)
    assert aws.ecs.active() == []


@pytest.mark.parametrize("stripped", [False, True])
def test_a_stack_that_is_deleted_between_the_deploys_deletes_its_service(cloud, aws, stripped):
    move = through(cloud, "native", "adopt")
    found = move.serving
    if stripped:
        out_of_band(aws, found, "UntagResource", tagKeys=list(found.tags))
    move.stack.delete()
    assert found.state["status"] == "INACTIVE"


def test_the_released_template_still_leaves_it_running(cloud):
    move = through(cloud, "native", "released-adopt")
    move.stack.delete()
    assert move.serving.state["status"] == "ACTIVE"
    assert move.serving.tags == {}


def test_a_service_that_the_original_retained_is_still_retained():
    retaining = text_of("native").replace(
        "    Properties:", "    DeletionPolicy: Retain\n    Properties:"
    )
    custom = migrated(retaining, "adopt").split("  Web:\n")[0]
    assert "Type: Custom::EcsService" in custom
    assert "DeletionPolicy: Retain\n" in custom


def test_moved_from_alone_does_not_make_someone_elses_service_the_stacks(aws, app):
    found = aws.ecs.add_service(
        cluster="main", serviceName="web", taskDefinition="web:1", desiredCount=1
    )
    app.given(service(AdoptFrom=found.state["serviceArn"], MovedFrom="Web"))
    assert app.delete().succeeded
    assert found.state["status"] == "ACTIVE"


@pytest.mark.parametrize("stage", ["adopt", "released-adopt"])
def test_removing_both_resources_between_the_deploys_names_the_service_that_is_left(cloud, stage):
    move = through(cloud, "native", stage)
    reason = move.stack.deploy({}).answer.reason
    assert move.serving.state["status"] == "ACTIVE"
    assert move.serving.tags == {}
    assert "still uses it" not in reason
    assert "If Web is removed as well, no stack manages it" in reason
