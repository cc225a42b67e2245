"""Ways to deploy a stack that change what its events say, or when its resources are ready."""

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Refused
from tests.ecs_service.support import out_of_band
from tests.support import (
    TGW,
    App,
    accepter,
    once,
    only_for,
    profile,
    removable,
    service,
)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("lag", [0, 30])
def test_a_create_that_is_deleted_on_failure_stays_in_the_share(cloud, aws, nested, lag):
    cloud.records.replica.lag = cloud.records.events_lag = lag
    share, stack = aws.ram.add_share([TGW]), cloud.stack(nested=nested)
    aws.ram.invite(share)
    stack.on_failure = "DELETE"
    operation = stack.deploy({"It": accepter(share)}, then_fail=True)
    assert operation.status == "DELETE_COMPLETE"
    assert "this is a rollback" in operation.sent("Delete")[0].outcome.reason
    assert share.member
    assert App(cloud.stack()).deploy(accepter(share)).succeeded


@removable
@pytest.mark.parametrize("fails", ["a sibling", "itself"])
def test_a_create_that_is_deleted_on_failure_removes_what_it_made(app, subject, fails):
    app.stack.on_failure = "DELETE"
    app.deploy(subject.failing() if fails == "itself" else subject.declare(), then_fail=True)
    assert app.status == "DELETE_COMPLETE"
    assert subject.world() == []


def fail_before_any_change(cloud, app, subject, declared):
    refusal = Refused("UnheardOf", "No.")
    cloud.aws.fail(f"{subject.reading_action.partition(':')[0]}:*", refusal)
    assert not app.deploy(declared, rollback=False).succeeded
    cloud.aws.heal()


@pytest.mark.parametrize("option", ["no_echo", "transformed"])
def test_the_retry_of_a_failed_update_applies_it(cloud, app, subject, option):
    setattr(app.stack, option, True)
    app.given(subject.declare(0, 0))
    fail_before_any_change(cloud, app, subject, subject.declare(0, 1))
    app.given(subject.declare(0, 1))
    assert subject.world() == subject.expected(0, 1)


@pytest.mark.parametrize("option", ["no_echo", "transformed"])
def test_the_retry_of_a_failed_replacement_replaces(cloud, app, subject, option):
    setattr(app.stack, option, True)
    app.given(subject.declare(0))
    fail_before_any_change(cloud, app, subject, subject.declare(1))
    app.given(subject.declare(1))
    assert subject.world() == subject.expected(1, 0)


@only_for("ecs")
@pytest.mark.parametrize("no_echo", [False, True])
def test_a_retry_does_not_cut_a_scaled_service_back(cloud, aws, app, subject, no_echo):
    app.stack.no_echo = no_echo
    live = aws.ecs.find(app.given(subject.declare(0, 0, DesiredCount=2)).physical_id)
    out_of_band(aws, live, desiredCount=9)
    fail_before_any_change(cloud, app, subject, subject.declare(0, 1, DesiredCount=2))
    app.given(subject.declare(0, 1, DesiredCount=2))
    assert live.state["desiredCount"] == 9
    assert subject.world() == subject.expected(0, 1)


@only_for("profile")
def test_a_quick_retry_sees_what_the_cancelled_create_did(cloud, aws, app, subject):
    aws.ec2.replica.lag = 6
    once(cloud.after_call, subject.creating_call, app.stack.cancel)
    app.stack.deploy({"It": subject.declare(0, 0)}, rollback=False)
    app.given(subject.declare(0, 1))
    cloud.settle()
    app.delete()
    assert subject.world() == []


def late_cluster(cloud):
    cloud.timeline.spawn(lambda: cloud.aws.ecs.add_cluster("late"), after=minutes(2))
    return service(Cluster="late")


def late_instance(cloud):
    return profile(cloud.aws.ec2.add_instance(after=minutes(2)))


def late_profile(cloud):
    cloud.timeline.spawn(lambda: cloud.aws.iam.add_profile("late"), after=minutes(2))
    return profile(cloud.aws.ec2.add_instance(), "late")


@pytest.mark.parametrize("declare", [late_cluster, late_instance, late_profile])
@pytest.mark.parametrize(("express", "nested"), [(False, False), (True, False), (True, True)])
def test_only_in_express_mode_is_a_missing_name_waited_for(cloud, declare, express, nested):
    answer = App(cloud.stack(nested=nested)).deploy(declare(cloud), express=express)
    assert answer.succeeded == express
    assert (answer.took < 25) != express


@pytest.mark.parametrize(("given", "seconds"), [({}, minutes(10)), ({"RetryTimeout": 20}, 20)])
def test_a_typo_still_fails_in_express_mode(app, given, seconds):
    answer = app.deploy(service(Cluster="typo", **given), express=True)
    assert "typo" in answer.reason
    assert answer.took == pytest.approx(seconds, abs=5)


def test_every_type_deploys_in_express_mode(app, subject):
    assert not app.deploy(subject.failing(), express=True).succeeded
    assert app.status == "CREATE_FAILED"
    assert app.deploy(subject.declare(), express=True).succeeded
    assert subject.world() == subject.expected(0, 0)
