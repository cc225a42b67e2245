"""A rollout that cannot succeed is reported within minutes, with its cause."""

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Call
from tests.ecs_service.support import breaker, out_of_band, runs, updates
from tests.rollout.plays import Release, play
from tests.support import once, service

TIGHT = {"DeploymentConfiguration": {"MinimumHealthyPercent": 50, "MaximumPercent": 150}}


def release(aws, app, fate, *, failures=None, lasts=float("inf"), **properties):
    app.given(service(**properties))
    aws.ecs.add_task_definition("web:9", fate, failures=failures, lasts=lasts)
    return app.deploy(service(TaskDefinition="web:9", **properties))


def test_percentages_with_no_room_fail_with_ones_that_work(aws, app):
    first = app.given(service(**TIGHT))
    answer = app.deploy(service(TaskDefinition="web:2", **TIGHT))
    assert "Set MaximumPercent to 200 or more, or MinimumHealthyPercent to 0." in answer.reason
    assert "Raise MaximumPercent" not in answer.reason
    assert answer.took < minutes(3)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    found = aws.ecs.find(first.physical_id)
    assert [d["taskDefinition"][-5:] for d in found.deployments if d["runningCount"]] == ["web:1"]


@pytest.mark.parametrize(("least", "most"), [(50, 200), (0, 150)])
def test_the_percentages_that_it_advises_do_work(aws, app, least, most):
    app.given(service(**TIGHT))
    members = {"MinimumHealthyPercent": least, "MaximumPercent": most}
    answer = app.given(service(TaskDefinition="web:2", DeploymentConfiguration=members))
    assert runs(aws.ecs.find(answer.physical_id)) == "web:2"


def test_no_room_is_found_even_when_ecs_omits_the_repeated_event(app):
    app.given(service(**TIGHT))
    app.deploy(service(TaskDefinition="web:2", **TIGHT))
    answer = app.deploy(service(TaskDefinition="web:3", **TIGHT))
    assert "can neither stop a task nor start one" in answer.reason
    assert answer.took < minutes(3)


@pytest.mark.parametrize(
    ("fate", "cause", "earliest", "latest"),
    [
        ("bad-image", "not found. Check the image name and tag.", 120, 180),
        ("bad-entry-point", "Check the container's entry point", 120, 180),
        ("out-of-memory", "OutOfMemoryError", 120, 180),
        ("exits", 'Container "app": exit code 1.', 300, 420),
        ("unhealthy", "failed ELB health checks", 300, 420),
        ("denied-secret", "AccessDeniedException", 300, 420),
        ("registry-unreachable", "i/o timeout", 300, 420),
        ("role-not-assumable", "ECS was unable to assume the role 'role/task'", 300, 330),
        ("exits-cleanly", "exited with code 0", 600, 700),
    ],
)
def test_each_cause_has_its_time(aws, app, fate, cause, earliest, latest):
    answer = release(aws, app, fate)
    assert cause in answer.reason
    assert earliest < answer.took < latest
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"


def test_a_crash_loop_that_never_trips_the_breaker_fails_too(aws, app):
    answer = release(aws, app, "exits", **breaker())
    assert "tasks of web:9 failed, with no progress in 6 min." in answer.reason
    assert answer.took < 420


def test_a_crash_loop_that_begins_half_way_fails_from_there(aws, app):
    half = Release(count=4, most=125, drain=300, fate="exits", failures=range(3, 999))
    _, answer = play(aws, app.stack, half)
    assert "exit code 1" in answer.reason
    assert answer.took < 2 * (300 + 30) + 420


def test_a_failing_blue_green_revision_is_not_said_to_serve(aws, app):
    aws.ecs.timing.task_failure = 100
    _, answer = play(aws, app.stack, Release(strategy="BLUE_GREEN", fate="exits"))
    assert "Serving now: web:1 (2 running)." in answer.reason


@pytest.mark.parametrize(("grace", "fails_after"), [(30, 103), (900, 900)])
def test_a_grace_period_alone_is_followed_by_five_failures(aws, app, grace, fails_after):
    answer = release(aws, app, "bad-image", FailureGracePeriod=grace)
    assert "failed (FailureGracePeriod)." in answer.reason
    assert fails_after < answer.took < fails_after + 45


def test_a_breaker_that_tolerates_more_failures_keeps_the_first_say(aws, app):
    patient = breaker(ThresholdConfiguration={"Type": "COUNT", "Value": 20})
    answer = release(aws, app, "bad-image", **patient)
    assert answer.reason.startswith("The deployment of web:9 failed")


@pytest.mark.parametrize("fate", ["exits", "unplaceable"])
def test_max_failed_tasks_0_turns_early_failure_off(aws, app, fate):
    aws.ecs.add_task_definition("web:9", fate)
    guarded = breaker() if fate == "exits" else {}
    given = service(TaskDefinition="web:9", MaxFailedTasks=0, ServiceTimeout=800, **guarded)
    assert "(ServiceTimeout)" in app.deploy(given).reason


@pytest.mark.parametrize("fate", ["unplaceable", "no-host-provisioned"])
@pytest.mark.parametrize("given", [{}, {"MaxFailedTasks": 1, "FailureGracePeriod": 0}])
def test_hosts_that_join_late_are_waited_for(aws, app, fate, given):
    answer = release(aws, app, fate, lasts=minutes(4), **given)
    assert answer.succeeded, answer.reason
    assert runs(aws.ecs.find(answer.physical_id)) == "web:9"


@pytest.mark.parametrize(
    ("fate", "cause"),
    [("unplaceable", "insufficient memory"), ("no-host-provisioned", "RESOURCE:MEMORY")],
)
def test_capacity_that_never_comes_fails_after_ten_minutes(aws, app, fate, cause):
    answer = release(aws, app, fate)
    assert answer.reason.startswith("ECS cannot start the tasks of web:9: ")
    assert answer.reason.count(cause) == 1
    assert minutes(10) <= answer.took < minutes(10.5)


def test_a_wait_for_capacity_is_known_even_when_ecs_omits_the_repeated_event(aws, app):
    aws.ecs.add_task_definition("huge:1", "unplaceable", lasts=minutes(15))
    aws.ecs.add_task_definition("huge:2", "unplaceable", lasts=minutes(15))
    app.given(service())
    assert not app.deploy(service(TaskDefinition="huge:1"), rollback=False).succeeded
    app.given(service(TaskDefinition="huge:2"))


@pytest.mark.parametrize("timeout", [5, 900])
def test_retry_timeout_only_lengthens_the_wait_for_capacity(aws, app, timeout):
    lasts = max(timeout - 60, 120)
    assert release(aws, app, "unplaceable", lasts=lasts, RetryTimeout=timeout).succeeded


def test_a_role_that_is_only_new_is_waited_for(aws, app):
    assert release(aws, app, "role-not-assumable", lasts=minutes(3)).succeeded


@pytest.mark.parametrize("rollout", [400, 3000], ids=["fast-polls", "slow-polls"])
@pytest.mark.parametrize("how", ["ABORT", "ROLLBACK"])
def test_a_deployment_that_someone_stops_fails_within_a_minute(cloud, aws, app, how, rollout):
    found = aws.ecs.find(app.given(service()).physical_id)
    aws.ecs.timing.rollout = rollout

    def stop():
        params = {"serviceDeploymentArn": found.records[0]["serviceDeploymentArn"], "stopType": how}
        aws.perform(Call("ecs", "StopServiceDeployment", params, "us-east-1"))

    once(cloud.after_call, "UpdateService", lambda: cloud.timeline.spawn(stop, after=rollout / 4))
    answer = app.deploy(service(TaskDefinition="web:2"), rollback=False)
    assert "by user" in answer.reason
    assert answer.took - rollout / 4 < 60


@pytest.mark.parametrize("fate", ["bad-image", "exits"])
@pytest.mark.parametrize("fails_after", [20, 400])
def test_with_no_grace_the_first_stopped_task_is_reported_within_ten_seconds(
    aws, app, fate, fails_after
):
    aws.ecs.timing.task_failure = fails_after
    aws.ecs.add_task_definition("web:9", fate)
    answer = app.deploy(service(TaskDefinition="web:9", MaxFailedTasks=1, FailureGracePeriod=0))
    assert answer.reason.startswith("1 task of web:9 failed")
    assert answer.took - (aws.ecs.timing.rollout / 10 + fails_after) < 10


@pytest.mark.parametrize(
    ("denied", "given"), [("ecs:ListTasks", {}), ("ecs:DescribeTasks", {"MaxFailedTasks": 5})]
)
def test_failed_tasks_are_counted_even_when_they_cannot_be_read(aws, app, denied, given):
    aws.deny(denied)
    answer = release(aws, app, "bad-image", **given)
    assert "tasks of web:9 failed" in answer.reason
    assert answer.took < minutes(3)


def test_a_large_service_whose_failures_fill_several_pages_fails_too(aws, app):
    answer = release(aws, app, "out-of-memory", DesiredCount=120)
    assert "tasks of web:9 failed" in answer.reason
    assert answer.took < minutes(3)


@pytest.mark.parametrize(
    "timing", [{"rollout": minutes(20)}, {"deregistration": minutes(15)}], ids=["start", "drain"]
)
def test_a_slow_healthy_rollout_is_waited_for(aws, app, timing):
    app.given(service(DesiredCount=6))
    vars(aws.ecs.timing).update(timing)
    answer = app.given(service(TaskDefinition="web:2", DesiredCount=6))
    assert runs(aws.ecs.find(answer.physical_id)) == "web:2"
    assert updates(aws) == [{"taskDefinition": "web:2"}]


def test_one_early_crash_and_the_old_tasks_that_stop_are_no_failure(aws, app):
    aws.ecs.timing.rollout = minutes(5)
    assert release(aws, app, "exits", failures=1, DesiredCount=6, MaxFailedTasks=2).succeeded


@pytest.mark.parametrize("fate", ["unplaceable", "no-host-provisioned"])
def test_a_short_wait_for_capacity_late_in_a_rollout_is_no_failure(cloud, aws, app, fate):
    first = app.given(service())

    def scale_out():
        definition = aws.ecs.task_definitions.get("web:2")
        definition.fate, definition.until = fate, aws.account.now + 90
        out_of_band(aws, first, desiredCount=2)

    cloud.timeline.spawn(scale_out, after=minutes(11))
    baking = {"Strategy": "BLUE_GREEN", "BakeTimeInMinutes": 13}
    app.given(service(TaskDefinition="web:2", DeploymentConfiguration=baking))
    assert runs(aws.ecs.find(first.physical_id)) == "web:2"


def test_the_counts_in_a_timeouts_reason_agree_with_each_other(aws, app):
    aws.throttle("ecs:*Tasks")
    crash_loop = Release(least=0, most=100, bake=70, fate="exits")
    reason = play(aws, app.stack, crash_loop, ServiceTimeout=600)[1].reason
    assert ("0 of 2 running" in reason) == ("Serving now: nothing." in reason)
