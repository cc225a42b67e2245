"""Following our own deployment, and saying why it failed."""

import pytest

from cfn_settle.core.clock import minutes
from tests.ecs_service.support import breaker, meanwhile
from tests.support import service


@pytest.mark.parametrize("mints_id", [False, True])
@pytest.mark.parametrize("rollback_takes", [0, 60], ids=["between-two-polls", "seen"])
def test_a_deployment_that_ecs_rolled_back_is_a_failure(aws, app, rollback_takes, mints_id):
    aws.ecs.timing.rollback, aws.ecs.timing.rollback_mints_id = rollback_takes, mints_id
    app.given(service(**breaker()))
    answer = app.deploy(service(TaskDefinition="broken:1", **breaker()))
    assert answer.reason.startswith("The deployment of broken:1 failed")
    assert "CannotPullContainerError" in answer.reason
    assert "Serving now: web:1 (1 running)." in answer.reason
    assert "circuit breaker: tasks failed to start" in answer.reason
    assert answer.took < 70
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


def test_a_rollback_is_no_success_even_if_ecs_will_not_list_its_deployments(aws, app):
    aws.ecs.timing.rollback = 0
    aws.deny("ecs:ListServiceDeployments")
    app.given(service(**breaker()))
    answer = app.deploy(service(TaskDefinition="broken:1", **breaker()))
    assert not answer.succeeded
    assert answer.took < minutes(7)


def test_a_stale_read_of_the_healthy_deployment_before_is_no_success(cloud, aws, app):
    app.given(service(**breaker()))
    cloud.sleep(100)
    aws.ecs.replica.lag = 25
    assert not app.deploy(service(TaskDefinition="broken:1", **breaker())).succeeded


def test_a_stale_read_does_not_fail_a_good_deployment_either(cloud, aws, app):
    found = aws.ecs.find(app.given(service()).physical_id)
    cloud.sleep(100)
    aws.ecs.replica.lag = 60
    app.given(service(TaskDefinition="web:2"))
    assert (found.primary["taskDefinition"][-5:], found.primary["rolloutState"]) == (
        "web:2",
        "COMPLETED",
    )


def test_a_breaker_without_rollback_fails_the_create(app):
    answer = app.deploy(service(TaskDefinition="broken:1", **breaker(rollback=False)))
    assert answer.reason.startswith("The deployment of broken:1 failed.")
    assert "Serving now: nothing." in answer.reason


def test_someone_elses_deployment_over_ours_is_a_failure(cloud, app):
    first = app.given(service())
    meanwhile(cloud, first, "UpdateService", taskDefinition="web:3")
    assert "replaced by another" in app.deploy(service(TaskDefinition="web:2")).reason


def test_a_service_that_is_deleted_in_mid_deployment_is_a_failure(cloud, app):
    first = app.given(service())
    meanwhile(cloud, first, "DeleteService", force=True)
    assert "was deleted while" in app.deploy(service(TaskDefinition="web:2")).reason


@pytest.mark.parametrize(
    ("fate", "findings"),
    [
        ("bad-image", ["CannotPullContainerError", "Check the image name and tag"]),
        ("exits", ["Essential container in task exited", 'Container "app": exit code 1.']),
        ("unhealthy", ["failed ELB health checks", "A target in web is unhealthy", "[502]"]),
    ],
)
def test_with_no_breaker_failing_tasks_fail_with_what_is_known_of_them(aws, app, fate, findings):
    group = aws.elb.add_target_group("web")
    aws.ecs.add_task_definition("web:9", fate)
    app.given(service(behind=group))
    answer = app.deploy(service(behind=group, TaskDefinition="web:9"))
    assert "tasks of web:9 failed" in answer.reason[:50]
    assert [finding for finding in findings if finding not in answer.reason] == []
    assert "web:1 (1 running)" in answer.reason


@pytest.mark.parametrize("failures", [1, 5])
def test_early_failures_that_heal_do_not_fail_the_stack(aws, app, failures):
    aws.ecs.add_task_definition("web:9", "bad-image", failures=failures)
    bake = {"Strategy": "BLUE_GREEN", "BakeTimeInMinutes": 5}
    answer = app.given(service(TaskDefinition="web:9", DeploymentConfiguration=bake))
    assert len(aws.ecs.find(answer.physical_id).stopped) == failures


@pytest.mark.parametrize(
    ("given", "fails_after"),
    [
        ({"MaxFailedTasks": 10}, 200),
        ({"DesiredCount": 12, "FailureGracePeriod": 120}, 120),
        ({"MaxFailedTasks": 1}, 120),
        ({"MaxFailedTasks": 0}, 540),
        ({"MaxFailedTasks": 1, "FailureGracePeriod": 300}, 300),
        (breaker() | {"DesiredCount": 40}, 23),
    ],
)
def test_how_many_failures_it_takes(app, given, fails_after):
    answer = app.deploy(service(TaskDefinition="broken:1", ServiceTimeout=600, **given))
    assert not answer.succeeded
    assert fails_after - 2 < answer.took < fails_after + 20


def test_a_rollout_that_times_out_quotes_the_placement_event(aws, app):
    aws.ecs.add_task_definition("huge:1", "unplaceable")
    answer = app.deploy(service(TaskDefinition="huge:1", ServiceTimeout=300))
    assert answer.reason.startswith("The deployment of huge:1 is IN_PROGRESS: 0 of 1 running.")
    assert "unable to place a task" in answer.reason


@pytest.mark.parametrize("pattern", ["ecs:*Tasks", "elasticloadbalancing:*"])
def test_a_diagnosis_call_that_fails_does_not_hide_the_cause(aws, app, pattern):
    aws.throttle(pattern)
    group = aws.elb.add_target_group("web")
    answer = app.deploy(service(behind=group, TaskDefinition="broken:1", **breaker()))
    assert answer.reason.startswith("The deployment of broken:1 failed.")
    assert "Serving now: nothing." in answer.reason


def test_wait_for_active_does_not_wait_for_tasks(aws, app):
    aws.ecs.replica.lag = 5
    answer = app.given(service(WaitFor="Active"))
    assert 5 < answer.took < 10
    assert aws.ecs.find(answer.physical_id).primary["rolloutState"] == "IN_PROGRESS"
