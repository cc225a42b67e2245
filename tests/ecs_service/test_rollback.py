"""A rollback returns to what was there before, and changes nothing else."""

import pytest

from cfn_settle.core.clock import minutes
from tests.ecs_service.support import breaker, out_of_band, runs, updates
from tests.support import once, service

PIPELINE = {"IgnoreDrift": ["TaskDefinition"]}
CANARY = {"Strategy": "CANARY", "CanaryConfiguration": {"CanaryBakeTimeInMinutes": 90}}


@pytest.mark.parametrize(
    ("image", "more", "then_fail"),
    [
        ("broken:1", {}, False),
        ("broken:1", breaker(), False),
        ("missing:1", {}, False),
        ("web:2", {}, True),
        ("web:9", {}, True),
        ("broken:1", {"ReplaceOnChange": ["TaskDefinition"]}, False),
    ],
    ids=["fails", "ecs-rolls-back", "refused", "another-fails", "caught-up", "replacement"],
)
def test_a_rollback_returns_to_what_was_running(aws, app, shipped, image, more, then_fail):
    found = shipped(**PIPELINE, **more)
    app.deploy(service(TaskDefinition=image, **PIPELINE, **more), then_fail=then_fail)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.active() == [found.state["serviceArn"]]
    assert runs(found) == "web:9"


def test_a_rollback_says_so_if_ecs_will_not_tell_what_was_running(aws, app, shipped):
    found = shipped(**PIPELINE)
    aws.deny("ecs:DescribeServiceRevisions")
    app.deploy(service(TaskDefinition="web:2", **PIPELINE), then_fail=True)
    assert runs(found) == "web:1"
    assert "TaskDefinition is the template's" in app.last.exchanges[1].outcome.reason


def test_the_rollback_of_a_refused_update_repairs_no_drift(aws, app, shipped):
    found = shipped()
    aws.deny("iam:PassRole")
    assert not app.deploy(service(DesiredCount=2)).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs(found) == "web:9"


def test_the_rollback_of_a_count_that_never_applied_sends_none(aws, app):
    first = app.given(service(DesiredCount=2))
    out_of_band(aws, first, desiredCount=20)
    assert not app.deploy(service(DesiredCount=3, TaskDefinition="missing:1")).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.find(first.physical_id).state["desiredCount"] == 20


@pytest.mark.parametrize(("image", "then_fail"), [("broken:1", False), ("web:2", True)])
def test_a_release_that_was_still_draining_is_what_was_running(cloud, aws, app, image, then_fail):
    found = aws.ecs.find(app.given(service(**PIPELINE)).physical_id)
    aws.ecs.timing.deregistration = 300
    out_of_band(aws, found, taskDefinition="web:3")
    cloud.sleep(100)
    aws.ecs.timing.deregistration = 0
    app.deploy(service(TaskDefinition=image, **PIPELINE), then_fail=then_fail)
    assert runs(found) == "web:3"


def test_a_release_whose_record_ecs_has_dropped_is_returned_to(cloud, app, shipped):
    found = shipped(**PIPELINE)
    cloud.sleep(minutes(100 * 24 * 60))
    app.deploy(service(TaskDefinition="web:2", **PIPELINE), then_fail=True)
    assert runs(found) == "web:9"


def test_a_repair_of_drift_that_fails_is_undone(aws, app, shipped):
    found = shipped()
    aws.ecs.task_definitions.get("web:1").fate = "bad-image"
    assert not app.deploy(service(HealthCheckGracePeriodSeconds=5)).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs(found) == "web:9"


@pytest.mark.parametrize(
    "refused",
    [
        {"TaskDefinition": "web:2", "DeploymentConfiguration": CANARY},
        {"ServiceConnectConfiguration": {"Enabled": True, "Namespace": "missing"}},
    ],
)
def test_the_rollback_of_a_refused_update_deploys_nothing_over_a_hotfix(app, shipped, refused):
    found = shipped()
    assert not app.deploy(service(**refused)).succeeded
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert (runs(found), len(found.records)) == ("web:9", 2)


def test_the_rollback_of_a_removed_count_sends_none(aws, app):
    out_of_band(aws, app.given(service(DesiredCount=2)), desiredCount=20)
    app.deploy(service(), then_fail=True)
    assert "desiredCount" not in str(updates(aws))


@pytest.mark.parametrize(("fate", "deployments"), [("runs", 3), ("bad-image", 2)])
def test_a_forced_deployment_is_repeated_unless_it_is_what_failed(aws, app, fate, deployments):
    def forcing(nonce):
        force = {"EnableForceNewDeployment": True, "ForceNewDeploymentNonce": nonce}
        return service(ForceNewDeployment=force)

    found = aws.ecs.find(app.given(forcing("1")).physical_id)
    aws.ecs.task_definitions.get("web:1").fate = fate
    app.deploy(forcing("2"), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert len(found.records) == deployments


@pytest.mark.parametrize("name", [None, "web"])
@pytest.mark.parametrize("still_listed", [False, True], ids=["dropped", "caught-up"])
def test_a_change_that_was_made_in_place_is_undone_in_place(cloud, aws, app, name, still_listed):
    replacing = {"ReplaceOnChange": ["TaskDefinition"]}
    first = app.given(service(ServiceName=name, **replacing))
    if still_listed:
        out_of_band(aws, first, taskDefinition="web:2")
        cloud.sleep(300)
    edit = {"TaskDefinition": "web:2"} | (replacing if still_listed else {})
    app.deploy(service(ServiceName=name, **edit), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.active() == [first.physical_id]
    assert runs(aws.ecs.find(first.physical_id)) == ("web:2" if still_listed else "web:1")


@pytest.mark.parametrize("name", [None, "web"])
def test_a_rollback_keeps_a_service_that_was_created_again_and_says_how_it_differs(
    cloud, aws, app, name
):
    first = app.given(service(ServiceName=name, LaunchType="EC2"))
    out_of_band(aws, first, "DeleteService", force=True)
    cloud.sleep(minutes(10))
    app.deploy(service(ServiceName=name, LaunchType="FARGATE"), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.active() == [first.physical_id]
    assert "LaunchType is FARGATE, not EC2" in app.last.exchanges[-1].outcome.reason


def test_the_rollback_of_an_update_that_iam_denied_succeeds(aws, app):
    first = app.given(service())
    aws.deny("ecs:UpdateService")
    assert "denied ecs:UpdateService" in app.deploy(service(TaskDefinition="web:2")).reason
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs(aws.ecs.find(first.physical_id)) == "web:1"


def test_a_rollback_that_iam_denies_does_not_believe_a_stale_read(cloud, aws, app):
    app.given(service(WaitFor="Active"))
    aws.ecs.replica.lag = 8
    once(cloud.after_call, "UpdateService", lambda: aws.deny("ecs:UpdateService"))
    once(cloud.after_call, "UpdateService", lambda: app.stack.cancel(after=0.1))
    app.stack.deploy({"It": service(WaitFor="Active", DesiredCount=3, TaskDefinition="web:2")})
    assert app.status == "UPDATE_ROLLBACK_FAILED"


@pytest.mark.parametrize("stale_reads", [1, 2])
def test_a_rollback_soon_after_the_update_does_not_go_by_stale_tags(cloud, aws, app, stale_reads):
    found = aws.ecs.find(app.given(service()).physical_id)

    def lag(exchange):
        if "ROLLBACK" in app.status:
            aws.ecs.replica.next_lags.extend([9] * stale_reads)

    cloud.on_request.append(lag)
    no_surge = {"MaximumPercent": 100, "MinimumHealthyPercent": 0}
    app.deploy(service(DeploymentConfiguration=no_surge), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert found.state["availabilityZoneRebalancing"] == "ENABLED"


def test_a_repair_of_the_network_configuration_is_undone(cloud, aws, app):
    network = {"NetworkConfiguration": {"AwsvpcConfiguration": {"Subnets": ["subnet-1"]}}}
    found = aws.ecs.find(app.given(service(**network)).physical_id)
    hotfix = {"awsvpcConfiguration": {"subnets": ["subnet-2"]}}
    out_of_band(aws, found, networkConfiguration=hotfix)
    cloud.sleep(300)
    app.deploy(service(TaskDefinition="web:2", **network), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert found.state["networkConfiguration"]["awsvpcConfiguration"]["subnets"] == ["subnet-2"]


def test_a_rollback_to_codedeploy_names_the_task_definition_that_stays(app):
    app.given(service(WaitFor="Active", DeploymentController={"Type": "CODE_DEPLOY"}))
    app.deploy(service(WaitFor="Active", TaskDefinition="web:2"), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert "TaskDefinition is web:2, not web:1" in app.last.exchanges[-1].outcome.reason
