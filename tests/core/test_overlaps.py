"""Requests that are still running when the next one, or the next stack, has begun."""

from functools import partial

import pytest

from cfn_settle.core.clock import minutes
from tests.support import cancel_and_crash_on, changes, once, only_for, profile, removable, service


def duplicate_the_next_request(cloud, after):
    def hook(exchange):
        cloud.on_request[cloud.on_request.index(hook)] = lambda _: None
        cloud.redeliver(exchange, after=after)

    cloud.on_request.append(hook)


def hold(cloud, operation, until):
    """Throttle every try at `operation` that one invocation makes, until `until` is true."""

    def pause():
        cloud.aws.throttle(f"*:{operation}", times=3)
        tries = []

        def after(call):
            if call.operation == operation and len(tries) < 3:
                tries.append(call)
                if len(tries) == 3:
                    cloud.timeline.wait(until, minutes(5))

        cloud.after_call.append(after)

    once(cloud.before_call, operation, pause)


def test_a_late_update_does_not_take_the_next_updates_record_for_its_own(cloud, aws, app):
    found = aws.ecs.find(app.given(service(WaitFor="Active")).physical_id)
    app.given(service(TaskDefinition="web:2", WaitFor="Active"))
    [late] = app.last.exchanges
    cloud.redeliver(late, after=5)
    app.given(service(TaskDefinition="web:3"))
    cloud.settle()
    assert found.state["taskDefinition"].endswith("web:3")
    assert "superseded" in late.answers[1].reason


@removable
@pytest.mark.parametrize("by_update", [False, True])
def test_a_replacement_that_is_cancelled_before_it_arrives_makes_nothing(
    cloud, aws, app, subject, by_update
):
    app.stack.rolls_back_by_update = by_update
    app.given(subject.declare(0))
    cloud.sleep(1 - cloud.timeline.time() % 1)
    mark = len(aws.calls)
    app.stack.cancel(after=2.1)
    app.stack.deploy({"It": subject.declare(1)})
    cloud.settle()
    assert subject.creating_call not in changes(aws, mark)
    assert subject.world() == subject.expected(0, 0)


@only_for("ecs", "profile")
def test_a_late_update_does_not_take_its_rollback_for_itself(cloud, aws, app, subject):
    aws.ecs.timing.rollout = aws.ec2.associate_time = 20
    app.given(subject.declare(0, 0))
    cloud.sleep(1 - cloud.timeline.time() % 1)
    duplicate_the_next_request(cloud, after=6)
    app.stack.cancel(after=2.9)
    operation = app.stack.deploy({"It": subject.declare(0, 1)})
    cloud.settle()
    assert operation.status == "UPDATE_ROLLBACK_COMPLETE"
    assert subject.world() == subject.expected(0, 0)


@only_for("profile", "accepter", "association")
def test_a_slow_duplicate_of_a_delete_spares_what_a_new_stack_has_made(cloud, app, subject):
    app.given(subject.declare())
    successor = cloud.stack()
    hold(cloud, subject.removing_call, lambda: successor.record.status == "CREATE_COMPLETE")
    duplicate_the_next_request(cloud, after=15)
    app.delete()
    successor.deploy({"It": subject.declare()})
    cloud.settle()
    assert subject.world() == subject.expected(0, 0)
    assert "CloudFormation has seen it deleted" in app.last.exchanges[0].answers[1].reason


@only_for("profile", "association")
def test_an_undo_that_outlives_its_delete_spares_what_a_new_stack_has_made(cloud, app, subject):
    successor = cloud.stack()
    cloud.aws.ec2.associate_time = cloud.aws.ram.settle_time = 40
    once(cloud.after_call, subject.creating_call, app.stack.cancel)
    hold(cloud, subject.removing_call, lambda: successor.record.status == "CREATE_COMPLETE")
    cloud.on_request.append(lambda _: setattr(cloud, "delivery_delay", 60))
    cloud.on_request.append(lambda e: e.action == "Delete" and setattr(cloud, "delivery_delay", 0))
    app.stack.deploy({"It": subject.declare()})
    successor.deploy({"It": subject.declare()})
    cloud.settle()
    assert subject.world() == subject.expected(0, 0)
    assert "Nothing more is done" in app.last.exchanges[0].answers[0].reason


def test_an_undo_that_reads_its_own_stale_tags_spares_a_new_stacks_profile(cloud, aws, app):
    def respond_after_the_next_stack():
        cloud.put_status, attached_at = lambda: 200, cloud.timeline.time()
        cloud.timeline.wait(lambda: successor.record.status == "CREATE_COMPLETE", minutes(1))
        cloud.before_call.append(partial(show_the_tags_of, attached_at))
        return 200

    def show_the_tags_of(moment, call):
        if call.operation == "DescribeInstances" and cloud.timeline.time() < moment + minutes(1):
            aws.ec2.replica.next_lags.append(cloud.timeline.time() - moment)

    def land_after_the_delete_began():
        app.stack.cancel()
        cloud.sleep(2)

    instance, successor = aws.ec2.add_instance(), cloud.stack()
    aws.ec2.associate_time = 0
    once(cloud.before_call, "AssociateIamInstanceProfile", land_after_the_delete_began)
    once(cloud.before_call, "DisassociateIamInstanceProfile", lambda: cloud.sleep(2))
    cloud.on_request.append(lambda e: setattr(cloud, "delivery_delay", 5 * (e.action == "Delete")))
    cloud.put_status = respond_after_the_next_stack
    app.stack.deploy({"It": profile(instance)})
    successor.deploy({"It": profile(instance)})
    cloud.settle()
    assert app.last.exchanges[0].answers[0].succeeded
    assert instance.profile == "app"


@removable
def test_an_undo_outwaits_a_later_request_that_has_no_use_for_the_target(cloud, app, subject):
    app.given(subject.declare(0))
    cancel_and_crash_on(cloud, app, subject.creating_call)
    app.stack.deploy({"It": subject.declare(1)})
    cloud.delivery_delay = minutes(3)
    app.given(subject.declare(0, 1))
    cloud.settle()
    assert subject.world() == subject.expected(0, 1)


@removable
@pytest.mark.parametrize("then_cancelled", [False, True])
def test_what_a_crashed_replacement_left_is_the_next_ones_to_remove(
    cloud, app, subject, then_cancelled
):
    app.given(subject.declare(0))
    cancel_and_crash_on(cloud, app, subject.creating_call, after=5)
    app.stack.deploy({"It": subject.declare(1)})
    if then_cancelled:
        app.stack.cancel(after=2.7)
    app.stack.deploy({"It": subject.declare(1, 1)})
    cloud.settle()
    app.delete()
    assert subject.world() == []


@pytest.mark.parametrize("after", [1, 2])
def test_a_duplicate_does_not_take_its_twins_profile_for_a_strangers(cloud, aws, app, after):
    def only_tags_lag(call):
        aws.ec2.replica.lag = 6 if call.operation == "DescribeInstances" else 0

    instance = aws.ec2.add_instance()
    app.given(profile(instance, "app"))
    aws.ec2.swap(instance, None)
    cloud.sleep(60)
    cloud.before_call.append(only_tags_lag)
    duplicate_the_next_request(cloud, after)
    app.given(profile(instance, "next", ReplaceExisting=True))
    cloud.settle()
    app.delete()
    assert (instance.profile, instance.tags) == (None, {})


@only_for("profile", "association")
def test_an_undo_sees_a_later_request_that_the_stacks_record_does_not_show_yet(cloud, app, subject):
    app.given(subject.declare(0))
    cancel_and_crash_on(cloud, app, subject.creating_call)
    [cancelled, *_] = app.stack.deploy({"It": subject.declare(1)}).exchanges
    cloud.sleep(cancelled.issued_at + 57 - cloud.timeline.time())
    cloud.records.replica.lag = 20
    mark = len(cloud.aws.calls)
    assert app.deploy(subject.declare(1)).succeeded
    cloud.settle()
    assert subject.world() == subject.expected(1, 0)
    assert subject.creating_call not in changes(cloud.aws, mark)


@removable
def test_a_delete_removes_what_a_cancelled_update_repairs_after_it_began(cloud, app, subject):
    def cancel_in_flight():
        app.stack.cancel()
        cloud.sleep(5)

    app.given(subject.declare(0, 0))
    subject.drift(0)
    cloud.sleep(minutes(5))
    once(cloud.before_call, subject.creating_call, cancel_in_flight)
    app.stack.deploy({"It": subject.declare(0, 1)}, rollback=False)
    assert app.status == "UPDATE_FAILED"
    app.stack.delete()
    cloud.settle()
    assert subject.world() == []


@removable
def test_a_cancelled_return_spares_the_target_that_awaits_cleanup(cloud, app, subject):
    app.given(subject.declare(0))
    assert app.deploy(subject.declare(1), then_fail=True, rollback=False).succeeded
    cloud.sleep(minutes(1))
    app.stack.cancel(after=15)
    app.stack.deploy({"It": subject.declare(0, 1)}, then_fail=True, rollback=False)
    cloud.settle()
    assert [target for target, _ in subject.world()] == [0, 1]
    app.stack.delete()
    assert subject.world() == []


def test_a_failed_return_spares_the_profile_that_awaits_cleanup(aws, app):
    first, second = aws.ec2.add_instance(), aws.ec2.add_instance()
    aws.iam.add_profile("unusable", ec2_lag=1e9)
    app.given(profile(first, "app"))
    app.deploy(profile(second, "app"), then_fail=True, rollback=False)
    assert not app.deploy(profile(first, "unusable", RetryTimeout=30), rollback=False).succeeded
    assert first.profile == "app"
    app.stack.delete()
    assert (first.profile, first.tags) == (None, {})


def test_twins_that_force_deployments_at_the_same_instant_succeed(cloud, aws, app):
    def in_step(call):
        if call.operation == "UpdateService":
            cloud.sleep(-cloud.timeline.time() % 5)

    app.given(service())
    duplicate_the_next_request(cloud, after=0.2)
    cloud.before_call.append(in_step)
    app.given(service(ForceNewDeployment={"EnableForceNewDeployment": True}))
    cloud.settle()
    first, second = (call.at for call in aws.calls if call.operation == "UpdateService")
    assert first == second
    assert all(answer.succeeded for answer in app.last.exchanges[0].answers)


def test_an_undo_beside_its_delete_spares_the_next_stacks_tags(cloud, aws, app):
    def untag_late(call):
        if call.operation == "DeleteTags" and app.last.exchanges[-1].answers:
            cloud.timeline.wait(lambda: instance.tags, 30)

    instance, successor = aws.ec2.add_instance(), cloud.stack()
    aws.ec2.replica.lag = 6
    aws.throttle("cloudformation:*", seconds=5)
    cloud.before_call.append(untag_late)
    app.stack.cancel(after=2.3, by_deleting=True)
    app.stack.deploy({"It": profile(instance)})
    successor.deploy({"It": profile(instance)})
    cloud.settle()
    successor.delete()
    assert (instance.profile, instance.tags) == (None, {})
