"""What a user retained survives, whatever becomes of adding it back."""

from dataclasses import replace

import pytest

from cfn_settle.core.clock import minutes
from tests.support import once, only_for, profile, service

DAY = minutes(24 * 60)


@pytest.fixture(params=["DeletionPolicy", "UpdateReplacePolicy"])
def retained(request, cloud, stack, subject):
    """Target 0, which the stack let go of a day ago."""
    stack.deploy({"It": subject.declare(0, retain=True)})
    stack.deploy({} if request.param == "DeletionPolicy" else {"It": subject.declare(1)})
    cloud.sleep(DAY)
    gone = []
    cloud.after_call.append(lambda _: (0, 0) in subject.world() or gone.append(cloud.aws.calls[-1]))
    yield
    cloud.settle()
    assert (0, 0) in subject.world()
    assert gone == []


def test_it_survives_a_misspelt_property(app, subject, retained):
    assert not app.deploy(subject.declare(0, Nonsense=1)).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


@pytest.mark.parametrize("lag", [0, 30])
def test_it_survives_a_rollback_after_it_was_added_back(cloud, app, subject, retained, lag):
    cloud.records.replica.lag = cloud.records.events_lag = lag
    assert app.deploy(subject.declare(0), then_fail=True).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


@pytest.mark.parametrize("after", [2.1, 3, 14])
def test_it_survives_a_cancellation(app, subject, retained, after):
    app.stack.cancel(after=after)
    app.stack.deploy({"It": subject.declare(0)}, then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


def test_it_can_be_added_back_after_such_failures(app, subject, retained):
    app.deploy(subject.declare(0, Nonsense=1))
    app.deploy(subject.declare(0), then_fail=True)
    app.deploy(subject.declare(0), then_fail=True)
    assert app.given(subject.declare(0, retain=True))


def test_it_survives_the_stack_after_a_failure_with_rollback_disabled(cloud, app, subject):
    app.given(subject.declare(retain=True))
    app.stack.deploy({})
    app.deploy(subject.declare(Nonsense=1), rollback=False)
    assert app.delete().succeeded
    assert subject.world() == subject.expected(0, 0)


@pytest.mark.parametrize("subject", ["ecs"], indirect=True)
def test_a_service_that_was_added_back_is_the_stacks_to_delete_again(app, subject):
    arn = app.given(subject.declare(retain=True)).physical_id
    app.stack.deploy({})
    app.deploy(subject.declare(Nonsense=1))
    assert app.last.sent("Delete")[0].outcome.reason == (
        f"{arn} was not deleted: it existed before this stack operation."
    )
    assert app.given(subject.declare()).physical_id == arn
    app.delete()
    assert subject.world() == []


@only_for("profile", "accepter", "association")
@pytest.mark.parametrize("skipped", ["before", "after"])
def test_a_shared_target_survives_the_stack_if_either_resource_is_retained(stack, subject, skipped):
    stack.deploy({"Maker": subject.declare(), "Keeper": subject.declare(retain=True)})
    if skipped == "after":
        stack.resources = dict(reversed(stack.resources.items()))
    assert "resource Keeper still uses it" in stack.delete().answer.reason
    assert subject.world() == subject.expected(0, 0)


@only_for("profile", "accepter", "association")
def test_a_shared_target_goes_with_the_stack_if_neither_is(stack, subject):
    stack.deploy({"Maker": subject.declare(), "User": subject.declare()})
    stack.delete()
    assert subject.world() == []


def test_a_rollback_puts_back_the_retained_profile_that_was_changed(aws, app):
    instance = aws.ec2.add_instance()
    app.given(profile(instance, "app", retain=True))
    app.stack.deploy({})
    assert app.deploy(profile(instance, "next"), then_fail=True).succeeded
    assert instance.profile == "app"


@pytest.mark.parametrize("subject", ["ecs", "profile", "association"], indirect=True)
def test_what_a_failed_create_left_a_day_ago_is_not_taken_for_retained(cloud, app, subject):
    once(cloud.after_call, subject.creating_call, lambda: subject.blind())
    assert not app.deploy(subject.declare(), rollback=False).succeeded
    cloud.aws.heal()
    cloud.sleep(DAY)
    app.given(subject.declare())
    app.delete()
    assert subject.world() == []


@pytest.mark.parametrize("physical_id", ["{}", "failed-create|0a1b2c3d|{}", "app-It-MADEUP"])
def test_a_delete_with_adopt_from_only_releases_a_service_that_was_ours(
    cloud, aws, app, physical_id
):
    arn = app.given(service(ServiceName="web")).physical_id

    def rewrite(exchange):
        exchange.event["ResourceProperties"]["AdoptFrom"] = arn

    app.stack.resources["It"] = replace(
        app.stack.resources["It"], physical_id=physical_id.format(arn)
    )
    cloud.on_request.append(rewrite)
    assert "released and keeps running" in app.delete().reason
    assert (aws.ecs.active(), aws.ecs.find(arn).tags) == ([arn], {})
