"""Reads, of the target or of the stack, that still show an earlier operation."""

import pytest

from cfn_settle.core.clock import minutes
from tests.support import cancel_and_crash_on, changes, once, only_for, profile, removable


@only_for("ecs")
def test_a_stale_sight_of_the_deployment_that_a_rollback_ended_is_no_takeover(
    cloud, aws, app, subject
):
    app.given(subject.declare())

    def go_stale(call):
        if call.operation == "UpdateService" and "broken" not in str(call.params):
            aws.ecs.replica.next_lags.extend([8, 8])

    cloud.after_call.append(go_stale)
    app.deploy(subject.failing())
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert subject.world() == subject.expected(0, 0)


@only_for("ecs")
def test_an_undo_is_not_satisfied_by_a_stale_sight_of_an_earlier_namesake(cloud, aws, app, subject):
    for target in (1, 0):
        app.given(subject.declare(target))

    def cancel_and_go_stale():
        app.stack.cancel()
        aws.ecs.replica.lag = 9

    once(cloud.after_call, "CreateService", cancel_and_go_stale)
    app.stack.deploy({"It": subject.declare(1)})
    cloud.settle()
    assert subject.world() == subject.expected(0, 0)


@only_for("ecs")
def test_a_retry_does_not_build_on_a_stale_sight_of_what_a_cancelled_one_changed(
    cloud, aws, app, subject
):
    app.given(subject.declare(0))
    cancel_and_crash_on(cloud, app, "CreateService")
    app.stack.deploy({"It": subject.declare(1, 0)}, rollback=False)
    cloud.sleep(30)
    aws.ecs.replica.lag = 6
    cancel_and_crash_on(cloud, app, "UpdateService")
    app.stack.deploy({"It": subject.declare(1, 1)}, rollback=False)
    app.given(subject.declare(1, 0))
    assert subject.world() == subject.expected(1, 0)


@pytest.mark.parametrize("stale_reads", [1, 6])
def test_a_delete_that_first_reads_the_tags_from_before_an_update(aws, app, stale_reads):
    instance = aws.ec2.add_instance()
    app.given(profile(instance, "app"))
    app.given(profile(instance, "next"))
    aws.ec2.replica.next_lags.extend([app.last.answer.took + 5] * stale_reads)
    assert app.delete().reason == ""
    assert (instance.profile, instance.tags) == (None, {})


def test_a_delete_that_first_reads_the_claim_of_a_crashed_replacement(cloud, aws, app):
    first, second = (aws.ec2.add_instance("stopped") for _ in range(2))
    app.given(profile(first))
    cancel_and_crash_on(cloud, app, "AssociateIamInstanceProfile")
    app.stack.deploy({"It": profile(second, "next")})
    app.given(profile(second, "app"))
    aws.ec2.replica.next_lags.append(app.last.answer.took + app.last.exchanges[-1].outcome.took + 5)
    assert app.delete().reason == ""
    assert (second.profile, second.tags) == (None, {})


def test_a_return_to_an_instance_is_not_fooled_by_a_stale_sight_of_its_old_claim(cloud, aws, app):
    first, second = (aws.ec2.add_instance("stopped") for _ in range(2))
    app.given(profile(first))
    cloud.sleep(60)
    app.given(profile(second))
    aws.ec2.replica.lag = 8
    app.given(profile(first))
    assert first.profile == "app"


def test_an_update_does_not_build_on_a_stale_sight_from_before_the_last_one(cloud, aws, app):
    instance = aws.ec2.add_instance("stopped")
    app.given(profile(instance, "app"))
    cloud.sleep(60)
    app.given(profile(instance, "next"))
    aws.ec2.replica.lag = 8
    assert app.deploy(profile(instance, "legacy")).succeeded
    assert instance.profile == "legacy"


@removable
@pytest.mark.parametrize("fresh", ["DescribeStackResource", "DescribeStackEvents"])
def test_a_stale_read_after_a_fresh_one_does_not_undo_what_cloudformation_took(
    cloud, app, subject, fresh
):
    def fall_behind_once_it_shows(call):
        if call.operation == fresh and app.stack.resources["It"].physical_id != old.physical_id:
            cloud.records.replica.lag = cloud.records.events_lag = 30
            cloud.sleep(1.5)

    old = app.given(subject.declare(0))
    cloud.sleep(minutes(1))
    cloud.records.replica.lag = 0 if fresh == "DescribeStackResource" else 30
    cloud.records.events_lag = 0 if fresh == "DescribeStackEvents" else 30
    cloud.after_call.append(fall_behind_once_it_shows)
    app.given(subject.declare(1))
    cloud.settle()
    assert subject.world() == subject.expected(1, 0)


def test_a_cancelled_create_makes_nothing_on_reads_that_lag_then_fail(cloud, aws, app, subject):
    cloud.records.replica.lag = cloud.records.events_lag = 30
    app.stack.deploy({})
    cloud.timeline.spawn(lambda: aws.throttle("cloudformation:*", seconds=40), after=17)
    app.stack.cancel(after=3)
    mark = len(aws.calls)
    app.stack.deploy({"It": subject.declare()}, rollback=False)
    cloud.settle()
    assert changes(aws, mark) == []


@only_for("ecs", "profile")
@pytest.mark.parametrize("records_lag_too", [False, True])
def test_a_quick_retry_does_not_take_the_failed_updates_events_for_its_own(
    cloud, app, subject, records_lag_too
):
    def lag_to_just_after_its_start(_):
        began = app.stack.operations[-2].exchanges[0].issued_at
        cloud.records.events_lag = lag = cloud.timeline.time() - began
        cloud.records.replica.lag = lag if records_lag_too else 0

    app.given(subject.declare(0, 0))
    cloud.sleep(minutes(1))
    cloud.records.replica.lag = cloud.records.events_lag = 30
    app.stack.cancel(after=3)
    app.stack.deploy({"It": subject.declare(0, 1)}, rollback=False)
    cloud.on_request.append(lag_to_just_after_its_start)
    app.given(subject.declare(0, 1))
    assert subject.world() == subject.expected(0, 1)


@pytest.mark.parametrize("listed", [True, False])
def test_a_retried_create_waits_until_the_stack_shows_more_than_the_failed_one(
    cloud, aws, app, subject, listed
):
    """Otherwise it overtakes a cancelled Create, which cannot see it and undoes its work."""

    def lag_to_just_after_its_start(_):
        cloud.records.replica.lag = cloud.records.events_lag = cloud.timeline.time() - began
        cloud.records.replica.next_lags.extend([] if listed else [60])
        cloud.on_request[-1] = lambda _: None

    app.deploy(subject.declare(Nonsense=1), rollback=False)
    began = app.last.exchanges[0].issued_at
    cloud.on_request.append(lag_to_just_after_its_start)
    app.given(subject.declare())
    shown_at = app.last.exchanges[0].issued_at + cloud.records.events_lag
    assert min(call.at for call in aws.calls if call.changes) >= shown_at
    assert subject.world() == subject.expected(0, 0)
