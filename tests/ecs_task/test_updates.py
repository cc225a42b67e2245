"""Which requests run the task."""

import pytest

from cfn_settle.core.request import MAX_STACK_LAG
from cfn_settle.ecs_task.properties import MIN_SERVICE_TIMEOUT
from cfn_settle_tools.local_aws.ecs import Script
from tests.ecs_task.support import define, ran, task
from tests.support import service


@pytest.mark.parametrize(
    ("change", "runs"),
    [
        ({"TaskDefinition": "web:2"}, True),
        ({"Cluster": "other"}, True),
        ({"Trigger": "build 7"}, True),
        ({"Command": ["migrate"]}, True),
        ({"Environment": [{"Name": "DRY_RUN", "Value": ""}]}, True),
        ({"ServiceTimeout": 900, "RetryTimeout": 60, "OnTimeout": "Stop"}, False),
        ({"RunOn": ["Update"], "Tags": [{"Key": "team", "Value": "shop"}]}, False),
        ({"Cluster": "arn:aws:ecs:us-east-1:111122223333:cluster/main"}, False),
        ({"Command": [""], "Environment": []}, False),
        ({"TaskDefinition": "web:2", "RunOn": ["Create"]}, False),
    ],
)
def test_an_update_runs_it_if_what_it_runs_with_has_changed(aws, app, change, runs):
    created = app.given(task())
    updated = app.given(task(**change))
    assert len(ran(aws)) == 1 + runs
    assert ("is not run" in updated.reason) != runs
    assert updated.physical_id == created.physical_id
    assert app.last.sent("Delete") == []


def test_run_on_update_skips_the_create(aws, app):
    assert "RunOn leaves out Create" in app.given(task(RunOn=["Update"])).reason
    app.given(task(RunOn=["Update"], TaskDefinition="web:2"))
    assert ran(aws) == ["web:2"]


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("lag", [0, 30])
def test_a_failed_migration_stops_the_release_and_the_rollback_runs_nothing(
    cloud, aws, nested, lag
):
    stack, bad = cloud.stack(nested=nested), define(aws, Script(exit_code=1))
    stack.deploy({"Migrate": task(), "Web": service()})
    cloud.records.replica.lag = cloud.records.events_lag = lag
    aws.ecs.task_definitions.get("web:1").active = False
    release = stack.deploy(
        {"Migrate": task(TaskDefinition=bad), "Web": service(TaskDefinition=bad)}
    )
    assert release.status == "UPDATE_ROLLBACK_COMPLETE"
    assert release.exchanges[-1].outcome.reason == "The task is not run in a rollback."
    assert ran(aws) == ["web:1", bad]
    assert "UpdateService" not in {call.operation for call in aws.calls}


@pytest.mark.parametrize("no_echo", [False, True])
def test_the_shortest_timeout_still_tells_a_rollback_that_shows_late(cloud, aws, app, no_echo):
    app.stack.no_echo = no_echo
    app.given(task(ServiceTimeout=MIN_SERVICE_TIMEOUT))
    cloud.records.replica.lag = cloud.records.events_lag = MAX_STACK_LAG - 1
    app.deploy(task(TaskDefinition="web:2"), then_fail=True)
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
    assert ran(aws) == ["web:1", "web:2"]


def test_a_failed_smoke_test_rolls_the_service_back(aws, stack):
    def release(revision):
        smoke = task(TaskDefinition="job:1", Trigger=revision)
        return stack.deploy({"Web": service(TaskDefinition=revision), "Smoke": smoke})

    define(aws)
    release("web:1")
    aws.ecs.runs.script("job:1", Script(exit_code=1))
    assert release("web:2").status == "UPDATE_ROLLBACK_COMPLETE"
    assert aws.ecs.find(*aws.ecs.active()).state["taskDefinition"].endswith("web:1")
    assert ran(aws) == ["job:1", "job:1"]


def test_the_release_after_a_rollback_runs_it_again(aws, app):
    app.given(task())
    app.deploy(task(TaskDefinition="web:2"), then_fail=True)
    app.given(task(TaskDefinition="web:2"))
    assert ran(aws) == ["web:1", "web:2", "web:2"]


@pytest.mark.parametrize("no_echo", [False, True])
@pytest.mark.parametrize("timeout", [None, 3000])
def test_the_retry_of_a_failed_update_runs_it_with_the_same_properties(aws, app, no_echo, timeout):
    app.stack.no_echo = no_echo
    app.given(task())
    app.deploy(task(TaskDefinition=define(aws, Script(exit_code=1))), rollback=False)
    aws.ecs.runs.script("job:1", Script())
    assert app.deploy(
        task(TaskDefinition="job:1", ServiceTimeout=timeout), rollback=False
    ).succeeded
    assert ran(aws) == ["web:1", "job:1", "job:1"]


@pytest.mark.parametrize("by_update", [False, True])
def test_the_retry_of_a_failed_create_counts_as_a_create(aws, app, by_update):
    app.stack.retries_by_update = by_update
    declared = task(TaskDefinition=define(aws, Script(exit_code=1)), RunOn=["Create"])
    app.deploy(declared, rollback=False)
    aws.ecs.runs.script("job:1", Script())
    assert app.deploy(declared, rollback=False).succeeded
    assert ran(aws) == ["job:1", "job:1"]


def test_an_update_that_may_be_a_rollback_runs_nothing(aws, app):
    app.given(task())
    for read in ("DescribeStackEvents", "DescribeStacks", "DescribeStackResource"):
        aws.deny(f"cloudformation:{read}")
    for _ in range(2):
        answer = app.deploy(task(TaskDefinition="web:2"), rollback=False)
        assert not answer.succeeded
        assert "This may be a rollback" in answer.reason
    assert ran(aws) == ["web:1"]


def test_a_retry_whose_events_cannot_be_read_is_not_taken_for_no_change(aws, app):
    app.given(task())
    aws.deny("cloudformation:DescribeStackEvents")
    failing = task(TaskDefinition=define(aws, Script(exit_code=1)))
    assert "exit code 1" in app.deploy(failing, rollback=False).reason
    assert not app.deploy(failing, rollback=False).succeeded


def test_a_rollback_succeeds_when_ecs_cannot_be_read(aws, app):
    app.given(task())
    aws.throttle("ecs:*")
    app.deploy(task(TaskDefinition="web:2", ServiceTimeout=120))
    assert app.status == "UPDATE_ROLLBACK_COMPLETE"
