"""Stack reads that lag, are throttled or are denied, and stacks that are large or nested."""

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Refused
from tests.simulation.functions import Crash
from tests.support import (
    TGW,
    App,
    accepter,
    cancel_and_crash_on,
    changes,
    once,
    profile,
    removable,
    service,
)

TOO_MANY = Refused("TooManyRequestsException", "Rate Exceeded.", 429)


@pytest.mark.parametrize("seconds", [55, minutes(8)])
def test_a_retrying_update_does_not_overwrite_its_rollback(cloud, aws, app, seconds):
    found = aws.ecs.find(app.given(service()).physical_id)
    group = aws.elb.add_target_group("web", attached_after=45)
    once(cloud.after_call, "UpdateService", lambda: cloud.sleep(25))
    app.stack.cancel(after=5)
    app.stack.deploy({"It": service(TaskDefinition="web:2", behind=group)})
    aws.throttle("cloudformation:*", seconds=seconds)
    mark = len(aws.calls)
    cloud.settle()
    assert changes(aws, mark) == []
    assert found.state["taskDefinition"].endswith("web:1")


@pytest.mark.parametrize("then", ["updated", "removed"])
def test_a_late_create_waits_out_a_throttled_read(cloud, aws, app, subject, then):
    app.given(subject.declare(0, 0))
    [create] = app.last.exchanges
    app.stack.deploy({"It": subject.declare(0, 1)} if then == "updated" else {})
    cloud.sleep(minutes(3))
    subject.offer()
    mark = len(aws.calls)
    aws.throttle("cloudformation:*", seconds=20)
    cloud.redeliver(create)
    cloud.settle()
    assert changes(aws, mark) == []


@removable
@pytest.mark.parametrize("pause", [0, 10, 20])
def test_a_throttled_retry_does_not_overtake_the_undo_of_a_cancelled_create(
    cloud, aws, app, subject, pause
):
    cloud.records.replica.lag = cloud.records.events_lag = 30
    app.stack.cancel(after=3)
    app.stack.deploy({"It": subject.declare()}, rollback=False)
    cloud.sleep(pause)
    aws.throttle("cloudformation:*", seconds=5)
    assert app.deploy(subject.declare(), rollback=False).succeeded
    cloud.settle()
    assert subject.world() == subject.expected(0, 0)


def test_a_create_waits_out_a_throttled_read(cloud, aws, app, subject):
    aws.throttle("cloudformation:DescribeStackEvents", seconds=minutes(5))
    over_at = aws.account.now + minutes(5)
    app.given(subject.declare())
    assert min(call.at for call in aws.calls if call.changes) >= over_at
    assert subject.world() == subject.expected(0, 0)


@pytest.mark.parametrize("lag", [0, 30])
def test_a_roots_rollback_does_not_leave_a_nested_stacks_share(cloud, aws, lag):
    cloud.records.replica.lag = cloud.records.events_lag = lag
    share = aws.ram.add_share([TGW])
    aws.ram.invite(share)
    operation = cloud.stack(nested=True).deploy({"It": accepter(share)}, then_fail=True)
    assert "this is a rollback" in operation.sent("Delete")[0].outcome.reason
    assert share.member
    assert App(cloud.stack(nested=True)).deploy(accepter(share)).succeeded


def test_a_nested_stack_that_is_deleted_with_its_root_removes_its_target(cloud, subject):
    app = App(cloud.stack(nested=True))
    app.given(subject.declare())
    assert app.delete().took < 30
    assert subject.world() == []


@removable
def test_a_roots_rollback_removes_what_a_nested_stack_made(cloud, subject):
    cloud.stack(nested=True).deploy({"It": subject.declare()}, then_fail=True)
    assert subject.world() == []


@pytest.mark.parametrize("how", ["with-the-stack", "from-the-template"])
def test_30_deletes_in_a_stack_of_500_at_one_read_a_second(cloud, aws, stack, how):
    instances = [aws.ec2.add_instance() for _ in range(30)]
    stack.parallel = True
    stack.pad(470)
    stack.deploy({f"Profile{number}": profile(each) for number, each in enumerate(instances)})
    cloud.settle()
    aws.limit("cloudformation:*", per_second=1)
    operation = stack.delete() if how == "with-the-stack" else stack.deploy({})
    assert [each.id for each in instances if each.profile or each.tags] == []
    assert max(exchange.outcome.took for exchange in operation.exchanges) < minutes(10)


def test_a_retained_sibling_protects_the_target_wherever_the_stack_lists_it(aws, stack):
    instance = aws.ec2.add_instance()
    stack.pad(498)
    stack.deploy({"Maker": profile(instance), "Keeper": profile(instance, retain=True)})
    stack.resources = dict(reversed(stack.resources.items()))
    assert "resource Keeper still uses it" in stack.delete().answer.reason
    assert instance.profile == "app"


def test_a_delete_that_can_never_read_the_stack_fails_and_removes_nothing(aws, app, subject):
    app.given(subject.declare(ServiceTimeout=120))
    aws.throttle("cloudformation:*")
    answer = app.delete()
    assert not answer.succeeded
    assert "Throttling" in answer.reason
    assert subject.world() == subject.expected(0, 0)


@pytest.mark.parametrize("seconds", [40, 130])
def test_a_replacement_outlasts_a_throttled_hand_off(cloud, aws, app, seconds):
    app.given(service())
    aws.ecs.timing.rollout = minutes(20)
    once(cloud.before_call, "Invoke", lambda: aws.fail("lambda:Invoke", TOO_MANY, seconds=seconds))
    answer = app.given(service(Cluster="other"))
    assert aws.ecs.active() == [answer.physical_id]


def test_a_replacement_whose_hand_off_is_denied_is_undone(aws, app):
    old = app.given(service())
    aws.ecs.timing.rollout = minutes(20)
    aws.deny("lambda:Invoke")
    assert "could not invoke itself" in app.deploy(service(Cluster="other")).reason
    assert aws.ecs.active() == [old.physical_id]


@removable
@pytest.mark.parametrize("lag", [0, 5, 30])
def test_a_replacement_that_is_cancelled_as_it_answers_is_undone(cloud, app, subject, lag):
    def cancel_first():
        cloud.put_status = lambda: 200
        app.stack.cancel()
        cloud.sleep(0.1)
        return 200

    app.given(subject.declare(0))
    cloud.records.replica.lag = cloud.records.events_lag = lag
    cloud.put_status = cancel_first
    [cancelled, *_] = app.stack.deploy({"It": subject.declare(1)}).exchanges
    cloud.settle()
    assert [answer.succeeded for answer in cancelled.answers] == [True]
    assert subject.world() == subject.expected(0, 0)


def test_looking_after_the_answer_costs_the_user_no_time(cloud, app):
    app.given(service(WaitFor="Active"))
    assert app.given(service(WaitFor="Active", Cluster="other")).took < 2


@removable
def test_a_replacement_stays_when_the_stack_cannot_be_read_after_its_answer(cloud, app, subject):
    def deny_reads():
        for action in ("DescribeStackResource", "DescribeStackEvents"):
            cloud.aws.deny(f"cloudformation:{action}")
        return 200

    app.given(subject.declare(0))
    cloud.put_status = deny_reads
    app.given(subject.declare(1))
    cloud.settle()
    assert (1, 0) in subject.world()


@removable
@pytest.mark.parametrize("when", ["before_call", "after_call"])
@pytest.mark.parametrize(
    ("events_lag", "by_deleting"), [(5, False), (30, False), (0, True), (30, True)]
)
def test_a_cancelled_create_is_removed(cloud, app, subject, when, events_lag, by_deleting):
    def cancel_and_die():
        app.stack.cancel(by_deleting=by_deleting)
        if when == "after_call":
            raise Crash

    cloud.records.events_lag = events_lag
    once(getattr(cloud, when), subject.creating_call, cancel_and_die)
    operation = app.stack.deploy({"It": subject.declare()})
    assert operation.status == ("DELETE_COMPLETE" if by_deleting else "ROLLBACK_COMPLETE")
    assert subject.world() == []


def test_an_update_after_a_failed_create_returns_the_real_id(cloud, app, subject):
    app.stack.retries_by_update = True
    once(cloud.after_call, subject.creating_call, subject.blind)
    failed = app.deploy(subject.declare(), rollback=False)
    cloud.aws.heal()
    answer = app.given(subject.declare())
    [cleanup] = app.last.sent("Delete")
    assert failed.physical_id.startswith("failed-create|")
    assert not answer.physical_id.startswith("failed-create|")
    assert cleanup.event["PhysicalResourceId"] == failed.physical_id
    assert subject.world() == subject.expected(0, 0)
    app.delete()
    assert subject.world() == []


def test_an_id_is_not_mistaken_for_a_longer_one_that_holds_it(cloud, aws, app):
    old = app.given(service(ServiceName="web-2"))
    cancel_and_crash_on(cloud, app, "CreateService", after=5)
    app.stack.deploy({"It": service(ServiceName="web")})
    app.stack.cancel(after=2.7)
    app.stack.deploy({"It": service(ServiceName="web", TaskDefinition="web:2")})
    cloud.settle()
    assert aws.ecs.active() == [old.physical_id]


@removable
def test_a_create_that_responds_unchecked_looks_at_the_stack_afterwards(cloud, aws, app, subject):
    def cancel_unseen():
        app.stack.cancel()
        aws.throttle("cloudformation:*", seconds=40)

    once(cloud.after_call, subject.creating_call, cancel_unseen)
    app.stack.deploy({"It": subject.declare()}, rollback=False)
    cloud.settle()
    assert app.last.exchanges[0].answers[0].succeeded
    assert subject.world() == []


@removable
@pytest.mark.parametrize("action", ["Create", "Update"])
def test_a_request_that_creates_and_is_cancelled_unseen_is_undone(cloud, app, subject, action):
    if action == "Update":
        app.stack.retries_by_update = True
        app.deploy(subject.declare(Nonsense=1), rollback=False)
    cloud.records.replica.lag = cloud.records.events_lag = 30
    once(cloud.after_call, subject.creating_call, app.stack.cancel)
    app.stack.deploy({"It": subject.declare()}, rollback=False)
    cloud.settle()
    assert app.last.exchanges[0].answers[0].succeeded
    assert subject.world() == []


def fail_half_done(cloud, subject, then=lambda: None):
    def refuse_the_next_read():
        cloud.aws.fail(subject.reading_action, Refused("UnheardOf", "No."), times=1)
        then()

    once(cloud.after_call, subject.creating_call, refuse_the_next_read)


@removable
@pytest.mark.parametrize("records_lag", [0, 30])
def test_a_create_that_fails_and_is_cancelled_unseen_is_undone(cloud, app, subject, records_lag):
    def cancel_unseen():
        app.stack.cancel()
        cloud.aws.throttle("cloudformation:*", seconds=20)

    cloud.records.replica.lag, cloud.records.events_lag = records_lag, 30
    fail_half_done(cloud, subject, then=cancel_unseen)
    app.stack.deploy({"It": subject.declare()}, rollback=False)
    cloud.settle()
    assert "UnheardOf" in app.last.exchanges[0].answers[0].reason
    assert subject.world() == []


@removable
@pytest.mark.parametrize("lags", [(0, 0), (0, 30), (30, 0), (30, 30)])
def test_what_a_failed_create_made_stays_for_its_delete(cloud, app, subject, lags):
    cloud.records.replica.lag, cloud.records.events_lag = lags
    fail_half_done(cloud, subject)
    assert "UnheardOf" in app.deploy(subject.declare(), rollback=False).reason
    cloud.settle()
    assert len(subject.world()) == 1
    app.delete()
    assert subject.world() == []
