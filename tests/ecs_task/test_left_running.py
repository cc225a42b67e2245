"""A task that outlasts its request."""

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Refused
from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import by_hand, define, ran, running, task
from tests.support import once, sent


@pytest.fixture
def slow(aws):
    name = define(aws, Script(seconds=minutes(20), on_sigterm=None))
    return task(TaskDefinition=name, ServiceTimeout=300)


def stopping(declared):
    return task(**declared.properties, OnTimeout="Stop")


def one_after_another(aws):
    *_, earlier, later = aws.ecs.runs.ran
    return earlier["stoppedAt"] <= later["createdAt"]


def test_at_service_timeout_it_is_left_and_named(aws, app, slow):
    app.given(task())
    answer = app.deploy(slow)
    [left] = running(aws)
    assert not answer.succeeded
    assert f"Task {left} is RUNNING." in answer.reason
    assert "Raise ServiceTimeout from 300" in answer.reason
    assert f"`aws ecs stop-task --cluster main --task {left} --region us-east-1`" in answer.reason
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


def test_on_timeout_stop_stops_it(cloud, aws, app, slow):
    app.given(task())
    answer = app.deploy(stopping(slow))
    assert "is being stopped, as OnTimeout is Stop" in answer.reason
    assert "left running" not in answer.reason
    cloud.sleep(40)
    assert running(aws) == []


def test_a_stop_that_is_refused_is_reported(aws, app, slow):
    aws.deny("ecs:StopTask")
    answer = app.deploy(stopping(slow), rollback=False)
    assert f"Task {running(aws)[0]} was left running" in answer.reason
    assert "Stopping it failed" in answer.reason


@pytest.mark.parametrize("action", ["ecs:DescribeTasks", "lambda:Invoke"])
def test_it_is_named_whatever_ends_the_wait(aws, app, slow, action):
    aws.fail(action, Refused("AccessDeniedException", "No.", 403))
    answer = app.deploy(task(TaskDefinition="job:1"), rollback=False)
    assert f"Task {running(aws)[0]} was left running" in answer.reason


def test_a_cancelled_update_leaves_it_and_the_rollback_names_it(aws, app, slow):
    app.given(task())
    app.stack.cancel(after=60)
    rollback = app.stack.deploy({"It": stopping(slow)}).exchanges[-1].outcome
    assert rollback.succeeded
    assert f"Task {running(aws)[0]} was left running" in rollback.reason


@pytest.mark.parametrize("rollback", [True, False])
@pytest.mark.parametrize("cluster", ["main", "other"])
def test_the_next_run_waits_for_it(aws, app, slow, rollback, cluster):
    app.given(task())
    app.deploy(task(**slow.properties | {"Cluster": cluster}), rollback=rollback)
    assert app.deploy(task(TaskDefinition="web:2"), rollback=rollback).succeeded
    assert ran(aws) == ["web:1", "job:1", "web:2"]
    assert one_after_another(aws)


def test_the_next_run_waits_for_one_that_is_being_stopped(aws, app, slow):
    aws.ecs.runs.stopping = 90
    app.deploy(stopping(slow), rollback=False)
    app.deploy(stopping(slow), rollback=False)
    assert one_after_another(aws)


def test_a_run_that_times_out_waiting_starts_and_stops_nothing(aws, app, slow):
    app.given(task())
    app.deploy(slow)
    answer = app.deploy(stopping(slow))
    assert f"This resource's earlier task {running(aws)[0]} is RUNNING." in answer.reason
    assert ran(aws) == ["web:1", "job:1"]
    assert sent(aws, "StopTask") == []


def test_delete_runs_nothing(aws, app):
    app.given(task())
    assert app.delete().succeeded
    assert ran(aws) == ["web:1"]


@pytest.mark.parametrize("cluster", ["main", "other"])
def test_deleting_the_stack_stops_it_and_no_other_task(aws, app, slow, cluster):
    foreign = by_hand(aws, "RunTask", taskDefinition="job:1")["tasks"][0]["taskArn"]
    app.given(task())
    app.deploy(task(**slow.properties | {"Cluster": cluster}))
    assert "was stopped, as its stack is being deleted" in app.delete().reason
    assert [each["taskArn"] for each in aws.ecs.runs.unfinished] == [foreign]


@pytest.mark.parametrize("on_timeout", ["Leave", "Stop"])
def test_the_rollback_of_a_new_stack_waits_until_it_has_stopped(aws, app, slow, on_timeout):
    app.deploy(task(**slow.properties, OnTimeout=on_timeout))
    assert app.status == "ROLLBACK_COMPLETE"
    assert running(aws) == []


def test_a_stack_that_is_deleted_as_the_task_starts_stops_it(cloud, aws, app, slow):
    aws.ecs.replica.lag = 6
    once(cloud.after_call, "RunTask", lambda: app.stack.cancel(by_deleting=True))
    assert app.stack.deploy({"It": slow}).status == "DELETE_COMPLETE"
    assert running(aws) == []


def test_the_rollback_of_an_update_that_added_the_resource_leaves_it(cloud, aws, stack, slow):
    stack.deploy({})
    delete = stack.deploy({"It": slow}).sent("Delete")[0].outcome
    cloud.settle()
    assert f"Task {aws.ecs.runs.ran[0]['taskArn'][-32:]} was left running" in delete.reason
    assert sent(aws, "StopTask") == []


def test_a_stack_whose_cluster_has_gone_can_be_deleted(aws, app):
    app.given(task())
    aws.ecs.clusters.remove("main")
    assert app.delete().succeeded
