"""The retry of a failed update, where NoEcho hides from the events what that update changed."""

import pytest

from tests.ecs_service.support import out_of_band, runs
from tests.support import service


@pytest.fixture(autouse=True)
def masked(app):
    app.stack.no_echo = True


def fail_unapplied(aws, app, declared):
    aws.deny("ecs:UpdateService")
    aws.deny("ecs:CreateService")
    assert not app.deploy(declared, rollback=False).succeeded
    aws.heal()


def test_it_applies_what_the_failed_update_did_not_and_keeps_an_autoscaled_count(aws, app):
    found = aws.ecs.find(app.given(service(DesiredCount=2, PropagateTags="SERVICE")).physical_id)
    out_of_band(aws, found, desiredCount=9)
    declared = service(DesiredCount=2, TaskDefinition="web:2")
    fail_unapplied(aws, app, declared)
    answer = app.given(declared)
    assert runs(found) == "web:2"
    assert "This drift stays: PropagateTags is SERVICE, not NONE." in answer.reason
    assert found.state["desiredCount"] == 9
    assert "keeps its count of 9" in answer.reason


def test_it_raises_the_count(aws, app):
    found = aws.ecs.find(app.given(service(DesiredCount=2)).physical_id)
    fail_unapplied(aws, app, service(DesiredCount=4))
    app.given(service(DesiredCount=4))
    assert found.state["runningCount"] == 4


@pytest.mark.parametrize("edit", [{"LaunchType": "FARGATE"}, {"SchedulingStrategy": "DAEMON"}])
def test_it_makes_the_replacement_that_failed(aws, app, edit):
    first = app.given(service())
    fail_unapplied(aws, app, service(**edit))
    answer = app.given(service(**edit))
    assert aws.ecs.active() == [answer.physical_id] != [first.physical_id]


def test_it_leaves_what_a_pipeline_owns(aws, app, shipped):
    pipeline = {"IgnoreDrift": ["TaskDefinition"]}
    found = shipped(**pipeline)
    declared = service(PropagateTags="SERVICE", **pipeline)
    fail_unapplied(aws, app, declared)
    assert "names in IgnoreDrift, stay" in app.given(declared).reason
    assert runs(found) == "web:9"
    assert found.state["propagateTags"] == "SERVICE"
