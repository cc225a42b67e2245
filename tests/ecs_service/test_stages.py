"""Blue/green, linear and canary deployments, their bake, and their hooks."""

import pytest

from cfn_settle.core.clock import minutes
from cfn_settle_tools.local_aws.base import Call
from tests.ecs_service.support import runs, updates
from tests.support import once, service

HOOK = "arn:aws:lambda:us-east-1:111122223333:function:smoke-test"
LAMBDA = {"HookTargetArn": HOOK, "LifecycleStages": ["POST_TEST_TRAFFIC_SHIFT"]}
PAUSE = {"TargetType": "PAUSE", "LifecycleStages": ["POST_SCALE_UP"]}


def staged(strategy="BLUE_GREEN", bake=120, **members):
    members |= {"Strategy": strategy, "BakeTimeInMinutes": bake}
    return {"DeploymentConfiguration": members}


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        (
            staged("CANARY", 0, CanaryConfiguration={"CanaryBakeTimeInMinutes": 90}),
            "take 90 min, and ServiceTimeout is 3600 s. Set WaitFor: Active.",
        ),
        (staged("LINEAR", 0) | {"ServiceTimeout": 600}, ", or raise ServiceTimeout."),
    ],
)
def test_an_update_that_cannot_move_its_traffic_in_time_is_refused_before_anything_is_sent(
    aws, app, members, advice
):
    found = aws.ecs.find(app.given(service()).physical_id)
    answer = app.deploy(service(TaskDefinition="web:2", **members))
    assert advice in answer.reason
    assert answer.took < 5
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert len(found.records) == 1
    assert "web:2" not in str(updates(aws))


def test_an_update_that_starts_no_deployment_is_not_held_to_the_bake(app):
    app.given(service())
    app.given(service(DesiredCount=2, **staged()))


def test_a_create_with_a_long_bake_succeeds_once_it_serves(aws, app):
    answer = app.given(service(**staged()))
    assert "waited as for WaitFor: Serving" in answer.reason
    assert aws.ecs.find(answer.physical_id).state["runningCount"] == 1


def test_a_rollback_to_a_long_bake_gets_through(cloud, aws, app):
    app.given(service(**staged()))
    cloud.sleep(minutes(125))
    app.deploy(service(TaskDefinition="web:2", WaitFor="Serving", **staged()), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert updates(aws)[-1] == {"taskDefinition": "web:1"}


@pytest.mark.parametrize(("strategy", "steps"), [("BLUE_GREEN", 0), ("CANARY", 10), ("LINEAR", 54)])
def test_serving_succeeds_once_production_traffic_has_moved(aws, app, strategy, steps):
    found = aws.ecs.find(app.given(service()).physical_id)
    answer = app.given(service(TaskDefinition="web:2", WaitFor="Serving", **staged(strategy, 300)))
    assert found.records[0]["lifecycleStage"] == "BAKE_TIME"
    assert minutes(steps) < answer.took < minutes(steps + 1.5)


def test_serving_means_stable_for_a_rolling_deployment(aws, app):
    app.given(service())
    answer = app.given(service(TaskDefinition="web:2", WaitFor="Serving"))
    assert aws.ecs.find(answer.physical_id).primary["rolloutState"] == "COMPLETED"


def test_serving_still_fails_when_the_tasks_do(app):
    app.given(service())
    answer = app.deploy(service(TaskDefinition="broken:1", WaitFor="Serving", **staged()))
    assert "CannotPullContainerError" in answer.reason


def test_a_pause_hook_is_named_with_its_stage_in_the_log_and_the_reason(app, caplog):
    app.given(service())
    paused = staged(bake=0, LifecycleHooks=[PAUSE])
    answer = app.deploy(service(TaskDefinition="web:2", ServiceTimeout=300, **paused))
    assert "is AWAITING_ACTION at POST_SCALE_UP." in answer.reason
    assert "aws ecs continue-service-deployment --service-deployment-arn arn:" in answer.reason
    assert "Raise ServiceTimeout" not in answer.reason
    states = [each.getMessage() for each in caplog.records if getattr(each, "event", "") == "state"]
    assert any("PAUSE hook hook-" in said and "at POST_SCALE_UP" in said for said in states)


def test_a_pause_that_someone_continues_is_waited_for(cloud, aws, app):
    found = aws.ecs.find(app.given(service()).physical_id)

    def go_on():
        record = found.records[0]
        params = {key: record[key] for key in ["serviceDeploymentArn"]}
        params["hookId"] = record["lifecycleHookDetails"][0]["hookId"]
        aws.perform(Call("ecs", "ContinueServiceDeployment", params, "us-east-1"))

    once(cloud.after_call, "UpdateService", lambda: cloud.timeline.spawn(go_on, after=minutes(12)))
    app.given(service(TaskDefinition="web:2", **staged(bake=0, LifecycleHooks=[PAUSE])))
    assert runs(found) == "web:2"


@pytest.mark.parametrize("returns", ["FAILED", "IN_PROGRESS"])
@pytest.mark.parametrize("first", [True, False], ids=["create", "update"])
def test_a_hook_function_that_does_not_succeed_is_named_with_its_stage(aws, app, returns, first):
    if not first:
        app.given(service())
    aws.ecs.scheduler.hooks[HOOK] = returns
    hooked = staged(bake=0, LifecycleHooks=[LAMBDA])
    answer = app.deploy(service(TaskDefinition="web:2", ServiceTimeout=300, **hooked))
    assert f"hook {HOOK} is {returns} at POST_TEST_TRAFFIC_SHIFT." in answer.reason
