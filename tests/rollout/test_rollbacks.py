"""A rollback gets the old revision serving, and leaves the stack usable."""

import pytest

from cfn_settle.core.arn import name_in
from cfn_settle.core.clock import minutes
from tests.ecs_service.support import out_of_band, runs
from tests.rollout.plays import Release, play
from tests.support import once, service

PIPELINE = {"IgnoreDrift": ["TaskDefinition"]}


def rollback(app):
    return app.last.exchanges[1].outcome


def healthy(found):
    tasks = (task for task in found.placed if task["healthStatus"] == "HEALTHY")
    return [name_in(task["taskDefinitionArn"]) for task in tasks]


@pytest.mark.parametrize("breaker", [None, False, True])
@pytest.mark.parametrize(("least", "most"), [(100, 200), (0, 100)], ids=["old-serves", "none"])
def test_it_outlasts_the_outage_that_failed_the_update(aws, app, breaker, least, most):
    outage = {"fate": "registry-unreachable", "lasts": minutes(14), "outage": True}
    found, answer = play(aws, app.stack, Release(least=least, most=most, breaker=breaker, **outage))
    assert not answer.succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert healthy(found) == ["web:1"] * 2


def test_at_the_task_quota_it_succeeds_on_the_tasks_that_still_run(aws, app):
    found, answer = play(aws, app.stack, Release(spare=0, at_quota=True))
    assert "Raise the quota" in answer.reason
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert rollback(app).reason.startswith("web:1 alone serves, at the wanted count")
    assert "reached the limit on the number of tasks" in rollback(app).reason
    assert rollback(app).took < minutes(3)
    assert healthy(found) == ["web:1"] * 2


def test_it_does_not_wait_for_ecs_to_replace_24_good_tasks_two_at_a_time(aws, app):
    found, _ = play(aws, app.stack, Release(count=24, most=110, warm_up=280, fate="bad-image"))
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert rollback(app).took < minutes(3)
    assert healthy(found) == ["web:1"] * 24


@pytest.mark.parametrize(
    ("release", "note"),
    [
        (Release(count=24, most=110), "The rollback has not finished, and succeeds because web:1"),
        (Release(least=0, most=100), "ServiceTimeout ran out while ECS was still rolling back."),
    ],
    ids=["two-at-a-time", "still-draining"],
)
def test_one_that_outlasts_the_timeout_succeeds_with_a_note(cloud, aws, app, release, note):
    def slow_down():
        aws.ecs.timing.deregistration = minutes(15)

    once(cloud.after_call, "UpdateService", slow_down)
    found, answer = play(aws, app.stack, release, then_fail=True, ServiceTimeout=600)
    assert answer.succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert rollback(app).reason.startswith(note)
    assert found.state["taskDefinition"].endswith("web:1")


def test_stopping_tasks_that_never_started_is_no_progress(aws, app):
    release = Release(least=0, most=100, pull=minutes(30))
    play(aws, app.stack, release, ServiceTimeout=600)
    assert app.status == "UPDATE_ROLLBACK_FAILED"
    assert "Serving now: nothing." in rollback(app).reason


def after_a_good_update(cloud, aws, app, release, fate, **properties):
    """web:9 rolls out, another resource fails, and by then web:1's tasks meet `fate`."""

    def spoil():
        aws.ecs.task_definitions.get("web:1").fate = fate

    once(cloud.after_call, "UpdateService", spoil)
    play(aws, app.stack, release, then_fail=True, **properties)


def test_it_fails_early_if_the_old_revision_can_never_run_again(cloud, aws, app):
    after_a_good_update(cloud, aws, app, Release(), "bad-image")
    assert app.status == "UPDATE_ROLLBACK_FAILED"
    assert "CannotPullContainerError" in rollback(app).reason
    assert rollback(app).took < minutes(3)


def test_the_breaker_is_not_fought_over_an_image_that_is_gone(cloud, aws, app):
    after_a_good_update(cloud, aws, app, Release(breaker=True), "bad-image")
    assert app.status == "UPDATE_ROLLBACK_FAILED"
    assert rollback(app).took < minutes(4)


@pytest.mark.parametrize("fate", ["exits", "unplaceable"])
def test_it_uses_all_its_time_on_what_may_heal_and_does_not_claim_success(cloud, aws, app, fate):
    after_a_good_update(cloud, aws, app, Release(), fate, MaxFailedTasks=1, ServiceTimeout=900)
    assert app.status == "UPDATE_ROLLBACK_FAILED"
    assert "(ServiceTimeout)" in rollback(app).reason


def test_fresh_copies_that_have_yet_to_fail_their_health_checks_do_not_serve(cloud, aws, app):
    aws.ecs.timing.task_failure = 200
    after_a_good_update(
        cloud, aws, app, Release(least=0, most=100), "unhealthy", ServiceTimeout=600
    )
    assert app.status == "UPDATE_ROLLBACK_FAILED"
    assert "failed ELB health checks" in rollback(app).reason


def test_tasks_of_the_failed_update_do_not_pass_for_old_ones_of_the_same_task_definition(
    cloud, aws, app
):
    def subnet(name):
        network = {"AwsvpcConfiguration": {"Subnets": [name]}}
        return service(NetworkConfiguration=network)

    found = aws.ecs.find(app.given(subnet("subnet-a")).physical_id)
    aws.ecs.timing.pull = minutes(5)
    app.deploy(subnet("subnet-b"), then_fail=True)
    assert runs(found) == "web:1"
    assert found.primary["networkConfiguration"]["awsvpcConfiguration"]["subnets"] == ["subnet-a"]


@pytest.mark.parametrize("fate", ["bad-image", "exits"])
@pytest.mark.parametrize(("image", "then_fail"), [("broken:1", False), ("web:2", True)])
@pytest.mark.parametrize("days", [0, 100])
def test_it_returns_to_what_served_and_not_to_what_was_merely_deployed(
    cloud, aws, app, fate, image, then_fail, days
):
    found = aws.ecs.find(app.given(service(**PIPELINE)).physical_id)
    out_of_band(aws, found, taskDefinition="web:3")
    cloud.sleep(60 + days * 86400)
    aws.ecs.add_task_definition("never:1", fate)
    out_of_band(aws, found, taskDefinition="never:1")
    cloud.sleep(70)
    app.deploy(service(TaskDefinition=image, **PIPELINE), then_fail=then_fail)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs(found) == "web:3"


def pipeline_release(cloud, aws, app, fate, seconds, image, **members):
    """With no minimum, ECS stops web:3 for the pipeline's web:4 before that is healthy."""
    members |= {"MinimumHealthyPercent": 0, "MaximumPercent": 100}
    given = PIPELINE | {"DeploymentConfiguration": members}
    found = aws.ecs.find(app.given(service(**given)).physical_id)
    out_of_band(aws, found, taskDefinition="web:3")
    cloud.sleep(minutes(30))
    aws.ecs.add_task_definition("web:4", fate)
    out_of_band(aws, found, taskDefinition="web:4")
    cloud.sleep(seconds)
    app.deploy(service(TaskDefinition=image, **given), then_fail=True)
    return found


@pytest.mark.parametrize(("seconds", "image"), [(15, "broken:1"), (400, "web:2")])
def test_it_passes_over_a_crash_loop_that_had_stopped_all_old_tasks(
    cloud, aws, app, seconds, image
):
    found = pipeline_release(cloud, aws, app, "exits", seconds, image)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs(found) == "web:3"


def test_it_returns_to_a_baking_release_that_had_stopped_all_old_tasks(cloud, aws, app):
    found = pipeline_release(cloud, aws, app, "runs", 400, "broken:1", BakeTimeInMinutes=15)
    assert found.state["taskDefinition"].endswith("web:4")
