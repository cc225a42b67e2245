"""Settings that someone else has changed, and IgnoreDrift."""

import pytest

from tests.ecs_service.support import breaker, meanwhile, out_of_band, runs, updates
from tests.support import changes, service

PIPELINE = {"IgnoreDrift": ["TaskDefinition"]}


@pytest.mark.parametrize(
    "extra",
    [
        {"ServiceTimeout": 600},
        {"RetryTimeout": 60},
        {"WaitFor": "Serving", "MaxFailedTasks": 9, "FailureGracePeriod": 30},
        {"IgnoreDrift": ["PlatformVersion"], "ReplaceOnChange": ["Tags"]},
        {"TaskDefinition": "arn:aws:ecs:us-east-1:111122223333:task-definition/web:1"},
    ],
)
def test_a_change_of_extras_or_of_spelling_sends_nothing(aws, app, shipped, extra):
    found, mark = shipped(), len(aws.calls)
    answer = app.given(service(**extra))
    assert changes(aws, mark) == []
    assert runs(found) == "web:9"
    assert "This drift stays: TaskDefinition is web:9, not web:1." in answer.reason


def test_any_other_update_repairs_drift_and_names_what_it_overwrote(aws, app, shipped):
    limits = {"DeploymentConfiguration": {"MaximumPercent": 300}}
    tags = {"Tags": [{"Key": "env", "Value": "prod"}]}
    found = shipped(**limits, **tags)
    out_of_band(aws, found, deploymentConfiguration={"maximumPercent": 250})
    out_of_band(aws, found, "TagResource", tags=[{"key": "env", "value": "test"}])
    answer = app.given(service(DesiredCount=2, **limits, **tags))
    assert runs(found) == "web:1"
    assert found.tags["env"] == "prod"
    assert "TaskDefinition was web:9, now web:1" in answer.reason
    assert "DeploymentConfiguration.MaximumPercent was 250, now 300" in answer.reason
    assert "Tags.env was test, now prod" in answer.reason


def test_a_value_that_the_template_changes_is_named_too_if_it_had_drifted(app, shipped):
    shipped()
    assert "was web:9, now web:2" in app.given(service(TaskDefinition="web:2")).reason


def test_an_update_with_no_drift_names_none(app):
    app.given(service())
    assert app.given(service(TaskDefinition="web:2")).reason == ""


def test_writing_out_a_default_enforces_it_and_nothing_else(aws, app, shipped):
    found = shipped()
    out_of_band(aws, found, propagateTags="SERVICE")
    app.given(service(PropagateTags="NONE"))
    assert updates(aws) == [{"propagateTags": "NONE"}]


def test_an_ignored_property_is_sent_only_when_the_template_changes_it(aws, app, shipped):
    found = shipped(**PIPELINE)
    assert app.given(service(DesiredCount=2, **PIPELINE)).reason == ""
    assert updates(aws) == [{"desiredCount": 2}]
    assert runs(found) == "web:9"
    app.given(service(DesiredCount=2, TaskDefinition="web:2", **PIPELINE))
    assert runs(found) == "web:2"


def test_ignored_tags_keep_their_live_values(aws, app):
    def tagged(**tags):
        listed = [{"Key": key, "Value": value} for key, value in tags.items()]
        return service(IgnoreDrift=["Tags"], Tags=listed)

    found = aws.ecs.find(app.given(tagged(build="0", env="dev")).physical_id)
    out_of_band(aws, found, "TagResource", tags=[{"key": "build", "value": "41"}])
    app.given(tagged(build="0", env="prod"))
    assert (found.tags["build"], found.tags["env"]) == ("41", "prod")


@pytest.mark.parametrize(("declared", "expected"), [("web:1", "web:9"), ("web:2", "web:2")])
def test_a_replacement_starts_from_the_live_value(aws, app, shipped, declared, expected):
    shipped(**PIPELINE)
    answer = app.given(service(Cluster="other", TaskDefinition=declared, **PIPELINE))
    assert runs(aws.ecs.find(answer.physical_id)) == expected


@pytest.mark.parametrize("ignored", [{}, PIPELINE])
def test_another_task_definition_displaces_ours_unless_it_is_ignored(cloud, aws, app, ignored):
    first = app.given(service(LaunchType="FARGATE", **ignored))
    meanwhile(cloud, first, taskDefinition="web:3")
    changed = service(LaunchType="FARGATE", PlatformVersion="1.3.0", **ignored)
    answer = app.deploy(changed, rollback=False)
    assert answer.succeeded == bool(ignored)
    if ignored:
        assert runs(aws.ecs.find(first.physical_id)) == "web:3"
    else:
        assert "replaced by another: TaskDefinition is web:3, not web:1" in answer.reason


def test_a_broken_deployment_that_takes_over_from_ours_is_no_success(cloud, app):
    meanwhile(cloud, app.given(service(**PIPELINE)), taskDefinition="broken:1")
    answer = app.deploy(service(TaskDefinition="web:2", **PIPELINE), rollback=False)
    assert "tasks of broken:1 failed" in answer.reason


@pytest.mark.parametrize("count", [2, 3])
def test_a_replacement_that_an_update_rolls_back_leaves_the_count_alone(cloud, aws, app, count):
    first = app.given(service(DesiredCount=2))
    out_of_band(aws, first, desiredCount=100)
    app.stack.rolls_back_by_update = True
    app.deploy(service(DesiredCount=count, Cluster="other"), then_fail=True)
    assert aws.ecs.active() == [first.physical_id]
    assert aws.ecs.find(first.physical_id).state["desiredCount"] == 100
    assert updates(aws) == []


def test_a_retained_service_that_is_added_back_keeps_its_count_and_image(cloud, aws, app, shipped):
    found = shipped(DesiredCount=2, retain=True, **PIPELINE)
    out_of_band(aws, found, desiredCount=9)
    app.stack.deploy({})
    cloud.sleep(60)
    answer = app.given(service(DesiredCount=2, **PIPELINE))
    assert (found.state["desiredCount"], runs(found)) == (9, "web:9")
    assert "keeps its count of 9" in answer.reason


@pytest.mark.parametrize(
    ("name", "problem"),
    [("TaskDefiniton", "Did you mean TaskDefinition?"), ("Cluster", "cannot change")],
)
def test_a_name_that_cannot_be_ignored_is_refused(aws, app, name, problem):
    assert problem in app.deploy(service(IgnoreDrift=[name])).reason
    assert changes(aws) == []


def test_a_replacement_that_is_delivered_twice_keeps_what_it_inherited(cloud, aws, app, shipped):
    out_of_band(aws, shipped(DesiredCount=2, **PIPELINE), desiredCount=9)
    aws.ecs.honours_tokens = False
    cloud.on_request.append(lambda exchange: cloud.redeliver(exchange, after=5))
    answer = app.given(service(DesiredCount=2, Cluster="other", **PIPELINE))
    cloud.settle()
    assert updates(aws) == []
    assert runs(aws.ecs.find(answer.physical_id)) == "web:9"


def test_a_deployment_of_the_pipelines_that_failed_is_left_to_it(cloud, aws, app):
    given = breaker(rollback=False) | PIPELINE
    out_of_band(aws, app.given(service(**given)), taskDefinition="broken:1")
    cloud.sleep(300)
    app.given(service(Tags=[{"Key": "team", "Value": "web"}], **given))
    assert updates(aws) == []


def test_a_replacement_takes_a_new_launch_type_over_an_ignored_provider(aws, app):
    ignoring = {"IgnoreDrift": ["CapacityProviderStrategy"]}
    first = app.given(service(LaunchType="FARGATE", **ignoring))
    spot = [{"capacityProvider": "FARGATE_SPOT"}]
    out_of_band(aws, first, capacityProviderStrategy=spot, forceNewDeployment=True)
    answer = app.given(service(LaunchType="EC2", **ignoring))
    assert aws.ecs.find(answer.physical_id).state["launchType"] == "EC2"


@pytest.mark.parametrize(("failed", "expected"), [(50, 50), (1, 2)])
def test_with_the_count_ignored_a_rollback_never_lowers_it(aws, app, failed, expected):
    scaled = {"IgnoreDrift": ["DesiredCount"]}
    found = aws.ecs.find(app.given(service(DesiredCount=2, **scaled)).physical_id)
    out_of_band(aws, found, desiredCount=40)
    app.deploy(service(DesiredCount=failed, **scaled), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert found.state["desiredCount"] == expected
