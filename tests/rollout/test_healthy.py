"""A rollout that is slow or troubled, and that ECS completes, succeeds."""

from dataclasses import replace

import pytest

from cfn_settle.core.clock import minutes
from tests.ecs_service.support import out_of_band, runs
from tests.rollout.plays import HEALTHY, Release, play
from tests.support import once, service

BAKING = {name: release for name, release in HEALTHY.items() if release.bake > 50}
IN_TIME = {name: release for name, release in HEALTHY.items() if name not in BAKING}


@pytest.mark.parametrize("release", IN_TIME.values(), ids=IN_TIME)
def test_it_succeeds_once_ecs_has_completed_it(aws, app, release):
    found, answer = play(aws, app.stack, release)
    assert (answer.succeeded, answer.reason) == (True, "")
    assert found.records[0]["status"] == "SUCCESSFUL"
    assert runs(found) == "web:9"


@pytest.mark.parametrize("release", BAKING.values(), ids=BAKING)
def test_a_bake_that_outlasts_the_timeout_succeeds_with_a_note_and_rolls_back(aws, app, release):
    found, answer = play(aws, app.stack, release, then_fail=True)
    assert answer.succeeded
    assert answer.reason.startswith("web:9 takes all traffic, and ServiceTimeout ran out")
    assert answer.took > minutes(58)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert found.state["taskDefinition"].endswith("web:1")


@pytest.mark.parametrize("counts", [[3], [1, 2]], ids=["scaled-out", "replaced"])
def test_a_task_that_starts_late_in_a_rolling_bake_does_not_fail_it(cloud, aws, app, counts):
    def autoscale():
        [arn] = aws.ecs.active()
        for count in counts:
            out_of_band(aws, aws.ecs.find(arn), desiredCount=count)
            cloud.sleep(10)

    once(cloud.after_call, "UpdateService", lambda: cloud.timeline.spawn(autoscale, after=700))
    _, answer = play(aws, app.stack, Release(bake=70, grace=300), ServiceTimeout=900)
    assert answer.reason.startswith("web:9 takes all traffic")


def test_a_rolling_bake_is_known_with_more_tasks_than_are_listed(aws, app):
    _, answer = play(aws, app.stack, Release(count=501, bake=70), ServiceTimeout=300)
    assert answer.reason.startswith("web:9 takes all traffic")


@pytest.mark.parametrize("strategy", ["ROLLING", "BLUE_GREEN"])
def test_a_bake_is_no_excuse_for_tasks_that_never_came_up(aws, app, strategy):
    release = Release(strategy=strategy, bake=70, pull=minutes(20))
    _, answer = play(aws, app.stack, release, ServiceTimeout=600)
    assert not answer.succeeded


@pytest.mark.parametrize("strategy", ["ROLLING", "BLUE_GREEN"])
def test_a_bake_is_no_excuse_for_tasks_that_ended_and_never_came_back(cloud, aws, app, strategy):
    def slow_down():
        [arn] = aws.ecs.active()
        aws.ecs.timing.pull = minutes(30)
        aws.ecs.scheduler.scale(aws.ecs.find(arn))

    once(cloud.after_call, "UpdateService", lambda: cloud.timeline.spawn(slow_down, after=100))
    release = Release(strategy=strategy, bake=70, lifetime=120)
    _, answer = play(aws, app.stack, release, ServiceTimeout=600)
    assert not answer.succeeded
    assert "0 of 2 running" in answer.reason


def test_tasks_that_fail_slow_health_checks_are_not_taken_to_be_baking(aws, app):
    aws.ecs.timing.task_failure = minutes(9)
    never_healthy = Release(least=0, most=100, bake=70, fate="unhealthy")
    assert not play(aws, app.stack, never_healthy, ServiceTimeout=1500)[1].succeeded


def test_a_replacement_that_starts_slowly_after_the_fault_has_ended_is_waited_for(aws, app):
    release = Release(count=1, fate="denied-secret", lasts=280, pull=400, warm_up=200)
    assert play(aws, app.stack, release)[1].succeeded


def test_a_replacement_in_its_grace_period_is_not_taken_for_a_lack_of_capacity(aws, app):
    tight = Release(spare=1, grace=900, warm_up=930, fate="exits", failures=1)
    assert play(aws, app.stack, tight)[1].succeeded


def test_tasks_that_run_out_of_memory_while_others_stay_up_do_not_fail_it(aws, app):
    every_other = Release(count=8, most=113, fate="out-of-memory", failures=range(1, 99, 2))
    assert play(aws, app.stack, every_other)[1].succeeded


@pytest.mark.parametrize("denied", ["ecs:ListTasks", "ecs:DescribeTasks"])
def test_a_drain_that_cannot_be_read_is_not_taken_for_a_lack_of_capacity(aws, app, denied):
    aws.deny(denied)
    assert play(aws, app.stack, Release(spare=1, drain=minutes(12)))[1].succeeded


def test_progress_is_remembered_across_a_hand_off(cloud, aws, app):
    cloud.functions.timeout = 100
    release = replace(HEALTHY["The 1st and 13th of 20 tasks find no capacity"], drain=30)
    assert play(aws, app.stack, release)[1].succeeded


def test_a_stale_read_late_in_a_rollout_is_not_added_to_an_early_one(cloud, aws, app):
    app.given(service())
    aws.ecs.timing.pull = minutes(8)
    lags = aws.ecs.replica.next_lags
    once(cloud.after_call, "UpdateService", lambda: lags.append(20))
    cloud.timeline.spawn(lambda: lags.append(minutes(6) + 20), after=minutes(6))
    assert app.deploy(service(TaskDefinition="web:2")).succeeded


@pytest.mark.parametrize("fate", ["runs", "exits"])
def test_a_rolling_bake_is_known_by_the_events_when_its_tasks_cannot_be_read(aws, app, fate):
    aws.throttle("ecs:*Tasks")
    release = Release(least=0, most=100, bake=70, fate=fate)
    assert play(aws, app.stack, release, ServiceTimeout=600)[1].succeeded == (fate == "runs")


def test_an_update_that_is_still_replacing_tasks_at_the_hour_fails(aws, app):
    found, answer = play(aws, app.stack, Release(count=9, most=112, drain=480))
    assert not answer.succeeded
    assert "(ServiceTimeout)" in answer.reason
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert found.state["taskDefinition"].endswith("web:1")
