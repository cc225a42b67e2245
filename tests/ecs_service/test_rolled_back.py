"""A revision that ECS rolled back after the stack had succeeded with it."""

import pytest

from cfn_settle.core.clock import minutes
from tests.ecs_service.support import out_of_band, runs, updates
from tests.support import service

TAGS = {"Tags": [{"Key": "team", "Value": "web"}]}
NONCE = {"ForceNewDeployment": {"EnableForceNewDeployment": True, "ForceNewDeploymentNonce": "1"}}


def baking(image="web:2", **more):
    bake = {"Strategy": "BLUE_GREEN", "BakeTimeInMinutes": 10}
    return service(TaskDefinition=image, WaitFor="Serving", DeploymentConfiguration=bake, **more)


@pytest.fixture
def found(cloud, aws, app):
    """The template says web:2, and an alarm has put web:1 back."""
    found = aws.ecs.find(app.given(baking("web:1")).physical_id)
    cloud.sleep(minutes(15))
    app.given(baking())
    aws.ecs.scheduler.give_up(found, "Alarm errors was triggered.", True)
    aws.ecs.scheduler.publish(found)
    cloud.sleep(minutes(24 * 60))
    assert runs(found) == "web:1"
    return found


@pytest.mark.parametrize("edit", [TAGS, {"DesiredCount": 3}, TAGS | {"DesiredCount": 3}])
def test_a_change_of_tags_or_count_does_not_send_it_again(app, found, edit):
    answer = app.given(baking(**edit))
    assert runs(found) == "web:1"
    assert found.state["desiredCount"] == edit.get("DesiredCount", 1)
    assert ("team" in found.tags) is ("Tags" in edit)
    assert "TaskDefinition is web:1, not web:2" in answer.reason
    assert "it stays rolled back" in answer.reason
    assert "change ForceNewDeployment" in answer.reason


@pytest.mark.parametrize("forgotten", ["expired", "denied"])
def test_nor_is_it_sent_when_ecs_no_longer_says_why(cloud, aws, app, found, forgotten):
    if forgotten == "expired":
        cloud.sleep(minutes(91 * 24 * 60))
    else:
        aws.deny("ecs:ListServiceDeployments")
    assert "ECS no longer says" in app.given(baking(**TAGS)).reason
    assert runs(found) == "web:1"


def test_a_new_nonce_deploys_it_again(cloud, aws, app, found):
    app.given(baking(**NONCE))
    assert updates(aws)[-1] == {"taskDefinition": "web:2", "forceNewDeployment": True}


@pytest.mark.parametrize("edit", [TAGS, {"image": "broken:1"}, {"image": "web:3"}])
def test_the_rollback_of_a_later_update_does_not_send_it_either(aws, app, found, edit):
    mark = len(updates(aws))
    app.deploy(baking(**edit), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert found.state["taskDefinition"].endswith("web:1")
    assert "web:2" not in str(updates(aws)[mark:])


@pytest.mark.parametrize("image", ["broken:1", "web:3"])
def test_a_rollback_returns_to_a_deregistered_revision_by_stopping_the_deployment(
    cloud, aws, app, found, image
):
    aws.ecs.task_definitions.get("web:1").active = False
    app.deploy(baking(image), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs(found) == "web:1"


@pytest.mark.parametrize("lag", [20, 120])
def test_a_stale_read_does_not_pass_for_that_return(cloud, aws, app, lag):
    found = aws.ecs.find(app.given(service()).physical_id)
    cloud.sleep(minutes(10))
    aws.ecs.task_definitions.get("web:1").active = False
    aws.ecs.replica.lag = lag
    app.stack.cancel(after=10)
    app.stack.deploy({"It": service(TaskDefinition="web:2")})
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert runs(found) == "web:1"


def test_once_that_deployment_is_over_it_falls_back_on_the_template(aws, app, found):
    aws.ecs.task_definitions.get("web:1").active = False
    app.deploy(service(TaskDefinition="web:3"), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert found.state["taskDefinition"].endswith("web:2")
    assert "is deregistered" in app.last.exchanges[1].outcome.reason


def test_a_revision_that_someone_replaced_by_hand_is_still_repaired(cloud, aws, app):
    found = aws.ecs.find(app.given(service()).physical_id)
    out_of_band(aws, found, taskDefinition="web:3")
    cloud.sleep(60)
    app.given(service(**TAGS))
    assert runs(found) == "web:1"
