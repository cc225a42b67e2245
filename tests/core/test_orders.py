"""Orders of events that make a careless provider destroy or orphan something, for every type."""

import pytest

from cfn_settle.core.clock import minutes
from tests.support import changes, once

not_for_ecs = pytest.mark.parametrize(
    "subject", ["profile", "accepter", "association"], indirect=True
)


def nothing_left(subject):
    """An account stays in a share after a rollback, on purpose."""
    return subject.stays_after_rollback or subject.world() == []


def only(subject, target, variant=0):
    world, expected = subject.world(), subject.expected(target, variant)
    return expected[0] in world if subject.stays_after_rollback else world == expected


def test_create_update_replace_and_delete(app, subject):
    created = app.given(subject.declare(0, 0))
    assert subject.world() == subject.expected(0, 0)
    updated = app.given(subject.declare(0, 1))
    assert subject.world() == subject.expected(0, 1)
    assert (updated.physical_id, updated.data.keys()) == (created.physical_id, created.data.keys())
    assert app.given(subject.declare(1, 1)).physical_id != created.physical_id
    assert subject.world() == subject.expected(1, 1)
    assert app.delete().succeeded
    assert subject.world() == []


def test_a_replacement_leaves_the_old_one_for_the_cleanup(cloud, app, subject):
    app.given(subject.declare(0))
    at_cleanup = []
    cloud.on_request.append(lambda _: at_cleanup.append(subject.world()))
    app.given(subject.declare(1))
    assert at_cleanup[-1] == subject.expected(0, 0) + subject.expected(1, 0)


def test_a_create_cancelled_before_it_starts_changes_nothing(cloud, aws, app, subject):
    cloud.on_request.append(lambda _: setattr(cloud, "delivery_delay", 0.2))
    cloud.delivery_delay = 90
    app.stack.cancel(after=10)
    operation = app.stack.deploy({"It": subject.declare()})
    cloud.settle()
    assert operation.status == "ROLLBACK_COMPLETE"
    assert changes(aws) == []
    assert "no longer waits" in operation.exchanges[0].answers[0].reason


@pytest.mark.parametrize("call_takes", [0, 0.6, 9], ids=["just-after", "during", "before"])
def test_a_made_up_id_arrives_around_the_create_call(cloud, app, subject, call_takes):
    def cancel():
        app.stack.cancel()
        cloud.sleep(call_takes)

    once(cloud.before_call, subject.creating_call, cancel)
    operation = app.stack.deploy({"It": subject.declare()})
    cloud.settle()
    [delete] = operation.sent("Delete")
    assert delete.event["PhysicalResourceId"].startswith("app-It-")
    assert operation.status == "ROLLBACK_COMPLETE"
    assert nothing_left(subject)


def test_a_create_call_that_lands_after_the_delete_is_undone(cloud, app, subject):
    def cancel():
        app.stack.cancel()
        cloud.timeline.wait(lambda: app.status == "ROLLBACK_COMPLETE", minutes(2))

    once(cloud.before_call, subject.creating_call, cancel)
    app.stack.deploy({"It": subject.declare()})
    cloud.settle()
    assert subject.creating_call in changes(cloud.aws)
    assert nothing_left(subject)


def test_a_create_that_succeeds_unheard_is_found_by_its_delete(cloud, app, subject):
    def lose_the_answer():
        cloud.put_status = lambda: 200
        app.stack.cancel()
        cloud.sleep(1)
        return 200

    cloud.put_status = lose_the_answer
    operation = app.stack.deploy({"It": subject.declare()})
    assert operation.exchanges[0].cancelled
    assert operation.exchanges[0].answers[0].succeeded
    assert nothing_left(subject)


def test_a_failed_create_is_removed_by_its_delete(app, subject):
    assert not app.deploy(subject.failing()).succeeded
    assert app.status == "ROLLBACK_COMPLETE"
    assert nothing_left(subject)


def test_a_failed_replacement_leaves_the_old_one_and_nothing_else(app, subject):
    old = app.given(subject.declare(0))
    answer = app.deploy(subject.failing(1))
    assert (answer.succeeded, answer.physical_id) == (False, old.physical_id)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert app.stack.resources["It"].physical_id == old.physical_id
    assert only(subject, 0)


def test_a_cancelled_replacement_is_undone(cloud, app, subject):
    app.given(subject.declare(0))
    once(cloud.after_call, subject.creating_call, app.stack.cancel)
    operation = app.stack.deploy({"It": subject.declare(1)})
    cloud.settle()
    assert operation.exchanges[0].cancelled
    assert operation.status == "UPDATE_ROLLBACK_COMPLETE"
    assert only(subject, 0)


@pytest.mark.parametrize("by_update", [False, True])
def test_a_replacement_is_rolled_back_under_either_reading(app, subject, by_update):
    app.stack.rolls_back_by_update = by_update
    app.given(subject.declare(0))
    app.deploy(subject.declare(1), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert only(subject, 0)
    app.delete()
    assert (0, 0) not in subject.world()


def test_a_replacement_and_back_again(app, subject):
    first = app.given(subject.declare(0))
    app.given(subject.declare(1))
    assert app.given(subject.declare(0)).physical_id == first.physical_id
    assert subject.world() == subject.expected(0, 0)


def test_rollback_after_an_update_to_invalid_properties(aws, app, subject):
    old = app.given(subject.declare(0))
    mark = len(aws.calls)
    assert not app.deploy(subject.declare(1, 1, Nonsense=1)).succeeded
    rollback = app.last.exchanges[1].outcome
    assert (rollback.succeeded, rollback.physical_id) == (True, old.physical_id)
    assert rollback.data == old.data
    assert subject.removing_call not in changes(aws, mark)
    assert subject.world() == subject.expected(0, 0)


def test_delete_follows_a_create_with_invalid_properties(aws, app, subject):
    app.deploy(subject.declare(Nonsense=[{}]))
    assert app.last.sent("Delete")[0].outcome.succeeded
    assert changes(aws) == []


def test_every_request_delivered_twice_at_once(cloud, app, subject):
    cloud.on_request.append(lambda exchange: cloud.redeliver(exchange, after=0.2))
    for step in [(0, 0), (0, 1), (1, 1)]:
        app.given(subject.declare(*step))
        cloud.settle()
        assert subject.world() == subject.expected(*step)
    app.delete()
    cloud.settle()
    assert subject.world() == []
    for exchange in cloud.exchanges.values():
        assert {(a.succeeded, a.physical_id) for a in exchange.answers} == {
            (True, exchange.outcome.physical_id)
        }


@pytest.mark.parametrize("delay", [minutes(3), minutes(90)])
def test_every_request_delivered_again_after_the_stack_has_moved_on(
    cloud, aws, app, subject, delay
):
    for step in [(0, 0), (0, 1), (1, 1), (0, 0)]:
        app.given(subject.declare(*step))
    cloud.sleep(delay)
    mark = len(aws.calls)
    for exchange in cloud.exchanges.values():
        cloud.redeliver(exchange)
        cloud.settle()
        assert exchange.action == "Delete" or len(exchange.answers) == 1
    assert subject.world() == subject.expected(0, 0)
    assert set(changes(aws, mark)) <= {"DisassociateResourceShare"}


def test_a_create_delivered_again_after_the_stack_is_gone_makes_nothing(cloud, app, subject):
    app.given(subject.declare())
    create = app.last.exchanges[0]
    app.delete()
    cloud.redeliver(create, after=minutes(3))
    cloud.settle()
    assert subject.world() == []


def test_a_delete_delivered_again_spares_what_a_new_stack_has_made(cloud, app, subject):
    app.given(subject.declare())
    app.delete()
    assert cloud.stack().deploy({"It": subject.declare()}).answer.succeeded
    cloud.redeliver(app.last.exchanges[0])
    cloud.settle()
    assert subject.world() == subject.expected(0, 0)


@pytest.mark.parametrize("then", ["replaced", "removed", "deleted"])
def test_a_late_create_does_not_undo_what_was_retained(cloud, app, subject, then):
    app.given(subject.declare(0, retain=True))
    create = app.last.exchanges[0]
    if then == "deleted":
        app.stack.delete()
    else:
        app.stack.deploy({"It": subject.declare(1)} if then == "replaced" else {})
    cloud.redeliver(create, after=minutes(3))
    cloud.settle()
    assert (0, 0) in subject.world()


@not_for_ecs
@pytest.mark.parametrize("records_lag", [0, 3])
def test_a_renamed_logical_id_keeps_the_target_and_holds_it_as_adopted(
    cloud, stack, subject, records_lag
):
    stack.deploy({"Old": subject.declare()})
    cloud.records.replica.lag = records_lag
    renamed = stack.deploy({"New": subject.declare()})
    assert "resource New still uses it" in renamed.sent("Delete")[0].outcome.reason
    assert subject.world() == subject.expected(0, 0)
    assert stack.delete().status == "DELETE_COMPLETE"
    assert subject.world() == subject.expected(0, 0)


@not_for_ecs
def test_a_resource_that_is_named_like_its_stack_keeps_the_target_too(cloud, subject):
    stack = cloud.stack("Network")
    stack.deploy({"Old": subject.declare()})
    renamed = stack.deploy({"Network": subject.declare()})
    assert subject.world() == subject.expected(0, 0)
    assert "resource Network still uses it" in renamed.sent("Delete")[0].outcome.reason


@not_for_ecs
def test_a_rename_that_is_rolled_back_leaves_the_first_owner_in_charge(stack, subject):
    stack.deploy({"Old": subject.declare()})
    stack.deploy({"New": subject.declare()}, then_fail=True)
    assert subject.world() == subject.expected(0, 0)
    stack.delete()
    assert subject.world() == []


def test_a_failed_attempts_delete_spares_what_its_retry_made(cloud, app, subject):
    once(cloud.after_call, subject.creating_call, lambda: cloud.aws.deny("ecs:DescribeServices"))
    for action in (
        "ec2:DescribeInstances",
        "ram:GetResourceShares",
        "ram:GetResourceShareAssociations",
    ):
        once(cloud.after_call, subject.creating_call, lambda action=action: cloud.aws.deny(action))
    assert not app.deploy(subject.declare(), rollback=False).succeeded
    cloud.aws.heal()
    cloud.sleep(minutes(1))
    assert app.deploy(subject.declare()).succeeded
    assert app.last.sent("Delete")[0].outcome.succeeded
    assert subject.world() == subject.expected(0, 0)


@not_for_ecs
@pytest.mark.parametrize("read", ["ListStackResources", "DescribeStackResource", "DescribeStacks"])
def test_delete_keeps_the_target_when_the_stack_cannot_be_read(aws, app, subject, read):
    app.given(subject.declare())
    aws.deny(f"cloudformation:{read}")
    answer = app.stack.deploy({}).answer
    assert answer.succeeded
    assert "was not deleted: the stack could not be read" in answer.reason
    assert subject.world() == subject.expected(0, 0)


def test_delete_outlasts_a_throttled_cloudformation(aws, app, subject):
    app.given(subject.declare())
    aws.throttle("cloudformation:*", seconds=minutes(2))
    assert app.delete().succeeded
    assert subject.world() == []


def test_throttling_that_outlasts_boto3s_retries_is_waited_out(aws, app, subject):
    for service in ("ecs", "ec2", "ram"):
        aws.throttle(f"{service}:*", seconds=minutes(20))
    assert app.deploy(subject.declare()).took > minutes(19)
    assert subject.world() == subject.expected(0, 0)


def test_every_type_goes_on_through_a_hand_off(cloud, aws, app, subject):
    cloud.functions.timeout = 30
    aws.ecs.timing.rollout = aws.ec2.associate_time = aws.ram.settle_time = 50
    app.given(subject.declare())
    assert subject.world() == subject.expected(0, 0)
    assert app.delete().succeeded
    assert subject.world() == []
    assert "Invoke" in [call.operation for call in aws.calls]
