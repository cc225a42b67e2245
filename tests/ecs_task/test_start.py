"""A task that does not start: what is tried again, for how long, and what fails at once."""

import math

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import define, ran, task
from tests.support import sent


@pytest.mark.parametrize("fate", ["missing-secret", "no-host-provisioned", "role-not-assumable"])
def test_a_cause_that_heals_is_outlasted(aws, app, fate):
    app.given(task(TaskDefinition=define(aws, fate=fate, lasts=minutes(3))))
    assert ran(aws) == ["job:1"]


@pytest.mark.parametrize("replays_failures", [False, True])
def test_capacity_that_comes_late_is_used_whatever_ecs_does_with_the_token(
    aws, app, replays_failures
):
    aws.ecs.runs.replays_failures = replays_failures
    app.given(task(TaskDefinition=define(aws, fate="unplaceable", lasts=minutes(8))))
    assert ran(aws) == ["job:1"]


@pytest.mark.parametrize(
    ("fate", "after", "says"),
    [
        ("bad-image", 0, "not found. Check the image name and tag."),
        ("missing-secret", 5, "Check the secret's ARN"),
        ("role-not-assumable", 5, "trusts ecs-tasks.amazonaws.com"),
        ("unplaceable", 10, "could not place the task: RESOURCE:MEMORY. Add capacity"),
        ("no-host-provisioned", 10, "RESOURCE:MEMORY. Add capacity"),
    ],
)
def test_a_task_that_never_starts_is_a_failure_that_says_why(aws, app, fate, after, says):
    answer = app.deploy(task(TaskDefinition=define(aws, fate=fate)))
    assert not answer.succeeded
    assert says in answer.reason
    assert minutes(after) < answer.took < minutes(after + 1.5)
    assert ran(aws) == []


def test_retry_timeout_replaces_the_budget(aws, app):
    app.deploy(task(TaskDefinition=define(aws, fate="missing-secret"), RetryTimeout=0))
    assert len(sent(aws, "RunTask")) == 1


@pytest.mark.parametrize(("exit_code", "details_lag"), [(143, 0), (143, 6), (None, 6)])
def test_a_failed_start_is_not_retried_once_a_container_has_run(aws, app, exit_code, details_lag):
    stop = ("TaskFailedToStart", "CannotPullContainerError: the sidecar's registry timed out")
    name = define(aws, Script(exit_code=exit_code, stop=stop, details_lag=details_lag))
    answer = app.deploy(task(TaskDefinition=name))
    assert answer.reason.startswith("The task failed to start.")
    assert len(aws.ecs.runs.tasks) == 1


@pytest.mark.parametrize("reason", ["ContainerRuntimeTimeoutError: no transition", "Something new"])
def test_nor_if_ecs_may_have_lost_track_of_the_container(aws, app, reason):
    script = Script(exit_code=None, stop=("TaskFailedToStart", reason), details_lag=minutes(60))
    assert not app.deploy(task(TaskDefinition=define(aws, script))).succeeded
    assert len(aws.ecs.runs.tasks) == 1


def test_what_the_same_deploy_makes_may_be_late(aws, app):
    aws.ecs.add_cluster("new", after=30)
    aws.ecs.runs.instances_at = aws.account.now + minutes(6)
    app.given(task(Cluster="new", TaskDefinition=define(aws, after=12)))
    assert ran(aws) == ["job:1"]


def test_a_fargate_task_with_no_launch_type_fails_at_once(aws, app):
    aws.ecs.runs.instances_at = math.inf
    answer = app.deploy(task(TaskDefinition=define(aws, requiresCompatibilities=["FARGATE"])))
    assert "Set LaunchType: FARGATE." in answer.reason
    assert answer.took < 20


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"Cluster": "mian"}, 'Cluster "mian" does not exist'),
        ({"TaskDefinition": "wbe:1"}, 'Task definition "wbe:1" does not exist'),
        ({"Cluster": "arn:aws:ecs:eu-west-1:111122223333:cluster/main"}, "and region us-east-1"),
    ],
)
def test_a_typo_fails_quickly_and_the_stack_rolls_back(aws, app, given, says):
    answer = app.deploy(task(**given))
    assert says in answer.reason
    assert answer.took < 40
    assert app.status == "ROLLBACK_COMPLETE"


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("EcsTaskDefinitionArns", ""),
        ("EcsTaskDefinitionArns", "arn:aws:ecs:*:*:task-definition/other:*"),
        ("EcsClusterArns", "arn:aws:ecs:*:*:cluster/other"),
        ("EcsRoleArns", ""),
    ],
)
def test_the_packs_parameters_bound_what_it_runs(aws, app, roles, parameter, value):
    roles.bound(**{parameter: value})
    answer = app.deploy(task())
    assert f"Widen the {parameter} parameter" in answer.reason
    assert aws.ecs.runs.tasks == {}
    assert app.status == "ROLLBACK_COMPLETE"


@pytest.mark.parametrize("express", [False, True])
def test_in_express_mode_a_cluster_that_is_not_ready_is_no_typo(aws, app, express):
    aws.ecs.add_cluster("new", after=minutes(3))
    answer = app.deploy(task(Cluster="new", TaskDefinition=define(aws)), express=express)
    assert answer.succeeded is express
    assert ran(aws) == ["job:1"] * express
